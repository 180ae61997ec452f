/* What trials of every origin share. */
#include "cli/trial.h"

#include "import/import.h"
#include "ir/bounds.h"

Trial *trial_new(const Graph *graph) {
    Trial *trial = NEW(Trial);
    trial->dimensions = NEW_ARRAY(int64_t, graph->dimensions.count);
    trial->inputs = NEW_ARRAY(Array, graph->input_names.count);
    trial->expected = NEW_ARRAY(Array, graph->output_names.count);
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

Array array_like(const Tensor *tensor, const int64_t *dimensions) {
    Array array = {.type = tensor->type, .rank = tensor->shape.rank};
    for (int i = 0; i < array.rank; i++)
        array.extents[i] = evaluate_index(capacity_of(tensor->shape.at[i]), dimensions);
    return array;
}

size_t array_bytes(const Array *array) { return (size_t)array_count(array) * type_info[array->type].size; }

const char *array_text(const Array *array) {
    Tuple shape = {0};
    for (int i = 0; i < array->rank; i++)
        tuple_push(&shape, integer(array->extents[i]));
    return arena_format("%s %s", type_info[array->type].name, tuple_text(shape));
}

double array_value(const Array *array, int64_t position) {
    return scalar_convert(TYPE_DOUBLE, array->type, scalar_read(array->type, array->data, position)).real;
}
