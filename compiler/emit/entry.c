/* The public functions. They check everything that the caller hands over, so that the kernels need not. */
#include "base/embedded.h"
#include "base/text.h"
#include "emit/parts.h"

#include <inttypes.h>

const char *variant_macro(const char *stem, const Variant *variant) {
    return arena_format("%s%s", stem, text_in_capitals(variant->name));
}

const char *variant_parameters(const Signature *signature) {
    GString *out = g_string_new("unsigned char *workspace");
    FOR_EACH (Argument, argument, signature->arguments) {
        const char *type = argument->role == ROLE_DIMENSION    ? "ptrdiff_t "
                           : argument->role == ROLE_FOUND_SIZE ? "ptrdiff_t *"
                                                               : argument->type;
        g_string_append_printf(out, ", %s%s", type, argument->internal);
    }
    return arena_take(out);
}

static void append_labels(GString *out, const Signature *signature, const Argument *argument) {
    g_string_append_printf(out, "%s = {\n", labels_declarator(signature, argument));
    Tensor *labels = argument->labels;
    for (int64_t i = 0; i < tensor_count(labels); i++)
        g_string_append_printf(out, "    %s,\n",
                               literal_text(labels->type, scalar_read(labels->type, labels->data, i)));
    g_string_append(out, "};\n\n");
}

static const char *bytes_text(const Signature *signature, const Argument *argument) {
    if (argument->role == ROLE_FOUND_SIZE)
        return "sizeof(size_t)";
    return arena_format("%s * sizeof(%s)", size_text(signature, argument->count),
                        type_info[argument->buffer->type].spelling);
}

static void print_text_checks(Printer *printer, const Signature *signature, int written) {
    TextList faults = {0};
    FOR_EACH (Argument, argument, signature->arguments)
        if (argument->buffer && argument->buffer->type == TYPE_STRING && argument->role == ROLE_INPUT)
            PUSH(faults, arena_format("!onnxcc_is_text(%s, %s, spans, %d, &overlaps)", argument->internal,
                                      size_text(signature, argument->count), written));
    if (!faults.count)
        return;
    print_line(printer, "bool overlaps = false;");
    FOR_EACH (const char, fault, faults)
        print_refusal(printer, fault, STATUS_TEXT);
    print_refusal(printer, "overlaps", STATUS_OVERLAP);
}

enum { MOST_COMPARED_IN_PAIRS = 64 };

static const char *pointer_checks(Unit *unit, const Signature *signature) {
    Printer printer;
    printer_begin(&printer, unit, NULL, 0);
    print_line(&printer, "const uintptr_t spans[][2] = {");
    if (unit->program->target->is_gpu)
        print_line(&printer, "    {(uintptr_t)gpu, sizeof *gpu},");
    else
        print_line(&printer, "    {(uintptr_t)workspace, %s},", size_text(signature, 0));
    int count = 1, written = 1;
    for (int is_input = 0; is_input < 2; is_input++)
        FOR_EACH (Argument, argument, signature->arguments)
            if (argument->buffer && (argument->role == ROLE_INPUT) == is_input) {
                print_line(&printer, "    {(uintptr_t)%s, %s},", argument->internal, bytes_text(signature, argument));
                count++;
                written += !is_input;
            }
    print_line(&printer, "};");
    print_refusal(&printer, arena_format("onnxcc_any_null(spans, %d)", count), STATUS_NULL);
    const char *overlaps =
        written > MOST_COMPARED_IN_PAIRS
            ? arena_format("onnxcc_many_overlap(spans, %d, %d, (int[%d]){0})", written, count, written)
            : arena_format("onnxcc_any_overlap(spans, %d, %d)", written, count);
    print_refusal(&printer, overlaps, STATUS_OVERLAP);
    print_text_checks(&printer, signature, written);
    return printer_end(&printer);
}

static const char *processor_test(const Variant *variant) {
    if (variant->test)
        return variant->test;
    g_auto(GStrv) features = g_strsplit(variant->features, ",", -1);
    g_autofree char *joined = g_strjoinv("\") && __builtin_cpu_supports(\"", features);
    return arena_format("__builtin_cpu_supports(\"%s\")", joined);
}

/* The best variant that the processor has; the last one that is built needs no test. */
static const char *dispatch_text(const Signature *signature, int variant_count) {
    GString *list = g_string_new("aligned");
    FOR_EACH (Argument, argument, signature->arguments)
        g_string_append_printf(list, ", %s%s",
                               argument->role == ROLE_DIMENSION    ? "(ptrdiff_t)"
                               : argument->role == ROLE_FOUND_SIZE ? "(ptrdiff_t *)"
                                                                   : "",
                               argument->internal);
    const char *arguments = arena_take(list);
    if (variant_count == 1)
        return arena_format("    return onnxcc_variant_0(%s);\n", arguments);
    const Variant *const *variants = signature->program->target->variants;
    GString *out = g_string_new(NULL);
    for (int i = 0; i < variant_count; i++) {
        g_string_append_printf(out, "#if %s\n", variant_macro("ONNXCC_HAS_", variants[i]));
        if (variants[i]->features) {
            g_string_append(out, "#if 0");
            for (int later = i + 1; later < variant_count; later++)
                g_string_append_printf(out, " || %s", variant_macro("ONNXCC_HAS_", variants[later]));
            g_string_append_printf(out, "\n    if (%s)\n#endif\n    ", processor_test(variants[i]));
        }
        g_string_append_printf(out, "    return onnxcc_variant_%d(%s);\n#endif\n", i, arguments);
    }
    return arena_take(out);
}

static const char *gpu_run_text(Unit *unit, const Signature *signature, const char *measure) {
    g_autoptr(GString) staging = g_string_new(NULL), fields = g_string_new(NULL);
    static const char *const uses[] = {[ROLE_INPUT] = "ONNXCC_IS_READ",
                                       [ROLE_STATE] = "ONNXCC_IS_READ | ONNXCC_IS_WRITTEN",
                                       [ROLE_OUTPUT] = "ONNXCC_IS_WRITTEN"};
    FOR_EACH (Argument, argument, signature->arguments)
        if (is_tensor(argument)) {
            const char *bytes = bytes_text(signature, argument);
            g_string_append_printf(staging, "    gpu->staging_sizes[%d] = %s;\n", argument->slot, bytes);
            g_string_append_printf(fields, "    call.buffers[%d] = (onnxcc_buffer){%s, %s, %s};\n", argument->slot,
                                   argument->internal, bytes, uses[argument->role]);
        } else if (argument->role == ROLE_SEED) {
            g_string_append(fields, "    call.seed = seed;\n");
        } else {
            g_string_append_printf(fields, "    call.%s[%d] = %s;\n", argument->dimension ? "dimensions" : "found",
                                   argument->slot, argument->internal);
        }
    return embedded_template("templates/cuda_entry.c.in", "name", signature->prefix, "NAME", signature->macro_prefix,
                             "dimensions", load_parameters(signature, true), "parameters",
                             run_parameters(signature, true), "measure", measure, "workspace_size",
                             size_text(signature, 0), "checks", pointer_checks(unit, signature), "staging",
                             staging->str, "fields", fields->str, NULL);
}

const char *entry_text(Unit *unit, const Signature *signature, int variant_count) {
    const Program *program = unit->program;
    GString *out = g_string_new(size_functions_text(unit, signature));
    FOR_EACH (Argument, argument, signature->arguments)
        if (argument->labels)
            append_labels(out, signature, argument);
    const char *measure = measuring_lines(signature);
    g_autoptr(GString) named = g_string_new(program->target->is_gpu ? "gpu, stream" : "workspace, workspace_size");
    const char *texts = "";
    FOR_EACH (Argument, argument, signature->arguments)
        g_string_append_printf(named, ", arguments->%s", argument->identifier);
    for (int i = 0; i < status_count(program); i++)
        texts = arena_format("%s    case %s_%s:\n        return \"%s\";\n", texts, signature->macro_prefix,
                             status_info[i].name, status_info[i].text);
    g_string_append(out, program->target->is_gpu
                             ? gpu_run_text(unit, signature, measure)
                             : embedded_template("templates/entry.c.in", "name", signature->prefix, "NAME",
                                                 signature->macro_prefix, "parameters", run_parameters(signature, true),
                                                 "measure", measure, "workspace_size", size_text(signature, 0),
                                                 "checks", pointer_checks(unit, signature), "alignment",
                                                 arena_format("%" PRId64, program->alignment), "dispatch",
                                                 dispatch_text(signature, variant_count), NULL));
    g_string_append(out, embedded_template("templates/named.c.in", "name", signature->prefix, "NAME",
                                           signature->macro_prefix, "leading", leading_parameters(signature), "named",
                                           named->str, "texts", texts, NULL));
    return arena_take(out);
}
