/* Blocks: a few neighbouring positions whose formulas share most of their work are written out together, for one
   vector of the innermost axis at a time. */
#include "base/tally.h"
#include "ir/walk.h"
#include "schedule/nest.h"

#include <float.h>

static Expression *at_position(const Nest *nest, Expression *formula, Tuple position) {
    return expression_replace_all(formula, position.rank, nest->block.at, position.at);
}

static bool is_corner(Tuple position, Tuple extents) {
    for (int i = 0; i < position.rank; i++)
        if (!is_value(position.at[i], 0) && plus(position.at[i], 1) != extents.at[i])
            return false;
    return true;
}

/* Positions past the end stand at the last one, so the stores go backwards and the right value comes last. */
static void store_block(Block *block, Nest nest, Expression *column, Expression *check) {
    nest = nest_with(nest, last_of(nest.outer), column);
    Tuple extents = extents_of(nest.block);
    Statement *store = block_add(block, STATEMENT_ASSIGN, NULL);
    Expression *corners = NULL;
    for (int64_t i = tuple_product(extents)->maximum; i-- > 0;) {
        Tuple position = unflatten_index(integer(i), extents);
        Expression *value = at_position(&nest, nest.body, position);
        if (nest.term) {
            Expression *total = at_position(&nest, nest.term, position);
            value = nest_finish(&nest, value, total);
            if (is_corner(position, extents))
                corners = corners ? add(corners, total) : total;
        }
        statement_pair(store, at_position(&nest, nest.target, position), value);
    }
    if (corners)
        statement_pair(store, check, add(check, corners));
}

Block *schedule_blocks(Block *block, Nest nest) {
    tally("schedule: blocks");
    int lanes = nest.variant->lanes;
    Expression *check = new_variable(TYPE_FLOAT, lanes > 1);
    if (nest.term)
        block_assign(block, STATEMENT_DECLARE, check, number(TYPE_FLOAT, 0));
    Block *loop = open_loops(block, tuple_slice(nest.outer, 0, nest.outer.rank - 1));
    Expression *count = extent_of(last_of(nest.outer));
    Expression *column = times(block_loop(&loop, ceiling_divide(count, integer(lanes))), lanes);
    /* The last vector moves back to end with the columns, unless they are fewer than its lanes. */
    if (count->minimum >= lanes && !is_value(modulo(count, integer(lanes)), 0))
        column = block_let(loop, minimum(column, plus(count, -lanes)));
    if (lanes > 1)
        column =
            add(column, lane(count->minimum >= lanes ? integer(lanes)
                                                     : clamp(subtract(count, column), integer(1), integer(lanes))));
    store_block(loop, nest, column, check);
    if (!nest.term)
        return NULL;
    /* Between them the corners take in every value that a block reads. */
    Expression *size = unary(OP_ABSOLUTE, lanes > 1 ? across_lanes(OP_ADD, check) : check);
    return block_when(block, opposite(less(size, number(TYPE_FLOAT, FLT_MAX))));
}
