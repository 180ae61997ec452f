#include "schedule/tile_shape.h"

#include "ir/bounds.h"
#include "ir/polynomial.h"
#include "ir/walk.h"

#include <math.h>
#include <stdlib.h>

/* A core starts about two vector operations a cycle, and an operation takes four. */
static const double per_cycle = 2, latency = 4;
/* Even a load that hides behind arithmetic takes some of the front end. */
static const double load_cost = 0.12;

enum {
    MOST_VECTORS = 8,
    MOST_ROWS = 14,

    MOST_WRITTEN_STEPS = 96,
    LOAD_REACH = 768,
    SHORT_LOOP = 3,
    MOST_WIDENING = 4,
    SCALAR_COLUMNS = 4,
    FEWEST_OPEN_ROWS = 4,
    FEWEST_LOOPED_COLUMNS = 8,
    LOOPED_TOTALS = 96
};

/* Rows a multiple of this apart compete for the same few places in the first cache. */
enum { CACHE_WAY_BYTES = 4096, CACHE_WAYS = 7 };

bool fills_a_tile(Expression *count, int rows) {
    Polynomial terms;
    polynomial_of(count, &terms);
    bool is_multiple = terms.count == 1 && terms.offset == 0 && terms.terms[0].coefficient >= rows;
    return rows == 1 || count->minimum >= rows || is_multiple;
}

typedef struct Product {
    const Nest *nest;
    double rows, columns, depth;
    bool has_row_pointers; /* the rows are not evenly spaced, so each takes a register */
    int taps;              /* of an unrolled window that slides along the rows, else 1 */
    int64_t row_step, tap_step;
    bool is_grouped; /* each vector has data of its own */
    int widening;
    bool by_lanes;
} Product;

/* Rows and taps that meet at one element share its load. */
static int shared_loads(const Product *product, int rows) {
    int count = 0;
    for (int row = 0; row < rows; row++)
        for (int tap = 0; tap < product->taps; tap++) {
            bool is_new = true;
            for (int earlier = 0; earlier < tap; earlier++) {
                int64_t distance = (tap - earlier) * product->tap_step;
                is_new = is_new && (distance % product->row_step || row + distance / product->row_step >= rows);
            }
            count += is_new;
        }
    return count;
}

static int registers_for(const Product *product, int rows, int vectors) {
    if (product->by_lanes)
        return rows * vectors + rows + vectors + 1;
    int waiting = product->taps > 1 ? (int)((product->taps - 1) * product->tap_step / product->row_step) : 0;
    int each = product->nest->dot_width ? product->nest->variant->dots->registers : 1;
    /* Widening takes the bytes, a scale and a zero point. */
    return (rows + product->taps * each + MIN(product->widening / 2, 2)) * vectors + 2 * each - 1 + MIN(waiting, rows);
}

static double tile_cycles(const Product *product, int rows, int vectors) {
    const Target *target = product->nest->program->target;
    const Variant *variant = product->nest->variant;
    double vector_bytes = (double)vectors * variant->lanes * (product->widening ? 1 : sizeof(float));
    double panel_bytes = vector_bytes * product->depth, size = rows * vectors;
    double loads = (double)shared_loads(product, rows) / product->taps * (product->is_grouped ? vectors : 1) + vectors;
    if (product->by_lanes)
        loads = (double)rows / variant->lanes + vectors;
    double step =
        MAX(MAX((size + product->widening * vectors) / per_cycle, (loads + 0.5) / variant->loads_per_cycle), latency) +
        load_cost * (loads + 2);
    /* A panel shares the second cache with the one that is being fetched. */
    if (panel_bytes > (double)target->first_cache)
        step = MAX(step, vector_bytes /
                             (panel_bytes > (double)target->second_cache * 0.3 ? 2 * FAR_BANDWIDTH : NEAR_BANDWIDTH));
    return product->depth * step + size + (product->has_row_pointers ? 3 * rows : 0) + 12;
}

static double product_cycles(const Product *product, int rows, int vectors) {
    double all = ceil(product->columns / product->nest->variant->lanes), rest = fmod(all, vectors);
    double cycles = floor(all / vectors) * tile_cycles(product, rows, vectors);
    /* An edge tile is more code, so it has to earn its place. */
    if (rest > 0)
        cycles = (cycles + tile_cycles(product, rows, (int)rest)) * 1.02;
    return ceil(product->rows / rows) * cycles;
}

static double typical_extent(Expression *counter) { return (double)MAX(1, typical_value(extent_of(counter))); }

static int64_t fixed_stride(Expression *read, Expression *counter) {
    Expression *stride = read->operation == OP_READ ? stride_along(read->operands[0], counter) : NULL;
    return stride && is_constant(stride) ? stride->value.integer : 0;
}

/* Finds whether the innermost reduction counter slides along the rows. */
static void find_taps(Product *product, Expression *other, Expression *row) {
    const Nest *nest = product->nest;
    Expression *taps = nest->inner.rank ? extent_of(last_of(nest->inner)) : NULL;
    product->taps = 1;
    if (!taps || !is_constant(taps) || taps->maximum > LONGEST_UNROLLED || nest->variant->lanes == 1)
        return;
    product->row_step = llabs(fixed_stride(other, row));
    product->tap_step = llabs(fixed_stride(other, last_of(nest->inner)));
    if (product->row_step && product->tap_step && product->row_step < taps->maximum * product->tap_step)
        product->taps = (int)taps->maximum;
}

/* Tries every tile on these rows. */
static void try_tiles(const Product *product, Expression *row_count, int most_rows, TileShape shape, TileShape *best,
                      double *least) {
    const Variant *variant = product->nest->variant;
    for (shape.rows = 1; shape.rows <= MIN(most_rows, row_count->maximum); shape.rows++)
        for (shape.vectors = 1; shape.vectors <= MIN(MOST_VECTORS, ceil(product->columns / variant->lanes)) &&
                                registers_for(product, shape.rows, shape.vectors) <= variant->registers;
             shape.vectors++) {
            /* Groups of four let the C compiler find vectors of its own. */
            if (variant->lanes == 1 && shape.vectors != MIN(SCALAR_COLUMNS, product->columns))
                continue;
            /* One panel's vectors load in pairs. Only a row or two need more, to have totals enough. */
            int panel = panel_columns(product->nest->program->target), width = shape.vectors * variant->lanes;
            if (product->by_lanes && (width > panel ? product->rows > 2 : width < MIN(panel, product->columns)))
                continue;
            double cycles = product_cycles(product, shape.rows, shape.vectors) / product->rows;
            /* A second height and an unrolled window are more code. */
            cycles *= (fills_a_tile(row_count, shape.rows) ? 1 : 1.02) * (product->taps > 1 ? 1.02 : 1);
            if (cycles < *least) {
                *least = cycles;
                *best = shape;
            }
        }
}

/* Whichever operand is walked in the inner loop has to come from a cache again and again. */
static bool prefers_columns_first(const Product *product, const TileShape *shape) {
    const Nest *nest = product->nest;
    const Target *target = nest->program->target;
    double panels = product->columns * product->depth * type_info[shape->panel->type].size * MAX(nest->dot_width, 1),
           rows = 1;
    for (int i = 0; i < nest->outer.rank - 1; i++)
        rows *= expression_contains(shape->panel, nest->outer.at[i]) ? 1 : typical_extent(nest->outer.at[i]);
    double depth = nest->inner.rank ? MAX(typical_extent(last_of(nest->inner)), product->depth / 9) : 1;
    return panels > (double)target->second_cache / 4 ||
           (panels > (double)target->first_cache && rows * depth * sizeof(float) < (double)target->second_cache / 3);
}

/* Of weights that are narrow integers; 0 for any others. */
static int widening_cost(Expression *panel) {
    ExpressionList values = expression_values(panel);
    int cost = 0;
    bool is_narrow = false;
    FOR_EACH (Expression, value, values) {
        is_narrow = is_narrow || (value->operation == OP_READ && type_is_byte(value->type));
        cost += value->count && value->operation != OP_READ;
    }
    return is_narrow && panel->type == TYPE_FLOAT ? MIN(cost, MOST_WIDENING) : 0;
}

/* Whether the shared factor goes straight into a multiplication that can pick lanes. A loop must walk along it. */
static bool suits_lanes(const Nest *nest, Expression *other, bool is_unrolled) {
    return nest->variant->picks_lanes && nest->inner.rank &&
           (nest->dot_width ? nest->variant->dots->is_centred : other->type == TYPE_FLOAT) &&
           (other == nest->term->operands[0] || other == nest->term->operands[1]) &&
           (is_unrolled || fixed_stride(other, last_of(nest->inner)) == MAX(nest->dot_width, 1));
}

static TileShape choose_product_tile(const Nest *nest, Expression *panel, Expression *other, bool is_grouped) {
    const Variant *variant = nest->variant;
    Product product = {nest, 1, typical_extent(last_of(nest->outer)), 1, .taps = 1};
    product.is_grouped = is_grouped;
    product.widening = widening_cost(panel);
    for (int i = 0; i < nest->inner.rank; i++)
        product.depth *= typical_extent(nest->inner.at[i]);
    /* A first layer has few channels, so its innermost loop would be too short to pay for itself. */
    Expression *innermost = nest->inner.rank > 1 ? extent_of(last_of(nest->inner)) : NULL;
    bool is_short = variant->lanes > 1 && innermost && is_constant(innermost) &&
                    innermost->maximum <= (variant->picks_lanes ? LONGEST_UNROLLED : SHORT_LOOP);
    /* The places in a byte of weights must be written out, so that their shifts are constants. */
    is_short = is_short || (product.widening && innermost && innermost->maximum <= 4 && is_constant(innermost));
    TileShape best = {1, 1, .widening = product.widening, .panel = panel, .other = other}, shape = best;
    double least = INFINITY;
    Expression *row_count = integer(1);
    for (; shape.row_counters < nest->outer.rank; shape.row_counters++) {
        Expression *counter = nest->outer.at[nest->outer.rank - 1 - shape.row_counters];
        int most_rows = MOST_ROWS;
        if (shape.row_counters > 0) {
            if (expression_contains(panel, counter))
                break;
            int64_t stride = fixed_stride(other, counter);
            product.has_row_pointers = shape.row_counters > 1 || !stride;
            if (product.has_row_pointers || stride * type_info[other->type].size % CACHE_WAY_BYTES == 0)
                most_rows = product.has_row_pointers ? variant->address_registers : CACHE_WAYS;
            product.rows *= typical_extent(counter);
            row_count = multiply(row_count, extent_of(counter));
            /* Fewer rows than a tile get a short one, so this one may as well suit several. */
            if (row_count->uses & USES_DIMENSION)
                product.rows = MAX(product.rows, FEWEST_OPEN_ROWS);
        }
        product.taps = 1;
        shape.unrolled_counters = is_short;
        shape.by_lanes = product.by_lanes = !is_grouped && !product.widening && suits_lanes(nest, other, is_short);
        try_tiles(&product, row_count, most_rows, shape, &best, &least);
        if (shape.row_counters == 1)
            find_taps(&product, other, counter);
        shape.unrolled_counters = 1;
        shape.by_lanes = product.by_lanes = false;
        if (product.taps > 1)
            try_tiles(&product, row_count, most_rows, shape, &best, &least);
    }
    best.columns_first = prefers_columns_first(&product, &best);
    /* A recurrent step reads each weight once. Narrow tiles leave more of them whole in the cache when it turns. */
    const Target *target = nest->program->target;
    double vector_bytes = product.depth * variant->lanes * sizeof(float);
    best.alternates = nest->iteration && variant->lanes > 1 && !target->core && product.rows <= best.rows &&
                      vector_bytes * product.columns / variant->lanes > (double)target->first_cache;
    if (best.alternates && best.rows == 1 && vector_bytes * latency <= (double)target->first_cache / 2)
        best.vectors = (int)MIN(best.vectors, (double)target->first_cache / 2 / vector_bytes);
    return best;
}

/* Depthwise layers and pooling: neighbours in a row share their loads once the window's width is unrolled. */
static TileShape choose_window_tile(const Nest *nest) {
    TileShape best = {1, 1};
    Expression *width = nest->inner.rank ? extent_of(last_of(nest->inner)) : NULL;
    best.unrolled_counters = width && is_constant(width) && width->maximum <= LONGEST_UNROLLED;
    if (nest->variant->lanes == 1) {
        best.vectors = (int)MIN(SCALAR_COLUMNS, typical_extent(last_of(nest->outer)));
        best.unrolled_counters = 0;
        return best;
    }
    if (nest->outer.rank == 1 || !best.unrolled_counters) {
        best.vectors = (int)MIN(4, ceil(typical_extent(last_of(nest->outer)) / nest->variant->lanes));
        /* Few vectors leave room for several rows, whose steps do not wait for each other. */
        best.row_counters = nest->outer.rank > 1;
        if (best.row_counters)
            best.rows = (int)CLAMP(extent_of(nest->outer.at[nest->outer.rank - 2])->minimum, 1, 8 / best.vectors);
        return best;
    }
    Expression *counter = nest->outer.at[nest->outer.rank - 2];
    double count = typical_extent(counter), least = INFINITY;
    best.row_counters = 1;
    /* A small window's weights stay in registers, and its rows in the first cache while one vector goes down them. */
    Expression *taps = tuple_product(extents_of(nest->inner));
    if (is_constant(taps) && 3 * taps->maximum < nest->variant->registers)
        best.unrolled_counters = nest->inner.rank;
    const Target *target = nest->program->target;
    double row_bytes = count * typical_extent(last_of(nest->outer)) * sizeof(float);
    best.columns_first = row_bytes * 8 > (double)target->first_cache &&
                         typical_value(tuple_product(extents_of(nest->outer))) < target->second_cache / 8;
    for (int rows = 1; rows <= MIN(MIN(MOST_ROWS, nest->variant->registers / 2), extent_of(counter)->maximum); rows++) {
        double cycles = ceil(count / rows) * (rows + 3);
        if (cycles < least) {
            least = cycles;
            best.rows = rows;
        }
    }
    return best;
}

/* A microcontroller has a dozen registers for integers, and no cache to mind. Its tile is one column, whose weights and
   scales then serve all rows, and its short loops are written out. */
static TileShape choose_core_tile(const Nest *nest) {
    const Dots *dots = nest->variant->dots;
    TileShape best = {1, 1, .columns_first = true};
    Expression *row = nest->outer.rank > 1 ? nest->outer.at[nest->outer.rank - 2] : NULL;
    if (row && !expression_contains(nest->term->operands[1], row)) {
        double count = typical_extent(row), least = INFINITY;
        for (int rows = 1; rows <= MIN(dots->rows, extent_of(row)->maximum); rows++)
            if (ceil(count / rows) * (rows + 1) < least) {
                least = ceil(count / rows) * (rows + 1);
                best.rows = rows;
            }
        best.row_counters = 1;
    } else if (nest->dot_width) {
        best.vectors = (int)MIN(dots->columns_of_one_row, typical_extent(last_of(nest->outer)));
    }
    int64_t steps = 1, most = MOST_WRITTEN_STEPS / (best.rows * best.vectors);
    for (int i = nest->inner.rank; i-- > 0 && is_constant(extent_of(nest->inner.at[i])); best.unrolled_counters++) {
        int64_t extent = extent_of(nest->inner.at[i])->maximum;
        Expression *data = nest->term->operands[0];
        if (nest->dot_width && steps > 1 &&
            (extent - 1) * fixed_stride(data, nest->inner.at[i]) * type_info[data->type].size > LOAD_REACH)
            break;
        if (steps * extent > most) {
            for (best.unrolled_part = (int)(most / steps); extent % best.unrolled_part;)
                best.unrolled_part--;
            break;
        }
        steps *= extent;
    }
    return best;
}

static TileShape choose_register_tile(const Nest *nest) {
    if (!nest->term)
        return (TileShape){1, nest->variant->lanes == 1 && nest->program->target->core ? 2 * SCALAR_COLUMNS : 1};
    if (nest->program->target->core && nest->variant->lanes == 1 && nest->is_product &&
        nest->term->type == TYPE_INT32 && (nest->term->operation == OP_MULTIPLY || nest->dot_width))
        return choose_core_tile(nest);
    Expression *column = last_of(nest->outer), *const *factors = nest->term->operands;
    if (nest->is_product && nest->term->operation == OP_MULTIPLY && factors[0] == factors[1] &&
        factors[0]->operation == OP_SUBTRACT)
        factors = factors[0]->operands;
    /* In a grouped convolution the data depends on the column too, but only from one vector to the next. */
    Expression *probe =
        add(times(new_counter(integer(MAXIMUM_EXTENT)), nest->variant->lanes), lane(integer(nest->variant->lanes)));
    for (int side = 0; side < 2 && nest->is_product && (nest->term->operation == OP_MULTIPLY || nest->dot_width);
         side++) {
        Expression *other =
            nest->variant->lanes > 1 ? expression_replace(factors[!side], column, probe) : factors[!side];
        if (!(other->uses & USES_VECTOR) && !expression_contains(other, column))
            return choose_product_tile(nest, factors[side], other, other != factors[!side]);
    }
    return choose_window_tile(nest);
}

TileShape choose_tile(const Nest *nest) {
    TileShape shape = choose_register_tile(nest);
    const Target *target = nest->program->target;
    Expression *columns = extent_of(last_of(nest->outer));
    if (nest->variant->lanes > 1 || target->goal != GOAL_SPEED || target->core || !is_constant(columns) ||
        columns->maximum < FEWEST_LOOPED_COLUMNS)
        return shape;
    shape.is_looped = true;
    shape.vectors = (int)MIN(columns->maximum, panel_columns(target));
    shape.row_counters = MAX(shape.row_counters, !shape.panel && nest->outer.rank > 1);
    Tuple rows = extents_of(tuple_slice(nest->outer, nest->outer.rank - 1 - shape.row_counters, nest->outer.rank - 1));
    shape.rows = (int)MIN(tuple_product(rows)->maximum, LOOPED_TOTALS / MAX(shape.vectors, LOOPED_TOTALS / 6));
    return shape;
}
