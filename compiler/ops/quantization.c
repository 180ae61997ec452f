/* Conversion between reals and scaled integers. */
#include "ops/quantization.h"

#include "ir/affine.h"
#include "ir/walk.h"
#include "ops/formulas.h"
#include "ops/rows.h"

enum {
    SCALES = REALS | 1 << TYPE_FLOAT8E8M0,
    QUANTIZED = BYTES | 1 << TYPE_INT16 | 1 << TYPE_UINT16 | SMALL_INTEGERS | (SMALL_REALS & ~SCALES),
};

/* Clamping comes first, since the sum could overflow. */
Expression *saturated(Type type, Expression *steps, Expression *zero_point) {
    Expression *low = subtract(like(steps, (double)type_info[type].minimum), zero_point);
    Expression *high = subtract(like(steps, (double)type_info[type].maximum), zero_point);
    return add(clamp(steps, low, high), zero_point);
}

void note_quantization(Tensor *tensor, Expression *scale, Expression *zero_point) {
    Expression *element = own_element(tensor);
    if (element->operation == OP_LOAD && is_constant(scale) && is_constant(zero_point) && !type_is_real(tensor->type)) {
        element->tensor->scale = cast(TYPE_FLOAT, scale);
        element->tensor->zero_point = cast(TYPE_INT32, zero_point);
    }
}

void require_zero_point_type(const Tensor *zero_point, const Tensor *tensor) {
    if (zero_point && zero_point->type != tensor->type)
        refuse("a zero point has the type %s, but its tensor has %s", type_info[zero_point->type].name,
               type_info[tensor->type].name);
}

/* The scale or zero point of the first input's element: one for all, for each place along an axis, or for each block.
 */
static Expression *parameter_of(Node *node, Tensor *parameter, const char *name) {
    Tuple shape = input(node, 0)->shape, at = axes_of(shape);
    int64_t chosen = integer_attribute(node, "axis", 1);
    int64_t block = checked_size("block_size", integer_attribute(node, "block_size", 0), 0);
    if (tensor_count(parameter) == 1 && (!block || parameter->shape.rank == 0))
        return scalar_of(node, parameter, name);
    int along = checked_axis(chosen, shape.rank);
    if (!block) {
        require_shape(node, parameter, name, TUPLE(shape.at[along]));
        return load(parameter, TUPLE(at.at[along]));
    }
    require_shape(node, parameter, name, tuple_with(shape, along, ceiling_divide(shape.at[along], integer(block))));
    return load(parameter, tuple_with(at, along, floor_divide(at.at[along], integer(block))));
}

static Expression *zero_point_as(Node *node, Type type) {
    return input(node, 2) ? cast(type, parameter_of(node, input(node, 2), "the zero point")) : number(type, 0);
}

static Expression *rounded_to(Type type, Expression *value) { return cast(computed_type(type), cast(type, value)); }

/* The type that a scale asks the arithmetic to be done in. */
static Type scale_precision(const Tensor *scale, unsigned allowed) {
    if (!(allowed >> scale->type & 1))
        refuse("the scale cannot have the type %s", type_info[scale->type].name);
    return scale->type == TYPE_INT32 ? TYPE_DOUBLE : scale->type == TYPE_FLOAT8E8M0 ? TYPE_FLOAT : scale->type;
}

/* 2^31 times e to the minus `count` times `rate`, for a count below 256. */
static Expression *decayed(Node *node, Expression *count, Expression *rate) {
    Tensor *counts = graph_every_value(node->graph, TYPE_UINT8);
    Expression *exponent = multiply(cast(TYPE_DOUBLE, own_element(counts)), rate);
    Expression *power = multiply(unary(OP_EXP, negative(exponent)), like(exponent, 0x1p31));
    return load(graph_map(node->graph, TYPE_UINT32, counts->shape, unary(OP_ROUND, power)), TUPLE(count));
}

/* The powers are held in fixed point, so that their sum does not depend on its order. */
Expression *softmax_steps(Node *node, Tensor *steps, uint32_t row_axes, Expression *scale, Expression *whole) {
    Rows rows = rows_of(node, steps->shape, row_axes, true);
    Expression *greatest = load(rows_reduce(&rows, OP_MAXIMUM, load(steps, rows.index)), rows.row);
    Expression *distance = rectified(subtract(index_from(greatest), index_from(own_element(steps))));
    Expression *rate = cast(TYPE_DOUBLE, scale), *base = integer(UINT8_MAX + 1);
    Expression *power = decayed(node, modulo(distance, base), rate);
    if (!type_is_byte(steps->type)) {
        Expression *high = decayed(node, floor_divide(distance, base), multiply(rate, cast(TYPE_DOUBLE, base)));
        Expression *product = multiply(cast(TYPE_UINT64, power), cast(TYPE_UINT64, high));
        power = cast(TYPE_UINT32, binary(OP_SHIFT_RIGHT, product, like(product, 31)));
    }
    Tensor *powers = step_map(node, steps->shape, power);
    Expression *sum = own_element(rows_reduce(&rows, OP_ADD, cast(TYPE_UINT64, load(powers, rows.index))));

    /* As many bits of fraction as leave a whole within 62. */
    whole = clamp(cast(TYPE_DOUBLE, whole), like(rate, 1), like(rate, 0x1p30));
    Expression *bits = unary(OP_FLOOR, subtract(like(whole, 62), divide(unary(OP_LOG, whole), like(whole, G_LN2))));
    Expression *unit = cast(TYPE_UINT64, multiply(whole, binary(OP_POWER, like(whole, 2), bits)));
    Expression *share = multiply(cast(TYPE_UINT64, own_element(powers)), per_row(&rows, divide(unit, sum)));
    Expression *shift = cast(TYPE_UINT64, bits), *one = like(shift, 1);
    Expression *is_odd = binary(OP_AND, binary(OP_SHIFT_RIGHT, share, shift), one);
    Expression *almost_half = subtract(binary(OP_SHIFT_LEFT, one, subtract(shift, one)), one);
    return cast(TYPE_INT32, binary(OP_SHIFT_RIGHT, add(add(share, almost_half), is_odd), shift));
}

/* The steps of a softmax of dequantized integers, or NULL for anything else. */
static Expression *steps_of_softmax(Node *node, Tensor *x, Expression *scale) {
    Expression *element = own_element(x);
    const Tensor *softmax = element->operation == OP_LOAD ? element->tensor : NULL;
    if (!softmax || !softmax->logits || !is_constant(scale) || !(scale->value.real > 0x1p-30 && scale->value.real <= 1))
        return NULL;
    Expression *whole, *factor;
    bool is_rising = find_scaled(written_out(own_element(softmax->logits)), &whole, &factor) && is_constant(factor) &&
                     factor->value.real > 0;
    Expression *logit = is_rising ? steps_of(whole, &(int64_t){0}) : NULL;
    if (!logit)
        return NULL;
    Tensor *logits = graph_map(node->graph, logit->type, softmax->shape, logit);
    Expression *steps = softmax_steps(node, logits, softmax->row_axes, factor, reciprocal(cast(TYPE_DOUBLE, scale)));
    return expression_at(steps, load_index(element), SCALAR_SHAPE);
}

static void build_quantize(Node *node) {
    Tensor *x = input(node, 0), *zero_point = input(node, 2);
    bool saturates = integer_attribute(node, "saturate", 1);
    Type type = type_attribute(node, "output_dtype", zero_point ? zero_point->type : TYPE_UINT8, QUANTIZED);
    Type precision =
        type_attribute(node, "precision", scale_precision(input(node, 1), SCALES | 1 << TYPE_INT32), REALS);
    Expression *scale = rounded_to(precision, parameter_of(node, input(node, 1), "the scale"));
    Expression *steps = rounded_to(precision, divide(rounded_to(precision, own_element(x)), scale));
    Expression *offset = zero_point_as(node, steps->type);
    Expression *whole_steps = type_is_real(type) ? NULL : steps_of_softmax(node, x, scale);
    if (whole_steps) {
        steps = saturated(type, whole_steps, zero_point_as(node, TYPE_INT32));
    } else if (!type_is_real(type)) {
        steps = saturated(type, unary(OP_ROUND, steps), offset);
    } else {
        /* Adding a zero would lose the sign of -0. */
        steps = choose(equal(offset, like(offset, 0)), steps, add(steps, offset));
        steps = saturates ? within_range_of(type, steps) : steps;
    }
    Tensor *result = graph_map(node->graph, type, x->shape, steps);
    require_zero_point_type(zero_point, result);
    note_quantization(result, scale, zero_point_as(node, TYPE_INT32));
    set_output(node, 0, result);
}

static void build_dequantize(Node *node) {
    Tensor *x = input(node, 0);
    Type type = type_attribute(node, "output_dtype", scale_precision(input(node, 1), SCALES), REALS);
    Type wide = type_is_real(x->type) ? TYPE_FLOAT : TYPE_INT32;
    Expression *scale = cast(computed_type(type), parameter_of(node, input(node, 1), "the scale"));
    note_quantization(x, scale, zero_point_as(node, TYPE_INT32));
    Expression *steps = subtract(cast(wide, own_element(x)), zero_point_as(node, wide));
    set_output(node, 0, graph_map(node->graph, type, x->shape, multiply(cast(scale->type, steps), scale)));
}

Expression *quantized(Type type, Expression *value, Expression *scale, Expression *zero_point) {
    return saturated(type, unary(OP_ROUND, divide(value, scale)), cast(value->type, zero_point));
}

Quantized quantize_by_range(Node *node, Tensor *tensor) {
    Graph *graph = node->graph;
    Rows rows = rows_of(node, tensor->shape, axis_range(0, tensor->shape.rank), false);
    Expression *value = load(tensor, rows.index), *zero = like(value, 0);
    Expression *low = minimum(own_element(rows_reduce(&rows, OP_MINIMUM, value)), zero);
    Expression *high = maximum(own_element(rows_reduce(&rows, OP_MAXIMUM, value)), zero);
    Expression *step = divide(subtract(high, low), like(value, UINT8_MAX));
    Quantized result = {.scale = step_map(node, SCALAR_SHAPE, choose(equal(high, low), like(value, 1), step))};
    Expression *scale = own_element(result.scale);
    result.zero_point = graph_map(graph, TYPE_UINT8, SCALAR_SHAPE, quantized(TYPE_UINT8, negative(low), scale, zero));
    result.values = graph_map(graph, TYPE_UINT8, tensor->shape,
                              quantized(TYPE_UINT8, own_element(tensor), scale, own_element(result.zero_point)));
    return result;
}

static void build_dynamic_quantize(Node *node) {
    Quantized result = quantize_by_range(node, input(node, 0));
    set_output(node, 0, result.values);
    set_output(node, 1, result.scale);
    set_output(node, 2, result.zero_point);
}

const Operator quantization_operators[] = {
    {"DequantizeLinear", 10, "Ta|T", QUANTIZED | 1 << TYPE_INT32, build_dequantize},
    {"DynamicQuantizeLinear", 11, "T", 1 << TYPE_FLOAT, build_dynamic_quantize, .outputs = 3},
    {"QuantizeLinear", 10, "Ta|a", REALS | 1 << TYPE_INT32, build_quantize},
    {0},
};
