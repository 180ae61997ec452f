/* Scalar operations in C, free of undefined behaviour for any operands. */
#include "emit/printer.h"
#include "runtime/scalar.h"

#include <inttypes.h>

static const char *real_literal(Type type, double value) {
    if (!isfinite(value))
        return arena_format("%s%s%s", value < 0 ? "-" : "", type == TYPE_DOUBLE ? "(double)" : "",
                            isnan(value) ? "NAN" : "INFINITY");
    /* The shortest spelling that reads back exactly. */
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    const char *const formats[] = {"%.6g", "%.9g", "%.17g"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        double read = g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, formats[i], value), NULL);
        if (read == value || (type == TYPE_FLOAT && i == 1))
            break;
    }
    return arena_format("%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", type == TYPE_FLOAT ? "f" : "");
}

/* C promises literals of 4095 bytes, which covers any label or word. */
static const char *text_literal(const char *text) {
    GString *out = g_string_new("\"");
    for (const char *at = text; *at; at++)
        g_string_append_printf(out, is_plain_in_literal(*at) ? "%c" : "\\%03o", (unsigned char)*at);
    return arena_take(g_string_append_c(out, '"'));
}

const char *literal_text(Type type, Scalar value) {
    if (type == TYPE_STRING)
        return text_literal(value.text);
    if (type == TYPE_FLOAT || type == TYPE_DOUBLE)
        return real_literal(type, value.real);
    if (type_is_real(type)) {
        uint16_t bits;
        scalar_write(type, &bits, 0, value);
        return arena_format("0x%02x", type_info[type].size == 1 ? *(uint8_t *)&bits : bits);
    }
    if (type == TYPE_BOOL)
        return value.integer ? "true" : "false";
    if (type == TYPE_UINT32 || type == TYPE_UINT64)
        return arena_format("%" PRIu64 "u", (uint64_t)value.integer);
    return value.integer == INT64_MIN   ? "INT64_MIN"
           : value.integer == INT32_MIN ? "INT32_MIN"
                                        : arena_format("%" PRId64, value.integer);
}

/* C leaves the order of arguments open, and spelling an operand may print, so they are spelled one by one. */
static TextList spell_operands(Printer *printer, const Expression *e, const char *(*spell)(Printer *, Expression *)) {
    TextList texts = {NEW_ARRAY(const char *, 4), e->count};
    for (int i = 0; i < e->count; i++)
        texts.items[i] = spell(printer, e->operands[i]);
    return texts;
}

static const char *call(Printer *printer, const char *function, const Expression *e) {
    TextList texts = spell_operands(printer, e, value_text);

    g_autofree char *arguments = g_strjoinv(", ", (char **)texts.items);
    return arena_format("%s(%s)", function, arguments);
}

static const char *infix(Printer *printer, const char *symbol, const Expression *e) {
    TextList texts = spell_operands(printer, e, operand_text);
    return arena_format("%s %s %s", texts.items[0], symbol, texts.items[1]);
}

static const char *spell_cast(Printer *printer, Expression *e) {
    Type to = e->type, from = e->operands[0]->type;
    const TypeInfo *small = &type_info[type_info[to].format.bits ? to : from], *wide = &type_info[to];
    if (small->format.bits)
        return arena_format("onnxcc_%s_small(%s, %d, %d, %d, %d)", small == wide ? "narrow" : "widen",
                            value_text(printer, e->operands[0]), small->format.bits, small->format.mantissa_bits,
                            small->format.bias, small->format.style);
    if (wide->packed_bits)
        return arena_format("(%s)(((%s & %d) ^ %d) - %d)", wide->spelling, operand_text(printer, e->operands[0]),
                            (int)(wide->maximum - wide->minimum), (int)-wide->minimum, (int)-wide->minimum);
    if (type_info[to].computed_as != to)
        return call(printer, arena_format("onnxcc_narrow_%s", type_info[to].name), e);
    if (type_is_real(from) && type_info[from].computed_as != from)
        return call(printer, arena_format("onnxcc_widen_%s", type_info[from].name), e);
    if (to == TYPE_BOOL)
        return arena_format("%s != 0", operand_text(printer, e->operands[0]));
    if (type_is_real(to) || !type_is_real(from))
        return arena_format("(%s)%s", type_info[to].spelling, operand_text(printer, e->operands[0]));
    Expression *least = number(to, -INFINITY), *most = number(to, INFINITY);
    const char *value = atom_text(printer, e->operands[0]);
    bool avoids_doubles = printer->unit->program->target->core && from == TYPE_FLOAT && wide->size == 8;
    const char *whole = avoids_doubles ? arena_format("onnxcc_truncate(%s)", value) : value;
    /* Vectors have no such lanes, so the usual case takes one comparison. */
    if (to == TYPE_INT64)
        return arena_format("fabs%s(%s) < %s ? (int64_t)%s : %s > 0 ? INT64_MAX : %s < 0 ? INT64_MIN : 0",
                            from == TYPE_FLOAT ? "f" : "", value, literal_text(from, cast(from, most)->value), whole,
                            value, value);
    return arena_format("%s >= %s ? %s : %s > %s ? (%s)%s : %s < 0 ? %s : 0", value,
                        literal_text(from, cast(from, most)->value), literal_text(to, most->value), value,
                        literal_text(from, cast(from, least)->value), type_info[to].spelling, whole, value,
                        literal_text(to, least->value));
}

static const char *spell_extreme(Printer *printer, Expression *e) {
    Expression *inner = e->operands[0];
    if (e->type == TYPE_INT32 && printer->unit->program->target->core && e->operation == OP_MINIMUM &&
        is_value(e->operands[1], INT8_MAX) && inner->operation == OP_MAXIMUM && is_value(inner->operands[1], INT8_MIN))
        return arena_format("onnxcc_within_int8(%s)", value_text(printer, inner->operands[0]));
    TextList texts = spell_operands(printer, e, atom_text);
    const char *a = texts.items[0], *b = texts.items[1], *beats = e->operation == OP_MINIMUM ? "<" : ">";
    /* The comparison fails for NaN, so a NaN in `a` is kept by itself. With `||`, GCC would branch on the data. */
    if (type_is_real(e->type) && !is_constant(e->operands[1]))
        return arena_format("%s != %s ? %s : %s %s %s ? %s : %s", b, b, b, b, beats, a, b, a);
    return arena_format("%s %s %s ? %s : %s", b, beats, a, b, a);
}

static const char *spell_index_arithmetic(Printer *printer, Expression *e) {
    Expression *left = e->operands[0], *right = e->operands[1];
    if (printer->checks_overflow && (e->minimum < -MAXIMUM_EXTENT / 2 || e->maximum > MAXIMUM_EXTENT / 2)) {
        TextList texts = spell_operands(printer, e, value_text);
        return arena_format("onnxcc_checked_%s(%s, %s, &fits)", operation_info[e->operation].name, texts.items[0],
                            texts.items[1]);
    }
    if (printer->is_sizing && e->uses & (USES_DIMENSION | USES_SIZE) &&
        (e->minimum == INT64_MIN || e->maximum == INT64_MAX))
        return call(printer, arena_format("onnxcc_saturated_%s", operation_info[e->operation].name), e);
    if (is_wide_index(printer, e))
        return arena_format("(int64_t)%s", infix(printer, e->operation == OP_MULTIPLY ? "*" : "+", e));
    if (e->operation == OP_MULTIPLY)
        return infix(printer, "*", e);
    /* The elements of a tile differ in the constant alone, so they share the rest. */
    bool is_shared = is_constant(right) && left->operation == OP_ADD;
    const char *first = is_shared ? atom_text(printer, left) : value_text(printer, left);
    if (is_constant(right) && right->value.integer < 0)
        return arena_format("%s - %" PRId64, first, -right->value.integer);
    if (right->operation == OP_MULTIPLY && is_value(right->operands[1], -1))
        return arena_format("%s - %s", first, operand_text(printer, right->operands[0]));
    return arena_format("%s + %s", first, value_text(printer, right));
}

static const char *spell_integer(Printer *printer, Expression *e) {
    const char *type = type_info[is_wide_index(printer, e) ? TYPE_INT64 : e->type].spelling;
    const char *symbol = operation_info[e->operation].symbol;
    if (e->operation == OP_NOT)
        return arena_format("(%s)~%s", type, operand_text(printer, e->operands[0]));
    if (e->type == TYPE_INDEX && e->operation <= OP_MULTIPLY)
        return spell_index_arithmetic(printer, e);
    if (e->operation == OP_REQUANTIZE || e->operation == OP_REQUANTIZE_NEAR)
        return call(printer, "onnxcc_requantize", e);
    if (e->operation == OP_SHIFT_ROUNDING && e->operands[0]->operation == OP_MULTIPLY_HIGH) {
        TextList texts = spell_operands(printer, e->operands[0], value_text);
        return arena_format("onnxcc_int_scale(%s, %s, %s)", texts.items[0], texts.items[1],
                            value_text(printer, e->operands[1]));
    }
    if (e->operation > OP_REQUANTIZE_NEAR)
        return call(printer, arena_format("onnxcc_int_%s", operation_info[e->operation].name), e);
    const char *sum = e->operation == OP_ADD && e->type == TYPE_INT32 ? spell_sum_of_products(printer, e) : NULL;
    if (sum)
        return sum;
    bool divides = e->operation >= OP_DIVIDE && e->operation <= OP_MODULO;
    if (divides && e->operands[0]->minimum >= 0 && e->operands[1]->minimum > 0)
        return infix(printer, symbol, e);
    if (divides && !type_is_unsigned(e->type))
        return arena_format("(%s)%s", type,
                            call(printer, arena_format("onnxcc_%s", operation_info[e->operation].name), e));

    /* Unsigned arithmetic wraps where signed would be undefined. */
    const char *wide = type_info[e->type].size == 8 ? "uint64_t" : "uint32_t";
    bool shifts = e->operation == OP_SHIFT_LEFT || e->operation == OP_SHIFT_RIGHT;
    int width = 8 * type_info[e->type].size;
    if (is_constant(e->operands[1]) &&
        (divides ? is_value(e->operands[1], 0) : shifts && (uint64_t)e->operands[1]->value.integer >= (uint64_t)width))
        return arena_format("(%s)0", type);
    TextList texts = spell_operands(printer, e, divides || shifts ? atom_text : operand_text);
    const char *result =
        arena_format("(%s)((%s)%s %s (%s)%s)", type, wide, texts.items[0], symbol, wide, texts.items[1]);
    if (divides)
        return arena_format("%s != 0 ? %s : 0", texts.items[1], result);
    return shifts ? arena_format("%s < %d ? %s : 0", texts.items[1], width, result) : result;
}

static const char *spell_logic(Printer *printer, Expression *e) {
    if (e->operation == OP_NOT)
        return arena_format("!%s", operand_text(printer, e->operands[0]));
    bool is_or = e->operation == OP_OR || e->operation == OP_ADD;
    /* To skip a read, the C compiler would have to branch on the data. */
    const Expression *second = e->operands[1]->operation == OP_NOT ? e->operands[1]->operands[0] : e->operands[1];
    bool is_eager = e->operands[0]->uses & USES_MEMORY && second->operation == OP_READ;
    return infix(printer, e->operation == OP_XOR ? "!=" : is_eager ? (is_or ? "|" : "&") : is_or ? "||" : "&&", e);
}

const char *spell_scalar(Printer *printer, Expression *e) {
    const OperationInfo *info = &operation_info[e->operation];
    switch (e->operation) {
    case OP_EXCHANGE:
        return arena_format("(%s)__shfl_xor_sync(0xffffffffu, %s, %d)", type_info[e->type].spelling,
                            value_text(printer, e->operands[0]), (int)e->value.integer);
    case OP_READ: {
        if (is_launching(printer) && !holds_found_size(e->buffer))
            return spell_fetch(printer, e);
        const char *pointer = buffer_pointer(printer, e->buffer, false);
        /* C takes a bool to be 0 or 1, and an index may rest on that. A caller's byte may be anything. */
        bool is_raw = e->type == TYPE_BOOL && e->buffer->kind == BUFFER_INPUT;
        return arena_format(is_raw ? "((const uint8_t *)%s)[%s] != 0" : "%s[%s]", pointer,
                            value_text(printer, e->operands[0]));
    }
    case OP_CAST:
        return spell_cast(printer, e);
    case OP_REINTERPRET:
        if (e->type == TYPE_BOOL)
            return arena_format("%s != 0", operand_text(printer, e->operands[0]));
        if (is_on_device(printer))
            return arena_format("onnxcc_reinterpret<%s, %s>(%s)", type_info[e->type].spelling,
                                type_info[e->operands[0]->type].spelling, value_text(printer, e->operands[0]));
        return arena_format("((union { %s from; %s to; }){%s}).to", type_info[e->operands[0]->type].spelling,
                            type_info[e->type].spelling, value_text(printer, e->operands[0]));
    case OP_SELECT: {
        TextList texts = spell_operands(printer, e, operand_text);
        return arena_format("%s ? %s : %s", texts.items[0], texts.items[1], texts.items[2]);
    }
    case OP_MINIMUM:
    case OP_MAXIMUM:
        return spell_extreme(printer, e);
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_EQUAL:
        return e->operands[0]->type == TYPE_STRING ? call(printer, "onnxcc_same_text", e)
                                                   : infix(printer, info->symbol, e);
    case OP_MULTIPLY_ADD:
        return call(printer, "onnxcc_multiply_add", e);
    case OP_NEGATE:
        return arena_format("-%s", operand_text(printer, e->operands[0]));
    default:
        if (!type_is_real(e->type))
            return e->type == TYPE_BOOL ? spell_logic(printer, e) : spell_integer(printer, e);
        if (info->library_name)
            return call(printer, arena_format("%s%s", info->library_name, e->type == TYPE_FLOAT ? "f" : ""), e);
        return infix(printer, info->symbol, e);
    }
}
