/* What the quantized forms of other operators share with QuantizeLinear. */
#pragma once

#include "ops/operator.h"

/* Adds the zero point to a whole number of steps and saturates to the type. Both are of one wider type. */
Expression *saturated(Type type, Expression *steps, Expression *zero_point);
/* What QuantizeLinear makes of a real, for an integer type. The scale has the real's type. */
Expression *quantized(Type type, Expression *value, Expression *scale, Expression *zero_point);
/* The results of DynamicQuantizeLinear. */
typedef struct Quantized {
    Tensor *values, *scale, *zero_point;
} Quantized;
Quantized quantize_by_range(Node *node, Tensor *tensor);
/* A softmax of integers that lie `scale` apart, in integers: the int32 steps at axes_of(steps->shape), of which a
   probability of 1 has `whole`. */
Expression *softmax_steps(Node *node, Tensor *steps, uint32_t row_axes, Expression *scale, Expression *whole);
/* A zero point, which may be absent, has the type of the tensor that it belongs to. */
void require_zero_point_type(const Tensor *zero_point, const Tensor *tensor);
/* Lets the header state the scale and zero point, if the tensor turns out to be an input or an output. */
void note_quantization(Tensor *tensor, Expression *scale, Expression *zero_point);
