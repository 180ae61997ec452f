/* Expressions and graphs as text, for messages and for --dump-after. */
#include "base/text.h"
#include "ir/tensor.h"

#include <inttypes.h>

/* Shared parts are spelled out each time, so a formula's text can be exponentially long. */
enum { LONGEST_TEXT = 4000 };

static void append_expression(GString *out, const Expression *e, int outer_precedence);

static void append_operands(GString *out, const Expression *e, char open, char close) {
    g_string_append_c(out, open);
    for (int i = 0; i < e->count; i++) {
        g_string_append(out, i ? ", " : "");
        append_expression(out, e->operands[i], 0);
    }
    g_string_append_c(out, close);
}

static void append_infix(GString *out, const Expression *e, int outer_precedence) {
    int precedence = e->operation <= OP_SUBTRACT ? 2 : e->operation <= OP_MODULO ? 3 : 1;
    g_string_append(out, precedence < outer_precedence ? "(" : "");
    append_expression(out, e->operands[0], precedence + (precedence == 1));
    Expression *right = e->operands[1];
    bool subtracts = e->operation == OP_ADD && e->type == TYPE_INDEX && is_constant(right) && right->value.integer < 0;
    g_string_append_printf(out, " %s ", subtracts ? "-" : operation_info[e->operation].symbol);
    append_expression(out, subtracts ? times(right, -1) : right, precedence + 1);
    g_string_append(out, precedence < outer_precedence ? ")" : "");
}

static void append_expression(GString *out, const Expression *e, int outer_precedence) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    int position = (int)e->value.integer;
    if (out->len > LONGEST_TEXT) {
        g_string_append(out, g_str_has_suffix(out->str, "...") ? "" : "...");
    } else if (is_constant(e) && type_is_real(e->type)) {
        g_string_append(out, g_ascii_formatd(digits, sizeof digits, "%.9g", e->value.real));
    } else if (is_constant(e) && e->type == TYPE_STRING) {
        g_string_append_printf(out, "\"%s\"", text_printable(e->value.text));
    } else if (is_constant(e)) {
        g_string_append_printf(out, "%" PRId64, e->value.integer);
    } else if (e->operation == OP_DIMENSION) {
        g_string_append(out, text_printable(e->name));
    } else if (e->operation == OP_SIZE) {
        g_string_append_printf(out, "size(t%d)", e->tensor->number);
    } else if (e->operation == OP_AXIS) {
        g_string_append_printf(out, "%c%d", position < FIRST_REDUCTION_AXIS ? 'i' : 'r', position % MAXIMUM_RANK);
    } else if (e->operation == OP_VARIABLE) {
        g_string_append_printf(out, "v%d", position);
    } else if (is_leaf(e)) {
        g_string_append(out, operation_info[e->operation].name);
    } else if (e->operation == OP_LOAD || e->operation == OP_READ) {
        g_string_append_printf(out, "%c%d", e->operation == OP_LOAD ? 't' : 'b',
                               e->operation == OP_LOAD ? e->tensor->number : position);
        append_operands(out, e, '[', ']');
    } else if (operation_info[e->operation].symbol) {
        append_infix(out, e, outer_precedence);
    } else {
        g_string_append(out, e->operation == OP_CAST ? type_info[e->type].name : operation_info[e->operation].name);
        append_operands(out, e, '(', ')');
    }
}

const char *expression_text(const Expression *expression) {
    GString *out = g_string_new(NULL);
    append_expression(out, expression, 0);
    return arena_take(out);
}

const char *tuple_text(Tuple tuple) {
    GString *out = g_string_new(NULL);
    append_operands(out, &(Expression){.count = tuple.rank, .operands = tuple.at}, '[', ']');
    return arena_take(out);
}

static void dump_definition(GString *out, const Tensor *tensor) {
    static const char *const kinds[] = {"parameter", "constant", "compute", "scan", "scatter", "concat",
                                        "pad",       "if",       "loop",    "call", "result"};
    g_string_append(out, kinds[tensor->is_constant ? TENSOR_CONSTANT : tensor->kind]);
    if (tensor->is_constant)
        return;
    if (tensor->kind == TENSOR_SCAN || tensor->kind == TENSOR_CONCAT || tensor->kind == TENSOR_RESULT)
        g_string_append_printf(out, " %d of", tensor->axis);
    FOR_EACH (Tensor, operand, tensor->operands)
        g_string_append_printf(out, " t%d", operand->number);
    if (tensor->target.rank)
        g_string_append_printf(out, " at %s", tuple_text(tensor->target));
    if (tensor->term)
        g_string_append_printf(out, " %s over %s of %s;", operation_info[tensor->combine].name,
                               tuple_text(tensor->reduction), expression_text(tensor->term));
    if (tensor->body)
        g_string_append_printf(out, " %s", expression_text(tensor->body));
    if (tensor->shortcut)
        g_string_append(out, " by a shortcut");
    if (tensor->mask)
        g_string_append_printf(out, " where %s", expression_text(tensor->mask));
    if (tensor->guard)
        g_string_append_printf(out, " requiring %s", expression_text(tensor->guard));
}

static void dump_storage(GString *out, const Tensor *tensor) {
    bool is_row_major = true;
    for (int i = 0; i < tensor->shape.rank; i++)
        is_row_major &= tensor->order[i] == i;
    for (int i = 0; i < tensor->shape.rank && !is_row_major; i++)
        g_string_append_printf(out, "%s%d", i ? "," : " order ", tensor->order[i]);
    if (tensor->host)
        g_string_append_printf(out, " inside t%d", tensor->host->number);
    if (tensor->group)
        g_string_append_printf(out, " group t%d", tensor->group->sink->number);
}

static void dump_region(GString *out, const Region *region, int indent) {
    FOR_EACH (Tensor, tensor, region->tensors) {
        g_string_append_printf(out, "%*st%d %s%s", indent, "", tensor->number, type_info[tensor->type].name,
                               tuple_text(tensor->shape));
        dump_storage(out, tensor);
        g_string_append(out, " = ");
        dump_definition(out, tensor);
        for (int i = 0; i < tensor->origins.count; i++)
            g_string_append_printf(out, "%s%s", i ? ", " : "  # ", text_printable(tensor->origins.items[i]));
        g_string_append_c(out, '\n');
        for (int side = 0; side < 2 && tensor->regions[side]; side++)
            dump_region(out, tensor->regions[side], indent + 4);
    }
    g_string_append_printf(out, "%*sreturn", indent, "");
    FOR_EACH (Tensor, result, region->results)
        g_string_append_printf(out, " t%d", result->number);
    g_string_append_c(out, '\n');
}

void graph_dump(GString *out, Graph *graph) {
    graph_tidy(graph);
    dump_region(out, graph->main, 0);
}
