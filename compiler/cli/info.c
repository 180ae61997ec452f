/* Prints the report of onnxcc info. Scripts read its last lines, so their form is fixed. */
#include "cli/info.h"

#include "base/text.h"
#include "cli/dimensions.h"
#include "ir/bounds.h"
#include "ir/evaluate.h"
#include "schedule/lifetimes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_FORMULA = 60, MOST_LABELS = 10 };

static void print_labels(const Tensor *labels) {
    int64_t count = tensor_count(labels);
    for (int64_t i = 0; i < MIN(count, MOST_LABELS); i++) {
        Scalar label = scalar_read(labels->type, labels->data, i);
        fputs(i ? ", " : ", with the labels ", stdout);
        if (labels->type == TYPE_STRING)
            printf("\"%s\"", text_printable(label.text));
        else
            printf("%" PRId64, label.integer);
    }
    if (count > MOST_LABELS)
        printf(" and %" PRId64 " more", count - MOST_LABELS);
}

static void print_tensors(const char *title, PortList ports, TextList names, TensorList tensors) {
    printf("%s:\n", title);
    for (int i = 0; i < tensors.count; i++) {
        const Tensor *tensor = tensors.items[i];
        printf("  %s: %s [", text_printable(names.items[i]), type_info[tensor->type].name);
        for (int place = 0; place < tensor->shape.rank; place++) {
            Expression *extent = tensor->shape.at[place];
            printf("%s%s%s", place ? ", " : "", is_found_size(extent) ? "at most " : "",
                   text_printable(expression_text(is_found_size(extent) ? capacity_of(extent) : extent)));
        }
        putchar(']');
        FOR_EACH (Port, port, ports)
            if (port->first == i && port->labels)
                print_labels(port->labels);
        putchar('\n');
    }
}

static bool is_bounded(const Expression *open) { return open->maximum < MAXIMUM_EXTENT; }

static void print_dimensions(const Graph *graph) {
    puts(graph->dimensions.count ? "open dimensions:" : "open dimensions: none");
    FOR_EACH (Expression, open, graph->dimensions) {
        printf("  %s: %" PRId64, text_printable(open->name), open->minimum);
        if (is_bounded(open))
            printf(" to %" PRId64 "\n", open->maximum);
        else
            puts(" or more");
    }
}

static int compare_texts(const void *first, const void *second) {
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

static void print_operators(TextList operators) {
    printf("operators: %d\n", operators.count);
    const char **sorted = arena_copy(operators.items, operators.count * sizeof *sorted);
    qsort(sorted, operators.count, sizeof *sorted, compare_texts);
    for (int first = 0, end = 0; first < operators.count; first = end) {
        while (end < operators.count && strcmp(sorted[end], sorted[first]) == 0)
            end++;
        printf("  %s: %d\n", text_printable(sorted[first]), end - first);
    }
}

static void print_amount(const char *title, Expression *amount, const char *unit, const Graph *graph) {
    if (is_constant(amount)) {
        printf("%s: %" PRId64 " %s\n", title, amount->value.integer, unit);
        return;
    }
    const int64_t *example = usual_dimensions(graph);
    printf("%s: depends on the dimensions", title);
    const char *formula = expression_text(amount);
    if (strlen(formula) <= LONGEST_FORMULA)
        printf(", as %s", text_printable(formula));
    printf("; %" PRId64 " %s at %s\n", evaluate_index(amount, example), unit, dimensions_text(graph, example));
}

static void print_peak(const Program *program) {
    const int64_t *example = usual_dimensions(program->graph);
    Peak peak = find_peak(program, example);
    if (!peak.kernel) {
        puts("peak: none");
        return;
    }
    printf("peak: %" PRId64 " bytes", peak.bytes);
    if (program->graph->dimensions.count)
        printf(" at %s", dimensions_text(program->graph, example));
    printf(", in kernel %d\n", peak.kernel);
    FOR_EACH (const char, origin, peak.origins)
        printf("  %s\n", text_printable(origin));
}

void print_info(const Program *program) {
    const Graph *graph = program->graph;
    print_tensors("inputs", graph->input_ports, graph->input_names, graph->main->parameters);
    print_tensors("outputs", graph->output_ports, graph->output_names, graph->main->results);
    print_dimensions(graph);
    print_operators(graph->operators);
    print_peak(program);
    printf("target: %s\n", program->target->name);
    printf("kernels: %d\n", program->kernel_count);
    print_amount("work", program->operations, "operations", graph);
    print_amount("workspace", program->workspace_size, "bytes", graph);
    print_amount("weights", integer(program->weight_bytes), "bytes", graph);
}
