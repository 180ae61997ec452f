/* Reads the trials of verify --data. A set is a folder of input_N.pb and output_N.pb, or of .npy files that are named
   after the tensors. */
#include "cli/trial.h"

#include "base/refusal.h"
#include "base/text.h"
#include "cli/reference.h"
#include "import/npy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *numbered_path(const char *folder, const char *kind, int position) {
    return arena_format("%s/%s_%d.pb", folder, kind, position);
}

static const char *named_path(const char *folder, const char *tensor) {
    return arena_format("%s/%s.npy", folder, g_strdelimit(text_copy(tensor), "/", '_'));
}

/* Numbered files go by the model's own lists, whatever --bind and --output make of those. */
static void read_arrays(const char *folder, const char *kind, PortList ports, TextList names, TensorList tensors,
                        Array *arrays) {
    FOR_EACH (Port, port, ports) {
        const char *numbered = numbered_path(folder, kind, port->position);
        if (g_file_test(numbered, G_FILE_TEST_EXISTS))
            parcel_spread(read_parcel_file(numbered, port), port, tensors, arrays);
    }
    for (int i = 0; i < names.count; i++) {
        const char *named = named_path(folder, names.items[i]);
        if (arrays[i].type == TYPE_NONE && g_file_test(named, G_FILE_TEST_EXISTS))
            arrays[i] = read_npy(named);
    }
}

static void refuse_extra_file(const char *folder, const char *kind, int count) {
    const char *extra = numbered_path(folder, kind, count);
    if (g_file_test(extra, G_FILE_TEST_EXISTS))
        refuse("%s is one %s too many: the model has %d", extra, kind, count);
}

static bool is_input_extent(const Graph *graph, const Expression *open) {
    FOR_EACH (Tensor, input, graph->main->parameters)
        if (pointer_position(input->shape.at, input->shape.rank, open) >= 0)
            return true;
    return false;
}

/* The inputs' extents give the dimensions. The first to mention one decides, and the others are held to it. */
static void find_dimensions(const Graph *graph, Trial *trial, const char *folder) {
    FOR_EACH (Port, port, graph->input_ports)
        for (int i = port->first; i < port->first + port->count; i++)
            if (trial->inputs[i].type == TYPE_NONE)
                refuse("input '%s' has no data: expected %s or %s", graph->input_names.items[i],
                       numbered_path(folder, "input", port->position), named_path(folder, graph->input_names.items[i]));
    for (int i = graph->input_names.count - 1; i >= 0; i--)
        if (!is_placeholder(graph->input_ports, trial->inputs, i))
            trial_take_dimensions(trial, graph, i);
    for (int i = 0; i < graph->input_names.count; i++) {
        const Tensor *input = graph->main->parameters.items[i];
        const char *name = graph->input_names.items[i];
        if (is_placeholder(graph->input_ports, trial->inputs, i))
            trial->inputs[i] = array_of_zeros(array_like(input->type, input->shape, trial->dimensions));
        const Array *array = &trial->inputs[i];
        if (!trial_input_fits(trial, graph, i))
            refuse("%s: input '%s' is %s, but the model takes %s %s", folder, name, array_text(array),
                   type_info[input->type].name, tuple_text(input->shape));
        for (int place = 0; place < array->rank; place++) {
            const Expression *open = input->shape.at[place];
            if (array->extents[place] < open->minimum || array->extents[place] > open->maximum)
                refuse("%s: input '%s' is %s, but %s must be from %" PRId64 " to %" PRId64, folder, name,
                       array_text(array), open->name, open->minimum, open->maximum);
        }
    }
}

static bool lacks_a_state(const Graph *graph, const Trial *trial) {
    for (int i = 0; i < graph->input_names.count; i++)
        if (trial->inputs[i].type == TYPE_NONE && state_output(graph, i) >= 0)
            return true;
    return false;
}

static Trial *read_trial(Reference *reference, const char *folder, const Trial *before, uint32_t seed) {
    const Graph *graph = reference->compiled;
    Trial *trial = trial_new(graph);
    g_autofree char *name = g_path_get_basename(folder);
    trial->label = text_printable(name);
    trial->seed = seed;
    read_arrays(folder, "input", graph->input_ports, graph->input_names, graph->main->parameters, trial->inputs);
    read_arrays(folder, "output", graph->output_ports, graph->output_names, graph->main->results, trial->expected);
    refuse_extra_file(folder, "input", graph->input_ports.count + graph->options->bindings.count);
    if (!graph->options->outputs.count)
        refuse_extra_file(folder, "output", graph->output_ports.count);
    if (before && lacks_a_state(graph, trial))
        trial_continue(trial, before, graph);
    find_dimensions(graph, trial, folder);
    for (int i = 0; i < graph->output_names.count; i++)
        trial->has_given_answers |= trial->expected[i].type != TYPE_NONE;
    const char *rejection = reference_answer(reference, trial);
    if (rejection)
        refuse("%s: the reference rejects these inputs: %s", trial->label, rejection);
    return trial;
}

/* Shorter first, so that set 10 comes after set 9. */
static int compare_paths(const void *first, const void *second) {
    const char *a = *(const char *const *)first, *b = *(const char *const *)second;
    return strlen(a) != strlen(b) ? (int)strlen(a) - (int)strlen(b) : strcmp(a, b);
}

TrialList read_trials(Reference *reference, const char *folder, uint32_t seed) {
    FOR_EACH (Expression, open, reference->compiled->dimensions)
        if (!is_input_extent(reference->compiled, open))
            refuse("--data cannot give the dimension %s, which only a bound input has; pin it with --dim", open->name);
    GError *error = NULL;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, &error);
    if (!listing)
        refuse("--data: %s", error->message);
    TextList sets = {0};
    for (const char *name; (name = g_dir_read_name(listing));) {
        const char *path = arena_format("%s/%s", folder, name);
        if (g_str_has_prefix(name, "test_data_set_") && g_file_test(path, G_FILE_TEST_IS_DIR))
            PUSH(sets, path);
    }
    if (!sets.count)
        PUSH(sets, folder);
    qsort(sets.items, sets.count, sizeof *sets.items, compare_paths);

    TrialList trials = {0};
    FOR_EACH (const char, set, sets)
        PUSH(trials, read_trial(reference, set, trials.count ? trials.items[trials.count - 1] : NULL, seed));
    return trials;
}
