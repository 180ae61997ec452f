/* Lists of names, for the options that refer to them. */
#include "import/model.h"

enum { MOST_NAMES_LISTED = 200 };

TextList declared_outputs(const Onnx__GraphProto *stored) {
    TextList names = {0};
    for (size_t i = 0; i < stored->n_output; i++)
        PUSH(names, text_of(stored->output[i]->name));
    return names;
}

TextList names_of(ValueList values) {
    TextList names = {0};
    FOR_EACH (Value, value, values)
        PUSH(names, value->name);
    return names;
}

int position_of(TextList list, const char *text) {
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
