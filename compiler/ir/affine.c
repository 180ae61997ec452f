#include "ir/affine.h"

#include "ir/layout.h"
#include "ir/walk.h"

#include <math.h>

enum { MOST_WRITTEN_OUT = 24 };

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
    if (is_clamped(sum) || is_clamped(other) || sum->count + other->count > MOST_WHOLES)
        return false;
    for (int i = 0; i < other->count; i++) {
        sum->wholes[sum->count] = other->wholes[i];
        sum->factors[sum->count++] = operation == OP_ADD ? other->factors[i] : unary(OP_NEGATE, other->factors[i]);
    }
    sum->offset = binary(operation, sum->offset, other->offset);
    return true;
}

static bool multiply_by(Affine *product, const Affine *other) {
    if (!is_scaled(product) || !is_scaled(other) || product->wholes[0]->type != other->wholes[0]->type ||
        reach_of(product->wholes[0]) * reach_of(other->wholes[0]) > INT32_MAX)
        return false;
    product->wholes[0] = multiply(product->wholes[0], other->wholes[0]);
    product->factors[0] = multiply(product->factors[0], other->factors[0]);
    return true;
}

bool find_affine(Expression *real, Affine *affine) {
    *affine = (Affine){.offset = number(TYPE_DOUBLE, 0), .low = -INFINITY, .high = INFINITY};
    if (!is_wide_real(real->type))
        return false;
    if (is_foldable(real)) {
        affine->offset = cast(TYPE_DOUBLE, real);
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
    if (operation < OP_ADD || operation > OP_MAXIMUM || real->count != 2)
        return false;
    bool swaps = operation == OP_MULTIPLY && is_foldable(real->operands[0]);
    Expression *second = real->operands[!swaps];
    Affine other;
    if (!find_affine(real->operands[swaps], affine) || !find_affine(second, &other))
        return false;
    if (operation == OP_ADD || operation == OP_SUBTRACT)
        return add_to(affine, operation, &other);
    if (operation == OP_MULTIPLY || operation == OP_DIVIDE)
        return is_foldable(second) ? scale_by(affine, operation, second)
                                   : operation == OP_MULTIPLY && multiply_by(affine, &other);
    if (operation < OP_MINIMUM || !is_constant(second))
        return false;
    double (*limit)(double, double) = operation == OP_MINIMUM ? fmin : fmax;
    affine->low = limit(affine->low, second->value.real);
    affine->high = limit(affine->high, second->value.real);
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

bool find_scaled(Expression *real, Expression **whole, Expression **factor) {
    if (is_foldable(real))
        return find_scaled_weight(real, whole, factor);
    Affine affine;
    if (!find_affine(real, &affine) || !is_scaled(&affine))
        return false;
    *whole = affine.wholes[0];
    *factor = affine.factors[0];
    return affine.wholes[0]->type == TYPE_INT32;
}

Expression *byte_of(Expression *whole, int64_t *zero_point) {
    *zero_point = 0;
    if (whole->operation == OP_SUBTRACT && is_constant(whole->operands[1])) {
        *zero_point = whole->operands[1]->value.integer;
        whole = whole->operands[0];
    }
    Expression *byte = whole->operation == OP_CAST ? whole->operands[0] : whole;
    return byte->operation == OP_LOAD && type_is_byte(byte->type) ? byte : NULL;
}

double reach_of(Expression *whole) {
    double reach = whole->type == TYPE_UINT64 ? 0x1p64 : fmax(-(double)whole->minimum, (double)whole->maximum);
    const Tensor *sums = whole->operation == OP_LOAD ? whole->tensor : NULL;
    if (sums && is_reduction(sums) && sums->combine == OP_ADD && sums->body->operation == OP_ACCUMULATOR)
        return fmin(reach, (double)tuple_product(sums->reduction)->maximum * reach_of(sums->term));
    return reach;
}
