/* Operators that reduce or accumulate along axes. */
#include "ir/region.h"
#include "ops/axes.h"
#include "ops/formulas.h"
#include "ops/rows.h"

#include <math.h>

/* Every axis is both kept and reduced, with an extent of 1 in one of the two roles. */
static Rows rows_at_run_time(Node *node, Axes axes, bool keeps_axes) {
    Tuple whole = input(node, 0)->shape, kept = whole, extents = whole;
    for (int i = 0; i < whole.rank; i++) {
        kept.at[i] = choose(axes_name(axes, i), integer(1), whole.at[i]);
        extents.at[i] = choose(axes_name(axes, i), whole.at[i], integer(1));
    }
    Rows rows = {node, .shape = chosen_shape(node, keeps_axes ? kept : axes_drop(axes, whole))};
    rows.extents = chosen_shape(node, extents);
    Tuple at = axes_of(rows.shape), within = reduction_axes_of(rows.extents);
    rows.index = keeps_axes ? at : axes_spread(axes, at, tuple_filled(whole.rank, 0));
    for (int i = 0; i < whole.rank; i++)
        rows.index.at[i] = add(rows.index.at[i], within.at[i]);
    return rows;
}

static Rows reduced_rows(Node *node) {
    Tuple shape = input(node, 0)->shape;
    if (!integer_attribute(node, "keepdims", 1))
        fix_length_by_rank(node, 1, shape.rank, -1);
    ExpressionList listed = axes_argument(node, 1, shape.rank);
    bool keeps_axes = integer_attribute(node, "keepdims", 1),
         may_be_none = flag_attribute(node, "noop_with_empty_axes");
    Axes axes = axes_from(node, listed, shape.rank);
    if (listed.count == shape.rank || (!listed.count && !may_be_none))
        return rows_of(node, shape, axis_range(0, shape.rank), keeps_axes);
    if (!tuple_is_constant(axes.listed))
        return rows_at_run_time(node, axes, keeps_axes);
    return rows_of(node, shape, checked_axes(listed, shape.rank, NULL), keeps_axes);
}

static Expression *absolute_term(Node *node G_GNUC_UNUSED, Expression *const *x) { return unary(OP_ABSOLUTE, x[0]); }

static Expression *square_term(Node *node G_GNUC_UNUSED, Expression *const *x) { return square(x[0]); }

/* The row's formula, if it has one, makes the term of the element. */
static Expression *reduced_value(Node *node, const Rows *rows, Operation combine, Expression *term) {
    return own_element(rows_reduce(rows, combine, node->row->formula ? node->row->formula(node, &term) : term));
}

static void build_reduce(Node *node) {
    Rows rows = reduced_rows(node);
    Expression *value = reduced_value(node, &rows, node->row->operation, load(input(node, 0), rows.index));
    Tensor *total = graph_map(node->graph, node->type, rows.shape, value);
    if (node->row->operation == OP_ADD && !node->row->formula && rows.reduced && !total->logits) {
        total->addends = input(node, 0);
        total->row_axes = rows.reduced;
    }
    set_output(node, 0, total);
}

static void build_function_of_sum(Node *node) {
    Rows rows = reduced_rows(node);
    Expression *sum = reduced_value(node, &rows, OP_ADD, as_real(load(input(node, 0), rows.index)));
    output_map(node, rows.shape, unary(node->row->operation, sum));
}

/* A mean fits its type even where the sum does not. Past 64 bits, only the mean of doubles is left. */
static Expression *whole_mean(const Rows *rows, Expression *term) {
    if (type_info[term->type].size < 8)
        return own_element(rows_mean(rows, cast(TYPE_INT64, term)));
    Expression *exact = own_element(rows_mean(rows, term)), *rough = own_element(rows_mean(rows, as_real(term)));
    Expression *sum = multiply(unary(OP_ABSOLUTE, rough), cast(TYPE_DOUBLE, tuple_product(rows->extents)));
    return choose(less(sum, like(sum, 9.2e18)), exact, cast(term->type, rough));
}

static void build_mean(Node *node) {
    Rows rows = reduced_rows(node);
    Expression *term = load(input(node, 0), rows.index);
    bool is_real = type_is_real(node->type);
    output_map(node, rows.shape, is_real ? own_element(rows_mean(&rows, term)) : whole_mean(&rows, term));
}

/* What to subtract before exponentials are summed: the greatest value, unless that is infinite and would give NaN. */
static Expression *shift_for(Expression *greatest) {
    return choose(less(unary(OP_ABSOLUTE, greatest), like(greatest, INFINITY)), greatest, like(greatest, 0));
}

static void build_log_sum_exp(Node *node) {
    Rows rows = reduced_rows(node);
    Expression *value = as_real(load(input(node, 0), rows.index));
    Expression *greatest = own_element(rows_reduce(&rows, OP_MAXIMUM, value));
    Expression *shift = own_element(step_map(node, rows.shape, shift_for(greatest)));
    Tensor *sum = rows_reduce(&rows, OP_ADD, unary(OP_EXP, subtract(value, shift)));
    output_map(node, rows.shape, add(unary(OP_LOG, own_element(sum)), shift));
}

static void build_find(Node *node) {
    Tensor *x = input(node, 0);
    int along = checked_axis(integer_attribute(node, "axis", 0), x->shape.rank);
    require_at_most(node, integer(1), x->shape.at[along], "the axis to search is empty");
    Rows rows = rows_of(node, x->shape, 1U << along, integer_attribute(node, "keepdims", 1));
    Tensor *places = rows_find(&rows, x, node->row->operation, flag_attribute(node, "select_last_index"));
    set_output(node, 0, graph_map(node->graph, TYPE_INT64, rows.shape, own_element(places)));
}

static Tensor *accumulated(Node *node, int along) {
    Tensor *x = input(node, 0);
    bool is_reverse = flag_attribute(node, "reverse"), is_exclusive = flag_attribute(node, "exclusive");
    Operation combine = node->row->operation;
    Tuple at = axes_of(x->shape);
    Expression *step = at.at[along], *last = plus(x->shape.at[along], -1);
    Expression *source = is_exclusive ? rectified(plus(step, -1)) : step;
    Expression *term = load(x, tuple_with(at, along, is_reverse ? subtract(last, source) : source));
    if (is_exclusive)
        term = choose(equal(step, integer(0)), identity_of(combine, term->type), term);
    Tensor *running = graph_scan(node->graph, term->type, x->shape, combine, along, term);
    return graph_map(node->graph, x->type, x->shape,
                     load(running, tuple_with(at, along, is_reverse ? subtract(last, step) : step)));
}

static void build_cumulative(Node *node) {
    int rank = input(node, 0)->shape.rank;
    Expression *chosen = single_axis(node, input(node, 1), rank).listed.at[0];
    set_output(node, 0, build_along_axis(node, chosen, rank, accumulated));
}

typedef struct Accumulation {
    Node *node;
    int along;
} Accumulation;

/* Carries the greatest value so far, and the sum of the other exponentials relative to it. */
static LoopStep build_log_sum_step(Graph *graph G_GNUC_UNUSED, Expression *iteration, TensorList carried,
                                   void *context) {
    const Accumulation *accumulation = context;
    Node *node = accumulation->node;
    Tuple shape = carried.items[0]->shape;
    Expression *value = load(input(node, 0), tuple_merge(1U << accumulation->along, TUPLE(iteration), axes_of(shape)));
    Expression *before = own_element(carried.items[0]), *rest = own_element(carried.items[1]), *one = like(rest, 1);
    Tensor *greatest = step_map(node, shape, maximum(before, value));
    Expression *ratio =
        choose(equal(before, value), one, unary(OP_EXP, negative(unary(OP_ABSOLUTE, subtract(before, value)))));
    Tensor *sum = step_map(node, shape, choose(less(before, value), multiply(add(rest, one), ratio), add(rest, ratio)));
    LoopStep step = {0};
    PUSH(step.carried, greatest);
    PUSH(step.carried, sum);
    PUSH(step.collected, step_map(node, shape, add(unary(OP_LOG1P, own_element(sum)), own_element(greatest))));
    return step;
}

static void build_log_cumulative(Node *node) {
    Tuple shape = input(node, 0)->shape, at = axes_of(shape);
    int along = checked_axis(integer_attribute(node, "axis", 0), shape.rank);
    AxisSet others = ~(1U << along);
    TensorList start = {0};
    PUSH(start, step_map(node, tuple_pick(shape, others), number(computed_type(node->type), -INFINITY)));
    PUSH(start, step_map(node, tuple_pick(shape, others), number(computed_type(node->type), 0)));
    TensorList results = graph_loop(node->graph, shape.at[along], boolean(true), start, build_log_sum_step,
                                    &(Accumulation){node, along});
    output_map(node, shape, load(results.items[start.count], tuple_join(TUPLE(at.at[along]), tuple_pick(at, others))));
}

const Operator reduction_operators[] = {
    {"ArgMax", 1, "T", NUMBERS, build_find, .operation = OP_MAXIMUM},
    {"ArgMin", 1, "T", NUMBERS, build_find, .operation = OP_MINIMUM},
    {"CumProd", 26, "Ti", NUMBERS, build_cumulative, .operation = OP_MULTIPLY},
    {"CumSum", 11, "Ti", NUMBERS, build_cumulative, .operation = OP_ADD},
    {"LogCumSumExp", 29, "T", REALS, build_log_cumulative},
    {"ReduceL1", 1, "T|i", NUMBERS, build_reduce, absolute_term, OP_ADD},
    {"ReduceL2", 1, "T|i", NUMBERS, build_function_of_sum, square_term, OP_SQUARE_ROOT},
    {"ReduceLogSum", 1, "T|i", NUMBERS, build_function_of_sum, .operation = OP_LOG},
    {"ReduceLogSumExp", 1, "T|i", NUMBERS, build_log_sum_exp},
    {"ReduceMax", 1, "T|i", NUMBERS | BOOLS, build_reduce, .operation = OP_MAXIMUM},
    {"ReduceMean", 1, "T|i", NUMBERS, build_mean},
    {"ReduceMin", 1, "T|i", NUMBERS | BOOLS, build_reduce, .operation = OP_MINIMUM},
    {"ReduceProd", 1, "T|i", NUMBERS, build_reduce, .operation = OP_MULTIPLY},
    {"ReduceSum", 1, "T|i", NUMBERS, build_reduce, .operation = OP_ADD},
    {"ReduceSumSquare", 1, "T|i", NUMBERS, build_reduce, square_term, OP_ADD},
    {0},
};
