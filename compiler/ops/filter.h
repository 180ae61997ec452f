/* The filters that interpolate between neighbouring elements. */
#pragma once

#include "ops/formulas.h"

typedef enum Filter { FILTER_NEAREST, FILTER_LINEAR, FILTER_CUBIC } Filter;

/* How far a filter other than the nearest reaches to either side. */
static inline int filter_reach(Filter filter) { return filter == FILTER_CUBIC ? 2 : 1; }

/* The weight of an element at a distance. `slope` is that of Keys' cubic at a distance of 1. */
static inline Expression *filter_weight(Filter filter, Expression *distance, double slope) {
    Expression *x = unary(OP_ABSOLUTE, distance), *one = like(x, 1), *two = like(x, 2);
    if (filter != FILTER_CUBIC)
        return rectified(subtract(one, x));
    Expression *near = add(multiply(subtract(multiply(x, like(x, slope + 2)), like(x, slope + 3)), square(x)), one);
    Expression *far =
        multiply(multiply(subtract(x, one), square(minimum(subtract(x, two), like(x, 0)))), like(x, slope));
    return choose(less(x, one), near, far);
}

/* A whole real as an index, with room left for the taps around it. */
static inline Expression *whole_index(Expression *value) {
    return cast(TYPE_INDEX, cast(TYPE_INT32, clamp(value, like(value, -0x1p30), like(value, 0x1p30))));
}

static inline Expression *nearest_inside(Expression *position, Expression *extent) {
    return clamp(position, integer(0), plus(extent, -1));
}

static inline Expression *lies_inside(Expression *position, Expression *extent) {
    return both(less_equal(integer(0), position), less(position, extent));
}

/* What elements of a type are interpolated in. Floats would lose digits of the wider integers. */
static inline Type interpolated_type(Type type) {
    return type_is_real(type) ? computed_type(type) : type_info[type].size <= 2 ? TYPE_FLOAT : TYPE_DOUBLE;
}
