/* Operators that add margins to a tensor, or cut them off. */
#include "ops/axes.h"
#include "ops/formulas.h"
#include "ops/views.h"

typedef enum PadMode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP } PadMode;

/* Brings a position from outside an axis back into it. `margin` is the furthest that it lies outside. */
static Expression *folded_back(PadMode mode, Expression *position, Expression *extent, Expression *margin) {
    Expression *last = plus(extent, -1), *period = times(last, 2);
    if (mode == PAD_EDGE)
        return clamp(position, integer(0), last);
    if (mode == PAD_WRAP)
        return modulo(position, extent);
    position = is_true(less_equal(margin, last)) ? maximum(position, negative(position)) : modulo(position, period);
    return minimum(position, subtract(period, position));
}

/* The margins are pieces of their own, so that the middle is a plain copy, or none. */
static void output_folded(Node *node, PadMode mode, Tensor *x, Tuple before, Tuple after) {
    for (int i = x->shape.rank; i-- > 0;) {
        Expression *extent = x->shape.at[i], *margins[] = {before.at[i], after.at[i]};
        require_at_most(node, minimum(add(margins[0], margins[1]), integer(1)), extent,
                        "an empty axis has nothing to pad with");
        Tensor *pieces[] = {NULL, x, NULL};
        for (int side = 0; side < 2; side++) {
            Tuple shape = tuple_with(x->shape, i, margins[side]), index = axes_of(shape);
            Expression *position = side ? add(extent, index.at[i]) : subtract(index.at[i], margins[0]);
            index.at[i] = folded_back(mode, position, extent, margins[side]);
            pieces[side ? 2 : 0] = graph_map(node->graph, x->type, shape, load(x, index));
        }
        if (!is_value(add(margins[0], margins[1]), 0))
            x = graph_concat(node->graph, (TensorList){pieces, 3}, i);
    }
    set_output(node, 0, x);
}

/* Negative margins cut, and are applied first. `shape` is the result's. */
static void output_padded(Node *node, PadMode mode, Tuple fronts, Tuple shape, Expression *fill) {
    Tensor *x = input(node, 0);
    Tuple kept = x->shape, start = fronts, before = fronts, after = fronts;
    for (int i = 0; i < shape.rank; i++) {
        Expression *extent = kept.at[i], *front = fronts.at[i], *total = shape.at[i];
        Expression *back = subtract(total, add(extent, front));
        start.at[i] = rectified(negative(front));
        Expression *rest = subtract(extent, add(start.at[i], rectified(negative(back))));
        front = rectified(front);
        /* A cut at one end may go through the input and into the other end's padding. */
        if (rest != extent && rest != total) {
            rest = rectified(rest);
            front = minimum(front, total);
        }
        kept.at[i] = graph_extent(node->graph, rest, extent);
        before.at[i] = graph_extent(node->graph, front, total);
        after.at[i] = subtract(total, add(before.at[i], kept.at[i]));
    }
    if (!tuple_equal(kept, x->shape))
        x = box_of(node, x, start, kept);
    if (mode == PAD_CONSTANT)
        set_output(node, 0, graph_pad(node->graph, x, before, after, fill));
    else
        output_folded(node, mode, x, before, after);
}

static void build_pad(Node *node) {
    Tensor *x = input(node, 0);
    PadMode mode = choice_attribute(node, "mode", CHOICES("constant", "reflect", "edge", "wrap"));
    Expression *fill = number(computed_type(x->type), real_attribute(node, "value", 0));
    if (input(node, 2) && tensor_count(input(node, 2)) != 0)
        fill = scalar_of(node, input(node, 2), "constant_value");
    if (!input(node, 3))
        fix_length(node, 1, 2 * x->shape.rank);
    ExpressionList pads = list_argument(node, node->opset < 2 ? "paddings" : "pads", 1);
    int count = pads.count / 2;
    if (pads.count % 2 || (!input(node, 3) && count != x->shape.rank))
        refuse_shapes("pads has %d values, but needs two for each axis", pads.count);
    Axes axes = axes_for_values(node, 3, count, x->shape.rank);
    Tuple fronts = x->shape, shape = x->shape;
    for (int i = 0; i < shape.rank; i++) {
        Expression *none = number(TYPE_INT64, 0);
        Expression *back = count ? axes_value(axes, i, pads.items + count, none) : none;
        fronts.at[i] = index_from(axes_value(axes, i, pads.items, none));
        shape.at[i] = add(shape.at[i], add(fronts.at[i], index_from(back)));
    }
    output_padded(node, mode, fronts, checked_shape(node, shape, x->shape), fill);
}

static void build_center_crop_pad(Node *node) {
    Tuple given = input(node, 0)->shape, sizes = indices_argument(node, "shape", 1), shape = given, fronts = given;
    Axes axes = axes_for_values(node, 2, sizes.rank, given.rank);
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = axes_value(axes, i, sizes.at, given.at[i]);
    shape = checked_shape(node, shape, given);
    /* Truncating leaves the odd element at the back, whether it is added or cut. */
    for (int i = 0; i < shape.rank; i++)
        fronts.at[i] = divide(subtract(shape.at[i], given.at[i]), integer(2));
    output_padded(node, PAD_CONSTANT, fronts, shape, number(computed_type(node->type), 0));
}

const Operator padding_operators[] = {
    {"CenterCropPad", 18, "Ti", ALL_TYPES, build_center_crop_pad},
    {"Pad", 1, "T", ALL_TYPES, build_pad, .until = 10}, /* takes attributes */
    {"Pad", 11, "Ti|Ti", ALL_TYPES, build_pad},
    {0},
};
