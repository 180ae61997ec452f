/* Products in which the data picks the weights for each row, as in a mixture of experts. */
#include "ops/shapes.h"

static void build_grouped_product(Node *node) {
    Tensor *x = input(node, 0), *weights = input(node, 1), *listed = input(node, 2), *bias = input(node, 3);
    require_rank(x, "the input", 2, 2);
    require_rank(weights, "the weight tensor", 3, 3);
    require_rank(listed, "group_indices", 2, 2);
    int inner = flag_attribute(node, "transB") ? 2 : 1;
    Expression *groups = weights->shape.at[0], *columns = weights->shape.at[3 - inner];
    Tuple depth = TUPLE(same_extent(node, x->shape.at[1], weights->shape.at[inner], "the inner extents"));
    same_extent(node, x->shape.at[0], listed->shape.at[0], "the rows of the input and of group_indices");

    Expression *choice = index_from(own_element(listed));
    Expression *is_inside = both(less_equal(integer(0), choice), less(choice, groups));
    Tensor *chosen = graph_guarded_map(node->graph, TYPE_INDEX, listed->shape, choice, is_inside, STATUS_INDEX);

    Tuple shape = tuple_join(listed->shape, TUPLE(columns)), at = axes_of(shape), k = reduction_axes_of(depth);
    Tuple column = TUPLE(load(chosen, tuple_slice(at, 0, 2)), at.at[2]);
    Expression *term = multiply(load(x, TUPLE(at.at[0], k.at[0])), load(weights, tuple_merge(1U << inner, k, column)));
    Expression *value = own_element(graph_reduce(node->graph, term->type, shape, OP_ADD, depth, term));
    if (bias) {
        require_shape(node, bias, "the bias", TUPLE(groups, columns));
        value = add(value, load(bias, column));
    }
    output_map(node, shape, value);
}

const Operator expert_operators[] = {
    {"GroupedMatMul", 29, "TTi|T", REALS, build_grouped_product},
    {0},
};
