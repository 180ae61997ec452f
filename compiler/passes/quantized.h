/* The steps of keep_integers. Each changes a tensor of the current region in place, or leaves it as it is. */
#pragma once

#include "ir/affine.h"

void sum_integers(Graph *graph, Tensor *reduction);
/* The int32 nearest to the value at axes_of(shape), with ties to even, in integer arithmetic. NULL where that would
   overflow or not be accurate. */
Expression *rounded_affine(Graph *graph, Tuple shape, const Affine *affine);
