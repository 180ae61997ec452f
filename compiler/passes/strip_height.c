/* Short strips keep a group's tensors in a nearer cache. Tall ones read its weights less often and fill more tiles. */
#include "passes/strip_height.h"

#include "ir/bounds.h"
#include "ir/work.h"

#include <math.h>

/* A line that leaves a cache is written back, read again, and fetched before it is overwritten. */
static const double moves_per_line = 3;
/* What a step wastes in each kernel: cycles to start it, and rows of a product's last tile. */
static const double kernel_cycles = 40, wasted_rows = 1.5;
enum { MOST_STEPS_TRIED = 4096, FETCHED_WEIGHTS = 256 << 10 };
/* So many uses of each weight hide the time that it takes to fetch. */
enum { LEAST_USES_PER_ITEM = 32 };

typedef struct Load {
    double bytes_per_row, fixed_bytes; /* that a step touches */
    double inner_bytes;                /* of the tensors that need not leave the cache */
    double weight_bytes, step_cycles;
    double terms; /* that use those weights, for one item */
    double items; /* of the batch, if they take turns */
} Load;

static Load load_of(const Group *group, const Strip *strips, const Target *target) {
    Load load = {.items = group->by_batch ? (double)MAX(1, typical_value(group->sink->shape.at[0])) : 1};
    for (int i = 0; i < group->members.count; i++) {
        Tensor *member = group->members.items[i];
        Strip strip = strips[i];
        double bytes = member->host && i ? 0 : (double)typical_bytes(member) / load.items;
        double row = bytes / (double)MAX(1, typical_value(member->shape.at[strip.axis]));
        double kept = row * (double)(strip.high - strip.low + 1 - strip.scale), weights = term_weight_bytes(member);
        load.bytes_per_row += row * (double)strip.scale;
        load.fixed_bytes += kept;
        load.inner_bytes += i ? bytes : 0;
        load.weight_bytes += weights;
        load.terms += weights > 0 ? typical_steps(member) / load.items : 0;
        load.step_cycles += kernel_cycles + kept / NEAR_BANDWIDTH * moves_per_line +
                            wasted_rows * weights / sizeof(float) / (2 * target->variants[0]->lanes);
    }
    return load;
}

/* The share of so many bytes that a cache loses between two uses. */
static double missed(double bytes, int64_t cache) { return CLAMP(bytes / (0.7 * (double)cache) - 1, 0, 1); }

static double cycles_at(Load load, const Target *target, double rows, double steps) {
    double window = load.fixed_bytes + rows * load.bytes_per_row, moved = load.inner_bytes * moves_per_line;
    double weights = load.weight_bytes * (missed(window + load.weight_bytes, target->second_cache) / FAR_BANDWIDTH +
                                          missed(window + load.weight_bytes, target->first_cache) / NEAR_BANDWIDTH);
    return steps * load.step_cycles + (steps - 1 / load.items) * weights +
           moved * missed(window + MIN(load.weight_bytes, FETCHED_WEIGHTS), target->second_cache) / FAR_BANDWIDTH / 2 +
           moved * missed(window, target->first_cache) / NEAR_BANDWIDTH;
}

int64_t choose_strip_height(const Group *group, const Strip *strips, const Target *target, int threads) {
    Load load = load_of(group, strips, target);
    Expression *extent = ceiling_divide(group->sink->shape.at[strips[0].axis], integer(strips[0].scale));
    int64_t height = MAX(1, typical_value(extent)), best = 0;
    /* Each thread of a group reads all of its weights, which sets the pace if the rows turn out to be few. */
    if (threads > 1 && !is_constant(extent) && target->goal == GOAL_SPEED &&
        load.weight_bytes > (double)target->second_cache / 2)
        return 0;
    /* Separate kernels take all rows of all items at once. */
    Load whole = load;
    whole.bytes_per_row *= load.items;
    double least = cycles_at(whole, target, (double)height, 1 / load.items);
    /* Where the height is open, or RAM matters most, the workspace should stop growing. Otherwise separate kernels are
       a single step, unless a batch gains by sharing their weights or threads by cutting them. */
    bool shares_weights =
        group->by_batch && (load.items > 1 || load.terms < LEAST_USES_PER_ITEM * load.weight_bytes / sizeof(float));
    if (!is_constant(extent) || target->goal == GOAL_SIZE || (!shares_weights && threads <= 1))
        least = INFINITY;
    for (int64_t parts = 1; parts <= MIN(height + group->lead, MOST_STEPS_TRIED); parts++) {
        int64_t rows = (height + group->lead + parts - 1) / parts, steps = (height + group->lead + rows - 1) / rows;
        double cycles = cycles_at(load, target, (double)rows, (double)steps);
        if (cycles < least * 0.99) {
            least = cycles;
            best = rows;
        }
    }
    /* An open extent may be far larger than is typical, and then each step should read its weights for many rows. */
    if (!is_constant(extent) && best >= height)
        best = (int64_t)MIN((double)extent->maximum + (double)group->lead,
                            MAX((double)best, (double)target->second_cache / load.bytes_per_row));
    return best;
}
