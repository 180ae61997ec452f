/* What info and verify share about open dimensions. */
#include "cli/dimensions.h"

#include "base/text.h"
#include "ir/bounds.h"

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

const int64_t *usual_dimensions(const Graph *graph) {
    int64_t *example = NEW_ARRAY(int64_t, graph->dimensions.count);
    for (int i = 0; i < graph->dimensions.count; i++) {
        Expression *open = graph->dimensions.items[i];
        int64_t usual = is_batch(graph, open) ? 1 : typical_value(open);
        example[i] = open->maximum < MAXIMUM_EXTENT ? open->maximum : MAX(open->minimum, usual);
    }
    return example;
}
