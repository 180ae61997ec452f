/* The constants that --bind puts in the place of inputs. */
#include "import/model.h"
#include "import/npy.h"

#include <inttypes.h>

static Scalar parse_element(Type type, const char *text) {
    Scalar value = {0};
    char *end = NULL;
    bool is_valid = true;
    if (type == TYPE_BOOL && (g_str_equal(text, "true") || g_str_equal(text, "false"))) {
        value.integer = text[0] == 't';
    } else if (type_is_real(type)) {
        value = scalar_convert(type, TYPE_DOUBLE, (Scalar){.real = g_ascii_strtod(text, &end)});
        is_valid = end != text && !*end;
    } else if (type == TYPE_UINT64) {
        is_valid = g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, (guint64 *)&value.integer, NULL);
    } else {
        const TypeInfo *info = &type_info[type];
        is_valid = g_ascii_string_to_signed(text, 10, info->minimum, info->maximum, (gint64 *)&value.integer, NULL);
    }
    if (!is_valid)
        stop(EXIT_USAGE, "--bind: \"%s\" is neither a value of the type %s nor a .npy file", text,
             type_info[type].name);
    return value;
}

static Array parse_values(Type type, const char *text) {
    if (type == TYPE_STRING) {
        if (!g_utf8_validate(text, -1, NULL))
            stop(EXIT_USAGE, "--bind: the text is not UTF-8");
        return (Array){type, .data = arena_copy(&text, sizeof text)};
    }
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    int count = MAX((int)g_strv_length(words), 1);
    void *data = arena_allocate((size_t)count, (size_t)type_info[type].size);
    for (int i = 0; i < count; i++)
        scalar_write(type, data, i, parse_element(type, text_of(words[i])));
    return (Array){type, count > 1, {count}, data};
}

/* NumPy's own types are double and int64, whatever the model takes. Reals are rounded; integers must fit. */
static Array converted(Array array, Type type) {
    if (array.type == type)
        return array;
    if (type == TYPE_STRING || array.type == TYPE_STRING)
        stop(EXIT_USAGE, "--bind: the file holds %s, not %s", type_info[array.type].name, type_info[type].name);
    void *data = arena_allocate((size_t)array_count(&array), (size_t)type_info[type].size);
    for (int64_t i = 0; i < array_count(&array); i++) {
        Scalar given = scalar_read(array.type, array.data, i), value = scalar_convert(type, array.type, given);
        if (!type_is_real(type) &&
            scalar_convert(TYPE_DOUBLE, type, value).real != scalar_convert(TYPE_DOUBLE, array.type, given).real)
            stop(EXIT_USAGE, "--bind: element %" PRId64 " does not fit the type %s", i, type_info[type].name);
        scalar_write(type, data, i, value);
    }
    array.type = type;
    array.data = data;
    return array;
}

Tensor *bound_value(Model *model, const char *name, Type type) {
    const char *text = NULL;
    FOR_EACH (PairOption, option, model->graph->options->bindings)
        if (g_str_equal(option->input, name))
            text = option->value;
    if (!text)
        return NULL;
    if (!g_str_has_suffix(text, ".npy"))
        return constant_from(model->graph, parse_values(type, text));
    /* The generated code depends on this file too. */
    files_read(&model->files, text);
    return constant_from(model->graph, converted(read_npy(text), type));
}

Tensor *fitted_value(Graph *graph, Tensor *value, Tuple shape) {
    if (tensor_count(value) == 1)
        return graph_map(graph, value->type, shape, tensor_element(value, 0));
    bool is_list = value->shape.rank == 1 && tuple_product(shape) == value->shape.at[0];
    if (!is_list && !tuple_equal(value->shape, shape))
        stop(EXIT_USAGE, "--bind: values of the shape %s do not fill %s", tuple_text(value->shape), tuple_text(shape));
    return graph_constant(graph, value->type, shape, value->data);
}
