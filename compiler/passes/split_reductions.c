/* A GPU needs tens of thousands of threads. A long reduction with few results is cut into parts, which a second kernel
   combines in a fixed order, so the answer is the same on every run. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

#include <string.h>

/* A thread of a tiled product has about sixteen results. */
enum { WANTED_THREADS = 16384, RESULTS_PER_TILED_THREAD = 16, FEWEST_TERMS = 64, MOST_PARTS = 256 };

static void split(Graph *graph, Tensor *tensor) {
    double results = typical_count(tensor->shape);
    double columns = is_contraction(tensor) ? (double)columns_per_element(tensor) : 1;
    bool is_tiled = columns >= FEWEST_TILED && results >= FEWEST_TILED * columns;
    double most = MIN(WANTED_THREADS * (is_tiled ? RESULTS_PER_TILED_THREAD : 1) / results,
                      typical_count(tensor->reduction) / FEWEST_TERMS);
    int along = 0;
    int64_t parts = 1;
    for (int i = 0; i < tensor->reduction.rank; i++)
        for (int64_t count = (int64_t)MIN(most, MOST_PARTS); count > parts; count--)
            if (is_value(modulo(tensor->reduction.at[i], integer(count)), 0)) {
                along = i;
                parts = count;
            }
    /* Two parts do not pay for the second kernel. */
    if (parts <= 2)
        return;
    tally("rewrite: split a reduction");
    int rank = tensor->shape.rank;
    Tensor fields = {TENSOR_COMPUTE, tensor->term->type, tuple_join(tensor->shape, TUPLE(integer(parts))),
                     tensor->region, tensor->origins,    hash_mix(tensor->hash, (uint64_t)parts)};
    Expression *length = floor_divide(tensor->reduction.at[along], integer(parts));
    fields.reduction = tuple_with(tensor->reduction, along, length);
    Tuple terms = reduction_axes_of(fields.reduction);
    terms.at[along] = add(multiply(axes_of(fields.shape).at[rank], length), terms.at[along]);
    fields.term = expression_at(tensor->term, SCALAR_SHAPE, terms);
    fields.body = accumulator(fields.type);
    fields.combine = tensor->combine;
    Tensor *partial = tensor_new(graph, fields);
    partial->order[0] = rank;
    memcpy(partial->order + 1, tensor->order, (size_t)rank * sizeof *tensor->order);
    tensor->reduction = TUPLE(integer(parts));
    tensor->term =
        cast(fields.type, load(partial, tuple_join(axes_of(tensor->shape), reduction_axes_of(tensor->reduction))));
}

void split_long_reductions(Graph *graph, const Target *target G_GNUC_UNUSED) {
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all)
        if (is_reduction(tensor) && !tensor->is_constant && !tensor->group && !tensor->guard && !tensor->keeps_order &&
            tensor->shape.rank < MAXIMUM_RANK && !has_several_sizes(tensor->shape))
            split(graph, tensor);
}
