/* The vector primitives on Helium with floats, as in the Cortex-M55. It has no vector division or square root. */
#pragma once

#include "prelude.h"

#include <arm_mve.h>
#define VECTOR_TARGET
#define VECTOR_INLINE ONNXCC_INLINE
#define VECTOR_LANES 4
typedef float32x4_t vector_float;
typedef int32x4_t vector_int;
typedef mve_pred16_t vector_mask;
#define vector_first_lanes(count) vctp32q((uint32_t)(count))
#define vector_splat vdupq_n_f32
#define vector_of(a, b, c, d) ((vector_float){a, b, c, d})
#define vector_load vldrwq_f32
#define vector_load_part(from, count) vldrwq_z_f32(from, vector_first_lanes(count))
#define vector_store vstrwq_f32
#define vector_store_part(to, count, a) vstrwq_p_f32(to, a, vector_first_lanes(count))
#define vector_first(a) vgetq_lane_f32(a, 0)
#define vector_held(a) (a)
#define vector_release_registers()
#define vector_add vaddq_f32
#define vector_subtract vsubq_f32
#define vector_multiply vmulq_f32
#define vector_multiply_add(a, b, c) vfmaq_f32(c, a, b)
#define vector_absolute vabsq_f32
#define vector_floor vrndmq_f32
#define vector_ceil vrndpq_f32
#define vector_round vrndnq_f32
#define vector_less(a, b) vcmpgtq_f32(b, a)
#define vector_less_equal(a, b) vcmpgeq_f32(b, a)
#define vector_equal vcmpeqq_f32
#define vector_select(mask, a, b) vpselq_f32(a, b, mask)
#define vector_and(a, b) ((vector_mask)((a) & (b)))
#define vector_or(a, b) ((vector_mask)((a) | (b)))
#define vector_xor(a, b) ((vector_mask)((a) ^ (b)))
#define vector_not(mask) ((vector_mask)((mask) ^ 0xffff))
#define vector_count(mask) vaddvq_p_s32(vdupq_n_s32(1), mask)
#define vector_int_splat vdupq_n_s32
#define vector_int_add vaddq_s32
#define vector_int_subtract vsubq_s32
#define vector_int_multiply vmulq_s32
#define vector_int_multiply_high vmulhq_s32
#define vector_int_shift_rounding(a, counts) vrshlq_s32(a, vnegq_s32(counts))
#define vector_int_and vandq_s32
#define vector_int_or vorrq_s32
#define vector_int_xor veorq_s32
#define vector_int_minimum vminq_s32
#define vector_int_maximum vmaxq_s32
#define vector_int_shift_left(a, count) vshlq_r_s32(a, count)
#define vector_int_shift_right(a, count) vreinterpretq_s32_u32(vshlq_r_u32(vreinterpretq_u32_s32(a), -(count)))
#define vector_int_shift_signed(a, count) vshlq_r_s32(a, -(count))
#define vector_int_less vcmpltq_s32
#define vector_int_equal vcmpeqq_s32
#define vector_int_select(mask, a, b) vpselq_s32(a, b, mask)
#define vector_int_truncated vcvtq_s32_f32
#define vector_int_bits vreinterpretq_s32_f32
#define vector_of_int vcvtq_f32_s32
#define vector_of_bits vreinterpretq_f32_s32
#define vector_int_load vldrwq_s32
#define vector_int_store vstrwq_s32
#define vector_int8_load vldrbq_s32
#define vector_uint8_load(from) vreinterpretq_s32_u32(vldrbq_u32(from))
#define vector_int8_store(to, a) vstrbq_s32((int8_t *)(to), a)
#define vector_int8_load_part(from, count) vldrbq_z_s32(from, vector_first_lanes(count))
#define vector_uint8_load_part(from, count) vreinterpretq_s32_u32(vldrbq_z_u32(from, vector_first_lanes(count)))
#define vector_int8_store_part(to, count, a) vstrbq_p_s32((int8_t *)(to), a, vector_first_lanes(count))
#define vector_uint16_load(from) vreinterpretq_s32_u32(vldrhq_u32(from))
#define vector_uint16_store(to, a) vstrhq_u32(to, vreinterpretq_u32_s32(a))
#define VECTOR_BYTES vreinterpretq_s8_s32
#define vector_bytes_splat(a) vreinterpretq_s32_s8(vdupq_n_s8(a))
#define vector_bytes_replace(a, from, to, greater, lesser)                                                             \
    vpselq_s32(                                                                                                        \
        to, a,                                                                                                         \
        vcmpeqq_m_s8(VECTOR_BYTES(a), VECTOR_BYTES(from), vcmpgtq_s8(VECTOR_BYTES(greater), VECTOR_BYTES(lesser))))

VECTOR_INLINE vector_float vector_swap(vector_float a, int distance) {
    return distance == 2 ? vector_of(a[2], a[3], a[0], a[1]) : vrev64q_f32(a);
}

VECTOR_INLINE vector_float vector_divide(vector_float a, vector_float b) {
    return vector_of(a[0] / b[0], a[1] / b[1], a[2] / b[2], a[3] / b[3]);
}

VECTOR_INLINE vector_float vector_square_root(vector_float a) {
    return vector_of(sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3]));
}

VECTOR_INLINE vector_float vector_with_sign(vector_float a, vector_float from) {
    return vector_of_bits(
        vorrq_s32(vector_int_bits(vabsq_f32(a)), vandq_s32(vector_int_bits(from), vdupq_n_s32(INT32_MIN))));
}

/* Helium's own minimum and maximum would drop a NaN. */
VECTOR_INLINE vector_float vector_at_least(vector_float a, vector_float limit) {
    return vector_select(vector_less(a, limit), limit, a);
}

VECTOR_INLINE vector_float vector_at_most(vector_float a, vector_float limit) {
    return vector_select(vector_less(limit, a), limit, a);
}
