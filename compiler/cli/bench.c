/* onnxcc bench: the other end of templates/timing.c.in, and its report. */
#include "cli/bench.h"

#include "base/refusal.h"
#include "cli/board.h"
#include "cli/bench_counts.h"
#include "cli/dimensions.h"
#include "cli/draw.h"
#include "cli/profile.h"
#include "cli/reference.h"
#include "cli/wire.h"

#include <stdlib.h>

/* A model may turn some values down, such as a sample rate that it does not know. */
enum { DRAWS = 4 };
static const int percentiles[] = {0, 50, 90, 99};

typedef struct KernelTime {
    const Tensor *tensor;
    double steps, share;
} KernelTime;

typedef struct Timing {
    const Trial *trial;
    double seconds[G_N_ELEMENTS(percentiles)], median;
    int64_t calls;
    int kernel_count;
    KernelTime *kernels;
} Timing;

static TrialList seeded_trials(const Graph *graph, uint32_t seed) {
    g_autoptr(GRand) generator = g_rand_new_with_seed(seed);
    const Palette *palettes = palettes_for(graph);
    TrialList trials = {0};
    for (int round = 0; round < DRAWS; round++) {
        Trial *trial = trial_at(graph, usual_dimensions(graph));
        trial->label = "seeded";
        if (draw_inputs(trial, graph, palettes, round, generator))
            PUSH(trials, trial);
    }
    return trials;
}

static int smaller_first(const void *first, const void *second) {
    return (*(const double *)first > *(const double *)second) - (*(const double *)first < *(const double *)second);
}

static void read_latencies(FILE *file, Timing *timing) {
    int64_t calls = (int64_t)read_number(file), count = (int64_t)read_number(file);
    if (feof(file))
        refuse("the built program ended without writing its results");
    double *samples = NEW_ARRAY(double, count);
    for (int64_t i = 0; i < count; i++)
        samples[i] = (double)read_number(file) * 1e-9 / (double)calls;
    qsort(samples, (size_t)count, sizeof *samples, smaller_first);
    for (size_t i = 0; i < G_N_ELEMENTS(percentiles); i++)
        timing->seconds[i] = samples[count * percentiles[i] / 100];
    timing->median = samples[count / 2];
    timing->calls = calls * count;
}

static Timing read_timing(FILE *file, const Program *program, TrialList trials) {
    Timing timing = {.kernel_count = program->kernels.count, .kernels = NEW_ARRAY(KernelTime, program->kernels.count)};
    timing.trial = read_measured_trial(file, trials);
    for (int i = 0; i < timing.kernel_count; i++)
        timing.kernels[i] = (KernelTime){program->kernels.items[i], (double)read_number(file)};
    read_latencies(file, &timing);
    double ticks = 0;
    for (int i = 0; i < timing.kernel_count; i++)
        ticks += timing.kernels[i].share = (double)read_number(file);
    ticks += (double)read_number(file);
    for (int i = 0; i < timing.kernel_count; i++)
        timing.kernels[i].share /= MAX(ticks, 1);
    return timing;
}

/* Operations a second for a product, and otherwise the elements that it writes or reduces. */
static double rate_of(const Timing *timing, KernelTime kernel) {
    return kernel.steps * (kernel_multiplies(kernel.tensor) ? 2 : 1) / (kernel.share * timing->median);
}

static void print_table(const Timing *timing, const Graph *graph) {
    print_inputs(timing->trial, graph);
    printf("latency of %ld calls:", (long)timing->calls);
    for (size_t i = 0; i < G_N_ELEMENTS(percentiles); i++)
        printf("%s p%d %.3f us", i ? "," : "", percentiles[i], timing->seconds[i] * 1e6);
    printf("\n%10s %6s %15s", "us", "share", "rate");
    print_kernel_heading();
    int unseen = 0;
    for (int i = 0; i < timing->kernel_count; i++) {
        KernelTime kernel = timing->kernels[i];
        if (kernel.share == 0) {
            unseen++;
            continue;
        }
        printf("%10.3f %5.1f%% %7.1f %-7s", kernel.share * timing->median * 1e6, kernel.share * 100,
               rate_of(timing, kernel) * 1e-9, kernel_multiplies(kernel.tensor) ? "GFLOP/s" : "G/s");
        print_kernel(kernel.tensor);
    }
    if (unseen)
        printf("%d more took too little time to be seen\n", unseen);
}

static void print_document(const Timing *timing, const Graph *graph) {
    json_t *latency = json_object(), *kernels = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(percentiles); i++)
        json_object_set_new(latency, arena_format("p%d", percentiles[i]), json_amount(timing->seconds[i]));
    for (int i = 0; i < timing->kernel_count; i++) {
        KernelTime kernel = timing->kernels[i];
        json_t *entry = json_kernel(kernel.tensor, kernel.steps, kernel.share);
        json_object_set_new(entry, "seconds", json_amount(kernel.share * timing->median));
        json_object_set_new(entry, "rate", json_amount(rate_of(timing, kernel)));
        json_array_append_new(kernels, entry);
    }
    print_json(json_pack("{so sI so so}", "dimensions", json_dimensions(timing->trial->dimensions, graph), "calls",
                         (json_int_t)timing->calls, "seconds", latency, "kernels", kernels));
}

void bench_program(const Program *program, const VerifyOptions *options, bool as_json) {
    const Graph *graph = program->graph;
    const Variant *forced = options->variant ? variant_named(program->target, options->variant) : NULL;
    if (board_for(program->target))
        board_require_tools(options);
    Reference reference = {graph, options->reference};
    TrialList trials =
        options->data ? read_trials(&reference, options->data, options->seed) : seeded_trials(graph, options->seed);
    onnxruntime_close(&reference.runtime);
    if (board_for(program->target)) {
        report_counts(program, trials, options, as_json);
        return;
    }
    Harness harness = harness_prepare(program, trials, options);
    FILE *file = harness_execute(&harness, forced);
    Timing timing = read_timing(file, program, trials);
    harness_close(file);
    (as_json ? print_document : print_table)(&timing, graph);
}
