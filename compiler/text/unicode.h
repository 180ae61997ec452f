/* Sets of characters, and what Unicode says about them. The facts come from GLib, and never from a locale. */
#pragma once

#include "base/arena.h"

enum { LAST_CHARACTER = 0x10ffff, ASCII_COUNT = 0x80 };

typedef struct CharacterRange {
    int32_t first, last;
} CharacterRange;
/* Sorted, with gaps between the ranges. After a PUSH, set_tidied makes it so again. */
typedef LIST(CharacterRange) CharacterSet;

/* Works in place. */
CharacterSet set_tidied(CharacterSet set);
bool set_contains(CharacterSet set, int32_t code);
CharacterSet set_complement(CharacterSet set);
/* Adds the characters that differ from a member only in case. */
CharacterSet set_in_any_case(CharacterSet set);
/* A general category such as L or Lu, a script such as Greek, or Any. Empty if there is no such name. */
CharacterSet unicode_class(const char *name);

/* Which letters have cases. Turkic languages pair I with a dotless i, and i with a dotted I. */
typedef enum Alphabet { ALPHABET_UNICODE, ALPHABET_TURKIC, ALPHABET_ASCII } Alphabet;
typedef struct CaseChange {
    bool to_upper;
    Alphabet alphabet;
} CaseChange;

/* No character from here on has a case. */
enum { END_OF_CASES = 0x20000 };
/* Unicode's simple mapping, of one character to one. */
int32_t changed_case(CaseChange change, int32_t code);
