#include "ir/bounds.h"

#include "ir/polynomial.h"
#include "ir/walk.h"

#include <math.h>

enum { PROOF_STEPS = 6, TYPICAL_EXTENT = 64 };

static bool is_position(const Expression *e) {
    return e->count == 1 && (e->operation == OP_AXIS || e->operation == OP_VARIABLE || e->operation == OP_LANE);
}

/* Formulas that `factor` never exceeds (or, without `upper`, never falls below). */
static int limits_of(Expression *factor, bool upper, Expression *limits[2]) {
    if (is_position(factor) || factor->operation == OP_SIZE) {
        limits[0] = !upper ? integer(0) : plus(factor->operands[0], is_position(factor) ? -1 : 0);
        return 1;
    }
    if (factor->operation == (upper ? OP_MINIMUM : OP_MAXIMUM)) {
        limits[0] = factor->operands[0];
        limits[1] = factor->operands[1];
        return 2;
    }
    if (factor->operation == OP_MODULO && factor->operands[1]->minimum >= 0) {
        limits[0] = upper ? plus(factor->operands[1], -1) : integer(0);
        return 1;
    }
    return 0;
}

static bool proves(Expression *index, int steps) {
    if (index->minimum >= 0 || index->maximum < 0 || steps == 0)
        return index->minimum >= 0;
    Polynomial terms;
    polynomial_of(index, &terms);
    /* Replace one factor by its worst case, innermost first, since its limit may mention outer ones. */
    for (int i = terms.count; i-- > 0;) {
        Term term = terms.terms[i];
        Expression *factors[MAXIMUM_FACTORS], *limits[2];
        for (int j = factors_of(term.product, factors); j-- > 0;) {
            int count = term.coefficient > 0 && factors[j]->operation != OP_MAXIMUM
                            ? 0
                            : limits_of(factors[j], term.coefficient < 0, limits);
            Expression *others = count ? product_without(term.product, factors[j]) : NULL;
            /* Such limits are no tighter than the ranges, and could overflow. */
            if (!others || others->minimum < 0 || limits[0]->minimum > MAXIMUM_EXTENT / 2 ||
                term.coefficient > MAXIMUM_EXTENT || term.coefficient < -MAXIMUM_EXTENT)
                continue;
            for (int k = 0; k < count; k++) {
                Expression *change = times(multiply(subtract(limits[k], factors[j]), others), term.coefficient);
                if (proves(add(index, change), steps - 1))
                    return true;
            }
            return false;
        }
    }
    return false;
}

bool proves_nonnegative(Expression *index) { return proves(index, PROOF_STEPS); }

static Expression *bound(Expression *e, unsigned without, bool upper);

/* Sizes are also scaled as reals. Returns NULL unless every step from the index on is monotonic. */
static Expression *converted_bound(Expression *e, unsigned without, bool upper) {
    if (!(e->uses & without) || e->type == TYPE_INDEX)
        return bound(e, without, upper);
    Operation operation = e->operation;
    bool is_real = type_is_real(e->type), by_constant = e->count == 2 && is_constant(e->operands[1]);
    bool scales = is_real && by_constant && (operation == OP_MULTIPLY || operation == OP_DIVIDE) &&
                  isnormal(e->operands[1]->value.real) && e->operands[1]->value.real > 0;
    bool shifts = is_real && by_constant && (operation == OP_ADD || operation == OP_SUBTRACT);
    bool clamps = by_constant && (operation == OP_MINIMUM || operation == OP_MAXIMUM);
    bool rounds = (operation >= OP_FLOOR && operation <= OP_ROUND) ||
                  (operation == OP_CAST && (e->type == TYPE_INT64 || e->type == TYPE_FLOAT || e->type == TYPE_DOUBLE) &&
                   e->operands[0]->type != TYPE_UINT64);
    Expression *first = scales || shifts || clamps || rounds ? converted_bound(e->operands[0], without, upper) : NULL;
    return first ? expression_rebuild(e, (Expression *[]){first, e->operands[e->count - 1]}) : NULL;
}

static Expression *bound(Expression *e, unsigned without, bool upper) {
    visit_formula();
    if (!(e->uses & without))
        return e;
    Expression *limits[2], **operands = e->operands;
    switch (e->operation) {
    case OP_ADD:
    case OP_MINIMUM:
    case OP_MAXIMUM:
        return binary(e->operation, bound(operands[0], without, upper), bound(operands[1], without, upper));
    case OP_SELECT:
        return binary(upper ? OP_MAXIMUM : OP_MINIMUM, bound(operands[1], without, upper),
                      bound(operands[2], without, upper));
    case OP_MULTIPLY:
        if (is_constant(operands[1]))
            return multiply(bound(operands[0], without, upper == (operands[1]->value.integer > 0)), operands[1]);
        if (operands[0]->minimum >= 0 && operands[1]->minimum >= 0)
            return multiply(bound(operands[0], without, upper), bound(operands[1], without, upper));
        break;
    case OP_FLOOR_DIVIDE:
        if (operands[1]->minimum >= 0 && !(operands[1]->uses & without))
            return floor_divide(bound(operands[0], without, upper), operands[1]);
        if (upper && operands[0]->minimum >= 0 && operands[1]->minimum >= 0)
            return bound(operands[0], without, upper);
        break;
    case OP_CAST:
        if (e->uses & USES_SIZE && (limits[0] = converted_bound(operands[0], without, upper)))
            return cast(TYPE_INDEX, limits[0]);
        break;
    default:
        if (limits_of(e, upper, limits))
            return bound(limits[0], without, upper);
    }
    /* No index that is in use reaches this far, and sums of such bounds cannot overflow. */
    const int64_t far = INT64_C(1) << 48;
    return integer(CLAMP(upper ? e->maximum : e->minimum, -far, far));
}

Expression *upper_bound(Expression *index, unsigned without) { return bound(index, without, true); }

Expression *lower_bound(Expression *index, unsigned without) { return bound(index, without, false); }

Expression *capacity_of(Expression *index) {
    return maximum(upper_bound(index, USES_SIZE | USES_DATA | USES_WEIGHTS | USES_VARIABLE), integer(0));
}

Expression *stride_along(Expression *index, Expression *leaf) {
    Polynomial terms;
    polynomial_of(index, &terms);
    Expression *stride = integer(0);
    for (int i = 0; i < terms.count; i++) {
        Expression *others = product_without(terms.terms[i].product, leaf);
        if (expression_contains(others ? others : terms.terms[i].product, leaf))
            return NULL;
        if (others)
            stride = add(stride, times(others, terms.terms[i].coefficient));
    }
    return stride;
}

static int64_t find_typical_value(Expression *index) {
    const double far = 0x1p40;
    if (is_constant(index))
        return index->value.integer;
    if (index->operation == OP_SIZE || (index->operation == OP_VARIABLE && index->maximum < MAXIMUM_EXTENT))
        return index->count ? typical_value(index->operands[0]) : index->maximum;
    if (index->operation == OP_SELECT)
        return MAX(typical_value(index->operands[1]), typical_value(index->operands[2]));
    if (index->count != 2 || index->operation < OP_ADD)
        return CLAMP(index->is_usually_one ? 1 : TYPICAL_EXTENT, index->minimum, index->maximum);
    Scalar operands[] = {{.integer = typical_value(index->operands[0])},
                         {.integer = typical_value(index->operands[1])}};
    if (index->operation == OP_MULTIPLY)
        return (int64_t)CLAMP((double)operands[0].integer * (double)operands[1].integer, -far, far);
    return operation_apply(index->operation, TYPE_INDEX, TYPE_INDEX, operands).integer;
}

/* It is kept, since a formula may share its parts so often that it cannot be walked. */
int64_t typical_value(Expression *index) {
    if (!index->has_typical)
        index->typical = find_typical_value(index);
    index->has_typical = true;
    return index->typical;
}

double typical_count(Tuple extents) {
    double count = 1;
    for (int i = 0; i < extents.rank; i++)
        count *= (double)MAX(typical_value(extents.at[i]), !is_constant(extents.at[i]));
    return MIN(count, 0x1p40);
}
