/* The steps from a file to the tensor graph. */
#include "import/import.h"

#include "base/text.h"
#include "import/model.h"

static Onnx__ModelProto *read_model(Files *files, const char *path) {
    Bytes bytes = files_read(files, path);
    Onnx__ModelProto *stored = unpack(&onnx__model_proto__descriptor, bytes);
    /* Every field is optional, so many a file unpacks without being a model. */
    if (!stored || !stored->graph)
        refuse("%s %s", path, describe_foreign_file(bytes));
    if (!stored->graph->n_output)
        refuse("%s holds a graph without outputs", path);
    files_rest(files);
    return stored;
}

static void list_computed(Graph *graph, const Scope *scope) {
    FOR_EACH (Step, step, scope->steps)
        FOR_EACH (Value, value, step->outputs)
            if (value && value->is_needed && value->tensor && !value->tensor->is_constant) {
                Computed computed = {value->name, step->label, !container_of(value->tensor)};
                PUSH(graph->computed, arena_copy(&computed, sizeof computed));
            }
}

/* What the steps have not taken from these is not needed. */
static void forget_nodes(Onnx__GraphProto *stored) {
    stored->n_node = stored->n_initializer = stored->n_sparse_initializer = stored->n_value_info = 0;
    stored->node = NULL;
    stored->initializer = NULL;
    stored->sparse_initializer = NULL;
    stored->value_info = NULL;
}

Graph *import_model(const Options *options) {
    Graph *graph = graph_new(options);
    Model *model = NEW(Model);
    *model = (Model){graph};
    model->stored = read_model(&model->files, options->model_path);
    Scope *scope = resolve_model(model);
    check_argument_count(scope->outputs.count, "outputs");
    forget_nodes(model->stored->graph);
    count_visits(true);
    FOR_EACH (CapacityOption, option, options->capacities)
        if (option->tensor)
            require_known_name("--capacity", "computed tensor", option->tensor, model->produced);

    deliver_outputs(scope, build_scope(&scope->body, bind_inputs(scope)));
    count_visits(false);
    if (options->is_inspected) {
        list_computed(graph, scope);
        graph->scope = scope;
    }
    graph->stored = model->stored;
    graph->files = model->files.paths;
    files_rest(&model->files);
    /* Last, so that a refusal does not wait for it. */
    graph->digest = options->is_written ? files_digest(&model->files) : "not computed";
    return graph;
}

Array import_tensor_file(const char *path) {
    Files files = {0};
    const Onnx__TensorProto *stored = unpack(&onnx__tensor_proto__descriptor, files_read(&files, path));
    if (!stored || !stored->data_type)
        refuse("%s does not hold an ONNX tensor", path);
    return read_array(&files, stored, path);
}
