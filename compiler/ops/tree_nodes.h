/* The trees of all three operators as the file lists them, on their way to a Forest. */
#pragma once

#include "ir/forest.h"
#include "ops/classical.h"

/* Numbered as in TreeEnsemble. */
typedef enum Mode { MODE_LEQ, MODE_LT, MODE_GTE, MODE_GT, MODE_EQ, MODE_NEQ, MODE_MEMBER, MODE_LEAF } Mode;

typedef struct Vote Vote;
struct Vote {
    int target;
    double weight;
    Vote *next;
};

typedef struct TreeNode {
    int64_t tree, number; /* for messages */
    int64_t feature;
    const double *values; /* its threshold or its members */
    int value_count;
    Mode mode : 8;
    bool missing_is_true;
    int children[2]; /* if false and if true, as places in the list */
    Vote *votes;
} TreeNode;

typedef struct TreeNodes {
    TreeNode *items;
    int count;
    Integers roots;
} TreeNodes;

_Noreturn void refuse_tree_node(const TreeNode *own, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Fills in the trees of a forest that has its rows, targets and way to combine. Refuses cycles and features that are
   out of range. */
void plant_forest(Node *node, TreeNodes nodes, Forest *forest);
