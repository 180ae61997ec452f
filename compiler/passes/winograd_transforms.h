/* Winograd's minimal filtering along one axis. Data and filter are evaluated at `points` points, multiplied there, and
   interpolated to `points - taps + 1` results. The points are 0, pairs of opposite values, and infinity. */
#pragma once

#include "ir/expression.h"

enum { MOST_POINTS = 8 };

/* `points` is 4, 6 or 8. Each turns values[i] into the transform's formula for position i. */
void transform_data(int points, Expression **values);
void transform_products(int points, int results, Expression **values);
/* From floats of shape [outer, taps, inner] to new ones of shape [outer, points, inner]. */
float *transform_filter(int points, int taps, const float *filter, int64_t outer, int64_t inner);
