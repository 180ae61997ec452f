#include "schedule/storage.h"

#include "ir/bounds.h"
#include "ir/call.h"
#include "ir/evaluate.h"
#include "ir/layout.h"
#include "ir/tensor.h"
#include "ir/walk.h"

Buffer *new_buffer(Program *program, BufferKind kind, Type type, Expression *count) {
    Buffer *buffer = NEW(Buffer);
    *buffer = (Buffer){.kind = kind, .type = type, .number = program->buffers.count, .count = count};
    PUSH(program->buffers, buffer);
    return buffer;
}

/* The bounds of several found sizes multiply to far more than is ever used. Such a tensor gets this many elements for
   each unit of capacity, or as many as the largest of the others. */
enum { ELEMENTS_PER_CAPACITY = 1024 };

/* Step by step, so that it cannot overflow. */
static Expression *limited_product(Tuple extents, Expression *limit) {
    Expression *product = integer(1);
    for (int i = 0; i < extents.rank; i++)
        product = minimum(multiply(product, extents.at[i]), limit);
    return product;
}

static Expression *room_for(const StorageMap *map, Tuple extents) {
    bool is_limited = has_several_sizes(extents);
    for (int i = 0; i < extents.rank; i++)
        extents.at[i] = capacity_of(extents.at[i]);
    return is_limited ? limited_product(extents, map->most_elements) : tuple_product(extents);
}

static Expression *has_at_most(Tuple shape, Expression *limit) {
    return less_equal(limited_product(shape, plus(limit, 1)), limit);
}

void check_room(StorageMap *map, Block *block, Tuple shape) {
    if (!has_several_sizes(shape))
        return;
    /* An empty tensor takes no room, but kernels still multiply its other extents. */
    Tuple filled = shape;
    for (int i = 0; i < shape.rank; i++)
        filled.at[i] = maximum(shape.at[i], integer(1));
    Expression *fits = has_at_most(filled, maximum(map->most_elements, integer(MAXIMUM_EXTENT / 2)));
    block_fail_unless(block, both(has_at_most(shape, map->most_elements), fits), STATUS_CAPACITY);
}

static Expression *most_elements(const StorageMap *map, TensorList all) {
    int64_t capacity = DEFAULT_CAPACITY;
    FOR_EACH (CapacityOption, option, map->program->graph->options->capacities)
        capacity = MAX(capacity, option->count);
    Expression *most = integer(graph_scaled_capacity(map->program->graph, capacity) * ELEMENTS_PER_CAPACITY);
    bool is_needed = false;
    FOR_EACH (Tensor, tensor, all)
        is_needed = is_needed || has_several_sizes(tensor->shape);
    FOR_EACH (Tensor, tensor, all)
        if (is_needed && !has_several_sizes(tensor->shape) &&
            (tensor->kind == TENSOR_PARAMETER || tuple_is_constant(tensor->shape)))
            most = maximum(most, room_for(map, tensor->shape));
    return most;
}

int64_t window_rows(const Group *group, Strip strip) {
    return strip.scale * (group->rows - 1) + strip.high - strip.low + 1;
}

static Tuple held_extents(const Tensor *tensor) {
    Tuple extents = held_shape(tensor);
    const Group *group = tensor->group;
    if (group && group->sink != tensor) {
        Strip strip = group->strips[POSITION(group->members, tensor)];
        extents.at[strip.axis] = integer(window_rows(group, strip));
        if (group->by_batch)
            extents.at[strip.batch_axis] = integer(1);
    }
    return extents;
}

/* Planes that lie an even number of cache lines apart would compete for a few places in each cache. */
static int64_t gap_between_planes(const Tensor *tensor, Tuple extents) {
    int64_t line = WORKSPACE_ALIGNMENT / type_info[tensor->type].size;
    Expression *plane = tuple_product(tuple_slice(in_stored_order(tensor, extents), tensor->plane_axes, extents.rank));
    return tensor->plane_axes && is_value(modulo(plane, integer(2 * line)), 0) ? line : 0;
}

Expression *storage_position(const Tensor *tensor, const Storage *storage, Tuple index) {
    Tuple extents = in_stored_order(tensor, storage->extents);
    Expression *plane =
        flatten_index(tuple_slice(index, 0, tensor->plane_axes), tuple_slice(extents, 0, tensor->plane_axes));
    return add(add(storage->start, flatten_index(index, extents)),
               times(plane, gap_between_planes(tensor, storage->extents)));
}

static Storage *assign(StorageMap *map, Tensor *tensor, Buffer *buffer) {
    Storage *storage = NEW(Storage);
    *storage = (Storage){buffer, held_extents(tensor), .start = integer(0)};
    g_hash_table_insert(map->by_tensor, tensor, storage);
    return storage;
}

static Storage *assign_new(StorageMap *map, Tensor *tensor, BufferKind kind) {
    Tuple extents = held_extents(tensor), planes = tuple_slice(in_stored_order(tensor, extents), 0, tensor->plane_axes);
    Expression *gaps = times(tuple_product(planes), gap_between_planes(tensor, extents));
    Buffer *buffer = new_buffer(map->program, kind, tensor->type, add(room_for(map, extents), gaps));
    buffer->tensor = tensor;
    return assign(map, tensor, buffer);
}

Storage *storage_of(StorageMap *map, Tensor *tensor) {
    Storage *storage = g_hash_table_lookup(map->by_tensor, tensor);
    if (storage)
        return storage;
    if (tensor->host)
        return assign(map, tensor, storage_of(map, outer_host(tensor))->buffer);
    if (tensor->overwrites) {
        Buffer *taken = storage_of(map, tensor->overwrites)->buffer;
        /* A map reads and writes in one kernel, whose pointers must not alias. */
        if (!tensor->group)
            return assign(map, tensor, taken);
        storage = assign_new(map, tensor, BUFFER_WORKSPACE);
        storage->buffer->overwrites = taken;
        return storage;
    }
    if (tensor->is_constant) {
        tensor_data(tensor);
        map->program->weight_bytes += tensor_count(tensor) * type_info[tensor->type].size;
    }
    return assign_new(map, tensor, tensor->is_constant ? BUFFER_WEIGHTS : BUFFER_WORKSPACE);
}

void storage_share(Storage *storage, Expression *part) {
    Buffer *buffer = storage->buffer;
    if (is_constant(part))
        return;
    /* Whole cache lines, so that threads never write to the same one. */
    if (!storage->is_shared)
        buffer->count = multiply(
            times(ceiling_divide(buffer->count, integer(WORKSPACE_ALIGNMENT)), WORKSPACE_ALIGNMENT), part->operands[0]);
    storage->is_shared = true;
    storage->start = multiply(part, floor_divide(buffer->count, part->operands[0]));
}

/* Both branches write one buffer, and a loop's values start and end in its parameters. */
static void share_with_regions(StorageMap *map, Tensor *owner) {
    bool is_loop = owner->kind == TENSOR_LOOP;
    TensorList shared = is_loop ? owner->regions[0]->parameters : owner->regions[0]->results;
    for (int i = 0; i < shared.count; i++) {
        Tensor *other = is_loop ? owner->operands.items[i] : owner->regions[1]->results.items[i];
        Buffer *buffer = assign_new(map, shared.items[i], BUFFER_WORKSPACE)->buffer;
        buffer->count = maximum(buffer->count, room_for(map, other->shape));
        assign(map, other, buffer);
    }
    FOR_EACH (Tensor, result, owner->users)
        if (result->axis < shared.count)
            assign(map, result, storage_of(map, shared.items[result->axis])->buffer);
}

/* A packed tensor has two buffers: the caller's bytes, and its elements in the workspace. */
static void add_argument(StorageMap *map, Tensor *tensor, BufferKind kind, BufferList *list) {
    int bits = type_info[tensor->type].packed_bits;
    Buffer *buffer = assign_new(map, tensor, bits ? BUFFER_WORKSPACE : kind)->buffer;
    if (bits) {
        buffer = new_buffer(map->program, kind, TYPE_UINT8, ceiling_divide(times(buffer->count, bits), integer(8)));
        buffer->tensor = tensor;
    }
    buffer->argument = list->count;
    PUSH(*list, buffer);
}

void storage_begin(StorageMap *map, Program *program, TensorList all) {
    *map = (StorageMap){program, arena_watch(g_hash_table_new(NULL, NULL), WATCH_KEEPS)};
    const Region *main = program->graph->main;
    map->most_elements = most_elements(map, all);
    FOR_EACH (Tensor, input, main->parameters)
        add_argument(map, input, BUFFER_INPUT, &program->inputs);
    FOR_EACH (Tensor, output, main->results)
        if (output->updates)
            PUSH(program->outputs, storage_of(map, output->updates)->buffer);
        else
            add_argument(map, output, BUFFER_OUTPUT, &program->outputs);
    FOR_EACH (Tensor, tensor, all)
        if (tensor->regions[0])
            share_with_regions(map, tensor);
        else if (call_makes_text(tensor) && !map->text_heap)

            map->text_heap =
                new_buffer(program, BUFFER_WORKSPACE, TYPE_INDEX, integer(3 + graph_text_capacity(program->graph) / 8));
}

Expression *storage_element(StorageMap *map, Tensor *tensor, Tuple index) {
    Tensor *owner = storage_owner(tensor, &index);
    const Storage *storage = storage_of(map, owner);
    for (int i = 0; i < storage->origin.rank; i++)
        index.at[i] = subtract(index.at[i], storage->origin.at[i]);
    return read_buffer(storage->buffer, storage_position(owner, storage, in_stored_order(owner, index)));
}

typedef struct Lowering {
    StorageMap *map;
    Rewriting rewrite; /* shared, or a chain of gathers that each use the last one twice takes exponential time */
} Lowering;

static Expression *lower_load(Expression *expression, void *context) {
    if (expression->operation != OP_LOAD)
        return expression->uses & (USES_DATA | USES_WEIGHTS) ? NULL : expression;
    Lowering *lowering = context;
    Tuple index = load_index(expression);
    for (int i = 0; i < index.rank; i++)
        index.at[i] = rewrite_apply(&lowering->rewrite, index.at[i]);
    return storage_element(lowering->map, expression->tensor, index);
}

Expression *storage_lower(StorageMap *map, Expression *formula) {
    Lowering lowering = {map, {lower_load, &lowering}};
    return rewrite_apply(&lowering.rewrite, formula);
}
