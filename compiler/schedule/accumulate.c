/* The loops of a tile over its reduction. */
#include "ir/walk.h"
#include "schedule/tile.h"

/* The term at every place of the tile, for one step of the counters that are written out. */
static void spread_step(const Tile *tile, Expression *term, int64_t step, Expression **terms) {
    Tuple inner = tile->nest.inner,
          unrolled = tuple_slice(inner, inner.rank - tile->shape.unrolled_counters, inner.rank);
    Tuple index = unflatten_index(integer(step), extents_of(unrolled));
    tile_spread(tile, expression_replace_all(term, index.rank, unrolled.at, index.at), terms);
}

/* A microcontroller's loads reach only a little way from a register, so a dot's data is counted from the tile's start.
 */
static Expression *from_own_start(Block *block, const Tile *tile, Expression **view) {
    Expression *terms[MOST_ACCUMULATORS], *data = tile->nest.term->operands[0];
    spread_step(tile, tile->nest.term, 0, terms);
    Expression *start = terms[0]->operands[0];
    Buffer *buffer = new_buffer(tile->nest.program, BUFFER_VIEW, data->type, data->buffer->count);
    buffer->is_aligned = data->buffer->kind == BUFFER_WORKSPACE &&
                         is_value(modulo(times(start->operands[0], type_info[data->type].size), integer(4)), 0);
    Statement *statement = block_add(block, STATEMENT_VIEW, *view = read_buffer(buffer, integer(0)));
    PUSH(statement->values, start);
    return start->operands[0];
}

/* A microcontroller has registers for one element of the data at a time, so each gets a statement. */
static void update_by_element(Block *block, const Tile *tile, Expression **totals, int64_t steps) {
    const Nest *nest = &tile->nest;
    int count = tile->rows * tile_vectors(tile);
    int64_t taps = nest->dot_width || !tile->shape.unrolled_counters ? 1 : extent_of(last_of(nest->inner))->maximum;
    Expression *view = NULL,
               *start = nest->dot_width && !expression_contains(nest->term->operands[0], last_of(nest->outer))
                            ? from_own_start(block, tile, &view)
                            : NULL;
    Expression **terms = NEW_ARRAY(Expression *, taps * count);
    for (int64_t step = 0; step < steps; step += taps) {
        for (int64_t tap = 0; tap < taps; tap++)
            spread_step(tile, nest->term, step + tap, terms + tap * count);
        ExpressionList elements = {0};
        int first = block->count;
        for (int64_t i = 0; i < taps * count; i++) {
            Expression *term = terms[i % taps * count + i / taps], *data = term->count ? term->operands[0] : term;
            Expression *key = nest->dot_width ? NULL : data, *total = totals[i / taps];
            if (!CONTAINS(elements, key)) {
                PUSH(elements, key);
                block_add(block, STATEMENT_ASSIGN, NULL);
            }
            if (start)
                term = expression_replace(term, data, read_buffer(view->buffer, subtract(data->operands[0], start)));
            statement_pair(block->items[first + POSITION(elements, key)], total, nest_accumulate(nest, total, term));
        }
    }
}

static void update_at_once(Block *block, const Tile *tile, Expression **totals, int64_t steps) {
    int count = tile->rows * tile_vectors(tile);
    Statement *update = block_add(block, STATEMENT_ASSIGN, NULL);
    for (int i = 0; i < count; i++)
        statement_pair(update, totals[i], totals[i]);
    for (int64_t step = 0; step < steps; step++) {
        Expression *terms[MOST_ACCUMULATORS];
        spread_step(tile, tile->nest.term, step, terms);
        for (int i = 0; i < count; i++)
            update->values.items[i] = nest_accumulate(&tile->nest, update->values.items[i], terms[i]);
    }
}

/* One step's weights are in registers at a time. */
static void update_step_by_step(Block *block, const Tile *tile, Expression **totals, int64_t steps) {
    Statement *update = block_add(block, STATEMENT_ASSIGN, NULL);
    for (int64_t step = 0; step < steps; step++) {
        Expression *terms[MOST_ACCUMULATORS];
        spread_step(tile, tile->nest.term, step, terms);
        for (int i = 0; i < tile->rows * tile_vectors(tile); i++)
            statement_pair(update, totals[i], nest_accumulate(&tile->nest, totals[i], terms[i]));
    }
}

/* Takes as many steps at a time as a vector has lanes, and then the rest. They stay in their order, so the sum has the
   bits that any other tile would give it. */
static void accumulate_by_lanes(Block *block, const Tile *tile, Expression **totals) {
    const Nest *nest = &tile->nest;
    Expression *counter = last_of(nest->inner);
    int steps = nest->variant->lanes;
    /* A smaller tile does too little in one pass to pay for the loop. */
    if (tile->rows * tile_vectors(tile) <= nest->variant->registers / 2 &&
        is_value(modulo(extent_of(counter), integer(2 * (int64_t)steps)), 0))
        steps *= 2;
    Expression *whole = floor_divide(extent_of(counter), integer(steps));
    Expression *group = new_counter(whole), *member = new_counter(integer(steps));
    Expression *left = new_counter(modulo(extent_of(counter), integer(steps)));
    block = open_loops(block, tuple_slice(nest->inner, 0, nest->inner.rank - 1));
    Tile part = *tile;
    part.nest = nest_with(*nest, counter, add(times(group, steps), member));
    part.nest.inner = TUPLE(member);
    part.shape.unrolled_counters = 1;
    update_step_by_step(open_loops(block, TUPLE(group)), &part, totals, steps);
    part.nest = nest_with(*nest, counter, add(times(whole, steps), left));
    part.shape.unrolled_counters = 0;
    update_step_by_step(open_loops(block, TUPLE(left)), &part, totals, 1);
}

static void add_loops(Block *block, const Tile *tile, Expression **totals) {
    const Nest *nest = &tile->nest;
    if (tile->shape.by_lanes && !tile->shape.unrolled_counters) {
        accumulate_by_lanes(block, tile, totals);
        return;
    }
    int looped = nest->inner.rank - tile->shape.unrolled_counters;
    int64_t steps = tuple_product(extents_of(tuple_slice(nest->inner, looped, nest->inner.rank)))->value.integer;
    Block loops = {0}, *inside = open_loops(&loops, tuple_slice(nest->inner, 0, looped));
    prefetch_ahead(block, inside, tile, tuple_slice(nest->inner, 0, looped));
    if (nest->program->target->core && nest->term->type == TYPE_INT32)
        update_by_element(inside, tile, totals, steps);
    else
        (tile->shape.by_lanes ? update_step_by_step : update_at_once)(inside, tile, totals, steps);
    FOR_EACH (Statement, statement, loops)
        PUSH(*block, statement);
}

/* Centred dots are off by what they make of a row of zeros. */
static void take_off_offsets(Block *block, Tile zeros, Expression **totals) {
    int rows = zeros.rows, vectors = tile_vectors(&zeros);
    Expression *offsets[MOST_ACCUMULATORS] = {0}, *zero = nest_identity(&zeros.nest);
    zeros.rows = 1;
    zeros.nest.term = expression_replace(zeros.nest.term, zeros.nest.term->operands[0], zero);
    Statement *start = block_add(block, STATEMENT_DECLARE, NULL);
    for (int i = 0; i < vectors; i++)
        statement_pair(start, offsets[i] = new_variable(TYPE_INT32, true), zero);
    add_loops(block, &zeros, offsets);
    Statement *update = block_add(block, STATEMENT_ASSIGN, NULL);
    for (int i = 0; i < rows * vectors; i++)
        statement_pair(update, totals[i], subtract(totals[i], offsets[i % vectors]));
}

void tile_accumulate(Block *block, const Tile *tile, Expression **totals) {
    if (tile->nest.lacks_offset)
        take_off_offsets(block, *tile, totals);
    add_loops(block, tile, totals);
}
