/* The functions that check the dimensions and turn them into sizes. */
#include "base/embedded.h"
#include "emit/parts.h"

#include <inttypes.h>

static const char *dimension_arguments(const Signature *signature) {
    const char *text = "";
    FOR_EACH (Expression, dimension, signature->program->graph->dimensions)
        text = arena_format("%s%s, ", text, dimension_name(dimension));
    return text;
}

void print_refusal(Printer *printer, const char *condition, Status status) {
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

const char *size_text(const Signature *signature, int position) {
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

bool has_measure(const Program *program) { return program->graph->dimensions.count || program->entry_checks.count; }

const char *size_functions_text(Unit *unit, const Signature *signature) {
    bool measures = has_measure(unit->program);
    GString *out = g_string_new(measures ? measure_text(unit, signature) : NULL);
    append_size_functions(out, signature, measures);
    return arena_take(out);
}

const char *measuring_lines(const Signature *signature) {
    if (!has_measure(signature->program))
        return "";
    return arena_format("    size_t sizes[%d];\n    const int status = onnxcc_measure(%ssizes);\n"
                        "    if (status != %s_OK)\n        return status;\n",
                        signature->sizes.count, dimension_arguments(signature), signature->macro_prefix);
}
