/* A product that slides a filter over its data, and how Winograd's algorithm would compute it. */
#pragma once

#include "passes/passes.h"

enum { MOST_SLIDES = 2 };

/* The data is read at `axis + tap * dilation + offset` in one place, and neither axis matters to it elsewhere. */
typedef struct Slide {
    int place, axis, tap; /* in the data, the result and the reduction */
    int taps, dilation;
    Expression *offset;
    int points;
} Slide;

typedef struct Convolution {
    Tensor *tensor;
    Expression *data, *weight;
    int channel_place; /* of the data: the axis that its transform is vectorised along */
    int count;
    Slide slides[MOST_SLIDES];
} Convolution;

static inline int results_of(Slide slide) { return slide.points - slide.taps + 1; }
static inline Blocking blocks_of(Slide slide) { return (Blocking){results_of(slide), slide.dilation}; }
/* The extents of the transformed data, before those of the points. */
Tuple transformed_extents(const Convolution *convolution);
/* Sets the points of the slides that are worth transforming, and drops the others. */
void plan_winograd(Convolution *convolution, const Target *target, bool has_cold_weights);
