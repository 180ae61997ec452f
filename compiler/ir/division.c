/* Simplifies the division of indices, which is what makes chains of reshapes collapse. */
#include "ir/bounds.h"
#include "ir/polynomial.h"
#include "runtime/scalar.h"

/* dividend = quotient * divisor + rest */
typedef struct Split {
    Expression *quotient, *rest;
} Split;

static Split split_by_constant(Expression *dividend, int64_t divisor) {
    Polynomial terms;
    polynomial_of(dividend, &terms);
    Split split = {integer(onnxcc_floor_divide(terms.offset, divisor)), integer(onnxcc_modulo(terms.offset, divisor))};
    for (int i = 0; i < terms.count; i++) {
        Term term = terms.terms[i];
        if (term.coefficient % divisor == 0)
            split.quotient = add(split.quotient, times(term.product, term.coefficient / divisor));
        else
            split.rest = add(split.rest, times(term.product, term.coefficient));
    }
    /* A rest that stays between two multiples of the divisor needs no division. */
    int64_t whole = onnxcc_floor_divide(split.rest->minimum, divisor);
    if (split.rest->minimum != INT64_MIN && whole == onnxcc_floor_divide(split.rest->maximum, divisor))
        return (Split){plus(split.quotient, whole), subtract(split.rest, times(integer(whole), divisor))};
    return split;
}

/* One step of long division, by the divisor's term with the most factors. */
static Split split_by_formula(Expression *dividend, Expression *divisor) {
    Polynomial terms;
    polynomial_of(divisor, &terms);
    Term leading = terms.terms[0];
    Expression *factors[MAXIMUM_FACTORS];
    for (int i = 1; i < terms.count; i++)
        if (factors_of(terms.terms[i].product, factors) > factors_of(leading.product, factors))
            leading = terms.terms[i];

    polynomial_of(dividend, &terms);
    Expression *quotient = integer(0);
    for (int i = 0; i < terms.count; i++) {
        Expression *others = product_without(terms.terms[i].product, leading.product);
        if (others && onnxcc_remainder(terms.terms[i].coefficient, leading.coefficient) == 0)
            quotient = add(quotient, times(others, onnxcc_divide(terms.terms[i].coefficient, leading.coefficient)));
    }
    return (Split){quotient, subtract(dividend, multiply(quotient, divisor))};
}

static bool is_below(Expression *rest, Expression *divisor) {
    return proves_nonnegative(rest) && proves_at_most(plus(rest, 1), divisor);
}

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, onnxcc_modulo(a, b)) : a; }

/* (g * a + b) / (g * d) is a / d where b is below g. */
static Expression *cancel_factor(Operation operation, Expression *dividend, Expression *divisor, Expression *factor) {
    if (is_value(factor, 1) || factor == divisor)
        return NULL;
    Split split =
        is_constant(factor) ? split_by_constant(dividend, factor->value.integer) : split_by_formula(dividend, factor);
    if (!is_below(split.rest, factor))
        return NULL;
    Expression *result = index_divide(operation, split.quotient, floor_divide(divisor, factor));
    return operation == OP_MODULO ? add(multiply(result, factor), split.rest) : result;
}

static Expression *cancel_any_factor(Operation operation, Expression *dividend, Expression *divisor) {
    Polynomial terms, divisor_terms;
    polynomial_of(dividend, &terms);
    polynomial_of(divisor, &divisor_terms);
    if (divisor_terms.count + (divisor_terms.offset != 0) != 1)
        return NULL;
    Term whole = is_constant(divisor) ? (Term){divisor->value.integer, NULL} : divisor_terms.terms[0];
    Expression *result = NULL, *factors[MAXIMUM_FACTORS];
    for (int i = 0; i < terms.count && !result && whole.coefficient > 0; i++)
        result = cancel_factor(operation, dividend, divisor,
                               integer(common_divisor(terms.terms[i].coefficient, whole.coefficient)));
    for (int i = whole.product ? factors_of(whole.product, factors) : 0; i-- > 0 && !result;)
        if (factors[i]->minimum >= 0)
            result = cancel_factor(operation, dividend, divisor, factors[i]);
    return result;
}

/* A division of what is itself a division. */
static Expression *merge_nested(Operation operation, Expression *dividend, Expression *divisor) {
    int64_t offset = 0;
    if (operation == OP_FLOOR_DIVIDE && dividend->operation == OP_ADD && is_constant(dividend->operands[1])) {
        offset = dividend->operands[1]->value.integer;
        dividend = dividend->operands[0];
    }
    if ((dividend->operation != OP_FLOOR_DIVIDE && dividend->operation != OP_MODULO) ||
        dividend->operands[1]->minimum < 0)
        return NULL;
    Expression *inner = dividend->operands[0], *inner_divisor = dividend->operands[1];
    if (dividend->operation == OP_FLOOR_DIVIDE)
        return operation == OP_MODULO
                   ? NULL
                   : floor_divide(add(inner, times(inner_divisor, offset)), multiply(inner_divisor, divisor));
    if (offset != 0 || !is_value(modulo(inner_divisor, divisor), 0))
        return NULL;
    return operation == OP_MODULO ? modulo(inner, divisor)
                                  : modulo(floor_divide(inner, divisor), floor_divide(inner_divisor, divisor));
}

/* Assumes that a divisor which is not a constant is not 0: it is an extent, and nothing indexes an empty tensor. */
Expression *index_divide(Operation operation, Expression *dividend, Expression *divisor) {
    if (is_value(divisor, 0))
        return integer(0);
    if (is_constant(divisor) && divisor->value.integer < 0) {
        Expression *result = index_divide(operation, times(dividend, -1), times(divisor, -1));
        return operation == OP_MODULO ? times(result, -1) : result;
    }
    Split split = is_constant(divisor) ? split_by_constant(dividend, divisor->value.integer)
                                       : split_by_formula(dividend, divisor);
    if (is_value(split.rest, 0) || is_below(split.rest, divisor))
        return operation == OP_MODULO ? split.rest : split.quotient;
    if (divisor->minimum < 0)
        return plain_binary(operation, TYPE_INDEX, dividend, divisor);

    Expression *result = cancel_any_factor(operation, split.rest, divisor);
    if (!result)
        result = merge_nested(operation, split.rest, divisor);
    if (!result)
        result = plain_binary(operation, TYPE_INDEX, split.rest, divisor);
    return operation == OP_MODULO ? result : add(split.quotient, result);
}
