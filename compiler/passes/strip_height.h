#pragma once

#include "passes/passes.h"

/* How many rows of its sink a group should handle per step, or 0 if it is better off as separate kernels. `strips` has
   one for each member, and the sink comes first. */
int64_t choose_strip_height(const Group *group, const Strip *strips, const Target *target, int threads);
