/* A change of extents, as Resize and Upsample describe it. */
#pragma once

#include "ops/filter.h"

typedef enum Transform {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL,
    TF_CROP
} Transform;

/* The last is that of the versions without nearest_mode: down when enlarging, and up when shrinking. */
typedef enum Rounding { PREFER_FLOOR, PREFER_CEIL, ROUND_DOWN, ROUND_UP, ROUND_BY_SCALE } Rounding;

/* What happens along one axis. */
typedef struct Stretch {
    Expression *from, *to; /* extents */
    Expression *scale;
    Expression *start, *end; /* of the crop, as shares of the axis */
} Stretch;

typedef struct Resize {
    Node *node;
    Type real; /* of coordinates and weights */
    Filter filter;
    Transform transform;
    Rounding rounding;
    double slope, extrapolation;
    bool is_antialiased, excludes_outside;
    int axis_count, axes[MAXIMUM_RANK]; /* that the scales, sizes and crop refer to */
    Stretch stretches[MAXIMUM_RANK];
} Resize;

/* Sets the node's output to its first input, resampled. */
void output_resized(const Resize *resize);
