/* Logarithms and what is made of them, in the manner of vector_math.h. */
#pragma once

/* Writes a positive x as (1 + fraction) * 2^power, where the first lies between the roots of 1/2 and 2. The bits of a
   denormal are its multiple of 2^-149. */
VECTOR_INLINE vector_float vector_log_fraction(vector_float x, vector_float *power) {
    vector_mask is_denormal = vector_int_less(vector_int_bits(x), vector_int_splat(1 << 23));
    vector_int bits = vector_int_bits(vector_select(is_denormal, vector_of_int(vector_int_bits(x)), x));
    vector_int whole = vector_int_shift_signed(vector_int_subtract(bits, vector_int_splat(0x3f3504f3)), 23);
    *power = vector_of_int(vector_int_select(is_denormal, vector_int_subtract(whole, vector_int_splat(149)), whole));
    bits = vector_int_subtract(bits, vector_int_shift_left(whole, 23));
    return vector_subtract(vector_of_bits(bits), vector_splat(1.0f));
}

/* The logarithm of x, given what it is if x is positive and finite. */
VECTOR_INLINE vector_float vector_log_or_limit(vector_float x, vector_float value) {
    vector_float zero = vector_splat(0.0f);
    vector_float limit = vector_select(vector_equal(x, zero), vector_splat(-INFINITY), vector_splat(NAN));
    value = vector_select(vector_less(x, vector_splat(INFINITY)), value, x);
    return vector_select(vector_int_less(vector_int_splat(0), vector_int_bits(x)), value, limit);
}

/* ln x + small, where the sum costs no rounding of its own. */
VECTOR_INLINE vector_float vector_log_plus(vector_float x, vector_float small) {
    static const float terms[] = {-0.0762317032f, 0.129147291f,  -0.132475004f, 0.141805962f, -0.166084304f,
                                  0.200020134f,   -0.250016093f, 0.333333254f,  -0.499999881f};
    vector_float power, fraction = vector_log_fraction(x, &power);
    small = vector_multiply_add(power, vector_splat(1.42860677e-6f), small);
    small = vector_multiply_add(vector_multiply(fraction, fraction), vector_polynomial(fraction, terms, 9), small);
    return vector_log_or_limit(x, vector_multiply_add(power, vector_splat(0.693145752f), vector_add(fraction, small)));
}

VECTOR_INLINE vector_float vector_log(vector_float x) { return vector_log_plus(x, vector_splat(0.0f)); }

/* ln(1 + x) + small. What 1 + x loses comes back through the slope. */
VECTOR_INLINE vector_float vector_log1p_plus(vector_float x, vector_float small) {
    vector_float one = vector_splat(1.0f), sum = vector_add(x, one);
    vector_float lost = vector_subtract(x, vector_subtract(sum, one));
    return vector_log_plus(sum, vector_add(vector_divide(lost, sum), small));
}

VECTOR_INLINE vector_float vector_log1p(vector_float x) {
    return vector_with_sign(vector_log1p_plus(x, vector_splat(-0.0f)), x);
}

/* ln(1 + x + other), for an `other` that nears x as that grows, and may then have overflowed. */
VECTOR_INLINE vector_float vector_log1p_of_pair(vector_float x, vector_float other) {
    vector_mask is_large = vector_less(vector_splat(1e9f), x);
    return vector_log1p_plus(vector_select(is_large, x, vector_add(x, other)),
                             vector_select(is_large, vector_splat(0.693147181f), vector_splat(0.0f)));
}

VECTOR_INLINE vector_float vector_asinh(vector_float x) {
    vector_float one = vector_splat(1.0f), root = vector_square_root(vector_multiply_add(x, x, one));
    vector_float root_less_one = vector_divide(vector_multiply(x, x), vector_add(root, one));
    return vector_with_sign(vector_log1p_of_pair(vector_absolute(x), root_less_one), x);
}

VECTOR_INLINE vector_float vector_acosh(vector_float x) {
    x = vector_subtract(vector_at_least(x, vector_splat(0.0f)), vector_splat(1.0f));
    return vector_log1p_of_pair(x, vector_square_root(vector_multiply_add(x, x, vector_add(x, x))));
}

VECTOR_INLINE vector_float vector_atanh(vector_float x) {
    vector_float size = vector_absolute(x);
    vector_float ratio = vector_divide(vector_add(size, size), vector_subtract(vector_splat(1.0f), size));
    return vector_with_sign(vector_multiply(vector_log1p_plus(ratio, vector_splat(-0.0f)), vector_splat(0.5f)), x);
}

/* a * b - near_product, without rounding the product. Factors of twelve bits need no fused instruction for that. */
VECTOR_INLINE vector_float vector_product_excess(vector_float a, vector_float b, vector_float near_product) {
    vector_float sum = vector_negate(near_product);
#ifdef VECTOR_ROUNDS_TWICE
    vector_float a_high = vector_of_bits(vector_int_and(vector_int_bits(a), vector_int_splat(-4096)));
    vector_float b_high = vector_of_bits(vector_int_and(vector_int_bits(b), vector_int_splat(-4096)));
    a = vector_subtract(a, a_high);
    b = vector_subtract(b, b_high);
    sum = vector_multiply_add(a, b_high, vector_multiply_add(a_high, b, vector_multiply_add(a_high, b_high, sum)));
#endif
    return vector_multiply_add(a, b, sum);
}

/* a + b, and what its rounding lost, if a is the larger or 0. */
VECTOR_INLINE vector_float vector_add_exactly(vector_float a, vector_float b, vector_float *lost) {
    vector_float sum = vector_add(a, b);
    *lost = vector_add(vector_subtract(a, sum), b);
    return sum;
}

/* ln x to about 30 bits, as the result plus `low`. It is an odd series in u = fraction / (1 + fraction / 2). */
VECTOR_INLINE vector_float vector_long_log(vector_float x, vector_float *low) {
    static const float terms[] = {0.000474220753f, 0.00222646585f, 0.0125003038f, 0.0833333284f};
    vector_float power, lost, one = vector_splat(1.0f), fraction = vector_log_fraction(x, &power);
    vector_float divisor = vector_add_exactly(one, vector_multiply(fraction, vector_splat(0.5f)), &lost);
    vector_float inverse = vector_divide(one, divisor), u = vector_multiply(fraction, inverse);
    vector_float square = vector_multiply(u, u);
    vector_float excess = vector_multiply_add(u, lost, vector_product_excess(u, divisor, fraction));
    vector_float small =
        vector_multiply(vector_multiply(excess, inverse), vector_horner(square, vector_splat(-0.25f), -1.0f));
    vector_float high = vector_add_exactly(vector_multiply(power, vector_splat(0.693145752f)), u, &lost);
    small = vector_multiply_add(power, vector_splat(1.42860677e-6f), vector_add(small, lost));
    small = vector_multiply_add(vector_multiply(square, u), vector_polynomial(square, terms, 4), small);
    return vector_log_or_limit(x, vector_add_exactly(high, small, low));
}

/* e^(high + low), with little error but that of the last rounding. */
VECTOR_INLINE vector_float vector_long_exp(vector_float high, vector_float low) {
    vector_mask is_in_range = vector_less(vector_absolute(high), vector_splat(105.0f));
    high = vector_at_most(vector_at_least(high, vector_splat(-105.0f)), vector_splat(89.0f));
    vector_float lost, power = vector_rounded_product(high, 1.44269504f);
    vector_float rest = vector_add_exactly(vector_multiply_add(power, vector_splat(-0.693145752f), high),
                                           vector_multiply_add(power, vector_splat(-1.42860677e-6f), low), &low);
    vector_float head = vector_add_exactly(vector_splat(1.0f), rest, &lost);
    head = vector_add(head, vector_exp_tail(rest, vector_multiply_add(low, head, lost)));
    return vector_scale(vector_select(is_in_range, head, vector_at_least(high, vector_splat(0.0f))), power);
}

/* Exact where a whole number to a whole power fits a float, since such results are often cast to integers. */
VECTOR_INLINE vector_float vector_power(vector_float x, vector_float y) {
    vector_float low, zero = vector_splat(0.0f), one = vector_splat(1.0f), size = vector_absolute(x);
    vector_float high = vector_long_log(size, &low), product = vector_multiply(y, high);
    vector_float value = vector_long_exp(product, vector_multiply_add(y, low, vector_product_excess(y, high, product)));
    vector_mask is_whole = vector_equal(vector_round(y), y);
    vector_mask is_one = vector_or(vector_equal(x, one), vector_and(vector_equal(size, one), is_whole));
    value = vector_select(vector_or(is_one, vector_equal(y, zero)), one, value);
    vector_float half = vector_multiply(y, vector_splat(0.5f));
    vector_float if_whole = vector_select(vector_equal(vector_round(half), half), value, vector_with_sign(value, x));
    vector_mask has_no_root = vector_and(vector_less(x, zero), vector_less(size, vector_splat(INFINITY)));
    return vector_select(is_whole, if_whole, vector_select(has_no_root, vector_splat(NAN), value));
}
