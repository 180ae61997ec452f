/* The reductions that reducing, normalising and pooling operators are made of. */
#include "ops/rows.h"

#include "ir/walk.h"
#include "ops/formulas.h"

/* A float sum drifts by about 1e-4 over half a million terms, so one that may be long is taken line by line. */
enum { LONGEST_SUM = 1 << 15, SHORTEST_LINE = 32 };

Rows rows_of(Node *node, Tuple whole, AxisSet reduced, bool keeps_axes) {
    Rows rows = {node, reduced, tuple_pick(whole, ~reduced), tuple_pick(whole, reduced)};
    rows.row = tuple_pick(axes_of(whole), ~reduced);
    if (keeps_axes) {
        rows.shape = tuple_merge(reduced, tuple_filled(rows.extents.rank, 1), rows.shape);
        rows.row = tuple_merge(reduced, tuple_filled(rows.extents.rank, 0), rows.row);
    }
    Tuple kept = keeps_axes ? tuple_pick(axes_of(rows.shape), ~reduced) : axes_of(rows.shape);
    rows.index = tuple_merge(reduced, reduction_axes_of(rows.extents), kept);
    return rows;
}

/* The number of reduced axes that count the lines, or 0 for a sum that is taken at once. */
static int axes_of_lines(const Rows *rows) {
    Tuple extents = rows->extents;
    int count = extents.rank - 1;
    while (count > 0 && tuple_product(tuple_slice(extents, count, extents.rank))->maximum < SHORTEST_LINE)
        count--;
    bool is_long = count > 0 && tuple_product(extents)->maximum > LONGEST_SUM &&
                   tuple_product(tuple_slice(extents, 0, count))->maximum >= SHORTEST_LINE;
    return is_long && rows->shape.rank + count <= MAXIMUM_RANK ? count : 0;
}

static Tensor *sum_by_lines(const Rows *rows, int count, Expression *term) {
    Graph *graph = rows->node->graph;
    Tuple lines = tuple_slice(rows->extents, 0, count), line = tuple_slice(rows->extents, count, rows->extents.rank);
    Tuple shape = tuple_join(rows->shape, lines), at = tuple_slice(axes_of(shape), rows->shape.rank, shape.rank);
    term = expression_at(term, SCALAR_SHAPE, tuple_join(at, reduction_axes_of(line)));
    Tensor *sums = graph_reduce(graph, term->type, shape, OP_ADD, line, term);
    return graph_reduce(graph, term->type, rows->shape, OP_ADD, lines,
                        load(sums, tuple_join(axes_of(rows->shape), reduction_axes_of(lines))));
}

Tensor *rows_reduce(const Rows *rows, Operation combine, Expression *term) {
    if (combine == OP_ADD && term->type == TYPE_FLOAT && axes_of_lines(rows))
        return sum_by_lines(rows, axes_of_lines(rows), term);
    return graph_reduce(rows->node->graph, term->type, rows->shape, combination_for(term->type, combine), rows->extents,
                        term);
}

Tensor *rows_mean(const Rows *rows, Expression *term) {
    Expression *sum = own_element(rows_reduce(rows, OP_ADD, term));
    return step_map(rows->node, rows->shape, divide(sum, cast(sum->type, tuple_product(rows->extents))));
}

Expression *rows_log_sum(const Rows *rows, Expression *term) {
    Expression *zero = like(term, 0), *one = like(term, 1);
    Expression *ones = own_element(rows_reduce(rows, OP_ADD, choose(equal(term, one), one, zero)));
    Expression *rest = own_element(rows_reduce(rows, OP_ADD, choose(equal(term, one), zero, term)));
    return choose(equal(ones, zero), unary(OP_LOG, rest), unary(OP_LOG1P, add(rest, subtract(ones, one))));
}

Expression *per_row(const Rows *rows, Expression *value) {
    return load(step_map(rows->node, rows->shape, value), rows->row);
}

Tensor *rows_find(const Rows *rows, Tensor *tensor, Operation combine, bool prefers_last) {
    Expression *value = load(tensor, rows->index);
    Expression *is_best = equal(value, own_element(rows_reduce(rows, combine, value)));
    if (type_is_real(value->type))
        is_best = either(is_best, is_nan(value));
    Type type = tuple_product(rows->extents)->maximum <= INT32_MAX ? TYPE_INT32 : TYPE_INT64;
    Expression *position = cast(type, flatten_index(reduction_axes_of(rows->extents), rows->extents));
    Operation preference = prefers_last ? OP_MAXIMUM : OP_MINIMUM;
    Expression *never = identity_of(preference, type);
    return rows_reduce(rows, preference, choose(is_best, position, never));
}
