#include "ir/work.h"

#include "ir/bounds.h"
#include "ir/evaluate.h"
#include "ir/layout.h"
#include "ir/tensor.h"
#include "ir/walk.h"

#include <math.h>

bool is_contraction(const Tensor *tensor) {
    return is_reduction(tensor) && tensor->combine == OP_ADD && tensor->term->operation == OP_MULTIPLY &&
           tensor->term->operands[0] != tensor->term->operands[1] && !is_constant(tensor->term->operands[1]);
}

bool is_distance(const Tensor *tensor) {
    if (!is_reduction(tensor) || tensor->combine != OP_ADD || tensor->term->operation != OP_MULTIPLY)
        return false;
    const Expression *difference = tensor->term->operands[0];
    if (difference->type != TYPE_FLOAT || difference != tensor->term->operands[1] ||
        difference->operation != OP_SUBTRACT)
        return false;
    const Expression *left = difference->operands[0], *right = difference->operands[1];
    bool is_pairwise = left->axes != difference->axes && right->axes != difference->axes;
    return (difference->uses & USES_WEIGHTS || is_pairwise) && left->operation == OP_LOAD &&
           right->operation == OP_LOAD;
}

int64_t columns_per_element(const Tensor *product) {
    int along = innermost_axis(product);
    Expression *access = main_load(product->term);
    if (along < 0 || !access || !uses_axis(access, along))
        return along < 0 ? 1 : typical_value(product->shape.at[along]);
    /* In a grouped convolution, the axis is divided by the size of a group. */
    ExpressionList parts = expression_parts(access);
    FOR_EACH (Expression, part, parts)
        if (part->operation == OP_FLOOR_DIVIDE && part->operands[0] == axes_of(product->shape).at[along])
            return typical_value(part->operands[1]);
    return 1;
}

int sliding_taps(const Tensor *product) {
    int along = innermost_axis(product), row = -1;
    Expression *access = main_load(product->term);
    for (int i = 0; along >= 0 && product->order[i] != along; i++)
        row = is_value(product->shape.at[product->order[i]], 1) ? row : product->order[i];
    for (int i = 0; access && i < access->count && row >= 0; i++) {
        uint32_t taps = access->operands[i]->axes >> FIRST_REDUCTION_AXIS;
        if (uses_axis(access->operands[i], row) && __builtin_popcount(taps) == 1)
            return __builtin_ctz(taps);
    }
    return -1;
}

double term_weight_bytes(const Tensor *tensor) {
    ExpressionList loads = {0};
    if (tensor->term && !tensor->shortcut)
        expression_collect(tensor->term, OP_LOAD, &loads);
    double bytes = 0;
    FOR_EACH (Expression, access, loads)
        bytes += is_foldable(access) ? (double)typical_bytes(access->tensor) : 0;
    return bytes;
}

double typical_steps(const Tensor *tensor) { return typical_count(tensor->shape) * typical_count(tensor->reduction); }

Tensor *tabulated(Graph *graph, Tuple shape, Expression *formula) {
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = uses_axis(formula, i) ? shape.at[i] : integer(1);
    if (!tuple_is_constant(shape))
        return NULL;
    return graph_constant(graph, formula->type, shape, tensor_data(graph_map(graph, formula->type, shape, formula)));
}

Tuple axes_among(const Tensor *tensor, uint32_t axes) {
    Tuple all[] = {axes_of(tensor->shape), reduction_axes_of(tensor->reduction)}, found = {0};
    for (int part = 0; part < 2; part++)
        for (int i = 0; i < all[part].rank; i++)
            if (all[part].at[i]->axes & axes)
                tuple_push(&found, all[part].at[i]);
    return found;
}

bool is_function_of(Expression *formula, Expression *part) {
    return !(expression_replace(formula, part, accumulator(part->type))->uses & ~USES_ACCUMULATOR);
}

Expression *main_load(Expression *formula) {
    Expression *best = NULL;
    ExpressionList values = expression_values(formula);
    FOR_EACH (Expression, value, values) {
        if (value->operation != OP_LOAD || value->tensor->is_constant)
            continue;
        int wider = best ? __builtin_popcount(value->axes) - __builtin_popcount(best->axes) : 1;
        if (wider > 0 || (wider == 0 && typical_bytes(value->tensor) > typical_bytes(best->tensor)))
            best = value;
    }
    return best;
}

bool weights_are_finite(Tensor *weights) {
    const float *values = tensor_data(weights);
    for (int64_t i = tensor_count(weights); i-- > 0;)
        if (!isfinite(values[i]))
            return false;
    return true;
}

static Expression *region_operations(const Region *region) {
    Expression *total = integer(0);
    FOR_EACH (Tensor, tensor, region->tensors) {
        if (!tensor->is_constant && is_contraction(tensor)) {
            Expression *terms = multiply(tuple_product(tensor->shape), tuple_product(tensor->reduction));
            total = add(total, times(upper_bound(terms, USES_SIZE), 2));
        }
        Expression *inside = integer(0);
        for (int side = 0; side < 2 && tensor->regions[side]; side++)
            inside = maximum(inside, region_operations(tensor->regions[side]));
        total = add(total, inside);
    }
    return total;
}

Expression *graph_operations(const Graph *graph) { return region_operations(graph->main); }
