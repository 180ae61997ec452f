#include "cli/pipeline.h"

#include "base/progress.h"
#include "base/refusal.h"
#include "base/tally.h"
#include "cli/budget.h"
#include "emit/emit.h"
#include "ir/work.h"
#include "ir/evaluate.h"
#include "passes/passes.h"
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
    {"prune", prune_channels},
    {"fold", fold_scales},
    {"layout", choose_layouts},
    {"winograd", apply_winograd},
    {"narrow", narrow_products},
    {"requantize", lower_requantization},
    {"place", place_pieces},
    {"order", order_reductions},
    {"dots", form_dots},
    {"widen", widen_weights},
    {"blas", choose_blas},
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
    progress_pause();
    fprintf(stderr, "== after %s\n%s", name, text->str);
}

const char *pass_names(const char *separator) {
    const char *names = "";
    for (size_t i = 0; i < G_N_ELEMENTS(passes); i++)
        names = arena_format("%s%s%s", names, passes[i].name, separator);
    return arena_format("%sschedule%splan%scounts%sall", names, separator, separator, separator);
}

static void check_dump_name(const char *wanted) {
    const char *names = pass_names(", ");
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

/* What is left to do. */
typedef struct Remainder {
    const Target *target;
    size_t first_pass;
} Remainder;

static void run_passes(Graph *graph, Remainder *rest, size_t end) {
    for (size_t i = rest->first_pass; i < end; rest->first_pass = ++i) {
        progress_step(arena_format("pass %zu of %zu, %s", i + 1, G_N_ELEMENTS(passes), passes[i].name));
        if (passes[i].run)
            passes[i].run(graph, rest->target);
        if (passes[i].run == keep_integers && multiplies_integers(graph))
            rest->target = target_for_integers(rest->target);
        graph_check(graph, passes[i].name);
        dump(graph, passes[i].name, NULL);
        arena_collect();
        arena_clear_stack();
    }
}

static Program *finish(Graph *graph, Remainder rest) {
    run_passes(graph, &rest, G_N_ELEMENTS(passes));
    progress_step("schedule the kernels");
    Program *program = schedule_graph(graph, rest.target);
    dump(graph, "schedule", program);
    progress_step("plan the memory");
    plan_memory(program);
    dump(graph, "plan", program);
    dump(graph, "counts", program);
    return program;
}

static int64_t finish_quietly(Graph *graph, const void *rest) {
    Options *options = arena_copy(graph->options, sizeof *options);
    options->dump_after = NULL;
    graph->options = options;
    return finish(graph, *(const Remainder *)rest)->workspace_size->maximum;
}

Program *compile_graph(Graph *graph, const Target *target) {
    if (graph->options->dump_after)
        check_dump_name(graph->options->dump_after);
    graph->origin = NULL;
    count_visits(true);
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all)
        pay_for_constant(tensor);
    Expression *operations = graph_operations(graph);
    /* A budget changes only the last pass, unless earlier ones buy speed with RAM. */
    bool hurries = target->goal == GOAL_SPEED;
    Remainder rest = {target};
    run_passes(graph, &rest, hurries ? 0 : G_N_ELEMENTS(passes) - 1);
    if (graph->options->most_ram)
        meet_budget(graph, hurries, finish_quietly, &rest);
    Program *program = finish(graph, rest);
    program->operations = operations;
    count_visits(false);
    check_device_limits(program);
    return program;
}
