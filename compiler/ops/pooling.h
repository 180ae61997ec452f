/* Pooling, for the operators that pool something other than their first input. */
#pragma once

#include "ops/operator.h"

/* Reads AveragePool's attributes from the node. `x` holds reals, and the result has the type they are computed as.
   With `counts_overhang`, count_include_pad also counts the part of a window that lies past the padding. */
Tensor *average_pool(Node *node, Tensor *x, bool counts_overhang);
