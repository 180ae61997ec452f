/* The model's own nodes and tensors, for the report of onnxcc info. */
#include "cli/report.h"

#include "import/model.h"

typedef struct Lister {
    Nodes nodes;
    GHashTable *tensors; /* their places in the list, by Value */
} Lister;

static json_t *tensor_place(Lister *lister, Value *value) {
    if (!value)
        return json_null();
    if (!g_hash_table_contains(lister->tensors, value)) {
        const Tensor *tensor = value->tensor;
        g_hash_table_insert(lister->tensors, value, GSIZE_TO_POINTER(json_array_size(lister->nodes.tensors)));
        json_array_append_new(
            lister->nodes.tensors,
            json_pack("{so so sb}", "name", json_text(value->name), "type",
                      json_text(tensor ? described_value(tensor) : NULL), "constant",
                      value->initializer || value->sparse_initializer || (tensor && tensor->is_constant)));
    }
    return json_integer(GPOINTER_TO_INT(g_hash_table_lookup(lister->tensors, value)));
}

static json_t *tensor_places(Lister *lister, ValueList values) {
    json_t *list = json_array();
    FOR_EACH (Value, value, values)
        json_array_append_new(list, tensor_place(lister, value));
    return list;
}

/* The graphs that a node holds come before it, so every tensor is made before it is used. */
static json_t *list_scope(Lister *lister, const Scope *scope, const char *name) {
    json_t *inputs = tensor_places(lister, scope->inputs), *own = json_array();
    FOR_EACH (Step, step, scope->steps) {
        json_t *graphs = json_array();
        FOR_EACH (Setting, setting, step->settings)
            if (setting->body && setting->stored && setting->body->parent == scope)
                json_array_append_new(graphs, list_scope(lister, setting->body, setting->name));
        if (step->function)
            json_array_append_new(graphs, list_scope(lister, step->function, NULL));
        size_t place = json_array_size(lister->nodes.list);
        g_hash_table_insert(lister->nodes.by_origin, (gpointer)step->label, GSIZE_TO_POINTER(place));
        json_array_append_new(own, json_integer((json_int_t)place));
        json_t *given = tensor_places(lister, step->inputs);
        json_array_append_new(lister->nodes.list,
                              json_pack("{so so so so so}", "name", json_text(step->name), "operator",
                                        json_text(text_of(step->stored->op_type)), "inputs", given, "outputs",
                                        tensor_places(lister, step->outputs), "graphs", graphs));
    }
    return json_pack("{so so so so}", "attribute", json_text(name), "inputs", inputs, "nodes", own, "outputs",
                     tensor_places(lister, scope->outputs));
}

Nodes list_nodes(const Graph *graph) {
    g_autoptr(GHashTable) tensors = g_hash_table_new(NULL, NULL);
    Lister lister = {{json_array(), json_array(), .by_origin = g_hash_table_new(NULL, NULL)}, tensors};
    lister.nodes.graph = list_scope(&lister, graph->scope, NULL);
    return lister.nodes;
}
