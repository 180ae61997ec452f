/* The processor's own prefetchers stop at each page and know nothing of the next kernel, so tiles fetch ahead. They do
   it at an even pace, since a burst would fill the few slots that the tile's own loads need. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/walk.h"
#include "schedule/tile.h"

enum { CACHE_LINE = 64, LOOKAHEAD_BYTES = 128 << 10, LONGEST_BURST = 4, MOST_PER_STEP = 4, LEAST_NEAR_STEPS = 8 };

static void fetch(Block *block, Buffer *buffer, Expression *first, int64_t elements, bool is_near) {
    int64_t line = CACHE_LINE / type_info[buffer->type].size;
    for (int64_t done = 0; done < MIN(elements, line * MOST_PER_STEP); done += line)
        block_add(block, is_near ? STATEMENT_PREFETCH_NEAR : STATEMENT_PREFETCH,
                  read_buffer(buffer, plus(first, done)));
}

static Expression *first_position(const Tile *tile, Expression *read) {
    Expression *position = expression_replace(read->operands[0], last_of(tile->nest.outer), tile->first_column);
    for (int i = 0; i < tile->nest.inner.rank; i++)
        position = expression_replace(position, tile->nest.inner.at[i], integer(0));
    return position;
}

static Expression *shrink(Expression *e, void *context G_GNUC_UNUSED) {
    return e->operation == OP_DIMENSION ? integer(MAX(e->minimum, 1)) : NULL;
}

static int64_t small_value(Expression *count) { return typical_value(expression_rewrite(count, shrink, NULL)); }

/* Weights lie in the order of their use. The tiles that share a panel fetch as much again between them, from a fixed
   distance ahead, so the stream runs on into the next kernel's weights. */
static void fetch_weights(Block *before, Block *inside, const Tile *tile, Tuple looped) {
    const Nest *nest = &tile->nest;
    Expression *panel = tile->shape.panel;
    if (!nest->program->has_cold_weights || panel->operation != OP_READ || panel->buffer->kind != BUFFER_WEIGHTS ||
        typical_value(tile->passes) < 2 || tile->rows < tile->shape.rows)
        return;
    tally("schedule: weights fetched ahead");
    Tuple extents = extents_of(looped);
    int64_t size = type_info[panel->type].size, steps = MAX(typical_value(tuple_product(extents)), 1);
    int64_t elements =
        MAX(nest->dot_width, 1) * typical_value(tile->columns) * typical_value(tuple_product(extents_of(nest->inner)));
    /* Where the passes are open, there are hints enough for a small input, and the pace is found at run time. */
    int64_t most = (elements - 1) / MAX(small_value(tile->passes), is_constant(tile->passes) ? 1 : 3) + 1;
    Expression *share =
        block_let(before, plus(floor_divide(integer(elements - 1), maximum(tile->passes, integer(1))), 1));
    Expression *first = plus(first_position(tile, panel), MAX(LOOKAHEAD_BYTES / size, elements));
    first = add(first, multiply(tile->pass, share));
    if (most * size <= (int64_t)LONGEST_BURST * CACHE_LINE) {
        fetch(before, panel->buffer, first, most, false);
        return;
    }
    Expression *pace = block_let(before, ceiling_divide(share, integer(steps)));
    fetch(inside, panel->buffer, add(first, multiply(flatten_index(looped, extents), pace)), (most - 1) / steps + 1,
          false);
}

/* Where a tile's rows lie end to end, each step brings its share of them into the first cache. */
static void fetch_rows(Block *inside, const Tile *tile, Expression *read, int64_t length, int ahead, Expression *step) {
    Expression *stride = read->operation == OP_READ ? stride_along(read->operands[0], tile->row_counters.at[0]) : NULL;
    int64_t steps = extent_of(step)->maximum, elements = length * tile->rows;
    if (stride && is_value(stride, length) && elements * type_info[read->type].size <= 2 * steps * CACHE_LINE) {
        Expression *first = tile_at_row(tile, first_position(tile, read), integer(ahead));
        int64_t pace = (elements - 1) / steps + 1;
        fetch(inside, read->buffer, add(first, times(step, pace)), pace, true);
    }
}

void prefetch_ahead(Block *before, Block *inside, const Tile *tile, Tuple looped) {
    const Nest *nest = &tile->nest;
    if (!tile->shape.panel || nest->variant->lanes == 1 || nest->program->target->core)
        return;
    fetch_weights(before, inside, tile, looped);
    if (nest->inner.rank != 1 || looped.rank != 1 || tile->row_counters.rank != 1 || !is_constant(tile->columns) ||
        !is_constant(extent_of(looped.at[0])) || extent_of(looped.at[0])->maximum < LEAST_NEAR_STEPS ||
        tile->columns->maximum <= nest->variant->lanes || tile->rows * tile->shape.vectors < 20)
        return;
    int64_t depth = extent_of(looped.at[0])->maximum, rows = typical_value(extent_of(tile->row_counters.at[0]));
    if (rows * depth * (int64_t)sizeof(float) > nest->program->target->first_cache)
        fetch_rows(inside, tile, tile->shape.other, depth, tile->rows, looped.at[0]);
    if (rows * tile->columns->maximum * (int64_t)sizeof(float) > nest->program->target->first_cache)
        fetch_rows(inside, tile, nest->target, tile->columns->maximum, 0, looped.at[0]);
}
