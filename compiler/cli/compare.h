/* Whether two outputs agree, as the manual defines it. */
#pragma once

#include "cli/command.h"
#include "ir/evaluate.h"

typedef struct Comparison {
    double error, allowed;  /* at the element that comes nearest to its allowance, or exceeds it most */
    const char *difference; /* NULL if they agree */
} Comparison;

Comparison compare_arrays(const Array *ours, const Array *expected, Tolerance tolerance);
/* A difference is worse than any agreement, and then the larger share of the allowance is. */
bool is_worse(Comparison first, Comparison second);
