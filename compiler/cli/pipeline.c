#include "cli/pipeline.h"

#include "base/refusal.h"
#include "base/tally.h"
#include "ir/layout.h"
#include "passes/passes.h"
#include "passes/statistics.h"
#include "schedule/program.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    Pass *run;
} passes[] = {
    {"import", NULL},
    {"sparse", skip_zeros},
    {"forests", choose_forests},
    {"integers", keep_integers},
    {"fuse", fuse},
    {"lookup", look_up_rows},
    {"crop", crop_tensors},
    {"fold", fold_scales},
    {"layout", choose_layouts},
    {"winograd", apply_winograd},
    {"narrow", narrow_products},
    {"requantize", lower_requantization},
    {"place", place_pieces},
    {"order", order_reductions},
    {"dots", form_dots},
    {"pack", pack_weights},
    {"group", form_groups},
};

static void dump(Graph *graph, const char *name, const Program *program) {
    const char *wanted = graph->options->dump_after;
    if (!wanted || (strcmp(wanted, name) != 0 && strcmp(wanted, "all") != 0))
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    if (strcmp(name, "counts") == 0)
        tally_dump(text);
    else if (program)
        program_dump(text, program);
    else
        graph_dump(text, graph);
    fprintf(stderr, "== after %s\n%s", name, text->str);
}

static void check_dump_name(const char *wanted) {
    const char *names = "";
    for (size_t i = 0; i < G_N_ELEMENTS(passes); i++)
        names = arena_format("%s%s, ", names, passes[i].name);
    names = arena_format("%sschedule, plan, counts, all", names);
    g_auto(GStrv) known = g_strsplit(names, ", ", -1);
    if (!g_strv_contains((const char *const *)known, wanted))
        stop(EXIT_USAGE, "there is no pass \"%s\"; --dump-after takes %s", wanted, names);
}

static bool multiplies_integers(Graph *graph) {
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all)
        if (!tensor->is_constant && is_contraction(tensor) && tensor->term->type == TYPE_INT32)
            return true;
    return false;
}

Program *compile_graph(Graph *graph, const Target *target) {
    if (graph->options->dump_after)
        check_dump_name(graph->options->dump_after);
    graph->origin = NULL;
    graph_tidy(graph);
    Expression *operations = graph_operations(graph);
    for (size_t i = 0; i < G_N_ELEMENTS(passes); i++) {
        if (passes[i].run)
            passes[i].run(graph, target);
        if (passes[i].run == keep_integers && multiplies_integers(graph))
            target = target_for_integers(target);
        graph_check(graph, passes[i].name);
        dump(graph, passes[i].name, NULL);
    }
    Program *program = schedule_graph(graph, target);
    program->operations = operations;
    dump(graph, "schedule", program);
    plan_memory(program);
    dump(graph, "plan", program);
    dump(graph, "counts", program);
    return program;
}
