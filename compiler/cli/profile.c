#include "cli/profile.h"

#include "base/refusal.h"
#include "base/text.h"
#include "cli/dimensions.h"
#include "cli/wire.h"
#include "ir/layout.h"
#include "ir/tensor.h"
#include "ir/work.h"

enum { NODES_SHOWN = 3, LONGEST_NAME = 60 };

const Trial *read_measured_trial(FILE *file, TrialList trials) {
    uint64_t status = STATUS_SHAPE;
    FOR_EACH (Trial, trial, trials)
        if ((status = read_number(file)) == STATUS_OK)
            return trial;
    refuse("the model accepted none of the inputs (%s); give real ones with --data, or sizes with --dim or --shape",
           status_info[status % STATUS_COUNT].text);
}

void print_inputs(const Trial *trial, const Graph *graph) {
    const char *sizes = dimensions_text(graph, trial->dimensions);
    printf("inputs: %s%s%s\n", trial->label, *sizes ? ", " : "", sizes);
}

json_t *json_dimensions(const int64_t *dimensions, const Graph *graph) {
    json_t *sizes = json_object();
    for (int i = 0; i < graph->dimensions.count; i++)
        json_object_set_new(sizes, text_printable(graph->dimensions.items[i]->name), json_integer(dimensions[i]));
    return sizes;
}

bool kernel_multiplies(const Tensor *tensor) { return is_contraction(tensor) && !tensor->shortcut; }

const char *kernel_kind(const Tensor *tensor) {
    if (has_blocks(tensor))
        return "transform";
    return kernel_multiplies(tensor)        ? "product"
           : tensor->kind == TENSOR_PAD     ? "margins"
           : tensor->kind == TENSOR_SCATTER ? "scatter"
           : tensor->kind == TENSOR_CALL    ? "routine"
           : is_map(tensor)                 ? "map"
                                            : "reduction";
}

/* Some converters join the names of all that they fused. The operator is at the start, and what differs at the end. */
static const char *shortened(const char *name) {
    glong length = g_utf8_strlen(name, -1);
    if (length <= LONGEST_NAME)
        return name;
    return arena_format("%.*s...%s", (int)(g_utf8_offset_to_pointer(name, LONGEST_NAME / 3) - name), name,
                        g_utf8_offset_to_pointer(name, length - LONGEST_NAME / 2));
}

void print_kernel_heading(void) { printf("  %-9s  %-24s %s\n", "kind", "result", "nodes"); }

void print_kernel(const Tensor *tensor) {
    printf("  %-9s  %-24s", kernel_kind(tensor), text_printable(tuple_text(tensor->shape)));
    TextList nodes = tensor->origins;
    for (int node = 0; node < MIN(nodes.count, NODES_SHOWN); node++)
        printf("%s%s", node ? ", " : " ", shortened(text_printable(nodes.items[node])));
    puts(nodes.count > NODES_SHOWN ? arena_format(" and %d more", nodes.count - NODES_SHOWN) : "");
}

json_t *json_kernel(const Tensor *tensor, double steps, double share) {
    return json_pack("{ss so so so so}", "kind", kernel_kind(tensor), "result", json_text(tuple_text(tensor->shape)),
                     "nodes", json_texts(tensor->origins), "steps", json_amount(steps), "share", json_amount(share));
}
