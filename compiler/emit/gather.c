/* Vectors of elements that are not neighbours. */
#include "emit/printer.h"
#include "ir/walk.h"
#include "schedule/lanes.h"

#include <stdlib.h>

/* The places count through both vectors. */
static const char *pick_text(Printer *printer, const char *first, const char *second, const int *places) {
    printer->uses_vectors = true;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s_pick(%s, %s", printer->variant->name, first, second);
    for (int i = 0; i < printer->variant->lanes; i++)
        g_string_append_printf(text, ", %d", places[i]);
    return arena_take(g_string_append_c(text, ')'));
}

const char *spell_weave(Printer *printer, Expression *value) {
    int lanes = printer->variant->lanes, width = abs((int)value->value.integer), places[MOST_LANES] = {0};
    for (int i = 0; i < lanes; i++)
        places[i] = (i & ~width) + (i & width ? lanes : 0) + (value->value.integer < 0 ? width : 0);
    const char *first = vector_text(printer, value->operands[0]);
    return pick_text(printer, first, vector_text(printer, value->operands[1]), places);
}

/* Each run in turn puts its elements among those that are there. */
static const char *spell_runs(Printer *printer, const Runs *runs) {
    const char *text = runs->count > 1 ? vector_text(printer, runs->reads[0]) : atom_text(printer, runs->reads[0]);
    int lanes = printer->variant->lanes, places[MOST_LANES] = {0};
    for (int run = 1; run < MAX(runs->count, 2); run++) {
        for (int i = 0; i < lanes; i++)
            places[i] = runs->run[i] == run ? lanes + runs->place[i] : run == 1 ? runs->place[i] : i;
        text = pick_text(printer, text, run < runs->count ? vector_text(printer, runs->reads[run]) : text, places);
    }
    return text;
}

const char *spell_gather(Printer *printer, Expression *read, ExpressionList lanes, Expression *in_use) {
    int count = printer->variant->lanes, repeats = 1;
    Expression **elements = NEW_ARRAY(Expression *, count), **positions = NEW_ARRAY(Expression *, lanes.count);
    for (int i = 0; i < count; i++) {
        /* Lanes that are not in use repeat the last that is. */
        for (int j = 0; j < lanes.count; j++)
            positions[j] = minimum(integer(i), maximum(plus(in_use, -1), integer(0)));
        elements[i] = expression_replace_all(read, lanes.count, lanes.items, positions);
        repeats += i && elements[i] != elements[i - 1];
    }
    /* Beyond a few runs of equal elements, putting each lane in its place is as quick. */
    if (repeats <= MIN(MOST_RUNS, count / 2)) {
        Expression *value = elements[count - 1];
        for (int i = count - 1; i > 0; i--)
            if (elements[i] != elements[i - 1])
                value = choose(less(lane(integer(count)), integer(i)), elements[i - 1], value);
        return vector_text(printer, value);
    }
    bool may_shuffle = is_constant(in_use) && !printer->unit->program->target->core;
    Runs runs = may_shuffle ? find_runs(read, count, (int)in_use->maximum) : (Runs){0};
    if (runs.count)
        return spell_runs(printer, &runs);
    printer->uses_vectors = true;
    GString *text = g_string_new(printer->variant->name);
    for (int i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "_of(", value_text(printer, elements[i]));
    return arena_take(g_string_append_c(text, ')'));
}
