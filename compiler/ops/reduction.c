/* Operators that reduce or accumulate along axes. */
#include "ops/formulas.h"
#include "ops/rows.h"

#include <math.h>

static Rows reduced_rows(Node *node) {
    Tuple shape = input(node, 0)->shape;
    AxisSet reduced = checked_axes(list_argument(node, "axes", 1), shape.rank, NULL);
    if (!flag_attribute(node, "noop_with_empty_axes") && !reduced)
        reduced = axis_range(0, shape.rank);
    return rows_of(node, shape, reduced, integer_attribute(node, "keepdims", 1));
}

static Expression *absolute_term(Node *node G_GNUC_UNUSED, Expression *const *x) { return unary(OP_ABSOLUTE, x[0]); }

static Expression *square_term(Node *node G_GNUC_UNUSED, Expression *const *x) { return square(x[0]); }

/* The row's formula, if it has one, makes the term. */
static Expression *reduced_value(Node *node, const Rows *rows, Operation combine) {
    Expression *term = load(input(node, 0), rows->index);
    return own_element(rows_reduce(rows, combine, node->row->formula ? node->row->formula(node, &term) : term));
}

static void build_reduce(Node *node) {
    Rows rows = reduced_rows(node);
    output_map(node, rows.shape, reduced_value(node, &rows, node->row->operation));
}

static void build_function_of_sum(Node *node) {
    Rows rows = reduced_rows(node);
    output_map(node, rows.shape, unary(node->row->operation, as_real(reduced_value(node, &rows, OP_ADD))));
}

static void build_mean(Node *node) {
    Rows rows = reduced_rows(node);
    output_map(node, rows.shape, own_element(rows_mean(&rows, load(input(node, 0), rows.index))));
}

static void build_log_sum_exp(Node *node) {
    Rows rows = reduced_rows(node);
    Expression *value = as_real(load(input(node, 0), rows.index));
    Expression *greatest = own_element(rows_reduce(&rows, OP_MAXIMUM, value));
    /* Subtracting an infinite maximum would give NaN. */
    Expression *is_finite = less(unary(OP_ABSOLUTE, greatest), like(value, INFINITY));
    Expression *shift = own_element(step_map(node, rows.shape, choose(is_finite, greatest, like(value, 0))));
    Tensor *sum = rows_reduce(&rows, OP_ADD, unary(OP_EXP, subtract(value, shift)));
    output_map(node, rows.shape, add(unary(OP_LOG, own_element(sum)), shift));
}

static void build_find(Node *node) {
    Tensor *x = input(node, 0);
    int along = checked_axis(integer_attribute(node, "axis", 0), x->shape.rank);
    require_at_most(node, integer(1), x->shape.at[along], "the axis to search is empty");
    Rows rows = rows_of(node, x->shape, 1U << along, integer_attribute(node, "keepdims", 1));
    set_output(node, 0, rows_find(&rows, x, node->row->operation, flag_attribute(node, "select_last_index")));
}

static void build_cumulative(Node *node) {
    Tensor *x = input(node, 0);
    int along = checked_axis(known_integer(scalar_of(node, input(node, 1), "the axis"), "the axis"), x->shape.rank);
    bool is_reverse = flag_attribute(node, "reverse"), is_exclusive = flag_attribute(node, "exclusive");
    Operation combine = node->row->operation;
    Tuple at = axes_of(x->shape);
    Expression *step = at.at[along], *last = plus(x->shape.at[along], -1);
    Expression *source = is_exclusive ? rectified(plus(step, -1)) : step;
    Expression *term = load(x, tuple_with(at, along, is_reverse ? subtract(last, source) : source));
    if (is_exclusive)
        term = choose(equal(step, integer(0)), constant(term->type, operation_identity(combine, term->type)), term);
    Tensor *running = graph_scan(node->graph, term->type, x->shape, combine, along, term);
    output_map(node, x->shape, load(running, tuple_with(at, along, is_reverse ? subtract(last, step) : step)));
}

const Operator reduction_operators[] = {
    {"ArgMax", 1, "T", NUMBERS, build_find, .operation = OP_MAXIMUM},
    {"ArgMin", 1, "T", NUMBERS, build_find, .operation = OP_MINIMUM},
    {"CumProd", 26, "Ti", NUMBERS, build_cumulative, .operation = OP_MULTIPLY},
    {"CumSum", 11, "Ti", NUMBERS, build_cumulative, .operation = OP_ADD},
    {"ReduceL1", 1, "T|i", NUMBERS, build_reduce, absolute_term, OP_ADD},
    {"ReduceL2", 1, "T|i", NUMBERS, build_function_of_sum, square_term, OP_SQUARE_ROOT},
    {"ReduceLogSum", 1, "T|i", NUMBERS, build_function_of_sum, .operation = OP_LOG},
    {"ReduceLogSumExp", 1, "T|i", NUMBERS, build_log_sum_exp},
    {"ReduceMax", 1, "T|i", ALL_TYPES, build_reduce, .operation = OP_MAXIMUM},
    {"ReduceMean", 1, "T|i", NUMBERS, build_mean},
    {"ReduceMin", 1, "T|i", ALL_TYPES, build_reduce, .operation = OP_MINIMUM},
    {"ReduceProd", 1, "T|i", NUMBERS, build_reduce, .operation = OP_MULTIPLY},
    {"ReduceSum", 1, "T|i", NUMBERS, build_reduce, .operation = OP_ADD},
    {"ReduceSumSquare", 1, "T|i", NUMBERS, build_reduce, square_term, OP_ADD},
    {0},
};
