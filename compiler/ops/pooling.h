/* Pooling, for the operators that pool something other than their first input. */
#pragma once

#include "ops/operator.h"

/* Reads AveragePool's attributes from the node. `x` holds reals, and the result has the type they are computed as. */
Tensor *average_pool(Node *node, Tensor *x);
