/* Finding values in a list that the model holds. */
#pragma once

#include "ops/operator.h"

/* The place of each value in the constant vector `keys`, as an int32, or -1. Of equal keys the last counts. All NaNs
   are one key. Both hold texts, integers or reals. */
Tensor *places_among(Node *node, Tensor *x, Tensor *keys);
