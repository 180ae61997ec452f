/* Matrix products, for the operators that contain one. As in NumPy, a vector has no rows on the left and no columns on
   the right, and leading axes are broadcast. */
#pragma once

#include "ops/operator.h"

/* The result has the type that the factors are computed as. */
Tensor *matrix_product(Node *node, Tensor *left, Tensor *right);
/* From each row of one matrix to each row of another. The differences are taken first, since a product of the rows
   would lose the distance between points that lie far from the origin. */
Tensor *squared_distances(Node *node, Tensor *left, Tensor *right);
Tensor *swap_last_axes(Node *node, Tensor *tensor);

/* A scale or zero point is one value, or one for each row of a left factor or each column of a right one. */
typedef struct QuantizedFactor {
    Tensor *values;
    Tensor *scale, *zero_point; /* either may be NULL */
} QuantizedFactor;

typedef struct QuantizedProduct {
    Tensor *sums;      /* exact int32 for bytes, with the zero points taken off */
    Expression *scale; /* the float that the sum at axes_of(sums->shape) is in units of */
} QuantizedProduct;

QuantizedProduct quantized_product(Node *node, QuantizedFactor left, QuantizedFactor right);
/* The floats that the sums stand for. */
static inline Tensor *real_product(Node *node, QuantizedProduct product) {
    return step_map(node, product.sums->shape, multiply(cast(TYPE_FLOAT, own_element(product.sums)), product.scale));
}
