/* Winograd's algorithm trades multiplications for two transforms and larger weights. This weighs the trade in cycles.
 */
#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/work.h"
#include "passes/winograd.h"
#include "passes/winograd_transforms.h"

#include <math.h>

/* Cycles for each transformed vector, by the number of axes: its arithmetic, and a store and a load. */
static const double transform_cycles[MOST_SLIDES + 1] = {0, 2.0, 3.2};
/* A tile spends as long on starting and storing as on this many terms. */
static const double tile_overhead = 4;
/* Bytes a cycle of weights that are fetched ahead, from beyond the second cache. */
static const double streamed_bandwidth = 8;
/* More code and more memory have to earn their place. */
static const double least_gain = 1.1;
/* With more points than this along each of two axes, the rounding errors would come near the tolerance. */
enum { MOST_PLANAR_POINTS = 6, FEWEST_POINTS = 4 };

static double vectors_in(Tuple shape, int along, int lanes) {
    return typical_count(tuple_with(shape, along, ceiling_divide(shape.at[along], integer(lanes))));
}

static double cycles_of(const Convolution *convolution, const Target *target, bool has_cold_weights) {
    const Tensor *tensor = convolution->tensor;
    int lanes = target->variants[0]->lanes, along = innermost_axis(tensor);
    double depth = typical_count(tensor->reduction), points = 1;
    Tuple tiles = tensor->shape, extents = transformed_extents(convolution);
    int sliding = sliding_taps(tensor);
    for (int i = 0; i < convolution->count; i++) {
        Slide slide = convolution->slides[i];
        tiles.at[slide.axis] = extents.at[slide.place];
        sliding = sliding == slide.tap ? -1 : sliding;
        depth /= slide.taps;
        points *= slide.points;
    }
    double products = points * vectors_in(tiles, along, lanes);
    double data = points * vectors_in(extents, convolution->channel_place, lanes);
    /* With one vector of columns every multiplication needs a load of its own, unless the taps share them. Some
       processors hide that load and others do not, so this lies between the two. */
    double per_term = columns_per_element(tensor) > lanes ? 0.5
                      : sliding >= 0                      ? 0.57
                                                          : MAX(0.57, 0.8 / target->variants[0]->loads_per_cycle);
    double arithmetic = products * (depth + tile_overhead) * per_term;
    double weight_bytes = points * depth * (double)typical_value(tensor->shape.at[along]) * sizeof(float);
    bool is_cold = has_cold_weights || weight_bytes > (double)target->second_cache / 2;
    double reading = weight_bytes / (is_cold ? streamed_bandwidth : NEAR_BANDWIDTH);
    return MAX(arithmetic, reading) + 0.3 * MIN(arithmetic, reading) +
           (products + data) * transform_cycles[convolution->count];
}

void plan_winograd(Convolution *convolution, const Target *target, bool has_cold_weights) {
    Convolution found = *convolution;
    convolution->count = 0;
    double least = cycles_of(convolution, target, has_cold_weights) / least_gain;
    for (int first = 0; first <= MOST_POINTS; first += 2)
        for (int second = 0; second <= (found.count > 1 ? MOST_POINTS : 0); second += 2) {
            Convolution trial = found;
            trial.count = 0;
            for (int i = 0; i < found.count; i++) {
                Slide slide = found.slides[i];
                slide.points = i ? second : first;
                if (slide.points >= FEWEST_POINTS && results_of(slide) >= 2)
                    trial.slides[trial.count++] = slide;
            }
            if (!trial.count || (trial.count > 1 && MAX(first, second) > MOST_PLANAR_POINTS))
                continue;
            double cycles = cycles_of(&trial, target, has_cold_weights);
            if (cycles < least) {
                least = cycles;
                *convolution = trial;
            }
        }
}
