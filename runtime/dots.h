/* Sums of a few products of neighbouring integers, as microcontrollers have instructions for. The weights are int8. */
#pragma once

#include "prelude.h"

#if defined(__ARM_FEATURE_SIMD32) && defined(__GNUC__) && !defined(__ARM_BIG_ENDIAN)
#define ONNXCC_HAS_PAIRS 1
typedef uint32_t onnxcc_word __attribute__((may_alias));
#define ONNXCC_PAIR(result, instruction, ...) __asm__(instruction : "=r"(result) : __VA_ARGS__)
#else
#define ONNXCC_HAS_PAIRS 0
#endif

#if ONNXCC_HAS_PAIRS
ONNXCC_INLINE int32_t onnxcc_paired_sums(int32_t total, uint32_t even, uint32_t odd, const int8_t *weights) {
    uint32_t word = *(const onnxcc_word *)(const void *)weights, even_weights, odd_weights;
    ONNXCC_PAIR(even_weights, "sxtb16 %0, %1", "r"(word));
    ONNXCC_PAIR(odd_weights, "sxtb16 %0, %1, ror #8", "r"(word));
    ONNXCC_PAIR(total, "smlad %0, %1, %2, %3", "r"(even), "r"(even_weights), "r"(total));
    ONNXCC_PAIR(total, "smlad %0, %1, %2, %3", "r"(odd), "r"(odd_weights), "r"(total));
    return total;
}
#endif

/* Left to itself, GCC regroups such sums into more instructions. */
ONNXCC_INLINE int32_t onnxcc_dot_of_one(int32_t total, int32_t data, int32_t weight) {
#if ONNXCC_HAS_PAIRS
    ONNXCC_PAIR(total, "mla %0, %1, %2, %3", "r"(data), "r"(weight), "r"(total));
    return total;
#else
    return (int32_t)((uint32_t)total + (uint32_t)data * (uint32_t)weight);
#endif
}

#if defined(__ARM_FEATURE_MVE)
#include <arm_mve.h>
#endif

ONNXCC_INLINE int32_t onnxcc_dot_int8(int32_t total, const int8_t *data, const int8_t *weights, int count) {
#if defined(__ARM_FEATURE_MVE)
    return count == 16  ? vmladavaq_s8(total, vldrbq_s8(data), vldrbq_s8(weights))
           : count == 8 ? vmladavaq_s16(total, vldrbq_s16(data), vldrbq_s16(weights))
                        : vmladavaq_s32(total, vldrbq_s32(data), vldrbq_s32(weights));
#elif ONNXCC_HAS_PAIRS
    uint32_t word, even, odd;
    (void)count;
    memcpy(&word, data, sizeof word);
    ONNXCC_PAIR(even, "sxtb16 %0, %1", "r"(word));
    ONNXCC_PAIR(odd, "sxtb16 %0, %1, ror #8", "r"(word));
    return onnxcc_paired_sums(total, even, odd, weights);
#else
    for (int i = 0; i < count; i++)
        total = (int32_t)((uint32_t)total + (uint32_t)(data[i] * weights[i]));
    return total;
#endif
}

ONNXCC_INLINE int32_t onnxcc_dot_uint8(int32_t total, const uint8_t *data, const int8_t *weights, int count) {
#if ONNXCC_HAS_PAIRS
    uint32_t word, even, odd;
    (void)count;
    memcpy(&word, data, sizeof word);
    ONNXCC_PAIR(even, "uxtb16 %0, %1", "r"(word));
    ONNXCC_PAIR(odd, "uxtb16 %0, %1, ror #8", "r"(word));
    return onnxcc_paired_sums(total, even, odd, weights);
#else
    for (int i = 0; i < count; i++)
        total = (int32_t)((uint32_t)total + (uint32_t)(data[i] * weights[i]));
    return total;
#endif
}

/* Four halves, whose middle two meet the weights the other way round. `is_aligned` is to a word. */
ONNXCC_INLINE int32_t onnxcc_dot_int16(int32_t total, const int16_t *data, const int8_t *weights, bool is_aligned) {
#if ONNXCC_HAS_PAIRS
    uint32_t even, odd;
    if (is_aligned) {
        uint64_t both;
        ONNXCC_PAIR(both, "ldrd %Q0, %R0, %1", "m"(*(const uint64_t *)(const void *)data));
        even = (uint32_t)both;
        odd = (uint32_t)(both >> 32);
    } else {
        memcpy(&even, data, sizeof even);
        memcpy(&odd, data + 2, sizeof odd);
    }
    return onnxcc_paired_sums(total, even, odd, weights);
#else
    (void)is_aligned;
    int32_t sum = data[0] * weights[0] + data[1] * weights[2] + data[2] * weights[1] + data[3] * weights[3];
    return (int32_t)((uint32_t)total + (uint32_t)sum);
#endif
}
