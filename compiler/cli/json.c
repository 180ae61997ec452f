/* Keeps Jansson from rejecting what a model may hold. */
#include "cli/json.h"

#include <glib.h>
#include <math.h>

json_t *json_text(const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

json_t *json_texts(TextList texts) {
    json_t *list = json_array();
    FOR_EACH (const char, text, texts)
        json_array_append_new(list, json_text(text));
    return list;
}

json_t *json_amount(double value) { return isfinite(value) ? json_real(value) : json_null(); }

void print_json(json_t *document) {
    json_dumpf(document, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(document);
}
