/* Prints the report of onnxcc verify. */
#include "cli/findings.h"

#include "base/text.h"
#include "cli/json.h"

static bool has_given_answers(TrialList trials) {
    FOR_EACH (Trial, trial, trials)
        if (trial->has_given_answers)
            return true;
    return false;
}

void print_trials(const Findings *findings) {
    const Reference *reference = findings->reference;
    const char *folder = findings->options->data;
    TrialList trials = findings->trials;
    if (folder)
        printf("inputs: %d %s from %s\n", trials.count, trials.count == 1 ? "set" : "sets", text_printable(folder));
    else
        printf("inputs: %d drawn with seed %u\n", trials.count, (unsigned)findings->options->seed);
    if (!folder && reference->compiled->dimensions.count)
        FOR_EACH (Trial, trial, trials)
            printf("  %s\n", trial->label);
    if (has_given_answers(trials))
        printf("reference: the expected outputs in %s\n", text_printable(folder));
    if (reference->name)
        printf("reference: %s%s\n", text_printable(reference->name),
               has_given_answers(trials) ? ", for the outputs that are not there" : "");
    if (reference->excuse)
        printf("note: %s\n", text_printable(reference->excuse));
    FOR_EACH (const char, output, findings->unvarying)
        printf("note: output '%s' never varies over these inputs, so they say little about it\n",
               text_printable(output));
}

void print_variant(const VariantFinding *variant) {
    if (variant->skipped)
        printf("%s: skipped, %s\n", variant->name, variant->skipped);
    else
        printf("%s: %s\n", variant->name, variant->agrees ? "agrees" : "differs");
    FOR_EACH (StatusFinding, failed, variant->statuses)
        printf("  in %s: %s: %s\n", failed->trial->label,
               failed->is_excused ? "not compared" : "returned a status instead of outputs",
               status_info[failed->status].text);
    FOR_EACH (OutputFinding, output, variant->outputs)
        if (output->comparison.difference)
            printf("  %s: in %s: %s\n", text_printable(output->name), output->trial->label,
                   output->comparison.difference);
        else
            printf("  %s: error %.3g, allowed %.3g\n", text_printable(output->name), output->comparison.error,
                   output->comparison.allowed);
}

void print_conclusion(const Findings *findings) {
    FOR_EACH (Trial, trial, findings->reference->reconsidered)
        printf("note: %s is compared with ONNX Runtime's integer kernels, since its own float sums round otherwise\n",
               trial->label);
    Parting parting = findings->parting;
    if (!parting.text)
        return;
    puts(text_printable(parting.node ? arena_format("first node that differs: %s, in its output '%s': %s", parting.node,
                                                    parting.tensor, parting.text)
                                     : arena_format("first node that differs: not found: %s", parting.text)));
    if (parting.is_one_step)
        puts("note: that is one step in a quantized tensor. Correct implementations round a few values near a tie "
             "differently, and later layers magnify such steps, so this alone shows no fault");
}

static json_t *variant_json(const VariantFinding *variant) {
    if (variant->skipped)
        return json_pack("{ss ss ss}", "name", variant->name, "result", "skipped", "reason", variant->skipped);
    json_t *outputs = json_array(), *statuses = json_array();
    FOR_EACH (OutputFinding, output, variant->outputs)
        json_array_append_new(outputs,
                              json_pack("{so sb so so so so}", "name", json_text(output->name), "agrees",
                                        !output->comparison.difference, "trial", json_text(output->trial->label),
                                        "error", json_amount(output->comparison.error), "allowed",
                                        json_amount(output->comparison.allowed), "difference",
                                        json_text(output->comparison.difference)));
    FOR_EACH (StatusFinding, failed, variant->statuses)
        json_array_append_new(statuses, json_pack("{so ss sb}", "trial", json_text(failed->trial->label), "status",
                                                  status_info[failed->status].name, "excused", failed->is_excused));
    return json_pack("{ss ss so so}", "name", variant->name, "result", variant->agrees ? "agrees" : "differs",
                     "outputs", outputs, "statuses", statuses);
}

static json_t *parting_json(Parting parting) {
    return !parting.text
               ? json_null()
               : json_pack("{so so so sb}", "node", json_text(parting.node), "tensor", json_text(parting.tensor),
                           "text", json_text(parting.text), "one_step", parting.is_one_step);
}

void print_findings_as_json(const Findings *findings) {
    json_t *trials = json_array(), *variants = json_array(), *reconsidered = json_array();
    bool agrees = true;
    FOR_EACH (Trial, trial, findings->reference->reconsidered)
        json_array_append_new(reconsidered, json_text(trial->label));
    FOR_EACH (Trial, trial, findings->trials)
        json_array_append_new(trials, json_text(trial->label));
    FOR_EACH (VariantFinding, variant, findings->variants) {
        json_array_append_new(variants, variant_json(variant));
        agrees &= variant->skipped || variant->agrees;
    }
    const Reference *reference = findings->reference;
    const char *kind = !reference->name ? "data" : reference->choice == REFERENCE_BUILTIN ? "builtin" : "onnxruntime";
    print_json(json_pack("{sb s{ss so so so} so so so so}", "agrees", agrees, "reference", "kind", kind, "name",
                         json_text(reference->name), "note", json_text(reference->excuse), "integer_kernels",
                         reconsidered, "trials", trials, "unvarying_outputs", json_texts(findings->unvarying),
                         "variants", variants, "first_difference", parting_json(findings->parting)));
}
