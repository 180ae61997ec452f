/* The other end of templates/counting.c.in. Probes disturb the code around them, so the figures for the whole model
   come from a second compilation that has none. */
#include "cli/bench_counts.h"

#include "cli/board.h"
#include "cli/pipeline.h"
#include "cli/profile.h"
#include "cli/wire.h"
#include "import/import.h"

#include <inttypes.h>

typedef struct KernelCount {
    const Tensor *tensor;
    int64_t steps, instructions;
} KernelCount;

typedef struct Counts {
    Harness harness;
    const Trial *trial;
    LIST(KernelCount *) kernels;
    int64_t instructions, stack;
} Counts;

typedef struct Report {
    Counts whole, probed;
    Footprint footprint;
    int64_t workspace;
} Report;

static Counts count(const Program *program, TrialList trials, const VerifyOptions *options) {
    Counts counts = {harness_prepare(program, trials, options)};
    FILE *file = harness_execute(&counts.harness, NULL);
    counts.trial = read_measured_trial(file, trials);
    FOR_EACH (Tensor, tensor, program->kernels) {
        KernelCount kernel = {tensor, (int64_t)read_number(file)};
        counts.instructions += kernel.instructions = (int64_t)read_number(file);
        PUSH(counts.kernels, arena_copy(&kernel, sizeof kernel));
    }
    counts.instructions += (int64_t)read_number(file);
    counts.stack = (int64_t)read_number(file);
    harness_close(file);
    return counts;
}

static double share_of(const Report *report, const KernelCount *kernel) {
    return (double)kernel->instructions / (double)report->probed.instructions;
}

static void print_table(const Report *report, const Graph *graph) {
    print_inputs(report->whole.trial, graph);
    printf("instructions: %" PRId64 " a call on QEMU's %s (instructions are not cycles)\n"
           "bytes: %" PRId64 " code, %" PRId64 " constants, %" PRId64 " workspace, %" PRId64 " stack\n",
           report->whole.instructions, board_name(report->whole.harness.board), report->footprint.code,
           report->footprint.constants, report->workspace, report->whole.stack);
    printf("%12s %6s %12s", "instructions", "share", "each");
    print_kernel_heading();
    FOR_EACH (KernelCount, kernel, report->probed.kernels) {
        printf("%12" PRId64 " %5.1f%% %7.2f/%-4s", kernel->instructions, share_of(report, kernel) * 100,
               (double)kernel->instructions / (double)MAX(kernel->steps, 1),
               kernel_multiplies(kernel->tensor) ? "MAC" : "step");
        print_kernel(kernel->tensor);
    }
}

static void print_document(const Report *report, const Graph *graph) {
    json_t *kernels = json_array();
    FOR_EACH (KernelCount, kernel, report->probed.kernels) {
        json_t *entry = json_kernel(kernel->tensor, (double)kernel->steps, share_of(report, kernel));
        json_object_set_new(entry, "instructions", json_integer(kernel->instructions));
        json_array_append_new(kernels, entry);
    }
    print_json(json_pack(
        "{so ss ss sI sI sI sI sI so}", "dimensions", json_dimensions(report->whole.trial->dimensions, graph), "board",
        board_name(report->whole.harness.board), "note", "instructions are not cycles", "instructions",
        (json_int_t)report->whole.instructions, "code_bytes", (json_int_t)report->footprint.code, "constant_bytes",
        (json_int_t)report->footprint.constants, "workspace_bytes", (json_int_t)report->workspace, "stack_bytes",
        (json_int_t)report->whole.stack, "kernels", kernels));
}

void report_counts(const Program *program, TrialList trials, const VerifyOptions *options, bool as_json) {
    Options *unprobed = arena_copy(program->graph->options, sizeof *unprobed);
    unprobed->profiled_seconds = 0;
    unprobed->dump_after = NULL;
    const Program *plain = compile_graph(import_model(unprobed), program->target);
    Report report = {count(plain, trials, options)};
    report.probed = count(program, trials, options);
    report.footprint = board_footprint(&report.whole.harness);
    report.workspace = evaluate_index(plain->workspace_size, report.whole.trial->dimensions);
    (as_json ? print_document : print_table)(&report, program->graph);
}
