/* Reductions along contiguous rows: several vectors of partial results, combined at the end of each row. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/walk.h"
#include "schedule/nest.h"

/* Enough independent chains to hide the latency of one operation. */
enum { CHAINS = 4 };

void schedule_rows(Block *block, Nest nest) {
    int lanes = nest.variant->lanes;
    Expression *along = last_of(nest.inner), *length = maximum(extent_of(along), integer(0));
    int chains = typical_value(length) >= 2 * CHAINS * lanes ? CHAINS : 1;
    tally("schedule: rows");
    block = open_loops(block, nest.outer);
    /* A processor counts the lanes of a mask at once. */
    bool counts = nest.combine == OP_ADD && nest.term->type == TYPE_INT32 && nest.term->operation == OP_CAST &&
                  nest.term->operands[0]->type == TYPE_BOOL && is_value(modulo(length, integer(lanes)), 0);
    Expression *totals[CHAINS];
    Statement *start = block_add(block, STATEMENT_DECLARE, NULL);
    for (int i = 0; i < chains; i++)
        statement_pair(start, totals[i] = new_variable(nest.term->type, !counts), nest_identity(&nest));

    Block *row = open_loops(block, tuple_slice(nest.inner, 0, nest.inner.rank - 1));
    Expression *done = integer(0);
    for (int width = chains; width > 0; width /= CHAINS) {
        Block *loop = row;
        Expression *step = integer((int64_t)width * lanes);
        Expression *count =
            floor_divide(width == chains ? length : modulo(length, integer((int64_t)chains * lanes)), step);
        Expression *first = add(done, multiply(block_loop(&loop, count), step));
        Statement *update = block_add(loop, STATEMENT_ASSIGN, NULL);
        for (int i = 0; i < width; i++) {
            Expression *position = add(plus(first, (int64_t)i * lanes), lane(integer(lanes)));
            Expression *term = expression_replace(nest.term, along, position);
            statement_pair(update, totals[i],
                           nest_accumulate(&nest, totals[i], counts ? across_lanes(OP_ADD, term) : term));
        }
        done = add(done, multiply(count, step));
    }
    Expression *rest = modulo(length, integer(lanes));
    if (!is_value(rest, 0)) {
        Expression *term = expression_replace(nest.term, along, add(subtract(length, rest), lane(rest)));
        term = choose(less(lane(integer(lanes)), rest), term, nest_identity(&nest));
        block_assign(block_when(row, less(integer(0), rest)), STATEMENT_ASSIGN, totals[0],
                     binary(nest.combine, totals[0], term));
    }

    for (int half = chains / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            totals[i] = binary(nest.combine, totals[i], totals[i + half]);
    Expression *total = new_variable(nest.term->type, false);
    block_assign(block, STATEMENT_DECLARE, total, counts ? totals[0] : across_lanes(nest.combine, totals[0]));
    block_assign(block, STATEMENT_ASSIGN, nest.target, nest_finish(&nest, nest.body, total));
}
