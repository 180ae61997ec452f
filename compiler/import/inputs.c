/* The model's inputs: their types, their shapes and the dimensions that stay open. */
#include "import/model.h"

#include <inttypes.h>
#include <string.h>

/* The highest rank in an input sequence whose file declares none. */
enum { UNDECLARED_WIDTH = 8 };

typedef struct Inputs {
    Graph *graph;
    TextList names;         /* of every dimension, pinned ones too */
    TextList shared;        /* those that the file or --shape has named, interned */
    ExpressionList extents; /* of those */
    bool in_sequence;       /* each of whose tensors has open extents of its own */
} Inputs;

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
    check_argument_count(graph->dimensions.count, "open dimensions");
    return graph->dimensions.items[graph->dimensions.count - 1];
}

static bool is_unnamed(const char *name) { return !name[0] || g_str_equal(name, "?") || g_str_equal(name, "None"); }

static bool is_fixed(const Onnx__TensorShapeProto__Dimension *place) {
    return place->has_dim_value && place->dim_value >= 0;
}

/* NULL until the name has been met. */
static Expression *shared_extent(const Inputs *inputs, const char *name) {
    int position = INDEXED_POSITION(inputs->shared, g_intern_string(name));
    return position >= 0 && position < inputs->extents.count ? inputs->extents.items[position] : NULL;
}

static void share_extent(Inputs *inputs, const char *name, Expression *extent) {
    PUSH(inputs->shared, g_intern_string(name));
    PUSH(inputs->extents, extent);
}

static Expression *open_extent(Inputs *inputs, const char *name, const char *input_name, int position) {
    if (inputs->in_sequence)
        return NULL;
    if (is_unnamed(name))
        return new_dimension(inputs, arena_format("%s_%d", input_name, position));
    if (!shared_extent(inputs, name))
        share_extent(inputs, name, new_dimension(inputs, name));
    return shared_extent(inputs, name);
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

static const ShapeOption *shape_option(const Graph *graph, const char *name) {
    const ShapeOption *last = NULL;
    FOR_EACH (ShapeOption, option, graph->options->shapes)
        if (g_str_equal(option->input, name))
            last = option;
    return last;
}

static Tuple input_shape(Inputs *inputs, const char *name, const Onnx__TensorShapeProto *declared) {
    const ShapeOption *option = shape_option(inputs->graph, name);
    if (option)
        return requested_shape(inputs, option);
    if (!declared)
        refuse("the file does not declare its rank; give it with --shape");
    Tuple shape = {0};
    for (size_t i = 0; i < declared->n_dim; i++) {
        const Onnx__TensorShapeProto__Dimension *place = declared->dim[i];
        if (place->dim_value > MAXIMUM_EXTENT)
            refuse("the extent %" PRId64 " exceeds %" PRId64, place->dim_value, MAXIMUM_EXTENT);
        tuple_push(&shape, is_fixed(place) ? integer(place->dim_value)
                                           : open_extent(inputs, text_of(place->dim_param), name, (int)i));
    }
    return shape;
}

/* A file's array decides its input's shape, and pins the names in it for the other inputs. */
static void pin_to_array(Inputs *inputs, const Onnx__TensorShapeProto *declared, Tuple shape) {
    bool fits = !declared || (int)declared->n_dim == shape.rank;
    for (int i = 0; declared && fits && i < shape.rank; i++) {
        const Onnx__TensorShapeProto__Dimension *place = declared->dim[i];
        const char *name = text_of(place->dim_param);
        const Expression *known = shared_extent(inputs, name);
        fits = is_fixed(place) ? is_value(shape.at[i], place->dim_value) : !known || known == shape.at[i];
        if (!is_unnamed(name) && !known)
            share_extent(inputs, name, shape.at[i]);
    }
    if (!fits)
        stop(EXIT_USAGE, "--bind: the shape %s is not the one that the model declares", tuple_text(shape));
}

/* Otherwise a bound value is a single one or a list, which takes the input's shape. */
static bool keeps_its_shape(const Graph *graph, const char *name, const Tensor *value,
                            const Onnx__TensorShapeProto *declared) {
    int rank = value->shape.rank;
    return !shape_option(graph, name) && (!declared || rank > 1 || (rank == 1 && declared->n_dim == 1));
}

static Declared visit_input(const Scope *scope, int position) {
    refusal_set_place(arena_format("input \"%s\"", scope->inputs.items[position]->name));
    return read_declared(scope->declared_inputs.items[position]->type);
}

static Tensor *open_sequence(Inputs *inputs, Port *port, Declared declared) {
    Graph *graph = inputs->graph;
    Form form = {declared.type, .is_mixed = true, .shape = {-1}, .width = UNDECLARED_WIDTH};
    inputs->in_sequence = true;
    if (declared.shape || shape_option(graph, port->name))
        form = form_like(declared.type, input_shape(inputs, port->name, declared.shape));
    inputs->in_sequence = false;
    port->element = form.shape;
    Expression *size = new_dimension(inputs, arena_format("%s.size", port->name));
    Expression *length = new_dimension(inputs, arena_format("%s.length", port->name));
    Tensor *data = graph_input(graph, port->name, form.type, TUPLE(size));
    Tensor *shapes =
        graph_input(graph, arena_format("%s.shapes", port->name), TYPE_INT64, TUPLE(length, integer(form.width)));
    return sequence_from(graph, form.type, checked_table(graph, form, data, shapes), (TensorList){0});
}

static Tensor *open_map(Inputs *inputs, const char *name, Declared declared) {
    Tuple shape = TUPLE(new_dimension(inputs, arena_format("%s.size", name)));
    Tensor *values = graph_input(inputs->graph, name, declared.type, shape);
    Tensor *keys = graph_input(inputs->graph, arena_format("%s.keys", name), declared.key_type, shape);
    return keyed_from(inputs->graph, keys, values);
}

static Tensor *open_input(Inputs *inputs, const char *name, int position, Declared declared) {
    Graph *graph = inputs->graph;
    Port *port = NEW(Port);
    *port = (Port){name,
                   position,
                   graph->input_names.count,
                   0,
                   declared.is_sequence,
                   declared.is_optional,
                   declared.key_type != TYPE_NONE};
    Tensor *value = declared.is_sequence ? open_sequence(inputs, port, declared)
                    : port->is_map       ? open_map(inputs, name, declared)
                                   : graph_input(graph, name, declared.type, input_shape(inputs, name, declared.shape));
    if (declared.is_optional) {
        Tensor *flag = graph_input(graph, arena_format("%s.present", name), TYPE_BOOL, SCALAR_SHAPE);
        value = optional_from(graph, own_element(flag), value);
    }
    port->count = graph->input_names.count - port->first;
    PUSH(graph->input_ports, port);
    return value;
}

TensorList bind_inputs(const Scope *scope) {
    Graph *graph = scope->model->graph;
    TextList names = names_of(scope->inputs);
    FOR_EACH (ShapeOption, option, graph->options->shapes)
        require_known_name("--shape", "input", option->input, names);
    FOR_EACH (PairOption, option, graph->options->bindings)
        require_known_name("--bind", "input", option->input, names);

    Inputs inputs = {graph};
    TensorList tensors = {0};
    for (int i = 0; i < names.count; i++) {
        Declared declared = visit_input(scope, i);
        Tensor *value = bound_value(scope->model, names.items[i], declared.type);
        if (value && (declared.is_sequence || declared.key_type))
            stop(EXIT_USAGE, "--bind cannot give a %s", declared.key_type ? "map" : "sequence");
        if (declared.key_type && shape_option(graph, names.items[i]))
            stop(EXIT_USAGE, "a map has no shape; --dim sets the number of its entries");
        if (value && keeps_its_shape(graph, names.items[i], value, declared.shape))
            pin_to_array(&inputs, declared.shape, value->shape);
        PUSH(tensors, value);
    }
    for (int i = 0; i < names.count; i++) {
        Declared declared = visit_input(scope, i);
        Tensor *value = tensors.items[i];
        if (value && !keeps_its_shape(graph, names.items[i], value, declared.shape))
            value = fitted_value(graph, value, input_shape(&inputs, names.items[i], declared.shape));
        if (value && declared.is_optional)
            value = optional_from(graph, boolean(true), value);
        tensors.items[i] = value ? value : open_input(&inputs, names.items[i], i, declared);
    }
    refusal_set_place(NULL);
    FOR_EACH (DimensionOption, option, graph->options->dimensions)
        require_known_name("--dim", "open dimension", option->name, inputs.names);
    return tensors;
}
