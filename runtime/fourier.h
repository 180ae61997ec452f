/* The Fourier transform of any length in O(n log n) steps. Bluestein's method turns it into a convolution with a chirp,
   which transforms of a power of two carry out. A complex number is two reals in a row. */
#pragma once

#include "prelude.h"
#ifndef ONNXCC_PRECISION
#define ONNXCC_PRECISION double
#endif

/* `turn` is 1, or -1 for the conjugate of b. The product may take the place of a. */
ONNXCC_INLINE void onnxcc_real_complex_product(ONNXCC_PRECISION *product, const ONNXCC_PRECISION *a,
                                               const ONNXCC_PRECISION *b, ONNXCC_PRECISION turn) {
    ONNXCC_PRECISION real = a[0] * b[0] - turn * a[1] * b[1];
    product[1] = a[1] * b[0] + turn * a[0] * b[1];
    product[0] = real;
}

ONNXCC_INLINE void onnxcc_real_butterfly(ONNXCC_PRECISION *low, ONNXCC_PRECISION *high) {
    for (int part = 0; part < 2; part++) {
        ONNXCC_PRECISION difference = low[part] - high[part];
        low[part] += high[part];
        high[part] = difference;
    }
}

/* Forwards it leaves the bins in bit-reversed order, and backwards it takes them so, without dividing by the size. */
ONNXCC_INLINE void onnxcc_real_halving_transform(ONNXCC_PRECISION *values, const ONNXCC_PRECISION *roots,
                                                 ptrdiff_t size, bool backwards) {
    for (ptrdiff_t pass = 1; pass < size; pass *= 2) {
        ptrdiff_t half = backwards ? pass : size / 2 / pass, blocks = size / 2 / half;
        for (ptrdiff_t block = 0; block < blocks; block++)
            for (ptrdiff_t i = 0; i < half; i++) {
                ONNXCC_PRECISION *low = values + 4 * block * half + 2 * i, *high = low + 2 * half;
                if (backwards)
                    onnxcc_real_complex_product(high, high, roots + 2 * i * blocks, -1);
                onnxcc_real_butterfly(low, high);
                if (!backwards)
                    onnxcc_real_complex_product(high, high, roots + 2 * i * blocks, 1);
            }
    }
}

ONNXCC_INLINE void onnxcc_real_unit_root(ONNXCC_PRECISION *root, int64_t half_turns, int64_t divisor) {
    ONNXCC_PRECISION angle =
        (ONNXCC_PRECISION)3.141592653589793 * (ONNXCC_PRECISION)half_turns / (ONNXCC_PRECISION)divisor;
    bool is_single = sizeof angle == sizeof(float);
    root[0] = is_single ? (ONNXCC_PRECISION)cosf((float)angle) : (ONNXCC_PRECISION)cos((double)angle);
    root[1] = is_single ? (ONNXCC_PRECISION)sinf((float)angle) : (ONNXCC_PRECISION)sin((double)angle);
}

/* Sizes: the rows, their length, how many bins are wanted, and the sign of the exponent. Input: the rows. Outputs:
   their bins, and scratch memory of 22 reals for each element of a row. */
ONNXCC_INLINE int onnxcc_real_fourier_transform(ONNXCC_ROUTINE_PARAMETERS) {
    ptrdiff_t rows = sizes[0], length = sizes[1], bins = sizes[2], size = 1;
    (void)heap;
    if (rows == 0 || length == 0)
        return ONNXCC_OK;
    while (size < 2 * length - 1)
        size *= 2;
    ONNXCC_PRECISION *work = (ONNXCC_PRECISION *)outputs[1], *filter = work + 2 * size, *roots = filter + 2 * size,
                     *chirp = roots + size;
    for (ptrdiff_t i = 0; i < size / 2; i++)
        onnxcc_real_unit_root(roots + 2 * i, -2 * (int64_t)i, size);
    memset(filter, 0, 2 * (size_t)size * sizeof *filter);
    for (ptrdiff_t i = 0; i < length; i++) {
        ptrdiff_t mirrored = (size - i) % size;
        onnxcc_real_unit_root(chirp + 2 * i, sizes[3] * ((int64_t)i * i % (2 * (int64_t)length)), length);
        filter[2 * i] = filter[2 * mirrored] = chirp[2 * i] / (ONNXCC_PRECISION)size;
        filter[2 * i + 1] = filter[2 * mirrored + 1] = -chirp[2 * i + 1] / (ONNXCC_PRECISION)size;
    }
    onnxcc_real_halving_transform(filter, roots, size, false);
    for (ptrdiff_t row = 0; row < rows; row++) {
        const ONNXCC_PRECISION *signal = (const ONNXCC_PRECISION *)inputs[0] + 2 * row * length;
        ONNXCC_PRECISION *spectrum = (ONNXCC_PRECISION *)outputs[0] + 2 * row * bins;
        memset(work, 0, 2 * (size_t)size * sizeof *work);
        for (ptrdiff_t i = 0; i < length; i++)
            onnxcc_real_complex_product(work + 2 * i, signal + 2 * i, chirp + 2 * i, 1);
        onnxcc_real_halving_transform(work, roots, size, false);
        for (ptrdiff_t i = 0; i < size; i++)
            onnxcc_real_complex_product(work + 2 * i, work + 2 * i, filter + 2 * i, 1);
        onnxcc_real_halving_transform(work, roots, size, true);
        for (ptrdiff_t i = 0; i < bins; i++)
            onnxcc_real_complex_product(spectrum + 2 * i, work + 2 * i, chirp + 2 * i, 1);
    }
    return ONNXCC_OK;
}
