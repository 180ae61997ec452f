#include "ir/operation.h"

#include "runtime/scalar.h"

#include <glib.h>

#define LIBRARY(name, function, cost)                                                                                  \
    { name, cost, NULL, #function, function }

const OperationInfo operation_info[OP_COUNT] = {
    [OP_CONSTANT] = {"constant"},
    [OP_DIMENSION] = {"dimension"},
    [OP_SIZE] = {"size"},
    [OP_AXIS] = {"axis"},
    [OP_SEED] = {"seed"},
    [OP_ACCUMULATOR] = {"accumulator"},
    [OP_LOAD] = {"load"},
    [OP_VARIABLE] = {"variable"},
    [OP_LANE] = {"lane"},
    [OP_READ] = {"read"},
    [OP_ACROSS] = {"across", 8},
    [OP_EXCHANGE] = {"exchange", 2},
    [OP_WEAVE] = {"weave", 1},
    [OP_DOT] = {"dot", 1},
    [OP_CAST] = {"cast", 1},
    [OP_REINTERPRET] = {"reinterpret", 1},
    [OP_SELECT] = {"select", 1},
    [OP_ADD] = {"add", 1, "+"},
    [OP_SUBTRACT] = {"subtract", 1, "-"},
    [OP_MULTIPLY] = {"multiply", 1, "*"},
    [OP_MULTIPLY_ADD] = {"multiply_add", 1},
    [OP_DIVIDE] = {"divide", 4, "/"},
    [OP_REMAINDER] = {"remainder", 40, "%", "fmod"},
    [OP_FLOOR_DIVIDE] = {"floor_divide", 4, "/"},
    [OP_MODULO] = {"modulo", 4, "%"},
    [OP_MINIMUM] = {"minimum", 1},
    [OP_MAXIMUM] = {"maximum", 1},
    [OP_NEGATE] = {"negate", 1},
    [OP_ABSOLUTE] = LIBRARY("absolute", fabs, 1),
    [OP_LESS] = {"less", 1, "<"},
    [OP_LESS_EQUAL] = {"less_equal", 1, "<="},
    [OP_EQUAL] = {"equal", 1, "=="},
    [OP_AND] = {"and", 1, "&"},
    [OP_OR] = {"or", 1, "|"},
    [OP_XOR] = {"xor", 1, "^"},
    [OP_NOT] = {"not", 1},
    [OP_SHIFT_LEFT] = {"shift_left", 1, "<<"},
    [OP_SHIFT_RIGHT] = {"shift_right", 1, ">>"},
    [OP_REQUANTIZE] = {"requantize", 12},
    [OP_REQUANTIZE_NEAR] = {"requantize_near", 2},
    [OP_MULTIPLY_HIGH] = {"multiply_high", 3},
    [OP_SHIFT_SIGNED] = {"shift_signed", 1},
    [OP_SHIFT_ROUNDING] = {"shift_rounding", 2},
    [OP_POWER] = {"power", 60, NULL, "pow"},
    [OP_SQUARE_ROOT] = LIBRARY("square_root", sqrt, 6),
    [OP_FLOOR] = LIBRARY("floor", floor, 1),
    [OP_CEIL] = LIBRARY("ceil", ceil, 1),
    [OP_ROUND] = LIBRARY("round", nearbyint, 1),
    [OP_EXP] = LIBRARY("exp", exp, 14),
    [OP_EXPM1] = LIBRARY("expm1", expm1, 40),
    [OP_LOG] = LIBRARY("log", log, 40),
    [OP_LOG1P] = LIBRARY("log1p", log1p, 40),
    [OP_TANH] = LIBRARY("tanh", tanh, 28),
    [OP_ERF] = LIBRARY("erf", erf, 28),
    [OP_SIN] = LIBRARY("sin", sin, 40),
    [OP_COS] = LIBRARY("cos", cos, 40),
    [OP_TAN] = LIBRARY("tan", tan, 40),
    [OP_ASIN] = LIBRARY("asin", asin, 40),
    [OP_ACOS] = LIBRARY("acos", acos, 40),
    [OP_ATAN] = LIBRARY("atan", atan, 40),
    [OP_SINH] = LIBRARY("sinh", sinh, 40),
    [OP_COSH] = LIBRARY("cosh", cosh, 40),
    [OP_ASINH] = LIBRARY("asinh", asinh, 40),
    [OP_ACOSH] = LIBRARY("acosh", acosh, 40),
    [OP_ATANH] = LIBRARY("atanh", atanh, 40),
};

static bool compare(Operation operation, Type type, Scalar a, Scalar b) {
    if (type == TYPE_STRING)
        return onnxcc_same_text(a.text, b.text);
    bool same = type_is_real(type) ? a.real == b.real : a.integer == b.integer;
    bool below = type_is_real(type)    ? a.real < b.real
                 : type == TYPE_UINT64 ? (uint64_t)a.integer < (uint64_t)b.integer
                                       : a.integer < b.integer;
    return (operation != OP_LESS && same) || (operation != OP_EQUAL && below);
}

static double apply_real(Operation operation, const Scalar *operands) {
    double a = operands[0].real;
    if (operation_info[operation].function)
        return operation_info[operation].function(a);
    if (operation == OP_NEGATE)
        return -a;
    double b = operands[1].real;
    switch (operation) {
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_MULTIPLY_ADD:
        return a * b + operands[2].real;
    case OP_DIVIDE:
        return a / b;
    case OP_REMAINDER:
        return fmod(a, b);
    case OP_POWER:
        return pow(a, b);
    default:
        g_error("%s does not take reals", operation_info[operation].name);
    }
}

/* Computes in 64 bits and wraps. */
static uint64_t apply_integer(Operation operation, Type type, const Scalar *operands) {
    uint64_t a = (uint64_t)operands[0].integer;
    bool is_unsigned = type_is_unsigned(type);
    if (operation == OP_NOT)
        return type == TYPE_BOOL ? !a : ~a;
    if (operation == OP_NEGATE || operation == OP_ABSOLUTE)
        return operation == OP_NEGATE || (!is_unsigned && operands[0].integer < 0) ? 0 - a : a;
    uint64_t b = (uint64_t)operands[1].integer, width = 8 * (uint64_t)type_info[type].size;
    if (is_unsigned && operation >= OP_DIVIDE && operation <= OP_MODULO)
        return b == 0 ? 0 : operation == OP_DIVIDE || operation == OP_FLOOR_DIVIDE ? a / b : a % b;
    switch (operation) {
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_MULTIPLY_ADD:
        return a * b + (uint64_t)operands[2].integer;
    case OP_DIVIDE:
        return (uint64_t)onnxcc_divide((int64_t)a, (int64_t)b);
    case OP_REMAINDER:
        return (uint64_t)onnxcc_remainder((int64_t)a, (int64_t)b);
    case OP_FLOOR_DIVIDE:
        return (uint64_t)onnxcc_floor_divide((int64_t)a, (int64_t)b);
    case OP_MODULO:
        return (uint64_t)onnxcc_modulo((int64_t)a, (int64_t)b);
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_SHIFT_LEFT:
        return b < width ? a << b : 0;
    case OP_SHIFT_RIGHT:
        return b < width ? a >> b : 0;
    case OP_MULTIPLY_HIGH:
        return (uint64_t)onnxcc_int_multiply_high((int32_t)a, (int32_t)b);
    case OP_SHIFT_SIGNED:
        return (uint64_t)onnxcc_int_shift_signed((int32_t)a, (int32_t)b);
    case OP_SHIFT_ROUNDING:
        return (uint64_t)onnxcc_int_shift_rounding((int32_t)a, (int32_t)b);
    case OP_REQUANTIZE_NEAR:
    case OP_REQUANTIZE:
        return (uint64_t)onnxcc_requantize((int32_t)a, (float)operands[1].real);
    default:
        g_error("%s does not take integers", operation_info[operation].name);
    }
}

Scalar operation_apply(Operation operation, Type type, Type operand_type, const Scalar *operands) {
    switch (operation) {
    case OP_CAST:
        return scalar_convert(type, operand_type, operands[0]);
    case OP_REINTERPRET: {
        uint64_t written, read;
        scalar_write(operand_type, &written, 0, operands[0]);
        return scalar_read(type, memcpy(&read, &written, (size_t)type_info[type].size), 0);
    }
    case OP_SELECT:
        return operands[operands[0].integer ? 1 : 2];
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_EQUAL:
        return (Scalar){.integer = compare(operation, operand_type, operands[0], operands[1])};
    case OP_MINIMUM:
    case OP_MAXIMUM: {
        bool first_wins = compare(OP_LESS, type, operands[operation == OP_MAXIMUM], operands[operation == OP_MINIMUM]);
        return operands[first_wins || (type_is_real(type) && isnan(operands[0].real)) ? 0 : 1];
    }
    default:
        if (type_is_real(type))
            return scalar_convert(type, TYPE_DOUBLE, (Scalar){.real = apply_real(operation, operands)});
        return scalar_convert(type, TYPE_INT64, (Scalar){.integer = (int64_t)apply_integer(operation, type, operands)});
    }
}

Scalar operation_identity(Operation operation, Type type) {
    if (operation == OP_MINIMUM || operation == OP_MAXIMUM) {
        double extreme = operation == OP_MINIMUM ? INFINITY : -INFINITY;
        if (type == TYPE_BOOL)
            return (Scalar){.integer = extreme > 0};
        /* An index must fit every target. */
        return scalar_convert(type == TYPE_INDEX ? TYPE_INT32 : type, TYPE_DOUBLE, (Scalar){.real = extreme});
    }
    return scalar_convert(type, TYPE_INT64, (Scalar){.integer = operation == OP_AND ? -1 : operation == OP_MULTIPLY});
}
