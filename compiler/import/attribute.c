/* Attributes, as builders see them. */
#include "import/model.h"

#include <string.h>

/* The first files did not state an attribute's kind. */
static AttributeKind kind_of(const Onnx__AttributeProto *stored) {
    if (stored->sparse_tensor || stored->tp)
        return ATTRIBUTE_TENSOR;
    if (stored->type)
        return stored->type > 0 && stored->type < ATTRIBUTE_KIND_COUNT ? (AttributeKind)stored->type : ATTRIBUTE_OTHER;
    const bool is_present[ATTRIBUTE_KIND_COUNT] = {
        [ATTRIBUTE_REAL] = stored->has_f,     [ATTRIBUTE_INTEGER] = stored->has_i, [ATTRIBUTE_TEXT] = stored->has_s,
        [ATTRIBUTE_TENSOR] = stored->t,       [ATTRIBUTE_BODY] = stored->has_g,    [ATTRIBUTE_REALS] = stored->n_floats,
        [ATTRIBUTE_TEXTS] = stored->n_strings};
    for (int kind = 0; kind < ATTRIBUTE_KIND_COUNT; kind++)
        if (is_present[kind])
            return (AttributeKind)kind;
    return ATTRIBUTE_INTEGERS;
}

/* A text that is cut short would match another. A NUL that only ends it does no harm. */
static const char **read_texts(const char *name, const ProtobufCBinaryData *stored, int count) {
    const char **texts = NEW_ARRAY(const char *, count);
    for (int i = 0; i < count; i++) {
        g_autofree char *text = g_strndup((const char *)stored[i].data, stored[i].len);
        texts[i] = text ? g_intern_string(text) : "";
        if (strlen(texts[i]) + 1 < stored[i].len)
            refuse("a text of the attribute \"%s\" holds a NUL", name);
    }
    return texts;
}

static Tensor *empty_value(Graph *graph, Declared declared) {
    if (declared.is_optional || declared.key_type)
        refuse("an optional cannot hold %s", declared.key_type ? "a map" : "another");
    if (declared.is_sequence)
        return sequence_from(graph, declared.type, NULL, (TensorList){0});
    Tuple shape = {0};
    for (size_t i = 0; declared.shape && i < declared.shape->n_dim; i++)
        tuple_push(&shape, integer(0));
    return placeholder(graph, form_like(declared.type, shape));
}

/* A sparse tensor is made dense, and a type becomes an empty value of it. */
static Tensor *read_tensor(Model *model, const Setting *setting) {
    const Onnx__AttributeProto *stored = setting->stored;
    const char *what = arena_format("the attribute \"%s\"", setting->name);
    if (stored->tp)
        return empty_value(model->graph, read_declared(stored->tp));
    if (!stored->t && !stored->sparse_tensor)
        refuse("%s has no value", what);
    return constant_from(model->graph, stored->t ? read_array(&model->files, stored->t, what)
                                                 : read_sparse_array(&model->files, stored->sparse_tensor, what));
}

Attribute *read_attribute(Model *model, const Setting *setting, bool is_last_time) {
    const Onnx__AttributeProto *stored = setting->stored;
    Attribute *result = NEW(Attribute);
    *result = (Attribute){setting->name, kind_of(stored), .count = 1, .reals = &stored->f, .integers = &stored->i};
    result->is_owned = is_last_time;
    if (result->kind == ATTRIBUTE_BODY && !setting->body)
        refuse("the attribute \"%s\" has no value", result->name);
    switch (result->kind) {
    case ATTRIBUTE_TEXT:
        result->texts = read_texts(result->name, &stored->s, 1);
        break;
    case ATTRIBUTE_TENSOR:
        result->tensor = read_tensor(model, setting);
        break;
    case ATTRIBUTE_BODY:
        result->body = &setting->body->body;
        break;
    case ATTRIBUTE_REALS:
        result->count = (int)stored->n_floats;
        result->reals = result->count ? stored->floats : result->reals;
        break;
    case ATTRIBUTE_INTEGERS:
        result->count = (int)stored->n_ints;
        result->integers = result->count ? stored->ints : result->integers;
        break;
    case ATTRIBUTE_TEXTS:
        result->count = (int)stored->n_strings;
        result->texts = read_texts(result->name, stored->strings, result->count);
        arena_release(is_last_time ? stored->strings : NULL);
        break;
    default:
        break;
    }
    return result;
}
