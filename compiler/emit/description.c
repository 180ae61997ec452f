/* The functions of --describe. */
#include "base/embedded.h"
#include "emit/parts.h"

#include <string.h>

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
