/* One row times a matrix runs at the speed at which the weights arrive. After a rectifier about half of the row is
   zero, so a list of the other places saves reading half of them. The sums keep their order, and so their bits. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/tensor.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "schedule/nest.h"

/* With fewer columns the list costs more than it saves, and a longer one would take too much of the stack. */
enum { FEWEST_COLUMNS = 64, LONGEST_LIST = 4096 };

static bool is_rectified(const Tensor *tensor) {
    if (tensor->kind == TENSOR_PAD)
        return is_rectified(tensor->operands.items[0]);
    const Expression *body = tensor->kind == TENSOR_COMPUTE ? tensor->body : NULL;
    if (body && body->operation == OP_MINIMUM)
        body = body->operands[0];
    return body && body->operation == OP_MAXIMUM && is_value(body->operands[1], 0);
}

/* The factor that is worth sifting, or NULL. */
static Expression *sparse_factor(const Nest *nest) {
    const Target *target = nest->program->target;
    if (!nest->is_product || nest->term->type != TYPE_FLOAT || nest->term->operation != OP_MULTIPLY ||
        nest->inner.rank != 1 || target->goal != GOAL_SPEED || target->core)
        return NULL;
    Expression *const *factors = nest->term->operands, *column = last_of(nest->outer);
    if (factors[0]->operation != OP_READ || factors[1]->operation != OP_READ)
        return NULL;
    int side = factors[1]->buffer->kind == BUFFER_WEIGHTS;
    const Buffer *weights = factors[side]->buffer, *data = factors[!side]->buffer;
    int64_t depth = extent_of(nest->inner.at[0])->maximum, columns = typical_value(extent_of(column));
    bool pays = columns >= FEWEST_COLUMNS && depth * columns * (int64_t)sizeof(float) > target->first_cache;
    return pays && depth <= LONGEST_LIST && weights->kind == BUFFER_WEIGHTS && data->tensor &&
                   !expression_contains(factors[!side], column) && is_rectified(data->tensor)
               ? factors[!side]
               : NULL;
}

Block *schedule_sparse_row(Block *block, Nest nest) {
    Expression *element = sparse_factor(&nest);
    Tuple rows = tuple_slice(nest.outer, 0, nest.outer.rank - 1);
    Expression *is_lone = equal(tuple_product(extents_of(rows)), integer(1));
    if (!element || is_false(is_lone) ||
        !weights_are_finite(nest.term->operands[nest.term->operands[0] == element]->buffer->tensor))
        return block;
    tally("schedule: a sparse row");
    Statement *choice = is_true(is_lone) ? NULL : block_add(block, STATEMENT_IF, is_lone);
    block = choice ? &choice->body : block;
    for (int i = 0; i < rows.rank; i++) {
        nest = nest_with(nest, rows.at[i], integer(0));
        element = expression_replace(element, rows.at[i], integer(0));
    }
    Expression *step = nest.inner.at[0], *depth = extent_of(step), *count = new_variable(TYPE_INDEX, false);
    Buffer *list = new_buffer(nest.program, BUFFER_STACK, TYPE_UINT16, integer(depth->maximum));
    block_add(block, STATEMENT_ARRAY, read_buffer(list, integer(0)));
    block_assign(block, STATEMENT_DECLARE, count, integer(0));
    Block *sift = open_loops(block, nest.inner);
    block_assign(sift, STATEMENT_ASSIGN, read_buffer(list, count), cast(TYPE_UINT16, step));
    block_assign(sift, STATEMENT_ASSIGN, count,
                 add(count, cast(TYPE_INDEX, opposite(equal(element, number(TYPE_FLOAT, 0))))));
    Expression *entry = new_counter(block_let(block, clamp(count, integer(0), depth)));
    nest = nest_with(nest, step, cast(TYPE_INDEX, read_buffer(list, entry)));
    nest.outer = TUPLE(last_of(nest.outer));
    nest.inner = TUPLE(entry);
    schedule_tiles(block, nest);
    return choice ? &choice->otherwise : NULL;
}
