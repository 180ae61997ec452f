/* The rules that operators' shapes share. What cannot be proved is checked when the model runs. */
#pragma once

#include "ops/arguments.h"

void require_rank(const Tensor *tensor, const char *name, int least, int most);
/* Returns the simpler of two extents that must be equal. */
Expression *same_extent(Node *node, Expression *first, Expression *second, const char *what);
void require_shape(Node *node, const Tensor *tensor, const char *name, Tuple shape);
void require_at_most(Node *node, Expression *small, Expression *large, const char *message);
/* An index formula as an extent. `bound` is as in graph_extent. */
Expression *checked_extent(Node *node, Expression *value, Expression *bound);
/* Index formulas as the first output's shape. Extents that nothing bounds share the capacity, which they get on top of
   those of `base`, the shape that it grows from. The two are aligned at the back, and `base` may be shorter. */
Tuple checked_shape(Node *node, Tuple values, Tuple base);
/* The values that an input or attribute lists, as indices. */
Tuple indices_argument(Node *node, const char *name, int position);
/* The same as a checked shape. */
Tuple shape_argument(Node *node, const char *name, int position);
/* Gives a list input of open length the length that the result needs, which is then checked at run time. */
void fix_length(Node *node, int position, int length);
/* The same by the first output's declared rank, if it has one: `base` plus or minus the length, as `sign` says. */
void fix_length_by_rank(Node *node, int position, int base, int sign);
/* The length of each sequence of a batch. One that is not between 0 and `steps` ends the run. */
Tensor *checked_lengths(Node *node, Tensor *listed, Expression *batch, Expression *steps);
/* `whole` divided by `parts`, which must leave nothing over. */
Expression *exact_share(Node *node, Expression *whole, Expression *parts, const char *what);

/* The items at the axes in the set. */
Tuple tuple_pick(Tuple tuple, AxisSet set);
/* Interleaves: `chosen` goes to the axes in the set, and `others` to the rest. */
Tuple tuple_merge(AxisSet set, Tuple chosen, Tuple others);

/* NumPy's broadcasting, in both directions. */
Tuple broadcast_shapes(Node *node, Tuple first, Tuple second);
/* In one direction: `shape` must stretch to `target`. */
void require_broadcast(Node *node, Tuple shape, Tuple target);
/* The position in `shape` that the position `at` of `target` reads. */
Tuple broadcast_index(Tuple shape, Tuple target, Tuple at);
/* The tensor's element at axes_of(target). */
Expression *broadcast_element(Tensor *tensor, Tuple target);
/* Gives `tensor` trailing axes of 1, so that its first axis meets axis `along` of a tensor of that rank. */
Tensor *align_at(Node *node, Tensor *tensor, int along, int rank);

/* Builds a row's operation or its formula over its broadcast inputs. Any number of inputs meet by the operation, and a
 * formula then takes that result. */
void build_elementwise(Node *node);
