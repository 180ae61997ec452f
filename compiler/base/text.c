#include "base/text.h"

char *text_copy(const char *text) { return arena_copy(text, strlen(text) + 1); }

char *text_kept(char *allocated) {
    char *copy = text_copy(allocated);
    g_free(allocated);
    return copy;
}

const char *text_joined(TextList texts, const char *separator) {
    GString *out = g_string_new(NULL);
    for (int i = 0; i < texts.count; i++)
        g_string_append(g_string_append(out, i ? separator : ""), texts.items[i]);
    return arena_take(out);
}

static bool is_visible(gunichar character) {
    GUnicodeType type = g_unichar_type(character);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

void text_append_printable(GString *out, const char *text, bool keep_newlines) {
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (!g_unichar_validate(character)) {
            g_string_append_printf(out, "<%02X>", (unsigned char)*text++);
            continue;
        }
        if (is_visible(character) || (keep_newlines && character == '\n'))
            g_string_append_unichar(out, character);
        else
            g_string_append_printf(out, "<U+%04X>", character);
        text = g_utf8_next_char(text);
    }
}

const char *text_printable(const char *text) {
    GString *out = g_string_new(NULL);
    text_append_printable(out, text, false);
    return arena_take(out);
}

const char *text_in_comment(const char *text) {
    GString *out = g_string_new(NULL);
    /* The neighbours are unknown, so the ends count as next to anything. */
    char previous = '\0';
    for (const char *at = text_printable(text); *at; previous = *at++) {
        bool near_slash = previous == '/' || !previous || at[1] == '/' || !at[1];
        bool dangerous = (*at == '*' && near_slash) || (*at == '?' && previous == '?') || (*at == '\\' && !at[1]);
        if (dangerous)
            g_string_append_printf(out, "<%02X>", (unsigned char)*at);
        else
            g_string_append_c(out, *at);
    }
    return arena_take(out);
}
