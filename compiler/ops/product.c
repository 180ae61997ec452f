/* Matrix products. */
#include "ops/formulas.h"
#include "ops/shapes.h"

static Tensor *swap_last_axes(Node *node, Tensor *tensor) {
    int last = tensor->shape.rank - 1;
    if (last < 1)
        return tensor;
    AxisSet before_last = 1U << (last - 1);
    Tuple shape = tuple_join(tuple_pick(tensor->shape, ~before_last), TUPLE(tensor->shape.at[last - 1]));
    Tuple at = axes_of(shape);
    Tuple index = tuple_join(tuple_pick(at, ~before_last), TUPLE(at.at[last - 1]));
    return graph_map(node->graph, tensor->type, shape, load(tensor, index));
}

static Tuple batch_of(const Tensor *tensor) { return tuple_slice(tensor->shape, 0, MAX(tensor->shape.rank - 2, 0)); }

/* As in NumPy: a vector has no rows on the left and no columns on the right, and leading axes are broadcast. */
static Tensor *matrix_product(Node *node, Tensor *left, Tensor *right) {
    require_rank(left, "the first factor", 1, MAXIMUM_RANK);
    require_rank(right, "the second factor", 1, MAXIMUM_RANK);
    Tuple left_batch = batch_of(left), right_batch = batch_of(right);
    Tuple rows = tuple_slice(left->shape, left_batch.rank, left->shape.rank - 1);
    Tuple columns = tuple_slice(right->shape, right_batch.rank + 1, right->shape.rank);
    Tuple depth = TUPLE(same_extent(node, left->shape.at[left->shape.rank - 1], right->shape.at[right_batch.rank],
                                    "the inner extents"));
    Tuple batch = broadcast_shapes(node, left_batch, right_batch), shape = tuple_join(batch, tuple_join(rows, columns));

    Tuple at = axes_of(shape), k = reduction_axes_of(depth);
    Tuple row = tuple_slice(at, batch.rank, batch.rank + rows.rank);
    Tuple column = tuple_slice(at, batch.rank + rows.rank, at.rank);
    Expression *term =
        multiply(load(left, tuple_join(broadcast_index(left_batch, batch, at), tuple_join(row, k))),
                 load(right, tuple_join(broadcast_index(right_batch, batch, at), tuple_join(k, column))));
    return graph_reduce(node->graph, term->type, shape, OP_ADD, depth, term);
}

static void build_matmul(Node *node) {
    Tensor *product = matrix_product(node, input(node, 0), input(node, 1));
    output_map(node, product->shape, own_element(product));
}

static Expression *scaled(Expression *value, double factor, bool is_needed) {
    return is_needed ? multiply(as_real(value), like(as_real(value), factor)) : value;
}

static void build_gemm(Node *node) {
    Tensor *left = input(node, 0), *right = input(node, 1), *addend = input(node, 2);
    ignore_attribute(node, "broadcast");
    require_rank(left, "the first factor", node->opset < 29 ? 2 : 1, node->opset < 29 ? 2 : MAXIMUM_RANK);
    require_rank(right, "the second factor", 2, 2);
    left = flag_attribute(node, "transA") ? swap_last_axes(node, left) : left;
    right = flag_attribute(node, "transB") ? swap_last_axes(node, right) : right;
    Tensor *product = matrix_product(node, left, right);

    double alpha = real_attribute(node, "alpha", 1), beta = real_attribute(node, "beta", 1);
    bool is_scaled = alpha != 1 || beta != 1;
    Expression *value = scaled(own_element(product), alpha, is_scaled);
    if (addend && beta != 0) {
        require_broadcast(node, addend->shape, product->shape);
        value = add(value, scaled(broadcast_element(addend, product->shape), beta, is_scaled));
    }
    output_map(node, product->shape, value);
}

const Operator product_operators[] = {
    {"Gemm", 1, "TT|T", NUMBERS, build_gemm},
    {"MatMul", 1, "TT", NUMBERS, build_matmul},
    {0},
};
