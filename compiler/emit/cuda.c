/* Puts together the files for a GPU: the kernels in CUDA C++, their PTX, and the C that holds and launches it. */
#include "base/embedded.h"
#include "emit/emit.h"
#include "emit/nvrtc.h"
#include "emit/parts.h"

#include <inttypes.h>

typedef struct Module {
    Signature signature;
    Unit unit;
    int64_t weight_bytes;
    const char *kernels, *launches;
} Module;

/* On the device the file of weights comes first, as it is. Returns their size. */
static int64_t place_weights(const Program *program, int64_t *offsets) {
    BufferList weights = program_weights(program);
    int64_t end = 0;
    for (int is_in_file = 1; is_in_file >= 0; is_in_file--)
        FOR_EACH (Buffer, buffer, weights)
            if (is_in_weights_file(buffer) == is_in_file) {
                int64_t start = (end + WORKSPACE_ALIGNMENT - 1) / WORKSPACE_ALIGNMENT * WORKSPACE_ALIGNMENT;
                offsets[buffer->number] = is_in_file ? buffer->offset->value.integer : start;
                end = offsets[buffer->number] + buffer->count->maximum * type_info[type_on_device(buffer->type)].size;
            }
    return end;
}

/* Only the part that was found goes back to the host. */
static void print_used_bytes(Printer *printer, const Argument *output) {
    const Tensor *tensor = output->buffer->tensor;
    Expression *count = tuple_product(tensor->shape);
    if (is_found_size(count))
        print_line(printer, "call->buffers[%d].bytes = ((size_t)%s * %d + 7) / 8;", output->slot,
                   operand_text(printer, count), type_bits(tensor->type));
}

static const char *launches_text(Unit *unit, const Signature *signature) {
    static const char *const declarations[][2] = {
        [ROLE_DIMENSION] = {"const ptrdiff_t ", "(ptrdiff_t)call->dimensions"},
        [ROLE_FOUND_SIZE] = {"ptrdiff_t *", "(ptrdiff_t *)call->found"}};
    Printer printer;
    printer_begin(&printer, unit, NULL, 0);
    print_line(&printer, "const uint64_t weights = call->gpu->weights, workspace = call->gpu->workspace;");
    print_line(&printer, "const uint64_t failure = call->gpu->failure, seed = call->seed;");
    print_line(&printer, "(void)weights, (void)workspace, (void)failure, (void)seed;");
    FOR_EACH (Argument, argument, signature->arguments) {
        const char *const *words =
            is_tensor(argument) ? (const char *[]){"const uint64_t ", "call->addresses"} : declarations[argument->role];
        if (argument->role == ROLE_SEED)
            continue;
        print_line(&printer, "%s%s = %s[%d];", words[0], argument->internal, words[1], argument->slot);
        print_line(&printer, "(void)%s;", argument->internal);
    }
    print_block(&printer, unit->program->bodies[0]);
    FOR_EACH (Argument, argument, signature->arguments)
        if (argument->role == ROLE_OUTPUT)
            print_used_bytes(&printer, argument);
    print_line(&printer, "return %s_OK;", unit->macro_prefix);
    return arena_format("static int onnxcc_launch_all(onnxcc_call *call) {\n%s}\n\n", printer_end(&printer));
}

static Module module_of(const Program *program) {
    Module module = {signature_of(program)};
    module.unit = unit_begin(program, module.signature.macro_prefix);
    module.unit.device_offsets = NEW_ARRAY(int64_t, program->buffers.count);
    module.weight_bytes = place_weights(program, module.unit.device_offsets);
    module.launches = launches_text(&module.unit, &module.signature);
    TextList pieces = function_texts(&module.unit);
    const char *calls = calls_in(pieces);
    PUSH(pieces, NULL);
    g_autofree char *code = g_strjoinv("", (char **)pieces.items);
    module.kernels = arena_format(
        "%s%s%s", embedded_template("templates/cuda_device.cu.in", "statuses", statuses_text(&module.signature), NULL),
        routines_text(module.unit.routine_files, calls, false), code);
    return module;
}

/* In ASCII, which is all that PTX takes. */
static void emit_description(FILE *out, const Module *module) {
    const Program *program = module->signature.program;
    g_autoptr(GString) arguments = g_string_new(NULL);
    FOR_EACH (Argument, argument, module->signature.arguments)
        g_string_append_printf(arguments, "  %-10s %s\n", argument->internal, argument->description);
    const char *text = embedded_template(
        "templates/cuda_launches.txt.in", "name", module->signature.prefix, "workspace",
        is_constant(program->workspace_size) ? expression_text(program->workspace_size)
                                             : arena_format("%s_workspace_size(...)", module->signature.prefix),
        "weights", arena_format("%" PRId64, module->weight_bytes), "arguments", arguments->str, "launches",
        module->launches, NULL);
    g_autofree char *banner = g_str_to_ascii(banner_text(program), "C"), *plain = g_str_to_ascii(text, "C");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(plain), "\n", -1);
    fprintf(out, "%s\n", banner);
    /* The full stop keeps a name that ends in a backslash from joining two lines. */
    for (char **line = lines; *line; line++)
        fprintf(out, "//%s%s%s\n", **line ? " " : "", *line, g_str_has_suffix(*line, "\\") ? "." : "");
    fputc('\n', out);
}

static Image ptx_of(const Module *module) {
    int architecture = module->signature.program->graph->options->architecture;
    return nvrtc_compile(module->kernels, architecture ? architecture : DEFAULT_ARCHITECTURE, false);
}

void emit_cuda_kernels(FILE *out, const Program *program, bool as_ptx) {
    Module module = module_of(program);
    const char *text = as_ptx ? ptx_of(&module).bytes : module.kernels;
    emit_description(out, &module);
    fputs(text, out);
    unit_end(&module.unit);
}

static const char *uploads_text(const Unit *unit) {
    GString *out = g_string_new(NULL);
    BufferList weights = program_weights(unit->program);
    FOR_EACH (Buffer, buffer, weights)
        if (g_hash_table_contains(unit->weights, buffer) && buffer->count->maximum)
            g_string_append_printf(out, "        onnxcc_upload(gpu, %" PRId64 "u, %s, %" PRId64 "u);\n",
                                   unit->device_offsets[buffer->number], weights_pointer(buffer),
                                   buffer->count->maximum * type_info[type_on_device(buffer->type)].size);
    return arena_take(out);
}

const char *gpu_template(const Signature *signature, const char *path, const char *key, const char *text) {
    const Program *program = signature->program;
    return embedded_template(path, "name", signature->prefix, "NAME", signature->macro_prefix, "kernel_count",
                             arena_format("%d", program->kernel_count), "buffer_count",
                             arena_format("%d", signature->tensor_count), "dimension_count",
                             arena_format("%d", program->graph->dimensions.count), "found_count",
                             arena_format("%d", program->found_sizes.count), key, text, NULL);
}

static const char *host_code(Module *module, int image_count) {
    const Signature *signature = &module->signature;
    const Graph *graph = signature->program->graph;
    Unit *unit = &module->unit;
    bool is_profiled = graph->options->profiled_seconds > 0;
    g_autoptr(GString) images = g_string_new(NULL), names = g_string_new(NULL);
    for (int i = 0; i < image_count; i++)
        g_string_append_printf(images, "%s&onnxcc_image_%d", i ? ", " : "", i);
    FOR_EACH (Function, function, unit->functions)
        g_string_append_printf(names, "\n        \"%s\", ", function->name);
    const char *facts =
        arena_format("onnxcc_may_fail = %s, onnxcc_replays = %s", unit->may_fail ? "true" : "false",
                     unit->fetches || graph->takes_seed || signature->program->found_sizes.count ? "false" : "true");
    const char *session = embedded_template(
        "templates/cuda_session.c.in", "name", signature->prefix, "NAME", signature->macro_prefix, "images",
        images->str, "kernel_names", names->str, "weight_bytes", arena_format("%" PRId64, module->weight_bytes),
        "uploads", uploads_text(unit), "unless_profiled", is_profiled ? " && !onnxcc_is_sampling" : "", NULL);
    return arena_format(
        "%s%s%s%s%s%s", embedded_file("templates/cuda_driver.c.in"),
        gpu_template(signature, "templates/cuda_calls.c.in", "facts", facts),
        is_profiled ? "extern int onnxcc_is_sampling;\nvoid onnxcc_probe(int kernel, uint64_t steps);\n\n" : "",
        module->launches, session, entry_text(unit, signature, 1));
}

void emit_cuda_source(FILE *out, const Program *program) {
    const Options *options = program->graph->options;
    Module module = module_of(program);
    LIST(Image) images = {0};
    for (int i = 0; i < options->machine_codes.count; i++)
        PUSH(images, nvrtc_compile(module.kernels, options->machine_codes.items[i], true));
    PUSH(images, ptx_of(&module));
    const char *code = host_code(&module, images.count);

    emit_header(out, program);
    fputs(preamble_text(program->alignment), out);
    fputs(routines_text((TextList){0}, calls_in((TextList){&code, 1}), false), out);
    emit_weights(out, program, module.unit.weights);
    for (int i = 0; i < images.count; i++)
        emit_bytes(out, arena_format("onnxcc_image_%d", i), images.items[i].bytes, (int64_t)images.items[i].size);
    fputs(code, out);
    emit_described(out, &module.signature);
    unit_end(&module.unit);
}
