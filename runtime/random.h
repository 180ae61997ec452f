/* The parts of drawing random numbers that are not a formula of the position. */
#pragma once

#include "prelude.h"

enum { ONNXCC_TWISTER_WORDS = 624 };

/* The next word of MT19937. The state is renewed a word at a time, at `place`. */
ONNXCC_INLINE uint32_t onnxcc_twist(uint32_t *state, int *place) {
    int now = *place, next = (now + 1) % ONNXCC_TWISTER_WORDS;
    uint32_t word = (state[now] & 0x80000000u) | (state[next] & 0x7fffffffu);
    word = state[(now + 397) % ONNXCC_TWISTER_WORDS] ^ word >> 1 ^ (word & 1 ? 0x9908b0dfu : 0);
    state[now] = word;
    *place = next;
    word ^= word >> 11;
    word ^= word << 7 & 0x9d2c5680u;
    word ^= word << 15 & 0xefc60000u;
    return word ^ word >> 18;
}

/* Whether each of NumPy's uniform draws reaches a threshold. Inputs: the seed and the threshold. Outputs: the answers
   and scratch for the state. The size is the number of draws. */
ONNXCC_INLINE int onnxcc_twister_mask(ONNXCC_ROUTINE_PARAMETERS) {
    const double threshold = *(const double *)inputs[1];
    bool *mask = (bool *)outputs[0];
    uint32_t *state = (uint32_t *)outputs[1];
    int place = 0;
    state[0] = *(const uint32_t *)inputs[0];
    for (uint32_t i = 1; i < ONNXCC_TWISTER_WORDS; i++)
        state[i] = 1812433253u * (state[i - 1] ^ state[i - 1] >> 30) + i;
    for (ptrdiff_t i = 0; i < sizes[0]; i++) {
        uint64_t high = onnxcc_twist(state, &place) >> 5;
        mask[i] = (double)(high << 26 | onnxcc_twist(state, &place) >> 6) * 0x1p-53 >= threshold;
    }
    (void)heap;
    return ONNXCC_OK;
}

/* The class that each draw from [0, 1) falls in. Inputs: running sums of the classes' weights, and the draws. Sizes:
   rows, classes (at least one) and draws to a row. */
ONNXCC_INLINE int onnxcc_draw_classes(ONNXCC_ROUTINE_PARAMETERS) {
    const ptrdiff_t rows = sizes[0], classes = sizes[1], draws = sizes[2];
    for (ptrdiff_t i = 0; i < rows * draws; i++) {
        const double *sums = (const double *)inputs[0] + i / draws * classes;
        double point = ((const double *)inputs[1])[i] * sums[classes - 1];
        ptrdiff_t low = 0;
        for (ptrdiff_t high = classes - 1; low < high;) {
            ptrdiff_t middle = low + (high - low) / 2;
            if (point < sums[middle])
                high = middle;
            else
                low = middle + 1;
        }
        ((ptrdiff_t *)outputs[0])[i] = low;
    }
    (void)heap;
    return ONNXCC_OK;
}
