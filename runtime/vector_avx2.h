/* The vector primitives on AVX2 with FMA. */
#pragma once

#include "prelude.h"

#include <immintrin.h>
/* Every processor with AVX2 has F16C, which older compilers cannot ask it for. */
#define VECTOR_TARGET __attribute__((target(VECTOR_FEATURES ",f16c")))
#define VECTOR_INLINE ONNXCC_INLINE VECTOR_TARGET
#define VECTOR_LANES 8
#define VECTOR_LANE_NUMBERS _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)
#define VECTOR_FIRST_LANES(count) _mm256_cmpgt_epi32(_mm256_set1_epi32((int)(count)), VECTOR_LANE_NUMBERS)
typedef __m256 vector_float;
typedef __m256i vector_int;
typedef __v8si vector_places;
typedef __m256 vector_mask;
#define vector_first_lanes(count) _mm256_castsi256_ps(VECTOR_FIRST_LANES(count))
#define vector_splat _mm256_set1_ps
#define vector_of _mm256_setr_ps
#define vector_load _mm256_loadu_ps
#define vector_load_part(from, count) _mm256_maskload_ps(from, VECTOR_FIRST_LANES(count))
#define vector_store _mm256_storeu_ps
#define vector_store_part(to, count, a) _mm256_maskstore_ps(to, VECTOR_FIRST_LANES(count), a)
#define vector_first _mm256_cvtss_f32
#define vector_swap(a, distance)                                                                                       \
    _mm256_permutevar8x32_ps(a, _mm256_xor_si256(VECTOR_LANE_NUMBERS, _mm256_set1_epi32(distance)))
#define vector_add _mm256_add_ps
#define vector_subtract _mm256_sub_ps
#define vector_multiply _mm256_mul_ps
#define vector_multiply_add _mm256_fmadd_ps
#define vector_divide _mm256_div_ps
#define vector_square_root _mm256_sqrt_ps
#define vector_absolute(a) _mm256_andnot_ps(_mm256_set1_ps(-0.0f), a)
#define vector_with_sign(a, from) _mm256_or_ps(vector_absolute(a), _mm256_and_ps(_mm256_set1_ps(-0.0f), from))
#define vector_at_least(a, limit) _mm256_max_ps(limit, a)
#define vector_at_most(a, limit) _mm256_min_ps(limit, a)
#define vector_floor _mm256_floor_ps
#define vector_ceil _mm256_ceil_ps
#define vector_round(a) _mm256_round_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)
#define vector_less(a, b) _mm256_cmp_ps(a, b, _CMP_LT_OQ)
#define vector_less_equal(a, b) _mm256_cmp_ps(a, b, _CMP_LE_OQ)
#define vector_equal(a, b) _mm256_cmp_ps(a, b, _CMP_EQ_OQ)
#define vector_select(mask, a, b) _mm256_blendv_ps(b, a, mask)
#define vector_and _mm256_and_ps
#define vector_or _mm256_or_ps
#define vector_xor _mm256_xor_ps
#define vector_not(mask) _mm256_xor_ps(mask, vector_first_lanes(VECTOR_LANES))
#define vector_count(mask) __builtin_popcount((unsigned)_mm256_movemask_ps(mask))
#define vector_int_splat _mm256_set1_epi32
#define vector_int_add _mm256_add_epi32
#define vector_int_subtract _mm256_sub_epi32
#define vector_int_multiply _mm256_mullo_epi32
#define vector_int_and _mm256_and_si256
#define vector_bytes_splat _mm256_set1_epi8
#define vector_bytes_replace(a, from, to, greater, lesser)                                                             \
    _mm256_max_epu8(                                                                                                   \
        a, vector_int_and(vector_int_and(_mm256_cmpgt_epi8(greater, lesser), to), _mm256_cmpeq_epi8(a, from)))
#define vector_int_or _mm256_or_si256
#define vector_int_xor _mm256_xor_si256
#define vector_int_minimum _mm256_min_epi32
#define vector_int_maximum _mm256_max_epi32
#define vector_int_shift_left _mm256_slli_epi32
#define vector_int_shift_right _mm256_srli_epi32
#define vector_int_shift_signed _mm256_srai_epi32
#define vector_int_less(a, b) vector_of_bits(_mm256_cmpgt_epi32(b, a))
#define vector_int_equal(a, b) vector_of_bits(_mm256_cmpeq_epi32(a, b))
#define vector_int_select(mask, a, b) _mm256_blendv_epi8(b, a, vector_int_bits(mask))
#define vector_int_truncated _mm256_cvttps_epi32
#define vector_int_bits _mm256_castps_si256
#define vector_of_int _mm256_cvtepi32_ps
#define vector_of_bits _mm256_castsi256_ps
#define VECTOR_MULTIPLIES_HALVES
#define vector_int_multiply_add_halves(a, b, total) vector_int_add(_mm256_madd_epi16(a, b), total)
#define vector_int_load(from) _mm256_loadu_si256((const __m256i *)(from))
#define vector_int_store(to, a) _mm256_storeu_si256((__m256i *)(to), a)
#define vector_int8_load(from) _mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)(from)))
#define vector_uint8_load(from) _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(from)))
#define vector_uint16_load(from) _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)(from)))
#define vector_float16_load(from) _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(from)))
#define vector_float16_store(to, a) _mm_storeu_si128((__m128i *)(to), _mm256_cvtps_ph(a, 0))

VECTOR_INLINE void vector_uint16_store(uint16_t *to, vector_int a) {
    _mm_storeu_si128((__m128i *)to, _mm_packus_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1)));
}

VECTOR_INLINE void vector_int8_store(void *to, vector_int a) {
    a = _mm256_shuffle_epi8(a, _mm256_set1_epi32(0x0c080400));
    _mm_storel_epi64((__m128i *)to, _mm_unpacklo_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1)));
}

VECTOR_INLINE vector_int vector_int_multiply_high(vector_int a, vector_int b) {
    vector_int odd = _mm256_mul_epi32(_mm256_srli_epi64(a, 32), _mm256_srli_epi64(b, 32));
    return _mm256_blend_epi32(_mm256_srli_epi64(_mm256_mul_epi32(a, b), 32), odd, 0xaa);
}

VECTOR_INLINE vector_int vector_int_shift_rounding(vector_int a, vector_int counts) {
    vector_int one = vector_int_splat(1);
    return _mm256_srav_epi32(vector_int_add(a, _mm256_sllv_epi32(one, vector_int_subtract(counts, one))), counts);
}

/* In halves, since the product of bytes that AVX2 has would saturate. */
VECTOR_INLINE vector_int vector_dot_uint8(vector_int total, vector_int data, vector_int weights) {
    vector_int even = _mm256_madd_epi16(vector_int_and(data, _mm256_set1_epi16(0xff)),
                                        _mm256_srai_epi16(_mm256_slli_epi16(weights, 8), 8));
    return vector_int_add(vector_int_add(total, even),
                          _mm256_madd_epi16(_mm256_srli_epi16(data, 8), _mm256_srai_epi16(weights, 8)));
}

/* Keeps a value in a register. Short of them, GCC would rather load it again for every multiplication. */
VECTOR_INLINE vector_float vector_held(vector_float a) {
    __asm__("" : "+x"(a));
    return a;
}

/* Otherwise Clang keeps the constants of a long epilogue in registers, and the accumulators on the stack. */
VECTOR_INLINE void vector_release_registers(void) {
    __asm__ volatile("" ::
                         : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
                           "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}
