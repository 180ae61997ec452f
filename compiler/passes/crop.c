/* A tensor is computed only as far as something reads it: pooling may leave rows over, and a classifier reads one token
   of its last layer. Going backwards lets that spread to what the tensor itself reads. */
#include "base/tally.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "passes/passes.h"

static void crop(Tensor *tensor) {
    int64_t ends[MAXIMUM_RANK] = {0};
    FOR_EACH (Tensor, user, tensor->users) {
        if (is_operand_of(tensor, user))
            return;
        ExpressionList loads = tensor_loads(user);
        FOR_EACH (Expression, access, loads)
            for (int i = 0; i < access->count && access->tensor == tensor; i++)
                ends[i] = MAX(ends[i], MIN(access->operands[i]->maximum, MAXIMUM_EXTENT) + 1);
    }
    Tuple shape = tensor->shape;
    for (int i = 0; i < shape.rank; i++)
        if (ends[i] > 0 && ends[i] < shape.at[i]->minimum)
            shape.at[i] = integer(ends[i]);
    if (tuple_equal(shape, tensor->shape))
        return;
    tally("rewrite: crop a tensor");
    tensor->shape = shape;
    Formulas formulas = tensor_formulas(tensor);
    for (int i = 0; i < formulas.count; i++)
        *formulas.at[i] = expression_at(*formulas.at[i], axes_of(shape), SCALAR_SHAPE);
}

void crop_tensors(Graph *graph, const Target *target G_GNUC_UNUSED) {
    TensorList all = graph_tidy(graph);
    /* A map that is cropped may come to read other tensors than before, so those users are looked up anew. */
    for (int i = all.count; i-- > 0;) {
        Tensor *tensor = all.items[i];
        if (tensor->kind != TENSOR_COMPUTE || tensor->is_constant || tensor->is_kept || tensor->guard)
            continue;
        crop(tensor);
        arena_collect();
        ExpressionList loads = tensor_loads(tensor);
        FOR_EACH (Expression, access, loads)
            PUSH_UNIQUE(access->tensor->users, tensor);
    }
}
