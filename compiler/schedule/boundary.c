#include "schedule/boundary.h"

#include "ir/call.h"
#include "ir/tensor.h"
#include "runtime/packing.h"
#include "schedule/kernel.h"

static const Routine unpack = ROUTINE("packing.h", onnxcc_unpack_bits), pack = ROUTINE("packing.h", onnxcc_pack_bits);

static void convert_packing(Block *block, StorageMap *map, Buffer *argument) {
    Tensor *tensor = argument->tensor;
    const TypeInfo *info = &type_info[tensor->type];
    if (!info->packed_bits)
        return;
    bool is_input = argument->kind == BUFFER_INPUT;
    Statement call = {.routine = is_input ? &unpack : &pack};
    PUSH(call.sizes, tuple_product(tensor->shape));
    PUSH(call.sizes, integer(info->packed_bits));
    PUSH(call.sizes, integer(!info->is_real && info->minimum < 0));
    Buffer *ends[] = {argument, storage_of(map, tensor)->buffer};
    statement_pair(&call, read_buffer(ends[is_input], integer(0)), read_buffer(ends[!is_input], integer(0)));
    schedule_call(block, call, NULL);
}

Block schedule_prologue(StorageMap *map) {
    Block block = {0};
    FOR_EACH (Buffer, input, map->program->inputs)
        convert_packing(&block, map, input);
    if (map->text_heap) {
        block_assign(&block, STATEMENT_ASSIGN, read_buffer(map->text_heap, integer(0)), integer(0));
        block_assign(&block, STATEMENT_ASSIGN, read_buffer(map->text_heap, integer(1)),
                     integer(graph_text_capacity(map->program->graph)));
    }
    return block;
}

/* The state is dense from its last growing axis on, so it is copied in runs of that length. */
static void update_state(Block *block, StorageMap *map, Tensor *next) {
    Tensor *state = next->updates;
    int dense = 0;
    for (int i = 0; state->held && i < state->held->rank; i++)
        dense = state->held->at[i] != state->shape.at[i] ? i : dense;
    Statement *kernel = block_add(block, STATEMENT_KERNEL, NULL);
    block = &kernel->body;
    Tuple index = whole_box(next->shape).start;
    for (int i = 0; i < dense; i++)
        index.at[i] = block_loop(&block, next->shape.at[i]);
    block_copy(block, storage_element(map, state, index), storage_element(map, next, index),
               tuple_product(tuple_slice(next->shape, dense, next->shape.rank)));
}

Block schedule_epilogue(StorageMap *map) {
    Program *program = map->program;
    TensorList results = program->graph->main->results;
    Block block = {0};
    for (int i = 0; i < results.count; i++) {
        Tuple shape = results.items[i]->shape;
        if (results.items[i]->updates)
            update_state(&block, map, results.items[i]);
        else
            convert_packing(&block, map, program->outputs.items[i]);
        for (int k = 0; k < shape.rank; k++) {
            if (!is_found_size(shape.at[k]))
                continue;
            Buffer *buffer = new_buffer(program, BUFFER_OUTPUT, TYPE_INDEX, integer(1));
            buffer->argument = results.count + program->found_sizes.count;
            PUSH(program->found_sizes, shape.at[k]);
            block_assign(&block, STATEMENT_ASSIGN, read_buffer(buffer, integer(0)), shape.at[k]);
        }
    }
    /* Outputs may point into the heap, so it must last to the end. */
    if (map->text_heap)
        block_assign(&block, STATEMENT_ASSIGN, read_buffer(map->text_heap, integer(1)), integer(0));
    return block;
}
