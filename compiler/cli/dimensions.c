/* What info and verify share about open dimensions. */
#include "cli/dimensions.h"

#include "base/text.h"

#include <inttypes.h>

bool is_batch(const Graph *graph, const Expression *open) {
    FOR_EACH (Tensor, input, graph->main->parameters)
        if (input->shape.rank > 1 && input->shape.at[0] == open)
            return true;
    return false;
}

const char *dimensions_text(const Graph *graph, const int64_t *dimensions) {
    GString *text = g_string_new(NULL);
    for (int i = 0; i < graph->dimensions.count; i++)
        g_string_append_printf(text, "%s%s=%" PRId64, i ? ", " : "", graph->dimensions.items[i]->name, dimensions[i]);
    return text_printable(arena_take(text));
}
