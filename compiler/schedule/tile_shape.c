#include "schedule/tile_shape.h"

#include "ir/bounds.h"
#include "ir/polynomial.h"
#include "ir/walk.h"

#include <math.h>

/* A core starts about two vector operations and two loads a cycle, and an operation takes four. */
static const double per_cycle = 2, latency = 4;
/* Even a load that hides behind arithmetic takes some of the front end. */
static const double load_cost = 0.12;
/* Bytes a cycle from the second cache, and from beyond it. */
static const double near_bandwidth = 40, far_bandwidth = 16;

enum {
    MOST_VECTORS = 8,
    MOST_ROWS = 14,
    MOST_WINDOW_ROWS = 8,
    LONGEST_UNROLLED = 7,
    SHORT_LOOP = 3,
    SCALAR_COLUMNS = 4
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
} Product;

static double tile_cycles(const Product *product, int rows, int vectors) {
    const Target *target = product->nest->program->target;
    double vector_bytes = (double)vectors * product->nest->variant->lanes * sizeof(float);
    double panel_bytes = vector_bytes * product->depth, size = rows * vectors;
    double step = MAX(MAX(size, rows + vectors + 1) / per_cycle, latency) + load_cost * (rows + vectors + 2);
    if (panel_bytes > (double)target->first_cache)
        step = MAX(step,
                   vector_bytes / (panel_bytes > (double)target->second_cache * 0.7 ? far_bandwidth : near_bandwidth));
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

static TileShape choose_product_tile(const Nest *nest, Expression *panel, Expression *other) {
    const Variant *variant = nest->variant;
    Product product = {nest, 1, typical_extent(last_of(nest->outer)), 1};
    for (int i = 0; i < nest->inner.rank; i++)
        product.depth *= typical_extent(nest->inner.at[i]);
    TileShape best = {1, 1};
    double least = INFINITY;
    Expression *row_count = integer(1);
    bool rows_collide = false;
    for (int counters = 0; counters < nest->outer.rank; counters++) {
        if (counters > 0) {
            Expression *counter = nest->outer.at[nest->outer.rank - 1 - counters];
            if (expression_contains(panel, counter))
                break;
            Expression *stride = other->operation == OP_READ ? stride_along(other->operands[0], counter) : NULL;
            product.has_row_pointers = counters > 1 || !stride || !is_constant(stride);
            rows_collide =
                !product.has_row_pointers && stride->value.integer * type_info[other->type].size % CACHE_WAY_BYTES == 0;
            product.rows *= typical_extent(counter);
            row_count = multiply(row_count, extent_of(counter));
        }
        int most_rows = product.has_row_pointers ? variant->address_registers : rows_collide ? CACHE_WAYS : MOST_ROWS;
        for (int rows = 1; rows <= MIN(most_rows, row_count->maximum); rows++)
            for (int vectors = 1; vectors <= MOST_VECTORS && (rows + 1) * vectors < variant->registers; vectors++) {
                /* Groups of four let the C compiler find vectors of its own. */
                if (vectors > ceil(product.columns / variant->lanes) ||
                    (variant->lanes == 1 && vectors != MIN(SCALAR_COLUMNS, product.columns)))
                    continue;
                double cycles = product_cycles(&product, rows, vectors) / product.rows;
                cycles *= fills_a_tile(row_count, rows) ? 1 : 1.02;
                if (cycles < least) {
                    least = cycles;
                    best = (TileShape){rows, vectors, counters};
                }
            }
    }
    double operand_bytes = product.columns * product.depth * type_info[panel->type].size;
    best.columns_first = operand_bytes > (double)nest->program->target->second_cache / 4;
    best.panel = panel;
    /* A first layer has few channels, so its innermost loop would be too short to pay for itself. */
    Expression *innermost = nest->inner.rank > 1 ? extent_of(last_of(nest->inner)) : NULL;
    best.unrolled_counters =
        variant->lanes > 1 && innermost && is_constant(innermost) && innermost->maximum <= SHORT_LOOP;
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
        return best;
    }
    Expression *counter = nest->outer.at[nest->outer.rank - 2];
    double count = typical_extent(counter), least = INFINITY;
    best.row_counters = 1;
    for (int rows = 1; rows <= MIN(MOST_WINDOW_ROWS, extent_of(counter)->maximum); rows++) {
        double cycles = ceil(count / rows) * (rows + 3);
        if (cycles < least) {
            least = cycles;
            best.rows = rows;
        }
    }
    return best;
}

TileShape choose_tile(const Nest *nest) {
    if (!nest->term)
        return (TileShape){1, 1};
    Expression *column = last_of(nest->outer), *const *factors = nest->term->operands;
    /* In a grouped convolution the data depends on the column too, but only from one vector to the next. */
    Expression *probe =
        add(times(new_counter(integer(MAXIMUM_EXTENT)), nest->variant->lanes), lane(integer(nest->variant->lanes)));
    for (int side = 0; side < 2 && nest->is_product && nest->term->operation == OP_MULTIPLY; side++) {
        Expression *other =
            nest->variant->lanes > 1 ? expression_replace(factors[!side], column, probe) : factors[!side];
        if (!(other->uses & USES_VECTOR) && !expression_contains(other, column))
            return choose_product_tile(nest, factors[side], other);
    }
    return choose_window_tile(nest);
}
