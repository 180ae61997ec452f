/* Hands each node to its operator's builder, in a form that knows nothing of the file. */
#include "import/model.h"

/* Initializers are read on first use, so a fault in one names a node that needs it. */
static Tensor *tensor_of(Value *value) {
    Model *model = value->scope->model;
    if (!value->tensor)
        value->tensor = read_constant(model->graph, &model->files, value->initializer,
                                      arena_format("the initializer \"%s\"", value->name));
    return value->tensor;
}

/* The first files did not state an attribute's kind. */
static AttributeKind kind_of(const Onnx__AttributeProto *stored) {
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

static const char **read_texts(const ProtobufCBinaryData *stored, int count) {
    const char **texts = NEW_ARRAY(const char *, count);
    for (int i = 0; i < count; i++)
        texts[i] = stored[i].len ? arena_format("%.*s", (int)stored[i].len, (const char *)stored[i].data) : "";
    return texts;
}

static Attribute *read_attribute(Model *model, const Onnx__AttributeProto *stored, Scope *body) {
    Attribute *result = NEW(Attribute);
    *result =
        (Attribute){text_of(stored->name), kind_of(stored), .count = 1, .reals = &stored->f, .integers = &stored->i};
    if ((result->kind == ATTRIBUTE_TENSOR && !stored->t) || (result->kind == ATTRIBUTE_BODY && !body))
        refuse("the attribute \"%s\" has no value", result->name);
    switch (result->kind) {
    case ATTRIBUTE_TEXT:
        result->texts = read_texts(&stored->s, 1);
        break;
    case ATTRIBUTE_TENSOR:
        result->tensor =
            read_constant(model->graph, &model->files, stored->t, arena_format("the attribute \"%s\"", result->name));
        break;
    case ATTRIBUTE_BODY:
        result->body = &body->body;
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
        result->texts = read_texts(stored->strings, result->count);
        break;
    default:
        break;
    }
    return result;
}

/* What the user names for one of the node's outputs, or for all tensors; failing that, the default or what the file
   declares. */
static int64_t capacity_for(const Options *options, const Step *step) {
    int64_t named = -1, general = -1, otherwise = DEFAULT_CAPACITY;
    FOR_EACH (Value, output, step->outputs) {
        if (!output)
            continue;
        otherwise = MAX(otherwise, output->declared_extent);
        FOR_EACH (CapacityOption, option, options->capacities)
            if (!option->tensor)
                general = option->count;
            else if (g_str_equal(option->tensor, output->name))
                named = option->count;
    }
    return named >= 0 ? named : general >= 0 ? general : otherwise;
}

static const char *place_of(const Step *step, TensorList inputs) {
    GString *place = g_string_new(NULL);
    g_string_printf(place, "%s (opset %d", step->label, step->opset);
    for (int i = 0; i < inputs.count; i++) {
        const Tensor *tensor = inputs.items[i];
        g_string_append(place, i ? ", " : "; inputs ");
        g_string_append(place, tensor ? type_info[tensor->type].name : "absent");
        g_string_append(place, tensor ? tuple_text(tensor->shape) : "");
    }
    return arena_take(g_string_append_c(place, ')'));
}

static void build_step(Model *model, const Step *step) {
    Graph *graph = model->graph;
    Node node = {graph, step->row, step->opset};
    refusal_set_place(step->label);
    graph->origin = NULL;
    FOR_EACH (Value, value, step->inputs)
        PUSH(node.inputs, value ? tensor_of(value) : NULL);
    refusal_set_place(place_of(step, node.inputs));
    for (size_t i = 0; i < step->stored->n_attribute; i++)
        PUSH(node.attributes, read_attribute(model, step->stored->attribute[i], step->bodies[i]));
    bool *wanted = NEW_ARRAY(bool, step->outputs.count);
    FOR_EACH (Value, value, step->outputs) {
        wanted[node.outputs.count] = value && value->is_needed;
        PUSH(node.outputs, NULL);
    }
    node.wanted = wanted;

    graph->origin = step->label;
    graph->capacity = capacity_for(graph->options, step);
    operator_build(&node);
    for (int i = 0; i < node.outputs.count; i++)
        if (wanted[i])
            step->outputs.items[i]->tensor = node.outputs.items[i];
}

TensorList build_scope(Body *body, TensorList inputs) {
    Scope *scope = (Scope *)body;
    Graph *graph = scope->model->graph;
    const char *origin = graph->origin, *place = refusal_set_place(NULL);
    int64_t capacity = graph->capacity;
    for (int i = 0; i < inputs.count; i++)
        scope->inputs.items[i]->tensor = inputs.items[i];
    FOR_EACH (Step, step, scope->steps)
        build_step(scope->model, step);

    /* The node that holds this graph goes on. */
    graph->origin = origin;
    graph->capacity = capacity;
    refusal_set_place(place);
    TensorList outputs = {0};
    FOR_EACH (Value, value, scope->outputs)
        PUSH(outputs, tensor_of(value));
    return outputs;
}
