/* Determinants, by Gaussian elimination with partial pivoting. */
#pragma once

#include "prelude.h"
#ifndef ONNXCC_PRECISION
#define ONNXCC_PRECISION double
#endif

ONNXCC_INLINE ONNXCC_PRECISION onnxcc_real_magnitude(ONNXCC_PRECISION value) { return value < 0 ? -value : value; }

/* Overwrites the matrix. */
ONNXCC_INLINE ONNXCC_PRECISION onnxcc_real_eliminate(ONNXCC_PRECISION *matrix, ptrdiff_t order) {
    ONNXCC_PRECISION determinant = 1;
    for (ptrdiff_t k = 0; k < order; k++) {
        ONNXCC_PRECISION *top = matrix + k * order, *pivot = top;
        for (ptrdiff_t i = k + 1; i < order; i++)
            if (!(onnxcc_real_magnitude(matrix[i * order + k]) <= onnxcc_real_magnitude(pivot[k])))
                pivot = matrix + i * order;
        for (ptrdiff_t j = k; j < order; j++) {
            ONNXCC_PRECISION moved = top[j];
            top[j] = pivot[j];
            pivot[j] = moved;
        }
        determinant *= pivot == top ? top[k] : -top[k];
        for (ptrdiff_t i = k + 1; i < order && top[k] != 0; i++) {
            ONNXCC_PRECISION *row = matrix + i * order, factor = row[k] / top[k];
            for (ptrdiff_t j = k + 1; j < order; j++)
                row[j] -= factor * top[j];
        }
    }
    return determinant;
}

/* Sizes: the number of matrices, and their order. Input: the matrices. Outputs: the results, and room for one matrix.
 */
ONNXCC_INLINE int onnxcc_real_determinants(ONNXCC_ROUTINE_PARAMETERS) {
    ptrdiff_t area = sizes[1] * sizes[1];
    ONNXCC_PRECISION *results = (ONNXCC_PRECISION *)outputs[0], *matrix = (ONNXCC_PRECISION *)outputs[1];
    (void)heap;
    for (ptrdiff_t i = 0; i < sizes[0]; i++) {
        for (ptrdiff_t j = 0; j < area; j++)
            matrix[j] = ((const ONNXCC_PRECISION *)inputs[0])[i * area + j];
        results[i] = onnxcc_real_eliminate(matrix, sizes[1]);
    }
    return ONNXCC_OK;
}
