/* The model's inputs: their types, their shapes and the dimensions that stay open. */
#include "import/model.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_NAMES_LISTED = 200 };

typedef struct Inputs {
    Graph *graph;
    TextList names;        /* of every dimension, pinned ones too */
    TextList shared_names; /* of those that the file or --shape has named */
    ExpressionList shared;
} Inputs;

static int position_of(TextList list, const char *text) {
    for (int i = 0; i < list.count; i++)
        if (g_str_equal(list.items[i], text))
            return i;
    return -1;
}

void require_known_name(const char *option, const char *kind, const char *name, TextList known) {
    if (position_of(known, name) >= 0)
        return;
    GString *list = g_string_new(known.count ? NULL : "none");
    for (int i = 0; i < MIN(known.count, MOST_NAMES_LISTED); i++)
        g_string_append_printf(list, "%s\"%s\"", i ? ", " : "", known.items[i]);
    stop(EXIT_USAGE, "%s: the model has no %s \"%s\"; it has %s%s", option, kind, name, arena_take(list),
         known.count > MOST_NAMES_LISTED ? " and more" : "");
}

static Expression *new_dimension(Inputs *inputs, const char *name) {
    Graph *graph = inputs->graph;
    int64_t least = 0, most = MAXIMUM_EXTENT;
    FOR_EACH (DimensionOption, option, graph->options->dimensions)
        if (g_str_equal(option->name, name)) {
            least = option->minimum;
            most = option->maximum;
        }
    PUSH(inputs->names, name);
    if (least == most)
        return integer(least);
    PUSH(graph->dimensions, dimension(graph->dimensions.count, name, least, most));
    return graph->dimensions.items[graph->dimensions.count - 1];
}

static Expression *open_extent(Inputs *inputs, const char *name, const char *input_name, int position) {
    if (!name[0] || g_str_equal(name, "?") || g_str_equal(name, "None"))
        return new_dimension(inputs, arena_format("%s_%d", input_name, position));
    if (position_of(inputs->shared_names, name) < 0) {
        PUSH(inputs->shared_names, name);
        PUSH(inputs->shared, new_dimension(inputs, name));
    }
    return inputs->shared.items[position_of(inputs->shared_names, name)];
}

static bool is_number(const char *text) { return text[0] && text[strspn(text, "0123456789")] == '\0'; }

static Tuple requested_shape(Inputs *inputs, const ShapeOption *option) {
    Tuple shape = {0};
    FOR_EACH (const char, place, option->places) {
        guint64 extent = 0;
        if (!is_number(place)) {
            bool is_negative = place[0] == '-' && is_number(place + 1);
            tuple_push(&shape, open_extent(inputs, is_negative ? "" : place, option->input, shape.rank));
        } else if (g_ascii_string_to_unsigned(place, 10, 0, MAXIMUM_EXTENT, &extent, NULL)) {
            tuple_push(&shape, integer((int64_t)extent));
        } else {
            stop(EXIT_USAGE, "--shape: the extent %s exceeds %" PRId64, place, MAXIMUM_EXTENT);
        }
    }
    return shape;
}

static Tuple input_shape(Inputs *inputs, const char *name, const Onnx__TensorShapeProto *declared) {
    const Options *options = inputs->graph->options;
    for (int i = options->shapes.count - 1; i >= 0; i--)
        if (g_str_equal(options->shapes.items[i]->input, name))
            return requested_shape(inputs, options->shapes.items[i]);
    if (!declared)
        refuse("the file does not declare its rank; give it with --shape");
    Tuple shape = {0};
    for (size_t i = 0; i < declared->n_dim; i++) {
        const Onnx__TensorShapeProto__Dimension *place = declared->dim[i];
        if (place->dim_value > MAXIMUM_EXTENT)
            refuse("the extent %" PRId64 " exceeds %" PRId64, place->dim_value, MAXIMUM_EXTENT);
        bool is_fixed = place->has_dim_value && place->dim_value >= 0;
        tuple_push(&shape,
                   is_fixed ? integer(place->dim_value) : open_extent(inputs, text_of(place->dim_param), name, (int)i));
    }
    return shape;
}

static Type input_type(const Onnx__TypeProto *type) {
    if (type && type->tensor_type)
        return element_type(type->tensor_type->elem_type, "it");
    const char *kind = !type                          ? NULL
                       : type->has_sequence_type      ? "a sequence"
                       : type->has_map_type           ? "a map"
                       : type->has_optional_type      ? "an optional"
                       : type->has_sparse_tensor_type ? "a sparse tensor"
                                                      : NULL;
    if (kind)
        refuse("it is %s, which is not supported", kind);
    refuse("the file does not declare it as a tensor");
}

TensorList bind_inputs(const Scope *scope) {
    Graph *graph = scope->model->graph;
    TextList names = {0};
    FOR_EACH (Value, value, scope->inputs)
        PUSH(names, value->name);
    FOR_EACH (ShapeOption, option, graph->options->shapes)
        require_known_name("--shape", "input", option->input, names);

    Inputs inputs = {graph};
    TensorList tensors = {0};
    for (int i = 0; i < names.count; i++) {
        const Onnx__ValueInfoProto *declared = scope->declared_inputs.items[i];
        refusal_set_place(arena_format("input \"%s\"", names.items[i]));
        Type type = input_type(declared->type);
        PUSH(tensors,
             graph_input(graph, names.items[i], type, input_shape(&inputs, names.items[i], declared_shape(declared))));
    }
    refusal_set_place(NULL);
    FOR_EACH (DimensionOption, option, graph->options->dimensions)
        require_known_name("--dim", "open dimension", option->name, inputs.names);
    return tensors;
}
