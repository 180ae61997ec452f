/* The operator table as Markdown, which ends docs/operators.md. */
#include "ops/operator.h"

#include <stdlib.h>
#include <string.h>

static const char *grouped_names(unsigned types) {
    static const struct {
        unsigned types;
        const char *name;
    } groups[] = {{ALL_TYPES | 1 << TYPE_NONE, "any value"},
                  {ALL_TYPES, "any tensor"},
                  {REALS, "floats"},
                  {INTEGERS, "integers"},
                  {SMALL_REALS, "small floats"},
                  {SMALL_INTEGERS, "small integers"}};
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        if ((types & groups[i].types) == groups[i].types) {
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", groups[i].name);
            types &= ~groups[i].types;
        }
    if (types)
        g_string_append_printf(text, "%s%s", text->len ? ", " : "", type_names(types));
    return arena_take(text);
}

static const char *domain_name(const Operator *row) { return row->domain ? row->domain : "ai.onnx"; }

static int compare_rows(const void *first, const void *second) {
    const Operator *a = *(const Operator *const *)first, *b = *(const Operator *const *)second;
    int order = strcmp(domain_name(a), domain_name(b));
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : a->since - b->since;
}

const char *operator_listing(void) {
    LIST(const Operator *) rows = {0};
    for (size_t i = 0; operator_families[i]; i++)
        for (const Operator *row = operator_families[i]; row->name; row++)
            PUSH(rows, row);
    if (rows.count)
        qsort(rows.items, rows.count, sizeof *rows.items, compare_rows);
    GString *text = g_string_new(NULL);
    const char *domain = "";
    FOR_EACH (const Operator, row, rows) {
        if (!g_str_equal(domain, domain_name(row)))
            g_string_append_printf(text, "%s### %s\n\n| Operator | Opsets | First input |\n|---|---|---|\n",
                                   *domain ? "\n" : "", domain_name(row));
        domain = domain_name(row);
        int until = row->until ? row->until : NEWEST_OPSET;
        const char *opsets = row->domain && !row->until ? arena_format("from %d", row->since)
                                                        : arena_format("%d to %d", row->since, until);
        char letter = row->signature[row->signature[0] == '|'];
        g_string_append_printf(text, "| %s | %s | %s |\n", row->name, opsets,
                               letter ? grouped_names(allowed_types(row, letter)) : "none");
    }
    return arena_take(text);
}
