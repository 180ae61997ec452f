/* mutant SEED MODEL [MODEL] prints a mutation of the model, or of the two joined. It needs no libFuzzer. */
#include "mutate.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **words) {
    static uint8_t data[1 << 20];
    g_autofree char *first = NULL, *second = NULL;
    gsize size, second_size;
    if (count < 3 || !g_file_get_contents(words[2], &first, &size, NULL) || size > sizeof data)
        return EXIT_FAILURE;
    unsigned seed = (unsigned)strtoul(words[1], NULL, 10);
    memcpy(data, first, size);
    if (count > 3 && g_file_get_contents(words[3], &second, &second_size, NULL))
        size = join_models((uint8_t *)first, size, (uint8_t *)second, second_size, data, sizeof data, seed);
    size = mutate_model(data, size, sizeof data, seed);
    return !size || fwrite(data, 1, size, stdout) != size;
}
