/* Floats of 16 bits in memory, which lanes hold as the floats that they stand for. The bits are those of scalar.h. */
#pragma once

#ifndef vector_float16_load
VECTOR_INLINE vector_float vector_float16_load(const uint16_t *from) {
    vector_int bits = vector_uint16_load(from), size = vector_int_and(bits, vector_int_splat(0x7fff));
    vector_int moved = vector_int_shift_left(size, 13), infinite = vector_int_splat(0x7c00);
    vector_int wide = vector_int_add(moved, vector_int_splat(112 << 23));
    wide = vector_int_select(vector_int_equal(size, infinite), vector_int_splat(0x7f800000), wide);
    wide = vector_int_select(vector_int_less(infinite, size), vector_int_or(moved, vector_int_splat(0x7fc00000)), wide);
    vector_float tiny = vector_multiply(vector_of_int(size), vector_splat(0x1p-24f));
    vector_float value = vector_select(vector_int_less(size, vector_int_splat(0x400)), tiny, vector_of_bits(wide));
    return vector_with_sign(value, vector_of_bits(vector_int_shift_left(bits, 16)));
}
#endif

#ifndef vector_float16_store
/* The last place of 1/2 is that of a denormal float16, so a sum with it does the rounding. */
VECTOR_INLINE void vector_float16_store(uint16_t *to, vector_float a) {
    vector_int size = vector_int_and(vector_int_bits(a), vector_int_splat(INT32_MAX));
    vector_int top = vector_int_shift_right(size, 13), odd = vector_int_and(top, vector_int_splat(1));
    vector_int bits = vector_int_add(vector_int_add(size, vector_int_splat(0xfff - (112 << 23))), odd);
    bits = vector_int_minimum(vector_int_shift_right(bits, 13), vector_int_splat(0x7c00));
    vector_float half = vector_splat(0.5f);
    vector_int tiny =
        vector_int_subtract(vector_int_bits(vector_add(vector_of_bits(size), half)), vector_int_bits(half));
    bits = vector_int_select(vector_int_less(size, vector_int_splat(113 << 23)), tiny, bits);
    vector_int quiet = vector_int_or(vector_int_and(top, vector_int_splat(0x1ff)), vector_int_splat(0x7e00));
    bits = vector_int_select(vector_int_less(vector_int_splat(0x7f800000), size), quiet, bits);
    vector_uint16_store(to,
                        vector_int_or(bits, vector_int_shift_left(vector_int_shift_right(vector_int_bits(a), 31), 15)));
}
#endif

VECTOR_INLINE void vector_bfloat16_store(uint16_t *to, vector_float a) {
    vector_int top = vector_int_shift_right(vector_int_bits(a), 16), odd = vector_int_and(top, vector_int_splat(1));
    vector_int bits = vector_int_add(vector_int_add(vector_int_bits(a), vector_int_splat(0x7fff)), odd);
    vector_int size = vector_int_and(vector_int_bits(a), vector_int_splat(INT32_MAX));
    vector_uint16_store(to, vector_int_select(vector_int_less(vector_int_splat(0x7f800000), size),
                                              vector_int_or(top, vector_int_splat(0x40)),
                                              vector_int_shift_right(bits, 16)));
}

VECTOR_INLINE vector_float vector_short_load(const uint16_t *from, bool is_bfloat) {
    return is_bfloat ? vector_of_bits(vector_int_shift_left(vector_uint16_load(from), 16)) : vector_float16_load(from);
}

VECTOR_INLINE void vector_short_store(uint16_t *to, vector_float a, bool is_bfloat) {
    if (is_bfloat)
        vector_bfloat16_store(to, a);
    else
        vector_float16_store(to, a);
}

VECTOR_INLINE vector_float vector_short_load_part(const uint16_t *from, ptrdiff_t count, bool is_bfloat) {
    uint16_t lanes[VECTOR_LANES] = {0};
    memcpy(lanes, from, (size_t)count * sizeof *from);
    return vector_short_load(lanes, is_bfloat);
}

VECTOR_INLINE void vector_short_store_part(uint16_t *to, ptrdiff_t count, vector_float a, bool is_bfloat) {
    uint16_t lanes[VECTOR_LANES];
    vector_short_store(lanes, a, is_bfloat);
    memcpy(to, lanes, (size_t)count * sizeof *to);
}

VECTOR_INLINE vector_float vector_short_rounded(vector_float a, bool is_bfloat) {
    uint16_t lanes[VECTOR_LANES];
    vector_short_store(lanes, a, is_bfloat);
    return vector_short_load(lanes, is_bfloat);
}
