/* Det. */
#include "runtime/determinant.h"
#include "ops/calls.h"
#include "ops/shapes.h"

static const Routine determinants = ROUTINE("determinant.h", onnxcc_determinants);

static void build_determinant(Node *node) {
    Tensor *x = input(node, 0);
    require_rank(x, "the input", 2, MAXIMUM_RANK);
    Tuple batch = tuple_slice(x->shape, 0, x->shape.rank - 2);
    Expression *order = same_extent(node, x->shape.at[batch.rank], x->shape.at[batch.rank + 1], "the rows and columns");
    Tensor *matrices = graph_map(node->graph, TYPE_DOUBLE, x->shape, own_element(x));
    Tensor *results = CALL(node->graph, determinants, TENSORS(matrices), TUPLE(tuple_product(batch), order),
                           {TYPE_DOUBLE, batch}, {TYPE_DOUBLE, TUPLE(order, order)})[0];
    output_map(node, batch, own_element(results));
}

const Operator determinant_operators[] = {
    {"Det", 11, "T", REALS, build_determinant},
    {0},
};
