#include "schedule/kernel.h"

#include "base/tally.h"
#include "ir/layout.h"
#include "ir/tensor.h"
#include "ir/walk.h"
#include "ir/work.h"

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

static void schedule_scan(Block *block, StorageMap *map, Tensor *scan) {
    tally("schedule: scan");
    Tuple index = scan->shape;
    for (int i = 0; i < index.rank; i++)
        if (i != scan->axis)
            index.at[i] = block_loop(&block, scan->shape.at[i]);
    Expression *total = new_variable(scan->type, false);
    /* Negative zero leaves the first element of a sum exactly as it is. */
    block_assign(block, STATEMENT_DECLARE, total,
                 scan->combine == OP_ADD ? number(scan->type, -0.0)
                                         : constant(scan->type, operation_identity(scan->combine, scan->type)));
    index.at[scan->axis] = block_loop(&block, scan->shape.at[scan->axis]);
    Expression *value = expression_at(storage_lower(map, scan->body), index, SCALAR_SHAPE);
    block_assign(block, STATEMENT_ASSIGN, total, binary(scan->combine, total, value));
    block_assign(block, STATEMENT_ASSIGN, storage_element(map, scan, index), total);
}

static void scatter_at(Block *block, StorageMap *map, Tensor *scatter, Tuple index) {
    Tuple target = scatter->target;
    for (int i = 0; i < target.rank; i++)
        target.at[i] = expression_at(storage_lower(map, target.at[i]), SCALAR_SHAPE, index);
    block = block_when(block, expression_at(storage_lower(map, scatter->mask), SCALAR_SHAPE, index));
    Expression *element = storage_element(map, scatter, target);
    Expression *value = expression_at(storage_lower(map, scatter->term), SCALAR_SHAPE, index);
    Type computed = type_info[scatter->type].computed_as;
    if (scatter->combine != OP_CONSTANT)
        value = cast(scatter->type, binary(scatter->combine, cast(computed, element), cast(computed, value)));
    block_assign(block, STATEMENT_ASSIGN, element, value);
}

/* Whether the last axis adds to floats that lie side by side. */
static bool adds_to_runs(StorageMap *map, Tensor *scatter) {
    if (scatter->type != TYPE_FLOAT || scatter->combine != OP_ADD || !scatter->reduction.rank)
        return false;
    Expression *along = last_of(reduction_axes_of(scatter->reduction));
    Expression *position = storage_element(map, scatter, scatter->target)->operands[0];
    return !is_constant(along) && !((subtract(position, along)->axes | scatter->mask->axes) & along->axes);
}

static void schedule_scatter(Block *block, StorageMap *map, Tensor *scatter, int lanes) {
    tally("schedule: scatter");
    Tuple index = scatter->reduction;
    int last = index.rank - 1;
    bool has_vectors = lanes > 1 && adds_to_runs(map, scatter) && index.at[last]->minimum >= lanes;
    /* An axis that is one of the target's keeps the writes apart, so threads may share it. On a GPU those come first.
     */
    Tuple axes = reduction_axes_of(scatter->reduction);
    for (int is_serial = 0; is_serial < 2; is_serial++)
        for (int i = 0; i < index.rank - has_vectors; i++) {
            bool is_apart = map->program->target->is_gpu &&
                            pointer_position(scatter->target.at, scatter->target.rank, axes.at[i]) >= 0;
            Block *outer = block;
            if (is_serial != is_apart)
                index.at[i] = block_loop(&block, scatter->reduction.at[i]);
            if (is_serial && block != outer && outer->count)
                outer->items[outer->count - 1]->is_serial = true;
        }
    if (has_vectors) {
        Block *whole = block;
        Expression *count = floor_divide(index.at[last], integer(lanes)),
                   *rest = modulo(index.at[last], integer(lanes));
        index.at[last] = add(times(block_loop(&whole, count), lanes), lane(integer(lanes)));
        scatter_at(whole, map, scatter, index);
        if (is_value(rest, 0))
            return;
        /* The rest stays scalar, since the next load would have to wait for a masked store. */
        index.at[last] = add(times(count, lanes), block_loop(&block, rest));
    }
    scatter_at(block, map, scatter, index);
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
    renumber_variables(outer_variable);
    tensor->placement = place;
    add_kernel(block, map->program, tensor, body, steps_in(tensor, box));
    if (start && body.count)
        statement_pair(block->items[block->count - 1], start, place->start.at[tensor->host->axis]);
}

void add_kernel(Block *block, Program *program, Tensor *tensor, Block body, Expression *steps) {
    if (!body.count)
        return;
    schedule_probe(block, program, tensor, steps);
    Statement *kernel = block_add(block, STATEMENT_KERNEL, NULL);
    kernel->body = body;
    kernel->origins = tensor->origins;
    kernel->tensor = tensor;
}

void schedule_call(Block *block, Statement call, const Tensor *tensor) {
    Statement *kernel = block_add(block, STATEMENT_KERNEL, NULL);
    call.kind = STATEMENT_CALL;
    PUSH(kernel->body, arena_copy(&call, sizeof call));
    kernel->origins = tensor ? tensor->origins : (TextList){0};
    kernel->tensor = tensor;
}
