/* Rounds scaled integers without leaving the integers. Everything ends in one requantization. */
#include "base/tally.h"
#include "ir/evaluate.h"
#include "ir/layout.h"
#include "passes/quantized.h"

#include <math.h>

/* In steps of the result. An error changes about that share of the elements, by one step. */
static const double largest_error = 1.0 / 256;
static const double fine_steps = 0x1p14;
enum { MOST_FRACTION_BITS = 30, MOST_TABULATED = 1 << 16 };

typedef struct Rounder {
    Graph *graph;
    Tuple shape;
} Rounder;

/* The greatest magnitude of a double that is known at compile time. Infinity where it cannot be told. */
static double largest(Rounder rounder, Expression *formula) {
    Tensor *table = tabulated(rounder.graph, rounder.shape, formula);
    if (!table || tensor_count(table) > MOST_TABULATED)
        return INFINITY;
    const double *values = tensor_data(table);
    double most = 0;
    for (int64_t i = tensor_count(table); i-- > 0;)
        most = isnan(values[i]) ? INFINITY : fmax(most, fabs(values[i]));
    return most;
}

static Expression *stored_as(Rounder rounder, Type type, Expression *formula) {
    return load(tabulated(rounder.graph, rounder.shape, cast(type, formula)), axes_of(rounder.shape));
}

static Expression *fraction_of(Expression *real) { return subtract(real, unary(OP_ROUND, real)); }

static bool is_mean(Rounder rounder, Expression *factor) {
    Expression *divisor = divide(number(TYPE_DOUBLE, 1), factor);
    return largest(rounder, divisor) < fine_steps / 2 &&
           largest(rounder, multiply(fraction_of(divisor), factor)) < 1e-9;
}

static bool has_few_bits(Rounder rounder, Expression *factor) {
    return largest(rounder, fraction_of(multiply(factor, number(TYPE_DOUBLE, fine_steps)))) == 0;
}

/* A mean's factor, such as a sixth, is no float. A first, finer rounding brings its ties back. */
static Expression *requantized(Rounder rounder, Expression *sum, double reach, Expression *factor) {
    if (!is_mean(rounder, factor) || has_few_bits(rounder, factor) || reach * largest(rounder, factor) > UINT16_MAX)
        return binary(OP_REQUANTIZE, sum, stored_as(rounder, TYPE_FLOAT, factor));
    sum = binary(OP_REQUANTIZE, sum, stored_as(rounder, TYPE_FLOAT, multiply(factor, number(TYPE_DOUBLE, fine_steps))));
    return binary(OP_REQUANTIZE, sum, number(TYPE_FLOAT, 1 / fine_steps));
}

/* The offset becomes a bias of the whole, unless it is a number of steps. Added afterwards, an odd number of those
   would break ties the other way, so the factor must not make any. */
static Expression *with_one_factor(Rounder rounder, const Affine *affine) {
    Expression *factor = affine->factors[0], *offset = affine->offset, *steps = number(TYPE_DOUBLE, 0);
    bool makes_ties = is_mean(rounder, factor) || has_few_bits(rounder, factor);
    if (is_value(fraction_of(offset), 0) && fabs(offset->value.real) <= UINT16_MAX &&
        (fmod(offset->value.real, 2) == 0 || !makes_ties)) {
        steps = offset;
        offset = number(TYPE_DOUBLE, 0);
    }
    Expression *bias = choose(equal(offset, number(TYPE_DOUBLE, 0)), offset, unary(OP_ROUND, divide(offset, factor)));
    double reach = reach_of(affine->wholes[0]) + largest(rounder, bias);
    Expression *error = subtract(multiply(bias, factor), offset);
    if (largest(rounder, factor) > 0x1p30 || reach > INT32_MAX || largest(rounder, error) > largest_error)
        return NULL;
    tally("rewrite: requantize a sum");
    Expression *sum = add(affine->wholes[0], stored_as(rounder, TYPE_INT32, bias));
    Expression *result = requantized(rounder, sum, reach, factor);
    if (is_value(steps, 0))
        return result;
    return add(clamp(result, number(TYPE_INT32, -0x1p30), number(TYPE_INT32, 0x1p30)), cast(TYPE_INT32, steps));
}

static Expression *in_fixed_point(Rounder rounder, const Affine *affine) {
    double reach = largest(rounder, affine->offset) + 1, error = 0.5;
    for (int i = 0; i < affine->count; i++) {
        reach += reach_of(affine->wholes[i]) * largest(rounder, affine->factors[i]);
        error += reach_of(affine->wholes[i]) / 2;
    }
    double one = exp2(fmin(floor(log2((INT32_MAX - error) / reach)), MOST_FRACTION_BITS));
    if (!(error / one <= largest_error))
        return NULL;
    tally("rewrite: add in fixed point");
    Expression *unit = number(TYPE_DOUBLE, one), *sum = NULL, *offset = unary(OP_ROUND, multiply(affine->offset, unit));
    for (int i = 0; i < affine->count; i++) {
        Expression *factor = unary(OP_ROUND, multiply(affine->factors[i], unit)), *whole = affine->wholes[i];
        int64_t zero_point;
        Expression *byte = byte_of(whole, &zero_point);
        /* Whatever overflows on the way comes back, since the arithmetic wraps. */
        if (byte) {
            whole = cast(TYPE_INT32, byte);
            offset = subtract(offset, multiply(factor, number(TYPE_DOUBLE, (double)zero_point)));
        }
        Expression *term = multiply(whole, stored_as(rounder, TYPE_INT32, factor));
        sum = sum ? add(sum, term) : term;
    }
    sum = add(sum, stored_as(rounder, TYPE_INT32, cast(TYPE_INT64, offset)));
    return binary(OP_REQUANTIZE, sum, number(TYPE_FLOAT, 1 / one));
}

Expression *rounded_affine(Graph *graph, Tuple shape, const Affine *affine) {
    Rounder rounder = {graph, shape};
    for (int i = 0; i < affine->count; i++)
        if (affine->wholes[i]->type != TYPE_INT32)
            return NULL;
    Expression *steps = affine->count == 1 ? with_one_factor(rounder, affine) : NULL;
    steps = steps || !affine->count ? steps : in_fixed_point(rounder, affine);
    return steps ? clamp(steps, number(TYPE_INT32, nearbyint(affine->low)), number(TYPE_INT32, nearbyint(affine->high)))
                 : NULL;
}
