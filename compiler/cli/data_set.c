/* Reads the trials of verify --data. A set is a folder of input_N.pb and output_N.pb, or of .npy files that are named
   after the tensors. */
#include "cli/trial.h"

#include "base/refusal.h"
#include "base/text.h"
#include "import/npy.h"
#include "import/import.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *numbered_path(const char *folder, const char *kind, int position) {
    return arena_format("%s/%s_%d.pb", folder, kind, position);
}

static const char *named_path(const char *folder, const char *tensor) {
    return arena_format("%s/%s.npy", folder, g_strdelimit(arena_format("%s", tensor), "/", '_'));
}

static void read_arrays(const char *folder, const char *kind, TextList names, Array *arrays) {
    for (int i = 0; i < names.count; i++) {
        const char *numbered = numbered_path(folder, kind, i), *named = named_path(folder, names.items[i]);
        if (g_file_test(numbered, G_FILE_TEST_EXISTS))
            arrays[i] = import_tensor_file(numbered);
        else if (g_file_test(named, G_FILE_TEST_EXISTS))
            arrays[i] = read_npy(named);
    }
    const char *extra = numbered_path(folder, kind, names.count);
    if (g_file_test(extra, G_FILE_TEST_EXISTS))
        refuse("%s is one %s too many: the model has %d", extra, kind, names.count);
}

static bool has_shape(const Array *array, Tuple shape, const int64_t *dimensions) {
    for (int i = 0; i < shape.rank; i++)
        if (array->extents[i] != evaluate_index(shape.at[i], dimensions))
            return false;
    return true;
}

/* The inputs' extents give the dimensions. The first to mention one decides, and the others are held to it. */
static void find_dimensions(const Graph *graph, Trial *trial, const char *folder) {
    bool *is_known = NEW_ARRAY(bool, graph->dimensions.count);
    for (int i = 0; i < graph->input_names.count; i++) {
        const Tensor *input = graph->main->parameters.items[i];
        const Array *array = &trial->inputs[i];
        const char *name = graph->input_names.items[i];
        if (array->type == TYPE_NONE)
            refuse("input '%s' has no data: expected %s or %s", name, numbered_path(folder, "input", i),
                   named_path(folder, name));
        bool is_alike = array->type == input->type && array->rank == input->shape.rank;
        for (int place = 0; is_alike && place < array->rank; place++) {
            Expression *open = input->shape.at[place];
            int position = POSITION(graph->dimensions, open);
            if (position < 0 || is_known[position])
                continue;
            if (array->extents[place] < open->minimum || array->extents[place] > open->maximum)
                refuse("%s: input '%s' is %s, but %s must be from %" PRId64 " to %" PRId64, folder, name,
                       array_text(array), open->name, open->minimum, open->maximum);
            trial->dimensions[position] = array->extents[place];
            is_known[position] = true;
        }
        if (!is_alike || !has_shape(array, input->shape, trial->dimensions))
            refuse("%s: input '%s' is %s, but the model takes %s %s", folder, name, array_text(array),
                   type_info[input->type].name, tuple_text(input->shape));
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
    read_arrays(folder, "input", graph->input_names, trial->inputs);
    read_arrays(folder, "output", graph->output_names, trial->expected);
    if (before && lacks_a_state(graph, trial))
        trial_continue(trial, before, graph);
    find_dimensions(graph, trial, folder);
    for (int i = 0; i < graph->output_names.count; i++)
        trial->has_given_answers |= trial->expected[i].type != TYPE_NONE;
    Status status = trial_answer(trial, reference);
    if (status != STATUS_OK)
        refuse("%s: the reference rejects these inputs: %s", trial->label, status_info[status].text);
    return trial;
}

/* Shorter first, so that set 10 comes after set 9. */
static int compare_paths(const void *first, const void *second) {
    const char *a = *(const char *const *)first, *b = *(const char *const *)second;
    return strlen(a) != strlen(b) ? (int)strlen(a) - (int)strlen(b) : strcmp(a, b);
}

TrialList read_trials(Reference *reference, const char *folder, uint32_t seed) {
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
