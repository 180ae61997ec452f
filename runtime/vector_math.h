/* Written once over the primitives of whichever vector_*.h was included before. The coefficients are minimax fits
   of the relative error; the bounds that the comments give are tested. NaN passes through every function. */
#pragma once

VECTOR_INLINE vector_float vector_negate(vector_float a) { return vector_subtract(vector_splat(-0.0f), a); }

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

/* Within 2 ulp. Takes out a power of two, with ln 2 in two parts so that the rest is exact. */
VECTOR_INLINE vector_float vector_exp(vector_float x) {
    x = vector_at_most(vector_at_least(x, vector_splat(-105.0f)), vector_splat(89.0f));
    vector_float power = vector_round(vector_multiply(x, vector_splat(1.44269504f)));
    x = vector_multiply_add(power, vector_splat(-0.693147182f), x);
    x = vector_multiply_add(power, vector_splat(1.90465421e-9f), x);
    vector_float sum = vector_horner(vector_splat(0.00138144327f), x, 0.00836879693f);
    sum = vector_horner(vector_horner(vector_horner(sum, x, 0.0416683958f), x, 0.1666652f), x, 0.499999934f);
    return vector_scale(vector_horner(vector_horner(sum, x, 1.0f), x, 1.0f), power);
}

/* Finishes an odd function that tends to 1: exactly 1 from `limit` on, and never past it before. */
VECTOR_INLINE vector_float vector_saturate(vector_float x, float limit, vector_float value) {
    value = vector_select(vector_less(vector_splat(limit), vector_absolute(x)), x, value);
    return vector_at_most(vector_at_least(value, vector_splat(-1.0f)), vector_splat(1.0f));
}

/* Within 7 ulp. */
VECTOR_INLINE vector_float vector_tanh(vector_float x) {
    vector_float u = vector_multiply(x, x);
    vector_float top = vector_horner(vector_splat(1.33191136e-8f), u, 2.05835146e-5f);
    vector_float bottom = vector_horner(vector_splat(7.76203746e-7f), u, 0.000328309628f);
    top = vector_horner(vector_horner(vector_horner(top, u, 0.00349403673f), u, 0.133797198f), u, 1.0f);
    bottom = vector_horner(vector_horner(vector_horner(bottom, u, 0.0258710816f), u, 0.467130351f), u, 1.0f);
    return vector_saturate(x, 9.02f, vector_divide(vector_multiply(top, x), bottom));
}

/* Within 7 ulp. */
VECTOR_INLINE vector_float vector_erf(vector_float x) {
    vector_float u = vector_multiply(x, x);
    vector_float top = vector_horner(vector_splat(2.05008682e-6f), u, 0.000284883415f);
    vector_float bottom = vector_horner(vector_splat(3.80917463e-5f), u, 0.00116254091f);
    top = vector_horner(vector_horner(top, u, 0.0037656375f), u, 0.0527487874f);
    bottom = vector_horner(vector_horner(bottom, u, 0.0149692576f), u, 0.114109301f);
    top = vector_horner(vector_horner(top, u, 0.190406914f), u, 1.12837915f);
    bottom = vector_horner(vector_horner(bottom, u, 0.502076475f), u, 1.0f);
    return vector_saturate(x, 3.92f, vector_divide(vector_multiply(top, x), bottom));
}
