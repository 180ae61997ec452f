/* Scans and scatters, whose steps depend on those before, so they are only ever computed whole. */
#include "base/tally.h"
#include "ir/walk.h"
#include "schedule/kernel.h"

void schedule_scan(Block *block, StorageMap *map, Tensor *scan) {
    tally("schedule: scan");
    Tuple index = scan->shape;
    for (int i = 0; i < index.rank; i++)
        if (i != scan->axis)
            index.at[i] = block_loop(&block, scan->shape.at[i]);
    Expression *total = new_variable(scan->type, false);
    /* Negative zero leaves the first element of a sum exactly as it is. */
    block_assign(block, STATEMENT_DECLARE, total,
                 scan->combine == OP_ADD ? number(scan->type, -0.0) : identity_of(scan->combine, scan->type));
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

void schedule_scatter(Block *block, StorageMap *map, Tensor *scatter, int lanes) {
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
