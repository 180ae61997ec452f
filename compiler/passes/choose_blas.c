/* A product is worth a call of the library where both factors are used several times over. That leaves out depthwise
   layers and single rows, whose time goes into reading memory. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/work.h"
#include "passes/passes.h"

enum { FEWEST_USES = 4, FEWEST_TERMS = 8, LEAST_WORK = 1 << 14 };

/* How many results typically share each element of the factor. */
static double uses_of(const Tensor *product, Expression *factor) {
    Tuple others = {0};
    for (int i = 0; i < product->shape.rank; i++)
        if (!uses_axis(factor, i))
            tuple_push(&others, product->shape.at[i]);
    bool is_grouped = factor->uses & USES_DATA && uses_axis(factor, innermost_axis(product));
    return typical_count(others) *
           (is_grouped && main_load(factor) == main_load(product->term) ? (double)columns_per_element(product) : 1);
}

void choose_blas(Graph *graph, const Target *target G_GNUC_UNUSED) {
    TensorList all = graph->options->uses_blas ? graph_tidy(graph) : (TensorList){0};
    FOR_EACH (Tensor, tensor, all) {
        if (!is_contraction_of(tensor, TYPE_FLOAT) || tensor->guard || tensor->keeps_order ||
            innermost_axis(tensor) < 0 || tensor->shape.rank + tensor->reduction.rank >= MAXIMUM_RANK)
            continue;
        double columns = uses_of(tensor, tensor->term->operands[0]), rows = uses_of(tensor, tensor->term->operands[1]),
               terms = typical_count(tensor->reduction);
        tensor->uses_blas =
            MIN(rows, columns) >= FEWEST_USES && terms >= FEWEST_TERMS && rows * columns * terms >= LEAST_WORK;
        if (tensor->uses_blas)
            tally("rewrite: a product for the BLAS");
    }
}
