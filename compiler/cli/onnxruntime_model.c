/* ONNX Runtime knows nothing of --output and --shape, so it gets a model that says the same. Fields that onnxcc does
   not read survive being unpacked and packed. */
#include "cli/onnxruntime.h"

#include "import/tensor.h"

/* By name alone, so that no declared shape is held against them. */
static void replace_outputs(Onnx__GraphProto *stored, const Graph *graph) {
    stored->output = NEW_ARRAY(Onnx__ValueInfoProto *, graph->output_ports.count);
    stored->n_output = stored->n_value_info = 0;
    FOR_EACH (Port, port, graph->output_ports) {
        Onnx__ValueInfoProto output = ONNX__VALUE_INFO_PROTO__INIT;
        output.name = (char *)port->name;
        stored->output[stored->n_output++] = arena_copy(&output, sizeof output);
    }
}

static void open_shape(Onnx__ValueInfoProto *input, const Options *options) {
    FOR_EACH (ShapeOption, option, options->shapes)
        if (g_str_equal(option->input, text_of(input->name)) && input->type->tensor_type)
            input->type->tensor_type->shape = NULL;
}

Bytes edited_model(const Graph *graph) {
    Onnx__ModelProto *model =
        unpack(&onnx__model_proto__descriptor, files_read(&(Files){0}, graph->options->model_path));
    replace_outputs(model->graph, graph);
    for (size_t i = 0; i < model->graph->n_input; i++)
        open_shape(model->graph->input[i], graph->options);
    unsigned char *bytes = arena_allocate(onnx__model_proto__get_packed_size(model), 1);
    return (Bytes){bytes, onnx__model_proto__pack(model, bytes)};
}
