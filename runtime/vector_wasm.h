/* The vector primitives on WebAssembly's SIMD128, which has no fused multiply-add. */
#pragma once

#include "prelude.h"

#include <wasm_simd128.h>
#define VECTOR_TARGET
#define VECTOR_INLINE ONNXCC_INLINE
#define VECTOR_LANES 4
typedef v128_t vector_float;
typedef v128_t vector_int;
typedef v128_t vector_mask;
#define vector_first_lanes(count) wasm_i32x4_lt(wasm_i32x4_make(0, 1, 2, 3), wasm_i32x4_splat((int32_t)(count)))
#define vector_splat wasm_f32x4_splat
#define vector_of wasm_f32x4_make
#define vector_load wasm_v128_load
#define vector_store wasm_v128_store
#define vector_first(a) wasm_f32x4_extract_lane(a, 0)
#define vector_swap(a, distance) wasm_i32x4_shuffle(a, a, (distance), 1 ^ (distance), 2 ^ (distance), 3 ^ (distance))
#define vector_held(a) (a)
#define vector_release_registers()
#define vector_add wasm_f32x4_add
#define vector_subtract wasm_f32x4_sub
#define vector_multiply wasm_f32x4_mul
#define vector_multiply_add(a, b, c) wasm_f32x4_add(wasm_f32x4_mul(a, b), c)
#define vector_divide wasm_f32x4_div
#define vector_square_root wasm_f32x4_sqrt
#define vector_absolute wasm_f32x4_abs
#define vector_with_sign(a, from) wasm_v128_bitselect(from, a, wasm_f32x4_splat(-0.0f))
#define vector_at_least wasm_f32x4_pmax
#define vector_at_most wasm_f32x4_pmin
#define vector_floor wasm_f32x4_floor
#define vector_ceil wasm_f32x4_ceil
#define vector_round wasm_f32x4_nearest
#define vector_less wasm_f32x4_lt
#define vector_less_equal wasm_f32x4_le
#define vector_equal wasm_f32x4_eq
#define vector_select(mask, a, b) wasm_v128_bitselect(a, b, mask)
#define vector_and wasm_v128_and
#define vector_or wasm_v128_or
#define vector_xor wasm_v128_xor
#define vector_not wasm_v128_not
#define vector_count(mask) __builtin_popcount((unsigned)wasm_i32x4_bitmask(mask))
#define vector_int_splat wasm_i32x4_splat
#define vector_int_add wasm_i32x4_add
#define vector_int_subtract wasm_i32x4_sub
#define vector_int_multiply wasm_i32x4_mul
#define vector_int_and wasm_v128_and
#define vector_bytes_splat wasm_i8x16_splat
#define vector_bytes_replace(a, from, to, greater, lesser)                                                             \
    wasm_u8x16_max(a, vector_and(vector_and(wasm_i8x16_gt(greater, lesser), to), wasm_i8x16_eq(a, from)))
#define vector_int_or wasm_v128_or
#define vector_int_xor wasm_v128_xor
#define vector_int_minimum wasm_i32x4_min
#define vector_int_maximum wasm_i32x4_max
#define vector_int_shift_left wasm_i32x4_shl
#define vector_int_shift_right wasm_u32x4_shr
#define vector_int_shift_signed wasm_i32x4_shr
#define vector_int_less wasm_i32x4_lt
#define vector_int_equal wasm_i32x4_eq
#define vector_int_select vector_select
#define vector_int_truncated wasm_i32x4_trunc_sat_f32x4
#define vector_int_bits(a) (a)
#define vector_of_int wasm_f32x4_convert_i32x4
#define vector_of_bits(a) (a)
#define VECTOR_MULTIPLIES_HALVES
#define VECTOR_ROUNDS_TWICE
#define vector_int_multiply_add_halves(a, b, total) vector_int_add(wasm_i32x4_dot_i16x8(a, b), total)
#define vector_int_load wasm_v128_load
#define vector_int_store wasm_v128_store
#define vector_int8_load(from) wasm_i32x4_extend_low_i16x8(wasm_i16x8_extend_low_i8x16(wasm_v128_load32_zero(from)))
#define vector_uint8_load(from) wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from)))
#define vector_uint16_load wasm_u32x4_load16x4
#define vector_uint16_store(to, a) wasm_v128_store64_lane(to, wasm_u16x8_narrow_i32x4(a, vector_int_splat(0)), 0)

VECTOR_INLINE vector_float vector_load_part(const float *from, ptrdiff_t count) {
    if (count >= 4)
        return vector_load(from);
    if (count == 3)
        return wasm_v128_load32_lane(from + 2, wasm_v128_load64_zero(from), 2);
    return count == 2 ? wasm_v128_load64_zero(from) : count == 1 ? wasm_v128_load32_zero(from) : vector_splat(0);
}

VECTOR_INLINE void vector_store_part(float *to, ptrdiff_t count, vector_float a) {
    if (count >= 4)
        vector_store(to, a);
    else if (count >= 2)
        wasm_v128_store64_lane(to, a, 0);
    else if (count == 1)
        wasm_v128_store32_lane(to, a, 0);
    if (count == 3)
        wasm_v128_store32_lane(to + 2, a, 2);
}

VECTOR_INLINE void vector_int8_store(void *to, vector_int a) {
    wasm_v128_store32_lane(to, wasm_i8x16_swizzle(a, wasm_i32x4_const_splat(0x0c080400)), 0);
}

VECTOR_INLINE vector_int vector_int_multiply_high(vector_int a, vector_int b) {
    return wasm_i32x4_shuffle(wasm_i64x2_extmul_low_i32x4(a, b), wasm_i64x2_extmul_high_i32x4(a, b), 1, 3, 5, 7);
}

/* No instruction shifts each lane by its own count, so Clang takes these vectors apart. */
VECTOR_INLINE vector_int vector_int_shift_rounding(vector_int a, vector_int counts) {
    return vector_int_add(a, vector_int_splat(1) << (counts - 1)) >> counts;
}

/* Of the low two lanes. A double holds the product exactly, and the sum leaves it rounded in the low word. */
VECTOR_INLINE vector_int vector_rounded_pair(vector_int sum, vector_float scale) {
    return wasm_f64x2_add(wasm_f64x2_mul(wasm_f64x2_convert_low_i32x4(sum), wasm_f64x2_promote_low_f32x4(scale)),
                          wasm_f64x2_splat(0x1.8p52));
}

VECTOR_INLINE vector_int vector_int_requantize_near(vector_int sum, vector_float scale) {
    vector_int low = vector_rounded_pair(sum, scale),
               high = vector_rounded_pair(vector_swap(sum, 2), vector_swap(scale, 2));
    return wasm_i32x4_shuffle(low, high, 0, 2, 4, 6);
}

/* The even bytes and then the odd ones, as halves. */
VECTOR_INLINE vector_int vector_dot_uint8(vector_int total, vector_int data, vector_int weights) {
    total = vector_int_multiply_add_halves(vector_and(data, wasm_i16x8_splat(0xff)),
                                           wasm_i16x8_shr(wasm_i16x8_shl(weights, 8), 8), total);
    return vector_int_multiply_add_halves(wasm_u16x8_shr(data, 8), wasm_i16x8_shr(weights, 8), total);
}
