/* What all kinds of convolution share. */
#pragma once

#include "ops/window.h"

/* The spatial extents of the weights, which must suit the input's rank and the attribute kernel_shape. */
Tuple filter_extents(Node *node, const Tensor *x, const Tensor *weights);

typedef struct Groups {
    Expression *count;
    Expression *inputs, *outputs; /* the channels of each */
} Groups;

/* For weights whose axes are the output channels, then the input channels of a group. */
Groups groups_of(Node *node, const Tensor *x, const Tensor *weights);
/* The input channel that is number `member` in the group of an output channel. */
Expression *grouped_channel(Groups groups, Expression *output, Expression *member);
/* The element of the sums, plus that channel's bias unless it is NULL. */
Expression *biased(Node *node, Tensor *sums, Tensor *bias);
