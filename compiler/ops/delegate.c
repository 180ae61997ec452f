/* Nodes that are in no file. They pass the same checks as those that are. */
#include "ops/delegate.h"

Node *delegate(const Node *outer, const char *name, TensorList inputs) {
    Node *inner = NEW(Node);
    *inner = (Node){outer->graph, operator_find("", name, NEWEST_OPSET), NEWEST_OPSET};
    g_assert(inner->row);
    for (int i = 0; i < inputs.count; i++)
        PUSH(inner->inputs, inputs.items[i]);
    return inner;
}

static Node *with_attribute(Node *inner, Attribute fields) {
    fields.count = 1;
    PUSH(inner->attributes, arena_copy(&fields, sizeof fields));
    return inner;
}

Node *with_integer(Node *inner, const char *name, int64_t value) {
    return with_attribute(inner, (Attribute){name, ATTRIBUTE_INTEGER, .integers = arena_copy(&value, sizeof value)});
}

Node *with_real(Node *inner, const char *name, double value) {
    float narrow = (float)value;
    return with_attribute(inner, (Attribute){name, ATTRIBUTE_REAL, .reals = arena_copy(&narrow, sizeof narrow)});
}

Node *with_text(Node *inner, const char *name, const char *value) {
    return with_attribute(inner, (Attribute){name, ATTRIBUTE_TEXT, .texts = arena_copy(&value, sizeof value)});
}

Node *with_unread_attributes(Node *inner, const Node *outer) {
    FOR_EACH (Attribute, candidate, outer->attributes)
        if (!candidate->was_read)
            PUSH(inner->attributes, candidate);
    return inner;
}

TensorList outputs_of(Node *inner, int count) {
    bool *wanted = NEW_ARRAY(bool, count);
    for (int i = 0; i < count; i++) {
        wanted[i] = true;
        PUSH(inner->outputs, NULL);
    }
    inner->wanted = wanted;
    operator_build(inner);
    return inner->outputs;
}

void build_as(Node *node, const char *name) {
    Node *inner = with_unread_attributes(delegate(node, name, node->inputs), node);
    inner->outputs = node->outputs;
    inner->wanted = node->wanted;
    operator_build(inner);
}
