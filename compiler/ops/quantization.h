/* What the quantized forms of other operators share with QuantizeLinear. */
#pragma once

#include "ops/operator.h"

/* Adds the zero point to a whole number of steps and saturates to the type. Both are of one wider type. */
Expression *saturated(Type type, Expression *steps, Expression *zero_point);
/* A zero point, which may be absent, has the type of the tensor that it belongs to. */
void require_zero_point_type(const Tensor *zero_point, const Tensor *tensor);
/* Lets the header state the scale and zero point, if the tensor turns out to be an input or an output. */
void note_quantization(Tensor *tensor, Expression *scale, Expression *zero_point);
