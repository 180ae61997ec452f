#include "schedule/kernel.h"

#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/tensor.h"
#include "ir/walk.h"
#include "schedule/gpu.h"

/* A smaller kernel stays plain C, which all variants share. */
enum { LEAST_VECTOR_WORK = 96, WORTH_GATHERING = 8, PROBED_LANES = 8 };
enum { MOST_FIXED_PIECES = 256 };

typedef struct Reads {
    int contiguous, scattered;
} Reads;

static Reads reads_along(Expression *formula, Expression *counter, int lanes) {
    Expression *within = lane(integer(lanes));
    Expression *probe = add(times(new_counter(integer(MAXIMUM_EXTENT)), lanes), within);
    ExpressionList values = expression_values(expression_replace(formula, counter, probe));
    Reads reads = {0};
    FOR_EACH (Expression, value, values)
        if (value->operation == OP_READ && value->uses & USES_VECTOR && !is_byte_look_up(value)) {
            bool is_contiguous = !(subtract(value->operands[0], within)->uses & USES_VECTOR);
            reads.contiguous += is_contiguous;
            reads.scattered += !is_contiguous;
        }
    return reads;
}

static bool has_vector_form(const Nest *nest) {
    Type type = nest->term ? nest->term->type : nest->body->type;
    if (!nest->term)
        return type == TYPE_FLOAT || type == TYPE_INT32 || type_is_byte(type) ||
               (type == TYPE_INT16 && nest->variant->lanes == 1);
    if (type_is_byte(type))
        return nest->combine == OP_MINIMUM || nest->combine == OP_MAXIMUM;
    return type == TYPE_INT32 || (type == TYPE_FLOAT && nest->combine <= OP_MAXIMUM);
}

/* A map whose rows would fill little of a vector, such as pairs of scores, takes several rows at a time. */
static Nest with_short_rows_joined(Nest nest) {
    int last = nest.outer.rank - 1;
    Expression *length = last > 0 && !nest.term ? extent_of(nest.outer.at[last]) : NULL;
    if (!length || !is_constant(length) || length->maximum > nest.variant->lanes / 4 || length->maximum < 1)
        return nest;
    Expression *place = new_counter(multiply(extent_of(nest.outer.at[last - 1]), length));
    Nest joined = nest_with(nest_with(nest, nest.outer.at[last], modulo(place, length)), nest.outer.at[last - 1],
                            floor_divide(place, length));
    joined.outer = tuple_join(tuple_slice(nest.outer, 0, last - 1), TUPLE(place));
    return reads_along(joined.target, place, nest.variant->lanes).contiguous ? joined : nest;
}

/* The choice rests on the whole tensor and not on the box, so that a result never depends on the strip height. */
void schedule_compute(Block *block, Nest nest, Tensor *tensor) {
    int lanes = nest.variant->lanes;
    Expression *formula = nest.term ? nest.term : nest.body;
    int cost = expression_cost(formula);
    if (nest.program->target->is_gpu) {
        Reads rows = nest.inner.rank ? reads_along(formula, last_of(nest.inner), PROBED_LANES) : (Reads){0};
        Reads columns =
            nest.outer.rank ? reads_along(formula, last_of(nest.outer), PROBED_LANES) : (Reads){0, INT32_MAX};
        schedule_on_gpu(block, nest, tensor, rows.contiguous && rows.scattered < columns.scattered);
        return;
    }
    if (nest.dot_width) {
        Variant scalar = *nest.variant;
        scalar.lanes = 1;
        nest.variant = nest.variant->dots->is_across ? &scalar : nest.variant;
        (nest.outer.rank ? schedule_tiles : schedule_naive)(block, nest);
        return;
    }
    if (nest.guard || !has_vector_form(&nest) || typical_steps(tensor) * MAX(cost, 1) < LEAST_VECTOR_WORK) {
        schedule_naive(block, nest);
        return;
    }
    if (lanes == 1) {
        bool is_window = nest.term && nest.outer.rank && nest.program->target->goal == GOAL_SPEED &&
                         !reads_along(formula, last_of(nest.outer), PROBED_LANES).scattered;
        /* A microcontroller spends as much on a pass of a loop as on a copy. */
        bool is_short = nest.program->target->core && !type_is_real(formula->type) && cost <= WORTH_GATHERING;
        (((nest.is_product || is_short) && nest.outer.rank) || is_window ? schedule_tiles : schedule_naive)(block,
                                                                                                            nest);
        return;
    }
    if (cost >= WORTH_GATHERING)
        nest = with_short_rows_joined(nest);
    formula = nest.term ? nest.term : nest.body;
    bool may_tile = nest.outer.rank && reads_along(nest.target, last_of(nest.outer), lanes).contiguous;
    Reads columns = may_tile ? reads_along(formula, last_of(nest.outer), lanes) : (Reads){0, INT32_MAX};
    Reads rows = nest.inner.rank ? reads_along(formula, last_of(nest.inner), lanes) : (Reads){0, INT32_MAX};
    bool may_reduce_rows = rows.contiguous && typical_value(extent_of(last_of(nest.inner))) >= lanes / 2;
    if (may_reduce_rows && rows.scattered < columns.scattered)
        schedule_rows(block, nest);
    else if (!may_tile || (columns.scattered && !columns.contiguous && cost < WORTH_GATHERING))
        schedule_naive(block, nest);
    else if ((block = schedule_sparse_row(block, nest)))
        schedule_tiles(block, nest);
}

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
            if (!has_margin[side])
                continue;
            Nest nest = nest_for(map, variant, pad, box);
            bool has_vectors = variant->lanes > 1 && pad->type == TYPE_FLOAT && nest.outer.rank &&
                               reads_along(nest.target, last_of(nest.outer), variant->lanes).contiguous &&
                               is_value(modulo(extent_of(last_of(nest.outer)), integer(variant->lanes)), 0);
            (has_vectors ? schedule_tiles : schedule_naive)(block, nest);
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
