#include "ir/affine.h"

#include "ir/evaluate.h"
#include "ir/walk.h"
#include "ir/work.h"

#include <math.h>

enum { MOST_WRITTEN_OUT = 24, MOST_OFFSETS = 4096 };

static bool is_wide_real(Type type) { return type == TYPE_FLOAT || type == TYPE_DOUBLE; }

static Expression *write_out(Expression *value, void *context) {
    int *budget = context;
    if (value->operation != OP_LOAD)
        return value->uses & USES_DATA ? NULL : value;
    const Tensor *map = value->tensor;
    if (!is_map(map) || !type_is_real(map->type) || map->is_constant || map->guard || map->is_kept || (*budget)-- <= 0)
        return value;
    return expression_rewrite(expression_at(map->body, load_index(value), SCALAR_SHAPE), write_out, context);
}

Expression *written_out(Expression *formula) {
    return expression_rewrite(formula, write_out, &(int){MOST_WRITTEN_OUT});
}

static bool is_clamped(const Affine *affine) { return affine->low > -INFINITY || affine->high < INFINITY; }

static bool is_scaled(const Affine *affine) {
    return affine->count == 1 && is_value(affine->offset, 0) && !is_clamped(affine);
}

static bool scale_by(Affine *affine, Operation operation, Expression *factor) {
    factor = cast(TYPE_DOUBLE, factor);
    if (is_clamped(affine)) {
        if (!is_constant(factor) || !(factor->value.real > 0) || isinf(factor->value.real))
            return false;
        affine->low = binary(operation, number(TYPE_DOUBLE, affine->low), factor)->value.real;
        affine->high = binary(operation, number(TYPE_DOUBLE, affine->high), factor)->value.real;
    }
    for (int i = 0; i < affine->count; i++)
        affine->factors[i] = binary(operation, affine->factors[i], factor);
    if (!is_value(affine->offset, 0))
        affine->offset = binary(operation, affine->offset, factor);
    return true;
}

static bool add_to(Affine *sum, Operation operation, const Affine *other) {
    if (is_clamped(sum) || is_clamped(other))
        return false;
    for (int i = 0; i < other->count; i++) {
        int last = sum->count - 1;
        Expression *merged = last >= 0 && sum->factors[last] == other->factors[i]
                                 ? exactly(operation, sum->wholes[last], other->wholes[i])
                                 : NULL;
        if (merged) {
            sum->wholes[last] = merged;
            continue;
        }
        if (sum->count == MOST_WHOLES)
            return false;
        sum->wholes[sum->count] = other->wholes[i];
        sum->factors[sum->count++] = operation == OP_ADD ? other->factors[i] : unary(OP_NEGATE, other->factors[i]);
    }
    sum->offset = binary(operation, sum->offset, other->offset);
    return true;
}

static bool multiply_by(Affine *product, const Affine *other) {
    if (!is_scaled(product) || !is_scaled(other))
        return false;
    product->wholes[0] = exactly(OP_MULTIPLY, product->wholes[0], other->wholes[0]);
    product->factors[0] = multiply(product->factors[0], other->factors[0]);
    return product->wholes[0] != NULL;
}

/* A shared zero point is taken off once, after the comparison. */
static Expression *extreme_of(Operation operation, Expression *first, Expression *second) {
    if (first->operation == OP_SUBTRACT && second->operation == OP_SUBTRACT && is_constant(first->operands[1]) &&
        first->operands[1] == second->operands[1] && fmax(reach_of(first), reach_of(second)) <= UINT16_MAX)
        return subtract(binary(operation, first->operands[0], second->operands[0]), first->operands[1]);
    return binary(operation, first, second);
}

static bool compare_with(Affine *affine, Operation operation, const Affine *other) {
    if (!other->count && is_constant(other->offset) && !isnan(other->offset->value.real)) {
        double (*limit)(double, double) = operation == OP_MINIMUM ? fmin : fmax;
        affine->low = limit(affine->low, other->offset->value.real);
        affine->high = limit(affine->high, other->offset->value.real);
        return true;
    }
    if (!is_scaled(affine) || !is_scaled(other) || !is_constant(affine->factors[0]) ||
        affine->factors[0] != other->factors[0] || !(affine->factors[0]->value.real > 0) ||
        affine->wholes[0]->type != other->wholes[0]->type)
        return false;
    affine->wholes[0] = extreme_of(operation, affine->wholes[0], other->wholes[0]);
    return true;
}

/* A value that only some positions count. */
static bool find_masked(Expression *selection, Affine *affine) {
    Expression *condition = selection->operands[0];
    if (condition->uses & USES_DATA || !is_value(selection->operands[2], 0) ||
        !find_affine(selection->operands[1], affine) || !is_scaled(affine))
        return false;
    affine->wholes[0] = choose(condition, affine->wholes[0], number(affine->wholes[0]->type, 0));
    return true;
}

static bool find_scaled_weight(Expression *real, Expression **whole, Expression **factor) {
    Expression *formula = real->operation == OP_LOAD ? unfolded_element(real) : NULL;
    if (formula)
        return find_scaled_weight(formula, whole, factor);
    bool has_factor = real->operation == OP_MULTIPLY;
    Expression *converted = has_factor ? real->operands[0] : real;
    if (converted->operation != OP_CAST || converted->type != TYPE_FLOAT || type_is_real(converted->operands[0]->type))
        return false;
    *whole = cast(TYPE_INT32, converted->operands[0]);
    *factor = has_factor ? cast(TYPE_DOUBLE, real->operands[1]) : number(TYPE_DOUBLE, 1);
    return reach_of(converted->operands[0]) <= INT32_MAX;
}

bool find_affine(Expression *real, Affine *affine) {
    *affine = (Affine){.offset = number(TYPE_DOUBLE, 0), .low = -INFINITY, .high = INFINITY};
    if (!is_wide_real(real->type))
        return false;
    if (is_foldable(real)) {
        /* As offsets or factors, large quantized constants would take four times the room. */
        affine->count = real->operation == OP_LOAD && tensor_count(real->tensor) > MOST_OFFSETS &&
                        find_scaled_weight(real, affine->wholes, affine->factors) &&
                        reach_of(affine->wholes[0]) <= UINT16_MAX;
        affine->offset = affine->count ? affine->offset : cast(TYPE_DOUBLE, real);
        return true;
    }
    Operation operation = real->operation;
    if (operation == OP_CAST) {
        Expression *operand = real->operands[0];
        if (type_is_real(operand->type) || !(operand->uses & USES_DATA))
            return find_affine(operand, affine);
        affine->wholes[0] = reach_of(operand) <= INT32_MAX ? cast(TYPE_INT32, operand) : operand;
        affine->factors[affine->count++] = number(TYPE_DOUBLE, 1);
        return true;
    }
    if (operation == OP_SELECT)
        return find_masked(real, affine);
    if (operation < OP_ADD || operation > OP_MAXIMUM || real->count != 2)
        return false;
    bool swaps = operation == OP_MULTIPLY && is_foldable(real->operands[0]);
    Expression *second = real->operands[!swaps];
    Affine other;
    if (!find_affine(real->operands[swaps], affine) || !find_affine(second, &other))
        return false;
    if (operation == OP_ADD || operation == OP_SUBTRACT)
        return add_to(affine, operation, &other);
    if (operation == OP_MULTIPLY && other.count)
        return multiply_by(affine, &other);
    if (operation == OP_MULTIPLY || operation == OP_DIVIDE)
        return is_foldable(second) && scale_by(affine, operation, second);
    return operation >= OP_MINIMUM && compare_with(affine, operation, &other);
}

bool find_scaled(Expression *real, Expression **whole, Expression **factor) {
    if (is_foldable(real))
        return find_scaled_weight(real, whole, factor);
    Affine affine;
    if (!find_affine(real, &affine) || !is_scaled(&affine))
        return false;
    *whole = affine.wholes[0];
    *factor = affine.factors[0];
    return reach_of(*whole) <= WIDEST_WHOLE;
}

Expression *steps_of(Expression *whole, int64_t *zero_point) {
    *zero_point = 0;
    if (whole->operation == OP_SUBTRACT && is_constant(whole->operands[1])) {
        *zero_point = whole->operands[1]->value.integer;
        whole = whole->operands[0];
    }
    Expression *steps = whole->operation == OP_CAST ? whole->operands[0] : whole;
    return steps->operation == OP_LOAD && holds_steps(steps->type) ? steps : NULL;
}

static double reach_after(Operation operation, Expression *first, Expression *second) {
    return operation == OP_MULTIPLY ? reach_of(first) * reach_of(second) : reach_of(first) + reach_of(second);
}

Expression *exactly(Operation operation, Expression *first, Expression *second) {
    double reach = reach_after(operation, first, second);
    Type type = reach > INT32_MAX ? TYPE_INT64 : TYPE_INT32;
    return reach > WIDEST_WHOLE ? NULL : binary(operation, cast(type, first), cast(type, second));
}

static double table_reach(Tensor *table) {
    const int32_t *values = tensor_data(table);
    double reach = 0;
    for (int64_t i = tensor_count(table); i-- > 0;)
        reach = fmax(reach, fabs((double)values[i]));
    return reach;
}

double reach_of(Expression *whole) {
    visit_formula();
    double reach = whole->type == TYPE_UINT64 ? 0x1p64 : fmax(-(double)whole->minimum, (double)whole->maximum);
    Operation operation = whole->operation;
    /* The range of a narrow value is tight already. Unsigned arithmetic wraps below zero. */
    if (reach <= UINT16_MAX || (whole->type != TYPE_INT32 && whole->type != TYPE_INT64))
        return reach;
    if (operation == OP_ADD || operation == OP_SUBTRACT || operation == OP_MULTIPLY)
        return fmin(reach, reach_after(operation, whole->operands[0], whole->operands[1]));
    if (operation == OP_SELECT)
        return fmax(reach_of(whole->operands[1]), reach_of(whole->operands[2]));
    if (operation == OP_CAST && !type_is_real(whole->operands[0]->type))
        return fmin(reach, reach_of(whole->operands[0]));
    Tensor *sums = operation == OP_LOAD ? whole->tensor : NULL;
    if (sums && sums->is_constant && sums->type == TYPE_INT32)
        return table_reach(sums);
    if (sums && is_reduction(sums) && sums->combine == OP_ADD && sums->body->operation == OP_ACCUMULATOR)
        return fmin(reach, (double)tuple_product(sums->reduction)->maximum * reach_of(sums->term));
    return reach;
}
