#include "ir/call.h"

#include "base/refusal.h"
#include "ir/evaluate.h"
#include "ir/tensor.h"

_Static_assert(+ONNXCC_BAD_SHAPE == +STATUS_SHAPE && +ONNXCC_BAD_INDEX == +STATUS_INDEX &&
                   +ONNXCC_NO_ROOM == +STATUS_CAPACITY && +ONNXCC_BAD_TEXT == +STATUS_TEXT,
               "routines return statuses");

enum { LONGEST_EMPTY = 1 << 16 };

bool call_makes_text(const Tensor *call) {
    FOR_EACH (Tensor, output, call->outputs)
        if (output->type == TYPE_STRING)
            return true;
    return false;
}

ptrdiff_t *new_text_heap(int64_t capacity) {
    ptrdiff_t *heap = NEW_ARRAY(ptrdiff_t, 3 + capacity / (int64_t)sizeof(ptrdiff_t));
    heap[1] = capacity;
    return heap;
}

static TensorList fold_call(Graph *graph, const Routine *routine, TensorList inputs, Tuple sizes, int room_count,
                            const Room *rooms) {
    const void **given = NEW_ARRAY(const void *, inputs.count);
    void **written = NEW_ARRAY(void *, room_count);
    ptrdiff_t numbers[MAXIMUM_RANK], *heap = NULL;
    for (int i = 0; i < inputs.count; i++)
        given[i] = tensor_data(inputs.items[i]);
    for (int i = 0; i < sizes.rank; i++)
        numbers[i] = sizes.at[i]->value.integer;
    for (int i = 0; i < room_count; i++) {
        int64_t count = tuple_product(rooms[i].shape)->value.integer;
        spend_on_storing((double)count * type_info[rooms[i].type].size);
        written[i] = arena_allocate((size_t)count, (size_t)type_info[rooms[i].type].size);
        if (rooms[i].type == TYPE_STRING && !heap)
            heap = new_text_heap(MAX(graph_text_capacity(graph), DEFAULT_TEXT_CAPACITY));
    }
    int status = routine->function(given, written, numbers, heap);
    if (status != STATUS_OK)
        refuse_shapes("on its constant inputs, %s", status_info[status].text);
    TensorList results = {0};
    for (int i = 0; i < room_count; i++)
        PUSH(results, graph_constant(graph, rooms[i].type, rooms[i].shape, written[i]));
    return results;
}

/* A routine may count through the other extents of an empty tensor. */
static bool is_quick_to_pass(Tuple shape) {
    double count = 1;
    for (int i = 0; i < shape.rank; i++)
        count *= (double)MAX(shape.at[i]->maximum, 1);
    return tuple_is_constant(shape) && (count <= LONGEST_EMPTY || !is_value(tuple_product(shape), 0));
}

void spend_on_rereading(const Tensor *input, Expression *times) {
    if (input->is_constant && is_constant(times))
        spend_on_folding((double)tensor_count(input) * (double)times->value.integer);
}

TensorList graph_call(Graph *graph, const Routine *routine, TensorList inputs, Tuple sizes, int room_count,
                      const Room *rooms) {
    bool is_known = tuple_is_constant(sizes);
    FOR_EACH (Tensor, input, inputs)
        is_known = is_known && input->is_constant && is_quick_to_pass(input->shape);
    for (int i = 0; i < room_count; i++)
        is_known = is_known && is_quick_to_pass(rooms[i].shape);
    if (is_known)
        return fold_call(graph, routine, inputs, sizes, room_count, rooms);

    Tensor *call = tensor_new(
        graph, (Tensor){TENSOR_CALL, .hash = g_str_hash(routine->name), .target = sizes, .routine = routine});
    FOR_EACH (Tensor, input, inputs) {
        Tensor *dense = input;
        /* An input is dense, unless it turns out to be a growing state. */
        if (!input->is_constant && (input->kind != TENSOR_PARAMETER || graph->options->states.count) &&
            input->kind != TENSOR_RESULT) {
            dense = graph_copy(graph, input, graph->current);
            dense->is_result = true;
        }
        PUSH(call->operands, dense);
        call->hash = hash_mix(call->hash, dense->hash);
    }
    for (int i = 0; i < sizes.rank; i++)
        call->hash = hash_mix(call->hash, sizes.at[i]->hash);
    for (int i = 0; i < room_count; i++)
        PUSH(call->outputs, result_of(graph, call, i, rooms[i].type, rooms[i].shape));
    return call->outputs;
}
