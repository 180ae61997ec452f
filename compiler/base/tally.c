#include "base/tally.h"

#include <string.h>

static GTree *counts;

void tally(const char *name) {
    if (!counts)
        counts = g_tree_new((GCompareFunc)strcmp);
    g_tree_insert(counts, (gpointer)name, GINT_TO_POINTER(GPOINTER_TO_INT(g_tree_lookup(counts, name)) + 1));
}

void tally_dump(GString *out) {
    for (GTreeNode *node = counts ? g_tree_node_first(counts) : NULL; node; node = g_tree_node_next(node))
        g_string_append_printf(out, "%s %d\n", (const char *)g_tree_node_key(node),
                               GPOINTER_TO_INT(g_tree_node_value(node)));
}
