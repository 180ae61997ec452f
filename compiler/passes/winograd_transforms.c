#include "passes/winograd_transforms.h"

#include <math.h>
#include <string.h>

/* Values near 1 keep the rounding errors small, and these multiply to coefficients that a float holds exactly. */
static const double *pairs_for(int points) {
    static const double pairs[][3] = {{1}, {0.625, 1.5}, {0.5, 1, 2}};
    return pairs[points / 2 - 2];
}

static int pair_count(int points) { return points / 2 - 1; }

static Expression *add_scaled(Expression *sum, double coefficient, Expression *value) {
    Expression *factor = number(value->type, coefficient);
    if (!sum)
        return multiply(value, factor);
    if (fabs(coefficient) == 1)
        return coefficient > 0 ? add(sum, value) : subtract(sum, value);
    return multiply_add(value, factor, sum);
}

/* Applies the product of x² - p², over every pair but the one skipped, taking values[i] for the power i. */
static Expression *apply_pairs(int points, int skipped, Expression *const *values) {
    double coefficients[MOST_POINTS / 2] = {1};
    int degree = 0;
    for (int pair = 0; pair < pair_count(points); pair++)
        for (int i = pair == skipped ? 0 : ++degree; i > 0; i--)
            coefficients[i] -= pow(pairs_for(points)[pair], 2) * coefficients[i - 1];
    Expression *sum = NULL;
    for (int i = 0; i <= degree; i++)
        sum = add_scaled(sum, coefficients[i], values[2 * (ptrdiff_t)(degree - i)]);
    return sum;
}

void transform_data(int points, Expression **values) {
    Expression *result[MOST_POINTS] = {apply_pairs(points, -1, values)};
    for (int pair = 0; pair < pair_count(points); pair++) {
        Expression *odd = apply_pairs(points, pair, values + 1), *even = apply_pairs(points, pair, values + 2);
        result[2 * pair + 1] = add_scaled(even, pairs_for(points)[pair], odd);
        result[2 * pair + 2] = add_scaled(even, -pairs_for(points)[pair], odd);
    }
    result[points - 1] = apply_pairs(points, -1, values + 1);
    memcpy(values, result, (size_t)points * sizeof(Expression *));
}

void transform_products(int points, int results, Expression **values) {
    Expression *result[MOST_POINTS] = {values[0]};
    result[results - 1] = values[points - 1];
    for (int pair = 0; pair < pair_count(points); pair++)
        for (int i = 0; i < results; i++)
            result[i] = add_scaled(result[i], pow(pairs_for(points)[pair], i),
                                   binary(i % 2 ? OP_SUBTRACT : OP_ADD, values[2 * pair + 1], values[2 * pair + 2]));
    memcpy(values, result, (size_t)results * sizeof(Expression *));
}

static double point_at(int points, int position) {
    return position == 0 ? 0 : pairs_for(points)[(position - 1) / 2] * (position % 2 ? 1 : -1);
}

static double filter_coefficient(int points, int taps, int position, int tap) {
    if (position == points - 1)
        return tap == taps - 1;
    double coefficient = pow(point_at(points, position), tap);
    for (int other = 0; other < points - 1; other++)
        if (other != position)
            coefficient /= point_at(points, position) - point_at(points, other);
    return coefficient;
}

float *transform_filter(int points, int taps, const float *filter, int64_t outer, int64_t inner) {
    float *result = NEW_ARRAY(float, outer *points *inner), *next = result;
    for (int64_t row = 0; row < outer * points; row++) {
        const float *first = filter + row / points * taps * inner;
        double coefficients[MOST_POINTS];
        for (int tap = 0; tap < taps; tap++)
            coefficients[tap] = filter_coefficient(points, taps, (int)(row % points), tap);
        for (int64_t i = 0; i < inner; i++) {
            double sum = 0;
            for (int tap = 0; tap < taps; tap++)
                sum += coefficients[tap] * (double)first[tap * inner + i];
            *next++ = (float)sum;
        }
    }
    return result;
}
