/* The public functions. They check everything that the caller hands over, so that the kernels need not. */
#include "base/embedded.h"
#include "emit/parts.h"

#include <inttypes.h>
#include <string.h>

const char *variant_macro(const char *stem, const Variant *variant) {
    g_autofree char *name = g_ascii_strup(variant->name, -1);
    return arena_format("%s%s", stem, name);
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

static const char *dimension_arguments(const Signature *signature) {
    const char *text = "";
    FOR_EACH (Expression, dimension, signature->program->graph->dimensions)
        text = arena_format("%s%s, ", text, dimension_name(dimension));
    return text;
}

static void print_refusal(Printer *printer, const char *condition, Status status) {
    print_line(printer, "if (%s)", condition);
    print_line(printer, "    return %s_%s;", printer->unit->macro_prefix, status_info[status].name);
}

static void print_device_limits(Printer *printer) {
    ExpressionList counts = {0};
    FOR_EACH (Buffer, buffer, printer->unit->program->buffers)
        if (buffer->count->maximum > MOST_DEVICE_ELEMENTS)
            PUSH_UNIQUE(counts, buffer->count);
    FOR_EACH (Expression, count, counts)
        print_refusal(printer, arena_format("%s > %d", atom_text(printer, count), MOST_DEVICE_ELEMENTS),
                      STATUS_DIMENSION);
}

/* An empty tensor takes no room, but kernels still multiply its other extents. So the sizes must also fit with 1 in
   place of each 0. */
static const char *with_empty_check(const Signature *signature, const char *parameters, const char *body) {
    ExpressionList dimensions = signature->program->graph->dimensions;
    const char *is_empty = "", *filled = "", *given = "";
    for (int i = 0; i < dimensions.count; i++) {
        if (dimensions.items[i]->minimum == 0)
            is_empty = arena_format("%s%sgiven%d == 0", is_empty, *is_empty ? " || " : "", i);
        filled = arena_format("%sgiven%d ? given%d : 1, ", filled, i, i);
        given = arena_format("%sgiven%d, ", given, i);
    }
    if (dimensions.count > 1 && *is_empty)
        return embedded_template("templates/measure.c.in", "NAME", signature->macro_prefix, "parameters", parameters,
                                 "body", body, "is_empty", is_empty, "filled", filled, "given", given, NULL);
    return arena_format("static int onnxcc_measure(%ssize_t *sizes) {\n%s}\n\n", parameters, body);
}

/* One function validates the dimensions and finds every size that depends on them. */
static const char *measure_text(Unit *unit, const Signature *signature) {
    Printer printer;
    printer_begin(&printer, unit, NULL, 0);
    printer.checks_overflow = true;
    const char *parameters = "";
    FOR_EACH (Expression, dimension, unit->program->graph->dimensions) {
        const char *given = arena_format("given%d", (int)dimension->value.integer);
        parameters = arena_format("%ssize_t %s, ", parameters, given);
        const char *too_low =
            dimension->minimum ? arena_format("%s < %" PRId64 "u || ", given, dimension->minimum) : "";
        print_refusal(&printer, arena_format("%s%s > %" PRId64 "u", too_low, given, dimension->maximum),
                      STATUS_DIMENSION);
        print_line(&printer, "const ptrdiff_t %s = (ptrdiff_t)%s;", dimension_name(dimension), given);
        print_line(&printer, "(void)%s;", dimension_name(dimension));
    }
    print_line(&printer, "bool fits = true;");
    for (int i = 0; i < signature->sizes.count; i++)
        if (!is_constant(signature->sizes.items[i]->value))
            print_line(&printer, "sizes[%d] = (size_t)%s;", i, atom_text(&printer, signature->sizes.items[i]->value));
    FOR_EACH (Argument, argument, signature->arguments)
        if (argument->buffer && !is_constant(argument->buffer->count))
            print_line(&printer, "(void)%s;",
                       atom_text(&printer, times(argument->buffer->count, type_info[argument->buffer->type].size)));
    if (unit->program->target->is_gpu)
        print_device_limits(&printer);
    print_line(&printer, "(void)sizes;");
    print_refusal(&printer, "!fits", STATUS_DIMENSION);
    FOR_EACH (Tensor, check, unit->program->entry_checks)
        print_refusal(&printer, value_text(&printer, opposite(check->guard)), check->status);
    print_line(&printer, "return fits ? %s_OK : %s_ERROR_DIMENSION;", unit->macro_prefix, unit->macro_prefix);
    return with_empty_check(signature, parameters, printer_end(&printer));
}

static const char *size_text(const Signature *signature, int position) {
    const Size *size = signature->sizes.items[position];
    return is_constant(size->value) ? macro_name(signature, size->name) : arena_format("sizes[%d]", position);
}

static void append_size_functions(GString *out, const Signature *signature, bool measures) {
    for (int i = 0; i < signature->sizes.count; i++) {
        if (i > 0 && is_constant(signature->sizes.items[i]->value))
            continue;
        g_string_append_printf(out, "size_t %s_%s(%s) {\n", signature->prefix, signature->sizes.items[i]->name,
                               dimension_parameters(signature, true));
        if (measures)
            g_string_append_printf(
                out, "    size_t sizes[%d];\n    if (onnxcc_measure(%ssizes) != %s_OK)\n        return SIZE_MAX;\n",
                signature->sizes.count, dimension_arguments(signature), signature->macro_prefix);
        g_string_append_printf(out, "    return %s;\n}\n\n", size_text(signature, i));
    }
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
    print_refusal(&printer, arena_format("onnxcc_any_overlap(spans, %d, %d)", written, count), STATUS_OVERLAP);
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

static bool has_measure(const Program *program) {
    return program->graph->dimensions.count || program->entry_checks.count;
}

const char *entry_text(Unit *unit, const Signature *signature, int variant_count) {
    const Program *program = unit->program;
    bool measures = has_measure(program);
    GString *out = g_string_new(measures ? measure_text(unit, signature) : NULL);
    append_size_functions(out, signature, measures);
    FOR_EACH (Argument, argument, signature->arguments)
        if (argument->labels)
            append_labels(out, signature, argument);
    const char *measure =
        !measures ? ""
                  : arena_format("    size_t sizes[%d];\n    const int status = onnxcc_measure(%ssizes);\n"
                                 "    if (status != %s_OK)\n        return status;\n",
                                 signature->sizes.count, dimension_arguments(signature), signature->macro_prefix);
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

const char *description_declarations(const Signature *signature) {
    if (!signature->program->description)
        return "";
    return embedded_template("templates/description.h.in", "name", signature->prefix, NULL);
}

void emit_described(FILE *out, const Signature *signature) {
    const Program *program = signature->program;
    if (!program->description)
        return;
    g_autoptr(GString) fixed = g_string_new(NULL), measure = g_string_new("onnxcc_measure(");
    for (int i = 0; i < signature->sizes.count; i++)
        if (is_constant(signature->sizes.items[i]->value))
            g_string_append_printf(fixed, "    sizes[%d] = %s;\n", i, size_text(signature, i));
    for (int i = 0; i < program->graph->dimensions.count; i++)
        g_string_append_printf(measure, "dimensions[%d], ", i);
    g_string_append(measure, "sizes)");
    fprintf(out, "\n%s", embedded_file("templates/bytes.c.in"));
    emit_bytes(out, "onnxcc_json", program->description, (int64_t)strlen(program->description) + 1);
    fputs(embedded_template("templates/description.c.in", "name", signature->prefix, "fixed", fixed->str, "status",
                            has_measure(program) ? measure->str : macro_name(signature, "ok"), NULL),
          out);
}
