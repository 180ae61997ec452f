/* Reads whose lanes are not neighbours, but lie within a few runs of neighbours, as those of a small stride do. */
#pragma once

#include "ir/expression.h"

enum { MOST_LANES = 16, MOST_RUNS = 4 };

typedef struct Runs {
    int count; /* 0 if the read is not of this kind */
    Expression *reads[MOST_RUNS];
    int run[MOST_LANES], place[MOST_LANES]; /* where each lane that is in use finds its element */
} Runs;

/* The runs stay between the first and the last element that the read takes. */
Runs find_runs(Expression *read, int lanes, int in_use);
