/* What trials of every origin share. */
#include "cli/trial.h"

Trial *trial_new(const Graph *graph) {
    Trial *trial = NEW(Trial);
    trial->dimensions = NEW_ARRAY(int64_t, graph->dimensions.count);
    for (int i = 0; i < graph->dimensions.count; i++)
        trial->dimensions[i] = graph->dimensions.items[i]->minimum;
    trial->inputs = NEW_ARRAY(Array, graph->input_names.count);
    trial->expected = NEW_ARRAY(Array, graph->output_names.count);
    return trial;
}

Trial *trial_at(const Graph *graph, const int64_t *dimensions) {
    Trial *trial = trial_new(graph);
    trial->dimensions = arena_copy(dimensions, graph->dimensions.count * sizeof *dimensions);
    return trial;
}

Trial *trial_moved(const Trial *trial, const Graph *from, const Graph *to) {
    Trial *moved = trial_new(to);
    moved->label = trial->label;
    moved->seed = trial->seed;
    for (int i = 0; i < to->input_names.count; i++)
        for (int k = 0; k < from->input_names.count; k++)
            if (g_str_equal(to->input_names.items[i], from->input_names.items[k]))
                moved->inputs[i] = trial->inputs[k];
    for (int i = 0; i < to->dimensions.count; i++)
        for (int k = 0; k < from->dimensions.count; k++)
            if (g_str_equal(to->dimensions.items[i]->name, from->dimensions.items[k]->name))
                moved->dimensions[i] = trial->dimensions[k];
    return moved;
}

const Options *options_returning(const Options *options, TextList names) {
    Options *copy = arena_copy(options, sizeof *options);
    copy->outputs = names;
    copy->states.count = 0;
    copy->dump_after = NULL;
    return copy;
}

void trial_take_dimensions(Trial *trial, const Graph *graph, int input) {
    Tuple shape = graph->main->parameters.items[input]->shape;
    for (int place = 0; place < shape.rank; place++)
        if (CONTAINS(graph->dimensions, shape.at[place]))
            trial->dimensions[POSITION(graph->dimensions, shape.at[place])] = trial->inputs[input].extents[place];
}

bool trial_input_fits(const Trial *trial, const Graph *graph, int input) {
    const Tensor *tensor = graph->main->parameters.items[input];
    Array wanted = array_like(tensor->type, tensor->shape, trial->dimensions);
    return g_str_equal(array_text(&trial->inputs[input]), array_text(&wanted));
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
        trial_take_dimensions(trial, graph, i);
    }
}
