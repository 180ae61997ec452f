/* Positions that the data decides. */
#pragma once

#include "ops/operator.h"

/* Positions along an axis, counted from the back where negative. One out of range ends the run. */
Tensor *checked_positions(Node *node, Tuple shape, Expression *listed, Expression *extent);
