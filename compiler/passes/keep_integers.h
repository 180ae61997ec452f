/* The steps of keep_integers. New tensors go into the current region. */
#pragma once

#include "ir/affine.h"

/* Changes the tensor in place, or leaves it as it is. */
void sum_integers(Graph *graph, Tensor *reduction);

/* These two take a formula of the tensor. The second looks up the positions that it works out in reals. */
Expression *integer_operands(Graph *graph, const Tensor *tensor, Expression *formula);
Expression *with_integer_positions(Graph *graph, const Tensor *tensor, Expression *formula);

/* For formulas at axes_of(shape). */
typedef struct Rounder {
    Graph *graph;
    Tuple shape;
    double low, high; /* the result will be held between these */
} Rounder;

/* The int32 nearest to the value, with ties to even, in integer arithmetic. NULL where that would overflow or not be
   accurate. */
Expression *rounded_affine(Rounder rounder, const Affine *affine);
/* The greatest magnitude of a double that is known at compile time. Infinity where it cannot be told. */
double largest(Rounder rounder, Expression *formula);
/* Such a formula as a load from a table. */
Expression *stored_as(Rounder rounder, Type type, Expression *formula);
static inline Expression *fraction_of(Expression *real) { return subtract(real, unary(OP_ROUND, real)); }
