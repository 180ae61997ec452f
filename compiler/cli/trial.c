/* What trials of every origin share. */
#include "cli/trial.h"

#include "import/import.h"

Trial *trial_new(const Graph *graph) {
    Trial *trial = NEW(Trial);
    trial->dimensions = NEW_ARRAY(int64_t, graph->dimensions.count);
    trial->inputs = NEW_ARRAY(Array, graph->input_names.count);
    trial->expected = NEW_ARRAY(Array, graph->output_names.count);
    return trial;
}

Trial *trial_at(const Graph *graph, const int64_t *dimensions) {
    Trial *trial = trial_new(graph);
    trial->dimensions = arena_copy(dimensions, graph->dimensions.count * sizeof *dimensions);
    return trial;
}

Status trial_answer(Trial *trial, Reference *reference) {
    int count = reference->compiled->output_names.count;
    Array *answers = NULL;
    for (int i = 0; i < count; i++) {
        if (trial->expected[i].type != TYPE_NONE)
            continue;
        if (!reference->plain)
            reference->plain = import_model(reference->compiled->options);
        if (!answers) {
            answers = NEW_ARRAY(Array, count);
            Status status = evaluate_graph(reference->plain, trial->dimensions, trial->seed, trial->inputs, answers);
            if (status != STATUS_OK)
                return status;
        }
        trial->expected[i] = answers[i];
    }
    return STATUS_OK;
}

int state_output(const Graph *graph, int input) {
    for (int i = 0; i < graph->main->results.count; i++)
        if (graph->main->results.items[i]->updates == graph->main->parameters.items[input])
            return i;
    return -1;
}

void trial_continue(Trial *trial, const Trial *before, const Graph *graph) {
    trial->continues = true;
    for (int i = 0; i < graph->input_names.count; i++) {
        int output = state_output(graph, i);
        if (output < 0)
            continue;
        trial->inputs[i] = before->expected[output];
        Tuple shape = graph->main->parameters.items[i]->shape;
        for (int place = 0; place < shape.rank; place++)
            if (CONTAINS(graph->dimensions, shape.at[place]))
                trial->dimensions[POSITION(graph->dimensions, shape.at[place])] = trial->inputs[i].extents[place];
    }
}
