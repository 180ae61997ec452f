/* The probabilities of classes from those of their pairs, by the second method of Wu, Lin and Weng (2004). */
#pragma once

#include "prelude.h"

/* Minimises p'Qp over p that sum to 1, one coordinate at a time. The start and the loose test for the end are
   libsvm's, since they show in the third digit. `slopes` receives Qp. */
ONNXCC_INLINE void onnxcc_couple(ptrdiff_t count, const float *restrict q, float *restrict p, float *restrict slopes) {
    const float share = 1 / (float)count;
    for (ptrdiff_t i = 0; i < count; i++)
        p[i] = share;
    for (int sweep = 0; sweep < 100; sweep++) {
        float loss = 0, total = 1;
        bool goes_on = false;
        for (ptrdiff_t i = 0; i < count; i++) {
            float slope = 0;
            for (ptrdiff_t k = 0; k < count; k++)
                slope += q[i * count + k] * p[k];
            slopes[i] = slope;
            loss += p[i] * slope;
        }
        for (ptrdiff_t i = 0; i < count; i++)
            goes_on |= fabsf(slopes[i] - loss) >= 0.005f * share;
        if (!goes_on)
            return;
        for (ptrdiff_t i = 0; i < count; i++) {
            const float *row = q + i * count, step = (loss / total - slopes[i]) * (1 / row[i]);
            loss += step * (step * row[i] + 2 * slopes[i]);
            total += step;
            p[i] += step;
            for (ptrdiff_t k = i + 1; k < count; k++)
                slopes[k] += step * row[k];
        }
        for (ptrdiff_t i = 0; i < count; i++)
            p[i] /= total;
    }
}

/* Input: for each row, the chance that the first class of each pair beats the second. Outputs: the probabilities, and
   scratch for one more than `classes` rows of them. Sizes: rows and classes. */
ONNXCC_INLINE int onnxcc_couple_pairs(ONNXCC_ROUTINE_PARAMETERS) {
    const ptrdiff_t count = sizes[1];
    const float *chances = (const float *)inputs[0];
    float *q = (float *)outputs[1];
    for (ptrdiff_t row = 0; row < sizes[0]; row++) {
        for (ptrdiff_t i = 0; i < count; i++)
            q[i * count + i] = 0;
        for (ptrdiff_t i = 0; i < count; i++)
            for (ptrdiff_t k = i + 1; k < count; k++) {
                const float wins = *chances++, loses = 1 - wins;
                q[i * count + i] += loses * loses;
                q[k * count + k] += wins * wins;
                q[i * count + k] = q[k * count + i] = -wins * loses;
            }
        onnxcc_couple(count, q, (float *)outputs[0] + row * count, q + count * count);
    }
    (void)heap;
    return ONNXCC_OK;
}
