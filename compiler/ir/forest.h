/* Decision trees as data. Every comparison is one of keys (ir/keys.h), so all of ONNX's modes are two kinds of branch.
 */
#pragma once

#include "ir/call.h"
#include "ir/keys.h"

#include <math.h>

/* It goes right if the feature is one of the members, or without members if it is above the bound. */
typedef struct Branch {
    int feature;
    bool missing_goes_right;
    int64_t bound;
    Integers members; /* sorted */
    int children[2];  /* a later branch, or the complement of a leaf. Branches may share them. */
} Branch;

struct Forest {
    Tensor *rows; /* float or double, with a column for each feature */
    LIST(Branch) branches;
    Integers roots, first_targets; /* of each tree */
    int targets;
    int width;      /* the values in a leaf: 1, or one for each target */
    Tensor *values; /* of the leaves, in the type of the scores. Unless they are added, NaN stands for none. */
    Operation combine;
    bool keeps_order; /* the sums count votes, whose ties must stay ties */
    int first_set;    /* in a forest over slots */
};

/* The scores, with a row for each sample, in the least memory. Passes find the forest at the result. */
Tensor *graph_forest(Graph *graph, const Forest *forest);

/* The same trees over the slots that runtime/forest.h reads. Its `rows` are the keys; its branches have neither members
   nor missing values. */
Forest forest_over_slots(Graph *graph, const Forest *forest);
/* Calls a routine of runtime/forest.h, with the inputs from the roots on and the sizes from the format on. */
Tensor *call_forest(Graph *graph, const Routine *routine, const Forest *slots, TensorList inputs, Tuple sizes,
                    int64_t scratch_words);

static inline bool goes_right(const Forest *forest, const Branch *branch, int64_t key) {
    int place = count_below(branch->members, key);
    return key == key_of(forest->rows->type, NAN) ? branch->missing_goes_right
           : branch->members.count                ? place < branch->members.count && branch->members.items[place] == key
                                                  : key > branch->bound;
}
