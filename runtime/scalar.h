/* Scalar meanings that C has no operator for. The compiler folds constants with these same functions. */
#pragma once

#include "prelude.h"

ONNXCC_INLINE float onnxcc_float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ONNXCC_INLINE double onnxcc_double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ONNXCC_INLINE uint32_t onnxcc_bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A NaN becomes quiet and keeps its leading bits, here and on the way back, as in the processors' instructions. */
ONNXCC_INLINE float onnxcc_widen_float16(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000u) << 16, magnitude = half & 0x7fffu;
    if (magnitude >= 0x7c00u)
        return onnxcc_float_from_bits(sign | (magnitude > 0x7c00u ? 0x7fc00000u : 0x7f800000u) | magnitude << 13);
    if (magnitude >= 0x400u)
        return onnxcc_float_from_bits(sign | (magnitude + (112u << 10)) << 13);
    return onnxcc_float_from_bits(sign | onnxcc_bits_of_float((float)magnitude * 0x1p-24f));
}

/* Divides by two to the power `shift`, which is 1 to 63, with ties to even. */
ONNXCC_INLINE uint64_t onnxcc_shift_rounding(uint64_t value, int shift) {
    return (value + ((uint64_t)1 << (shift - 1)) - 1 + (value >> shift & 1)) >> shift;
}

ONNXCC_INLINE uint16_t onnxcc_narrow_float16(float value) {
    uint32_t bits = onnxcc_bits_of_float(value), sign = bits >> 16 & 0x8000u, magnitude = bits & 0x7fffffffu;
    int exponent = (int)(magnitude >> 23);
    if (magnitude >= 0x47800000u)
        return (uint16_t)(sign | (magnitude > 0x7f800000u ? 0x7e00u | (magnitude >> 13 & 0x1ffu) : 0x7c00u));
    if (exponent > 112)
        return (uint16_t)(sign | onnxcc_shift_rounding(magnitude - (112u << 23), 13));
    if (exponent < 102)
        return (uint16_t)sign;
    return (uint16_t)(sign | onnxcc_shift_rounding((magnitude & 0x7fffffu) | 0x800000u, 126 - exponent));
}

ONNXCC_INLINE float onnxcc_widen_bfloat16(uint16_t half) { return onnxcc_float_from_bits((uint32_t)half << 16); }

ONNXCC_INLINE uint16_t onnxcc_narrow_bfloat16(float value) {
    uint32_t bits = onnxcc_bits_of_float(value);
    if ((bits & 0x7fffffffu) > 0x7f800000u)
        return (uint16_t)(bits >> 16 | 0x40u);
    return (uint16_t)onnxcc_shift_rounding(bits, 16);
}

/* The bits of the int64_t or uint64_t. For a plain cast, the library of a 32-bit processor would go through doubles. */
ONNXCC_INLINE uint64_t onnxcc_truncate(float value) {
    float size = fabsf(value);
    uint32_t high = (uint32_t)(size * 0x1p-32f);
    uint64_t whole = (uint64_t)high << 32 | (uint32_t)(size - (float)high * 0x1p32f);
    return value < 0 ? 0 - whole : whole;
}

/* A call to fmaf is slow where the processor has no such instruction. */
ONNXCC_INLINE float onnxcc_multiply_add(float a, float b, float c) {
#if defined(FP_FAST_FMAF) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
    return fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

/* The two divisions that would trap, by 0 and of the least number by -1, give 0 and wrap. */
ONNXCC_INLINE int64_t onnxcc_divide(int64_t a, int64_t b) {
    return b == 0 ? 0 : b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
}

ONNXCC_INLINE int64_t onnxcc_remainder(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

ONNXCC_INLINE int64_t onnxcc_floor_divide(int64_t a, int64_t b) {
    return onnxcc_divide(a, b) - (onnxcc_remainder(a, b) != 0 && (a < 0) != (b < 0));
}

ONNXCC_INLINE int64_t onnxcc_modulo(int64_t a, int64_t b) {
    int64_t rest = onnxcc_remainder(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* In integers alone, so that every target gives the same bits. */
ONNXCC_INLINE int32_t onnxcc_requantize(int32_t sum, float scale) {
    uint32_t bits = onnxcc_bits_of_float(scale);
    int shift = 150 - (int)(bits >> 23 & 0xffu);
    uint64_t product = (uint64_t)(sum < 0 ? -(int64_t)sum : sum) * ((bits & 0x7fffffu) | 0x800000u);
    if (shift > 0)
        product = onnxcc_shift_rounding(product, shift < 63 ? shift : 63);
    else
        product <<= -shift < 8 ? -shift : 8;
    if ((sum < 0) != (bits >> 31 != 0))
        return product > INT32_MAX ? INT32_MIN : -(int32_t)product;
    return product > INT32_MAX ? INT32_MAX : (int32_t)product;
}

/* C leaves the shift of a negative number to the compiler. This form is defined, and compiles to that shift. */
ONNXCC_INLINE int32_t onnxcc_int_shift_signed(int32_t a, int32_t count) { return a < 0 ? ~(~a >> count) : a >> count; }

ONNXCC_INLINE int32_t onnxcc_int_shift_rounding(int32_t a, int32_t count) {
    return onnxcc_int_shift_signed(a + ((int32_t)1 << (count - 1)), count);
}

ONNXCC_INLINE int32_t onnxcc_int_multiply_high(int32_t a, int32_t b) {
    return (int32_t)(uint32_t)((uint64_t)((int64_t)a * b) >> 32);
}

/* The last two together. */
ONNXCC_INLINE int32_t onnxcc_int_scale(int32_t a, int32_t b, int32_t count) {
#if defined(__ARM_FEATURE_SIMD32) && defined(__GNUC__)
    __asm__("smmla %0, %1, %2, %3" : "=r"(a) : "r"(a), "r"(b), "r"((int32_t)1 << (count - 1)));
    return onnxcc_int_shift_signed(a, count);
#else
    return onnxcc_int_shift_rounding(onnxcc_int_multiply_high(a, b), count);
#endif
}

/* GCC finds the instruction for an unsigned byte by itself, but not this one. */
ONNXCC_INLINE int32_t onnxcc_within_int8(int32_t a) {
#if defined(__ARM_FEATURE_SAT) && defined(__GNUC__)
    return __builtin_arm_ssat(a, 8);
#else
    return a < INT8_MIN ? INT8_MIN : a > INT8_MAX ? INT8_MAX : a;
#endif
}

/* Sizes come from the caller, so their arithmetic must notice overflow. A quarter of the range is left spare. `b` may
   be a constant that only 64 bits hold. */
ONNXCC_INLINE ptrdiff_t onnxcc_checked_add(ptrdiff_t a, int64_t b, bool *fits) {
    const ptrdiff_t limit = PTRDIFF_MAX / 4 * 3;
    if (b == (ptrdiff_t)b && (b > 0 ? a <= limit - (ptrdiff_t)b : a >= -limit - (ptrdiff_t)b))
        return a + (ptrdiff_t)b;
    *fits = false;
    return 0;
}

ONNXCC_INLINE ptrdiff_t onnxcc_checked_multiply(ptrdiff_t a, int64_t b, bool *fits) {
    const size_t limit = PTRDIFF_MAX / 4 * 3, small = (size_t)1 << (sizeof(ptrdiff_t) * 4 - 1);
    size_t first = a < 0 ? 0 - (size_t)a : (size_t)a, second = b < 0 ? 0 - (size_t)b : (size_t)b;
    if (b == (ptrdiff_t)b && ((first | second) < small || second == 0 || first <= limit / second))
        return a * (ptrdiff_t)b;
    *fits = false;
    return 0;
}

/* Sizes that come from data are combined before they are checked. What would overflow stays too large to pass. */
ONNXCC_INLINE int64_t onnxcc_saturated_add(int64_t a, int64_t b) {
    const int64_t limit = -(INT64_MIN + 1);
    return b > 0 ? (a > limit - b ? limit : a + b) : a < -limit - b ? -limit : a + b;
}

ONNXCC_INLINE int64_t onnxcc_saturated_multiply(int64_t a, int64_t b) {
    const int64_t limit = -(INT64_MIN + 1);
    uint64_t first = a < 0 ? 0 - (uint64_t)a : (uint64_t)a, second = b < 0 ? 0 - (uint64_t)b : (uint64_t)b;
    if ((first | second) >> 31 == 0 || second == 0 || first <= (uint64_t)limit / second)
        return a * b;
    return (a < 0) != (b < 0) ? -limit : limit;
}

/* An empty buffer needs no memory at all. */
ONNXCC_INLINE bool onnxcc_any_null(const uintptr_t (*spans)[2], int count) {
    for (int i = 0; i < count; i++)
        if (spans[i][0] == 0 && spans[i][1] != 0)
            return true;
    return false;
}

/* Spans are a start and a size. Those that are written come first; the others may overlap each other. */
ONNXCC_INLINE bool onnxcc_any_overlap(const uintptr_t (*spans)[2], int written, int count) {
    for (int i = 0; i < written; i++)
        for (int j = i + 1; j < count; j++) {
            const uintptr_t *a = spans[i], *b = spans[j];
            if (a[1] != 0 && b[1] != 0 && (a[0] < b[0] ? b[0] - a[0] < a[1] : a[0] - b[0] < b[1]))
                return true;
        }
    return false;
}

/* The same for many. It sorts those that are written into `order`, and each span meets its neighbour among them. */
ONNXCC_INLINE bool onnxcc_many_overlap(const uintptr_t (*spans)[2], int written, int count, int *order) {
    int kept = 0;
    for (int i = 0; i < written; i++)
        if (spans[i][1] != 0)
            order[kept++] = i;
    for (int gap = kept; gap > 1;) {
        gap = gap / 3 + 1;
        for (int i = gap, j; i < kept; i++) {
            const int own = order[i];
            for (j = i; j >= gap && spans[order[j - gap]][0] > spans[own][0]; j -= gap)
                order[j] = order[j - gap];
            order[j] = own;
        }
    }
    for (int i = 1; i < kept; i++)
        if (spans[order[i]][0] - spans[order[i - 1]][0] < spans[order[i - 1]][1])
            return true;
    for (int i = written; i < count; i++) {
        const uintptr_t start = spans[i][0], size = spans[i][1];
        int low = 0;
        for (int high = kept; low < high;) {
            const int middle = (low + high) / 2;
            if (spans[order[middle]][0] <= start)
                low = middle + 1;
            else
                high = middle;
        }
        if (size != 0 && ((low > 0 && start - spans[order[low - 1]][0] < spans[order[low - 1]][1]) ||
                          (low < kept && spans[order[low]][0] - start < size)))
            return true;
    }
    return false;
}

/* How a float of at most 8 bits spends its special codes: 0 has none; 1 has NaN as its largest; 2 follows IEEE 754;
   3 has NaN in place of -0; 4 is a bare exponent, with NaN as its largest. */
ONNXCC_INLINE float onnxcc_widen_small(uint8_t code, int bits, int mantissa_bits, int bias, int style) {
    uint32_t sign = (uint32_t)(code >> (bits - 1) & 1) << 31, all = (1u << (bits - 1)) - 1, magnitude = code & all;
    uint32_t one = 1u << mantissa_bits;
    if (style == 4)
        return onnxcc_float_from_bits(code == 0xff ? 0x7fc00000u : code == 0 ? 0x400000u : (uint32_t)code << 23);
    if ((style == 1 && magnitude == all) || (style == 2 && magnitude > all + 1 - one) || (style == 3 && code == 0x80))
        return onnxcc_float_from_bits(sign | 0x7fc00000u);
    if (style == 2 && magnitude == all + 1 - one)
        return onnxcc_float_from_bits(sign | 0x7f800000u);
    if (magnitude >= one)
        return onnxcc_float_from_bits(sign | ((magnitude << (23 - mantissa_bits)) + ((uint32_t)(127 - bias) << 23)));
    float unit = onnxcc_float_from_bits((uint32_t)(128 - bias - mantissa_bits) << 23);
    return onnxcc_float_from_bits(sign | onnxcc_bits_of_float((float)magnitude * unit));
}

/* What is too large becomes infinity, or else NaN, or else the largest number. */
ONNXCC_INLINE uint8_t onnxcc_narrow_small(float value, int bits, int mantissa_bits, int bias, int style) {
    uint32_t given = onnxcc_bits_of_float(value), magnitude = given & 0x7fffffffu, all = (1u << (bits - 1)) - 1;
    uint32_t sign = given >> 31 << (bits - 1), largest = all - (style == 1) - ((uint32_t)(style == 2) << mantissa_bits);
    int below = 128 - bias - (int)(magnitude >> 23), shift = 23 - mantissa_bits;
    if (style == 4)
        return (uint8_t)(given == 0 || given >= 0x7f400000u ? 0xff : (given + 0x400000u - (given < 0x800000u)) >> 23);
    uint64_t code = below <= 0   ? onnxcc_shift_rounding(magnitude - ((uint32_t)(127 - bias) << 23), shift)
                    : below < 30 ? onnxcc_shift_rounding((magnitude & 0x7fffffu) | 0x800000u, shift + below)
                                 : 0;
    if (magnitude > 0x7f800000u && style % 2 == 0)
        return (uint8_t)(style == 0 ? sign ^ (all + 1) : sign | (all - 1));
    if (style == 3)
        return (uint8_t)(code > largest ? 0x80 : code == 0 ? 0 : sign | code);
    return (uint8_t)(sign | (code > largest ? largest + (style != 0) : code));
}

ONNXCC_INLINE bool onnxcc_same_text(const char *a, const char *b) {
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return *a == *b;
}

/* Takes room for new text from a call's heap, which starts with the bytes used and the bytes it has. NULL if full. */
ONNXCC_INLINE char *onnxcc_text_room(ptrdiff_t *heap, ptrdiff_t bytes) {
    if (bytes > heap[1] - heap[0])
        return NULL;
    heap[0] += bytes;
    return (char *)(heap + 2) + heap[0] - bytes;
}

/* Well-formed UTF-8: no overlong form, no surrogate and nothing past U+10FFFF. It also notes a text that overlaps a
   span that is written, as an output of the call before may. */
ONNXCC_INLINE bool onnxcc_is_text(const char *const *texts, size_t count, const uintptr_t (*spans)[2], int written,
                                  bool *overlaps) {
    for (size_t i = 0; i < count; i++) {
        const unsigned char *at = (const unsigned char *)texts[i];
        if (!at)
            return false;
        for (;;) {
            const signed char *plain = (const signed char *)at;
            while (plain[0] > 0 && plain[1] > 0 && plain[2] > 0 && plain[3] > 0)
                plain += 4;
            at = (const unsigned char *)plain + (plain[0] <= 0 ? 0 : plain[1] <= 0 ? 1 : plain[2] <= 0 ? 2 : 3);
            if (!*at)
                break;
            uint32_t code = *at++;
            int more = code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;
            uint32_t least = more == 1 ? 0x80 : more == 2 ? 0x800 : 0x10000;
            if (code < 0xc0 || code > 0xf4)
                return false;
            for (code &= 0x3fu >> more; more > 0; more--) {
                if ((*at & 0xc0) != 0x80)
                    return false;
                code = code << 6 | (*at++ & 0x3f);
            }
            if (code < least || code > 0x10ffff || code >> 11 == 0x1b)
                return false;
        }
        const uintptr_t end = (uintptr_t)at, length = end - (uintptr_t)texts[i];
        ONNXCC_UNROLLED
        for (int j = 0; j < written; j++)
            if (end - spans[j][0] < spans[j][1] + length && spans[j][1] != 0)
                *overlaps = true;
    }
    return true;
}
