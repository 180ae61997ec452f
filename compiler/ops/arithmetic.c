/* Elementwise arithmetic, comparison and logic. */
#include "ops/formulas.h"
#include "ops/shapes.h"

#include <float.h>
#include <math.h>

static Expression *reciprocal_formula(Node *node G_GNUC_UNUSED, Expression *const *x) { return reciprocal(x[0]); }

static Expression *erf_formula(Node *node G_GNUC_UNUSED, Expression *const *x) { return unary(OP_ERF, as_real(x[0])); }

static Expression *sign(Node *node G_GNUC_UNUSED, Expression *const *x) {
    Expression *rest = type_is_unsigned(x[0]->type) ? x[0] : choose(is_below_zero(x[0]), like(x[0], -1), x[0]);
    return choose(less(like(x[0], 0), x[0]), like(x[0], 1), rest);
}

/* A double loses the last digits of a large int64. Exponents from 64 on overflow, or have a base that it holds. */
static Expression *whole_power(Expression *base, Expression *exponent, Expression *otherwise) {
    enum { LIMIT = 64 };
    Expression *product = like(base, 1);
    for (int bit = 1; bit < LIMIT; bit *= 2, base = square(base))
        product = choose(cast(TYPE_BOOL, both(exponent, like(exponent, bit))), multiply(product, base), product);
    return choose(both(opposite(is_below_zero(exponent)), less(exponent, like(exponent, LIMIT))), product, otherwise);
}

/* A large exponent becomes even as a float, which would lose the sign. */
static Expression *float_to_whole_power(Expression *base, Expression *exponent) {
    Expression *size = binary(OP_POWER, unary(OP_ABSOLUTE, base), cast(TYPE_FLOAT, exponent));
    Expression *is_odd = cast(TYPE_BOOL, binary(OP_AND, exponent, like(exponent, 1)));
    return choose(both(is_odd, is_below_zero(reinterpret(TYPE_INT32, base))), negative(size), size);
}

static Expression *power(Node *node G_GNUC_UNUSED, Expression *const *x) {
    if (is_value(x[1], 1))
        return x[0];
    if (is_value(x[1], 2))
        return square(x[0]);
    if (is_value(x[1], 3))
        return multiply(square(x[0]), x[0]);
    if (x[0]->type == TYPE_FLOAT && !type_is_real(x[1]->type))
        return float_to_whole_power(x[0], x[1]);
    Type type = x[0]->type == x[1]->type && type_is_real(x[0]->type) ? x[0]->type : TYPE_DOUBLE;
    Expression *result = binary(OP_POWER, cast(type, x[0]), cast(type, x[1]));
    return x[0]->type == TYPE_INT64 && !type_is_real(x[1]->type) ? whole_power(x[0], x[1], cast(TYPE_INT64, result))
                                                                 : result;
}

static Expression *mod(Node *node, Expression *const *x) {
    if (flag_attribute(node, "fmod"))
        return binary(OP_REMAINDER, x[0], x[1]);
    if (!type_is_real(node->type))
        return modulo(x[0], x[1]);
    Expression *rest = binary(OP_REMAINDER, x[0], x[1]), *zero = like(rest, 0);
    Expression *moved = choose(binary(OP_XOR, is_below_zero(rest), is_below_zero(x[1])), add(rest, x[1]), rest);
    return choose(equal(rest, zero), choose(is_below_zero(x[1]), like(rest, -0.0), zero), moved);
}

static Expression *mean(Node *node, Expression *const *sum) { return divide(*sum, like(*sum, node->inputs.count)); }

static Expression *bit_shift(Node *node, Expression *const *x) {
    const char *direction = required_attribute(node, "direction", ATTRIBUTE_TEXT)->texts[0];
    bool is_left = text_choice("direction", direction, CHOICES("RIGHT", "LEFT"));
    Type type = node->type, bits = bits_type(type);
    if (is_left || bits == type)
        return binary(is_left ? OP_SHIFT_LEFT : OP_SHIFT_RIGHT, cast(bits, x[0]), cast(bits, x[1]));
    /* Complementing a negative number before and after shifts ones in. */
    Expression *fill = cast(bits, choose(is_below_zero(x[0]), like(x[0], -1), like(x[0], 0)));
    return binary(OP_XOR, binary(OP_SHIFT_RIGHT, binary(OP_XOR, cast(bits, x[0]), fill), cast(bits, x[1])), fill);
}

static Expression *swapped(Node *node, Expression *const *x) { return binary(node->row->operation, x[1], x[0]); }

static Expression *is_nan_formula(Node *node G_GNUC_UNUSED, Expression *const *x) { return is_nan(x[0]); }

static Expression *is_infinite(Node *node, Expression *const *x) {
    Expression *low = both(boolean(integer_attribute(node, "detect_negative", 1)), equal(x[0], like(x[0], -INFINITY)));
    Expression *high = both(boolean(integer_attribute(node, "detect_positive", 1)), equal(x[0], like(x[0], INFINITY)));
    return either(low, high);
}

static Expression *where(Node *node G_GNUC_UNUSED, Expression *const *x) { return choose(x[0], x[1], x[2]); }

static Expression *clip_limit(Node *node, const char *name, int position, double otherwise) {
    if (node->opset >= 11)
        return input(node, position) ? scalar_of(node, input(node, position), name) : NULL;
    return number(computed_type(node->type), real_attribute(node, name, otherwise));
}

static void build_clip(Node *node) {
    Expression *low = clip_limit(node, "min", 1, -FLT_MAX), *high = clip_limit(node, "max", 2, FLT_MAX);
    Expression *value = own_element(input(node, 0));
    value = low ? maximum(value, low) : value;
    output_map(node, input(node, 0)->shape, high ? minimum(value, high) : value);
}

const Operator arithmetic_operators[] = {
    {"Abs", 1, "T", NUMBERS, build_elementwise, .operation = OP_ABSOLUTE},
    {"Acos", 7, "T", REALS, build_elementwise, .operation = OP_ACOS},
    {"Acosh", 9, "T", REALS, build_elementwise, .operation = OP_ACOSH},
    {"Add", 1, "TT", NUMBERS, build_elementwise, .operation = OP_ADD},
    {"And", 1, "TT", BOOLS, build_elementwise, .operation = OP_AND},
    {"Asin", 7, "T", REALS, build_elementwise, .operation = OP_ASIN},
    {"Asinh", 9, "T", REALS, build_elementwise, .operation = OP_ASINH},
    {"Atan", 7, "T", REALS, build_elementwise, .operation = OP_ATAN},
    {"Atanh", 9, "T", REALS, build_elementwise, .operation = OP_ATANH},
    {"BitShift", 11, "TT", INTEGERS, build_elementwise, bit_shift},
    {"BitwiseAnd", 18, "TT", INTEGERS, build_elementwise, .operation = OP_AND},
    {"BitwiseNot", 18, "T", INTEGERS, build_elementwise, .operation = OP_NOT},
    {"BitwiseOr", 18, "TT", INTEGERS, build_elementwise, .operation = OP_OR},
    {"BitwiseXor", 18, "TT", INTEGERS, build_elementwise, .operation = OP_XOR},
    {"Ceil", 1, "T", REALS, build_elementwise, .operation = OP_CEIL},
    {"Clip", 1, "T", REALS, build_clip, .until = 10},
    {"Clip", 11, "T|TT", NUMBERS, build_clip},
    {"Cos", 7, "T", REALS, build_elementwise, .operation = OP_COS},
    {"Cosh", 9, "T", REALS, build_elementwise, .operation = OP_COSH},
    {"Div", 1, "TT", NUMBERS, build_elementwise, .operation = OP_DIVIDE},
    {"Equal", 1, "TT", ALL_TYPES, build_elementwise, .operation = OP_EQUAL},
    {"Erf", 9, "T", NUMBERS, build_elementwise, erf_formula},
    {"Exp", 1, "T", REALS, build_elementwise, .operation = OP_EXP},
    {"Expm1", 29, "T", REALS, build_elementwise, .operation = OP_EXPM1},
    {"Floor", 1, "T", REALS, build_elementwise, .operation = OP_FLOOR},
    {"Greater", 1, "TT", NUMBERS, build_elementwise, swapped, OP_LESS},
    {"GreaterOrEqual", 12, "TT", NUMBERS, build_elementwise, swapped, OP_LESS_EQUAL},
    {"IsInf", 10, "T", REALS | SMALL_REALS, build_elementwise, is_infinite},
    {"IsNaN", 9, "T", REALS | SMALL_REALS, build_elementwise, is_nan_formula},
    {"Less", 1, "TT", NUMBERS, build_elementwise, .operation = OP_LESS},
    {"LessOrEqual", 12, "TT", NUMBERS, build_elementwise, .operation = OP_LESS_EQUAL},
    {"Log1p", 29, "T", REALS, build_elementwise, .operation = OP_LOG1P},
    {"Max", 1, "T*", NUMBERS, build_elementwise, .operation = OP_MAXIMUM},
    {"Mean", 1, "T*", REALS, build_elementwise, mean, OP_ADD},
    {"Min", 1, "T*", NUMBERS, build_elementwise, .operation = OP_MINIMUM},
    {"Mod", 10, "TT", NUMBERS, build_elementwise, mod},
    {"Mul", 1, "TT", NUMBERS, build_elementwise, .operation = OP_MULTIPLY},
    {"Neg", 1, "T", NUMBERS, build_elementwise, .operation = OP_NEGATE},
    {"Not", 1, "T", BOOLS, build_elementwise, .operation = OP_NOT},
    {"Or", 1, "TT", BOOLS, build_elementwise, .operation = OP_OR},
    {"Pow", 1, "Tn", NUMBERS, build_elementwise, power},
    {"Reciprocal", 1, "T", REALS, build_elementwise, reciprocal_formula},
    {"Round", 11, "T", REALS, build_elementwise, .operation = OP_ROUND},
    {"Sign", 9, "T", NUMBERS, build_elementwise, sign},
    {"Sin", 7, "T", REALS, build_elementwise, .operation = OP_SIN},
    {"Sinh", 9, "T", REALS, build_elementwise, .operation = OP_SINH},
    {"Sqrt", 1, "T", REALS, build_elementwise, .operation = OP_SQUARE_ROOT},
    {"Sub", 1, "TT", NUMBERS, build_elementwise, .operation = OP_SUBTRACT},
    {"Sum", 1, "T*", REALS, build_elementwise, .operation = OP_ADD},
    {"Tan", 7, "T", REALS, build_elementwise, .operation = OP_TAN},
    {"Where", 9, "bTT", ALL_TYPES, build_elementwise, where},
    {"Xor", 1, "TT", BOOLS, build_elementwise, .operation = OP_XOR},
    {0},
};
