/* Regular expressions in RE2's syntax. The tree says only which texts match, so it has no captures and no greed. */
#pragma once

#include "text/unicode.h"

/* What an assertion can tell about the character on either side of it. */
typedef enum Neighbour {
    NEIGHBOUR_NONE,
    NEIGHBOUR_NEWLINE,
    NEIGHBOUR_WORD,
    NEIGHBOUR_OTHER,
    NEIGHBOUR_COUNT
} Neighbour;

static inline Neighbour neighbour_of(int32_t code) {
    bool is_word = code < ASCII_COUNT && (g_ascii_isalnum(code) || code == '_');
    return code == 0 ? NEIGHBOUR_NONE : code == '\n' ? NEIGHBOUR_NEWLINE : is_word ? NEIGHBOUR_WORD : NEIGHBOUR_OTHER;
}
static inline unsigned between(Neighbour before, Neighbour after) { return 1U << (before * NEIGHBOUR_COUNT + after); }

typedef enum PatternKind {
    PATTERN_CHARACTER, /* one out of `set` */
    PATTERN_ASSERTION, /* nothing, at the `places` that `between` names */
    PATTERN_SEQUENCE,
    PATTERN_CHOICE,
    PATTERN_REPEAT, /* its only part, `least` to `most` times */
} PatternKind;

enum { ENDLESSLY = -1 };

typedef struct Pattern Pattern;
struct Pattern {
    PatternKind kind;
    LIST(Pattern *) parts;
    CharacterSet set;
    unsigned places;
    int least, most;
};

/* The source must be UTF-8. Refuses what is not valid. Characters and classes that are written alike share one node. */
Pattern *pattern_parse(const char *source);

/* Counts the work done on a pattern, and refuses it long before that takes a second. */
void pattern_spend(int64_t *spent, int64_t steps);
