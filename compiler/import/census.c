/* Measures a model with its functions and bodies expanded, before they are, since a few lines can stand for billions.
 */
#include "import/model.h"

#include <inttypes.h>

typedef struct Size {
    int64_t nodes, bytes;
} Size;

typedef struct Census {
    Model *model;
    Size total;
    GHashTable *sizes; /* of the functions that have been met */
} Census;

static void grow(Census *census, Size size) {
    int64_t most_bytes = FREE_EXPANSION + EXPANSION_PER_BYTE * (int64_t)census->model->files.contents.items[0]->size;
    if ((census->total.nodes += size.nodes) > MOST_NODES)
        refuse("the model has more than %d nodes, once its functions are expanded", MOST_NODES);
    if ((census->total.bytes += size.bytes) > most_bytes)
        refuse("the model's functions and inner graphs expand to more than %" PRId64 " bytes", most_bytes);
}

static void count_nodes(Census *census, Onnx__NodeProto *const *nodes, size_t count, const Onnx__FunctionProto *owner,
                        int depth);

static void count_body(Census *census, const Onnx__AttributeProto *stored, const Onnx__FunctionProto *owner,
                       int depth) {
    if (text_of(stored->ref_attr_name)[0])
        stored = owner ? default_attribute(owner, stored->ref_attr_name) : NULL;
    if (!stored || !stored->has_g)
        return;
    grow(census, (Size){0, (int64_t)stored->g.len});
    Onnx__GraphProto *graph = onnx__graph_proto__unpack(NULL, stored->g.len, stored->g.data);
    if (graph)
        count_nodes(census, graph->node, graph->n_node, owner, depth + 1);
    onnx__graph_proto__free_unpacked(graph, NULL);
}

/* A function that calls itself counts as empty there, and is refused as it is resolved. */
static void count_call(Census *census, const Onnx__FunctionProto *function, int depth) {
    Size *size = g_hash_table_lookup(census->sizes, function), before = census->total;
    if (size) {
        grow(census, *size);
        return;
    }
    g_hash_table_insert(census->sizes, (gpointer)function, size = NEW(Size));
    grow(census, (Size){0, (int64_t)onnx__function_proto__get_packed_size(function)});
    count_nodes(census, function->node, function->n_node, function, depth + 1);
    *size = (Size){census->total.nodes - before.nodes, census->total.bytes - before.bytes};
}

static void count_nodes(Census *census, Onnx__NodeProto *const *nodes, size_t count, const Onnx__FunctionProto *owner,
                        int depth) {
    check_nesting(depth);
    grow(census, (Size){(int64_t)count});
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < nodes[i]->n_attribute; j++)
            count_body(census, nodes[i]->attribute[j], owner, depth);
        const Onnx__FunctionProto *function = function_for(census->model, nodes[i]);
        if (function)
            count_call(census, function, depth);
    }
}

void check_nesting(int depth) {
    if (depth > DEEPEST_NESTING)
        refuse("graphs are nested more than %d deep", DEEPEST_NESTING);
}

void check_model_size(Model *model) {
    const Onnx__GraphProto *stored = model->stored->graph;
    Census census = {model, .sizes = g_hash_table_new(NULL, NULL)};
    count_nodes(&census, stored->node, stored->n_node, NULL, 0);
    g_hash_table_unref(census.sizes);
    model->nodes = census.total.nodes;
}

void count_build(Scope *scope, Step *step) {
    Model *model = scope->model;
    int64_t copies = 1;
    for (const Scope *around = scope; around && copies <= MOST_NODES; around = around->holder)
        copies *= MAX(around->body.copies, 1);
    int64_t more = MAX(copies - step->copies, 0);
    /* The census has counted the first. */
    if ((model->nodes += more - !step->copies) > MOST_NODES)
        refuse("the model has more than %d nodes, once its bodies are written out for each item", MOST_NODES);
    step->copies += more;
    model->tensors += more * step->outputs.count;
    allow_for_node(more * step->inputs.count, more * step->outputs.count);
    if (++step->builds > MOST_BUILDS * step->copies || ++model->builds > FREE_BUILDS + BUILDS_PER_NODE * model->tensors)
        refuse("the model's bodies are built so often that they pass the limit after %" PRId64 " nodes", model->builds);
}
