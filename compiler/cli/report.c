/* Puts the report of onnxcc info together, and prints it as JSON or inside its page. */
#include "cli/report.h"

#include "base/embedded.h"
#include "cli/dimensions.h"
#include "cli/profile.h"
#include "ir/evaluate.h"
#include "schedule/lifetimes.h"

static json_t *peak_json(const Program *program) {
    Peak peak = find_peak(program, usual_dimensions(program->graph));
    if (!peak.kernel)
        return json_null();
    return json_pack("{sI si so}", "bytes", (json_int_t)peak.bytes, "kernel", peak.kernel, "nodes",
                     json_texts(peak.origins));
}

/* With no "<" in it, nothing in the data can end its script. */
static void print_page(json_t *report) {
    g_autofree char *text = json_dumps(report, JSON_COMPACT | JSON_ENSURE_ASCII);
    g_autoptr(GString) data = g_string_new(text);
    g_string_replace(data, "<", "\\u003c", 0);
    fputs(embedded_template(
              "templates/report.html.in", "STYLE", embedded_file("templates/report.css"), "DATA", data->str, "LAYOUT",
              embedded_file("templates/report_layout.js"), "ITEMS", embedded_file("templates/report_items.js"),
              "GRAPHS", embedded_file("templates/report_graphs.js"), "CHARTS",
              embedded_file("templates/report_charts.js"), "MAIN", embedded_file("templates/report.js"), NULL),
          stdout);
    json_decref(report);
}

void print_report(const Program *program, Nodes nodes, bool as_page) {
    json_t *report = interface_json(program), *operators = json_object();
    FOR_EACH (const char, name, program->graph->operators) {
        g_autofree char *key = g_utf8_make_valid(name, -1);
        json_object_set_new(operators, key, json_integer(json_integer_value(json_object_get(operators, key)) + 1));
    }
    json_object_update_new(report, json_pack("{so si so so sI so}", "operators", operators, "kernels",
                                             program->kernel_count, "work", size_json(program->operations), "workspace",
                                             size_json(program->workspace_size), "weights",
                                             (json_int_t)program->weight_bytes, "peak", peak_json(program)));
    const int64_t *example = usual_dimensions(program->graph);
    g_autofree char *file = g_path_get_basename(program->graph->options->model_path);
    json_object_update_new(report, json_pack("{so so s{so sI sI} so so so}", "file", json_text(file), "options",
                                             json_text(program->graph->options->summary), "example", "dimensions",
                                             json_dimensions(example, program->graph), "work",
                                             (json_int_t)evaluate_index(program->operations, example), "workspace",
                                             (json_int_t)evaluate_index(program->workspace_size, example), "graph",
                                             nodes.graph, "nodes", nodes.list, "tensors", nodes.tensors));
    add_kernels(report, program, nodes.by_origin, example);
    g_hash_table_unref(nodes.by_origin);
    (as_page ? print_page : print_json)(report);
}
