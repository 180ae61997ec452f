/* What the two halves of the pattern parser share: pattern.c reads the structure, and classes.c the characters. */
#pragma once

#include "text/pattern.h"

#include <string.h>

/* In the order of their letters, "imsU". */
enum { FLAG_ANY_CASE = 1, FLAG_LINES = 2, FLAG_DOT_IS_ALL = 4 };

typedef struct Reader {
    const char *source, *at;
    unsigned flags;
    int depth;
    int64_t spent;
    GHashTable *characters; /* their nodes, by flags and spelling */
} Reader;

_Noreturn void refuse_syntax(const Reader *reader, const char *problem);

static inline bool take(Reader *reader, const char *text) {
    bool is_there = strncmp(reader->at, text, strlen(text)) == 0;
    reader->at += is_there ? strlen(text) : 0;
    return is_there;
}

/* Reads whatever stands for one character: itself, an escape, a class or the dot. In a quote, only the first. */
Pattern *read_character(Reader *reader, bool is_quoted);
