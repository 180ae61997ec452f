/* One call of the model that verify checks: where trials come from, and the reference that answers them. */
#pragma once

#include "cli/arrays.h"

typedef struct Trial {
    const char *label; /* safe on a terminal */
    int64_t *dimensions;
    uint64_t seed;  /* for a model that draws random numbers */
    bool continues; /* its states are what the trial before left behind */
    Array *inputs;
    bool has_given_answers;
    Array *expected; /* of TYPE_NONE until it is known */
} Trial;
typedef LIST(Trial *) TrialList;

/* The compiler's own evaluator, on a graph that no pass has touched. */
typedef struct Reference {
    const Graph *compiled;
    Graph *plain; /* imported when first needed */
} Reference;

Trial *trial_new(const Graph *graph);
/* A new one with a copy of these dimensions. */
Trial *trial_at(const Graph *graph, const int64_t *dimensions);
/* Fills in the expected outputs that are not known yet. */
Status trial_answer(Trial *trial, Reference *reference);

/* The output that gives this input its next value, or -1 unless it is a state. */
int state_output(const Graph *graph, int input);
/* Takes the states from the answers of the trial before, and the dimensions that they decide. */
void trial_continue(Trial *trial, const Trial *before, const Graph *graph);

/* From --data. The reference gives the expected outputs that the folder lacks. */
TrialList read_trials(Reference *reference, const char *folder, uint32_t seed);
/* Seeded inputs at several sizes, with the reference's answers. */
TrialList draw_trials(Reference *reference, uint32_t seed);
