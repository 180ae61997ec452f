/* Calls what tl2cgen or lleaves compiled from a regression forest, with none of their Python or threads between. */
#include <stdint.h>

#ifdef FOR_LLEAVES
void forest_root(const float *table, float *scores, int32_t first_row, int32_t end_row);

void lleaves_predict(const float *table, float *scores, int rows, int features) {
    (void)features;
    forest_root(table, scores, 0, rows);
}
#else
/* tl2cgen takes one row of doubles, and quantizes it in place. */
void predict(double *row, int margin_only, double *sum);

void tl2cgen_predict(const float *table, float *scores, int rows, int features) {
    double values[features];
    for (int row = 0; row < rows; row++) {
        double sum = 0;
        for (int feature = 0; feature < features; feature++)
            values[feature] = *table++;
        predict(values, 0, &sum);
        scores[row] = (float)sum;
    }
}
#endif
