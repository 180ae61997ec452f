/* Written once over the primitives of whichever vector_*.h was included before. The coefficients are minimax fits
   of the relative error; the bounds that docs/architecture.md gives are tested. NaN passes through every function. */
#pragma once

/* Lanes of two vectors, at constant places that count through both. The C compiler finds the instructions. */
#if defined(__clang__)
#define vector_pick __builtin_shufflevector
#else
#define vector_pick(a, b, ...) __builtin_shuffle(a, b, (vector_places){__VA_ARGS__})
#endif

VECTOR_INLINE vector_float vector_negate(vector_float a) { return vector_subtract(vector_splat(-0.0f), a); }

#ifndef vector_scale
/* a times two to the whole number `power`, in two steps so that results may overflow or be denormal. */
VECTOR_INLINE vector_float vector_scale(vector_float a, vector_float power) {
    vector_int both = vector_int_add(vector_int_truncated(power), vector_int_splat(2 * 127));
    vector_int half = vector_int_shift_signed(both, 1);
    a = vector_multiply(a, vector_of_bits(vector_int_shift_left(half, 23)));
    return vector_multiply(a, vector_of_bits(vector_int_shift_left(vector_int_subtract(both, half), 23)));
}
#endif

VECTOR_INLINE vector_float vector_maximum(vector_float a, vector_float b) {
    return vector_select(vector_equal(b, b), vector_at_least(a, b), b);
}

VECTOR_INLINE vector_float vector_minimum(vector_float a, vector_float b) {
    return vector_select(vector_equal(b, b), vector_at_most(a, b), b);
}

/* One step of Horner's rule. */
VECTOR_INLINE vector_float vector_horner(vector_float sum, vector_float x, float coefficient) {
    return vector_multiply_add(sum, x, vector_splat(coefficient));
}

/* The nearest whole number to a * b, for small ones. Adding 1.5 * 2^23 leaves no room for a fraction. */
VECTOR_INLINE vector_float vector_rounded_product(vector_float a, float b) {
    vector_float large = vector_splat(12582912.0f);
    return vector_subtract(vector_multiply_add(a, vector_splat(b), large), large);
}

/* e^(sign * x) over 2^power, with ln 2 in two parts so that the rest is exact, even if the product is rounded. */
VECTOR_INLINE vector_float vector_exp_fraction(vector_float x, vector_float power, float sign) {
    x = vector_multiply_add(power, vector_splat(sign * -0.693145752f), x);
    x = vector_multiply_add(power, vector_splat(sign * -1.42860677e-6f), x);
    vector_float sum = vector_horner(vector_splat(0.00138144327f), x, sign * 0.00836879693f);
    sum = vector_horner(vector_horner(vector_horner(sum, x, 0.0416683958f), x, sign * 0.1666652f), x, 0.499999934f);
    return vector_horner(vector_horner(sum, x, sign), x, 1.0f);
}

/* Within 2 ulp. A masked score gives 0 without an underflow, which takes some processors a hundred cycles. */
VECTOR_INLINE vector_float vector_exp(vector_float x) {
    vector_mask vanishes = vector_less(x, vector_splat(-104.0f));
    x = vector_at_most(vector_at_least(x, vector_splat(-104.0f)), vector_splat(89.0f));
    vector_float power = vector_rounded_product(x, 1.44269504f);
    return vector_scale(vector_select(vanishes, vector_splat(0.0f), vector_exp_fraction(x, power, 1.0f)), power);
}

/* 1 + e^-x, the divisor of the logistic function. From 20 on that is 1. */
VECTOR_INLINE vector_float vector_logistic_divisor(vector_float x) {
    x = vector_at_most(vector_at_least(x, vector_splat(-89.0f)), vector_splat(20.0f));
    vector_float power = vector_rounded_product(x, -1.44269504f);
    return vector_add(vector_scale(vector_exp_fraction(x, power, -1.0f), power), vector_splat(1.0f));
}

/* Within 7 ulp: exactly 1 from where a float cannot tell, and never past it before. */
VECTOR_INLINE vector_float vector_tanh(vector_float x) {
    vector_float u = vector_multiply(x, x);
    vector_float top = vector_horner(vector_splat(1.33191136e-8f), u, 2.05835146e-5f);
    vector_float bottom = vector_horner(vector_splat(7.76203746e-7f), u, 0.000328309628f);
    top = vector_horner(vector_horner(vector_horner(top, u, 0.00349403673f), u, 0.133797198f), u, 1.0f);
    bottom = vector_horner(vector_horner(vector_horner(bottom, u, 0.0258710816f), u, 0.467130351f), u, 1.0f);
    vector_float value = vector_divide(vector_multiply(top, x), bottom);
    value = vector_select(vector_less(vector_splat(81.4f), u), x, value);
    return vector_at_most(vector_at_least(value, vector_splat(-1.0f)), vector_splat(1.0f));
}

/* Within 4 ulp, and 1 where it nears 1, so that 1 + erf keeps its small values. It is 1 - 2^power for a polynomial
   power; the whole part of that comes out first, so nothing cancels near 0. */
VECTOR_INLINE vector_float vector_erf(vector_float x) {
    vector_float size = vector_at_most(vector_absolute(x), vector_splat(4.0f));
    vector_float power = vector_horner(vector_splat(-5.8720653e-5f), size, 0.000549604041f);
    power = vector_horner(vector_horner(power, size, -0.00180570333f), size, -0.000297050485f);
    power = vector_horner(vector_horner(power, size, 0.0278755391f), size, -0.148329911f);
    power = vector_multiply(vector_horner(vector_horner(power, size, -0.918443452f), size, -1.62790709f), size);
    vector_float whole = vector_round(power), rest = vector_subtract(power, whole);
    vector_float sum = vector_horner(vector_splat(-0.000154035114f), rest, -0.00133907355f);
    sum = vector_horner(vector_horner(sum, rest, -0.0096182375f), rest, -0.0555035743f);
    sum = vector_multiply(vector_horner(vector_horner(sum, rest, -0.240226498f), rest, -0.693147188f), rest);
    vector_float one = vector_splat(1.0f), scale = vector_scale(one, whole);
    return vector_with_sign(vector_multiply_add(scale, sum, vector_subtract(one, scale)), x);
}

/* The terms come highest first. */
VECTOR_INLINE vector_float vector_polynomial(vector_float x, const float *terms, int count) {
    vector_float sum = vector_splat(terms[0]);
    ONNXCC_UNROLLED for (int i = 1; i < count; i++) sum = vector_horner(sum, x, terms[i]);
    return sum;
}

/* x + x^3 * a polynomial in x^2. */
VECTOR_INLINE vector_float vector_odd_series(vector_float x, const float *terms, int count) {
    vector_float square = vector_multiply(x, x);
    return vector_multiply_add(vector_multiply(vector_polynomial(square, terms, count), square), x, x);
}

/* e^x - 1 - x + small, for x up to half of ln 2. */
VECTOR_INLINE vector_float vector_exp_tail(vector_float x, vector_float small) {
    static const float terms[] = {0.000197644433f, 0.00139323645f, 0.00833354332f, 0.0416664928f, 0.166666657f, 0.5f};
    return vector_multiply_add(vector_multiply(x, x), vector_polynomial(x, terms, 6), small);
}

/* (e^x - 1) * 2^shift, which overflows only if that does. */
VECTOR_INLINE vector_float vector_shifted_expm1(vector_float x, float shift) {
    x = vector_at_most(vector_at_least(x, vector_splat(-20.0f)), vector_splat(90.0f));
    vector_float power = vector_rounded_product(x, 1.44269504f), one = vector_splat(1.0f);
    vector_float high = vector_multiply_add(power, vector_splat(-0.693145752f), x);
    vector_float low = vector_multiply(power, vector_splat(-1.42860677e-6f));
    vector_float whole = vector_subtract(one, vector_scale(one, vector_negate(power)));
    vector_float sum = vector_add(vector_add(whole, high), vector_exp_tail(vector_add(high, low), low));
    return vector_scale(sum, vector_add(power, vector_splat(shift)));
}

VECTOR_INLINE vector_float vector_expm1(vector_float x) { return vector_with_sign(vector_shifted_expm1(x, 0.0f), x); }

VECTOR_INLINE vector_float vector_sinh(vector_float x) {
    vector_float size = vector_absolute(x), half = vector_splat(0.5f), rise = vector_shifted_expm1(size, -1.0f);
    vector_float finite = vector_at_most(rise, vector_splat(1e30f));
    vector_float value = vector_multiply_add(vector_divide(finite, vector_add(finite, half)), half, rise);
    return vector_select(vector_less(size, vector_splat(0x1p-12f)), x, vector_with_sign(value, x));
}

VECTOR_INLINE vector_float vector_cosh(vector_float x) {
    vector_float rise = vector_add(vector_shifted_expm1(vector_absolute(x), -1.0f), vector_splat(0.5f));
    return vector_add(rise, vector_divide(vector_splat(0.25f), rise));
}
