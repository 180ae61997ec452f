/* Operators that change the element type. */
#include "ops/formulas.h"
#include "ops/shapes.h"
#include "ops/text.h"

#include <math.h>

/* A float8e8m0 is a bare exponent. It is read off a double, in which every one of its values is normal. */
static Expression *as_power_of_two(Expression *x, int round_mode, bool saturates) {
    enum { MANTISSA_BITS = 52, BIAS_DIFFERENCE = 1023 - 127, LARGEST_CODE = 254, NAN_CODE = 255 };
    static const double increments[] = {0x1p52 - 1, 0, 0x1p51};
    x = unary(OP_ABSOLUTE, cast(TYPE_DOUBLE, x));
    Expression *bits = add(reinterpret(TYPE_UINT64, x), number(TYPE_UINT64, increments[round_mode]));
    Expression *exponent = cast(TYPE_INT32, binary(OP_SHIFT_RIGHT, bits, like(bits, MANTISSA_BITS)));
    Expression *code = subtract(exponent, like(exponent, BIAS_DIFFERENCE));
    Expression *held = clamp(code, like(code, 0), like(code, LARGEST_CODE));
    code = choose(saturates ? equal(x, x) : equal(held, code), held, like(code, NAN_CODE));
    return reinterpret(TYPE_FLOAT8E8M0, cast(TYPE_UINT8, code));
}

static Type cast_type(Node *node) {
    if (input(node, 1))
        return input(node, 1)->type;
    if (node->opset < 6)
        return element_type_named(required_attribute(node, "to", ATTRIBUTE_TEXT)->texts[0], "the result");
    return element_type(required_integer(node, "to"), "the result");
}

static void build_cast(Node *node) {
    Tensor *x = input(node, 0);
    Type type = cast_type(node);
    bool saturates = integer_attribute(node, "saturate", 1), is_small_real = SMALL_REALS >> type & 1;
    int round_mode = choice_attribute(node, "round_mode", CHOICES("up", "down", "nearest"));
    if ((type == TYPE_STRING) != (x->type == TYPE_STRING))
        x = cast_text(node, x, is_small_real ? TYPE_DOUBLE : type);
    if (type == x->type) {
        set_output(node, 0, x);
        return;
    }
    Expression *value = own_element(x);
    if (type == TYPE_FLOAT8E8M0)
        value = as_power_of_two(value, round_mode, saturates);
    else if (is_small_real && saturates)
        value = within_range_of(type, value->type == TYPE_DOUBLE ? value : cast(TYPE_FLOAT, value));
    set_output(node, 0, graph_map(node->graph, type, x->shape, value));
}

static void build_bit_cast(Node *node) {
    Tensor *x = input(node, 0);
    Type type = cast_type(node);
    if (type == TYPE_STRING || type_bits(type) != type_bits(x->type))
        refuse("the bits of %s cannot be read as %s", type_info[x->type].name, type_info[type].name);
    Expression *bits = own_element(x);
    bits = type_is_real(x->type) ? reinterpret(bits_type(type), cast(x->type, bits)) : cast(bits_type(type), bits);
    if (type_info[type].packed_bits)
        bits = both(bits, like(bits, ldexp(1, type_bits(type)) - 1));
    set_output(node, 0, graph_map(node->graph, type, x->shape, type_is_real(type) ? reinterpret(type, bits) : bits));
}

const Operator conversion_operators[] = {
    {"BitCast", 26, "T", ALL_TYPES & ~STRINGS, build_bit_cast},
    {"Cast", 1, "T", ALL_TYPES, build_cast},
    {"CastLike", 15, "Ta", ALL_TYPES, build_cast},
    {0},
};
