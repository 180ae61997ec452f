/* Conversion between reals and scaled integers. */
#include "ops/quantization.h"

#include "ops/shapes.h"

/* Clamping comes first, since the sum could overflow. */
Expression *saturated(Type type, Expression *steps, Expression *zero_point) {
    Expression *low = subtract(like(steps, (double)type_info[type].minimum), zero_point);
    Expression *high = subtract(like(steps, (double)type_info[type].maximum), zero_point);
    return add(clamp(steps, low, high), zero_point);
}

void note_quantization(Tensor *tensor, Expression *scale, Expression *zero_point) {
    Expression *element = own_element(tensor);
    if (element->operation == OP_LOAD && is_constant(scale) && is_constant(zero_point)) {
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

static Type type_attribute(Node *node, const char *name, Type otherwise, unsigned allowed) {
    int64_t code = integer_attribute(node, name, 0);
    Type type = code ? element_type(code, name) : otherwise;
    if (!(allowed >> type & 1))
        refuse("%s cannot be %s", name, type_info[type].name);
    return type;
}

static Expression *rounded_to(Node *node, Type type, Expression *value) {
    if (value->type == type || computed_type(type) == type)
        return cast(type, value);
    return own_element(graph_map(node->graph, type, input(node, 0)->shape, value));
}

static void build_quantize(Node *node) {
    Tensor *x = input(node, 0), *zero_point = input(node, 2);
    ignore_attribute(node, "saturate"); /* concerns only the 8-bit floats */
    unsigned results = BYTES | 1 << TYPE_INT16 | 1 << TYPE_UINT16;
    Type type = type_attribute(node, "output_dtype", zero_point ? zero_point->type : TYPE_UINT8, results);
    Type precision = type_attribute(node, "precision", input(node, 1)->type, REALS);
    Expression *value = rounded_to(node, precision, own_element(x));
    Expression *scale = rounded_to(node, precision, parameter_of(node, input(node, 1), "the scale"));
    Expression *steps = unary(OP_ROUND, rounded_to(node, precision, divide(value, scale)));
    Tensor *result = graph_map(node->graph, type, x->shape, saturated(type, steps, zero_point_as(node, steps->type)));
    require_zero_point_type(zero_point, result);
    note_quantization(result, scale, zero_point_as(node, TYPE_INT32));
    set_output(node, 0, result);
}

static void build_dequantize(Node *node) {
    Tensor *x = input(node, 0);
    Type type = type_attribute(node, "output_dtype", input(node, 1)->type, REALS);
    Expression *scale = cast(computed_type(type), parameter_of(node, input(node, 1), "the scale"));
    note_quantization(x, scale, zero_point_as(node, TYPE_INT32));
    Expression *steps = subtract(cast(TYPE_INT32, own_element(x)), zero_point_as(node, TYPE_INT32));
    set_output(node, 0, graph_map(node->graph, type, x->shape, multiply(cast(scale->type, steps), scale)));
}

const Operator quantization_operators[] = {
    {"DequantizeLinear", 10, "Tr|T", BYTES | 1 << TYPE_INT16 | 1 << TYPE_UINT16 | 1 << TYPE_INT32, build_dequantize},
    {"QuantizeLinear", 10, "Tr|w", REALS | 1 << TYPE_INT32, build_quantize},
    {0},
};
