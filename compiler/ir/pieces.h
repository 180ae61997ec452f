/* Sees through tensors that are put together from others, and through tables that only count. */
#pragma once

#include "ir/graph.h"

int nesting_of(const Tensor *tensor);
/* Whether it is a Concat or Pad to look into. Now and then one in a long nest is not, which keeps each look short. */
bool shows_pieces(const Tensor *tensor);
/* The element of a Concat or Pad, if the index is known to lie in one piece or in a margin. Otherwise NULL. */
Expression *element_in_piece(Tensor *whole, Tuple index);
/* For integers that step evenly along every axis, their formula. Otherwise NULL. */
Expression *counting_formula(Type type, Tuple shape, const void *data);
/* A scatter that overwrites a box at a known place, as nested Concats. Otherwise NULL. */
Tensor *scatter_as_pieces(Graph *graph, Tensor *base, Tuple extents, Tuple target, Expression *value);
