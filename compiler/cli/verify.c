/* Chooses the variants, gathers the trials, and reports how each variant's outputs compare. */
#include "cli/verify.h"

#include "base/refusal.h"
#include "base/text.h"
#include "cli/compare.h"
#include "cli/harness.h"

#include <stdio.h>
#include <string.h>

/* NULL stands for whichever variant the generated code chooses. */
typedef LIST(const Variant *) VariantList;

static const Variant *named_variant(const Target *target, const char *name) {
    const char *names = "";
    for (int i = 0; i < target->variant_count; i++) {
        if (strcmp(target->variants[i]->name, name) == 0)
            return target->variants[i];
        names = arena_format("%s%s%s", names, i ? ", " : "", target->variants[i]->name);
    }
    stop(EXIT_USAGE, "--variant %s: the variants of the target %s are %s", name, target->name, names);
}

static VariantList choose_variants(const Program *program, const VerifyOptions *options, TextList *skipped) {
    const Target *target = program->target;
    const Variant *only = options->variant ? named_variant(target, options->variant) : NULL;
    VariantList chosen = {0};
    if (options->runner.count) {
        PUSH(chosen, target->variant_count == 1 ? target->variants[0] : only);
        return chosen;
    }
    /* The plainest variant comes last, and builds fastest. */
    for (int i = target->variant_count - 1; i >= 0; i--) {
        const Variant *variant = target->variants[i];
        if (only && variant != only)
            continue;
        if (!variant_runs_here(variant))
            PUSH(*skipped, arena_format("%s: skipped, this machine cannot run it", variant->name));
        else if (chosen.count && !program->is_vectorised)
            PUSH(*skipped, arena_format("%s: skipped, it has the kernels of %s", variant->name, chosen.items[0]->name));
        else
            PUSH(chosen, variant);
    }
    if (!chosen.count)
        refuse("this machine cannot run %s; an emulator can, with --runner and a matching --cc",
               only ? only->name : target->name);
    return chosen;
}

static TrialList given_trials(Reference *reference, const char *folder, uint32_t seed) {
    TrialList trials = read_trials(reference, folder, seed);
    bool has_answers = false;
    FOR_EACH (Trial, trial, trials)
        has_answers |= trial->has_given_answers;
    printf("inputs: %d %s from %s\n", trials.count, trials.count == 1 ? "set" : "sets", text_printable(folder));
    if (has_answers)
        printf("reference: the expected outputs in %s\n", text_printable(folder));
    if (reference->plain)
        printf("reference: the built-in evaluator%s\n", has_answers ? ", for the outputs that are not there" : "");
    return trials;
}

/* Sizes may differ between trials, so it counts as the same if it only repeats the first that is not empty. */
static bool ever_varies(TrialList trials, int output) {
    const Array *first = NULL;
    FOR_EACH (Trial, trial, trials) {
        const Array *array = &trial->expected[output];
        if (!first && array_count(array))
            first = array;
        for (int64_t position = array_count(array) - 1; first && position >= 0; position--)
            if (!is_same_element(array, position, first, position % array_count(first)))
                return true;
    }
    return false;
}

static TrialList seeded_trials(Reference *reference, uint32_t seed) {
    const Graph *graph = reference->compiled;
    TrialList trials = draw_trials(reference, seed);
    printf("inputs: %d drawn with seed %u\n", trials.count, (unsigned)seed);
    if (graph->dimensions.count)
        FOR_EACH (Trial, trial, trials)
            printf("  %s\n", trial->label);
    puts("reference: the built-in evaluator");
    for (int i = 0; trials.count > 1 && i < graph->output_names.count; i++)
        if (!ever_varies(trials, i))
            printf("note: output '%s' never varies over these inputs, so they say little about it\n",
                   text_printable(graph->output_names.items[i]));
    return trials;
}

static bool report_output(GString *report, const Harness *harness, const Outcome *outcomes, int output) {
    Comparison worst = {0};
    const Trial *worst_trial = NULL;
    for (int i = 0; i < harness->trials.count; i++) {
        const Trial *trial = harness->trials.items[i];
        if (outcomes[i].status != STATUS_OK)
            continue;
        Comparison here =
            compare_arrays(&outcomes[i].outputs[output], &trial->expected[output], harness->options->tolerance);
        if (!worst_trial || is_worse(here, worst)) {
            worst = here;
            worst_trial = trial;
        }
    }
    const char *name = text_printable(harness->program->graph->output_names.items[output]);
    if (worst_trial && worst.difference)
        g_string_append_printf(report, "  %s: in %s: %s\n", name, worst_trial->label, worst.difference);
    else if (worst_trial)
        g_string_append_printf(report, "  %s: error %.3g, allowed %.3g\n", name, worst.error, worst.allowed);
    return !worst.difference;
}

static bool check_variant(const Harness *harness, const Variant *variant, const char *name) {
    refusal_set_place(name);
    const Outcome *outcomes = harness_run(harness, variant);
    refusal_set_place(NULL);
    GString *report = g_string_new(NULL);
    for (int i = 0; i < harness->trials.count; i++)
        if (outcomes[i].status != STATUS_OK)
            g_string_append_printf(report, "  in %s: returned a status instead of outputs: %s\n",
                                   harness->trials.items[i]->label, status_info[outcomes[i].status].text);
    bool agrees = !report->len;
    for (int i = 0; i < harness->program->graph->output_names.count; i++)
        agrees &= report_output(report, harness, outcomes, i);
    printf("%s: %s\n%s", name, agrees ? "agrees" : "differs", arena_take(report));
    return agrees;
}

void verify_program(const Program *program, const VerifyOptions *options) {
    refusal_set_status(EXIT_NOT_COMPARED);
    /* So that the report and the messages keep their order in a shared log. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    TextList skipped = {0};
    VariantList variants = choose_variants(program, options, &skipped);
    Reference reference = {.compiled = program->graph};
    TrialList trials = options->data ? given_trials(&reference, options->data, options->seed)
                                     : seeded_trials(&reference, options->seed);
    Harness harness = harness_prepare(program, trials, options);
    const char *differing = "";
    FOR_EACH (const Variant, variant, variants) {
        const char *name = variant ? variant->name : program->target->name;
        if (!check_variant(&harness, variant, name))
            differing = arena_format("%s%s%s", differing, *differing ? ", " : "", name);
    }
    FOR_EACH (const char, line, skipped)
        puts(line);
    refusal_set_status(EXIT_REFUSED);
    if (*differing)
        refuse("the generated code differs from the reference on %s", differing);
}
