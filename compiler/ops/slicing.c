/* Operators that cut tensors apart, join them and pad them. */
#include "ops/formulas.h"
#include "ops/shapes.h"

/* The box with this shape that starts at `start`. */
static Tensor *box_of(Node *node, Tensor *tensor, Tuple start, Tuple shape) {
    Tuple index = axes_of(shape);
    for (int i = 0; i < shape.rank; i++)
        index.at[i] = add(index.at[i], start.at[i]);
    return graph_map(node->graph, tensor->type, shape, load(tensor, index));
}

/* The axes that a list of `count` values refers to: those named, or else the first ones. */
static void listed_axes(Node *node, int position, int count, int *order) {
    int rank = input(node, 0)->shape.rank;
    ExpressionList axes = list_argument(node, "axes", position);
    if (axes.count ? axes.count != count : count > rank)
        refuse_shapes("there are values for %d axes, but %d axes to apply them to", count,
                      axes.count ? axes.count : rank);
    for (int i = 0; i < MAXIMUM_RANK; i++)
        order[i] = i;
    checked_axes(axes, rank, order);
}

/* A start or an end, counted from the back if it is negative, and clamped. */
static Expression *slice_bound(Expression *listed, Expression *extent, Expression *low, Expression *high) {
    Expression *value = index_from(listed);
    /* Exporters say "all the way" with a huge number, which must give the extent itself even when that is open. */
    if (value->minimum >= MAXIMUM_EXTENT)
        return high;
    if (value->maximum <= -MAXIMUM_EXTENT)
        return low;
    if (is_value(value, 0) && high == extent)
        return value;
    return choose(is_below_zero(value), maximum(add(value, extent), low), minimum(value, high));
}

static void build_slice(Node *node) {
    Tensor *x = input(node, 0);
    ExpressionList starts = list_argument(node, "starts", 1), ends = list_argument(node, "ends", 2);
    ExpressionList steps = list_argument(node, "steps", 4);
    if (ends.count != starts.count || (steps.count && steps.count != starts.count))
        refuse_shapes("starts, ends and steps differ in length");
    int order[MAXIMUM_RANK];
    listed_axes(node, 3, starts.count, order);
    Tuple shape = x->shape, first = tuple_filled(shape.rank, 0), strides = tuple_filled(shape.rank, 1);
    for (int i = 0; i < starts.count; i++) {
        Expression *extent = shape.at[order[i]], *step = steps.count ? index_from(steps.items[i]) : integer(1);
        graph_require(node->graph, opposite(equal(step, integer(0))), STATUS_SHAPE, "a step is 0");
        Expression *is_backward = is_below_zero(step), *back = cast(TYPE_INDEX, is_backward);
        Expression *high = subtract(extent, back);
        Expression *start = slice_bound(starts.items[i], extent, integer(0), high);
        Expression *end = slice_bound(ends.items[i], extent, negative(back), high);
        start = choose(is_backward, minimum(start, high), start);
        Expression *distance = choose(is_backward, subtract(start, end), subtract(end, start));
        Expression *count = ceiling_divide(distance, choose(is_backward, negative(step), step));
        shape.at[order[i]] = count == extent ? extent : graph_extent(node->graph, rectified(count), extent);
        first.at[order[i]] = start;
        strides.at[order[i]] = step;
    }
    Tuple index = axes_of(shape);
    for (int i = 0; i < shape.rank; i++)
        index.at[i] = add(first.at[i], multiply(index.at[i], strides.at[i]));
    output_map(node, shape, load(x, index));
}

/* Without sizes the parts are equal, except that num_outputs lets the last ones be smaller. */
static ExpressionList equal_parts(Node *node, Expression *extent) {
    int count = node->outputs.count;
    const Attribute *stated = attribute(node, "num_outputs", ATTRIBUTE_INTEGER);
    if (stated && stated->integers[0] != count)
        refuse("num_outputs differs from the node's %d outputs", count);
    Expression *share =
        stated ? ceiling_divide(extent, integer(count)) : exact_share(node, extent, integer(count), "the axis");
    ExpressionList sizes = {0};
    for (int i = 0; i < count; i++)
        PUSH(sizes, i < count - 1 || !stated ? share : subtract(extent, times(share, i)));
    return sizes;
}

static void build_split(Node *node) {
    Tensor *x = input(node, 0);
    int along = checked_axis(integer_attribute(node, "axis", 0), x->shape.rank);
    Expression *extent = x->shape.at[along], *total = integer(0);
    ExpressionList sizes = list_argument(node, "split", 1);
    if (!sizes.count)
        sizes = equal_parts(node, extent);
    if (sizes.count != node->outputs.count)
        refuse_shapes("there are %d sizes for %d outputs", sizes.count, node->outputs.count);
    for (int i = 0; i < sizes.count; i++) {
        sizes.items[i] = checked_extent(node, index_from(sizes.items[i]), extent);
        total = add(total, sizes.items[i]);
    }
    same_extent(node, total, extent, "the sum of the sizes and the axis");
    Tuple start = tuple_filled(x->shape.rank, 0);
    for (int i = 0; i < sizes.count; i++) {
        set_output(node, i, box_of(node, x, start, tuple_with(x->shape, along, sizes.items[i])));
        start.at[along] = add(start.at[along], sizes.items[i]);
    }
}

static void build_concat(Node *node) {
    Tuple shape = input(node, 0)->shape;
    int64_t chosen = node->opset < 4 ? integer_attribute(node, "axis", 1) : required_integer(node, "axis");
    int along = checked_axis(chosen, shape.rank);
    FOR_EACH (Tensor, piece, node->inputs) {
        require_rank(piece, "an input", shape.rank, shape.rank);
        for (int i = 0; i < shape.rank; i++)
            if (i != along)
                shape.at[i] = same_extent(node, shape.at[i], piece->shape.at[i], "the inputs' other extents");
    }
    TensorList pieces = {0};
    FOR_EACH (Tensor, piece, node->inputs) {
        Tuple agreed = tuple_with(shape, along, piece->shape.at[along]);
        PUSH(pieces,
             tuple_equal(agreed, piece->shape) ? piece : box_of(node, piece, tuple_filled(shape.rank, 0), agreed));
    }
    set_output(node, 0, graph_concat(node->graph, pieces, along));
}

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

static void output_folded(Node *node, PadMode mode, Tensor *x, Tuple before, Tuple after) {
    Tuple shape = x->shape;
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = add(shape.at[i], add(before.at[i], after.at[i]));
    Tuple index = axes_of(shape);
    for (int i = 0; i < shape.rank; i++) {
        if (shape.at[i] == x->shape.at[i])
            continue;
        require_at_most(node, minimum(shape.at[i], integer(1)), x->shape.at[i],
                        "an empty axis has nothing to pad with");
        index.at[i] =
            folded_back(mode, subtract(index.at[i], before.at[i]), x->shape.at[i], maximum(before.at[i], after.at[i]));
    }
    output_map(node, shape, load(x, index));
}

static void build_pad(Node *node) {
    Tensor *x = input(node, 0);
    PadMode mode = choice_attribute(node, "mode", CHOICES("constant", "reflect", "edge", "wrap"));
    Expression *fill = number(computed_type(x->type), real_attribute(node, "value", 0));
    if (input(node, 2) && tensor_count(input(node, 2)) != 0)
        fill = scalar_of(node, input(node, 2), "constant_value");
    ExpressionList pads = list_argument(node, node->opset < 2 ? "paddings" : "pads", 1);
    int count = pads.count / 2, order[MAXIMUM_RANK];
    if (pads.count % 2 || (!input(node, 3) && count != x->shape.rank))
        refuse_shapes("pads has %d values, but needs two for each axis", pads.count);
    listed_axes(node, 3, count, order);

    /* Negative pads cut, and are applied first. */
    Tuple kept = x->shape, start = tuple_filled(kept.rank, 0), before = start, after = start;
    for (int i = 0; i < count; i++) {
        int along = order[i];
        Expression *front = index_from(pads.items[i]), *back = index_from(pads.items[count + i]);
        Expression *extent = kept.at[along], *total = add(extent, add(front, back));
        start.at[along] = rectified(negative(front));
        Expression *rest = subtract(extent, add(start.at[along], rectified(negative(back))));
        front = rectified(front);
        back = rectified(back);
        /* A cut at one end may go through the input and into the other end's padding. */
        if (rest != extent && rest != total) {
            rest = rectified(rest);
            front = minimum(front, total);
            back = minimum(back, total);
        }
        kept.at[along] = checked_extent(node, rest, extent);
        before.at[along] = checked_extent(node, front, NULL);
        after.at[along] = checked_extent(node, back, NULL);
    }
    if (!tuple_equal(kept, x->shape))
        x = box_of(node, x, start, kept);
    if (mode == PAD_CONSTANT)
        set_output(node, 0, graph_pad(node->graph, x, before, after, fill));
    else
        output_folded(node, mode, x, before, after);
}

static void build_trilu(Node *node) {
    Tensor *x = input(node, 0);
    require_rank(x, "the input", 2, MAXIMUM_RANK);
    Expression *diagonal = input(node, 1) ? index_from(scalar_of(node, input(node, 1), "k")) : integer(0);
    Tuple at = axes_of(x->shape);
    Expression *offset = subtract(at.at[at.rank - 1], at.at[at.rank - 2]), *value = own_element(x);
    Expression *is_kept =
        integer_attribute(node, "upper", 1) ? less_equal(diagonal, offset) : less_equal(offset, diagonal);
    output_map(node, x->shape, choose(is_kept, value, like(value, 0)));
}

const Operator slicing_operators[] = {
    {"Concat", 1, "T*", ALL_TYPES, build_concat},
    {"Pad", 1, "T", ALL_TYPES, build_pad, .until = 10}, /* takes attributes */
    {"Pad", 11, "Ti|Ti", ALL_TYPES, build_pad},
    {"Slice", 1, "T", ALL_TYPES, build_slice, .until = 9}, /* takes attributes */
    {"Slice", 10, "Tii|ii", ALL_TYPES, build_slice},
    {"Split", 1, "T|i", ALL_TYPES, build_split, .outputs = ANY_COUNT},
    {"Trilu", 14, "T|i", ALL_TYPES, build_trilu},
    {0},
};
