/* Afterwards every operand of a Concat, Pad or scatter has it as its host, so those need no copying of their own. */
#include "base/tally.h"
#include "ir/layout.h"
#include "passes/passes.h"

#include <string.h>

enum { DEEPEST_HOST = 16 };

static bool is_movable(const Tensor *tensor, const Tensor *into) {
    return tensor->kind >= TENSOR_COMPUTE && tensor->kind <= TENSOR_PAD && !tensor->is_constant && !tensor->host &&
           !tensor->is_result && tensor->region == into->region;
}

/* Each access walks this way out, so a long chain of Pads is cut by a copy now and then. */
static bool lies_deep(const Tensor *tensor) {
    int depth = 0;
    for (; tensor->host; depth++)
        tensor = outer_host(tensor);
    return depth >= DEEPEST_HOST;
}

static bool fits_inside(Tensor *piece, Tensor *whole) {
    if (!is_movable(piece, whole) || (piece->operands.count && lies_deep(whole)))
        return false;
    /* For another user it might be computed before the sizes that fix its place have been found. */
    Tuple unused = SCALAR_SHAPE;
    unsigned uses = tuple_product(storage_owner(whole, &unused)->shape)->uses | tuple_product(piece->shape)->uses;
    if (uses & USES_SIZE && piece->users.count > 1)
        return false;
    /* A scatter overwrites its operand. */
    if (whole->kind == TENSOR_SCATTER &&
        (piece->users.count > 1 || piece->operands.count || loads_from(whole, piece).count))
        return false;
    return innermost_axis(piece) == innermost_axis(whole) || (is_map(piece) && piece->users.count == 1);
}

static Placement *placement_in(Tensor *concat, Tuple start) {
    const Placement *outer = concat->placement;
    for (int i = 0; outer && i < start.rank; i++)
        start.at[i] = add(start.at[i], outer->start.at[i]);
    return arena_copy(&(Placement){outer ? outer->whole : concat, start}, sizeof(Placement));
}

static void place_operands(Graph *graph, Tensor *whole) {
    Tuple start = {0};
    for (int i = 0; i < whole->operands.count; i++) {
        Tensor *piece = whole->operands.items[i];
        if (!fits_inside(piece, whole))
            piece = graph_copy(graph, piece, whole->region);
        tally(piece == whole->operands.items[i] ? "rewrite: place a piece" : "rewrite: copy a piece");
        piece->host = whole;
        start = next_piece_offset(whole, i, start);
        piece->placement = whole->kind == TENSOR_CONCAT ? placement_in(whole, start) : NULL;
        memcpy(piece->order, whole->order, sizeof piece->order);
        whole->operands.items[i] = piece;
    }
}

/* A result that only copies a tensor, element for element, becomes its storage. */
static void place_source(Tensor *result) {
    Expression *access = result->body;
    if (is_map(result) && access->operation == OP_LOAD && is_movable(access->tensor, result) &&
        tuple_product(access->tensor->shape) == tuple_product(result->shape) &&
        stored_position(access) == flatten_index(axes_of(result->shape), result->shape))
        access->tensor->host = result;
}

void place_pieces(Graph *graph, const Target *target G_GNUC_UNUSED) {
    TensorList all = graph_tidy(graph);
    /* Outermost first, so that a piece of a piece takes the final order. */
    for (int i = all.count; i-- > 0;) {
        Tensor *tensor = all.items[i];
        if (!tensor->is_constant && tensor->kind >= TENSOR_SCATTER && tensor->kind <= TENSOR_PAD)
            place_operands(graph, tensor);
    }
    /* A loop overwrites its first values, so nothing else may read those. */
    FOR_EACH (Tensor, tensor, all)
        if (tensor->is_result &&
            (INDEXED_POSITION(tensor->region->results, tensor) >= 0 || tensor->users.items[0]->kind == TENSOR_CALL))
            place_source(tensor);
}
