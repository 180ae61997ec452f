/* The other end of templates/harness.c.in, which describes the two files that pass between them. */
#include "cli/harness.h"

#include "base/embedded.h"
#include "base/refusal.h"
#include "base/text.h"
#include "cli/board.h"
#include "cli/clang.h"
#include "cli/sources.h"
#include "cli/temporary.h"
#include "cli/tool.h"
#include "cli/wire.h"
#include "emit/emit.h"

#include <string.h>

/* What becomes of a buffer in one trial. */
enum { IS_GIVEN = 1, IS_CARRIED = 2, IS_WRITTEN = 4 };
/* In bytes. More go to the assembler in a file, since the C compiler would parse them again for each variant. */
enum { MOST_PARSED_WEIGHTS = 1 << 22 };

/* In argument order, where a state has its input's place. */
static BufferList argument_buffers(const Program *program) {
    BufferList buffers = {0};
    FOR_EACH (Buffer, input, program->inputs)
        PUSH(buffers, input);
    FOR_EACH (Buffer, output, program->outputs)
        PUSH_UNIQUE(buffers, output);
    return buffers;
}

static Array laid_out(const Tensor *tensor, const Trial *trial) {
    return array_like(tensor->type, held_shape(tensor), trial->dimensions);
}

/* In elements. The buffer of a packed type counts bytes. */
static int64_t room_of(const Buffer *buffer, const Trial *trial) {
    int bits = type_info[buffer->tensor->type].packed_bits;
    int64_t count = MAX(evaluate_index(buffer->count, trial->dimensions), 0);
    return bits ? count * 8 / bits : count;
}

/* Such as ", sizes[0], sizes[1]". */
static const char *arguments_from(const char *array, int count) {
    GString *text = g_string_new(NULL);
    for (int i = 0; i < count; i++)
        g_string_append_printf(text, ", %s[%d]", array, i);
    return arena_take(text);
}

static const char *measuring_text(const Harness *harness) {
    const Program *program = harness->program;
    if (harness->board)
        return board_counting_text(harness->board, program->kernels.count);
    return embedded_template("templates/timing.c.in", "KERNEL_COUNT", arena_format("%d", program->kernels.count),
                             "NANOSECONDS", arena_format("%.0f", program->graph->options->profiled_seconds * 1e9),
                             NULL);
}

/* How the model is called, and for bench how it is watched. */
static const char *calls_text(const Harness *harness) {
    const Program *program = harness->program;
    const Graph *graph = program->graph;
    bool is_gpu = program->target->is_gpu;
    const char *dimensions = arguments_from("dimensions", graph->dimensions.count);
    const char *arguments = arena_format("%s%s%s%s", dimensions, graph->takes_seed ? ", seed" : "",
                                         arguments_from("buffers", argument_buffers(program).count),
                                         arguments_from("&found", program->found_sizes.count));
    const char *calls = embedded_template(is_gpu ? "templates/cuda_harness_calls.c.in" : "templates/harness_calls.c.in",
                                          "NAME", graph->options->name, "ARGUMENTS", arguments, "DIMENSIONS",
                                          *dimensions ? dimensions + strlen(", ") : "", "MORE_DIMENSIONS", dimensions,
                                          "FIRST_GPU_STATUS", arena_format("%d", STATUS_NO_GPU), NULL);
    if (!harness->options->measures || harness->board)
        return calls;
    if (is_webassembly(program->target))
        return arena_format("%s%s", calls, embedded_file("templates/wasi_sampling.c.in"));
    return arena_format("%s%s%s", calls, is_gpu ? embedded_file("templates/cuda_driver.c.in") : "",
                        embedded_file(is_gpu ? "templates/cuda_sampling.c.in" : "templates/sampling.c.in"));
}

static void write_main(const Harness *harness) {
    const Program *program = harness->program;
    bool measures = harness->options->measures;
    FILE *out = create_file(harness->main_source);
    const Graph *graph = program->graph;
    int buffer_count = argument_buffers(program).count;
    const char *timing =
        arena_format("    if (status == 0)\n        time_calls(%s);\n", harness->board ? "call_model" : "timed_call");
    fputs(measures ? "#define _XOPEN_SOURCE 700\n" : "", out);
    fputs(embedded_file("templates/wire.c.in"), out);
    fputs(measures ? measuring_text(harness) : "", out);
    fputs(embedded_template("templates/harness.c.in", "DIMENSION_COUNT", arena_format("%d", graph->dimensions.count),
                            "BUFFER_COUNT", arena_format("%d", buffer_count), "FOUND_COUNT",
                            arena_format("%d", program->found_sizes.count), "CALLS", calls_text(harness), "TIMING",
                            measures ? timing : "", NULL),
          out);
    if (graph->options->links_runtime)
        emit_runtime_library(out);
    close_written(out, harness->main_source);
}

static void write_buffer(FILE *file, const Program *program, const Buffer *buffer, const Trial *trial) {
    const Tensor *tensor = buffer->tensor;
    int use = CONTAINS(program->outputs, buffer) ? IS_WRITTEN : 0;
    if (buffer->kind == BUFFER_INPUT)
        use |= use && trial->continues ? IS_CARRIED : IS_GIVEN;
    Array fixed = laid_out(tensor, trial);
    int found_count = 0;
    for (int i = 0; i < fixed.rank; i++)
        if (is_found_size(tensor->shape.at[i])) {
            fixed.extents[i] = 1;
            found_count++;
        }
    uint64_t fields[] = {use, room_of(buffer, trial), wire_bits(tensor->type), array_count(&fixed), found_count};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        write_number(file, fields[i]);
    if (use & IS_GIVEN) {
        const Array *input = &trial->inputs[buffer->argument];
        Array given = tensor->held ? array_resized(input, fixed) : *input;
        write_elements(file, &given);
    }
}

static void write_trial(FILE *file, const Program *program, const Trial *trial) {
    for (int i = 0; i < program->graph->dimensions.count; i++)
        write_number(file, trial->dimensions[i]);
    write_number(file, trial->seed);
    BufferList buffers = argument_buffers(program);
    FOR_EACH (Buffer, buffer, buffers)
        write_buffer(file, program, buffer, trial);
}

static double bytes_needed(const Program *program, const Trial *trial) {
    double bytes = (double)evaluate_index(program->workspace_size, trial->dimensions);
    BufferList buffers = argument_buffers(program);
    FOR_EACH (Buffer, buffer, buffers)
        bytes += (double)evaluate_index(buffer->count, trial->dimensions) * type_info[buffer->type].size;
    return bytes;
}

Harness harness_prepare(const Program *program, TrialList trials, const VerifyOptions *options) {
    const Board *board = board_for(program->target);
    for (int i = 0; board && i < trials.count; i++)
        board_require_room(board, program, bytes_needed(program, trials.items[i]));
    if (!options->keeps_weights && program->weight_bytes > MOST_PARSED_WEIGHTS)
        place_in_weights_file(program);
    const char *folder = temporary_folder();
    Harness harness = {.program = program, .options = options, .trials = trials, .board = board, .folder = folder};
    write_source(folder, "model.h", emit_header, program);
    harness.model_source = write_model_source(folder, program);
    harness.main_source = temporary_path_in(folder, "harness.c");
    write_main(&harness);
    harness.executable = temporary_path_in(folder, "harness");
    harness.trials_path = temporary_path_in(folder, "trials");
    harness.results_path = temporary_path_in(folder, "results");

    FILE *file = create_file(harness.trials_path);
    write_number(file, trials.count);
    FOR_EACH (Trial, trial, trials)
        write_trial(file, program, trial);
    close_written(file, harness.trials_path);
    return harness;
}

static TextList compiler_of(const Harness *harness) {
    TextList given = harness->options->compiler;
    if (!is_webassembly(harness->program->target))
        return joined_words(given.count ? given : WORDS("cc"), (TextList){0});
    Clang clang = clang_for(given, NULL, harness->program->target);
    clang_require_wasi(&clang, harness->options->flags);
    /* Without optimisation, a kernel's variables may outgrow the usual 64 KiB. */
    return joined_words(clang.command, WORDS("-Wl,--stack-first,-z,stack-size=8388608"));
}

/* V8's quick first compiler would stay in a kernel's long first call, which bench would then time. Node 20
   crashes if it collects garbage in a fast call to WASI, as it does once the memory has grown large. */
static TextList runner_of(const Harness *harness) {
    if (harness->options->runner.count || !is_webassembly(harness->program->target))
        return harness->options->runner;
    return joined_words(tool_command((TextList){0}, "node", "nodejs"),
                        WORDS("--no-warnings", "--no-liftoff", "--no-turbo-fast-api-calls",
                              copy_template(harness->folder, "templates/wasi.cjs", "wasi.cjs")));
}

static void execute_here(const Harness *harness, const Variant *forced) {
    TextList command = compiler_of(harness), runner = runner_of(harness);
    if (harness->program->graph->options->threads > 1)
        PUSH(command, "-fopenmp");
    if (forced)
        PUSH(command, arena_format("-DONNXCC_FORCE_%s", text_in_capitals(forced->name)));
    append_words(&command,
                 WORDS("-I", harness->folder, harness->model_source, harness->main_source, "-o", harness->executable));
    /* After the files, so that libraries among the flags link. */
    append_words(&command, harness->options->flags);
    PUSH(command, "-lm");
    if (harness->program->target->is_gpu)
        PUSH(command, "-ldl");
    const char *needs = "";
    if (harness->program->graph->options->uses_blas) {
        PUSH(command, "-lopenblas");
        needs = "; --blas needs OpenBLAS, which is libopenblas-dev on Debian";
    }
    run_tool(command, arena_format("build the generated C (see --cc and --cflags%s)", needs), NULL, false);

    command = joined_words(runner, WORDS(harness->executable, harness->trials_path, harness->results_path));
    run_tool(command, "run the generated C", NULL, false);
}

static Array read_buffer_back(FILE *file, const Buffer *buffer, const Trial *trial, const uint64_t **found) {
    Array array = laid_out(buffer->tensor, trial);
    double count = 1;
    bool fits = true;
    for (int i = 0; i < array.rank; i++) {
        if (is_found_size(buffer->tensor->shape.at[i])) {
            fits &= **found <= (uint64_t)array.extents[i];
            array.extents[i] = (int64_t) * (*found)++;
        }
        count *= (double)array.extents[i];
    }
    if (!fits || count > (double)room_of(buffer, trial))
        stop(EXIT_REFUSED, "%s: an output was found to be %s, which is beyond its capacity", trial->label,
             array_text(&array));
    read_elements(file, &array);
    return array;
}

static Outcome read_outcome(FILE *file, const Program *program, const Trial *trial) {
    uint64_t status = read_number(file);
    if (status >= STATUS_COUNT)
        refuse("%s: the generated code returned an unknown status", trial->label);
    Outcome outcome = {(Status)status, NEW_ARRAY(Array, program->outputs.count)};
    if (outcome.status != STATUS_OK)
        return outcome;
    uint64_t *sizes = NEW_ARRAY(uint64_t, program->found_sizes.count);
    for (int i = 0; i < program->found_sizes.count; i++)
        sizes[i] = read_number(file);
    const uint64_t *found = sizes;
    BufferList buffers = argument_buffers(program);
    FOR_EACH (Buffer, buffer, buffers) {
        int output = POSITION(program->outputs, buffer);
        if (output < 0)
            continue;
        const Tensor *result = program->graph->main->results.items[output];
        Array array = read_buffer_back(file, buffer, trial, &found);
        outcome.outputs[output] =
            buffer->tensor->held ? array_resized(&array, array_like(result->type, result->shape, trial->dimensions))
                                 : array;
    }
    return outcome;
}

FILE *harness_execute(const Harness *harness, const Variant *forced) {
    if (harness->board)
        board_execute(harness);
    else
        execute_here(harness, forced);
    FILE *file = fopen(harness->results_path, "rb");
    if (!file)
        refuse("the built program wrote no results");
    return file;
}

void harness_close(FILE *results) {
    if (feof(results))
        refuse("the built program ended without writing its results");
    fclose(results);
}

Outcome *harness_run(const Harness *harness, const Variant *forced) {
    FILE *file = harness_execute(harness, forced);
    Outcome *outcomes = NEW_ARRAY(Outcome, harness->trials.count);
    for (int i = 0; i < harness->trials.count; i++)
        outcomes[i] = read_outcome(file, harness->program, harness->trials.items[i]);
    harness_close(file);
    /* The next variant must not be credited with these. */
    remove(harness->results_path);
    return outcomes;
}
