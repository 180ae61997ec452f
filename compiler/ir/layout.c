#include "ir/layout.h"

#include "ir/bounds.h"
#include "ir/evaluate.h"
#include "ir/tensor.h"
#include "ir/walk.h"

#include <stdlib.h>
#include <math.h>
#include <string.h>

Tensor *storage_owner(Tensor *tensor, Tuple *index) {
    while (tensor->host && tensor->host->kind != TENSOR_COMPUTE) {
        Placement place =
            tensor->placement ? *tensor->placement : (Placement){tensor->host, piece_offset(tensor->host, 0)};
        for (int i = 0; i < index->rank; i++)
            index->at[i] = add(index->at[i], place.start.at[i]);
        tensor = place.whole;
    }
    return tensor;
}

bool is_computed_in_place(const Tensor *tensor) {
    return is_map(tensor) && tensor->body->operation == OP_LOAD && tensor->body->tensor->host == tensor;
}

Tuple in_stored_order(const Tensor *tensor, Tuple items) {
    Tuple stored = items;
    for (int i = 0; i < items.rank; i++)
        stored.at[i] = items.at[tensor->order[i]];
    return stored;
}

Expression *stored_position(Expression *access) {
    Tuple index = load_index(access);
    const Tensor *owner = storage_owner(access->tensor, &index);
    return flatten_index(in_stored_order(owner, index), in_stored_order(owner, owner->shape));
}

int innermost_axis(const Tensor *tensor) {
    for (int i = tensor->shape.rank; i-- > 0;)
        if (!is_value(tensor->shape.at[tensor->order[i]], 1))
            return tensor->order[i];
    return -1;
}

void move_innermost(Tensor *tensor, int moved) {
    int kept = 0;
    for (int i = 0; i < tensor->shape.rank; i++)
        if (tensor->order[i] != moved)
            tensor->order[kept++] = tensor->order[i];
    tensor->order[kept] = moved;
}

Tensor *transposed_copy(Graph *graph, Tensor *tensor, int innermost) {
    Tensor *copy = graph_copy(graph, tensor, tensor->region);
    memcpy(copy->order, tensor->order, sizeof copy->order);
    move_innermost(copy, innermost);
    return copy;
}

Expression *block_number(Blocking blocks, Expression *position) {
    Expression *spans = floor_divide(position, integer(block_span(blocks)));
    return add(times(spans, blocks.spacing), modulo(position, integer(blocks.spacing)));
}

bool is_contraction(const Tensor *tensor) {
    return is_reduction(tensor) && tensor->combine == OP_ADD && tensor->term->operation == OP_MULTIPLY &&
           tensor->term->operands[0] != tensor->term->operands[1] && !is_constant(tensor->term->operands[1]);
}

bool is_distance(const Tensor *tensor) {
    if (!is_reduction(tensor) || tensor->combine != OP_ADD || tensor->term->operation != OP_MULTIPLY)
        return false;
    const Expression *difference = tensor->term->operands[0];
    return difference->type == TYPE_FLOAT && difference == tensor->term->operands[1] &&
           difference->operation == OP_SUBTRACT && difference->uses & USES_WEIGHTS &&
           difference->operands[0]->operation == OP_LOAD && difference->operands[1]->operation == OP_LOAD;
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

static Expression *move_to_origin(Expression *expression, void *context) {
    (void)context;
    return expression->operation == OP_AXIS || expression->operation == OP_LOAD ? number(expression->type, 0) : NULL;
}

int64_t typical_step(Expression *position, Expression *leaf) {
    if (is_constant(leaf))
        return 0;
    Expression *step = stride_along(position, leaf);
    if (!step)
        step = subtract(expression_replace(position, leaf, integer(1)), position);
    return llabs(typical_value(expression_rewrite(step, move_to_origin, NULL)));
}

bool has_several_sizes(Tuple extents) {
    ExpressionList sizes = {0};
    for (int i = 0; i < extents.rank; i++)
        if (extents.at[i]->uses & USES_SIZE)
            expression_collect(extents.at[i], OP_SIZE, &sizes);
    return sizes.count > 1;
}

bool weights_are_finite(Tensor *weights) {
    const float *values = tensor_data(weights);
    for (int64_t i = tensor_count(weights); i-- > 0;)
        if (!isfinite(values[i]))
            return false;
    return true;
}
