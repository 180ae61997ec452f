#include "cli/sources.h"

#include "base/embedded.h"
#include "cli/temporary.h"
#include "emit/emit.h"

const char *write_source(const char *folder, const char *name, void (*emit)(FILE *, const Program *),
                         const Program *program) {
    const char *path = temporary_path_in(folder, name);
    FILE *file = create_file(path);
    emit(file, program);
    close_written(file, path);
    return path;
}

const char *write_model_source(const char *folder, const Program *program) {
    const char *weights = program->has_weights_in_llvm ? NULL : weights_file_name(program);
    if (weights)
        write_source(folder, weights, emit_weights_file, program);
    return write_source(folder, "model.c", emit_source, program);
}

const char *copy_template(const char *folder, const char *source, const char *name) {
    const char *path = temporary_path_in(folder, name);
    if (!g_file_set_contents_full(path, embedded_file(source), -1, G_FILE_SET_CONTENTS_NONE, 0666, NULL))
        refuse_writing(path);
    return path;
}
