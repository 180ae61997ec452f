/* onnxcc bench: the other end of templates/timing.c.in, and its report. */
#include "cli/bench.h"

#include "base/refusal.h"
#include "base/text.h"
#include "cli/dimensions.h"
#include "cli/draw.h"
#include "cli/harness.h"
#include "cli/json.h"
#include "cli/reference.h"
#include "cli/wire.h"
#include "ir/layout.h"
#include "ir/tensor.h"

#include <stdlib.h>

/* A model may turn some values down, such as a sample rate that it does not know. */
enum { DRAWS = 4, NODES_SHOWN = 3 };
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
    uint64_t status = STATUS_SHAPE;
    for (int i = 0; i < trials.count && !timing.trial; i++)
        if ((status = read_number(file)) == STATUS_OK)
            timing.trial = trials.items[i];
    if (!timing.trial)
        refuse("the model accepted none of the inputs (%s); give real ones with --data, or sizes with --dim or --shape",
               status_info[status % STATUS_COUNT].text);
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

static bool multiplies(const Tensor *tensor) { return is_contraction(tensor) && !tensor->shortcut; }

static const char *kind_of(const Tensor *tensor) {
    if (has_blocks(tensor))
        return "transform";
    return multiplies(tensor)               ? "product"
           : tensor->kind == TENSOR_PAD     ? "margins"
           : tensor->kind == TENSOR_SCATTER ? "scatter"
           : tensor->kind == TENSOR_CALL    ? "routine"
           : is_map(tensor)                 ? "map"
                                            : "reduction";
}

/* Operations a second for a product, and otherwise the elements that it writes or reduces. */
static double rate_of(const Timing *timing, KernelTime kernel) {
    return kernel.steps * (multiplies(kernel.tensor) ? 2 : 1) / (kernel.share * timing->median);
}

static void print_table(const Timing *timing, const Graph *graph) {
    const char *sizes = dimensions_text(graph, timing->trial->dimensions);
    printf("inputs: %s%s%s\nlatency of %ld calls:", timing->trial->label, *sizes ? ", " : "", sizes,
           (long)timing->calls);
    for (size_t i = 0; i < G_N_ELEMENTS(percentiles); i++)
        printf("%s p%d %.3f us", i ? "," : "", percentiles[i], timing->seconds[i] * 1e6);
    printf("\n%10s %6s %15s  %-9s  %-24s %s\n", "us", "share", "rate", "kind", "result", "nodes");
    int unseen = 0;
    for (int i = 0; i < timing->kernel_count; i++) {
        KernelTime kernel = timing->kernels[i];
        if (kernel.share == 0) {
            unseen++;
            continue;
        }
        printf("%10.3f %5.1f%% %7.1f %-7s  %-9s  %-24s", kernel.share * timing->median * 1e6, kernel.share * 100,
               rate_of(timing, kernel) * 1e-9, multiplies(kernel.tensor) ? "GFLOP/s" : "G/s", kind_of(kernel.tensor),
               text_printable(tuple_text(kernel.tensor->shape)));
        TextList nodes = kernel.tensor->origins;
        for (int node = 0; node < MIN(nodes.count, NODES_SHOWN); node++)
            printf("%s%s", node ? ", " : " ", text_printable(nodes.items[node]));
        puts(nodes.count > NODES_SHOWN ? arena_format(" and %d more", nodes.count - NODES_SHOWN) : "");
    }
    if (unseen)
        printf("%d more took too little time to be seen\n", unseen);
}

static void print_document(const Timing *timing, const Graph *graph) {
    json_t *latency = json_object(), *sizes = json_object(), *kernels = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(percentiles); i++)
        json_object_set_new(latency, arena_format("p%d", percentiles[i]), json_amount(timing->seconds[i]));
    for (int i = 0; i < graph->dimensions.count; i++)
        json_object_set_new(sizes, text_printable(graph->dimensions.items[i]->name),
                            json_integer(timing->trial->dimensions[i]));
    for (int i = 0; i < timing->kernel_count; i++) {
        KernelTime kernel = timing->kernels[i];
        json_t *nodes = json_array();
        FOR_EACH (const char, node, kernel.tensor->origins)
            json_array_append_new(nodes, json_text(node));
        json_array_append_new(
            kernels, json_pack("{ss so so so so so so}", "kind", kind_of(kernel.tensor), "result",
                               json_text(tuple_text(kernel.tensor->shape)), "nodes", nodes, "steps",
                               json_amount(kernel.steps), "seconds", json_amount(kernel.share * timing->median),
                               "share", json_amount(kernel.share), "rate", json_amount(rate_of(timing, kernel))));
    }
    print_json(json_pack("{so sI so so}", "dimensions", sizes, "calls", (json_int_t)timing->calls, "seconds", latency,
                         "kernels", kernels));
}

void bench_program(const Program *program, const VerifyOptions *options, bool as_json) {
    const Graph *graph = program->graph;
    const Variant *forced = options->variant ? variant_named(program->target, options->variant) : NULL;
    Reference reference = {graph, options->reference};
    TrialList trials =
        options->data ? read_trials(&reference, options->data, options->seed) : seeded_trials(graph, options->seed);
    onnxruntime_close(&reference.runtime);
    Harness harness = harness_prepare(program, trials, options);
    FILE *file = harness_execute(&harness, forced);
    Timing timing = read_timing(file, program, trials);
    fclose(file);
    (as_json ? print_document : print_table)(&timing, graph);
}
