/* Rounds scaled integers without leaving the integers. Everything ends in one requantization. */
#include "base/tally.h"
#include "ir/evaluate.h"
#include "ir/work.h"
#include "passes/keep_integers.h"

#include <math.h>

/* In steps of the result. An error changes about that share of the elements, by one step. */
static const double largest_error = 1.0 / 256;
/* A bias that the model holds as a real is rounded to a unit of the sum, as runtimes do, if it moves no more than this.
 */
static const double largest_bias_error = 1.0 / 32;
static const double fine_steps = 0x1p14;
enum { MOST_FRACTION_BITS = 30, MOST_TABULATED = 1 << 16 };

double largest(Rounder rounder, Expression *formula) {
    Tensor *table = tabulated(rounder.graph, rounder.shape, formula);
    if (!table || tensor_count(table) > MOST_TABULATED)
        return INFINITY;
    const double *values = tensor_data(table);
    double most = 0;
    for (int64_t i = tensor_count(table); i-- > 0;)
        most = isnan(values[i]) ? INFINITY : fmax(most, fabs(values[i]));
    return most;
}

Expression *stored_as(Rounder rounder, Type type, Expression *formula) {
    return load(tabulated(rounder.graph, rounder.shape, cast(type, formula)), axes_of(rounder.shape));
}

static Expression *within(Expression *value, double reach) {
    return clamp(value, number(value->type, -reach), number(value->type, reach));
}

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
    if (is_value(factor, 1))
        return sum;
    if (!is_mean(rounder, factor) || has_few_bits(rounder, factor) || reach * largest(rounder, factor) > UINT16_MAX)
        return binary(OP_REQUANTIZE, sum, stored_as(rounder, TYPE_FLOAT, factor));
    sum = binary(OP_REQUANTIZE, sum, stored_as(rounder, TYPE_FLOAT, multiply(factor, number(TYPE_DOUBLE, fine_steps))));
    return binary(OP_REQUANTIZE, sum, number(TYPE_FLOAT, 1 / fine_steps));
}

/* The offset becomes a bias of the whole, unless it is a number of steps. Added afterwards, an odd number of those
   would break ties the other way, so the factor must not make any. */
static Expression *with_one_factor(Rounder rounder, const Affine *affine, double allowed) {
    if (affine->count != 1 || reach_of(affine->wholes[0]) >= INT32_MAX)
        return NULL;
    Expression *factor = affine->factors[0], *offset = affine->offset, *steps = number(TYPE_DOUBLE, 0);
    bool makes_ties = is_mean(rounder, factor) || has_few_bits(rounder, factor);
    if (is_value(fraction_of(offset), 0) && fabs(offset->value.real) <= UINT16_MAX &&
        (fmod(offset->value.real, 2) == 0 || !makes_ties)) {
        steps = offset;
        offset = number(TYPE_DOUBLE, 0);
    }
    Expression *bias = choose(equal(offset, number(TYPE_DOUBLE, 0)), offset, unary(OP_ROUND, divide(offset, factor)));
    double reach = reach_of(affine->wholes[0]), room = INT32_MAX - reach, most = largest(rounder, bias);
    Expression *error = subtract(multiply(bias, factor), offset);
    if (most > room) {
        /* A dead channel has a tiny factor, and so a bias that could overflow. It gets the least factor that fits. */
        Expression *fitting = within(bias, room);
        Expression *fits = equal(fitting, bias), *raised = choose(fits, factor, divide(offset, fitting));
        error = choose(fits, error, multiply(subtract(raised, factor), number(TYPE_DOUBLE, reach)));
        factor = raised;
        bias = fitting;
    }
    if (largest(rounder, factor) > 0x1p30 || largest(rounder, error) > allowed)
        return NULL;
    tally("rewrite: requantize a sum");
    Expression *sum = add(cast(TYPE_INT32, affine->wholes[0]), stored_as(rounder, TYPE_INT32, bias));
    Expression *result = requantized(rounder, sum, reach + most, factor);
    if (is_value(steps, 0))
        return result;
    return add(within(result, 0x1p30), cast(TYPE_INT32, steps));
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
        Expression *steps = steps_of(whole, &zero_point);
        /* Whatever overflows on the way comes back, since the arithmetic wraps. */
        if (steps) {
            whole = cast(TYPE_INT32, steps);
            offset = subtract(offset, multiply(factor, number(TYPE_DOUBLE, (double)zero_point)));
        }
        Expression *term = multiply(cast(TYPE_INT32, whole), stored_as(rounder, TYPE_INT32, factor));
        sum = sum ? add(sum, term) : term;
    }
    sum = add(sum, stored_as(rounder, TYPE_INT32, cast(TYPE_INT64, offset)));
    return binary(OP_REQUANTIZE, sum, number(TYPE_FLOAT, 1 / one));
}

/* The whole times the factor, held within the reach. One past int32 goes in two parts, which have the same sign. */
static Expression *scaled_whole(Rounder rounder, Expression *whole, Expression *factor, double reach) {
    double unit = exp2(ceil(log2(reach_of(whole) / 0x1p30)));
    if (whole->type == TYPE_INT32 || reach_of(whole) <= INT32_MAX)
        return within(binary(OP_REQUANTIZE, cast(TYPE_INT32, whole), stored_as(rounder, TYPE_FLOAT, factor)), reach);
    Expression *high = divide(whole, number(whole->type, unit));
    Expression *low = subtract(whole, multiply(high, number(whole->type, unit)));
    high = scaled_whole(rounder, cast(TYPE_INT32, high), multiply(factor, number(TYPE_DOUBLE, unit)), reach);
    return within(add(high, scaled_whole(rounder, cast(TYPE_INT32, low), factor, reach)), reach);
}

static double saturation(Rounder rounder) { return fmax(fabs(rounder.low), fabs(rounder.high)) + 1; }

/* For wholes too wide to multiply in int32: each is requantized to a fraction of a step. The greatest term saturates
   where nothing else could bring the result back into range. */
static Expression *term_by_term(Rounder rounder, const Affine *affine) {
    double greatest = 0, all = 0;
    for (int i = 0; i < affine->count; i++) {
        double term = reach_of(affine->wholes[i]) * largest(rounder, affine->factors[i]);
        if (reach_of(affine->wholes[i]) > WIDEST_WHOLE || !isfinite(term))
            return NULL;
        greatest = fmax(greatest, term);
        all += term;
    }
    double rest = all - greatest + largest(rounder, affine->offset);
    double reach = fmin(greatest, rest + saturation(rounder)) + 1;
    double one = exp2(floor(log2(0x1p30 / (reach + rest + affine->count))));
    if (!((affine->count + 0.5) / one <= largest_error))
        return NULL;
    tally("rewrite: requantize term by term");
    Expression *unit = number(TYPE_DOUBLE, one);
    Expression *sum = stored_as(rounder, TYPE_INT32, unary(OP_ROUND, multiply(affine->offset, unit)));
    for (int i = 0; i < affine->count; i++)
        sum = add(scaled_whole(rounder, affine->wholes[i], multiply(affine->factors[i], unit), ceil(reach * one)), sum);
    return binary(OP_REQUANTIZE, sum, number(TYPE_FLOAT, 1 / one));
}

/* Where the offset saturates the result whatever the data is, a smaller one does the same. */
static Affine without_stuck_channels(Rounder rounder, Affine affine) {
    Expression *limit = number(TYPE_DOUBLE, saturation(rounder)), *reach = limit;
    for (int i = 0; i < affine.count; i++)
        reach = add(reach,
                    multiply(unary(OP_ABSOLUTE, affine.factors[i]), number(TYPE_DOUBLE, reach_of(affine.wholes[i]))));
    Expression *is_stuck = less(reach, unary(OP_ABSOLUTE, affine.offset));
    if (largest(rounder, cast(TYPE_DOUBLE, is_stuck)) != 1)
        return affine;
    for (int i = 0; i < affine.count; i++)
        affine.factors[i] = choose(is_stuck, number(TYPE_DOUBLE, 0), affine.factors[i]);
    affine.offset = choose(is_stuck, within(affine.offset, limit->value.real), affine.offset);
    return affine;
}

/* The cheapest form that is accurate. */
Expression *rounded_affine(Rounder rounder, const Affine *affine) {
    if (!affine->count)
        return NULL;
    Expression *steps = with_one_factor(rounder, affine, largest_error);
    Affine tamed = steps ? *affine : without_stuck_channels(rounder, *affine);
    steps = steps ? steps : in_fixed_point(rounder, &tamed);
    steps = steps ? steps : with_one_factor(rounder, affine, largest_bias_error);
    steps = steps ? steps : term_by_term(rounder, &tamed);
    return steps ? clamp(steps, number(TYPE_INT32, nearbyint(affine->low)), number(TYPE_INT32, nearbyint(affine->high)))
                 : NULL;
}
