/* What vectors of integers need beyond the primitives of whichever vector_*.h was included before. An instruction set
   that has something quicker defines the name as a macro. */
#pragma once

#define vector_int_swap(a, distance) vector_int_bits(vector_swap(vector_of_bits(a), distance))
#define vector_uint8_store(to, a) vector_int8_store(to, a)
#ifndef vector_int_load_part
#define vector_int_load_part(from, count) vector_int_bits(vector_load_part((const float *)(const void *)(from), count))
#define vector_int_store_part(to, count, a) vector_store_part((float *)(void *)(to), count, vector_of_bits(a))
#endif

VECTOR_INLINE int32_t vector_int_first(vector_int a) {
    int32_t first;
    memcpy(&first, &a, sizeof first);
    return first;
}

VECTOR_INLINE vector_int vector_int_counting(vector_int first, vector_int step) {
    static const int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vector_int_add(first, vector_int_multiply(vector_int_load(numbers), step));
}

#ifndef VECTOR_ROUNDS_TWICE
/* The product is rounded once, where the sum of the two has no fraction left. */
VECTOR_INLINE vector_int vector_int_requantize_near(vector_int sum, vector_float scale) {
    vector_float whole = vector_splat(0x1.8p23f);
    return vector_int_subtract(vector_int_bits(vector_multiply_add(vector_of_int(sum), scale, whole)),
                               vector_int_bits(whole));
}
#endif

#ifndef VECTOR_MULTIPLIES_HALVES
VECTOR_INLINE vector_int vector_int_multiply_add_halves(vector_int a, vector_int b, vector_int total) {
    return vector_int_add(vector_int_multiply(a, b), total);
}
#endif

#ifndef vector_stacked
VECTOR_INLINE vector_int vector_stacked(vector_int below, const uint8_t *from, int place) {
    return vector_int_or(below, vector_int_shift_left(vector_uint8_load(from), 8 * place));
}
#endif

#ifndef vector_uint8_store_saturated
VECTOR_INLINE void vector_uint8_store_saturated(uint8_t *to, vector_int a) {
    vector_int8_store(to, vector_int_minimum(a, vector_int_splat(UINT8_MAX)));
}
#endif

#ifndef VECTOR_LOOKS_UP
VECTOR_INLINE vector_int vector_uint8_look_up(const uint8_t *table, vector_int places) {
    int32_t lanes[VECTOR_LANES];
    vector_int_store(lanes, places);
    ONNXCC_UNROLLED for (int i = 0; i < VECTOR_LANES; i++) lanes[i] = table[lanes[i] & UINT8_MAX];
    return vector_int_load(lanes);
}
#endif

VECTOR_INLINE vector_int vector_int8_look_up(const int8_t *table, vector_int places) {
    return vector_int_shift_signed(vector_int_shift_left(vector_uint8_look_up((const uint8_t *)table, places), 24), 24);
}

VECTOR_INLINE vector_int vector_word(const void *from) {
    int32_t word;
    memcpy(&word, from, sizeof word);
    return vector_int_splat(word);
}

VECTOR_INLINE vector_int vector_words(const void *from) { return vector_int_load((const int32_t *)from); }

#ifndef vector_int8_load_part
VECTOR_INLINE vector_int vector_int8_load_part(const int8_t *from, ptrdiff_t count) {
    int8_t lanes[VECTOR_LANES] = {0};
    return vector_int8_load((const int8_t *)memcpy(lanes, from, (size_t)count));
}
#endif

#ifndef vector_uint8_load_part
VECTOR_INLINE vector_int vector_uint8_load_part(const uint8_t *from, ptrdiff_t count) {
    uint8_t lanes[VECTOR_LANES] = {0};
    return vector_uint8_load((const uint8_t *)memcpy(lanes, from, (size_t)count));
}
#endif

#ifndef vector_int8_store_part
VECTOR_INLINE void vector_int8_store_part(void *to, ptrdiff_t count, vector_int a) {
    int8_t lanes[VECTOR_LANES];
    vector_int8_store(lanes, a);
    memcpy(to, lanes, (size_t)count);
}
#endif

VECTOR_INLINE void vector_uint8_store_part(uint8_t *to, ptrdiff_t count, vector_int a) {
    vector_int8_store_part(to, count, a);
}
