#include "ir/layout.h"

#include "ir/bounds.h"
#include "ir/tensor.h"
#include "ir/walk.h"

#include <stdlib.h>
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
