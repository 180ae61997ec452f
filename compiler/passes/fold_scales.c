#include "base/tally.h"
#include "ir/evaluate.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

#include <math.h>

/* The one part of the epilogue that takes `operand`, or NULL. */
static Expression *sole_user(ExpressionList parts, const Expression *operand) {
    Expression *user = NULL;
    FOR_EACH (Expression, part, parts)
        if (!is_leaf(part) && pointer_position(part->operands, part->count, operand) >= 0) {
            if (user)
                return NULL;
            user = part;
        }
    return user;
}

/* A scale of 0 or infinity, or near either, would turn the terms of a finite sum into NaN or lose them. */
static bool is_moderate(Graph *graph, const Tensor *tensor, Expression *scale) {
    Tensor *scales = tabulated(graph, tensor->shape, scale);
    if (!scales)
        return false;
    const float *values = tensor_data(scales);
    for (int64_t i = tensor_count(scales); i-- > 0;)
        if (!(fabsf(values[i]) > 0x1p-60f && fabsf(values[i]) < 0x1p60f))
            return false;
    return true;
}

static void fold_into_weights(Graph *graph, Tensor *tensor) {
    int side = is_foldable(tensor->term->operands[1]);
    Expression *weights = tensor->term->operands[side], *sum = accumulator(TYPE_FLOAT);
    if (!is_foldable(weights) || weights->operation == OP_CAST)
        return;
    /* `linear` is scale * sum + offset. Negative zero is what leaves every sum as it is. */
    Expression *linear = sum, *scale = number(TYPE_FLOAT, 1), *offset = NULL;
    ExpressionList parts = expression_parts(tensor->body);
    for (Expression *user; (user = sole_user(parts, linear)) && user->count == 2; linear = user) {
        Operation operation = user->operation;
        Expression *other = user->operands[user->operands[0] == linear];
        bool is_first = user->operands[0] == linear;
        if (!is_foldable(other))
            break;
        if (operation == OP_ADD || (operation == OP_SUBTRACT && is_first)) {
            offset = binary(operation, offset ? offset : number(TYPE_FLOAT, -0.0), other);
        } else if ((operation == OP_MULTIPLY || (operation == OP_DIVIDE && is_first)) &&
                   !(other->axes & ~weights->axes) && is_moderate(graph, tensor, other)) {
            tally("rewrite: fold a scale");
            scale = binary(operation, scale, other);
            offset = offset ? binary(operation, offset, other) : NULL;
        } else {
            break;
        }
    }
    tensor->term = multiply(tensor->term->operands[!side], multiply(weights, scale));
    tensor->body = expression_replace(tensor->body, linear, offset ? add(sum, offset) : sum);
}

void fold_scales(Graph *graph, const Target *target G_GNUC_UNUSED) {
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all)
        if (is_contraction_of(tensor, TYPE_FLOAT))
            fold_into_weights(graph, tensor);
}
