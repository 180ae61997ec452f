/* Operators that cut tensors apart and join them. */
#include "ops/axes.h"
#include "ops/formulas.h"
#include "ops/views.h"

#include <math.h>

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
    Axes axes = axes_for_values(node, 3, starts.count, x->shape.rank);
    Tuple shape = x->shape, first = tuple_filled(shape.rank, 0), strides = tuple_filled(shape.rank, 1);
    for (int i = 0; i < shape.rank; i++) {
        Expression *extent = shape.at[i];
        Expression *step =
            steps.count ? index_from(axes_value(axes, i, steps.items, number(TYPE_INT64, 1))) : integer(1);
        graph_require(node->graph, opposite(equal(step, integer(0))), STATUS_SHAPE, "a step is 0");
        Expression *is_backward = is_below_zero(step), *back = cast(TYPE_INDEX, is_backward);
        Expression *high = subtract(extent, back);
        Expression *start =
            slice_bound(axes_value(axes, i, starts.items, number(TYPE_INT64, 0)), extent, integer(0), high);
        Expression *end =
            slice_bound(axes_value(axes, i, ends.items, number(TYPE_INT64, INFINITY)), extent, negative(back), high);
        start = choose(is_backward, minimum(start, high), start);
        Expression *distance = choose(is_backward, subtract(start, end), subtract(end, start));
        Expression *count = ceiling_divide(distance, choose(is_backward, negative(step), step));
        shape.at[i] = count == extent ? extent : graph_extent(node->graph, rectified(count), extent);
        first.at[i] = start;
        strides.at[i] = step;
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
    fix_length(node, 1, node->outputs.count);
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

static void build_reverse_sequence(Node *node) {
    Tensor *x = input(node, 0), *listed = input(node, 1);
    require_rank(x, "the input", 2, MAXIMUM_RANK);
    int64_t batch = integer_attribute(node, "batch_axis", 1), time = integer_attribute(node, "time_axis", 0);
    if ((batch != 0 && batch != 1) || time != 1 - batch)
        refuse("batch_axis and time_axis must be 0 and 1, in either order");
    Tensor *lengths = checked_lengths(node, listed, x->shape.at[batch], x->shape.at[time]);
    Tuple at = axes_of(x->shape);
    Expression *length = load(lengths, TUPLE(at.at[batch])), *step = at.at[time];
    Expression *source = choose(less(step, length), subtract(plus(length, -1), step), step);
    output_map(node, x->shape, load(x, tuple_with(at, (int)time, source)));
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
    {"ReverseSequence", 10, "Ti", ALL_TYPES, build_reverse_sequence},
    {"Slice", 1, "T", ALL_TYPES, build_slice, .until = 9}, /* takes attributes */
    {"Slice", 10, "Tii|ii", ALL_TYPES, build_slice},
    {"Split", 1, "T|T", REALS, build_split, .outputs = ANY_COUNT, .until = 1},
    {"Split", 2, "T|i", ALL_TYPES, build_split, .outputs = ANY_COUNT},
    {"Trilu", 14, "T|i", ALL_TYPES, build_trilu},
    {0},
};
