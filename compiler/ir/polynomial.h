/* The normal form of index arithmetic: a sorted sum of products of whatever is neither a sum nor a product. */
#pragma once

#include "ir/expression.h"

typedef struct Term {
    int64_t coefficient;
    Expression *product;
} Term;

/* Longer sums stay nested, which is still right. */
enum { MAXIMUM_TERMS = 48, MAXIMUM_FACTORS = 24 };

typedef struct Polynomial {
    int64_t offset;
    int count;
    Term terms[2 * MAXIMUM_TERMS];
} Polynomial;

void polynomial_of(Expression *index, Polynomial *polynomial);
int factors_of(Expression *product, Expression *factors[MAXIMUM_FACTORS]);
/* `product` with the factors of `divisor` taken out, or NULL if it lacks one. */
Expression *product_without(Expression *product, Expression *divisor);

Expression *index_add(Expression *a, Expression *b);
Expression *index_multiply(Expression *a, Expression *b);
/* OP_FLOOR_DIVIDE or OP_MODULO. */
Expression *index_divide(Operation operation, Expression *dividend, Expression *divisor);

/* A node that is not simplified. */
Expression *plain_binary(Operation operation, Type type, Expression *left, Expression *right);
