/* Hands each node to its operator's builder, in a form that knows nothing of the file. */
#include "import/model.h"

#include <inttypes.h>

/* Initializers are read on first use, so a fault in one names a node that needs it. */
Tensor *tensor_of(Value *value) {
    Model *model = value->scope->model;
    if (value->tensor || !(value->initializer || value->sparse_initializer))
        return value->tensor;
    const char *what = arena_format("the initializer \"%s\"", value->name);
    Array array = value->initializer ? read_array(&model->files, value->initializer, what)
                                     : read_sparse_array(&model->files, value->sparse_initializer, what);
    value->initializer = NULL;
    return value->tensor = constant_from(model->graph, array);
}

/* What the user names for one of the node's outputs, or for all tensors; failing that, the default or what the file
   declares. */
static void choose_capacity(Graph *graph, const Step *step) {
    int64_t named = -1, general = -1, otherwise = DEFAULT_CAPACITY;
    FOR_EACH (Value, output, step->outputs) {
        if (!output)
            continue;
        otherwise = MAX(otherwise, output->declared_extent);
        FOR_EACH (CapacityOption, option, graph->options->capacities)
            if (!option->tensor)
                general = option->count;
            else if (g_str_equal(option->tensor, output->name))
                named = option->count;
    }
    graph->capacity = graph_scaled_capacity(graph, named >= 0 ? named : general >= 0 ? general : otherwise);
    graph->is_capacity_given = named >= 0 || general >= 0;
}

static const char *place_of(const Step *step, TensorList inputs) {
    GString *place = g_string_new(NULL);
    g_string_printf(place, "%s (opset %d", step->label, step->opset);
    for (int i = 0; i < inputs.count; i++) {
        const Tensor *tensor = inputs.items[i];
        g_string_append(place, i ? ", " : "; inputs ");
        g_string_append(place, tensor ? described_value(tensor) : "absent");
    }
    return arena_take(g_string_append_c(place, ')'));
}

static void call_function(const Step *step, TensorList inputs) {
    Tensor **next = build_scope(&step->function->body, inputs).items;
    FOR_EACH (Value, value, step->outputs)
        if (value)
            value->tensor = *next++;
}

/* A node that holds a graph has no limit of its own, since each node in there has one. */
static void limit_visits(const Node *node) {
    int64_t tensors = node->inputs.count + node->outputs.count;
    FOR_EACH (Tensor, value, node->inputs)
        tensors += value && container_of(content_of(value)) ? container_of(content_of(value))->items.count : 0;
    FOR_EACH (Attribute, attribute, node->attributes)
        tensors = attribute->body ? -1 : tensors;
    limit_visits_of_node(tensors);
}

void build_step(Model *model, Step *step, bool is_last_time) {
    Graph *graph = model->graph;
    Node node = {graph, step->row, step->opset};
    graph->origin = NULL;
    FOR_EACH (Value, value, step->inputs)
        PUSH(node.inputs, value ? tensor_of(value) : NULL);
    if (step->function) {
        call_function(step, node.inputs);
        return;
    }
    refusal_set_place(place_of(step, node.inputs));
    FOR_EACH (Setting, setting, step->settings)
        PUSH(node.attributes, read_attribute(model, setting, is_last_time));
    if (is_last_time)
        step->settings = (SettingList){0};
    arena_collect();
    bool *wanted = NEW_ARRAY(bool, step->outputs.count);
    FOR_EACH (Value, value, step->outputs) {
        wanted[node.outputs.count] = value && value->is_needed;
        PUSH(node.outputs, NULL);
    }
    /* Optional outputs without a name are the same as none. */
    while (step->row->outputs != ANY_COUNT && node.outputs.count > 1 && !step->outputs.items[node.outputs.count - 1])
        node.outputs.count--;
    node.wanted = wanted;
    node.declared_rank = step->outputs.count && step->outputs.items[0] ? step->outputs.items[0]->declared_rank : NULL;

    graph->origin = step->label;
    choose_capacity(graph, step);
    limit_visits(&node);
    operator_build(&node);
    limit_visits_of_node(-1);
    for (int i = 0; i < node.outputs.count; i++)
        if (wanted[i])
            step->outputs.items[i]->tensor = node.outputs.items[i];
    if (is_last_time)
        *step = (Step){0};
}
