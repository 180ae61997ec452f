/* Typed scalar formulas. Element values, indices and dimensions are all expressions.

   Expressions are immutable and interned, and every builder simplifies, so two pointers are equal exactly when the
   simplified formulas are. Index arithmetic is kept as a sorted polynomial, which makes that a strong test. The
   operands of an operation have one type; nothing converts by itself. */
#pragma once

#include "base/arena.h"
#include "base/limits.h"
#include "ir/operation.h"

enum { FIRST_REDUCTION_AXIS = MAXIMUM_RANK, AXIS_COUNT = 2 * MAXIMUM_RANK };

typedef struct Tensor Tensor;
typedef struct Buffer Buffer;
typedef struct Expression Expression;
typedef LIST(Expression *) ExpressionList;

/* What occurs anywhere in an expression. The extents of axes and counters and the bounds of sizes do not count. */
enum {
    USES_DIMENSION = 1 << 0,
    USES_SIZE = 1 << 1,
    USES_AXIS = 1 << 2,
    USES_ACCUMULATOR = 1 << 3,
    USES_WEIGHTS = 1 << 4, /* a load from a constant tensor */
    USES_DATA = 1 << 5,    /* a load from any other tensor */
    USES_VARIABLE = 1 << 6,
    USES_MEMORY = 1 << 7, /* a buffer, or a variable that is assigned */
    USES_VECTOR = 1 << 8,
    USES_DIVISION = 1 << 9, /* of indices */
};

struct Expression {
    Operation operation;
    Type type;
    int count;
    int depth;
    Expression **operands;
    Scalar value; /* of a constant; the number of an axis, dimension or variable */
    union {
        Tensor *tensor;   /* load, size */
        Buffer *buffer;   /* read */
        const char *name; /* dimension */
    };
    int64_t minimum, maximum; /* integers only; the ends of int64 mean unbounded */
    unsigned uses;
    uint32_t axes;       /* a bit for each axis that occurs */
    int innermost;       /* the highest number of a variable that occurs */
    unsigned visit;      /* the latest walk that came by */
    bool is_unsized;     /* an index made of data or of a huge constant, which no buffer's size keeps small */
    bool is_usually_one; /* of a dimension: a hint for cost models */
    bool has_typical;
    int64_t typical; /* what typical_value has found */
    uint64_t hash;   /* of the structure alone, so it is the same on every machine */
};

/* A shape, or a position in one. */
typedef struct Tuple {
    int rank;
    Expression *at[MAXIMUM_RANK];
} Tuple;

#define TUPLE(...) ((Tuple){(int)(sizeof((Expression *[]){__VA_ARGS__}) / sizeof(Expression *)), {__VA_ARGS__}})
#define SCALAR_SHAPE ((Tuple){0})

/* Leaves. */
Expression *constant(Type type, Scalar value);
Expression *integer(int64_t value); /* of TYPE_INDEX */
Expression *number(Type type, double value);
static inline Expression *whole_constant(Type type, int64_t value) {
    return constant(type, (Scalar){.integer = value});
}
/* What a reduction starts from. */
static inline Expression *identity_of(Operation combine, Type type) {
    return constant(type, operation_identity(combine, type));
}
Expression *boolean(bool value);
Expression *text_constant(const char *text);
Expression *dimension(int position, const char *name, int64_t minimum, int64_t maximum);
Expression *axis(int position, Expression *extent);
Expression *accumulator(Type type);

/* Any operation, simplified. */
Expression *unary(Operation operation, Expression *operand);
Expression *binary(Operation operation, Expression *left, Expression *right);
Expression *cast(Type type, Expression *operand);
Expression *reinterpret(Type type, Expression *operand);
Expression *choose(Expression *condition, Expression *if_true, Expression *if_false);
Expression *multiply_add(Expression *left, Expression *right, Expression *addend);

static inline Expression *add(Expression *a, Expression *b) { return binary(OP_ADD, a, b); }
static inline Expression *subtract(Expression *a, Expression *b) { return binary(OP_SUBTRACT, a, b); }
static inline Expression *multiply(Expression *a, Expression *b) { return binary(OP_MULTIPLY, a, b); }
static inline Expression *divide(Expression *a, Expression *b) { return binary(OP_DIVIDE, a, b); }
static inline Expression *floor_divide(Expression *a, Expression *b) { return binary(OP_FLOOR_DIVIDE, a, b); }
static inline Expression *modulo(Expression *a, Expression *b) { return binary(OP_MODULO, a, b); }
static inline Expression *minimum(Expression *a, Expression *b) { return binary(OP_MINIMUM, a, b); }
static inline Expression *maximum(Expression *a, Expression *b) { return binary(OP_MAXIMUM, a, b); }
static inline Expression *less(Expression *a, Expression *b) { return binary(OP_LESS, a, b); }
static inline Expression *less_equal(Expression *a, Expression *b) { return binary(OP_LESS_EQUAL, a, b); }
static inline Expression *equal(Expression *a, Expression *b) { return binary(OP_EQUAL, a, b); }
static inline Expression *both(Expression *a, Expression *b) { return binary(OP_AND, a, b); }
static inline Expression *either(Expression *a, Expression *b) { return binary(OP_OR, a, b); }
static inline Expression *opposite(Expression *a) { return unary(OP_NOT, a); }
static inline Expression *plus(Expression *a, int64_t b) { return add(a, integer(b)); }
static inline Expression *times(Expression *a, int64_t b) { return multiply(a, integer(b)); }
static inline Expression *ceiling_divide(Expression *a, Expression *b) { return floor_divide(plus(add(a, b), -1), b); }
static inline Expression *clamp(Expression *a, Expression *low, Expression *high) {
    return minimum(maximum(a, low), high);
}

static inline bool is_constant(const Expression *e) { return e->operation == OP_CONSTANT; }
static inline bool is_value(const Expression *e, int64_t value) {
    return is_constant(e) && (type_is_real(e->type) ? e->value.real == (double)value : e->value.integer == value);
}
static inline bool is_true(const Expression *e) { return is_value(e, 1); }
static inline bool is_false(const Expression *e) { return is_value(e, 0); }
static inline bool uses_axis(const Expression *e, int position) { return e->axes >> position & 1; }
/* The operands of a leaf only describe its range, so walks do not enter them. */
static inline bool is_leaf(const Expression *e) {
    return e->operation <= OP_ACCUMULATOR || e->operation == OP_VARIABLE || e->operation == OP_LANE;
}

/* Interns a node as it is. Only builders call this. */
Expression *expression_intern(Expression node);
uint64_t hash_mix(uint64_t hash, uint64_t value);

/* Tuples. */
void tuple_push(Tuple *tuple, Expression *item); /* refuses past MAXIMUM_RANK */
Tuple tuple_filled(int rank, int64_t value);
Tuple tuple_slice(Tuple tuple, int from, int to);
Tuple tuple_join(Tuple first, Tuple second);
Tuple tuple_with(Tuple tuple, int position, Expression *item);
bool tuple_equal(Tuple first, Tuple second);
bool tuple_is_constant(Tuple tuple);
Expression *tuple_product(Tuple tuple);
/* The position that the formula of a tensor with this shape is evaluated at. */
Tuple axes_of(Tuple shape);
/* The position within a reduction over these extents. */
Tuple reduction_axes_of(Tuple extents);
/* Of axes or counters. */
static inline Expression *extent_of(const Expression *leaf) { return leaf->operands[0]; }
Tuple extents_of(Tuple leaves);
/* Between a position and its row-major number. */
Expression *flatten_index(Tuple index, Tuple shape);
Tuple unflatten_index(Expression *flat, Tuple shape);

/* For messages and dumps. */
const char *expression_text(const Expression *expression);
const char *tuple_text(Tuple tuple);
