#include "base/embedded.h"
#include "base/text.h"
#include "emit/emit.h"
#include "emit/parts.h"

#include <inttypes.h>

const char *banner_text(const Program *program) {
    const Graph *graph = program->graph;
    const char *summary = graph->options->summary;
    g_autofree char *model = g_path_get_basename(graph->options->model_path);
    return arena_format(GENERATED_MARK " " ONNXCC_VERSION
                                       ". Do not edit.\n   model:   %s\n   SHA-256: %s\n   options: %s */\n",
                        text_in_comment(model), graph->digest, summary && *summary ? text_in_comment(summary) : "none");
}

static bool is_bounded(const Program *program) {
    return !unbounded_dimension(program->graph) && program->workspace_size->maximum < INT64_MAX;
}

static void declare_size(GString *out, const Signature *signature, const Size *size) {
    bool is_workspace = size == signature->sizes.items[0];
    if (is_constant(size->value) || (is_workspace && is_bounded(signature->program)))
        g_string_append_printf(out, "#define %s %" PRId64 "\n", macro_name(signature, size->name),
                               size->value->maximum);
    if (!is_constant(size->value) || is_workspace)
        g_string_append_printf(out, "size_t %s_%s(%s);\n", signature->prefix, size->name,
                               dimension_parameters(signature, false));
}

static void describe_tensor(GString *out, const Signature *signature, const Argument *argument) {
    g_string_append_printf(out, "\n/* %s */\n", argument->description);
    const Tensor *tensor = argument->buffer->tensor;
    if (argument->labels)
        g_string_append_printf(out, "extern %s; /* of its columns */\n", labels_declarator(signature, argument));
    if (!tensor->scale)
        return;
    const char *stem = macro_name(signature, argument->identifier);
    g_string_append_printf(out, "#define %s_SCALE %s\n#define %s_ZERO_POINT (%s)\n", stem,
                           literal_text(TYPE_FLOAT, tensor->scale->value), stem,
                           literal_text(TYPE_INT32, tensor->zero_point->value));
}

const char *statuses_text(const Signature *signature) {
    GString *statuses = g_string_new(NULL);
    for (int i = 0; i < status_count(signature->program); i++)
        g_string_append_printf(statuses, "#define %s_%s %d /* %s */\n", signature->macro_prefix, status_info[i].name, i,
                               status_info[i].text);
    return arena_take(statuses);
}

/* What comes before the run function. */
static const char *introduction_text(const Signature *signature) {
    if (signature->program->target->is_gpu)
        return gpu_template(signature, "templates/cuda_declarations.h.in", "dimensions",
                            load_parameters(signature, false));
    return "/* Runs the model. Tensors are dense and row-major. The workspace may have any alignment and content, and "
           "calls with\n"
           "   different workspaces may run at the same time. */\n";
}

static const char *declarations_text(const Signature *signature) {
    GString *sizes = g_string_new(NULL), *fields = g_string_new(NULL);
    g_string_append(
        sizes, signature->program->graph->dimensions.count
                   ? "/* Bytes of workspace. Size functions return SIZE_MAX for dimensions that are not valid. */\n"
                   : "/* Bytes of workspace. */\n");
    const Argument **owners = NEW_ARRAY(const Argument *, signature->sizes.count);
    FOR_EACH (Argument, argument, signature->arguments)
        if (is_tensor(argument))
            owners[argument->count] = argument;
    for (int i = 0; i < signature->sizes.count; i++) {
        if (owners[i])
            describe_tensor(sizes, signature, owners[i]);
        declare_size(sizes, signature, signature->sizes.items[i]);
    }
    FOR_EACH (Argument, argument, signature->arguments)
        g_string_append_printf(fields, "    %s%s; /* %s */\n", argument->type, argument->identifier,
                               argument->description);
    return embedded_template(
        "templates/declarations.h.in", "name", signature->prefix, "statuses", statuses_text(signature), "introduction",
        introduction_text(signature), "leading", leading_parameters(signature), "sizes", arena_take(sizes),
        "parameters", run_parameters(signature, false), "fields", arena_take(fields), "self_test",
        self_test_declarations(signature), "description", description_declarations(signature), NULL);
}

/* The source holds the same guarded text, so either may be included after the other. */
void emit_header(FILE *out, const Program *program) {
    Signature signature = signature_of(program);
    fprintf(out, "%s#ifndef ONNXCC_MODEL_%s\n#define ONNXCC_MODEL_%s\n\n%s\n#endif\n", banner_text(program),
            signature.prefix, signature.prefix, declarations_text(&signature));
}
