#include "schedule/kernel.h"

#include "ir/layout.h"
#include "ir/tensor.h"
#include "ir/work.h"
#include "schedule/sharing.h"

enum { MOST_FIXED_PIECES = 256 };

static void schedule_in_blocks(Block *block, StorageMap *map, const Variant *variant, Tensor *tensor, Box box) {
    Nest nest = nest_in_blocks(map, tensor, box);
    nest.variant = variant;
    Block *fallback = schedule_blocks(block, nest);
    if (!fallback)
        return;
    BufferList *buffers = &map->program->buffers;
    int known = buffers->count;
    nest = nest_of(map, tensor, box);
    for (int i = known; i < buffers->count; i++)
        buffers->items[i]->is_spare = true;
    nest.variant = variant;
    schedule_small_tiles(fallback, nest);
}

/* The margins, as slabs that do not overlap. The piece in the middle is computed in place. */
static void schedule_margins(Block *block, StorageMap *map, const Variant *variant, Tensor *pad, Box box) {
    for (int i = 0; i < pad->shape.rank; i++) {
        int k = pad->order[i];
        Expression *start = box.start.at[k], *end = add(start, box.count.at[k]);
        Expression *inside = pad->target.at[k], *after = add(inside, pad->operands.items[0]->shape.at[k]);
        if (pad->shape.at[k] == pad->operands.items[0]->shape.at[k])
            continue;
        Expression *edges[] = {start, clamp(inside, start, end), clamp(after, start, end), end};
        bool has_margin[] = {!is_value(inside, 0), false, after != pad->shape.at[k]};
        for (int side = 0; side <= 2; side += 2) {
            box.start.at[k] = edges[side];
            box.count.at[k] = subtract(edges[side + 1], edges[side]);
            if (has_margin[side])
                schedule_fill(block, nest_for(map, variant, pad, box));
        }
        box.start.at[k] = edges[1];
        box.count.at[k] = subtract(edges[2], edges[1]);
    }
}

void schedule_probe(Block *block, Program *program, Tensor *tensor, Expression *steps) {
    if (program->graph->options->profiled_seconds <= 0)
        return;
    PUSH_UNIQUE(program->kernels, tensor);
    Statement *probe = block_add(block, STATEMENT_PROBE, integer(INDEXED_POSITION(program->kernels, tensor)));
    PUSH(probe->values, steps);
}

static Expression *steps_in(const Tensor *tensor, Box box) {
    Expression *terms = tensor->shortcut ? integer(1) : tuple_product(tensor->reduction);
    return tensor->kind == TENSOR_SCATTER ? terms : multiply(tuple_product(box.count), terms);
}

/* The pieces of a very wide Concat take their start as an argument, so that alike ones share a function. Returns its
   variable, or NULL. */
static Expression *open_start(const Program *program, const Tensor *piece) {
    if (!piece->placement || piece->host->operands.count <= MOST_FIXED_PIECES || program->target->is_gpu)
        return NULL;
    Expression *extent = piece->placement->whole->shape.at[piece->host->axis];
    return is_constant(extent) ? block_variable(&(Block){0}, extent) : NULL;
}

void schedule_kernel(Block *block, StorageMap *map, const Variant *variant, Tensor *tensor, Box box) {
    if (!tensor->group)
        check_room(map, block, storage_owner(tensor, &(Tuple){0})->shape);
    if (is_computed_in_place(tensor) || tensor->kind == TENSOR_CONCAT || tensor_count(tensor) == 0)
        return;
    int outer_variable = renumber_variables(FIRST_KERNEL_VARIABLE);
    Expression *start = open_start(map->program, tensor);
    Placement *place = tensor->placement, open;
    if (start) {
        open = (Placement){place->whole, tuple_with(place->start, tensor->host->axis, start)};
        tensor->placement = &open;
    }
    Block body = {0};
    sharing_open_kernel();
    if (tensor->kind == TENSOR_PAD) {
        schedule_margins(&body, map, variant, tensor, box);
    } else if (tensor->kind == TENSOR_SCAN) {
        schedule_scan(&body, map, tensor);
    } else if (tensor->kind == TENSOR_SCATTER) {
        schedule_scatter(&body, map, tensor, variant->lanes);
    } else if (has_blocks(tensor)) {
        schedule_in_blocks(&body, map, variant, tensor, box);
    } else {
        Nest nest = nest_for(map, variant, tensor, box);
        if (!tensor->uses_blas || !schedule_with_blas(&body, nest, tensor, storage_of(map, tensor)->blocks))
            schedule_compute(&body, nest, tensor);
    }
    BufferList buffers = sharing_close_kernel(&body);
    renumber_variables(outer_variable);
    tensor->placement = place;
    add_kernel(block, map->program, tensor, body, steps_in(tensor, box));
    if (!body.count)
        return;
    Statement *kernel = block->items[block->count - 1];
    kernel->buffers = buffers;
    if (start)
        statement_pair(kernel, start, place->start.at[tensor->host->axis]);
}

void add_kernel(Block *block, Program *program, Tensor *tensor, Block body, Expression *steps) {
    if (!body.count)
        return;
    schedule_probe(block, program, tensor, steps);
    Statement *kernel = block_add(block, STATEMENT_KERNEL, NULL);
    kernel->body = body;
    kernel->origins = tensor->origins;
    kernel->tensor = tensor;
    arena_collect();
}

void schedule_call(Block *block, Statement call, const Tensor *tensor) {
    Statement *kernel = block_add(block, STATEMENT_KERNEL, NULL);
    call.kind = STATEMENT_CALL;
    PUSH(kernel->body, arena_copy(&call, sizeof call));
    kernel->origins = tensor ? tensor->origins : (TextList){0};
    kernel->tensor = tensor;
}
