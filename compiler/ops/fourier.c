/* Fourier transforms. A fixed length with small factors becomes a few products with constant tables, by the method of
   Cooley and Tukey; a routine takes every other length. Signals end with an axis of samples and one of parts, which
   are the real and the imaginary. */
#include "ops/axes.h"
#include "ops/calls.h"
#include "ops/computed_table.h"
#include "ops/filter.h"
#include "ops/views.h"
#include "runtime/fourier.h"

enum { LARGEST_RADIX = 32, SCRATCH_PER_SAMPLE = 22, FORWARDS = -1, BACKWARDS = 1 };

static const Routine double_fourier_transform = REAL_ROUTINE("fourier.h", double, fourier_transform);

static Tuple leading_part(Tuple tuple) { return tuple_slice(tuple, 0, tuple.rank - 2); }
static Expression *sample_of(Tuple tuple) { return tuple.at[tuple.rank - 2]; }
static Expression *part_of(Tuple tuple) { return tuple.at[tuple.rank - 1]; }

static int64_t radix_of(int64_t length) {
    int64_t radix = MIN(length, LARGEST_RADIX);
    while (length % radix)
        radix--;
    return radix;
}

static bool has_small_factors(Expression *length) {
    int64_t rest = is_constant(length) ? length->value.integer : 0;
    while (rest > 1 && radix_of(rest) > 1)
        rest /= radix_of(rest);
    return rest == 1;
}

/* A table of the cosine of `steps` / `length` of a turn, less some quarter turns. Its zeros are exact. */
static Tensor *cosines(Node *node, Type type, Tuple shape, Expression *steps, int64_t length, Expression *quarters) {
    Expression *phase = modulo(subtract(times(steps, 4), times(quarters, length)), integer(4 * length));
    Type real = table_precision(type, shape);
    Expression *angle = multiply(cast(real, phase), number(real, G_PI_2 / (double)length));
    Expression *is_zero = equal(modulo(phase, integer(2 * length)), integer(length));
    return computed_table(node, type, shape, choose(is_zero, like(angle, 0), unary(OP_COS, angle)));
}

/* Transforms each of the `rest` signals that are interleaved in x. The last axis holds the real parts of the bins, then
   the imaginary. */
static Tensor *short_transforms(Node *node, Tensor *x, int64_t radix, int64_t rest, int64_t bins, int sign) {
    Tuple table = TUPLE(integer(radix), integer(2), integer(2 * bins)), entry = axes_of(table);
    Expression *steps = times(multiply(entry.at[0], modulo(entry.at[2], integer(bins))), sign);
    Expression *quarters = subtract(floor_divide(entry.at[2], integer(bins)), entry.at[1]);
    Tensor *weights = cosines(node, computed_type(x->type), table, steps, radix, quarters);

    Tuple shape = tuple_join(leading_part(x->shape), TUPLE(integer(rest), table.at[2])), at = axes_of(shape);
    Tuple depth = TUPLE(integer(radix), part_of(x->shape)), k = reduction_axes_of(depth);
    Tuple source = tuple_join(leading_part(at), TUPLE(add(times(k.at[0], rest), sample_of(at)), k.at[1]));
    Expression *term = multiply(load(x, source), load(weights, tuple_join(k, TUPLE(part_of(at)))));
    return graph_reduce(node->graph, term->type, shape, OP_ADD, depth, term);
}

/* Turns the bins of the short transforms, and gives one signal for each bin. */
static Tensor *twiddled(Node *node, Tensor *sums, int64_t radix, int64_t rest, int sign) {
    Tuple table = TUPLE(integer(rest), integer(2), integer(radix)), entry = axes_of(table);
    Expression *steps = times(multiply(entry.at[0], entry.at[2]), sign);
    Tensor *roots = cosines(node, sums->type, table, steps, radix * rest, entry.at[1]);

    Tuple batch = leading_part(sums->shape),
          shape = tuple_join(batch, TUPLE(integer(radix), integer(rest), integer(2)));
    Tuple at = axes_of(shape), row = tuple_join(axes_of(batch), TUPLE(sample_of(at)));
    Expression *bin = at.at[batch.rank], *part = part_of(at), *products[2];
    for (int i = 0; i < 2; i++)
        products[i] =
            multiply(load(sums, tuple_join(row, TUPLE(add(times(i ? subtract(integer(1), part) : part, radix), bin)))),
                     load(roots, TUPLE(sample_of(at), integer(i), bin)));
    return step_map(node, shape, add(products[0], multiply(products[1], cast(sums->type, plus(times(part, 2), -1)))));
}

static Tensor *factored_transform(Node *node, Tensor *x, int64_t bins, int sign) {
    int64_t length = sample_of(x->shape)->value.integer, radix = radix_of(length), rest = length / radix;
    Tensor *sums = short_transforms(node, x, radix, rest, rest == 1 ? bins : radix, sign);
    Tuple shape = tuple_join(leading_part(x->shape), TUPLE(integer(bins), integer(2))), at = axes_of(shape);
    Expression *bin = sample_of(at), *part = part_of(at);
    if (rest == 1)
        return step_map(node, shape,
                        load(sums, tuple_join(leading_part(at), TUPLE(integer(0), add(times(part, bins), bin)))));
    Tensor *inner = factored_transform(node, twiddled(node, sums, radix, rest, sign), (bins + radix - 1) / radix, sign);
    Tuple index = TUPLE(modulo(bin, integer(radix)), floor_divide(bin, integer(radix)), part);
    return step_map(node, shape, load(inner, tuple_join(leading_part(at), index)));
}

/* An element of a signal, which goes on with zeros along one axis. */
static Expression *extended_element(Tensor *x, Tuple at, int along) {
    Expression *value = load(x, tuple_with(at, along, nearest_inside(at.at[along], x->shape.at[along])));
    return choose(less(at.at[along], x->shape.at[along]), value, like(value, 0));
}

static Tensor *transform(Node *node, Tensor *x, bool is_halved, int sign) {
    Expression *length = sample_of(x->shape);
    Expression *bins = is_halved ? plus(floor_divide(length, integer(2)), 1) : length;
    if (has_small_factors(length))
        return factored_transform(node, x, bins->value.integer, sign);
    Tuple batch = leading_part(x->shape), shape = tuple_join(batch, TUPLE(length, integer(2)));
    Type type = computed_type(x->type);
    const Routine *routine = type == TYPE_DOUBLE ? &double_fourier_transform : &float_fourier_transform;
    Tensor *signals = graph_map(node->graph, type, shape, extended_element(x, axes_of(shape), shape.rank - 1));
    Tensor *spectrum =
        CALL(node->graph, *routine, TENSORS(signals), TUPLE(tuple_product(batch), length, bins, integer(sign)),
             {type, tuple_join(batch, TUPLE(bins, integer(2)))}, {type, TUPLE(times(length, SCRATCH_PER_SAMPLE))})[0];
    /* A real signal's first and middle bins are real, and rounding would hide that. */
    Tuple at = axes_of(spectrum->shape);
    Expression *is_real = both(equal(part_of(x->shape), integer(1)),
                               either(equal(sample_of(at), integer(0)), equal(times(sample_of(at), 2), length)));
    Expression *value = own_element(spectrum);
    return step_map(node, spectrum->shape,
                    choose(both(is_real, equal(part_of(at), integer(1))), like(value, 0), value));
}

static void require_signal(Node *node, const Tensor *x, int least, int most) {
    require_rank(x, "the signal", least, most);
    graph_require(node->graph, lies_inside(plus(part_of(x->shape), -1), integer(2)), STATUS_SHAPE,
                  "the last axis must hold a real part, or a real and an imaginary one");
}

static Expression *positive_size(Node *node, Expression *value, const char *name, Expression *bound) {
    require_at_most(node, integer(1), value, arena_format("%s must be positive", name));
    return checked_extent(node, value, bound);
}

static Expression *size_input(Node *node, int position, const char *name, Expression *otherwise) {
    return input(node, position) ? index_from(scalar_of(node, input(node, position), name)) : otherwise;
}

static Tensor *transform_along(Node *node, int along) {
    Tensor *x = input(node, 0);
    bool is_inverse = flag_attribute(node, "inverse"), is_onesided = flag_attribute(node, "onesided");
    bool is_mirrored = is_inverse && is_onesided;
    Expression *given = x->shape.at[along];
    require_at_most(node, integer(1), given, "the signal is empty");
    Expression *length = size_input(node, 1, "dft_length", is_mirrored ? times(plus(given, -1), 2) : given);
    length = positive_size(node, length, "the length", NULL);

    AxisSet own = 1U << along | 1U << (x->shape.rank - 1);
    Tuple batch = tuple_pick(x->shape, ~own), shape = tuple_join(batch, TUPLE(length, part_of(x->shape))),
          at = axes_of(shape);
    /* The upper half of a real signal's spectrum is the conjugate of the lower half. */
    Expression *sample = sample_of(at), *source = is_mirrored ? minimum(sample, subtract(length, sample)) : sample;
    Expression *value = extended_element(x, tuple_merge(own, TUPLE(source, part_of(at)), leading_part(at)), along);
    value = choose(both(less(source, sample), equal(part_of(at), integer(1))), negative(value), value);
    Tensor *bins =
        transform(node, step_map(node, shape, value), is_onesided && !is_inverse, is_inverse ? BACKWARDS : FORWARDS);

    shape = tuple_merge(own, TUPLE(sample_of(bins->shape), integer(is_mirrored ? 1 : 2)), batch);
    at = axes_of(shape);
    value = load(bins, tuple_join(tuple_pick(at, ~own), tuple_pick(at, own)));
    return graph_map(node->graph, node->type, shape, is_inverse ? divide(value, cast(value->type, length)) : value);
}

static void build_transform(Node *node) {
    Tensor *x = input(node, 0);
    require_signal(node, x, 2, MAXIMUM_RANK);
    Expression *axis = node->opset < 20
                           ? index_from(constant(TYPE_INT64, (Scalar){.integer = integer_attribute(node, "axis", 1)}))
                           : size_input(node, 2, "axis", integer(-2));
    axis = choose(is_below_zero(axis), plus(axis, x->shape.rank), axis);
    graph_require(node->graph, lies_inside(axis, integer(x->shape.rank - 1)), STATUS_SHAPE,
                  "the axis must be one of the signal's, and not the last");
    set_output(node, 0, build_along_axis(node, axis, x->shape.rank - 1, transform_along));
}

static void build_short_time_transform(Node *node) {
    Tensor *x = input(node, 0), *window = input(node, 2);
    /* PyTorch leaves out the axis of parts for a real signal. */
    if (x->shape.rank == 2)
        x = insert_axes(node, x, 1U << 2);
    require_signal(node, x, 3, 3);
    Expression *samples = sample_of(x->shape), *length = size_input(node, 3, "frame_length", window ? NULL : samples);
    if (window) {
        require_rank(window, "the window", 1, 1);
        if (length)
            same_extent(node, window->shape.at[0], length, "the window and frame_length");
        length = window->shape.at[0];
    }
    require_at_most(node, length, samples, "a frame is longer than the signal");
    length = positive_size(node, length, "frame_length", samples);
    Expression *step = size_input(node, 1, "frame_step", NULL);
    step = positive_size(node, is_constant(step) ? step : minimum(step, samples), "frame_step", samples);
    Expression *frames = checked_extent(node, plus(floor_divide(rectified(subtract(samples, length)), step), 1), NULL);

    Tuple shape = TUPLE(x->shape.at[0], frames, length, part_of(x->shape)), at = axes_of(shape);
    Expression *value = load(x, TUPLE(at.at[0], add(multiply(at.at[1], step), sample_of(at)), part_of(at)));
    if (window)
        value = multiply(value, load(window, TUPLE(sample_of(at))));
    Tensor *bins = transform(node, step_map(node, shape, value), integer_attribute(node, "onesided", 1), FORWARDS);
    output_map(node, bins->shape, own_element(bins));
}

const Operator fourier_operators[] = {
    {"DFT", 17, "T|i", REALS, build_transform, .until = 19},
    {"DFT", 20, "T|ii", REALS, build_transform},
    {"STFT", 17, "Ti|Ti", REALS, build_short_time_transform},
    {0},
};
