/* The other end of templates/harness.c.in, which describes the two files that pass between them. */
#include "cli/harness.h"

#include "base/embedded.h"
#include "base/refusal.h"
#include "cli/temporary.h"
#include "emit/emit.h"

#include <string.h>

static FILE *create_file(const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file)
        refuse_writing(path);
    return file;
}

/* Such as ", sizes[0], sizes[1]". */
static const char *arguments_from(const char *array, int count) {
    GString *text = g_string_new(NULL);
    for (int i = 0; i < count; i++)
        g_string_append_printf(text, ", %s[%d]", array, i);
    return arena_take(text);
}

static void emit_main(FILE *out, const Program *program) {
    const Graph *graph = program->graph;
    int buffer_count = graph->input_names.count + graph->output_names.count;
    const char *dimensions = arguments_from("dimensions", graph->dimensions.count);
    const char *arguments = arena_format("%s%s%s", dimensions, arguments_from("buffers", buffer_count),
                                         arguments_from("&found", program->found_sizes.count));
    fputs(embedded_template("templates/harness.c.in", "NAME", graph->options->name, "DIMENSION_COUNT",
                            arena_format("%d", graph->dimensions.count), "INPUT_COUNT",
                            arena_format("%d", graph->input_names.count), "BUFFER_COUNT",
                            arena_format("%d", buffer_count), "FOUND_COUNT",
                            arena_format("%d", program->found_sizes.count), "DIMENSIONS",
                            *dimensions ? dimensions + strlen(", ") : "", "ARGUMENTS", arguments, NULL),
          out);
}

static const char *write_source(const char *folder, const char *name, void (*emit)(FILE *, const Program *),
                                const Program *program) {
    const char *path = temporary_path_in(folder, name);
    FILE *file = create_file(path);
    emit(file, program);
    close_written(file, path);
    return path;
}

static void write_number(FILE *file, uint64_t value) { fwrite(&value, sizeof value, 1, file); }

static void write_trial(FILE *file, const Graph *graph, const Trial *trial) {
    for (int i = 0; i < graph->dimensions.count; i++)
        write_number(file, trial->dimensions[i]);
    for (int i = 0; i < graph->input_names.count; i++) {
        size_t bytes = array_bytes(&trial->inputs[i]);
        write_number(file, bytes);
        if (bytes)
            fwrite(trial->inputs[i].data, 1, bytes, file);
    }
    FOR_EACH (Tensor, output, graph->main->results) {
        Array room = array_like(output, trial->dimensions);
        write_number(file, array_bytes(&room));
    }
}

Harness harness_prepare(const Program *program, TrialList trials, const VerifyOptions *options) {
    const char *folder = temporary_folder();
    Harness harness = {.graph = program->graph, .options = options, .trials = trials};
    write_source(folder, "model.h", emit_header, program);
    harness.model_source = write_source(folder, "model.c", emit_source, program);
    harness.main_source = write_source(folder, "harness.c", emit_main, program);
    harness.executable = temporary_path_in(folder, "harness");
    harness.trials_path = temporary_path_in(folder, "trials");
    harness.results_path = temporary_path_in(folder, "results");

    FILE *file = create_file(harness.trials_path);
    write_number(file, trials.count);
    FOR_EACH (Trial, trial, trials)
        write_trial(file, program->graph, trial);
    close_written(file, harness.trials_path);
    return harness;
}

static void append_words(TextList *command, TextList words) {
    FOR_EACH (const char, word, words)
        PUSH(*command, word);
}

/* What the command prints passes through, since that is where a compiler or a sanitizer explains itself. */
static void run_command(TextList command, const char *purpose) {
    PUSH(command, NULL);
    int wait_status;
    GError *error = NULL;
    if (!g_spawn_sync(NULL, (char **)command.items, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &wait_status,
                      &error) ||
        !g_spawn_check_wait_status(wait_status, &error))
        refuse("could not %s: %s\nThe command was: %s", purpose, error->message,
               g_strjoinv(" ", (char **)command.items));
}

static void build(const Harness *harness, const Variant *forced) {
    TextList command = {0};
    append_words(&command, harness->options->compiler);
    if (forced) {
        g_autofree char *name = g_ascii_strup(forced->name, -1);
        PUSH(command, arena_format("-DONNXCC_FORCE_%s", name));
    }
    const char *files[] = {harness->model_source, harness->main_source, "-o", harness->executable};
    append_words(&command, (TextList){files, G_N_ELEMENTS(files)});
    /* After the files, so that libraries among the flags link. */
    append_words(&command, harness->options->flags);
    PUSH(command, "-lm");
    run_command(command, "build the generated C (see --cc and --cflags)");
}

static void *read_bytes(FILE *file, size_t count) {
    void *bytes = arena_allocate(count, 1);
    if (fread(bytes, 1, count, file) != count)
        refuse("the built program ended without writing its results");
    return bytes;
}

static uint64_t read_number(FILE *file) { return *(const uint64_t *)read_bytes(file, sizeof(uint64_t)); }

static Outcome read_outcome(FILE *file, const Graph *graph, const Trial *trial) {
    uint64_t status = read_number(file);
    if (status >= STATUS_COUNT)
        refuse("%s: the generated code returned an unknown status", trial->label);
    TensorList results = graph->main->results;
    Outcome outcome = {(Status)status, NEW_ARRAY(Array, results.count)};
    if (outcome.status != STATUS_OK)
        return outcome;
    for (int i = 0; i < results.count; i++) {
        outcome.outputs[i] = array_like(results.items[i], trial->dimensions);
        outcome.outputs[i].data = read_bytes(file, array_bytes(&outcome.outputs[i]));
    }
    for (int i = 0; i < results.count; i++)
        for (int place = 0; place < outcome.outputs[i].rank; place++) {
            if (!is_found_size(results.items[i]->shape.at[place]))
                continue;
            uint64_t found = read_number(file);
            if (found > (uint64_t)outcome.outputs[i].extents[place])
                stop(EXIT_REFUSED, "%s: the size found for output '%s' is beyond its capacity", trial->label,
                     graph->output_names.items[i]);
            outcome.outputs[i].extents[place] = (int64_t)found;
        }
    return outcome;
}

Outcome *harness_run(const Harness *harness, const Variant *forced) {
    build(harness, forced);
    TextList command = {0};
    append_words(&command, harness->options->runner);
    const char *words[] = {harness->executable, harness->trials_path, harness->results_path};
    append_words(&command, (TextList){words, G_N_ELEMENTS(words)});
    run_command(command, "run the generated C");

    FILE *file = fopen(harness->results_path, "rb");
    if (!file)
        refuse("the built program wrote no results");
    Outcome *outcomes = NEW_ARRAY(Outcome, harness->trials.count);
    for (int i = 0; i < harness->trials.count; i++)
        outcomes[i] = read_outcome(file, harness->graph, harness->trials.items[i]);
    fclose(file);
    /* The next variant must not be credited with these. */
    remove(harness->results_path);
    return outcomes;
}
