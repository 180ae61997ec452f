/* The primitives that expressions are made of, and what each one computes. */
#pragma once

#include "ir/type.h"

typedef enum Operation {
    OP_CONSTANT,
    OP_DIMENSION,   /* an open dimension of the model */
    OP_SIZE,        /* the value of a scalar tensor, known to lie between 0 and the operand */
    OP_AXIS,        /* a position along an axis of the enclosing tensor; the operand is its extent */
    OP_SEED,        /* the caller's seed for random numbers */
    OP_ACCUMULATOR, /* the finished reduction of the enclosing tensor */
    OP_LOAD,        /* an element of a tensor; the operands are its indices */

    /* Only in loops. */
    OP_VARIABLE, /* a counter has its extent as the operand */
    OP_LANE,     /* a position within a vector; the operand is how many lanes are in use */
    OP_READ,     /* an element of a buffer; the operand is its position */
    OP_ACROSS,   /* all lanes of the operand, combined by the operation in `value` */
    OP_EXCHANGE, /* the operand in the thread of the warp whose number differs by the bits in `value` */
    OP_WEAVE,    /* runs of `value` lanes from each operand in turn: the even runs, or if it is negative the odd ones */
    OP_DOT,      /* the sum of the products of `value` neighbours, from those that the two operands read on */

    OP_CAST,
    OP_REINTERPRET, /* the same bits as another type of the same size */
    OP_SELECT,      /* evaluates all three operands, so every load in them must be in range */
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_MULTIPLY_ADD,
    OP_DIVIDE,       /* integers truncate; an integer division by zero, of any kind, gives 0 */
    OP_REMAINDER,    /* has the sign of the dividend */
    OP_FLOOR_DIVIDE, /* integers only */
    OP_MODULO,       /* integers only; has the sign of the divisor */
    OP_MINIMUM,      /* NaN wins, as in OP_MAXIMUM */
    OP_MAXIMUM,
    OP_NEGATE,
    OP_ABSOLUTE,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_EQUAL,
    OP_AND, /* logical on bool and bitwise on integers, like the next three */
    OP_OR,
    OP_XOR,
    OP_NOT,
    OP_SHIFT_LEFT, /* unsigned only; a shift by the width or more gives 0 */
    OP_SHIFT_RIGHT,
    OP_REQUANTIZE, /* int32 times a float scale, exactly, rounded once with ties to even, saturated to int32 */

    /* Steps to the same on int32, which the passes choose. Counts run from 1 to 31. */
    OP_REQUANTIZE_NEAR, /* below 2^22, from a sum that a float holds, or else it may be inexact */
    OP_MULTIPLY_HIGH,   /* the upper 32 bits of the product */
    OP_SHIFT_SIGNED,    /* to the right, rounding down */
    OP_SHIFT_ROUNDING,  /* rounding halves up, of less than 2^30 */

    /* Reals only. */
    OP_POWER,
    OP_SQUARE_ROOT,
    OP_FLOOR,
    OP_CEIL,
    OP_ROUND, /* ties to even */
    OP_EXP,
    OP_EXPM1,
    OP_LOG,
    OP_LOG1P,
    OP_TANH,
    OP_ERF,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_ASIN,
    OP_ACOS,
    OP_ATAN,
    OP_SINH,
    OP_COSH,
    OP_ASINH,
    OP_ACOSH,
    OP_ATANH,
    OP_COUNT
} Operation;

typedef struct OperationInfo {
    const char *name;
    int cost;                   /* roughly, in vector instructions */
    const char *symbol;         /* C's infix operator, where it has one */
    const char *library_name;   /* the double function in <math.h>, where it has one */
    double (*function)(double); /* that function, when it takes one argument */
} OperationInfo;

extern const OperationInfo operation_info[OP_COUNT];

/* `operand_type` is the type of the first operand. */
Scalar operation_apply(Operation operation, Type type, Type operand_type, const Scalar *operands);
/* What a reduction by add, multiply, minimum, maximum, and or or starts from. */
Scalar operation_identity(Operation operation, Type type);
