/* The reductions that reducing, normalising and pooling operators are made of. */
#include "ops/rows.h"

#include "ops/formulas.h"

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

Tensor *rows_reduce(const Rows *rows, Operation combine, Expression *term) {
    return graph_reduce(rows->node->graph, term->type, rows->shape, combination_for(term->type, combine), rows->extents,
                        term);
}

Tensor *rows_mean(const Rows *rows, Expression *term) {
    Expression *sum = own_element(rows_reduce(rows, OP_ADD, term));
    return step_map(rows->node, rows->shape, divide(sum, cast(sum->type, tuple_product(rows->extents))));
}

Expression *per_row(const Rows *rows, Expression *value) { return load(step_map(rows->node, rows->shape, value), rows->row); }

Tensor *rows_find(const Rows *rows, Tensor *tensor, Operation combine, bool prefers_last) {
    Expression *value = load(tensor, rows->index);
    Expression *is_best = equal(value, own_element(rows_reduce(rows, combine, value)));
    if (type_is_real(value->type))
        is_best = either(is_best, is_nan(value));
    Expression *position = cast(TYPE_INT64, flatten_index(reduction_axes_of(rows->extents), rows->extents));
    Operation preference = prefers_last ? OP_MAXIMUM : OP_MINIMUM;
    Expression *never = constant(TYPE_INT64, operation_identity(preference, TYPE_INT64));
    return rows_reduce(rows, preference, choose(is_best, position, never));
}
