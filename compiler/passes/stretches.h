/* The ways to run a stretch of the running order, with the RAM and the time that each takes. */
#pragma once

#include "passes/strips.h"
#include "target/target.h"

/* Its last tensor alone, or as the sink of a group. Those of its tensors that are no members run before the group. */
typedef struct Stretch {
    int first, last;                      /* positions in the running order */
    int members;                          /* 0 where there is no group */
    Tensor *overwritten;                  /* by the last tensor, or NULL */
    int64_t height, lead;                 /* in the sink's rows */
    double items;                         /* of the batch, which take turns */
    double fixed_bytes, bytes_per_row;    /* that are in use, by the rows of a step */
    double fixed_cycles, cycles_per_step; /* that the plan adds to the model's own work */
} Stretch;
typedef LIST(Stretch *) StretchList;

typedef struct Survey {
    TensorList tensors;    /* in running order, without the constants */
    StretchList stretches; /* by their last positions */
    double cycles;         /* of the model's own work */
} Survey;

/* The bytes of workspace that the tensor takes when it is stored whole, at the bounds of its extents. */
double room_of(const Tensor *tensor);
/* `copies` are pieces of Pads that only copy a tensor, which could be computed into the Pad instead. */
Survey survey_stretches(Graph *graph, const Target *target, GHashTable *copies);
/* The group that the stretch stands for, with no height yet. */
Candidate candidate_of(const Survey *survey, const Stretch *stretch, GHashTable *copies);
/* The tensor that could take the place of this copy, or NULL. */
static inline Tensor *copied_by(GHashTable *copies, const Tensor *tensor) {
    return g_hash_table_lookup(copies, tensor);
}
