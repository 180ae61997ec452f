/* For an operator that is defined by others: builds their rows on tensors of its own choice.

       Tensor *y = output_of(with_integer(delegate(node, "Softmax", TENSORS(x)), "axis", 1)); */
#pragma once

#include "ops/arguments.h"

/* An item may be NULL, for an absent input. */
#define TENSORS(...)                                                                                                   \
    ((TensorList){(Tensor *[]){__VA_ARGS__}, (int)(sizeof((Tensor *[]){__VA_ARGS__}) / sizeof(Tensor *))})

/* A node that is not built yet, of the newest version of an operator. */
Node *delegate(const Node *outer, const char *name, TensorList inputs);

/* Each gives it an attribute, and returns it. */
Node *with_integer(Node *inner, const char *name, int64_t value);
Node *with_real(Node *inner, const char *name, double value);
Node *with_text(Node *inner, const char *name, const char *value);
/* All that the outer builder has not read. The inner one refuses those that it does not know either. */
Node *with_unread_attributes(Node *inner, const Node *outer);

/* Builds it. */
TensorList outputs_of(Node *inner, int count);
static inline Tensor *output_of(Node *inner) { return outputs_of(inner, 1).items[0]; }
/* Builds an operator without attributes on the tensors that end the arguments. */
#define APPLY(node, name, ...) output_of(delegate(node, name, TENSORS(__VA_ARGS__)))
/* Builds the node as that operator of the default domain, with its own inputs, outputs and attributes. */
void build_as(Node *node, const char *name);

static inline Tensor *in_type(const Node *node, Type type, Tensor *tensor) {
    return graph_map(node->graph, type, tensor->shape, own_element(tensor));
}
/* In the type that it is computed as. An absent tensor stays absent. */
static inline Tensor *widened(const Node *node, Tensor *tensor) {
    return tensor ? in_type(node, computed_type(tensor->type), tensor) : NULL;
}
