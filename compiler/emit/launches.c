/* The host's side of a program for a GPU. Buffers are addresses there, and a read waits for the device. */
#include "emit/printer.h"

#include <inttypes.h>

static const char *device_address_text(Printer *printer, Expression *read) {
    const char *start = buffer_pointer(printer, read->buffer, false);
    if (is_value(read->operands[0], 0))
        return start;
    return arena_format("%s + (uint64_t)%s * %d", start, operand_text(printer, read->operands[0]),
                        type_info[type_on_device(read->type)].size);
}

const char *spell_fetch(Printer *printer, Expression *read) {
    const char *address = device_address_text(printer, read), *name = fresh_name(printer, "fetched");
    print_line(printer, "%s %s = 0;", type_info[type_on_device(read->type)].spelling, name);
    print_line(printer, "if (onnxcc_fetch(call, &%s, %s, sizeof %s) != %s_OK)", name, address, name,
               printer->unit->macro_prefix);
    print_line(printer, "    return call->gpu->status;");
    printer->unit->fetches = true;
    return read->type == TYPE_INDEX ? arena_format("(ptrdiff_t)%s", name) : name;
}

void print_device_copy(Printer *printer, const Statement *copy) {
    Expression *to = copy->targets.items[0];
    const char *count = operand_text(printer, copy->subject), *target = device_address_text(printer, to);
    const char *source = device_address_text(printer, copy->values.items[0]);
    print_line(printer, "onnxcc_copy(call, %s, %s, (int64_t)%s * %d);", target, source, count,
               type_info[type_on_device(to->type)].size);
}

void print_launch(Printer *printer, const Statement *launch, const Printer *kernel, int number) {
    g_autoptr(GString) arguments = g_string_new(NULL);
    FOR_EACH (Parameter, parameter, kernel->parameters) {
        const Expression *leaf = parameter->source;
        g_string_append_printf(arguments, "%s&(%s){%s}", arguments->len ? ", " : "",
                               parameter->is_pointer ? "uint64_t" : type_info[type_on_device(leaf->type)].spelling,
                               !parameter->is_pointer && leaf->type == TYPE_INDEX
                                   ? arena_format("(int32_t)%s", parameter->argument)
                                   : parameter->argument);
    }
    const char *blocks = value_text(printer, launch->subject);
    /* The braces end the life of the arguments, so that launches share their stack. */
    print_line(printer, "{ onnxcc_launch(call, %d, %s, %d, %s); }", number, blocks, launch->threads,
               arguments->len ? arena_format("(void *[]){%s}", arguments->str) : "NULL");
}
