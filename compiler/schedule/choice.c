/* Which schedule suits a nest, from the way that its reads move along each counter. */
#include "ir/bounds.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "schedule/gpu.h"
#include "schedule/kernel.h"
#include "schedule/lanes.h"

/* A smaller kernel stays plain C, which all variants share. */
enum { LEAST_VECTOR_WORK = 96, WORTH_GATHERING = 8, PROBED_LANES = 8, MOST_GATHERED_PARTS = 8192 };

typedef struct Reads {
    int contiguous, scattered;
    int shuffled; /* of the scattered ones, those that a few loads and shuffles bring */
} Reads;

/* Each gather spells its position anew, and a tile repeats that, so many in one long formula make megabytes of C. */
static bool gathers_too_much(Reads reads, Expression *formula) {
    return (int64_t)(reads.scattered - reads.shuffled) * passing_parts(formula, false).count > MOST_GATHERED_PARTS;
}

static Reads reads_along(Expression *formula, Expression *counter, int lanes) {
    Expression *within = lane(integer(lanes));
    Expression *probe = add(times(new_counter(integer(MAXIMUM_EXTENT)), lanes), within);
    ExpressionList values = expression_values(expression_replace(formula, counter, probe));
    Reads reads = {0};
    FOR_EACH (Expression, value, values)
        if (value->operation == OP_READ && value->uses & USES_VECTOR && !is_byte_look_up(value)) {
            bool is_contiguous = !(subtract(value->operands[0], within)->uses & USES_VECTOR);
            reads.contiguous += is_contiguous;
            reads.scattered += !is_contiguous;
            reads.shuffled += !is_contiguous && find_runs(value, lanes, lanes).count;
        }
    return reads;
}

/* A bit for each type that the formula computes with. */
static unsigned types_in(Expression *formula) {
    unsigned types = 0;
    ExpressionList values = expression_values(formula);
    FOR_EACH (Expression, value, values)
        types |= 1u << value->type;
    return types;
}

static bool is_logic(const Nest *nest) {
    return !nest->term && nest->body->type == TYPE_BOOL && types_in(nest->body) == 1u << TYPE_BOOL;
}

static bool has_vector_form(const Nest *nest) {
    const unsigned in_lanes = 1u << TYPE_BOOL | 1u << TYPE_INT8 | 1u << TYPE_UINT8 | 1u << TYPE_INT32 |
                              1u << TYPE_FLOAT16 | 1u << TYPE_BFLOAT16 | 1u << TYPE_FLOAT;
    Type type = nest->term ? nest->term->type : nest->body->type;
    if (!nest->term && (type == TYPE_BOOL || (type_is_short_float(type) && nest->body->operation == OP_CAST)))
        return nest->variant->lanes > 1 && !(types_in(nest->body) & ~in_lanes) && !is_logic(nest);
    if (!nest->term)
        return type == TYPE_FLOAT || type == TYPE_INT32 || type_is_byte(type) ||
               (type == TYPE_INT16 && nest->variant->lanes == 1);
    if (type_is_byte(type))
        return nest->combine == OP_MINIMUM || nest->combine == OP_MAXIMUM;
    return type == TYPE_INT32 || (type == TYPE_FLOAT && nest->combine <= OP_MAXIMUM);
}

/* A map whose rows would fill little of a vector, such as pairs of scores, takes several rows at a time. */
static Nest with_short_rows_joined(Nest nest, bool may_gather) {
    int last = nest.outer.rank - 1;
    Expression *length = last > 0 && !nest.term ? extent_of(nest.outer.at[last]) : NULL;
    if (!length || !is_constant(length) || length->maximum > nest.variant->lanes / 4 || length->maximum < 1)
        return nest;
    Expression *place = new_counter(multiply(extent_of(nest.outer.at[last - 1]), length));
    Nest joined = nest_with(nest_with(nest, nest.outer.at[last], modulo(place, length)), nest.outer.at[last - 1],
                            floor_divide(place, length));
    joined.outer = tuple_join(tuple_slice(nest.outer, 0, last - 1), TUPLE(place));
    Reads reads = reads_along(joined.body, place, nest.variant->lanes);
    /* The last vector of an open extent would be gathered. */
    bool is_quick = may_gather || (reads.shuffled && reads.shuffled == reads.scattered &&
                                   is_constant(extent_of(place)) && !nest.program->target->core);
    return is_quick && reads_along(joined.target, place, nest.variant->lanes).contiguous ? joined : nest;
}

/* A map that repeats or reshapes its input divides its last counter. The quotient and the rest then count apart. */
static Nest with_quotients_apart(Nest nest, int lanes) {
    if (nest.term || !nest.outer.rank || nest.outer.rank == MAXIMUM_RANK || !(nest.body->uses & USES_DIVISION))
        return nest;
    Expression *column = last_of(nest.outer);
    ExpressionList parts = expression_parts(nest.body);
    FOR_EACH (Expression, part, parts) {
        if ((part->operation != OP_FLOOR_DIVIDE && part->operation != OP_MODULO) || part->operands[0] != column)
            continue;
        Expression *length = part->operands[1];
        if (length->uses & ~(unsigned)(USES_DIMENSION | USES_DIVISION) || length->minimum < 0 ||
            typical_value(length) < lanes / 2 || !is_value(modulo(extent_of(column), length), 0))
            continue;
        Tuple halves = TUPLE(new_counter(floor_divide(extent_of(column), length)), new_counter(length));
        Nest split = nest_with(nest, column, add(multiply(halves.at[0], length), halves.at[1]));
        split.outer = tuple_join(tuple_slice(nest.outer, 0, nest.outer.rank - 1), halves);
        if (reads_along(split.body, halves.at[1], lanes).scattered < reads_along(nest.body, column, lanes).scattered)
            return with_quotients_apart(split, lanes);
    }
    return nest;
}

void schedule_fill(Block *block, Nest nest) {
    int lanes = nest.variant->lanes;
    /* Margins are often a column or two wide, where a masked store would be slower than plain ones. */
    bool has_vectors = lanes > 1 && nest.target->type == TYPE_FLOAT && nest.outer.rank &&
                       reads_along(nest.target, last_of(nest.outer), lanes).contiguous &&
                       is_value(modulo(extent_of(last_of(nest.outer)), integer(lanes)), 0);
    (has_vectors ? schedule_tiles : schedule_naive)(block, nest);
}

/* The choice rests on the whole tensor and not on the box, so that a result never depends on the strip height. */
void schedule_compute(Block *block, Nest nest, Tensor *tensor) {
    int lanes = nest.variant->lanes;
    Expression *formula = nest.term ? nest.term : nest.body;
    int cost = expression_cost(formula);
    if (nest.program->target->is_gpu) {
        Reads rows = nest.inner.rank ? reads_along(formula, last_of(nest.inner), PROBED_LANES) : (Reads){0};
        Reads columns =
            nest.outer.rank ? reads_along(formula, last_of(nest.outer), PROBED_LANES) : (Reads){0, INT32_MAX};
        schedule_on_gpu(block, nest, tensor, rows.contiguous && rows.scattered < columns.scattered);
        return;
    }
    if (nest.dot_width) {
        Variant scalar = *nest.variant;
        scalar.lanes = 1;
        nest.variant = nest.variant->dots->is_across ? &scalar : nest.variant;
        (nest.outer.rank ? schedule_tiles : schedule_naive)(block, nest);
        return;
    }
    if (nest.guard || !has_vector_form(&nest) || typical_steps(tensor) * MAX(cost, 1) < LEAST_VECTOR_WORK) {
        bool has_runs = is_logic(&nest) && cost && nest.outer.rank && nest.program->target->goal == GOAL_SPEED &&
                        typical_value(extent_of(last_of(nest.outer))) > RUN_LENGTH;
        (has_runs ? schedule_runs : schedule_naive)(block, nest);
        return;
    }
    nest = with_quotients_apart(nest, lanes > 1 ? lanes : PROBED_LANES);
    if (lanes == 1) {
        bool is_window = nest.term && nest.outer.rank && nest.program->target->goal == GOAL_SPEED &&
                         !reads_along(formula, last_of(nest.outer), PROBED_LANES).scattered;
        /* A microcontroller spends as much on a pass of a loop as on a copy. */
        bool is_short = nest.program->target->core && !type_is_real(formula->type) && cost <= WORTH_GATHERING;
        (((nest.is_product || is_short) && nest.outer.rank) || is_window ? schedule_tiles : schedule_naive)(block,
                                                                                                            nest);
        return;
    }
    nest = with_short_rows_joined(nest, cost >= WORTH_GATHERING);
    formula = nest.term ? nest.term : nest.body;
    bool may_tile = nest.outer.rank && reads_along(nest.target, last_of(nest.outer), lanes).contiguous;
    Reads columns = may_tile ? reads_along(formula, last_of(nest.outer), lanes) : (Reads){0, INT32_MAX};
    Reads rows = nest.inner.rank ? reads_along(formula, last_of(nest.inner), lanes) : (Reads){0, INT32_MAX};
    bool may_reduce_rows = rows.contiguous && typical_value(extent_of(last_of(nest.inner))) >= lanes / 2;
    if (may_reduce_rows && rows.scattered < columns.scattered) {
        schedule_rows(block, nest);
        return;
    }
    bool has_shuffles = may_tile && !nest.program->target->core;
    bool is_shuffled = has_shuffles && columns.shuffled == columns.scattered &&
                       typical_value(extent_of(last_of(nest.outer))) >= lanes / 2;
    if (has_shuffles && !nest.term && columns.scattered == 1 && !is_shuffled && cost < WORTH_GATHERING &&
        !(block = schedule_transposition(block, nest)))
        return;
    if (!may_tile || gathers_too_much(columns, formula) ||
        (columns.scattered && !is_shuffled && !columns.contiguous && cost < WORTH_GATHERING))
        schedule_naive(block, nest);
    else if ((block = schedule_sparse_row(block, nest)))
        schedule_tiles(block, nest);
}
