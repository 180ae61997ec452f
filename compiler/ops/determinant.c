/* Det. */
#include "runtime/determinant.h"
#include "ops/calls.h"
#include "ops/shapes.h"

static const Routine double_determinants = REAL_ROUTINE("determinant.h", double, determinants);

static void build_determinant(Node *node) {
    Tensor *x = input(node, 0);
    require_rank(x, "the input", 2, MAXIMUM_RANK);
    Tuple batch = tuple_slice(x->shape, 0, x->shape.rank - 2);
    Expression *order = same_extent(node, x->shape.at[batch.rank], x->shape.at[batch.rank + 1], "the rows and columns");
    Type type = computed_type(x->type);
    const Routine *routine = type == TYPE_DOUBLE ? &double_determinants : &float_determinants;
    Tensor *matrices = graph_map(node->graph, type, x->shape, own_element(x));
    spend_on_rereading(matrices, order);
    Tensor *results = CALL(node->graph, *routine, TENSORS(matrices), TUPLE(tuple_product(batch), order), {type, batch},
                           {type, TUPLE(order, order)})[0];
    output_map(node, batch, own_element(results));
}

const Operator determinant_operators[] = {
    {"Det", 11, "T", REALS, build_determinant},
    {0},
};
