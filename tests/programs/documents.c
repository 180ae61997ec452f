/* A model that counts the known words of each document, compiled with several choices of batch and capacity. */
#include "expect.h"
#include "narrow.h"
#include "open.h"
#include "pinned.h"
#include "short.h"

#include <stdio.h>
#include <string.h>

enum { BATCH = 1024, WORDS = 600, LONG_DOCUMENT = 100000, DEFAULT_ROOM = 1 << 20, SENSIBLE_WORKSPACE = 24 << 20 };

static char text[DEFAULT_ROOM + 1], ordinary[WORDS * 8];
static const char *documents[BATCH];
static float counts[BATCH];
static unsigned char workspace[SENSIBLE_WORKSPACE];

#define RUN(name, document) name##_run(workspace, sizeof workspace, 1, (const char *[]){document}, counts)

int main(void) {
    for (int i = 0; i < LONG_DOCUMENT; i++)
        text[i] = i % 2 ? ' ' : 'A';
    EXPECT(RUN(open, text) == OPEN_OK && counts[0] == LONG_DOCUMENT / 2);

    for (int i = 1, length = 0; i <= WORDS; i++)
        length += snprintf(ordinary + length, sizeof ordinary - (size_t)length, "W%d, ", 31 * i);
    for (int i = 0; i < BATCH; i++)
        documents[i] = i ? ordinary : text;
    EXPECT(open_run(workspace, sizeof workspace, BATCH, documents, counts) == OPEN_OK && counts[BATCH - 1] == WORDS);
    EXPECT(pinned_run(workspace, sizeof workspace, documents, counts) == PINNED_OK && counts[BATCH - 1] == WORDS);
    EXPECT(open_run(workspace, sizeof workspace, 0, documents, counts) == OPEN_OK);

    memset(text, 'a', DEFAULT_ROOM);
    EXPECT(RUN(open, text) == OPEN_ERROR_CAPACITY);
    EXPECT(RUN(open, text + 1) == OPEN_OK && counts[0] == 0);
    EXPECT(RUN(short, "a a a a a a a a") == SHORT_OK && counts[0] == 8);
    EXPECT(RUN(short, "a a a a a a a a a") == SHORT_ERROR_CAPACITY);
    EXPECT(RUN(narrow, "a w1 a w1") == NARROW_OK && counts[0] == 4);
    EXPECT(RUN(narrow, "a w1 w2") == NARROW_ERROR_CAPACITY);
    EXPECT(RUN(open, "a\xc3") == OPEN_ERROR_TEXT);
    return 0;
}
