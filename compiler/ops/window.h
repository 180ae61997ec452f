/* The sliding window that convolutions and pooling share. Tensors are batch, channels, then the spatial axes. */
#pragma once

#include "ops/shapes.h"

enum { FIRST_SPATIAL = 2 };

/* Every tuple has one item for each spatial axis. */
typedef struct Window {
    Tuple kernel, strides, dilations;
    Tuple before, after; /* the padding that the node asks for */
    Tuple overhang;      /* further padding at the end, such as for a last window that ceil_mode adds */
    Tuple output;
} Window;

static inline Tuple spatial_part(Tuple tuple) { return tuple_slice(tuple, FIRST_SPATIAL, tuple.rank); }

/* An attribute with `count` sizes, none below `least`, which is also their default. */
Tuple sizes_attribute(Node *node, const char *name, int count, int64_t least);
/* The same for positive sizes that have no default. */
Tuple required_sizes(Node *node, const char *name, int count);
/* Reads strides, dilations, pads and auto_pad. */
Window window_of(Node *node, Tuple extents, Tuple kernel, bool rounds_up);
/* The window that would have given `output`, and the extents that it would have slid over. Also reads output_padding
   and output_shape. Its `before` is negative where the extents start ahead of the first window. */
Window window_behind(Node *node, Tuple output, Tuple kernel, Tuple *extents);
/* How many positions the dilated kernel covers along a spatial axis. */
Expression *window_span(const Window *window, int i);
/* The tensor with all the padding that the windows reach. */
Tensor *window_pad(Node *node, const Window *window, Tensor *tensor, Expression *fill);
/* The spatial position in the padded tensor that a tap of the window at a spatial output position reads. */
Tuple window_position(const Window *window, Tuple at, Tuple tap);
