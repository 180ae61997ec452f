#include "cli/self_test.h"

#include "base/refusal.h"
#include "cli/arrays.h"
#include "cli/compare.h"
#include "cli/draw.h"
#include "cli/reference.h"
#include "import/import.h"
#include "passes/passes.h"
#include "runtime/self_test.h"

#include <math.h>
#include <string.h>

enum { STOCK_ELEMENTS = 64, FEWEST_STOCK_ROWS = 2 };

/* How many outputs hold something, and numbers only: empty ones and NaNs would hide a fault. */
static int telling_outputs(const Graph *graph, const Trial *trial) {
    int count = 0;
    for (int i = 0; i < graph->output_names.count; i++) {
        int64_t left = array_count(&trial->expected[i]);
        bool is_empty = left == 0;
        while (left > 0 && isfinite(array_value(&trial->expected[i], left - 1)))
            left--;
        count += !is_empty && left == 0;
    }
    return count;
}

static TestInput whole_input(Array array) {
    if (type_info[array.type].packed_bits) {
        size_t count = (size_t)array_count(&array);
        array = (Array){
            TYPE_UINT8, 1, {(int64_t)packed_size(array.type, count)}, packed_elements(array.type, array.data, count)};
    }
    return (TestInput){array, array};
}

static int distinct_columns(Landmarks landmarks) {
    for (int i = 0; i < landmarks.columns; i++)
        if (landmarks.values[i].count)
            return landmarks.columns;
    return 1;
}

/* The stock is the start of the drawn input, so that each column keeps values that suit it. Returns the new input. */
static Array pick_from_stock(TestInput *input, int number, Array drawn, int64_t columns) {
    int64_t rows = MAX(STOCK_ELEMENTS / columns, FEWEST_STOCK_ROWS), count = array_count(&input->array);
    if (count <= rows * columns)
        return drawn;
    input->columns = columns;
    input->stock = (Array){input->array.type, 1, {rows * columns}, input->array.data};
    size_t size = (size_t)type_info[input->array.type].size;
    char *data = arena_allocate((size_t)count, size);
    for (size_t i = 0; i < (size_t)count; i++)
        memcpy(data + i * size,
               (const char *)input->stock.data +
                   onnxcc_stock_place((uint32_t)number, i, (size_t)rows, (size_t)columns) * size,
               size);
    drawn.data = unpacked_elements(drawn.type, data, (size_t)array_count(&drawn));
    return drawn;
}

/* Returns the trial whose inputs those are. The model may accept only the drawn ones, which are then stored whole. */
static const Trial *shrink_inputs(Reference *reference, const Trial *drawn, TestInput *inputs) {
    const Graph *graph = reference->compiled;
    const Palette *palettes = palettes_for(graph);
    Trial *picked = trial_at(graph, drawn->dimensions);
    picked->seed = drawn->seed;
    for (int i = 0; i < graph->input_names.count; i++) {
        inputs[i] = whole_input(drawn->inputs[i]);
        picked->inputs[i] =
            palettes[i].is_table || palettes[i].is_keys
                ? drawn->inputs[i]
                : pick_from_stock(&inputs[i], i, drawn->inputs[i], distinct_columns(palettes[i].landmarks));
    }
    if (!reference_answer(reference, picked) && telling_outputs(graph, picked) >= telling_outputs(graph, drawn))
        return picked;
    for (int i = 0; i < graph->input_names.count; i++)
        inputs[i] = whole_input(drawn->inputs[i]);
    return drawn;
}

const SelfTest *prepare_self_test(const Options *options, const Target *target) {
    /* Every target gives the same integers as this pass, and the later passes are among the things under test. */
    Graph *graph = import_model(options);
    graph->origin = NULL;
    keep_integers(graph, target);
    graph_tidy(graph);
    Reference reference = {graph, REFERENCE_BUILTIN, "the built-in evaluator", .wants_one_trial = true, .plain = graph};
    const char *place = refusal_set_place("--self-test");
    TrialList trials = draw_trials(&reference, 0);
    refusal_set_place(place);

    /* The first are the smallest. */
    const Trial *trial = trials.items[0];
    FOR_EACH (Trial, other, trials)
        if (telling_outputs(graph, other) > telling_outputs(graph, trial))
            trial = other;
    SelfTest test = {trial->dimensions, trial->seed, NEW_ARRAY(TestInput, graph->input_names.count),
                     NEW_ARRAY(TestOutput, graph->output_names.count)};
    trial = shrink_inputs(&reference, trial, test.inputs);
    for (int i = 0; i < graph->output_names.count; i++) {
        const Array *answer = &trial->expected[i];
        test.outputs[i] = (TestOutput){*answer, compare_arrays(answer, answer, (Tolerance){-1, -1}).allowed};
    }
    return arena_copy(&test, sizeof test);
}
