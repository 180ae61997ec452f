/* Scalar formulas that several families use. */
#pragma once

#include "ops/operator.h"

#include <math.h>

static inline Expression *negative(Expression *x) { return unary(OP_NEGATE, x); }
static inline Expression *square(Expression *x) { return multiply(x, x); }
static inline Expression *reciprocal(Expression *x) { return divide(like(x, 1), x); }
static inline Expression *is_nan(Expression *x) { return opposite(equal(x, x)); }
static inline Expression *is_below_zero(Expression *x) { return less(x, like(x, 0)); }
static inline Expression *rectified(Expression *x) { return maximum(x, like(x, 0)); }
static inline Expression *sigmoid(Expression *x) { return reciprocal(add(like(x, 1), unary(OP_EXP, negative(x)))); }
/* Integers pass through functions of reals as doubles. */
static inline Expression *as_real(Expression *x) { return type_is_real(x->type) ? x : cast(TYPE_DOUBLE, x); }
/* A cast alone would make NaN the category 0. */
static inline Expression *as_category(Expression *x) {
    return cast(TYPE_INT64, type_is_real(x->type) ? choose(is_nan(x), like(x, -INFINITY), x) : x);
}

/* The unsigned type of the same size. */
static inline Type bits_type(Type type) { return (Type)(TYPE_UINT8 + __builtin_ctz((unsigned)type_info[type].size)); }
/* A narrow float becomes its largest finite value where it would overflow. */
static inline Expression *within_range_of(Type type, Expression *x) {
    return clamp(x, like(x, -type_largest(type)), like(x, type_largest(type)));
}
/* On bools, sums and maxima are `or`, and products and minima are `and`. */
static inline Operation combination_for(Type type, Operation combine) {
    return type != TYPE_BOOL ? combine : combine == OP_ADD || combine == OP_MAXIMUM ? OP_OR : OP_AND;
}
