/* Slices and transpositions, for the steps inside an operator. */
#include "ops/views.h"

Tensor *part_along(Node *node, Tensor *tensor, int along, Expression *start, Expression *length) {
    Tuple shape = tuple_with(tensor->shape, along, length), at = axes_of(shape);
    return graph_map(node->graph, tensor->type, shape, load(tensor, tuple_with(at, along, add(at.at[along], start))));
}

Tensor *layer_at(Node *node, Tensor *tensor, int along, int place) {
    Tuple shape = tuple_pick(tensor->shape, ~(1U << along));
    return graph_map(node->graph, tensor->type, shape,
                     load(tensor, tuple_merge(1U << along, TUPLE(integer(place)), axes_of(shape))));
}

static Tuple move_item(Tuple tuple, int from, int to) {
    return tuple_merge(1U << to, TUPLE(tuple.at[from]), tuple_pick(tuple, ~(1U << from)));
}

Tensor *move_axis(Node *node, Tensor *tensor, int from, int to) {
    Tuple shape = move_item(tensor->shape, from, to);
    return graph_map(node->graph, tensor->type, shape, load(tensor, move_item(axes_of(shape), to, from)));
}

Tensor *insert_axes(Node *node, Tensor *tensor, AxisSet set) {
    if (!set)
        return tensor;
    Tuple shape = tuple_merge(set, tuple_filled(__builtin_popcount(set), 1), tensor->shape);
    return graph_map(node->graph, tensor->type, shape, load(tensor, tuple_pick(axes_of(shape), ~set)));
}

Tensor *box_of(Node *node, Tensor *tensor, Tuple start, Tuple shape) {
    Tuple index = axes_of(shape);
    for (int i = 0; i < shape.rank; i++)
        index.at[i] = add(index.at[i], start.at[i]);
    return graph_map(node->graph, tensor->type, shape, load(tensor, index));
}

Tensor *flattened(Graph *graph, Tensor *tensor) {
    return graph_reshape(graph, tensor, TUPLE(tuple_product(tensor->shape)));
}
