/* Evaluates formulas at every position of a box, a strip of positions at a time, so that the cost of interpreting
   is spread thin. */
#pragma once

#include "ir/evaluate.h"

enum { STRIP_LENGTH = 256 };

/* Where formulas find what they mention. */
typedef struct Environment {
    const int64_t *dimensions;
    GHashTable *arrays; /* of the tensors that are not constants */
    uint64_t seed;
    ptrdiff_t *text_heap;
    const Scalar *accumulators;
    Expression *accumulator_position;
} Environment;

/* values[f][i] is formula f at position i of the strip. */
typedef void StripVisitor(void *context, int length, Scalar *const *values);

/* The box holds `axes`, which are axis leaves or 0. With `in_order` it is visited in row-major order. */
void sweep(const Environment *environment, ExpressionList axes, bool in_order, ExpressionList formulas,
           StripVisitor *visitor, void *context);
Scalar evaluate_scalar(const Environment *environment, Expression *expression);
const void *tensor_elements(const Environment *environment, Tensor *tensor);
