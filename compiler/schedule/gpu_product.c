/* Products and convolutions on a GPU. A block owns a tile of the result and walks the reduction in slices. Its threads
   bring each slice of both factors into shared memory, and each thread sums a small tile of its own from there. A
   factor is any formula, so a convolution's windows are gathered on the way in. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "schedule/gpu.h"

#include <math.h>

/* A block is SIDE by SIDE threads. A skew of one vector keeps a slice's rows in different banks. */
enum { SIDE = 16, THREADS = SIDE * SIDE, SLICE = 16, VECTOR = 4, MOST_EACH = 8, PROCESSORS = 132 };

/* The rows or the columns. */
typedef struct Side {
    Expression *factor;
    Tuple counters;
    Expression *count;
    int each;          /* of a thread */
    Expression *first; /* of the block */
    Expression *thread;
    Buffer *slice;
    Expression *waiting[MOST_EACH]; /* loaded, and not yet in the slice */
    bool runs_along_terms;
} Side;

static int width_of(const Side *side) { return SIDE * side->each; }

static double planned_count(const Side *side) {
    return (double)MAX(typical_value(side->count), is_constant(side->count) ? 1 : 2 * SIDE);
}

/* Larger tiles load less, and smaller ones keep more processors busy. */
static void choose_tile(Side sides[2], double batches, int most) {
    double least = INFINITY;
    for (int rows = 1; rows <= most; rows *= 2)
        for (int columns = 1; columns <= most; columns *= 2) {
            double blocks = batches * ceil(planned_count(&sides[0]) / (SIDE * rows)) *
                            ceil(planned_count(&sides[1]) / (SIDE * columns));
            double cost = ceil(blocks / PROCESSORS) * (rows * columns + 2.0 * (rows + columns) + 2);
            if (cost < least) {
                least = cost;
                sides[0].each = rows;
                sides[1].each = columns;
            }
        }
}

/* Where in the block's tile a thread's own row or column lies. Runs of a vector are one load from shared memory. */
static Expression *own_place(const Side *side, int number) {
    int run = MIN(side->each, VECTOR);
    return plus(times(side->thread, run), number / run * SIDE * run + number % run);
}

/* The place and the term of an element that a thread brings in. Neighbouring threads read neighbouring elements. */
static Tuple brought(const Side *side, Expression *thread, int number) {
    Expression *element = plus(thread, (int64_t)number * THREADS),
               *run = integer(side->runs_along_terms ? SLICE : width_of(side));
    Expression *parts[] = {modulo(element, run), floor_divide(element, run)};
    return TUPLE(parts[side->runs_along_terms], parts[!side->runs_along_terms]);
}

static Expression *in_slice(const Side *side, Expression *place, Expression *term) {
    return read_buffer(side->slice, add(times(term, width_of(side) + VECTOR), place));
}

static void load_slice(Block *block, Nest nest, const Side *side, Expression *thread, Expression *step) {
    Expression *depth = tuple_product(extents_of(nest.inner));
    Statement *load = block_add(block, STATEMENT_ASSIGN, NULL);
    nest.term = side->factor;
    for (int i = 0; i < side->each; i++) {
        Tuple at = brought(side, thread, i);
        Expression *term = add(times(step, SLICE), at.at[1]);
        bool is_whole = is_value(modulo(depth, integer(SLICE)), 0);
        Nest placed = nest_at(nest, side->counters, minimum(add(side->first, at.at[0]), plus(side->count, -1)));
        Expression *value = nest_at(placed, nest.inner, is_whole ? term : minimum(term, plus(depth, -1))).term;
        statement_pair(load, side->waiting[i],
                       is_whole ? value : choose(less(term, depth), value, number(value->type, 0)));
    }
}

static void multiply_slices(Block *block, const Nest *nest, const Side sides[2], Expression **totals) {
    Block *loop = block;
    Expression *term = block_loop(&loop, integer(SLICE));
    block->items[block->count - 1]->is_unrolled = true;
    Statement *update = block_add(loop, STATEMENT_ASSIGN, NULL);
    for (int i = 0; i < sides[0].each * sides[1].each; i++) {
        Expression *row = in_slice(&sides[0], own_place(&sides[0], i / sides[1].each), term);
        Expression *column = in_slice(&sides[1], own_place(&sides[1], i % sides[1].each), term);
        statement_pair(update, totals[i], nest_accumulate(nest, totals[i], multiply(row, column)));
    }
}

/* Each pass loads one slice while it multiplies the one before, so there is a pass more than slices. */
static void walk_slices(Block *block, Nest nest, const Side sides[2], Expression *thread, Expression **totals) {
    Expression *steps = ceiling_divide(tuple_product(extents_of(nest.inner)), integer(SLICE));
    Expression *step = block_loop(&block, plus(steps, 1)), *has_next = less(step, steps);
    Block *loads = block_when(block, has_next);
    for (int i = 0; i < 2; i++)
        load_slice(loads, nest, &sides[i], thread, step);
    multiply_slices(block_when(block, less(integer(0), step)), &nest, sides, totals);
    block_add(block, STATEMENT_BARRIER, NULL);
    Statement *store = block_add(block, STATEMENT_ASSIGN, NULL);
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < sides[i].each; j++) {
            Tuple at = brought(&sides[i], thread, j);
            statement_pair(store, in_slice(&sides[i], at.at[0], at.at[1]), sides[i].waiting[j]);
        }
    block_add(block, STATEMENT_BARRIER, NULL);
}

static void store_tile(Block *block, Nest nest, const Side sides[2], Expression **totals) {
    nest.term = totals[0];
    for (int i = 0; i < sides[0].each; i++) {
        Expression *row = add(sides[0].first, own_place(&sides[0], i));
        Block *in_row = block_when(block, less(row, sides[0].count));
        Nest at_row = nest_at(nest, sides[0].counters, row);
        for (int j = 0; j < sides[1].each; j++) {
            Expression *column = add(sides[1].first, own_place(&sides[1], j));
            Nest placed = nest_at(at_row, sides[1].counters, column);
            block_assign(block_when(in_row, less(column, sides[1].count)), STATEMENT_ASSIGN, placed.target,
                         nest_finish(&nest, placed.body, totals[i * sides[1].each + j]));
        }
    }
}

bool schedule_shared_tiles(Block *block, Nest nest, const Tensor *tensor) {
    if (!is_contraction(tensor) || nest.term->operation != OP_MULTIPLY || !nest.outer.rank ||
        type_info[nest.term->type].size < 4)
        return false;
    int64_t width = columns_per_element(tensor);
    Sides parts = nest_sides(&nest, width < FEWEST_TILED ? 1 : width);
    Side sides[2] = {{parts.factors[0], parts.counters[0]}, {parts.factors[1], parts.counters[1]}};
    Tuple batch = parts.batch;
    for (int i = 0; i < 2; i++) {
        sides[i].count = tuple_product(extents_of(sides[i].counters));
        if (planned_count(&sides[i]) < FEWEST_TILED)
            return false;
        ExpressionList reads = {0};
        expression_collect(sides[i].factor, OP_READ, &reads);
        sides[i].runs_along_terms =
            reads.count && stride_along(reads.items[0]->operands[0], last_of(nest.inner)) == integer(1);
    }
    if (typical_count(extents_of(nest.inner)) < FEWEST_TILED)
        return false;
    tally("schedule: tiles in shared memory");
    Type type = nest.term->type;
    choose_tile(sides, typical_count(extents_of(batch)), type_info[type].size > 4 ? MOST_EACH / 2 : MOST_EACH);

    Tuple tiles = TUPLE(tuple_product(extents_of(batch)), ceiling_divide(sides[0].count, integer(width_of(&sides[0]))),
                        ceiling_divide(sides[1].count, integer(width_of(&sides[1]))));
    Tuple position = gpu_position(block, tuple_product(tiles), THREADS), tile = unflatten_index(position.at[0], tiles);
    Tuple thread = unflatten_index(position.at[1], TUPLE(integer(SIDE), integer(SIDE)));
    nest.term = multiply(sides[0].factor, sides[1].factor);
    Tuple item = unflatten_index(block_let(block, tile.at[0]), extents_of(batch));
    for (int i = 0; i < batch.rank; i++)
        block_assign(block, STATEMENT_DECLARE, batch.at[i], item.at[i]);
    Expression *totals[MOST_EACH * MOST_EACH] = {0}, *zero = number(type, 0);
    for (int i = 0; i < 2; i++) {
        sides[i].first = times(block_let(block, tile.at[i + 1]), width_of(&sides[i]));
        sides[i].thread = thread.at[i];
        sides[i].slice = shared_array(block, nest.program, type, (int64_t)SLICE * (width_of(&sides[i]) + VECTOR));
        for (int j = 0; j < sides[i].each; j++)
            block_assign(block, STATEMENT_DECLARE, sides[i].waiting[j] = new_variable(type, false), zero);
    }
    for (int i = 0; i < sides[0].each * sides[1].each; i++)
        block_assign(block, STATEMENT_DECLARE, totals[i] = new_variable(type, false), zero);
    walk_slices(block, nest, sides, position.at[1], totals);
    store_tile(block, nest, sides, totals);
    return true;
}
