/* The vector primitives on AVX-512. Every vector_*.h defines the same names; in generated code the variant's name
   takes the place of the word "vector". */
#pragma once

#include "prelude.h"

#include <immintrin.h>
#define VECTOR_TARGET __attribute__((target(VECTOR_FEATURES)))
#define VECTOR_INLINE ONNXCC_INLINE VECTOR_TARGET
#define VECTOR_LANES 16
typedef __m512 vector_float;
typedef __m512i vector_int;
typedef __v16si vector_places;
typedef __mmask16 vector_mask;
#define vector_first_lanes(count) ((vector_mask)((1u << (count)) - 1))
#define vector_splat _mm512_set1_ps
#define vector_of _mm512_setr_ps
#define vector_load _mm512_loadu_ps
/* A masked store cannot hand its data straight to a load that follows, so halves and quarters use narrower ones. */
#define VECTOR_IS(count, known) (__builtin_constant_p(count) && (count) == (known))
#define vector_load_part(from, count)                                                                                  \
    (VECTOR_IS(count, 4)   ? _mm512_zextps128_ps512(_mm_loadu_ps(from))                                                \
     : VECTOR_IS(count, 8) ? _mm512_zextps256_ps512(_mm256_loadu_ps(from))                                             \
                           : _mm512_maskz_loadu_ps(vector_first_lanes(count), from))
#define vector_store _mm512_storeu_ps
#define vector_store_part(to, count, a)                                                                                \
    (VECTOR_IS(count, 4)   ? _mm_storeu_ps(to, _mm512_castps512_ps128(a))                                              \
     : VECTOR_IS(count, 8) ? _mm256_storeu_ps(to, _mm512_castps512_ps256(a))                                           \
                           : _mm512_mask_storeu_ps(to, vector_first_lanes(count), a))
#define vector_first _mm512_cvtss_f32
#define vector_add _mm512_add_ps
#define vector_subtract _mm512_sub_ps
#define vector_multiply _mm512_mul_ps
#define vector_multiply_add _mm512_fmadd_ps
#define vector_divide _mm512_div_ps
#define vector_square_root _mm512_sqrt_ps
#define vector_absolute _mm512_abs_ps
#define vector_with_sign(a, from)                                                                                      \
    _mm512_castsi512_ps(_mm512_ternarylogic_epi32(_mm512_castps_si512(a), _mm512_castps_si512(from),                   \
                                                  _mm512_set1_epi32(INT32_MIN), 0xd8))
#define vector_at_least(a, limit) _mm512_max_ps(limit, a)
#define vector_at_most(a, limit) _mm512_min_ps(limit, a)
#define vector_floor _mm512_floor_ps
#define vector_ceil _mm512_ceil_ps
#define vector_round(a) _mm512_mask_roundscale_ps(_mm512_setzero_ps(), 0x7fff | 0x8000, a, 8)
#define vector_scale _mm512_scalef_ps
#define vector_less _mm512_cmplt_ps_mask
#define vector_less_equal _mm512_cmple_ps_mask
#define vector_equal _mm512_cmpeq_ps_mask
#define vector_select(mask, a, b) _mm512_mask_blend_ps(mask, b, a)
#define vector_and _mm512_kand
#define vector_or _mm512_kor
#define vector_xor _mm512_kxor
#define vector_not _mm512_knot
#define vector_count __builtin_popcount
#define vector_int_splat _mm512_set1_epi32
#define vector_int_add _mm512_add_epi32
#define vector_int_subtract _mm512_sub_epi32
#define vector_int_multiply _mm512_mullo_epi32
#define vector_int_and _mm512_and_si512
#define vector_bytes_splat _mm512_set1_epi8
#define vector_bytes_replace(a, from, to, greater, lesser)                                                             \
    _mm512_mask_mov_epi8(a, _mm512_mask_cmpeq_epi8_mask(_mm512_cmpgt_epi8_mask(greater, lesser), a, from), to)
#define vector_int_or _mm512_or_si512
#define vector_int_xor _mm512_xor_si512
#define vector_int_minimum _mm512_min_epi32
#define vector_int_maximum _mm512_max_epi32
#define vector_int_shift_left _mm512_slli_epi32
#define vector_int_shift_right _mm512_srli_epi32
#define vector_int_shift_signed _mm512_srai_epi32
#define vector_int_less _mm512_cmplt_epi32_mask
#define vector_int_equal _mm512_cmpeq_epi32_mask
#define vector_int_select(mask, a, b) _mm512_mask_blend_epi32(mask, b, a)
#define vector_int_truncated _mm512_cvttps_epi32
#define vector_int_bits _mm512_castps_si512
#define vector_of_int _mm512_cvtepi32_ps
#define vector_of_bits _mm512_castsi512_ps
#define VECTOR_MULTIPLIES_HALVES
#define VECTOR_LOOKS_UP
#define VECTOR_BYTE_NUMBERS                                                                                            \
    _mm512_mullo_epi32(_mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), _mm512_set1_epi8(1))
#define vector_stacked(below, from, place)                                                                             \
    _mm512_mask_shuffle_epi8(below, 0x1111111111111111u << (place),                                                    \
                             _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)(from))), VECTOR_BYTE_NUMBERS)
#define vector_uint8_store_saturated(to, a) _mm_storeu_si128((__m128i *)(to), _mm512_cvtusepi32_epi8(a))
#define vector_int_load_part(from, count) _mm512_maskz_loadu_epi32(vector_first_lanes(count), from)
#define vector_int_store_part(to, count, a) _mm512_mask_storeu_epi32(to, vector_first_lanes(count), a)
#define vector_int8_load_part(from, count) _mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(vector_first_lanes(count), from))
#define vector_uint8_load_part(from, count) _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(vector_first_lanes(count), from))
#define vector_int8_store(to, a) _mm_storeu_si128((__m128i *)(to), _mm512_cvtepi32_epi8(a))
#define vector_int8_store_part(to, count, a)                                                                           \
    _mm_mask_storeu_epi8(to, vector_first_lanes(count), _mm512_cvtepi32_epi8(a))
#define vector_int_load _mm512_loadu_si512
#define vector_int_store _mm512_storeu_si512
#define vector_int8_load(from) _mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)(from)))
#define vector_uint8_load(from) _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)(from)))
#define vector_uint16_load(from) _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)(from)))
#define vector_uint16_store(to, a) _mm256_storeu_si256((__m256i *)(to), _mm512_cvtepi32_epi16(a))
#define vector_float16_load(from) _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)(from)))
#define vector_float16_store(to, a) _mm256_storeu_si256((__m256i *)(to), _mm512_maskz_cvtps_ph(0xffff, a, 0))

VECTOR_INLINE vector_int vector_int_multiply_high(vector_int a, vector_int b) {
    vector_int odd = _mm512_mul_epi32(_mm512_srli_epi64(a, 32), _mm512_srli_epi64(b, 32));
    return _mm512_mask_shuffle_epi32(odd, 0x5555, _mm512_mul_epi32(a, b), _MM_PERM_DDBB);
}

VECTOR_INLINE vector_int vector_int_shift_rounding(vector_int a, vector_int counts) {
    vector_int one = vector_int_splat(1);
    return _mm512_srav_epi32(vector_int_add(a, _mm512_sllv_epi32(one, vector_int_subtract(counts, one))), counts);
}

/* Through the intrinsics, GCC keeps each sum twice, once in each of two vector types. */
VECTOR_INLINE vector_int vector_dot_uint8(vector_int total, vector_int data, vector_int weights) {
    __asm__("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(total) : "v"(data), "v"(weights));
    return total;
}

VECTOR_INLINE vector_int vector_int_multiply_add_halves(vector_int a, vector_int b, vector_int total) {
    __asm__("vpdpwssd {%2, %1, %0|%0, %1, %2}" : "+v"(total) : "v"(a), "v"(b));
    return total;
}

/* The table is four vectors. The word that holds the byte is picked first. */
VECTOR_INLINE vector_int vector_uint8_look_up(const uint8_t *table, vector_int places) {
    vector_int words = vector_int_shift_right(places, 2);
    vector_int low = _mm512_permutex2var_epi32(vector_int_load(table), words, vector_int_load(table + 64));
    vector_int high = _mm512_permutex2var_epi32(vector_int_load(table + 128), words, vector_int_load(table + 192));
    vector_int word = vector_int_select(_mm512_test_epi32_mask(places, vector_int_splat(128)), high, low);
    return vector_int_and(_mm512_rorv_epi32(word, vector_int_shift_left(places, 3)), vector_int_splat(UINT8_MAX));
}

/* Lane i gets lane i ^ distance. */
VECTOR_INLINE vector_float vector_swap(vector_float a, int distance) {
    vector_int lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return _mm512_permutexvar_ps(_mm512_xor_si512(lanes, _mm512_set1_epi32(distance)), a);
}

/* Keeps a value in a register. Short of them, GCC would rather load it again for every multiplication. */
VECTOR_INLINE vector_float vector_held(vector_float a) {
    __asm__("" : "+v"(a));
    return a;
}

/* Otherwise Clang keeps the constants of a long epilogue in registers, and the accumulators on the stack. */
VECTOR_INLINE void vector_release_registers(void) {
    __asm__ volatile("" ::
                         : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
                           "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "xmm16", "xmm17", "xmm18", "xmm19", "xmm20",
                           "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30",
                           "xmm31");
}
