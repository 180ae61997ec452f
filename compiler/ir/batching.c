/* The step becomes the last axis, so that constants which it walks are the columns of a product. */
#include "ir/batching.h"

#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/tensor.h"
#include "ir/walk.h"

enum { DEEPEST_FORMULA = 100 };

typedef struct Batch {
    Graph *graph;
    const Region *body;
    Expression *iteration, *count;
    double room;        /* the elements of a step's largest result */
    GHashTable *lifted; /* by the body's tensors */
    int depth;
    bool has_failed;
} Batch;

/* A formula of one tensor, and the axis that stands for the step in it. */
typedef struct Site {
    Batch *batch;
    Expression *step;
} Site;

static Tensor *lift(Batch *batch, Tensor *tensor);

/* A map that is larger than the results is never stored for all steps. */
static bool is_too_large(const Batch *batch, const Tensor *tensor) {
    return typical_count(tensor->shape) > batch->room;
}

static Expression *lift_part(Expression *part, void *context) {
    const Site *site = context;
    Batch *batch = site->batch;
    if (part == batch->iteration)
        return site->step;
    batch->has_failed |= part->operation == OP_SIZE && part->tensor->region == batch->body;
    if (part->operation != OP_LOAD || part->tensor->region != batch->body)
        return NULL;
    Tuple index = load_index(part);
    for (int i = 0; i < index.rank; i++)
        index.at[i] = expression_rewrite(index.at[i], lift_part, context);
    Tensor *source = lift(batch, part->tensor);
    if (batch->has_failed)
        return part;
    if (source->shape.rank == index.rank)
        return cast(part->type, load(source, index));
    tuple_push(&index, site->step);
    bool is_inlined = is_map(part->tensor) && is_map(source) && !source->guard && is_too_large(batch, part->tensor);
    return is_inlined ? expression_at(source->body, index, SCALAR_SHAPE) : cast(part->type, load(source, index));
}

/* The tensor for all steps. It gains no axis if it is the same in each. */
static Tensor *lift(Batch *batch, Tensor *tensor) {
    Tensor *known = tensor->region == batch->body ? g_hash_table_lookup(batch->lifted, tensor) : tensor;
    if (known)
        return known;
    batch->has_failed |= tensor->kind != TENSOR_COMPUTE || tensor->guard || tensor->is_kept ||
                         tensor->shape.rank == MAXIMUM_RANK || batch->depth == DEEPEST_FORMULA ||
                         is_found_in(tuple_product(tensor->shape), batch->body) ||
                         is_found_in(tuple_product(tensor->reduction), batch->body);
    if (batch->has_failed)
        return tensor;
    int last = tensor->shape.rank;
    Tuple shape = tuple_join(tensor->shape, TUPLE(batch->count));
    Site site = {batch, axes_of(shape).at[last]};
    batch->depth++;
    Expression *formula = expression_rewrite(tensor->term ? tensor->term : tensor->body, lift_part, &site);
    batch->depth--;
    bool varies = uses_axis(formula, last);
    batch->has_failed |= formula->depth > DEEPEST_FORMULA || (tensor->term && varies && is_too_large(batch, tensor));
    if (batch->has_failed)
        return tensor;
    shape = varies ? shape : tensor->shape;
    known = tensor->term ? graph_reduce(batch->graph, tensor->type, shape, tensor->combine, tensor->reduction, formula)
                         : graph_map(batch->graph, tensor->type, shape, formula);
    g_hash_table_insert(batch->lifted, tensor, known);
    return known;
}

TensorList batched_steps(Graph *graph, const Region *body, Expression *iteration, Expression *count, TensorList initial,
                         TensorList carried, LoopStep step) {
    g_autoptr(GHashTable) lifted = g_hash_table_new(NULL, NULL);
    Batch batch = {graph, body, iteration, count, .lifted = lifted};
    batch.has_failed = body->checks.count || (step.go_on && !is_true(step.go_on));
    TensorList results = {0};
    for (int i = 0; i < carried.count; i++) {
        batch.has_failed |= step.carried.items[i] != carried.items[i];
        g_hash_table_insert(lifted, carried.items[i], initial.items[i]);
        PUSH(results, initial.items[i]);
    }
    FOR_EACH (Tensor, value, step.collected)
        batch.room = MAX(batch.room, typical_count(value->shape));
    FOR_EACH (Tensor, value, step.collected) {
        Tensor *all = batch.has_failed ? NULL : lift(&batch, value);
        if (batch.has_failed)
            break;
        Tuple shape = tuple_join(TUPLE(count), value->shape), at = axes_of(shape);
        Tuple index = tuple_join(tuple_slice(at, 1, at.rank), tuple_slice(at, 0, all->shape.rank - value->shape.rank));
        PUSH(results, graph_map(graph, value->type, shape, load(all, index)));
    }
    if (batch.has_failed)
        return (TensorList){0};
    tally("rewrite: batch the steps of a loop");
    return results;
}
