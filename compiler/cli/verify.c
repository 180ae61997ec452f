/* Chooses the variants, gathers the trials, and finds how each variant's outputs compare. */
#include "cli/verify.h"

#include "base/progress.h"
#include "base/refusal.h"
#include "base/text.h"
#include "cli/board.h"
#include "cli/findings.h"

#include <string.h>

/* NULL stands for whichever variant the generated code chooses. */
typedef LIST(const Variant *) VariantList;
typedef LIST(VariantFinding *) SkippedList;

static VariantList choose_variants(const Program *program, const VerifyOptions *options, SkippedList *skipped) {
    const Target *target = program->target;
    const Variant *only = options->variant ? variant_named(target, options->variant) : NULL;
    VariantList chosen = {0};
    if (board_for(target))
        board_require_tools(options);
    if (options->runner.count || board_for(target) || target->is_gpu || is_webassembly(target)) {
        PUSH(chosen, target->variant_count == 1 ? target->variants[0] : only);
        return chosen;
    }
    /* The plainest variant comes last, and builds fastest. */
    for (int i = target->variant_count - 1; i >= 0; i--) {
        const Variant *variant = target->variants[i];
        if (only && variant != only)
            continue;
        VariantFinding finding = {variant->name};
        if (!variant_runs_here(variant))
            finding.skipped = "this machine cannot run it";
        else if (chosen.count && !program->is_vectorised)
            finding.skipped = arena_format("it has the kernels of %s", chosen.items[0]->name);
        if (finding.skipped)
            PUSH(*skipped, arena_copy(&finding, sizeof finding));
        else
            PUSH(chosen, variant);
    }
    if (!chosen.count)
        refuse("this machine cannot run %s; an emulator can, with --runner and a matching --cc",
               only ? only->name : target->name);
    return chosen;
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

static Findings gather_trials(Reference *reference, const VerifyOptions *options) {
    const Graph *graph = reference->compiled;
    Findings findings = {options, reference};
    findings.trials =
        options->data ? read_trials(reference, options->data, options->seed) : draw_trials(reference, options->seed);
    onnxruntime_close(&reference->runtime);
    if (!options->data && findings.trials.count > 1)
        FOR_EACH (Port, port, graph->output_ports)
            if (!ever_varies(findings.trials, port->first))
                PUSH(findings.unvarying, port->name);
    return findings;
}

static OutputFinding *worst_of(const Harness *harness, const Outcome *outcomes, int output) {
    OutputFinding *worst = NEW(OutputFinding);
    worst->name = harness->program->graph->output_names.items[output];
    for (int i = 0; i < harness->trials.count; i++) {
        const Trial *trial = harness->trials.items[i];
        if (outcomes[i].status != STATUS_OK ||
            is_placeholder(harness->program->graph->output_ports, trial->expected, output))
            continue;
        Comparison here =
            compare_arrays(&outcomes[i].outputs[output], &trial->expected[output], harness->options->tolerance);
        /* A step that follows a difference only inherits it. */
        if (!worst->trial || (is_worse(here, worst->comparison) && !(trial->continues && worst->comparison.difference)))
            *worst = (OutputFinding){worst->name, trial, here};
    }
    return worst;
}

static VariantFinding *check_variant(const Harness *harness, const Variant *variant, Reference *reference) {
    bool excuses_capacity = !harness->options->data && reference->choice == REFERENCE_ONNXRUNTIME;
    VariantFinding *finding = NEW(VariantFinding);
    *finding = (VariantFinding){variant ? variant->name : harness->program->target->name, .agrees = true};
    refusal_set_place(finding->name);
    Outcome *outcomes = harness_run(harness, variant);
    for (int i = 0; i < harness->trials.count; i++) {
        Trial *trial = harness->trials.items[i];
        /* The state that this one expects was never made. */
        if (i && trial->continues && outcomes[i - 1].status != STATUS_OK)
            outcomes[i].status = outcomes[i - 1].status;
        StatusFinding failed = {trial, outcomes[i].status, excuses_capacity && outcomes[i].status == STATUS_CAPACITY};
        if (failed.status != STATUS_OK)
            PUSH(finding->statuses, arena_copy(&failed, sizeof failed));
        else
            reference_reconsider(reference, trial, outcomes[i].outputs, harness->options->tolerance);
        finding->agrees &= failed.status == STATUS_OK || failed.is_excused;
    }
    if (finding->statuses.count == harness->trials.count && finding->agrees)
        refuse("every seeded input exceeds a capacity; raise --capacity, or give real inputs with --data");
    refusal_set_place(NULL);
    for (int i = 0; i < harness->program->outputs.count; i++) {
        OutputFinding *worst = worst_of(harness, outcomes, i);
        if (worst->trial)
            PUSH(finding->outputs, worst);
        finding->agrees &= !worst->comparison.difference;
    }
    return finding;
}

void verify_program(const Program *program, const VerifyOptions *options, bool as_json) {
    refusal_set_status(EXIT_NOT_COMPARED);
    /* So that the report and the messages keep their order in a shared log. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    SkippedList skipped = {0};
    VariantList variants = choose_variants(program, options, &skipped);
    Reference reference = {program->graph, options->reference};
    progress_step("find the expected outputs");
    Findings findings = gather_trials(&reference, options);
    progress_pause();
    if (!as_json)
        print_trials(&findings);

    Harness harness = harness_prepare(program, findings.trials, options);
    TextList differing = {0};
    FOR_EACH (const Variant, variant, variants) {
        VariantFinding *finding = check_variant(&harness, variant, &reference);
        PUSH(findings.variants, finding);
        if (!as_json)
            print_variant(finding);
        if (!finding->agrees)
            PUSH(differing, finding->name);
        FOR_EACH (OutputFinding, output, finding->outputs)
            if (output->comparison.difference && !findings.parting.text)
                findings.parting = find_parting(&harness, variant, output->trial);
    }
    FOR_EACH (VariantFinding, finding, skipped) {
        PUSH(findings.variants, finding);
        if (!as_json)
            print_variant(finding);
    }
    if (as_json)
        print_findings_as_json(&findings);
    else
        print_conclusion(&findings);
    refusal_set_status(EXIT_REFUSED);
    if (differing.count)
        refuse("the generated code differs from the reference on %s", text_joined(differing, ", "));
}
