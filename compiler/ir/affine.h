/* Real formulas that only scale and add integers, as those between a DequantizeLinear and a QuantizeLinear do. */
#pragma once

#include "ir/tensor.h"

enum { MOST_WHOLES = 4 };
#define WIDEST_WHOLE 0x1p61

/* The sum of `offset` and of each whole times its factor, held between `low` and `high`. Wholes are integers that the
   data decides. Factors and the offset are doubles that are known at compile time for every position. */
typedef struct Affine {
    int count;
    Expression *wholes[MOST_WHOLES], *factors[MOST_WHOLES];
    Expression *offset;
    double low, high;
} Affine;

static inline bool holds_steps(Type type) { return type_is_byte(type) || type == TYPE_INT16 || type == TYPE_UINT16; }

/* The formula with the real maps that it reads written out, as far as that stays short. */
Expression *written_out(Expression *formula);
bool find_affine(Expression *real, Affine *affine);
/* Whether the formula is one whole times one factor, and nothing more. That whole may be a weight. */
bool find_scaled(Expression *real, Expression **whole, Expression **factor);
/* The load of 8 or 16 bits that a whole only widens and takes a constant from, or NULL. */
Expression *steps_of(Expression *whole, int64_t *zero_point);
/* A sum, difference or product of wholes, in int64 where int32 could overflow. NULL where that could too. */
Expression *exactly(Operation operation, Expression *first, Expression *second);
/* No value of the whole is farther from 0. It looks into the sums that the whole reads. */
double reach_of(Expression *whole);
