/* Register tiles: a few rows by a few vectors of the output, each with an accumulator. The term is written out for
   each of them, and loads that they share become one because expressions are interned. That one scheme gives products,
   convolutions, depthwise layers and pooling; without a term it is the elementwise loop. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/walk.h"
#include "schedule/tile.h"

/* A costlier epilogue runs as a loop over the stored tile, which keeps the C compiler quick. */
enum { COSTLIEST_UNROLLED_EPILOGUE = 5, COSTLIEST_UNROLLED_INTEGERS = 12 };

int tile_vectors(const Tile *tile) {
    int lanes = tile->nest.variant->lanes;
    return is_constant(tile->columns) ? (int)((tile->columns->value.integer + lanes - 1) / lanes) : 1;
}

Expression *tile_at_row(const Tile *tile, Expression *formula, Expression *row) {
    row = is_value(row, 0) || !tile->last_row ? add(tile->first_row, row)
                                              : minimum(add(tile->first_row, row), tile->last_row);
    Tuple index = unflatten_index(row, extents_of(tile->row_counters));
    return expression_replace_all(formula, index.rank, tile->row_counters.at, index.at);
}

static Expression *column_at(const Tile *tile, Expression *vector) {
    int lanes = tile->nest.variant->lanes;
    Expression *before = times(vector, lanes);
    Expression *in_use = minimum(subtract(tile->columns, before), integer(lanes));
    return add(add(tile->first_column, before), lanes > 1 ? lane(in_use) : integer(0));
}

void tile_spread(const Tile *tile, Expression *formula, Expression **places) {
    int vectors = tile_vectors(tile);
    for (int row = 0; row < tile->rows; row++) {
        Expression *in_row = tile_at_row(tile, formula, integer(row));
        for (int vector = 0; vector < vectors; vector++)
            places[row * vectors + vector] =
                expression_replace(in_row, last_of(tile->nest.outer), column_at(tile, integer(vector)));
    }
}

static void store_from_registers(Block *block, const Tile *tile, Expression **totals) {
    Expression *targets[MOST_ACCUMULATORS] = {0}, *bodies[MOST_ACCUMULATORS] = {0};
    tile_spread(tile, tile->nest.target, targets);
    tile_spread(tile, tile->nest.body, bodies);
    Statement *store = block_add(block, STATEMENT_ASSIGN, NULL);
    for (int i = 0; i < tile->rows * tile_vectors(tile); i++)
        statement_pair(store, targets[i], totals ? nest_finish(&tile->nest, bodies[i], totals[i]) : bodies[i]);
}

static Buffer *new_array(Block *block, const Nest *nest, int64_t count) {
    Buffer *array = new_buffer(nest->program, BUFFER_STACK, nest->term->type, integer(count));
    block_add(block, STATEMENT_ARRAY, read_buffer(array, integer(0)));
    return array;
}

/* Applies the epilogue to the totals in the array, in a loop. */
static void store_from_array(Block *block, const Tile *tile, Buffer *saved) {
    const Nest *nest = &tile->nest;
    int vectors = tile_vectors(tile);
    Expression *row = block_loop(&block, integer(tile->rows));
    Expression *column = column_at(tile, block_loop(&block, integer(vectors)));
    Expression *position =
        add(times(row, (int64_t)vectors * nest->variant->lanes), subtract(column, tile->first_column));
    Nest placed = nest_with(*nest, last_of(nest->outer), column);
    block_assign(block, STATEMENT_ASSIGN, tile_at_row(tile, placed.target, row),
                 nest_finish(nest, tile_at_row(tile, placed.body, row), read_buffer(saved, position)));
}

/* Plain C keeps its totals in an array and loops over the columns, which is the form that C compilers vectorise. */
static void add_looped_tile(Block *block, const Tile *tile) {
    const Nest *nest = &tile->nest;
    int64_t columns = tile_vectors(tile);
    Buffer *totals = new_array(block, nest, tile->rows * columns);
    Block *loop = block;
    Expression *each = read_buffer(totals, block_loop(&loop, totals->count));
    block_assign(loop, STATEMENT_ASSIGN, each, nest_identity(nest));
    loop = open_loops(block, nest->inner);
    Expression *column = block_loop(&loop, integer(columns));
    Expression *term = expression_replace(nest->term, last_of(nest->outer), column_at(tile, column));
    Statement *update = block_add(loop, STATEMENT_ASSIGN, NULL);
    for (int row = 0; row < tile->rows; row++) {
        Expression *total = read_buffer(totals, plus(column, row * columns));
        statement_pair(update, total, nest_accumulate(nest, total, tile_at_row(tile, term, integer(row))));
    }
    store_from_array(block, tile, totals);
}

static void store_through_memory(Block *block, const Tile *tile, Buffer *saved, Expression **totals) {
    int lanes = tile->nest.variant->lanes, count = tile->rows * tile_vectors(tile);
    Statement *save = block_add(block, STATEMENT_ASSIGN, NULL);
    for (int i = 0; i < count; i++) {
        Expression *position = plus(lanes > 1 ? lane(integer(lanes)) : integer(0), (int64_t)i * lanes);
        statement_pair(save, read_buffer(saved, position), totals[i]);
    }
    store_from_array(block, tile, saved);
}

static bool has_short_epilogue(const Nest *nest) {
    if (nest->program->target->is_gpu)
        return true;
    if (nest->term->type != TYPE_FLOAT)
        return expression_cost(nest->body) <= COSTLIEST_UNROLLED_INTEGERS * (nest->program->target->core ? 3 : 1);
    ExpressionList values = expression_values(nest->body);
    FOR_EACH (Expression, value, values) {
        bool compares_floats = value->type == TYPE_BOOL && value->count == 2 && value->operands[0]->type == TYPE_FLOAT;
        if (value->uses & USES_ACCUMULATOR && value->type != TYPE_FLOAT && !compares_floats)
            return false;
        Expression *stride =
            value->operation == OP_READ ? stride_along(value->operands[0], last_of(nest->outer)) : NULL;
        if (value->operation == OP_READ && (!stride || stride->minimum < 0 || stride->maximum > 1))
            return false;
    }
    return nest->body->type == TYPE_FLOAT && expression_cost(nest->body) <= COSTLIEST_UNROLLED_EPILOGUE;
}

/* An integer sum may as well start from its bias. Returns what it starts from. */
static Expression *take_bias(Nest *nest) {
    Expression *sum = accumulator(TYPE_INT32);
    ExpressionList parts = expression_parts(nest->body);
    FOR_EACH (Expression, part, parts)
        if (nest->combine == OP_ADD && part->operation == OP_ADD && part->operands[0] == sum &&
            !(expression_replace(nest->body, part, number(TYPE_INT32, 0))->uses & USES_ACCUMULATOR) &&
            !(part->operands[1]->uses & USES_ACCUMULATOR)) {
            nest->body = expression_replace(nest->body, part, sum);
            return part->operands[1];
        }
    return nest_identity(nest);
}

static void add_tile(Block *block, Tile *tile) {
    Nest *nest = &tile->nest;
    if (!nest->term) {
        store_from_registers(block, tile, NULL);
        return;
    }
    if (tile->shape.is_looped) {
        add_looped_tile(block, tile);
        return;
    }
    Expression *totals[MOST_ACCUMULATORS] = {0}, *firsts[MOST_ACCUMULATORS] = {0}, *body = nest->body;
    tile_spread(tile, take_bias(nest), firsts);
    int64_t count = (int64_t)tile->rows * tile_vectors(tile);
    Buffer *saved = has_short_epilogue(nest) ? NULL : new_array(block, nest, count * nest->variant->lanes);
    if ((saved || tile->shape.by_lanes) && nest->variant->lanes > 1 && count > nest->variant->registers / 2)
        block_add(block, STATEMENT_RELEASE, NULL);
    Statement *start = block_add(block, STATEMENT_DECLARE, NULL);
    for (int i = 0; i < tile->rows * tile_vectors(tile); i++) {
        totals[i] = new_variable(nest->term->type, nest->variant->lanes > 1);
        statement_pair(start, totals[i], firsts[i]);
    }
    tile_accumulate(block, tile, totals);
    if (saved)
        store_through_memory(block, tile, saved, totals);
    else
        store_from_registers(block, tile, totals);
    nest->body = body;
}

static bool is_in_panel(const Tile *tile, Expression *counter) {
    return tile->shape.panel && expression_contains(tile->shape.panel, counter);
}

static void walk_columns(Block *block, Tile tile);

/* The last tile is moved back to end with the rows, so that no edge tile is needed; it computes some rows again. */
static void walk_rows(Block *block, Tile tile) {
    Tuple others = {0};
    for (int i = 0; i < tile.nest.outer.rank - 1 - tile.row_counters.rank; i++)
        if (!tile.shape.columns_first || !is_in_panel(&tile, tile.nest.outer.at[i]))
            tuple_push(&others, tile.nest.outer.at[i]);
    block = open_loops(block, others);
    Expression *count = tuple_product(extents_of(tile.row_counters)), *height = integer(tile.shape.rows);
    Expression *is_enough = fills_a_tile(count, tile.shape.rows) ? boolean(true) : less_equal(height, count);
    /* Where widening sets the pace, a lone row gets a tile of its own. */
    Expression *is_lone =
        tile.shape.widening && tile.shape.rows > 2 && tile.nest.variant->lanes > 1 && !is_true(is_enough)
            ? equal(count, integer(1))
            : boolean(false);
    Expression *cases[] = {is_enough, both(opposite(is_enough), opposite(is_lone)), is_lone};
    for (int is_short = 0; is_short <= !is_true(is_enough) + !is_false(is_lone); is_short++) {
        Block *loop = block_when(block, cases[is_short]);
        /* A second row costs next to nothing while the weights are being read, even where it repeats the first. */
        bool pairs_rows = is_short == 1 && tile.shape.panel && tile.shape.rows > 2 && tile.nest.variant->lanes > 1;
        tile.rows = !is_short ? tile.shape.rows : pairs_rows ? 2 : 1;
        tile.last_row = pairs_rows ? plus(count, -1) : NULL;
        Expression *tiles = ceiling_divide(count, integer(tile.rows)), *number = block_loop(&loop, tiles);
        tile.pass = add(multiply(flatten_index(others, extents_of(others)), tiles), number);
        tile.passes = multiply(tuple_product(extents_of(others)), tiles);
        tile.first_row = times(number, tile.rows);
        if (!is_short && !is_value(modulo(count, integer(tile.rows)), 0))
            tile.first_row = block_let(loop, maximum(minimum(tile.first_row, subtract(count, height)), integer(0)));
        if (tile.shape.columns_first)
            add_tile(loop, &tile);
        else
            walk_columns(loop, tile);
    }
}

static void visit_columns(Block *block, Tile tile, Expression *first, Expression *columns) {
    tile.first_column = first;
    tile.columns = columns;
    if (tile.shape.columns_first)
        walk_rows(block, tile);
    else
        add_tile(block, &tile);
}

static void walk_columns(Block *block, Tile tile) {
    int lanes = tile.nest.variant->lanes;
    Expression *count = maximum(extent_of(last_of(tile.nest.outer)), integer(0));
    Expression *width = integer((int64_t)tile.shape.vectors * lanes);
    Expression *whole = floor_divide(count, width), *rest = modulo(count, width);
    if (whole->maximum > 0) {
        Block *loop = block;
        Expression *number = block_loop(&loop, whole);
        if (tile.shape.alternates) {
            Expression *is_even = equal(modulo(tile.nest.iteration, integer(2)), integer(0));
            number = block_let(loop, choose(is_even, number, maximum(subtract(plus(whole, -1), number), integer(0))));
        }
        visit_columns(loop, tile, multiply(number, width), width);
    }
    if (is_value(rest, 0))
        return;
    if (is_constant(rest)) {
        visit_columns(block, tile, multiply(whole, width), rest);
        return;
    }
    Expression *done = times(block_loop(&block, ceiling_divide(rest, integer(lanes))), lanes);
    visit_columns(block, tile, add(multiply(whole, width), done),
                  block_let(block, clamp(subtract(rest, done), integer(1), integer(lanes))));
}

void schedule_tiles(Block *block, Nest nest) {
    Tile tile = {nest, choose_tile(&nest)};
    tally(tile.shape.is_looped                           ? "schedule: looped tiles"
          : tile.shape.panel && tile.shape.columns_first ? "schedule: product tiles, by panel"
          : tile.shape.panel                             ? "schedule: product tiles"
          : nest.term                                    ? "schedule: window tiles"
                                                         : "schedule: elementwise");
    if (tile.shape.alternates)
        tally("schedule: columns there and back");
    if (tile.shape.unrolled_part > 1) {
        int split = nest.inner.rank - 1 - tile.shape.unrolled_counters++;
        Expression *whole = nest.inner.at[split], *part = integer(tile.shape.unrolled_part);
        Expression *outer = new_counter(floor_divide(extent_of(whole), part));
        Tuple halves = TUPLE(outer, new_counter(part));
        tile.nest = nest_with(nest, whole, add(multiply(outer, part), halves.at[1]));
        tile.nest.inner = tuple_join(tuple_join(tuple_slice(nest.inner, 0, split), halves),
                                     tuple_slice(nest.inner, split + 1, nest.inner.rank));
    }
    int column = nest.outer.rank - 1;
    tile.row_counters = tuple_slice(nest.outer, column - tile.shape.row_counters, column);
    if (!tile.shape.columns_first) {
        walk_rows(block, tile);
        return;
    }
    for (int i = 0; i < column; i++)
        if (is_in_panel(&tile, nest.outer.at[i]))
            block = open_loops(block, TUPLE(nest.outer.at[i]));
    walk_columns(block, tile);
}

void schedule_small_tiles(Block *block, Nest nest) { walk_rows(block, (Tile){nest, {1, 1}}); }

void schedule_neighbours(Block *block, Nest nest, int rows, int unrolled_counters) {
    walk_rows(block, (Tile){nest, {rows, 1, 1, unrolled_counters}, TUPLE(nest.outer.at[nest.outer.rank - 2])});
}
