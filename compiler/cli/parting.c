/* Compiles the model again with every node's outputs as its own, and compares them in running order. That happens in a
   child, since this model may be refused or run out of memory. */
#include "cli/parting.h"

#include "base/refusal.h"
#include "cli/compare.h"
#include "cli/pipeline.h"
#include "cli/reference.h"
#include "cli/wire.h"
#include "import/import.h"

typedef struct Search {
    const Harness *harness;
    const Variant *variant;
    const Trial *trial;
} Search;

static Parting compare_nodes(const Search *search) {
    const Program *original = search->harness->program;
    const VerifyOptions *options = search->harness->options;
    TextList names = {0}, nodes = {0};
    FOR_EACH (Computed, computed, original->graph->computed)
        if (computed->is_tensor) {
            PUSH(names, computed->name);
            PUSH(nodes, computed->node);
        }
    if (!names.count)
        return (Parting){.text = "no node computes a tensor"};
    Options *keeping_all = arena_copy(options_returning(original->graph->options, names), sizeof(Options));
    keeping_all->most_ram = 0;
    const Program *program = compile_graph(import_model(keeping_all), original->target);
    Trial *trial = trial_moved(search->trial, original->graph, program->graph);
    Reference reference = {program->graph, options->reference};
    const char *rejection = reference_answer(&reference, trial);
    onnxruntime_close(&reference.runtime);
    if (rejection)
        return (Parting){.text = arena_format("%s rejects the inputs: %s", reference.name, rejection)};

    Harness harness = harness_prepare(program, (TrialList){&trial, 1}, options);
    const Outcome *outcome = harness_run(&harness, search->variant);
    if (outcome->status != STATUS_OK)
        return (Parting){.text = status_info[outcome->status].text};
    for (int i = 0; i < names.count; i++) {
        Comparison found = compare_arrays(&outcome->outputs[i], &trial->expected[i], options->tolerance);
        bool quantizes = g_regex_match_simple("^(Q(uantize)?Linear|QGemm|DynamicQuantizeLinear)", nodes.items[i], 0, 0);
        if (found.difference)
            return (Parting){nodes.items[i], names.items[i],
                             arena_format("against %s, %s", reference.name, found.difference),
                             quantizes && !type_is_real(outcome->outputs[i].type) && found.error == 1};
    }
    return (Parting){
        .text = arena_format("every node agrees with %s once all their outputs are kept, so %sthe "
                             "difference comes from optimising across nodes",
                             reference.name,
                             search->trial->has_given_answers ? "the given outputs are not its own, or " : "")};
}

static void search_in_child(FILE *questions G_GNUC_UNUSED, FILE *answers, const void *search) {
    refusal_set_place("looking for the first node that differs");
    Parting parting = compare_nodes(search);
    write_text(answers, parting.node ? parting.node : "");
    write_text(answers, parting.node ? parting.tensor : "");
    write_text(answers, parting.text);
    write_text(answers, parting.is_one_step ? "one step" : "");
}

Parting find_parting(const Harness *harness, const Variant *variant, const Trial *trial) {
    Child child = child_start(search_in_child, &(Search){harness, variant, trial});
    const char *node = read_text(child.answers), *tensor = read_text(child.answers), *text = read_text(child.answers);
    bool is_one_step = *read_text(child.answers);
    child_finish(child);
    return *node ? (Parting){node, tensor, text, is_one_step} : (Parting){.text = *text ? text : "the search failed"};
}
