/* Each axis is resampled in turn, through tables of positions and weights. Coordinates are worked out in the order and
 * precision that ONNX Runtime and PyTorch use, since a rounding can pick another neighbour. */
#include "ops/resampling.h"

#include "ops/shapes.h"

#include <math.h>

enum { MOST_UNROLLED_TAPS = 4 };

static Expression *is_unchanged(const Stretch *stretch) {
    Expression *one = like(stretch->scale, 1);
    Expression *is_whole = both(equal(stretch->start, like(one, 0)), equal(stretch->end, one));
    return both(is_whole, both(equal(stretch->scale, one), equal(stretch->from, stretch->to)));
}

/* Where in the input a position of the output lies. */
static Expression *source_coordinate(const Resize *resize, const Stretch *stretch, Expression *position) {
    Expression *x = cast(resize->real, position), *zero = like(x, 0), *half = like(x, 0.5);
    Expression *last = cast(x->type, plus(stretch->from, -1));
    Expression *gaps = cast(x->type, maximum(plus(stretch->to, -1), integer(1)));
    Expression *centre = divide(add(x, half), stretch->scale), *is_single = equal(stretch->to, integer(1));
    switch (resize->transform) {
    case HALF_PIXEL:
        return subtract(centre, half);
    case HALF_PIXEL_SYMMETRIC: {
        Expression *unused = subtract(cast(x->type, stretch->from), divide(cast(x->type, stretch->to), stretch->scale));
        return subtract(add(multiply(unused, half), centre), half);
    }
    case PYTORCH_HALF_PIXEL:
        return choose(is_single, zero, subtract(centre, half));
    case ALIGN_CORNERS:
        return divide(multiply(x, last), gaps);
    case ASYMMETRIC:
        return divide(x, stretch->scale);
    case TF_HALF_PIXEL:
        return centre;
    default: {
        Expression *travel = divide(multiply(multiply(x, subtract(stretch->end, stretch->start)), last), gaps);
        return choose(is_single, multiply(multiply(add(stretch->start, stretch->end), half), last),
                      add(multiply(stretch->start, last), travel));
    }
    }
}

/* Whether the nearest neighbours only repeat each element a whole number of times. */
static bool only_repeats(const Resize *resize, const Stretch *stretch) {
    if (!is_constant(stretch->scale) || stretch->scale->value.real != floor(stretch->scale->value.real) ||
        stretch->scale->value.real > (double)MAXIMUM_EXTENT)
        return false;
    if (resize->transform <= PYTORCH_HALF_PIXEL)
        return resize->rounding <= PREFER_CEIL;
    return (resize->transform == ASYMMETRIC || resize->transform == TF_HALF_PIXEL) &&
           (resize->rounding == ROUND_DOWN || resize->rounding == ROUND_BY_SCALE);
}

static Expression *nearest_position(const Resize *resize, const Stretch *stretch, Expression *position) {
    if (is_true(is_unchanged(stretch)))
        return position;
    if (only_repeats(resize, stretch))
        return floor_divide(position, cast(TYPE_INDEX, stretch->scale));
    Tuple shape = TUPLE(stretch->to);
    Expression *own = axes_of(shape).at[0], *x = source_coordinate(resize, stretch, own), *half = like(x, 0.5);
    Expression *down = unary(OP_FLOOR, x), *up = unary(OP_CEIL, x), *fraction = subtract(x, down);
    Expression *rounds_up[] = {less(half, fraction), less_equal(half, fraction), boolean(false), boolean(true),
                               less(stretch->scale, like(x, 1))};
    Expression *nearest = nearest_inside(whole_index(choose(rounds_up[resize->rounding], up, down)), stretch->from);
    return load(step_map(resize->node, shape, choose(is_unchanged(stretch), own, nearest)), TUPLE(position));
}

/* For each position of the output and each tap, what is read and how much it counts. */
typedef struct Taps {
    Tensor *positions, *weights;
} Taps;

static Taps taps_of(const Resize *resize, const Stretch *stretch) {
    Node *node = resize->node;
    Expression *one = like(stretch->scale, 1), *narrowing = resize->is_antialiased ? minimum(stretch->scale, one) : one;
    /* Unless the output is empty, no scale spreads the filter further. */
    Expression *farthest = plus(times(stretch->from, INT64_C(2) * filter_reach(resize->filter)), 2);
    Expression *reach = whole_index(unary(OP_CEIL, divide(like(one, filter_reach(resize->filter)), narrowing)));
    reach = graph_extent(node->graph, clamp(reach, integer(1), farthest), farthest);

    Tuple shape = TUPLE(stretch->to, times(reach, 2)), at = axes_of(shape);
    Expression *x = source_coordinate(resize, stretch, at.at[0]), *below = unary(OP_FLOOR, x);
    Expression *offset = plus(subtract(at.at[1], reach), 1), *position = add(whole_index(below), offset);
    Expression *distance = subtract(cast(x->type, offset), subtract(x, below));
    Expression *weight = filter_weight(resize->filter, multiply(distance, narrowing), resize->slope);
    if (resize->excludes_outside)
        weight = choose(lies_inside(position, stretch->from), weight, like(weight, 0));
    Taps taps = {step_map(node, shape, nearest_inside(position, stretch->from))};
    taps.weights = step_map(node, shape, weight);
    if (resize->excludes_outside || narrowing != one) {
        Tuple rows = TUPLE(stretch->to), row = TUPLE(shape.at[1]);
        Tensor *totals = graph_reduce(node->graph, weight->type, rows, OP_ADD, row,
                                      load(taps.weights, tuple_join(axes_of(rows), reduction_axes_of(row))));
        taps.weights = step_map(node, shape, divide(own_element(taps.weights), load(totals, TUPLE(at.at[0]))));
    }
    return taps;
}

static Expression *weighted_tap(const Taps *taps, Tensor *x, Tuple at, int along, Expression *tap) {
    Tuple entry = TUPLE(at.at[along], tap);
    Expression *weight = load(taps->weights, entry);
    return multiply(cast(weight->type, load(x, tuple_with(at, along, load(taps->positions, entry)))), weight);
}

static Tensor *interpolate_along(const Resize *resize, Tensor *x, int along) {
    const Stretch *stretch = &resize->stretches[along];
    Taps taps = taps_of(resize, stretch);
    Tuple shape = tuple_with(x->shape, along, stretch->to), at = axes_of(shape),
          count = TUPLE(taps.weights->shape.at[1]);
    Expression *sum;
    if (is_constant(count.at[0]) && count.at[0]->value.integer <= MOST_UNROLLED_TAPS) {
        sum = weighted_tap(&taps, x, at, along, integer(0));
        for (int64_t i = 1; i < count.at[0]->value.integer; i++)
            sum = add(sum, weighted_tap(&taps, x, at, along, integer(i)));
    } else {
        Expression *term = weighted_tap(&taps, x, at, along, reduction_axes_of(count).at[0]);
        sum = own_element(graph_reduce(resize->node->graph, term->type, shape, OP_ADD, count, term));
    }
    /* A weight of 0 would not keep a NaN from the next item of a batch. */
    Expression *same = load(x, tuple_with(at, along, nearest_inside(at.at[along], stretch->from)));
    return step_map(resize->node, shape, choose(is_unchanged(stretch), cast(sum->type, same), sum));
}

/* Integers are rounded and saturated. The conversion itself saturates the widest. */
static Expression *as_element(Type type, Expression *value) {
    if (type_is_real(value->type) && !type_is_real(type)) {
        value = unary(OP_ROUND, value);
        if (type_info[type].size < 8)
            value = clamp(value, like(value, (double)type_info[type].minimum),
                          like(value, (double)type_info[type].maximum));
    }
    return cast(computed_type(type), value);
}

void output_resized(const Resize *resize) {
    Node *node = resize->node;
    Tensor *x = input(node, 0);
    Tuple shape = x->shape;
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = resize->stretches[i].to;
    Tuple at = axes_of(shape), index = at;
    Expression *is_outside = boolean(false);
    for (int i = shape.rank; i-- > 0;) {
        const Stretch *stretch = &resize->stretches[i];
        if (is_true(is_unchanged(stretch)))
            continue;
        if (resize->filter == FILTER_NEAREST)
            index.at[i] = nearest_position(resize, stretch, at.at[i]);
        else
            x = interpolate_along(resize, x, i);
        if (resize->transform == TF_CROP) {
            Expression *place = source_coordinate(resize, stretch, at.at[i]);
            Expression *is_past = less(cast(place->type, plus(stretch->from, -1)), place);
            is_outside = either(is_outside, either(is_below_zero(place), is_past));
        }
    }
    Expression *value = as_element(node->type, load(x, index));
    if (!is_false(is_outside)) {
        if (node->type == TYPE_STRING)
            refuse("strings cannot be extrapolated");
        value = choose(is_outside, as_element(node->type, number(TYPE_FLOAT, resize->extrapolation)), value);
    }
    output_map(node, shape, value);
}
