#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/walk.h"
#include "schedule/gpu.h"

enum { PLAIN_THREADS = 128, NEIGHBOURS = 4, FEWEST_FOR_NEIGHBOURS = 1 << 16 };

Tuple gpu_position(Block *block, Expression *blocks, int threads) {
    Statement *position = block_add(block, STATEMENT_POSITION, NULL);
    PUSH(position->targets, new_counter(blocks));
    PUSH(position->targets, new_counter(integer(threads)));
    return TUPLE(position->targets.items[0], position->targets.items[1]);
}

Buffer *shared_array(Block *block, Program *program, Type type, int64_t count) {
    Buffer *array = new_buffer(program, BUFFER_STACK, type, integer(count));
    array->is_shared = true;
    block_add(block, STATEMENT_ARRAY, read_buffer(array, integer(0)));
    return array;
}

Nest nest_at(Nest nest, Tuple counters, Expression *flat) {
    Tuple index = unflatten_index(flat, extents_of(counters));
    for (int i = 0; i < counters.rank; i++)
        nest = nest_with(nest, counters.at[i], index.at[i]);
    return nest;
}

Expression *reduce_in_warp(Block *block, Nest nest, Expression *thread) {
    Expression *count = tuple_product(extents_of(nest.inner)), *total = new_variable(nest.term->type, false);
    block_assign(block, STATEMENT_DECLARE, total, nest_identity(&nest));
    Block *loop = block;
    Expression *place = add(times(block_loop(&loop, ceiling_divide(count, integer(WARP))), WARP), thread);
    loop = block_when(loop, less(place, count));
    block_assign(loop, STATEMENT_ASSIGN, total, nest_accumulate(&nest, total, nest_at(nest, nest.inner, place).term));
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        /* Named first, since a formula might skip it in some threads. */
        Expression *other = new_variable(total->type, false);
        block_assign(block, STATEMENT_DECLARE, other,
                     expression_intern((Expression){.operation = OP_EXCHANGE,
                                                    .type = total->type,
                                                    .count = 1,
                                                    .operands = &total,
                                                    .value.integer = distance}));
        block_assign(block, STATEMENT_ASSIGN, total, binary(nest.combine, total, other));
    }
    return nest_finish(&nest, nest.body, total);
}

static void schedule_warps(Block *block, Nest nest) {
    tally("schedule: a warp for each row");
    Expression *count = tuple_product(extents_of(nest.outer)), *warp = integer(WARP);
    Tuple position = gpu_position(block, ceiling_divide(count, integer(WARPS_PER_BLOCK)), WARPS_PER_BLOCK * WARP);
    Expression *row = block_let(block, add(times(position.at[0], WARPS_PER_BLOCK), floor_divide(position.at[1], warp)));
    Expression *thread = modulo(position.at[1], warp);
    block = block_when(block, less(row, count));
    nest = nest_at(nest, nest.outer, row);
    Expression *value = reduce_in_warp(block, nest, thread);
    block_assign(block_when(block, equal(thread, integer(0))), STATEMENT_ASSIGN, nest.target, value);
}

void schedule_on_gpu(Block *block, Nest nest, const Tensor *tensor, bool runs_along_terms) {
    bool is_free = nest.term && nest.inner.rank && !nest.guard && !tensor->keeps_order;
    Expression *terms = tuple_product(extents_of(nest.inner));
    if (is_free && schedule_shared_tiles(block, nest, tensor))
        return;
    Expression *row = nest.outer.rank > 1 ? extent_of(nest.outer.at[nest.outer.rank - 2]) : integer(1);
    if (is_free && runs_along_terms && typical_value(terms) >= WARP) {
        schedule_warps(block, nest);
    } else if (is_free && terms->maximum <= LONGEST_UNROLLED * LONGEST_UNROLLED && is_constant(terms) &&
               row->minimum >= NEIGHBOURS && typical_count(tensor->shape) >= FEWEST_FOR_NEIGHBOURS) {
        tally("schedule: neighbours in one thread");
        schedule_neighbours(block, nest, NEIGHBOURS, nest.inner.rank);
    } else {
        schedule_naive(block, nest);
    }
}

/* The loop that ends the block, if only names of indices come before it. A copy counts as one. */
static Statement *parallel_loop(Block *block) {
    for (int i = 0; i + 1 < block->count; i++)
        if (block->items[i]->kind != STATEMENT_DECLARE || block->items[i]->targets.items[0]->uses & USES_MEMORY)
            return NULL;
    Statement *last = block->count ? block->items[block->count - 1] : NULL;
    if (last && last->kind == STATEMENT_COPY) {
        Expression *to = last->targets.items[0], *from = last->values.items[0];
        *last = (Statement){STATEMENT_FOR, new_counter(last->subject)};
        block_assign(&last->body, STATEMENT_ASSIGN, read_buffer(to->buffer, add(to->operands[0], last->subject)),
                     read_buffer(from->buffer, add(from->operands[0], last->subject)));
    }
    return last && last->kind == STATEMENT_FOR && !last->is_serial ? last : NULL;
}

/* A nest of loops without the parallel ones. */
typedef struct Work {
    Tuple counters;
    Block body;
} Work;

static Work work_of(Block block) {
    Work work = {0};
    for (Statement *loop; work.counters.rank < MAXIMUM_RANK && (loop = parallel_loop(&block)); block = loop->body) {
        for (int i = 0; i + 1 < block.count; i++)
            PUSH(work.body, block.items[i]);
        tuple_push(&work.counters, loop->subject);
    }
    FOR_EACH (Statement, statement, block)
        PUSH(work.body, statement);
    return work;
}

static Expression *count_of(Work work) {
    Expression *count = integer(1);
    for (int i = 0; i < work.counters.rank; i++)
        count = multiply(count, maximum(extent_of(work.counters.at[i]), integer(0)));
    return count;
}

/* A thread for each pass of the outer loops. Several nests, as the margins of a Pad are, share the launch. */
static void spread_over_threads(Statement *kernel) {
    Block body = kernel->body;
    bool are_apart = true;
    FOR_EACH (Statement, statement, body)
        are_apart = are_apart && (statement->kind == STATEMENT_FOR || statement->kind == STATEMENT_ASSIGN);
    int count = are_apart ? body.count : 1;
    Work *works = NEW_ARRAY(Work, count);
    Expression *most = integer(0);
    for (int i = 0; i < count; i++) {
        works[i] = work_of(are_apart ? (Block){body.items + i, 1} : body);
        most = maximum(most, count_of(works[i]));
    }
    int threads = (int)CLAMP(most->maximum, 1, PLAIN_THREADS);
    kernel->body = (Block){0};
    Tuple position = gpu_position(&kernel->body, ceiling_divide(most, integer(threads)), threads);
    Expression *flat =
        threads == 1 ? integer(0) : block_let(&kernel->body, add(times(position.at[0], threads), position.at[1]));
    for (int i = 0; i < count; i++) {
        Block *inside = block_when(&kernel->body, less(flat, count_of(works[i])));
        Tuple index = unflatten_index(flat, extents_of(works[i].counters));
        for (int k = 0; k < index.rank; k++)
            block_assign(inside, STATEMENT_DECLARE, works[i].counters.at[k], index.at[k]);
        FOR_EACH (Statement, statement, works[i].body)
            PUSH(*inside, statement);
    }
}

void plan_launches(Block block) {
    FOR_EACH (Statement, statement, block) {
        if (statement->kind != STATEMENT_KERNEL) {
            plan_launches(statement->body);
            plan_launches(statement->otherwise);
            continue;
        }
        /* Past the variables of the kernel's own schedule. */
        int outer_variable = renumber_variables(2 * FIRST_KERNEL_VARIABLE);
        if (!statement->body.count || statement->body.items[0]->kind != STATEMENT_POSITION)
            spread_over_threads(statement);
        renumber_variables(outer_variable);
        Expression *const *position = statement->body.items[0]->targets.items;
        statement->subject = extent_of(position[0]);
        statement->threads = (int)extent_of(position[1])->maximum;
    }
}
