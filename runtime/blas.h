/* Products through a BLAS, for --blas. */
#pragma once

#include "prelude.h"

/* As cblas.h declares it, for a library with indices of 32 bits. */
void cblas_sgemm(int order, int transpose_a, int transpose_b, int rows, int columns, int depth, float alpha,
                 const float *a, int lead_a, const float *b, int lead_b, float beta, float *c, int lead_c);

/* C = A B, or C += A B. Sizes: rows, columns and depth, which each fit an int; then for A, B and C the step between
   rows and that between columns, of which one is 1; then whether to add. It is no routine of libonnxcc_rt.a, which
   must link without a BLAS. */
ONNXCC_INLINE int onnxcc_sgemm(const void *const *inputs, void *const *outputs, const ptrdiff_t *sizes,
                               const void *heap) {
    enum { ROW_MAJOR = 101, AS_IT_IS = 111, TRANSPOSED = 112 };
    const float *a = (const float *)inputs[0], *b = (const float *)inputs[1];
    float *c = (float *)outputs[0];
    const ptrdiff_t rows = sizes[0], columns = sizes[1], depth = sizes[2], *steps = sizes + 3, adds = sizes[9];
    const bool is_a_turned = steps[1] != 1 || steps[0] < depth, is_b_turned = steps[3] != 1 || steps[2] < columns;
    const ptrdiff_t lead_a = steps[is_a_turned], lead_b = steps[2 + is_b_turned], lead_c = steps[4];
    (void)heap;
    if (rows > 0 && columns > 0 && depth > 0 && (uint64_t)(lead_a | lead_b | lead_c) <= INT32_MAX) {
        cblas_sgemm(ROW_MAJOR, is_a_turned ? TRANSPOSED : AS_IT_IS, is_b_turned ? TRANSPOSED : AS_IT_IS, (int)rows,
                    (int)columns, (int)depth, 1.0f, a, (int)lead_a, b, (int)lead_b, adds ? 1.0f : 0.0f, c, (int)lead_c);
        return ONNXCC_OK;
    }
    /* The library cannot be told of steps past an int, and complains of those of an empty matrix. */
    for (ptrdiff_t i = 0; i < rows; i++)
        for (ptrdiff_t j = 0; j < columns; j++) {
            float total = adds ? c[i * lead_c + j] : 0.0f;
            for (ptrdiff_t k = 0; k < depth; k++)
                total += a[i * steps[0] + k * steps[1]] * b[k * steps[2] + j * steps[3]];
            c[i * lead_c + j] = total;
        }
    return ONNXCC_OK;
}
