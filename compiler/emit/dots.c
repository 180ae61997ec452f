/* Integer sums of products on a microcontroller, through runtime/dots.h. */
#include "emit/printer.h"

static const char *two_words(Printer *printer, Expression *read) {
    int size = type_info[read->type].size;
    bool is_aligned =
        is_value(modulo(read->operands[0], integer(4 / size)), 0) &&
        (read->buffer->kind == BUFFER_WEIGHTS || read->buffer->kind == BUFFER_WORKSPACE || read->buffer->is_aligned);
    return arena_format("onnxcc_words_at(%s, %d, %s)", address_text(printer, read, false), size,
                        is_aligned ? "true" : "false");
}

/* Four bytes. One load also brings the neighbouring four, where the statement needs both. */
static const char *one_word(Printer *printer, Expression *read) {
    Expression *place = modulo(read->operands[0], integer(8));
    Expression *first = read_buffer(read->buffer, subtract(read->operands[0], place));
    Expression *second = read_buffer(read->buffer, plus(first->operands[0], 4)), *key = cast(TYPE_INT64, first);
    if ((read != first && read != second) ||
        !g_hash_table_contains(printer->times_needed, read == first ? second : first))
        return arena_format("onnxcc_word_at(%s, 1)", address_text(printer, read, false));
    const char *name = g_hash_table_lookup(printer->values[1], key);
    return arena_format("%s.%s", name ? name : name_under_key(printer, key, "onnxcc_words", two_words(printer, first)),
                        read == first ? "first" : "second");
}

static const char *four_halves(Printer *printer, Expression *read) {
    Expression *key = cast(TYPE_UINT64, read);
    const char *name = g_hash_table_lookup(printer->values[1], key);
    if (name)
        return name;
    return name_under_key(printer, key, "onnxcc_words",
                          read->type == TYPE_INT16 ? two_words(printer, read)
                                                   : arena_format("onnxcc_split_%s(%s)", type_info[read->type].name,
                                                                  one_word(printer, read)));
}

const char *spell_sum_of_products(Printer *printer, Expression *sum) {
    bool is_dot = sum->operands[1]->operation == OP_DOT;
    Expression *product = sum->operands[is_dot], *const *factors = product->operands;
    if (!is_dot &&
        !(product->operation == OP_MULTIPLY && printer->is_accumulating && printer->unit->program->target->core))
        return NULL;
    PUSH_UNIQUE(printer->unit->routine_files, g_intern_string("runtime/dots.h"));
    const char *total = value_text(printer, sum->operands[!is_dot]), *texts[2];
    bool takes_halves = is_dot && printer->variant->dots->takes_halves;
    for (int side = 2; side-- > 0;)
        texts[side] = takes_halves ? four_halves(printer, factors[side])
                      : is_dot     ? address_text(printer, factors[side], false)
                                   : value_text(printer, factors[side]);
    if (is_dot && !takes_halves)
        return arena_format("onnxcc_dot_of_bytes(%s, %s, %s, %d)", total, texts[0], texts[1],
                            (int)product->value.integer);
    return arena_format("onnxcc_dot_of_%s(%s, %s, %s)", is_dot ? "halves" : "one", total, texts[0], texts[1]);
}
