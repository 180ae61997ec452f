/* Chooses the reference, and asks it. */
#include "cli/reference.h"

#include "base/refusal.h"
#include "cli/compare.h"
#include "import/import.h"

static Graph *import_bound_inputs(const Options *options) {
    TextList names = {0};
    FOR_EACH (PairOption, binding, options->bindings)
        PUSH(names, binding->input);
    return names.count ? import_model(options_returning(options, names)) : NULL;
}

static void settle(Reference *reference) {
    const Graph *graph = reference->compiled;
    reference->runtime.graph = graph;
    if (reference->choice != REFERENCE_BUILTIN)
        reference->excuse =
            graph->takes_seed ? "ONNX Runtime draws other random numbers" : onnxruntime_open(&reference->runtime);
    if (reference->excuse && reference->choice == REFERENCE_ONNXRUNTIME)
        refuse("%s; --reference builtin does without it", reference->excuse);
    if (reference->excuse || reference->choice == REFERENCE_BUILTIN) {
        reference->choice = REFERENCE_BUILTIN;
        reference->name = "the built-in evaluator";
        reference->plain = import_model(graph->options);
    } else {
        reference->choice = REFERENCE_ONNXRUNTIME;
        reference->name = reference->runtime.name;
        reference->plain = import_bound_inputs(graph->options);
    }
}

static const char *evaluate(Graph *graph, const Trial *trial, Array *answers) {
    Status status = evaluate_graph(graph, trial->dimensions, trial->seed, trial->inputs, answers);
    return status == STATUS_OK ? NULL : status_info[status].text;
}

static const char *ask_onnxruntime(Reference *reference, const Trial *trial, Array *answers) {
    const Graph *graph = reference->compiled;
    ParcelList inputs = {0}, outputs = {0};
    FOR_EACH (Port, port, graph->input_ports)
        PUSH(inputs, parcel_from(port, trial->inputs));
    Graph *bound = reference->plain;
    if (bound) {
        Array *values = NEW_ARRAY(Array, bound->output_names.count);
        const char *rejection = evaluate(bound, trial_moved(trial, graph, bound), values);
        if (rejection)
            return rejection;
        FOR_EACH (Port, port, bound->output_ports)
            PUSH(inputs, parcel_from(port, values));
    }
    FOR_EACH (Port, port, graph->output_ports)
        PUSH(outputs, arena_copy(&(Parcel){port->name}, sizeof(Parcel)));
    const char *rejection = onnxruntime_run(&reference->runtime, inputs, outputs);
    for (int i = 0; i < outputs.count && !rejection; i++)
        parcel_spread(outputs.items[i], graph->output_ports.items[i], graph->main->results, answers);
    return rejection;
}

const char *reference_answer(Reference *reference, Trial *trial) {
    int count = reference->compiled->output_names.count, unknown = 0;
    for (int i = 0; i < count; i++)
        unknown += trial->expected[i].type == TYPE_NONE;
    if (!unknown)
        return NULL;
    if (!reference->name)
        settle(reference);
    Array *answers = NEW_ARRAY(Array, count);
    const char *rejection = reference->choice == REFERENCE_BUILTIN ? evaluate(reference->plain, trial, answers)
                                                                   : ask_onnxruntime(reference, trial, answers);
    for (int i = 0; i < count && !rejection; i++)
        if (trial->expected[i].type == TYPE_NONE)
            trial->expected[i] = answers[i];
    return rejection;
}

static bool all_agree(const Graph *graph, const Array *ours, const Array *expected, Tolerance tolerance) {
    for (int i = 0; i < graph->output_names.count; i++)
        if (!is_placeholder(graph->output_ports, expected, i) &&
            compare_arrays(&ours[i], &expected[i], tolerance).difference)
            return false;
    return true;
}

void reference_reconsider(Reference *reference, Trial *trial, const Array *ours, Tolerance tolerance) {
    const Graph *graph = reference->compiled;
    bool quantizes = false;
    FOR_EACH (const char, name, graph->operators)
        quantizes = quantizes || g_str_has_suffix(name, "QuantizeLinear");
    if (!quantizes || reference->choice != REFERENCE_ONNXRUNTIME || trial->has_given_answers ||
        CONTAINS(reference->reconsidered, trial) || all_agree(graph, ours, trial->expected, tolerance))
        return;
    Reference second = *reference;
    second.runtime = (OnnxRuntime){graph, .has_integer_kernels = true};
    Array *answers = NEW_ARRAY(Array, graph->output_names.count);
    if (!ask_onnxruntime(&second, trial, answers) && all_agree(graph, ours, answers, tolerance)) {
        trial->expected = answers;
        PUSH(reference->reconsidered, trial);
    }
    onnxruntime_close(&second.runtime);
}
