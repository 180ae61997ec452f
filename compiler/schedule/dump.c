/* The loop level as text, for --dump-after. */
#include "base/text.h"
#include "ir/call.h"
#include "schedule/program.h"

static void dump_block(GString *out, Block block, int indent) {
    static const char *const kinds[] = {"for",     "while", "if",       "declare",       "assign", "array", "view",
                                        "release", "copy",  "prefetch", "prefetch near", "call",   "probe", "fail",
                                        "team",    "alone", "position", "barrier",       "kernel"};
    _Static_assert(G_N_ELEMENTS(kinds) == STATEMENT_KERNEL + 1, "each kind has a name");
    FOR_EACH (Statement, statement, block) {
        g_string_append_printf(out, "%*s%s", indent, "", kinds[statement->kind]);
        if (statement->subject)
            g_string_append_printf(out, " %s", expression_text(statement->subject));
        if (statement->subject && statement->kind == STATEMENT_FOR)
            g_string_append_printf(out, " below %s", expression_text(statement->subject->operands[0]));
        if (statement->routine)
            g_string_append_printf(out, " %s", statement->routine->name);
        if (statement->kind == STATEMENT_FAIL)
            g_string_append_printf(out, " %s", status_info[statement->status].name);
        for (int i = 0; i < statement->origins.count; i++)
            g_string_append_printf(out, "%s%s", i ? ", " : "  # ", text_printable(statement->origins.items[i]));
        g_string_append_c(out, '\n');
        for (int i = 0; i < MIN(statement->targets.count, statement->values.count) && !statement->routine; i++)
            g_string_append_printf(out, "%*s%s = %s\n", indent + 4, "", expression_text(statement->targets.items[i]),
                                   expression_text(statement->values.items[i]));
        dump_block(out, statement->body, indent + 4);
        if (statement->otherwise.count)
            g_string_append_printf(out, "%*selse\n", indent, "");
        dump_block(out, statement->otherwise, indent + 4);
    }
}

void program_dump(GString *out, const Program *program) {
    static const char *const kinds[] = {"input", "output", "weights", "workspace", "stack", "view"};
    FOR_EACH (Buffer, buffer, program->buffers) {
        g_string_append_printf(out, "b%d %s %s[%s]", buffer->number, kinds[buffer->kind], type_info[buffer->type].name,
                               expression_text(buffer->count));
        if (buffer->offset)
            g_string_append_printf(out, " at %s", expression_text(buffer->offset));
        g_string_append_c(out, '\n');
    }
    for (int i = 0; i < program->target->variant_count; i++) {
        g_string_append_printf(out, "variant %s\n", program->target->variants[i]->name);
        dump_block(out, program->bodies[i], 4);
    }
}
