/* The quick forms of a forest. Each gives its scores, or NULL where the forest does not suit it. */
#pragma once

#include "ir/forest.h"
#include "target/target.h"

/* A branch of a tree whose shared parts are written out: its leaves run from `first` to `end`, and those on its right
   from `middle`. */
typedef struct Split {
    const Branch *branch;
    int first, middle, end;
} Split;

typedef struct Spread {
    LIST(Split) splits; /* parents first */
    Integers leaves;
} Spread;

enum { MOST_SPREAD_LEAVES = 256 };
/* Gives no leaves for a tree with more than the most. */
Spread spread_tree(const Forest *forest, int64_t root);
int greatest_depth(const Forest *forest);
/* About the cycles that the walks of one row take. */
double walking_cycles(const Forest *forest);

Tensor *forest_by_masks(Graph *graph, const Target *target, const Forest *forest);
Tensor *forest_by_steps(Graph *graph, const Forest *forest);
Tensor *forest_by_walks(Graph *graph, const Target *target, const Forest *forest);
