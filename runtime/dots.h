/* Sums of a few products of neighbouring integers, as microcontrollers have instructions for. Elsewhere they are plain
 * C. */
#pragma once

#include "prelude.h"

#if defined(__ARM_FEATURE_SIMD32) && defined(__GNUC__) && !defined(__ARM_BIG_ENDIAN)
#define ONNXCC_HAS_PAIRS 1
typedef uint64_t onnxcc_double_word __attribute__((may_alias));
#else
#define ONNXCC_HAS_PAIRS 0
#endif
#if defined(__ARM_FEATURE_MVE)
#include <arm_mve.h>
#endif
/* Two words. Where they hold four numbers, each has a half. */
typedef struct {
    uint32_t first, second;
} onnxcc_words;

/* Keeps the C compiler from working out each address that follows apart. */
ONNXCC_INLINE const void *onnxcc_opaque(const void *value) {
#if defined(__GNUC__)
    __asm__ volatile("" : "+r"(value));
#endif
    return value;
}

/* The least address holds the lowest bits. */
ONNXCC_INLINE uint32_t onnxcc_word_at(const void *from, size_t size) {
    uint32_t word = 0;
#if ONNXCC_HAS_PAIRS
    (void)size;
    memcpy(&word, from, sizeof word);
#else
    for (size_t i = 0; i < 4 / size; i++)
        word |= (uint32_t)(size == 1 ? ((const uint8_t *)from)[i] : ((const uint16_t *)from)[i]) << 8 * size * i;
#endif
    return word;
}

/* Volatile, since GCC would keep what neighbouring windows share in registers that it does not have. */
ONNXCC_INLINE onnxcc_words onnxcc_words_at(const void *from, size_t size, bool is_aligned) {
    onnxcc_words words;
#if ONNXCC_HAS_PAIRS
    if (is_aligned) {
        __asm__ volatile("ldrd %0, %1, %2"
                         : "=r"(words.first), "=r"(words.second)
                         : "m"(*(const onnxcc_double_word *)from));
        return words;
    }
#endif
    (void)is_aligned;
    words.first = onnxcc_word_at(from, size);
    words.second = onnxcc_word_at((const char *)from + 4, size);
    return words;
}

/* The even bytes, and the odd ones. */
ONNXCC_INLINE onnxcc_words onnxcc_split_uint8(uint32_t word) {
    onnxcc_words words;
#if ONNXCC_HAS_PAIRS
    __asm__("uxtb16 %0, %2\n\tuxtb16 %1, %2, ror #8" : "=&r"(words.first), "=r"(words.second) : "r"(word));
#else
    words.first = word & 0xff00ffu;
    words.second = word >> 8 & 0xff00ffu;
#endif
    return words;
}

ONNXCC_INLINE onnxcc_words onnxcc_split_int8(uint32_t word) {
    onnxcc_words words;
#if ONNXCC_HAS_PAIRS
    __asm__("sxtb16 %0, %2\n\tsxtb16 %1, %2, ror #8" : "=&r"(words.first), "=r"(words.second) : "r"(word));
#else
    words = onnxcc_split_uint8(word);
    words.first |= (words.first & 0x800080u) * 0x1feu;
    words.second |= (words.second & 0x800080u) * 0x1feu;
#endif
    return words;
}

ONNXCC_INLINE int32_t onnxcc_dot_of_halves(int32_t total, onnxcc_words a, onnxcc_words b) {
#if ONNXCC_HAS_PAIRS
    __asm__ volatile("smlad %0, %1, %2, %0\n\tsmlad %0, %3, %4, %0"
                     : "+&r"(total)
                     : "r"(a.first), "r"(b.first), "r"(a.second), "r"(b.second));
    return total;
#else
    int32_t sum = 0;
    for (int shift = 0; shift < 32; shift += 16)
        sum += (int16_t)(a.first >> shift) * (int16_t)(b.first >> shift) +
               (int16_t)(a.second >> shift) * (int16_t)(b.second >> shift);
    return (int32_t)((uint32_t)total + (uint32_t)sum);
#endif
}

/* Left to itself, GCC regroups such sums into more instructions. */
ONNXCC_INLINE int32_t onnxcc_dot_of_one(int32_t total, int32_t a, int32_t b) {
#if ONNXCC_HAS_PAIRS
    __asm__ volatile("mla %0, %1, %2, %3" : "=r"(total) : "r"(a), "r"(b), "r"(total));
    return total;
#else
    return (int32_t)((uint32_t)total + (uint32_t)a * (uint32_t)b);
#endif
}

/* Of 4, 8 or 16 bytes. */
ONNXCC_INLINE int32_t onnxcc_dot_of_bytes(int32_t total, const int8_t *a, const int8_t *b, int count) {
#if defined(__ARM_FEATURE_MVE)
    return count == 16  ? vmladavaq_s8(total, vldrbq_s8(a), vldrbq_s8(b))
           : count == 8 ? vmladavaq_s16(total, vldrbq_s16(a), vldrbq_s16(b))
                        : vmladavaq_s32(total, vldrbq_s32(a), vldrbq_s32(b));
#else
    for (int i = 0; i < count; i++)
        total = onnxcc_dot_of_one(total, a[i], b[i]);
    return total;
#endif
}
