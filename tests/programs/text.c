/* One text model, compiled with three choices of capacity. It counts "a", "é" and "a é", and reads a number. */
#include "expect.h"
#include "narrow.h"
#include "roomy.h"
#include "short.h"

#include <string.h>

enum { LONG_DOCUMENT = 100000 };

static float counts[3], value;
static const char *same;
static void *workspace;

static void *new_workspace(size_t size) {
    free(workspace);
    return workspace = malloc(size);
}

#define RUN(name, document, number)                                                                                    \
    name##_run(new_workspace(name##_workspace_size(1)), name##_workspace_size(1), 1, (const char *[]){document},       \
               (const char *[]){number}, counts, &value, &same)

static void check_bad_text(void) {
    static const char *const malformed[] = {NULL, "\x80", "a\xc3", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"};
    static const char *const no_numbers[] = {"", "-", ".", "1e", "1 2", "12abc", "infinite"};
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++)
        EXPECT(RUN(roomy, malformed[i], "1") == ROOMY_ERROR_TEXT);
    for (size_t i = 0; i < sizeof no_numbers / sizeof *no_numbers; i++)
        EXPECT(RUN(roomy, "a", no_numbers[i]) == ROOMY_ERROR_TEXT);
}

static void check_capacities(void) {
    static char document[LONG_DOCUMENT + 1];
    memset(document, ' ', LONG_DOCUMENT);
    EXPECT(RUN(roomy, document, "1") == ROOMY_OK && counts[0] == 0);
    for (int i = 0; i < LONG_DOCUMENT; i += 2)
        document[i] = 'A';
    EXPECT(RUN(roomy, document, "1") == ROOMY_OK && counts[0] == LONG_DOCUMENT / 2);
    EXPECT(RUN(short, document, "1") == SHORT_ERROR_CAPACITY);
    EXPECT(RUN(short, "a a a", "1") == SHORT_OK);
    EXPECT(RUN(narrow, "a a a", "1") == NARROW_OK);
    EXPECT(RUN(narrow, "a a a a", "1") == NARROW_ERROR_CAPACITY);
}

int main(void) {
    char number[] = "2.5";
    EXPECT(RUN(roomy, "A \xc3\x89 b a", number) == ROOMY_OK);
    EXPECT(counts[0] == 2 && counts[1] == 1 && counts[2] == 1 && value == 2.5f);
    /* An output outlives the input that it came from. */
    number[0] = '7';
    EXPECT(strcmp(same, "2.5") == 0);
    EXPECT(RUN(roomy, "", "1") == ROOMY_OK && counts[0] == 0);
    check_bad_text();
    check_capacities();
    free(workspace);
    return 0;
}
