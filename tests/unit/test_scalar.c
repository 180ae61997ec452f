/* The scalar runtime against the C library's arithmetic in a wider type. */
#include "runtime/scalar.h"
#include "suite.h"

#include <glib.h>

#include <glib.h>

/* IEEE 754's definition of a positive, finite binary16 number. */
static double float16_value(int bits) {
    return bits < 0x400 ? ldexp(bits, -24) : ldexp(0x400 + bits % 0x400, bits / 0x400 - 25);
}

START_TEST(float16_rounds_to_nearest_with_ties_to_even) {
    int wrong = 0;
    for (int bits = 0; bits < 0x7c00; bits++) {
        float value = (float)float16_value(bits), tie = (float)((float16_value(bits) + float16_value(bits + 1)) / 2);
        wrong += onnxcc_widen_float16((uint16_t)bits) != value || onnxcc_narrow_float16(-value) != (bits | 0x8000) ||
                 onnxcc_narrow_float16(nextafterf(tie, 0)) != bits || onnxcc_narrow_float16(tie) != bits + bits % 2 ||
                 onnxcc_narrow_float16(nextafterf(tie, INFINITY)) != bits + 1;
    }
    ck_assert_int_eq(wrong, 0);
    ck_assert(isnan(onnxcc_widen_float16(onnxcc_narrow_float16(NAN))));
    ck_assert(isinf(onnxcc_widen_float16(onnxcc_narrow_float16(1e9f))));
}
END_TEST

START_TEST(requantizing_rounds_once) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int wrong = 0;
    for (int i = 0; i < 200000; i++) {
        int32_t sum = (int32_t)g_rand_int(random) >> g_rand_int_range(random, 0, 32);
        double mantissa = i % 2 ? g_rand_double_range(random, -1, 1) : 1;
        float scale = (float)ldexp(mantissa, g_rand_int_range(random, -45, 35));
        /* The product has 55 bits, which long double holds exactly. */
        long double exact = nearbyintl((long double)sum * scale);
        wrong += onnxcc_requantize(sum, scale) != (int32_t)CLAMP(exact, INT32_MIN, INT32_MAX);
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

START_TEST(divisions_that_would_trap_are_defined) {
    ck_assert_int_eq(onnxcc_divide(7, 0), 0);
    ck_assert_int_eq(onnxcc_divide(INT64_MIN, -1), INT64_MIN);
    ck_assert_int_eq(onnxcc_modulo(INT64_MIN, -1), 0);
}
END_TEST

START_TEST(checked_arithmetic_notices_overflow) {
    bool fits = true;
    ck_assert_int_eq(onnxcc_checked_add(onnxcc_checked_multiply(INT32_MAX, -4, &fits), 1, &fits), INT32_MAX * -4LL + 1);
    ck_assert(fits);
    onnxcc_checked_multiply(PTRDIFF_MAX / 2, 3, &fits);
    ck_assert(!fits);
    fits = true;
    onnxcc_checked_add(PTRDIFF_MAX / 2, PTRDIFF_MAX / 2, &fits);
    ck_assert(!fits);
}
END_TEST

START_TEST(sorted_spans_overlap_where_they_share_a_byte) {
    enum { MOST = 24, BYTES = 400, LONGEST = 5, ROUNDS = 4000 };
    int overlapping = 0;
    g_autoptr(GRand) draw = g_rand_new_with_seed(0);
    for (int round = 0; round < ROUNDS; round++) {
        uintptr_t spans[MOST][2] = {{0}};
        bool is_written[BYTES + LONGEST] = {0}, overlaps = false;
        int count = g_rand_int_range(draw, 1, MOST), written = g_rand_int_range(draw, 0, count + 1), order[MOST];
        for (int i = 0; i < count; i++) {
            spans[i][0] = (uintptr_t)g_rand_int_range(draw, 0, BYTES);
            spans[i][1] = (uintptr_t)g_rand_int_range(draw, 0, LONGEST);
            for (uintptr_t at = spans[i][0]; at < spans[i][0] + spans[i][1]; at++) {
                overlaps |= is_written[at];
                is_written[at] |= i < written;
            }
        }
        ck_assert_int_eq(onnxcc_many_overlap((const uintptr_t(*)[2])spans, written, count, order), overlaps);
        overlapping += overlaps;
    }
    ck_assert(overlapping > ROUNDS / 10 && overlapping < ROUNDS / 10 * 9);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, sorted_spans_overlap_where_they_share_a_byte);
    tcase_add_test(tests, float16_rounds_to_nearest_with_ties_to_even);
    tcase_add_test(tests, requantizing_rounds_once);
    tcase_add_test(tests, divisions_that_would_trap_are_defined);
    tcase_add_test(tests, checked_arithmetic_notices_overflow);
}
