/* Each file is written under a temporary name beside its place, and all are renamed once all are complete. */
#include "cli/output.h"

#include "base/refusal.h"
#include "base/text.h"
#include "cli/clang.h"
#include "cli/temporary.h"
#include "emit/emit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct OutputFile {
    const char *path; /* with links followed, so that a link stays one */
    const char *temporary_path;
    FILE *stream;
} OutputFile;
typedef LIST(OutputFile *) OutputFileList;

/* The file itself need not exist. */
static const char *resolve(const char *path) {
    char *whole = realpath(path, NULL);
    if (whole)
        return text_kept(whole);
    g_autofree char *written_folder = g_path_get_dirname(path);
    g_autofree char *folder = realpath(written_folder, NULL);
    if (!folder)
        refuse_writing(path);
    g_autofree char *name = g_path_get_basename(path);
    return arena_format("%s/%s", folder, name);
}

static FILE *begin_file(OutputFileList *files, const char *path, const Graph *graph) {
    OutputFile *file = NEW(OutputFile);
    file->path = resolve(path);
    FOR_EACH (const char, source, graph->files)
        if (strcmp(resolve(source), file->path) == 0)
            refuse("cannot write %s: the model is read from it", path);
    FOR_EACH (OutputFile, other, *files)
        if (strcmp(other->path, file->path) == 0)
            stop(EXIT_USAGE, "%s would be written twice", path);
    /* Found now, because a rename that fails would come after others that cannot be undone. */
    struct stat status;
    if (stat(file->path, &status) == 0 && !S_ISREG(status.st_mode))
        refuse("cannot write %s: it is not a regular file", path);
    file->stream = temporary_file_beside(file->path, &file->temporary_path);
    PUSH(*files, file);
    return file->stream;
}

static void finish_files(OutputFileList files) {
    FOR_EACH (OutputFile, file, files)
        close_written(file->stream, file->path);
    hold_signals();
    FOR_EACH (OutputFile, file, files)
        if (rename(file->temporary_path, file->path) != 0)
            refuse_writing(file->path);
    release_signals();
}

static bool is_foreign_header(const char *path) {
    g_autofree char *text = NULL;
    return g_file_test(path, G_FILE_TEST_EXISTS) &&
           !(g_file_get_contents(path, &text, NULL, NULL) && g_str_has_prefix(text, GENERATED_MARK));
}

static FILE *begin_header(OutputFileList *files, const Command *command, const Graph *graph) {
    const char *output = command->output_path;
    const char *path = arena_format("%.*s.h", (int)(strrchr(output, '.') - output), output);
    FILE *header = begin_file(files, path, graph);
    if (!command->force && is_foreign_header(path))
        refuse("%s exists and onnxcc did not write it; choose another output, or overwrite it with --force", path);
    return header;
}

static void print_make_path(FILE *out, const char *path) {
    /* Make and Ninja share no way to escape these, and Make would run what follows ; or != in a shell. */
    if (strpbrk(path, "\n\r;|\\") || strstr(path, "!="))
        refuse("a depfile cannot name %s, which holds a line break or one of ; | \\ !=", path);
    for (; *path; path++) {
        if (strchr(" \t#:$", *path))
            fputc(*path == '$' ? '$' : '\\', out);
        fputc(*path, out);
    }
}

static void print_depfile(FILE *out, const char *target, TextList sources) {
    print_make_path(out, target);
    fputc(':', out);
    FOR_EACH (const char, source, sources) {
        fputc(' ', out);
        print_make_path(out, source);
    }
    fputc('\n', out);
}

void write_outputs(const Command *command, const Program *program) {
    if (writes_standard_output(command)) {
        emit_source(stdout, program);
        return;
    }
    const Graph *graph = program->graph;
    OutputFileList files = {0};
    FILE *source = begin_file(&files, command->output_path, graph);
    if (!is_gpu_form(command->form))
        emit_header(begin_header(&files, command, graph), program);
    if (command->depfile_path)
        print_depfile(begin_file(&files, command->depfile_path, graph), command->output_path, graph->files);
    const char *weights = is_clang_form(command->form) ? NULL : weights_file_name(program);
    if (weights) {
        g_autofree char *folder = g_path_get_dirname(command->output_path);
        emit_weights_file(begin_file(&files, arena_format("%s/%s", folder, weights), graph), program);
    }
    if (command->form == FORM_C)
        emit_source(source, program);
    else if (is_clang_form(command->form))
        clang_build(source, command, program);
    else
        emit_cuda_kernels(source, program, command->form == FORM_PTX);
    finish_files(files);
}
