/* What a program needs to call the generated code: a part of the report of onnxcc info, which --describe embeds. */
#include "base/text.h"
#include "cli/info.h"

#include "cli/report.h"
#include "emit/signature.h"
#include "import/model.h"

json_t *size_json(Expression *size) {
    return is_constant(size)     ? json_integer(size->value.integer)
           : is_found_size(size) ? json_null()
                                 : json_text(expression_text(size));
}

static json_t *shape_json(Tuple shape) {
    json_t *list = json_array();
    for (int i = 0; i < shape.rank; i++)
        json_array_append_new(list, size_json(shape.at[i]));
    return list;
}

static json_t *argument_json(const Signature *signature, const Argument *argument) {
    static const char *const roles[] = {
        [ROLE_DIMENSION] = "dimension", [ROLE_SEED] = "seed",     [ROLE_INPUT] = "input",
        [ROLE_STATE] = "state",         [ROLE_OUTPUT] = "output", [ROLE_FOUND_SIZE] = "found_size"};
    json_t *object = json_pack("{ss ss}", "role", roles[argument->role], "identifier", argument->identifier);
    const Expression *open = argument->dimension;
    if (open)
        json_object_update_new(object, json_pack("{so sI sI}", "name", json_text(open->name), "minimum",
                                                 (json_int_t)open->minimum, "maximum", (json_int_t)open->maximum));
    if (!is_tensor(argument))
        return object;
    const Graph *graph = signature->program->graph;
    const Tensor *tensor = argument->buffer->tensor;
    TextList names = argument->role == ROLE_OUTPUT ? graph->output_names : graph->input_names;
    json_object_update_new(object,
                           json_pack("{so ss so so}", "name", json_text(names.items[argument->buffer->argument]),
                                     "type", type_info[tensor->type].name, "shape", shape_json(tensor->shape), "count",
                                     size_json(argument->buffer->count)));
    if (tensor->held)
        json_object_set_new(object, "layout", shape_json(*tensor->held));
    return object;
}

static json_t *labels_json(const Tensor *labels) {
    json_t *list = labels ? json_array() : json_null();
    for (int64_t i = 0; labels && i < tensor_count(labels); i++) {
        Scalar label = scalar_read(labels->type, labels->data, i);
        json_array_append_new(list, labels->type == TYPE_STRING ? json_text(label.text) : json_integer(label.integer));
    }
    return list;
}

/* Each extent is a number, a name or null. */
static json_t *declared_json(const char *name, Onnx__ValueInfoProto *const *values, size_t count) {
    const Onnx__TensorShapeProto *shape = NULL;
    for (size_t i = 0; i < count; i++)
        if (g_strcmp0(values[i]->name, name) == 0)
            shape = declared_shape(values[i]);
    json_t *list = shape ? json_array() : json_null();
    for (size_t i = 0; shape && i < shape->n_dim; i++)
        json_array_append_new(list, shape->dim[i]->has_dim_value ? json_integer(shape->dim[i]->dim_value)
                                                                 : json_text(shape->dim[i]->dim_param));
    return list;
}

static json_t *ports_json(PortList ports, Onnx__ValueInfoProto *const *values, size_t count) {
    json_t *list = json_array();
    FOR_EACH (Port, port, ports)
        json_array_append_new(list, json_pack("{so sb sb sb so so}", "name", json_text(port->name), "sequence",
                                              port->is_sequence, "optional", port->is_optional, "map", port->is_map,
                                              "labels", labels_json(port->labels), "declared",
                                              declared_json(port->name, values, count)));
    return list;
}

static json_t *metadata_json(const Onnx__ModelProto *model) {
    json_t *properties = json_object();
    for (size_t i = 0; i < model->n_metadata_props; i++) {
        g_autofree char *key = g_utf8_make_valid(text_of(model->metadata_props[i]->key), -1);
        json_object_set_new(properties, key, json_text(text_of(model->metadata_props[i]->value)));
    }
    return json_pack("{so so so so so so so}", "producer_name", json_text(text_of(model->producer_name)), "domain",
                     json_text(text_of(model->domain)), "version",
                     model->has_model_version ? json_integer(model->model_version) : json_null(), "description",
                     json_text(text_of(model->doc_string)), "graph_name", json_text(text_of(model->graph->name)),
                     "graph_description", json_text(text_of(model->graph->doc_string)), "properties", properties);
}

json_t *interface_json(const Program *program) {
    const Graph *graph = program->graph;
    const Onnx__ModelProto *model = graph->stored;
    const Target *target = program->target;
    Signature signature = signature_of(program);
    json_t *arguments = json_array();
    FOR_EACH (Argument, argument, signature.arguments)
        json_array_append_new(arguments, argument_json(&signature, argument));
    return json_pack("{ss so so so so ss ss?}", "name", signature.prefix, "inputs",
                     ports_json(graph->input_ports, model->graph->input, model->graph->n_input), "outputs",
                     ports_json(graph->output_ports, model->graph->output, model->graph->n_output), "arguments",
                     arguments, "metadata", metadata_json(model), "target", target->name, "features",
                     program->is_vectorised ? target->variants[target->variant_count - 1]->features : NULL);
}

const char *description_of(const Program *program) {
    json_t *interface = interface_json(program);
    const char *text = text_kept(json_dumps(interface, JSON_COMPACT | JSON_ENSURE_ASCII));
    json_decref(interface);
    return text;
}
