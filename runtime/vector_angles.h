/* The circular functions and their inverses, in the manner of vector_math.h. */
#pragma once

/* Changes the sign where the highest bit of `signs` is set. */
VECTOR_INLINE vector_float vector_flipped(vector_float a, vector_int signs) {
    return vector_of_bits(vector_int_xor(vector_int_bits(a), vector_int_and(signs, vector_int_splat(INT32_MIN))));
}

/* The sine, cosine or tangent, for a `kind` of 0, 1 or 2. Quarter turns come off in parts whose products are exact, up
   to a limit. Only the lanes beyond it go to libm, so no result depends on its neighbours. */
VECTOR_INLINE vector_float vector_circular(vector_float x, int kind) {
#ifdef VECTOR_ROUNDS_TWICE
    static const float limit = 6400.0f, parts[] = {1.57080078f, -4.45358455e-6f, -8.70613803e-10f, 6.22337197e-14f};
#else
    static const float limit = 262144.0f, parts[] = {1.57079637f, -4.37113883e-8f, -1.71512451e-15f};
#endif
    static const float sine_terms[] = {-0.000195066983f, 0.0083321007f, -0.166666538f};
    static const float cosine_terms[] = {2.44287621e-5f, -0.00138872908f, 0.0416666456f, -0.5f, 1.0f};
    vector_float rest = vector_absolute(x), turns = vector_rounded_product(rest, 0.636619772f);
    vector_mask is_beyond = vector_less(vector_splat(limit), rest);
    ONNXCC_UNROLLED for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) rest =
        vector_multiply_add(turns, vector_splat(-parts[i]), rest);
    vector_float sine = vector_odd_series(rest, sine_terms, 3);
    vector_float cosine = vector_polynomial(vector_multiply(rest, rest), cosine_terms, 5);
    vector_int quarter = vector_int_add(vector_int_truncated(turns), vector_int_splat(kind == 1));
    vector_int odd = vector_int_shift_left(quarter, 31);
    vector_mask is_odd = vector_int_less(odd, vector_int_splat(0));
    vector_float value = vector_select(is_odd, cosine, sine);
    if (kind == 2)
        value = vector_divide(value, vector_select(is_odd, sine, cosine));
    vector_int signs = kind == 2 ? odd : vector_int_shift_left(quarter, 30);
    value = vector_flipped(value, kind == 1 ? signs : vector_int_xor(signs, vector_int_bits(x)));
    if (__builtin_expect(!vector_count(is_beyond), 1))
        return value;
    float lanes[VECTOR_LANES];
    vector_store(lanes, x);
    for (int i = 0; i < VECTOR_LANES; i++)
        lanes[i] = kind == 0 ? sinf(lanes[i]) : kind == 1 ? cosf(lanes[i]) : tanf(lanes[i]);
    return vector_select(is_beyond, vector_load(lanes), value);
}

VECTOR_INLINE vector_float vector_sin(vector_float x) { return vector_circular(x, 0); }

VECTOR_INLINE vector_float vector_cos(vector_float x) { return vector_circular(x, 1); }

VECTOR_INLINE vector_float vector_tan(vector_float x) { return vector_circular(x, 2); }

VECTOR_INLINE vector_float vector_atan(vector_float x) {
    static const float terms[] = {-0.00178458169f, 0.0108762113f, -0.0311101675f, 0.0578935593f, -0.0839993954f,
                                  0.109510638f,    -0.142640427f, 0.19998531f,    -0.333332986f};
    vector_float size = vector_absolute(x), one = vector_splat(1.0f);
    vector_float angle =
        vector_odd_series(vector_divide(vector_at_most(size, one), vector_at_least(size, one)), terms, 9);
    angle = vector_select(vector_less(one, size), vector_subtract(vector_splat(1.57079633f), angle), angle);
    return vector_with_sign(angle, x);
}

/* The arcsine of a size up to 1/2, and the arccosine of one that is steep. */
VECTOR_INLINE vector_float vector_nearer_angle(vector_float size, vector_mask is_steep) {
    static const float terms[] = {0.0421583056f, 0.0241847783f, 0.0454691499f, 0.0749530941f, 0.166667521f};
    vector_float half_chord = vector_square_root(vector_horner(size, vector_splat(-0.5f), 0.5f));
    vector_float angle = vector_odd_series(vector_select(is_steep, half_chord, size), terms, 5);
    return vector_select(is_steep, vector_add(angle, angle), angle);
}

VECTOR_INLINE vector_float vector_asin(vector_float x) {
    vector_mask is_steep = vector_less(vector_splat(0.5f), vector_absolute(x));
    vector_float angle = vector_nearer_angle(vector_absolute(x), is_steep);
    return vector_with_sign(vector_select(is_steep, vector_subtract(vector_splat(1.57079633f), angle), angle), x);
}

VECTOR_INLINE vector_float vector_acos(vector_float x) {
    vector_mask is_steep = vector_less(vector_splat(0.5f), vector_absolute(x));
    vector_float angle = vector_with_sign(vector_nearer_angle(vector_absolute(x), is_steep), x);
    vector_float end = vector_select(vector_less(x, vector_splat(0.0f)), vector_splat(3.14159265f), vector_splat(0.0f));
    return vector_select(is_steep, vector_add(end, angle), vector_subtract(vector_splat(1.57079633f), angle));
}
