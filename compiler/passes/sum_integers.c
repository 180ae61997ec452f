/* A reduction over scaled integers becomes one over the integers, and is scaled afterwards. It is then exact, so its
   order does not matter and every target gives the same bits. */
#include "base/tally.h"
#include "ir/walk.h"
#include "passes/keep_integers.h"

static bool find_term(Expression *real, Expression **whole, Expression **factor) {
    Expression *wholes[2], *factors[2];
    for (int side = 0; side < 2; side++)
        if (real->operation != OP_MULTIPLY || !find_scaled(real->operands[side], &wholes[side], &factors[side]) ||
            reach_of(wholes[side]) > UINT16_MAX)
            /* What fills its type is plain data, and neither steps nor a sum of them. */
            return find_scaled(real, whole, factor) && reach_of(*whole) < (double)type_info[(*whole)->type].maximum;
    *whole = exactly(OP_MULTIPLY, wholes[0], wholes[1]);
    *factor = multiply(factors[0], factors[1]);
    return true;
}

static Expression *integer_sum(Graph *graph, Tensor *tensor, Expression *term) {
    Expression *whole, *factor;
    if (!find_term(term, &whole, &factor) || factor->axes >> FIRST_REDUCTION_AXIS)
        return NULL;
    double reach = reach_of(whole) * (double)tuple_product(tensor->reduction)->maximum;
    if (reach > WIDEST_WHOLE)
        return NULL;
    if (reach > INT32_MAX)
        whole = cast(TYPE_INT64, whole);
    Tensor *sums = graph_reduce(graph, whole->type, tensor->shape, OP_ADD, tensor->reduction, whole);
    return multiply(cast(TYPE_FLOAT, load(sums, axes_of(sums->shape))), cast(TYPE_FLOAT, factor));
}

static Expression *integer_extreme(Graph *graph, Tensor *tensor, Expression *term) {
    Expression *whole, *factor;
    bool is_rising = find_scaled(term, &whole, &factor) && is_constant(factor) && factor->value.real > 0;
    Expression *steps =
        is_rising && tuple_product(tensor->reduction)->minimum > 0 ? steps_of(whole, &(int64_t){0}) : NULL;
    if (!steps)
        return NULL;
    Tensor *extremes = graph_reduce(graph, steps->type, tensor->shape, tensor->combine, tensor->reduction, steps);
    return expression_replace(term, steps, load(extremes, axes_of(extremes->shape)));
}

void sum_integers(Graph *graph, Tensor *tensor) {
    bool is_sum = tensor->combine == OP_ADD;
    if (tensor->term->type != TYPE_FLOAT || !(is_sum || tensor->combine == OP_MINIMUM || tensor->combine == OP_MAXIMUM))
        return;
    Expression *term = integer_operands(graph, tensor, tensor->term);
    Expression *total = (is_sum ? integer_sum : integer_extreme)(graph, tensor, term);
    if (!total)
        return;
    tally(is_sum ? "rewrite: sum integers" : "rewrite: compare integers");
    replace_reduction(tensor, total);
}
