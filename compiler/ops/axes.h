/* A list of axes that may be known only when the model runs. Its length, and so every rank, is still static. Where the
   axes are constants, the formulas below reduce to plain picking. */
#pragma once

#include "ops/shapes.h"

typedef struct Axes {
    int rank;
    Tuple listed; /* counted from the front; in range and distinct */
} Axes;

Axes axes_from(Node *node, ExpressionList values, int rank);
/* The one axis that an input holds. */
Axes single_axis(Node *node, Tensor *tensor, int rank);
/* The axes that `count` values refer to: those that the argument "axes" names, or else the first ones. */
Axes axes_for_values(Node *node, int position, int count, int rank);

Expression *axes_name(Axes axes, int position);
/* Of one value for each listed axis, the one that belongs to the axis at `position`. */
Expression *axes_value(Axes axes, int position, Expression *const *values, Expression *otherwise);
/* The items at the axes that are not listed. */
Tuple axes_drop(Axes axes, Tuple items);
/* The reverse: `others` go to the axes that are not listed, and the rest keep their item of `fill`. */
Tuple axes_spread(Axes axes, Tuple others, Tuple fill);
/* Makes a choice among extents usable as a shape. */
Tuple chosen_shape(Node *node, Tuple extents);

typedef Tensor *AxisBuilder(Node *node, int along);
/* Builds along an axis below `count`. One that comes at run time gets a branch for each value that it may have. */
Tensor *build_along_axis(Node *node, Expression *chosen, int count, AxisBuilder *builder);
