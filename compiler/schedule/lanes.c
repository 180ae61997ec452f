#include "schedule/lanes.h"

#include "ir/walk.h"
#include "schedule/statement.h"

static Expression *in_lane(Expression *position, int number) {
    ExpressionList lanes = {0};
    expression_collect(position, OP_LANE, &lanes);
    FOR_EACH (Expression, each, lanes)
        position = expression_replace(position, each, integer(number));
    return position;
}

Runs find_runs(Expression *read, int lanes, int in_use) {
    if (read->type != TYPE_FLOAT)
        return (Runs){0};
    Expression *origin = in_lane(read->operands[0], 0);
    int64_t offsets[MOST_LANES] = {0}, low = 0, high = 0;
    for (int i = in_use; i-- > 1;) {
        Expression *offset = subtract(in_lane(read->operands[0], i), origin);
        if (!is_constant(offset) || offset->minimum < -MAXIMUM_EXTENT || offset->maximum > MAXIMUM_EXTENT)
            return (Runs){0};
        offsets[i] = offset->value.integer;
        low = MIN(low, offsets[i]);
        high = MAX(high, offsets[i]);
    }
    Runs runs = {0};
    int64_t length = MIN(lanes, high - low + 1);
    for (int64_t next = low; next <= high; runs.count++) {
        /* A run that gives fewer than two lanes on average saves nothing. */
        if (runs.count == MIN(MOST_RUNS, in_use / 2))
            return (Runs){0};
        int64_t start = MIN(next, high + 1 - length), first = next;
        runs.reads[runs.count] = read_buffer(read->buffer, add(plus(origin, start), lane(integer(length))));
        next = INT64_MAX;
        for (int i = 0; i < in_use; i++)
            if (offsets[i] >= start + length) {
                next = MIN(next, offsets[i]);
            } else if (offsets[i] >= first) {
                runs.run[i] = runs.count;
                runs.place[i] = (int)(offsets[i] - start);
            }
    }
    return runs;
}
