/* A map that reads across the grain loads a square block along the grain, and turns it in the registers. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/walk.h"
#include "schedule/lanes.h"
#include "schedule/nest.h"

/* The map's read that lies along another counter than the last, which goes to `row`. NULL if it has none. */
static Expression *crossing_read(const Nest *nest, int *row) {
    ExpressionList values = expression_values(nest->body);
    FOR_EACH (Expression, value, values) {
        if (value->operation != OP_READ ||
            (value->type != TYPE_FLOAT && value->type != TYPE_INT32 && !type_is_byte(value->type)))
            continue;
        Expression *across = stride_along(value->operands[0], last_of(nest->outer));
        if (!across || is_value(across, 0) || is_value(across, 1))
            continue;
        for (*row = 0; *row < nest->outer.rank - 1; ++*row)
            if (stride_along(value->operands[0], nest->outer.at[*row]) == integer(1))
                return value;
    }
    return NULL;
}

/* Blocks overlap, so one would read what the one before has written. */
static bool runs_in_place(const Nest *nest) {
    const Buffer *written = nest->target->buffer;
    ExpressionList values = expression_values(nest->body);
    FOR_EACH (Expression, value, values)
        if (value->operation == OP_READ && (value->buffer == written || value->buffer == written->overwrites))
            return true;
    return false;
}

/* How much of a block a counter fills, or 0 if that is too little to pay. */
static int block_extent(Expression *counter, int lanes) {
    Expression *extent = extent_of(counter);
    if (is_constant(extent))
        return extent->maximum < MAX(lanes / 2, 3) ? 0 : (int)MIN(extent->maximum, lanes);
    return extent->maximum >= lanes && typical_value(extent) >= lanes ? lanes : 0;
}

/* The last block moves back to end with the counter. */
static Expression *loop_over_blocks(Block **block, Expression *counter, int size) {
    Expression *extent = extent_of(counter),
               *first = times(block_loop(block, ceiling_divide(extent, integer(size))), size);
    if (is_value(modulo(extent, integer(size)), 0))
        return first;
    return block_let(*block, maximum(minimum(first, plus(extent, -size)), integer(0)));
}

static Expression *named(Statement *declaration, Expression *value) {
    Expression *variable = new_variable(TYPE_FLOAT, true);
    statement_pair(declaration, variable, value);
    return variable;
}

static Expression *weave(Expression *first, Expression *second, int width) {
    return expression_intern((Expression){.operation = OP_WEAVE,
                                          .type = TYPE_FLOAT,
                                          .count = 2,
                                          .operands = (Expression *[]){first, second},
                                          .value.integer = width});
}

/* Each step trades one bit of the vector's number for that bit of the lane's. Vectors that nothing fills are NULL. */
static void turn(Block *block, Expression **vectors, int lanes, int wanted) {
    for (int width = lanes / 2; width > 0; width /= 2) {
        Statement *step = block_add(block, STATEMENT_DECLARE, NULL);
        for (int i = 0; i < lanes; i++) {
            if (i & width || !vectors[i])
                continue;
            Expression *first = vectors[i], *second = vectors[i + width] ? vectors[i + width] : first;
            for (int side = 0; side < 2; side++) {
                int own = i + side * width;
                vectors[own] =
                    (own & -width) < wanted ? named(step, weave(first, second, side ? -width : width)) : NULL;
            }
        }
    }
}

Block *schedule_transposition(Block *block, Nest nest) {
    int lanes = nest.variant->lanes, place;
    Expression *read = crossing_read(&nest, &place);
    Expression *row = read ? nest.outer.at[place] : NULL, *column = last_of(nest.outer);
    int rows = read ? block_extent(row, lanes) : 0, columns = block_extent(column, lanes);
    if (!rows || !columns || runs_in_place(&nest))
        return block;
    tally("schedule: transposition");
    Expression *fits = both(less_equal(integer(rows), extent_of(row)), less_equal(integer(columns), extent_of(column)));
    Block *loop =
        open_loops(block_when(block, fits), tuple_join(tuple_slice(nest.outer, 0, place),
                                                       tuple_slice(nest.outer, place + 1, nest.outer.rank - 1)));
    Expression *counters[] = {row, column}, *top = loop_over_blocks(&loop, row, rows);
    Expression *left = loop_over_blocks(&loop, column, columns), *vectors[MOST_LANES] = {0};
    bool is_float = read->type == TYPE_FLOAT;
    Statement *loads = block_add(loop, STATEMENT_DECLARE, NULL);
    for (int i = 0; i < columns; i++) {
        Expression *run =
            expression_replace_all(read, 2, counters, (Expression *[]){add(top, lane(integer(rows))), plus(left, i)});
        vectors[i] = named(loads, is_float ? run : reinterpret(TYPE_FLOAT, cast(TYPE_INT32, run)));
    }
    turn(loop, vectors, lanes, rows);
    Statement *stores = block_add(loop, STATEMENT_ASSIGN, NULL);
    for (int i = 0; i < rows; i++) {
        Expression *at[] = {plus(top, i), add(left, lane(integer(columns)))};
        Expression *value = is_float ? vectors[i] : cast(read->type, reinterpret(TYPE_INT32, vectors[i]));
        statement_pair(stores, expression_replace_all(nest.target, 2, counters, at),
                       expression_replace_all(expression_replace(nest.body, read, value), 2, counters, at));
    }
    return is_true(fits) ? NULL : block_when(block, opposite(fits));
}
