/* Where a multiplication can take its shared factor from a lane, neighbouring factors are loaded as one vector. */
#include "emit/printer.h"

static int needed_neighbours(const Printer *printer, Expression *read, int64_t step) {
    int count = 0;
    while (g_hash_table_contains(printer->times_needed,
                                 read_buffer(read->buffer, plus(read->operands[0], (count + 1) * step))))
        count++;
    return count;
}

const char *lane_text(Printer *printer, Expression *read) {
    if (!printer->variant->picks_lanes || !printer->is_accumulating || read->operation != OP_READ ||
        read->uses & USES_VECTOR)
        return NULL;
    int lanes = printer->variant->lanes;
    int64_t step = (int64_t)sizeof(float) / type_info[read->type].size;
    int before = needed_neighbours(printer, read, -step);
    /* Only what the statement reads anyway is sure to lie in the buffer, so a last vector moves back. */
    int place = MAX(before % lanes, lanes - 1 - needed_neighbours(printer, read, step));
    if (place > before)
        return NULL;
    Expression *first = read_buffer(read->buffer, plus(read->operands[0], -place * step));
    Expression *key = cast(TYPE_INT64, first);
    const char *name = g_hash_table_lookup(printer->values[1], key), *family = printer->variant->name;
    if (!name) {
        const char *address = address_text(printer, first, false);
        name = name_under_key(printer, key, type_spelling(printer, read->type, true),
                              read->type == TYPE_FLOAT
                                  ? arena_format("%s_load(%s)", family, address)
                                  : arena_format("%s_centred(%s_words(%s))", family, family, address));
    }
    return arena_format("%s, %d", name, place);
}
