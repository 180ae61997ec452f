/* The vector primitives on 64-bit NEON. */
#pragma once

#include "prelude.h"

#include <arm_neon.h>
#if !defined(VECTOR_FEATURES) || defined(__ARM_FEATURE_DOTPROD)
#define VECTOR_TARGET
#define VECTOR_SDOT "sdot"
#elif defined(__clang__)
#define VECTOR_TARGET __attribute__((target(VECTOR_FEATURES)))
#define VECTOR_SDOT "sdot"
#else
/* GNU as wants a later architecture too. This one includes all that lack SDOT, and GCC sets it back after the kernel.
 */
#define VECTOR_SDOT ".arch armv8.4-a+sve+sha3\n\tsdot"
#define VECTOR_TARGET __attribute__((target("+" VECTOR_FEATURES)))
#endif
#define VECTOR_INLINE ONNXCC_INLINE VECTOR_TARGET
/* In assembly, since GCC copies the totals of its intrinsics about, and older compilers hide SDOT's behind flags. */
#define VECTOR_ACCUMULATE(type, instruction, total, a, b)                                                              \
    __extension__({                                                                                                    \
        type vector_sum = total;                                                                                       \
        __asm__(instruction : "+w"(vector_sum) : "w"(a), "w"(b));                                                      \
        vector_sum;                                                                                                    \
    })
#define vector_multiply_add_lane(a, lane, b, c)                                                                        \
    VECTOR_ACCUMULATE(vector_float, "fmla %0.4s, %2.4s, %1.s[" #lane "]", c, a, b)
#define vector_dot_lane(total, data, lane, weights)                                                                    \
    VECTOR_ACCUMULATE(vector_int, VECTOR_SDOT " %0.4s, %2.16b, %1.4b[" #lane "]", total, data, weights)
#define vector_dot_centred(total, data, weights)                                                                       \
    VECTOR_ACCUMULATE(vector_int, VECTOR_SDOT " %0.4s, %2.16b, %1.16b", total, data, weights)
#define VECTOR_LANES 4
typedef float32x4_t vector_float;
typedef int32x4_t vector_int, vector_places;
typedef uint32x4_t vector_mask;
#define vector_splat vdupq_n_f32
#define vector_of(a, b, c, d) ((vector_float){a, b, c, d})
#define vector_load vld1q_f32
#define vector_store vst1q_f32
#define vector_first(a) vgetq_lane_f32(a, 0)
#define vector_swap(a, distance) ((distance) == 2 ? vextq_f32(a, a, 2) : vrev64q_f32(a))
#define vector_held(a) (a)
#define vector_add vaddq_f32
#define vector_subtract vsubq_f32
#define vector_multiply vmulq_f32
#define vector_multiply_add(a, b, c) vfmaq_f32(c, a, b)
#define vector_divide vdivq_f32
#define vector_square_root vsqrtq_f32
#define vector_absolute vabsq_f32
#define vector_with_sign(a, from) vbslq_f32(vdupq_n_u32(0x80000000u), from, a)
#define vector_at_least vmaxq_f32
#define vector_at_most vminq_f32
#define vector_floor vrndmq_f32
#define vector_ceil vrndpq_f32
#define vector_round vrndnq_f32
#define vector_less vcltq_f32
#define vector_less_equal vcleq_f32
#define vector_equal vceqq_f32
#define vector_select vbslq_f32
#define vector_and vandq_u32
#define vector_or vorrq_u32
#define vector_xor veorq_u32
#define vector_not vmvnq_u32
#define vector_count(mask) (-vaddvq_s32(vreinterpretq_s32_u32(mask)))
#define vector_int_splat vdupq_n_s32
#define vector_int_add vaddq_s32
#define vector_int_subtract vsubq_s32
#define vector_int_multiply vmulq_s32
#define vector_int_and vandq_s32
#define VECTOR_BYTES vreinterpretq_s8_s32
#define vector_bytes_splat(a) vreinterpretq_s32_s8(vdupq_n_s8(a))
#define vector_bytes_replace(a, from, to, greater, lesser)                                                             \
    vreinterpretq_s32_s8(vbslq_s8(vandq_u8(vcgtq_s8(VECTOR_BYTES(greater), VECTOR_BYTES(lesser)),                      \
                                           vceqq_s8(VECTOR_BYTES(a), VECTOR_BYTES(from))),                             \
                                  VECTOR_BYTES(to), VECTOR_BYTES(a)))
#define vector_int_or vorrq_s32
#define vector_int_xor veorq_s32
#define vector_int_minimum vminq_s32
#define vector_int_maximum vmaxq_s32
#define vector_int_shift_left(a, count) vshlq_s32(a, vdupq_n_s32(count))
#define vector_int_shift_right(a, count)                                                                               \
    vreinterpretq_s32_u32(vshlq_u32(vreinterpretq_u32_s32(a), vdupq_n_s32(-(count))))
#define vector_int_shift_signed(a, count) vshlq_s32(a, vdupq_n_s32(-(count)))
#define vector_int_less vcltq_s32
#define vector_int_equal vceqq_s32
#define vector_int_select vbslq_s32
#define vector_int_truncated vcvtq_s32_f32
#define vector_int_bits vreinterpretq_s32_f32
#define vector_of_int vcvtq_f32_s32
#define vector_of_bits vreinterpretq_f32_s32
#define vector_int_load vld1q_s32
#define vector_int_store vst1q_s32
#define vector_stacked vector_stacked
#define vector_uint16_load(from) vreinterpretq_s32_u32(vmovl_u16(vld1_u16(from)))
#define vector_uint16_store(to, a) vst1_u16(to, vmovn_u32(vreinterpretq_u32_s32(a)))
#define vector_float16_load(from) vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)))
#define vector_float16_store(to, a) vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(a)))

VECTOR_INLINE vector_mask vector_first_lanes(ptrdiff_t count) {
    const vector_int lanes = {0, 1, 2, 3};
    return vcltq_s32(lanes, vdupq_n_s32((int32_t)count));
}

VECTOR_INLINE vector_float vector_load_part(const float *from, ptrdiff_t count) {
    float lanes[VECTOR_LANES] = {0};
    memcpy(lanes, from, (size_t)count * sizeof(float));
    return vector_load(lanes);
}

VECTOR_INLINE void vector_store_part(float *to, ptrdiff_t count, vector_float a) {
    memcpy(to, &a, (size_t)count * sizeof(float));
}

VECTOR_INLINE vector_int vector_int8_load(const int8_t *from) {
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(bytes))));
}

VECTOR_INLINE vector_int vector_uint8_load(const uint8_t *from) {
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes)))));
}

VECTOR_INLINE void vector_int8_store(void *to, vector_int a) {
    int8x8_t bytes = vmovn_s16(vcombine_s16(vmovn_s32(a), vmovn_s32(a)));
    memcpy(to, &bytes, VECTOR_LANES);
}

VECTOR_INLINE vector_int vector_int_multiply_high(vector_int a, vector_int b) {
    return vuzp2q_s32(vreinterpretq_s32_s64(vmull_s32(vget_low_s32(a), vget_low_s32(b))),
                      vreinterpretq_s32_s64(vmull_high_s32(a, b)));
}

VECTOR_INLINE vector_int vector_int_shift_rounding(vector_int a, vector_int counts) {
    return vrshlq_s32(a, vnegq_s32(counts));
}

/* A product of bytes fits a half, but the sum of two does not. */
VECTOR_INLINE vector_int vector_dot_uint8(vector_int total, vector_int data, vector_int weights) {
    int16x8_t a = vreinterpretq_s16_s32(data), b = vreinterpretq_s16_s32(weights);
    total = vpadalq_s16(total, vmulq_s16(vandq_s16(a, vdupq_n_s16(0xff)), vshrq_n_s16(vshlq_n_s16(b, 8), 8)));
    return vpadalq_s16(total,
                       vmulq_s16(vreinterpretq_s16_u16(vshrq_n_u16(vreinterpretq_u16_s16(a), 8)), vshrq_n_s16(b, 8)));
}

/* Puts one of four neighbouring bytes into each lane. A place beyond the table leaves its byte as it is. */
VECTOR_INLINE vector_int vector_stacked(vector_int words, const uint8_t *from, int place) {
    const uint32x4_t others = {0xff, 0xfe, 0xfd, 0xfc};
    float bytes;
    memcpy(&bytes, from, sizeof bytes);
    return VECTOR_ACCUMULATE(vector_int, "tbx %0.16b, {%1.16b}, %2.16b", words, bytes, ~(others << 8 * place));
}

/* Linux says so in the auxiliary vector. The symbol is weak, so that a program links without it. */
ONNXCC_INLINE bool vector_has_dot_products(void) {
    enum { VECTOR_CAPABILITIES = 16, VECTOR_DOT_PRODUCTS = 1 << 20 };
    extern unsigned long getauxval(unsigned long) __attribute__((weak));
    return getauxval && getauxval(VECTOR_CAPABILITIES) & VECTOR_DOT_PRODUCTS;
}

/* SDOT wants signed data, so it gets the bytes less 128. GCC would do that to a word before it spreads it. */
VECTOR_INLINE vector_int vector_centred(vector_int data) {
    __asm__("" : "+w"(data));
    return veorq_s32(data, vector_bytes_splat(-128));
}

/* Otherwise the constants of an epilogue stay in registers, and some totals on the stack. */
VECTOR_INLINE void vector_release_registers(void) {
    __asm__ volatile("" ::
                         : "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13",
                           "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26",
                           "v27", "v28", "v29", "v30", "v31");
}
