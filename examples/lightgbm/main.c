/* Scores the row on the command line with the classifier that train.py exported. */
#include <stdio.h>
#include <stdlib.h>

#include "wine.h"

int main(int argument_count, char **arguments) {
    static unsigned char workspace[WINE_WORKSPACE_SIZE];
    float row[WINE_ROW_COUNT], probabilities[WINE_PROBABILITIES_COUNT];
    int64_t label;

    if (argument_count != 1 + WINE_ROW_COUNT) {
        fprintf(stderr, "give %d numbers, with nan for a missing one\n", (int)WINE_ROW_COUNT);
        return 2;
    }
    for (int column = 1; column < argument_count; column++) {
        char *end;
        row[column - 1] = strtof(arguments[column], &end);
        if (*end || end == arguments[column]) {
            fprintf(stderr, "%s is not a number\n", arguments[column]);
            return 2;
        }
    }

    int status = wine_run(workspace, sizeof workspace, row, &label, probabilities);
    if (status != WINE_OK) {
        fprintf(stderr, "%s\n", wine_status_text(status));
        return 1;
    }

    printf("class %lld\n", (long long)label);
    for (int place = 0; place < (int)WINE_PROBABILITIES_COUNT; place++)
        printf("%lld: %.6f\n", (long long)wine_probabilities_labels[place], (double)probabilities[place]);
    return 0;
}
