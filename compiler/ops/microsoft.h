/* What the operators of ONNX Runtime's own domain share. */
#pragma once

#include "ops/delegate.h"
#include "ops/views.h"

#define MICROSOFT .domain = "com.microsoft"

static inline void refuse_input(const Node *node, int position, const char *name) {
    if (input(node, position))
        refuse("the input %s is not supported", name);
}

/* For an attribute whose every value but 0 is not supported. */
static inline void refuse_flag(Node *node, const char *name) {
    if (flag_attribute(node, name))
        refuse("%s must be 0", name);
}

/* Adds a vector, which may be absent, along the last axis. The sum keeps the precision that it is computed in. */
static inline Tensor *with_bias(Node *node, Tensor *tensor, Tensor *bias) {
    if (!bias)
        return tensor;
    require_rank(tensor, "what the bias is added to", 1, MAXIMUM_RANK);
    int last = tensor->shape.rank - 1;
    require_shape(node, bias, "the bias", TUPLE(tensor->shape.at[last]));
    Expression *value = own_element(tensor), *addend = load(bias, TUPLE(axes_of(tensor->shape).at[last]));
    return step_map(node, tensor->shape, add(value, cast(value->type, addend)));
}
