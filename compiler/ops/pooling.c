/* Pooling, over a sliding window or over a whole image. */
#include "ops/pooling.h"

#include "ops/formulas.h"
#include "ops/rows.h"
#include "ops/window.h"

/* The windows as rows: `index` is a position in the padded input. */
typedef struct Pool {
    Tensor *x;
    Window window;
    Rows rows;
} Pool;

static Pool pool_of(Node *node, Tensor *x) {
    require_rank(x, "the input", FIRST_SPATIAL + 1, MAXIMUM_RANK);
    Tuple extents = spatial_part(x->shape);
    Tuple kernel = required_sizes(node, "kernel_shape", extents.rank);
    Pool pool = {
        x, window_of(node, extents, kernel, flag_attribute(node, "ceil_mode")), {.node = node, .extents = kernel}};
    pool.rows.shape = tuple_join(tuple_slice(x->shape, 0, FIRST_SPATIAL), pool.window.output);
    Tuple at = axes_of(pool.rows.shape);
    pool.rows.index = tuple_join(tuple_slice(at, 0, FIRST_SPATIAL),
                                 window_position(&pool.window, spatial_part(at), reduction_axes_of(kernel)));
    return pool;
}

/* The padding is whatever `combine` ignores. */
static Expression *pooled_element(Node *node, const Pool *pool, Operation combine) {
    Type type = computed_type(pool->x->type);
    Expression *fill = identity_of(combine, type);
    return load(window_pad(node, &pool->window, pool->x, fill), pool->rows.index);
}

/* The first tap inside the input that holds the maximum, as a position in the whole input. */
static Tensor *maximum_places(Node *node, const Pool *pool, Expression *is_best, bool is_column_major) {
    Tuple shape = input(node, 0)->shape, kernel = pool->window.kernel, at = axes_of(pool->rows.shape);
    for (int i = 0; i < kernel.rank; i++) {
        Expression *place = subtract(pool->rows.index.at[FIRST_SPATIAL + i], pool->window.before.at[i]);
        is_best = both(is_best, both(less_equal(integer(0), place), less(place, shape.at[FIRST_SPATIAL + i])));
    }
    Expression *tap =
        choose(is_best, flatten_index(reduction_axes_of(kernel), kernel), plus(tuple_product(kernel), -1));
    Expression *first = cast(TYPE_INDEX, own_element(rows_reduce(&pool->rows, OP_MINIMUM, cast(TYPE_INT64, tap))));
    Tuple padded = window_position(&pool->window, spatial_part(at), unflatten_index(first, kernel)), extents = shape;
    for (int i = 0; i < kernel.rank; i++) {
        int stored = FIRST_SPATIAL + (is_column_major ? kernel.rank - 1 - i : i);
        at.at[stored] = subtract(padded.at[i], pool->window.before.at[i]);
        extents.at[stored] = shape.at[FIRST_SPATIAL + i];
    }
    return graph_map(node->graph, TYPE_INT64, pool->rows.shape, flatten_index(at, extents));
}

static void build_max_pool(Node *node) {
    Pool pool = pool_of(node, input(node, 0));
    bool is_column_major = flag_attribute(node, "storage_order");
    Expression *value = pooled_element(node, &pool, OP_MAXIMUM);
    Expression *greatest = own_element(rows_reduce(&pool.rows, OP_MAXIMUM, value));
    output_map(node, pool.rows.shape, greatest);
    if (wants(node, 1))
        set_output(node, 1,
                   maximum_places(node, &pool, either(equal(value, greatest), is_nan(value)), is_column_major));
}

/* How many taps of the window at axes_of(window->output) count towards its mean. The overhang never does. */
static Expression *counted_taps(const Window *window, Tuple extents, bool counts_padding) {
    Tuple start = window_position(window, axes_of(window->output), tuple_filled(extents.rank, 0));
    Expression *count = integer(1);
    for (int i = 0; i < extents.rank; i++) {
        Expression *low = counts_padding ? integer(0) : window->before.at[i];
        Expression *high =
            add(add(window->before.at[i], extents.at[i]), counts_padding ? window->after.at[i] : integer(0));
        Expression *first = integer(0), *end = window->kernel.at[i], *dilation = window->dilations.at[i];
        if (!is_value(low, 0))
            first = rectified(ceiling_divide(subtract(low, start.at[i]), dilation));
        if (!is_value(window->overhang.at[i], 0) || !(counts_padding || is_value(window->after.at[i], 0)))
            end = minimum(end, ceiling_divide(subtract(high, start.at[i]), dilation));
        count = multiply(count, rectified(subtract(end, first)));
    }
    return count;
}

Tensor *average_pool(Node *node, Tensor *x, bool counts_overhang) {
    Pool pool = pool_of(node, x);
    Tensor *sum = rows_reduce(&pool.rows, OP_ADD, pooled_element(node, &pool, OP_ADD));
    bool counts_padding = flag_attribute(node, "count_include_pad");
    Expression *taps = counts_padding && counts_overhang
                           ? tuple_product(pool.window.kernel)
                           : counted_taps(&pool.window, spatial_part(x->shape), counts_padding);
    Tensor *counts = graph_map(node->graph, sum->type, pool.window.output, maximum(taps, integer(1)));
    return step_map(node, sum->shape, divide(own_element(sum), load(counts, spatial_part(axes_of(sum->shape)))));
}

static void build_average_pool(Node *node) {
    Tensor *means = average_pool(node, input(node, 0), false);
    output_map(node, means->shape, own_element(means));
}

static void output_norm(Node *node, const Rows *rows, Expression *value) {
    double p = node->opset < 2 ? real_attribute(node, "p", 2) : (double)integer_attribute(node, "p", 2);
    if (!(p > 0))
        refuse("p must be positive");
    Expression *term = p == 2 ? square(value) : binary(OP_POWER, unary(OP_ABSOLUTE, value), like(value, p));
    Expression *sum = own_element(rows_reduce(rows, OP_ADD, term));
    output_map(node, rows->shape, p == 2 ? unary(OP_SQUARE_ROOT, sum) : binary(OP_POWER, sum, like(sum, 1 / p)));
}

static void build_lp_pool(Node *node) {
    Pool pool = pool_of(node, input(node, 0));
    output_norm(node, &pool.rows, pooled_element(node, &pool, OP_ADD));
}

static void build_global_pool(Node *node) {
    Tensor *x = input(node, 0);
    require_rank(x, "the input", FIRST_SPATIAL, MAXIMUM_RANK);
    Rows rows = rows_of(node, x->shape, axis_range(FIRST_SPATIAL, x->shape.rank), true);
    Expression *value = load(x, rows.index);
    if (node->row->operation == OP_POWER)
        output_norm(node, &rows, value);
    else if (node->row->operation == OP_MAXIMUM)
        output_map(node, rows.shape, own_element(rows_reduce(&rows, OP_MAXIMUM, value)));
    else
        output_map(node, rows.shape, own_element(rows_mean(&rows, value)));
}

const Operator pooling_operators[] = {
    {"AveragePool", 1, "T", REALS, build_average_pool},
    {"GlobalAveragePool", 1, "T", REALS, build_global_pool, .operation = OP_ADD},
    {"GlobalLpPool", 1, "T", REALS, build_global_pool, .operation = OP_POWER},
    {"GlobalMaxPool", 1, "T", REALS, build_global_pool, .operation = OP_MAXIMUM},
    {"LpPool", 1, "T", REALS, build_lp_pool},
    {"MaxPool", 1, "T", REALS | BYTES, build_max_pool, .outputs = 2},
    {0},
};
