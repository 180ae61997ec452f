/* Operators that scale each element by statistics of its row or channel. */
#include "ops/formulas.h"
#include "ops/rows.h"

static Expression *inverse_deviation(Node *node, Expression *variance) {
    return reciprocal(unary(OP_SQUARE_ROOT, add(variance, like(variance, real_attribute(node, "epsilon", 1e-5)))));
}

/* The precision of the statistics: what stash_type asks for, but never less than the input's. */
static Type stash_type(Node *node) { return element_type(integer_attribute(node, "stash_type", 1), "stash_type"); }

static Type statistics_type(Node *node) {
    if (!type_is_real(stash_type(node)))
        refuse("stash_type must be a floating-point type");
    return stash_type(node) == TYPE_DOUBLE ? TYPE_DOUBLE : computed_type(node->type);
}

typedef struct Standardized {
    Expression *value; /* at the input's own axes */
    Tensor *mean, *variance, *inverse_deviation;
} Standardized;

/* Stops before the division. The variance is taken around the mean, since the mean of squares loses it when the mean is
 * large. */
static Standardized measure(const Rows *rows, Tensor *x, Type type, bool is_centred) {
    Standardized result = {cast(type, own_element(x))};
    Expression *term = cast(type, load(x, rows->index));
    if (is_centred) {
        result.mean = rows_mean(rows, term);
        term = subtract(term, own_element(result.mean));
        result.value = subtract(result.value, load(result.mean, rows->row));
    }
    result.variance = rows_mean(rows, square(term));
    return result;
}

static Standardized standardize(const Rows *rows, Tensor *x, bool is_centred) {
    Node *node = rows->node;
    Standardized result = measure(rows, x, statistics_type(node), is_centred);
    result.inverse_deviation = step_map(node, rows->shape, inverse_deviation(node, own_element(result.variance)));
    result.value = multiply(result.value, load(result.inverse_deviation, rows->row));
    return result;
}

static void build_mean_variance(Node *node) {
    Tensor *x = input(node, 0);
    ExpressionList listed = axes_argument(node, 1, x->shape.rank);
    if (!attribute(node, "axes", ATTRIBUTE_INTEGERS))
        for (int i = 0; i < 3; i++)
            PUSH(listed, integer(i ? i + 1 : 0));
    Rows rows = rows_of(node, x->shape,
                        listed.count ? checked_axes(listed, x->shape.rank, NULL) : axis_range(0, x->shape.rank), true);
    Standardized result = measure(&rows, x, computed_type(x->type), true);
    Expression *deviation = unary(OP_SQUARE_ROOT, own_element(result.variance));
    output_map(
        node, x->shape,
        divide(result.value, per_row(&rows, add(deviation, like(deviation, real_attribute(node, "epsilon", 1e-9))))));
}

static Expression *scaled_and_shifted(Node *node, Expression *value, Tuple shape, Tensor *scale, Tensor *shift) {
    require_broadcast(node, scale->shape, shape);
    value = multiply(value, cast(value->type, broadcast_element(scale, shape)));
    if (!shift)
        return value;
    require_broadcast(node, shift->shape, shape);
    return add(value, cast(value->type, broadcast_element(shift, shape)));
}

static Standardized normalize_last_axes(Node *node, bool is_centred) {
    Tensor *x = input(node, 0), *scale = input(node, 1);
    int along = checked_axis(integer_attribute(node, "axis", -1), x->shape.rank);
    Rows rows = rows_of(node, x->shape, axis_range(along, x->shape.rank), true);
    Standardized result = standardize(&rows, x, is_centred);
    Expression *body = scaled_and_shifted(node, result.value, x->shape, scale, input(node, 2));
    set_output(node, 0, graph_map(node->graph, scale->type, x->shape, body));
    return result;
}

static void build_layer_normalization(Node *node) {
    Standardized result = normalize_last_axes(node, true);
    Tensor *statistics[] = {NULL, result.mean, result.inverse_deviation};
    for (int i = 1; i < (int)G_N_ELEMENTS(statistics); i++)
        if (wants(node, i))
            set_output(node, i,
                       graph_map(node->graph, stash_type(node), statistics[i]->shape, own_element(statistics[i])));
}

static void build_rms_normalization(Node *node) { normalize_last_axes(node, false); }

/* Normalises over the axes after the first two. The scale and the shift have the given shape, from axis 1 on. */
static Tensor *normalize_channels(Node *node, Tensor *x, Tuple parameters) {
    Tensor *aligned[2];
    for (int i = 0; i < 2; i++) {
        require_shape(node, input(node, 1 + i), i ? "the bias" : "the scale", TUPLE(tuple_product(parameters)));
        aligned[i] = align_at(node, graph_reshape(node->graph, input(node, 1 + i), parameters), 1, x->shape.rank);
    }
    Rows rows = rows_of(node, x->shape, axis_range(2, x->shape.rank), true);
    Expression *value = standardize(&rows, x, true).value;
    return graph_map(node->graph, x->type, x->shape, scaled_and_shifted(node, value, x->shape, aligned[0], aligned[1]));
}

static void build_instance_normalization(Node *node) {
    Tensor *x = input(node, 0);
    require_rank(x, "the input", 2, MAXIMUM_RANK);
    set_output(node, 0, normalize_channels(node, x, TUPLE(x->shape.at[1])));
}

static void build_group_normalization(Node *node) {
    Tensor *x = input(node, 0);
    require_rank(x, "the input", 2, MAXIMUM_RANK - 1);
    Expression *groups = integer(checked_size("num_groups", required_integer(node, "num_groups"), 1));
    Expression *share = exact_share(node, x->shape.at[1], groups, "the channels");
    Tuple grouped = tuple_join(TUPLE(x->shape.at[0], groups, share), tuple_slice(x->shape, 2, x->shape.rank));
    Tuple parameters = node->opset < 21 ? TUPLE(groups) : TUPLE(groups, share);
    Tensor *result = normalize_channels(node, graph_reshape(node->graph, x, grouped), parameters);
    set_output(node, 0, graph_reshape(node->graph, result, x->shape));
}

enum { SCALE, SHIFT, MEAN, VARIANCE, PARAMETER_COUNT };

/* Normalises by the batch's own statistics, and gives the running ones and then those as outputs. */
static void train_batch_normalization(const Rows *rows, Expression *const *values) {
    Node *node = rows->node;
    Tensor *x = input(node, 0);
    Standardized result = standardize(rows, x, true);
    Expression *scaled = multiply(result.value, per_row(rows, values[SCALE]));
    output_map(node, x->shape, add(scaled, per_row(rows, values[SHIFT])));
    Expression *momentum = like(result.value, real_attribute(node, "momentum", 0.9));
    for (int i = 0; i < 2; i++) {
        Expression *current = own_element(i ? result.variance : result.mean);
        Expression *running =
            add(multiply(values[MEAN + i], momentum), multiply(current, subtract(like(current, 1), momentum)));
        set_output(node, 1 + i, graph_map(node->graph, input(node, 1 + MEAN + i)->type, rows->shape, running));
        set_output(node, 3 + i, graph_map(node->graph, x->type, rows->shape, current));
    }
}

static void build_batch_normalization(Node *node) {
    static const char *const names[] = {"the scale", "the bias", "the mean", "the variance"};
    ignore_attribute(node, "momentum");
    /* Before opset 14, asking for the statistics is what selects training. */
    bool gives_statistics = !flag_attribute(node, "is_test") && node->opset < 14 && node->outputs.count > 1;
    Tensor *x = input(node, 0);
    require_rank(x, "the input", 1, MAXIMUM_RANK);
    /* Exporters wrote spatial=0 with parameters for each channel too, so the parameters' rank decides. */
    int end = integer_attribute(node, "spatial", 1) || input(node, 1)->shape.rank == 1 ? 2 : x->shape.rank;
    Rows rows = rows_of(node, x->shape, axis_range(0, x->shape.rank) & ~axis_range(1, end), false);
    /* A vector is a batch with one channel. */
    if (x->shape.rank == 1)
        rows = rows_of(node, x->shape, 1, true);
    Tuple shape = rows.shape;
    Expression *values[PARAMETER_COUNT];
    for (int i = 0; i < PARAMETER_COUNT; i++) {
        require_shape(node, input(node, 1 + i), names[i], shape);
        shape = input(node, 1)->shape;
        values[i] = cast(computed_type(x->type), load(input(node, 1 + i), axes_of(shape)));
    }
    if (flag_attribute(node, "training_mode") || gives_statistics) {
        train_batch_normalization(&rows, values);
        return;
    }
    Tensor *scale = step_map(node, shape, multiply(values[SCALE], inverse_deviation(node, values[VARIANCE])));
    Tensor *shift = step_map(node, shape, subtract(values[SHIFT], multiply(values[MEAN], own_element(scale))));
    output_map(node, x->shape, add(multiply(own_element(x), load(scale, rows.row)), load(shift, rows.row)));
}

static void build_lp_normalization(Node *node) {
    Tensor *x = input(node, 0);
    int64_t p = integer_attribute(node, "p", 2);
    if (p != 1 && p != 2)
        refuse("p must be 1 or 2");
    Rows rows = rows_of(node, x->shape, 1U << checked_axis(integer_attribute(node, "axis", -1), x->shape.rank), true);
    Expression *value = load(x, rows.index);
    Expression *sum = own_element(rows_reduce(&rows, OP_ADD, p == 1 ? unary(OP_ABSOLUTE, value) : square(value)));
    Expression *norm = per_row(&rows, p == 1 ? sum : unary(OP_SQUARE_ROOT, sum));
    output_map(node, x->shape, choose(equal(norm, like(norm, 0)), norm, divide(own_element(x), norm)));
}

static void build_local_response(Node *node) {
    Tensor *x = input(node, 0);
    require_rank(x, "the input", 2, MAXIMUM_RANK);
    int64_t size = checked_size("size", required_integer(node, "size"), 1);
    Tuple none = tuple_filled(x->shape.rank, 0), at = axes_of(x->shape), window = TUPLE(integer(size));
    Expression *value = own_element(x);
    Tensor *padded = graph_pad(node->graph, x, tuple_with(none, 1, integer((size - 1) / 2)),
                               tuple_with(none, 1, integer(size / 2)), like(value, 0));
    Expression *neighbour = load(padded, tuple_with(at, 1, add(at.at[1], reduction_axes_of(window).at[0])));
    Tensor *sum = graph_reduce(node->graph, value->type, x->shape, OP_ADD, window, square(neighbour));
    Expression *weighted = multiply(own_element(sum), like(value, real_attribute(node, "alpha", 1e-4) / (double)size));
    Expression *base = add(weighted, like(value, real_attribute(node, "bias", 1)));
    output_map(node, x->shape, divide(value, binary(OP_POWER, base, like(value, real_attribute(node, "beta", 0.75)))));
}

const Operator normalization_operators[] = {
    {"BatchNormalization", 1, "Trrrr", REALS, build_batch_normalization, .outputs = 5},
    {"GroupNormalization", 18, "TTT", REALS, build_group_normalization},
    {"InstanceNormalization", 1, "TTT", REALS, build_instance_normalization},
    {"LRN", 1, "T", REALS, build_local_response},
    {"LayerNormalization", 17, "TT|T", REALS, build_layer_normalization, .outputs = 3},
    {"LpNormalization", 1, "T", REALS, build_lp_normalization},
    {"MeanVarianceNormalization", 9, "T", REALS, build_mean_variance},
    {"RMSNormalization", 23, "Tr", REALS, build_rms_normalization},
    {0},
};
