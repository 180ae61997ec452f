/* A product of weights with a one-hot vector picks one row of them. Its epilogue is applied to the rows beforehand
   where it needs nothing else, so that only a gather is left. */
#include "base/tally.h"
#include "ir/evaluate.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

#include <math.h>

static Expression *seen_through(Expression *value) {
    bool is_formula = value->operation == OP_LOAD && is_map(value->tensor) && !value->tensor->guard &&
                      !value->tensor->is_constant && !value->tensor->is_kept;
    return is_formula ? seen_through(expression_at(value->tensor->body, load_index(value), SCALAR_SHAPE)) : value;
}

/* The condition under which a value is 1, if it is otherwise 0. */
static Expression *condition_of(Expression *value) {
    value = seen_through(value);
    bool selects = value->operation == OP_SELECT && is_value(value->operands[1], 1) && is_value(value->operands[2], 0);
    return value->type == TYPE_BOOL                 ? value
           : selects || value->operation == OP_CAST ? condition_of(value->operands[0])
                                                    : NULL;
}

/* Whether the condition compares one number with labels that count up along the reduction. Gives that number's place
   among the labels, which may be out of range. OneHot also has labels that count from the back. */
static Expression *hot_place(Graph *graph, Expression *condition, Expression *step) {
    if (condition->operation == OP_OR) {
        Expression *first = hot_place(graph, condition->operands[0], step);
        Expression *second = hot_place(graph, condition->operands[1], step);
        Expression *count = step->operands[0];
        return first && second && subtract(second, first) == count ? modulo(first, count) : NULL;
    }
    if (condition->operation != OP_EQUAL)
        return NULL;
    int side = expression_contains(condition->operands[1], step);
    Expression *label = condition->operands[side], *given = condition->operands[!side];
    if (label->axes != step->axes || !is_foldable(label) || given->axes & step->axes || label->type == TYPE_STRING)
        return NULL;
    Tuple shape = TUPLE(step->operands[0]);
    Tensor *labels = graph_map(graph, TYPE_DOUBLE, shape, expression_replace(label, step, axes_of(shape).at[0]));
    const double *values = tensor_data(labels);
    for (int64_t i = 0; i < tensor_count(labels); i++)
        if (values[i] != floor(values[0]) + (double)i || fabs(values[i]) > 0x1p24)
            return NULL;
    return plus(cast(TYPE_INDEX, given), -(int64_t)values[0]);
}

static void look_up(Graph *graph, Tensor *tensor) {
    int side = is_foldable(tensor->term->operands[1]);
    Expression *weight = tensor->term->operands[side], *condition = condition_of(tensor->term->operands[!side]);
    Expression *step = reduction_axes_of(tensor->reduction).at[0], *count = tensor->reduction.at[0];
    Expression *place = condition && is_foldable(weight) && is_constant(count) && !is_constant(step)
                            ? hot_place(graph, condition, step)
                            : NULL;
    if (!place)
        return;
    Expression *sum = accumulator(TYPE_FLOAT), *epilogue = expression_replace(tensor->body, sum, weight);
    bool takes_epilogue = is_foldable(epilogue) && epilogue->axes == weight->axes;
    /* The row after the last is for numbers that match no label. */
    Tuple shape = TUPLE(plus(count, 1)), at = axes_of(tensor->shape), from = TUPLE(step);
    for (int i = 0; i < at.rank; i++)
        if (uses_axis(weight, i)) {
            tuple_push(&shape, tensor->shape.at[i]);
            tuple_push(&from, at.at[i]);
        }
    if (!tuple_is_constant(shape))
        return;
    Tuple to = axes_of(shape);
    Expression *row = to.at[0];
    to.at[0] = minimum(row, plus(count, -1));
    weight = expression_replace_all(weight, from.rank, from.at, to.at);
    Tensor *rows = graph_map(graph, TYPE_FLOAT, shape, choose(less(row, count), weight, number(TYPE_FLOAT, 0)));
    /* Zero times an infinite weight is NaN, whichever row is picked. */
    if (!weights_are_finite(rows))
        return;
    tally("rewrite: look up a one-hot product");
    rows = graph_constant(graph, TYPE_FLOAT, shape, tensor_data(rows));
    if (takes_epilogue) {
        Expression *body = expression_replace_all(tensor->body, from.rank, from.at, to.at);
        body = expression_replace(body, sum, load(rows, axes_of(shape)));
        rows = graph_constant(graph, tensor->type, shape, tensor_data(graph_map(graph, tensor->type, shape, body)));
    }
    place = clamp(place, integer(0), plus(count, -1));
    from.at[0] = choose(expression_replace(condition, step, place), place, count);
    Expression *element = load(rows, from);
    if (takes_epilogue)
        tensor->body = cast(tensor->type, element);
    replace_reduction(tensor, element);
}

void look_up_rows(Graph *graph, const Target *target G_GNUC_UNUSED) {
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all)
        if (is_contraction_of(tensor, TYPE_FLOAT) && tensor->reduction.rank == 1 && tensor->shape.rank < MAXIMUM_RANK)
            look_up(graph, tensor);
}
