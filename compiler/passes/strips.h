/* A group that grows backwards from its sink, and the rows of each member that a strip of the sink needs. */
#pragma once

#include "ir/tensor.h"

enum { MOST_MEMBERS = 40, MOST_CACHED_MEMBERS = 16 };

typedef struct Candidate {
    Group group; /* each member comes after all its users */
    Strip strips[MOST_MEMBERS + 1];
} Candidate;

/* Returns false if the tensor cannot be computed in strips. */
bool candidate_begin(Candidate *candidate, Tensor *sink, bool saves_ram);
/* A tensor can join if only the group reads it, and a strip of the sink needs only a strip of it. */
bool candidate_join(Candidate *candidate, Tensor *tensor);
/* Whether the sink may start where this tensor does, since its rows never reach one that the group has yet to read. */
bool candidate_may_overwrite(const Candidate *candidate, Tensor *source);
/* Makes it a group, at the height that it has or that --strip-rows gives. */
Group *candidate_form(const Candidate *candidate, const Options *options);
