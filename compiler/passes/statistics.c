#include "passes/statistics.h"

#include "ir/bounds.h"
#include "ir/layout.h"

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
