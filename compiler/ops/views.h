/* Tensors that only look at another's elements, and so cost nothing. */
#pragma once

#include "ops/shapes.h"

/* `length` places along an axis, which must be in range. */
Tensor *part_along(Node *node, Tensor *tensor, int along, Expression *start, Expression *length);
/* One place along an axis, without that axis. */
Tensor *layer_at(Node *node, Tensor *tensor, int along, int place);
/* The other axes keep their order. */
Tensor *move_axis(Node *node, Tensor *tensor, int from, int to);
/* The tensor with an axis of 1 at each position of the result that is in the set. */
Tensor *insert_axes(Node *node, Tensor *tensor, AxisSet set);
/* The box with this shape that starts at `start`. */
Tensor *box_of(Node *node, Tensor *tensor, Tuple start, Tuple shape);
/* All elements along one axis. */
Tensor *flattened(Graph *graph, Tensor *tensor);
