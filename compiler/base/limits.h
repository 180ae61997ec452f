/* What a model may ask of the compiler. Each limit lies far above real models, and docs/limits.md lists them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAXIMUM_EXTENT INT64_C(2147483647)

enum {
    MAXIMUM_RANK = 16,
    ELEMENT_COUNT_BITS = 40,  /* of one tensor */
    MOST_ARGUMENTS = 1 << 14, /* each of inputs, outputs and open dimensions */
    DEEPEST_NESTING = 64,     /* of graphs and calls of functions */
    MOST_FORKS = 64,          /* on an If whose branches differ in rank; each may double the code */
    DEEPEST_EXPRESSION = 1 << 12,

    MOST_SETTINGS = 1 << 10, /* each of a node's attributes, the imported opsets and a tensor's external entries */
    MOST_MERGES = 16,        /* occurrences of a field that holds one value */

    /* With a copy of a function for each call, and of a body for each item that it is mapped over. */
    MOST_NODES = 1 << 20,
    FREE_EXPANSION = 1 << 28, /* bytes of those copies and of inner graphs */
    EXPANSION_PER_BYTE = 8,   /* more, for each byte of the model's file */

    /* A body is built again until its shapes settle, and so is every body within it. */
    FREE_BUILDS = 1 << 13,
    BUILDS_PER_NODE = 128,
    MOST_BUILDS = 1 << 10, /* of one node, for each item that it is mapped over */

    /* Computing constants. A step is one operation on one element. */
    FREE_STEPS = 1 << 28,
    STEPS_PER_BYTE_READ = 4096,
    STEPS_PER_BYTE_MADE = 4,

    /* Building and walking formulas, whose shared parts can stand for exponentially many. */
    FREE_VISITS = 1 << 23,
    VISITS_PER_NODE = 1 << 17,
    VISITS_PER_INPUT = 1 << 13,
    FREE_VISITS_OF_NODE = 1 << 22, /* in one build of it */

    /* A regular expression. */
    LONGEST_PATTERN = 1 << 16,
    DEEPEST_GROUP = 1000,
    MOST_REPEATS = 1000,
    MOST_PATTERN_STEPS = 1 << 25,
};

/* These raise the limits on steps and visits. */
void allow_for_file(size_t bytes);
void allow_for_node(int64_t inputs, int64_t outputs);
/* From now on, there is also a limit for the node that is being built with so many tensors, or none for -1. */
void limit_visits_of_node(int64_t tensors);

/* These refuse before the work is done, if it would pass the limit. */
void spend_on_folding(double steps);
static inline void spend_on_storing(double bytes) { spend_on_folding(bytes * STEPS_PER_BYTE_MADE); }

/* It is on while a model is compiled, and off while one is run. */
void count_visits(bool is_on);
/* For recursions. Refuses past the limit of visits, and when little of the stack is left. */
void visit_formula(void);
