/* The cost model behind register tiles. */
#pragma once

#include "schedule/nest.h"

enum { MOST_ACCUMULATORS = 32 };

/* Columns run along the last output counter; rows run along the `row_counters` before it, taken as one. */
typedef struct TileShape {
    int rows, vectors;
    int row_counters;
    int unrolled_counters; /* the last of the reduction */
    int unrolled_part;     /* steps of the counter before those, or 0 */
    bool columns_first;    /* keep one panel of the column operand in the cache, and pass all rows by it */
    bool by_lanes;         /* each row has a register for the shared factor, whose lanes serve several steps */
    bool is_looped;        /* plain C, with a loop over the columns */
    int widening;          /* operations that make a vector of narrow weights */
    Expression *panel;     /* that operand, in a product */
    Expression *other;     /* and the one that all columns share */
    bool alternates; /* every other iteration walks the columns backwards, from the weights that are still cached */
} TileShape;

TileShape choose_tile(const Nest *nest);
/* Whether the count is either 0 or at least `rows`, so that a last tile can be moved back to end with it. */
bool fills_a_tile(Expression *count, int rows);
