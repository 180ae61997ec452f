/* One call of the model that verify checks: where trials come from, and the reference that answers them. */
#pragma once

#include "ir/evaluate.h"

typedef struct Trial {
    const char *label; /* safe on a terminal */
    int64_t *dimensions;
    uint64_t seed; /* for a model that draws random numbers */
    Array *inputs;
    Array *expected; /* of TYPE_NONE until it is known */
} Trial;
typedef LIST(Trial *) TrialList;

/* The compiler's own evaluator, on a graph that no pass has touched. */
typedef struct Reference {
    const Graph *compiled;
    Graph *plain; /* imported when first needed */
} Reference;

Trial *trial_new(const Graph *graph);
/* Fills in the expected outputs that are not known yet. */
Status trial_answer(Trial *trial, Reference *reference);

/* The tensor's type and its extents at these dimensions, without data. A found size counts as its capacity. */
Array array_like(const Tensor *tensor, const int64_t *dimensions);
size_t array_bytes(const Array *array);
/* Such as "float [2, 3]". */
const char *array_text(const Array *array);
double array_value(const Array *array, int64_t position);

/* From --data. Expected outputs that the folder lacks stay unknown. */
TrialList read_trials(const Graph *graph, const char *folder);
/* Seeded inputs at several sizes, with the reference's answers. */
TrialList draw_trials(Reference *reference, uint32_t seed);
