/* A pattern as the tables of a deterministic automaton, which onnxcc_move in runtime/text.h runs. It starts
   anywhere in a text and reports every end of a match, so it serves a search as well as a full match. */
#pragma once

#include "text/pattern.h"

enum { MOST_STATES = 1 << 15, MOST_MOVES = 1 << 21 };

/* The fields are those of onnxcc_pattern. */
typedef struct Automaton {
    LIST(int32_t) ranges;
    LIST(uint16_t) moves;
    int class_count;
} Automaton;

/* Refuses a pattern that needs more states, or more moves (states times classes of characters). */
Automaton automaton_of(Pattern *pattern);
