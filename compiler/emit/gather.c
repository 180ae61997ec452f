/* Vectors of elements that are not neighbours. */
#include "emit/printer.h"
#include "ir/walk.h"

/* Beyond so many runs of equal elements, putting each lane in its place is as quick. */
enum { MOST_RUNS = 4 };

const char *spell_gather(Printer *printer, Expression *read, ExpressionList lanes, Expression *in_use) {
    int count = printer->variant->lanes, runs = 1;
    Expression **elements = NEW_ARRAY(Expression *, count), **positions = NEW_ARRAY(Expression *, lanes.count);
    for (int i = 0; i < count; i++) {
        /* Lanes that are not in use repeat the last that is. */
        for (int j = 0; j < lanes.count; j++)
            positions[j] = minimum(integer(i), maximum(plus(in_use, -1), integer(0)));
        elements[i] = expression_replace_all(read, lanes.count, lanes.items, positions);
        runs += i && elements[i] != elements[i - 1];
    }
    if (runs <= MIN(MOST_RUNS, count / 2)) {
        Expression *value = elements[count - 1];
        for (int i = count - 1; i > 0; i--)
            if (elements[i] != elements[i - 1])
                value = choose(less(lane(integer(count)), integer(i)), elements[i - 1], value);
        return vector_text(printer, value);
    }
    printer->uses_vectors = true;
    GString *text = g_string_new(printer->variant->name);
    for (int i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "_of(", value_text(printer, elements[i]));
    return arena_take(g_string_append_c(text, ')'));
}
