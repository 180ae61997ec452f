/* The builders of expressions. Each applies the rules that keep a value exactly, and hands index arithmetic to the
   polynomials. */
#include "ir/bounds.h"
#include "ir/polynomial.h"

#include <float.h>
#include <math.h>

static Expression *fold_or_intern(Operation operation, Type type, int count, Expression **operands) {
    Scalar values[3] = {{0}};
    for (int i = 0; i < count; i++) {
        if (!is_constant(operands[i]))
            return expression_intern(
                (Expression){.operation = operation, .type = type, .count = count, .operands = operands});
        values[i] = operands[i]->value;
    }
    return constant(type, operation_apply(operation, type, operands[0]->type, values));
}

static bool has_range(const Expression *e) {
    return !type_is_real(e->type) && e->type != TYPE_UINT64 && e->type != TYPE_STRING;
}

static bool fits(const Expression *e, Type type) {
    return has_range(e) && e->minimum >= (type == TYPE_UINT64 ? 0 : type_info[type].minimum) &&
           e->maximum <= type_info[type].maximum;
}

/* Exporters compute shapes in int64 and int32. This gives the index that such a value stands for, or NULL. */
static Expression *as_index(Expression *e) {
    if (e->type != TYPE_INT64 && e->type != TYPE_INT32)
        return NULL;
    if (is_constant(e))
        return fits(e, TYPE_INT32) ? integer(e->value.integer) : NULL;
    if (e->operation != OP_CAST || e->operands[0]->type != TYPE_INDEX)
        return NULL;
    Expression *index = e->operands[0];
    return fits(index, e->type) || !(index->uses & (USES_DATA | USES_WEIGHTS)) ? index : NULL;
}

static bool cast_keeps_value(const Expression *e) {
    const Expression *operand = e->operands[0];
    if (type_is_real(e->type))
        return type_is_real(operand->type) && type_info[operand->type].size < type_info[e->type].size &&
               type_info[e->type].computed_as == e->type;
    return e->type != TYPE_BOOL && fits(operand, e->type);
}

/* The integer that a float or double holds exactly, or NULL. Exporters pass sizes through both. */
static Expression *whole_number_in(const Expression *e) {
    if (e->operation != OP_CAST || (e->type != TYPE_FLOAT && e->type != TYPE_DOUBLE) || !has_range(e->operands[0]))
        return NULL;
    int64_t limit = INT64_C(1) << (e->type == TYPE_FLOAT ? FLT_MANT_DIG : DBL_MANT_DIG);
    return e->operands[0]->minimum >= -limit && e->operands[0]->maximum <= limit ? e->operands[0] : NULL;
}

/* Data becomes an index by saturating, so that arithmetic on it cannot overflow. */
static Expression *saturated_index(Expression *operand) {
    if (type_is_real(operand->type))
        operand = cast(TYPE_INT64, operand);
    if (is_constant(operand) && has_range(operand) && fabs((double)operand->value.integer) < 0x1p48)
        return integer(operand->value.integer);
    if (!fits(operand, TYPE_INT32))
        operand = clamp(operand, number(operand->type, -MAXIMUM_EXTENT), number(operand->type, MAXIMUM_EXTENT));
    return fold_or_intern(OP_CAST, TYPE_INDEX, 1, &operand);
}

/* Clears the `low` bits, and sets the one above them if any was set. */
static Expression *rounded_to_odd(Expression *bits, Expression *low) {
    return both(either(bits, add(both(bits, low), low)), opposite(low));
}

/* A value that a float holds exactly, and that rounds to the narrow type as this one does. For that it keeps at least
   two bits more than the type has. */
static Expression *safe_from_double_rounding(Type type, Expression *value) {
    enum { DROPPED_OF_DOUBLE = 39, TIER = 14 };
    if (value->type == TYPE_DOUBLE) {
        Expression *low = whole_constant(TYPE_UINT64, (INT64_C(1) << DROPPED_OF_DOUBLE) - 1);
        return reinterpret(TYPE_DOUBLE, rounded_to_odd(reinterpret(TYPE_UINT64, value), low));
    }
    /* The other narrow types overflow before an integer stops being exact. */
    if (type != TYPE_BFLOAT16 || type_info[value->type].size < 4 || value->type == TYPE_INDEX)
        return value;
    Expression *size = unary(OP_ABSOLUTE, cast(TYPE_FLOAT, value)), *low = number(value->type, 0);
    for (int dropped = 0; FLT_MANT_DIG + dropped < 8 * type_info[value->type].size; dropped += TIER)
        low = choose(less(size, number(TYPE_FLOAT, ldexp(1, FLT_MANT_DIG + dropped))), low,
                     number(value->type, ldexp(1, dropped + TIER) - 1));
    return rounded_to_odd(value, low);
}

Expression *cast(Type type, Expression *operand) {
    if (operand->type == type)
        return operand;
    if (operand->operation == OP_CAST && (cast_keeps_value(operand) || as_index(operand)))
        if ((type_info[operand->operands[0]->type].computed_as != operand->type &&
             type_info[type].computed_as != operand->type) ||
            operand->operands[0]->type == type)
            return cast(type, operand->operands[0]);
    Expression *whole = whole_number_in(operand);
    if (whole && (type == TYPE_FLOAT || type == TYPE_DOUBLE || (!type_is_real(type) && fits(whole, type))))
        return cast(type, whole);
    /* Narrow types convert to and from the type that they are computed as, and no other. */
    Type through = type_info[operand->type].computed_as;
    if (through == operand->type)
        through = type_info[type].computed_as;
    if (through != type && through != operand->type)
        return cast(type, cast(through, through == TYPE_FLOAT ? safe_from_double_rounding(type, operand) : operand));
    return type == TYPE_INDEX ? saturated_index(operand) : fold_or_intern(OP_CAST, type, 1, &operand);
}

Expression *reinterpret(Type type, Expression *operand) {
    g_assert(type_info[type].size == type_info[operand->type].size);
    return operand->type == type ? operand : fold_or_intern(OP_REINTERPRET, type, 1, &operand);
}

Expression *unary(Operation operation, Expression *operand) {
    Type type = operand->type;
    if ((operation == OP_NOT || operation == OP_NEGATE) && operand->operation == operation)
        return operand->operands[0];
    if (operation == OP_NEGATE && !type_is_real(type))
        return subtract(number(type, 0), operand);
    if (operation == OP_ABSOLUTE && !type_is_real(type))
        return type_is_unsigned(type) ? operand : maximum(operand, unary(OP_NEGATE, operand));
    if (operation >= OP_FLOOR && operation <= OP_ROUND && (!type_is_real(type) || whole_number_in(operand)))
        return operand;
    g_assert(type_is_real(type) == (operation != OP_NOT));
    return fold_or_intern(operation, type, 1, &operand);
}

static bool is_comparison(Operation operation) { return operation >= OP_LESS && operation <= OP_EQUAL; }

static bool known_at_most(Expression *a, Expression *b, int margin) {
    if (has_range(a) && (margin ? a->maximum < b->minimum : a->maximum <= b->minimum))
        return true;
    return a->type == TYPE_INDEX && !(a->minimum > b->maximum) && proves_at_most(plus(a, margin), b);
}

static Expression *simplify_order(Operation operation, Expression *a, Expression *b) {
    if (a == b && (!type_is_real(a->type) || !is_comparison(operation)))
        return is_comparison(operation) ? boolean(operation != OP_LESS) : a;
    if (operation == OP_EQUAL)
        return known_at_most(a, b, 1) || known_at_most(b, a, 1) ? boolean(false) : NULL;
    if (is_comparison(operation))
        return known_at_most(a, b, operation == OP_LESS)   ? boolean(true)
               : known_at_most(b, a, operation != OP_LESS) ? boolean(false)
                                                           : NULL;
    if (known_at_most(a, b, 0))
        return operation == OP_MINIMUM ? a : b;
    return known_at_most(b, a, 0) ? (operation == OP_MINIMUM ? b : a) : NULL;
}

static Expression *simplify_index(Operation operation, Expression *a, Expression *b) {
    switch (operation) {
    case OP_ADD:
        return index_add(a, b);
    case OP_SUBTRACT:
        return a == b ? integer(0) : index_add(a, index_multiply(b, integer(-1)));
    case OP_MULTIPLY:
        return index_multiply(a, b);
    case OP_FLOOR_DIVIDE:
    case OP_MODULO:
        return index_divide(operation, a, b);
    case OP_DIVIDE:
    case OP_REMAINDER:
        if (proves_nonnegative(a) && proves_nonnegative(b))
            return index_divide(operation == OP_DIVIDE ? OP_FLOOR_DIVIDE : OP_MODULO, a, b);
        return NULL;
    default:
        return NULL;
    }
}

/* Does shape arithmetic on indices, where it can be reasoned about. */
static Expression *lift_to_index(Operation operation, Expression *a, Expression *b) {
    Expression *first = as_index(a), *second = as_index(b);
    if (!first || !second || operation > OP_EQUAL || (is_constant(a) && is_constant(b)))
        return NULL;
    /* The value of a division by 0 must not be simplified away. */
    if (operation >= OP_DIVIDE && operation <= OP_MODULO && (second->uses & (USES_AXIS | USES_DATA)))
        return NULL;
    Expression *result = binary(operation, first, second);
    if (is_comparison(operation))
        return result;
    bool is_data = result->uses & (USES_DATA | USES_WEIGHTS) || (operation == OP_MULTIPLY && result->axes);
    return is_data && !fits(result, TYPE_INT32) ? NULL : cast(a->type, result);
}

/* `b` is a constant and `a` is not. */
static Expression *simplify_identity(Operation operation, Expression *a, Expression *b) {
    bool is_real = type_is_real(a->type);
    if (is_value(b, 1) && (operation == OP_MULTIPLY || operation == OP_DIVIDE || operation == OP_POWER))
        return a;
    if (is_value(b, 0) && (operation == OP_ADD || operation == OP_SUBTRACT))
        return !is_real || (signbit(b->value.real) != 0) == (operation == OP_ADD) ? a : NULL;
    if (is_value(b, 0) && !is_real && (operation == OP_MULTIPLY || operation == OP_AND))
        return b;
    if (is_value(b, 0) && operation == OP_OR)
        return a;
    if (a->type == TYPE_BOOL && (operation == OP_AND || operation == OP_OR))
        return operation == OP_AND ? a : b;
    if (operation == OP_POWER && (is_value(b, 2) || is_value(b, 3)))
        return is_value(b, 2) ? multiply(a, a) : multiply(multiply(a, a), a);
    if (is_real && (operation == OP_MINIMUM || operation == OP_MAXIMUM))
        return isnan(b->value.real) ? b : b->value.real == operation_identity(operation, a->type).real ? a : NULL;
    return NULL;
}

static bool is_commutative(Operation operation) {
    return operation == OP_ADD || operation == OP_MULTIPLY || operation == OP_MINIMUM || operation == OP_MAXIMUM ||
           (operation >= OP_EQUAL && operation <= OP_XOR);
}

Expression *binary(Operation operation, Expression *left, Expression *right) {
    g_assert(left->type == right->type || operation == OP_REQUANTIZE || operation == OP_REQUANTIZE_NEAR);
    Type type = left->type;
    if (is_commutative(operation) && (is_constant(left) || (type == TYPE_INDEX && right->hash < left->hash)) &&
        !is_constant(right))
        return binary(operation, right, left);
    Expression *result = NULL;
    if (type == TYPE_INDEX)
        result = simplify_index(operation, left, right);
    if (!result)
        result = lift_to_index(operation, left, right);
    if (!result && (is_comparison(operation) || operation == OP_MINIMUM || operation == OP_MAXIMUM))
        result = simplify_order(operation, left, right);
    if (!result && is_constant(right) && !is_constant(left))
        result = simplify_identity(operation, left, right);
    if (!result && left == right && (operation == OP_AND || operation == OP_OR))
        result = left;
    if (result)
        return result;
    return fold_or_intern(operation, is_comparison(operation) ? TYPE_BOOL : type, 2, (Expression *[]){left, right});
}

/* Whether `a == b ? if_true : if_false` is if_false either way, as in `n == 1 ? 1 : n`. */
static bool selects_equal_values(Expression *condition, Expression *if_true, Expression *if_false) {
    if (condition->operation != OP_EQUAL || type_is_real(if_true->type))
        return false;
    Expression *a = condition->operands[0], *b = condition->operands[1];
    return (a == if_true && b == if_false) || (a == if_false && b == if_true);
}

Expression *choose(Expression *condition, Expression *if_true, Expression *if_false) {
    g_assert(condition->type == TYPE_BOOL && if_true->type == if_false->type);
    if (is_constant(condition))
        return is_true(condition) ? if_true : if_false;
    if (if_true == if_false || selects_equal_values(condition, if_true, if_false))
        return if_false;
    if (condition->operation == OP_NOT)
        return choose(condition->operands[0], if_false, if_true);
    Expression *first = as_index(if_true), *second = as_index(if_false);
    if (first && second && !(condition->uses & (USES_DATA | USES_MEMORY)))
        return cast(if_true->type, choose(condition, first, second));
    return fold_or_intern(OP_SELECT, if_true->type, 3, (Expression *[]){condition, if_true, if_false});
}

Expression *multiply_add(Expression *left, Expression *right, Expression *addend) {
    if (left->type != TYPE_FLOAT)
        return add(multiply(left, right), addend);
    return fold_or_intern(OP_MULTIPLY_ADD, left->type, 3, (Expression *[]){left, right, addend});
}
