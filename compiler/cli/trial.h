/* One call of the model that verify checks: where trials come from, and the reference that answers them. */
#pragma once

#include "cli/parcel.h"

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

typedef struct Reference Reference;

Trial *trial_new(const Graph *graph);
/* A new one with a copy of these dimensions. */
Trial *trial_at(const Graph *graph, const int64_t *dimensions);
/* The same inputs, as a first call, for another import of the model. */
Trial *trial_moved(const Trial *trial, const Graph *from, const Graph *to);
/* For such an import: these tensors are its outputs, and it has no states. */
const Options *options_returning(const Options *options, TextList names);

/* Sets the dimensions that are extents of this input. */
void trial_take_dimensions(Trial *trial, const Graph *graph, int input);
/* Whether the input has the model's type, and its shape at the trial's dimensions. */
bool trial_input_fits(const Trial *trial, const Graph *graph, int input);

/* The output that gives this input its next value, or -1 unless it is a state. */
int state_output(const Graph *graph, int input);
/* Takes the states from the answers of the trial before, and the dimensions that they decide. */
void trial_continue(Trial *trial, const Trial *before, const Graph *graph);

/* From --data. The reference gives the expected outputs that the folder lacks. */
TrialList read_trials(Reference *reference, const char *folder, uint32_t seed);
/* Seeded inputs at several sizes, with the reference's answers. */
TrialList draw_trials(Reference *reference, uint32_t seed);
