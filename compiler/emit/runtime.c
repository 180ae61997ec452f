/* Cuts the needed definitions out of the files of runtime/, by the rules at the top of runtime/prelude.h. */
#include "base/embedded.h"
#include "emit/parts.h"

#include <string.h>

static const char own_include[] = "#include \"";

static bool is_word_character(char c) { return g_ascii_isalnum(c) || c == '_'; }

/* The first word after `inline` that opens a parameter list; NULL for anything but a function. */
static const char *function_name(const char *definition) {
    const char *start = strstr(definition, "_INLINE "), *end = start ? strchr(start, '(') : NULL;
    if (!end || strstr(definition, "#define "))
        return NULL;
    for (start = end; is_word_character(start[-1]);)
        start--;
    return arena_format("%.*s(", (int)(end - start), start);
}

const char *runtime_text(const char *path, const Variant *variant, const char *code) {
    g_autoptr(GString) file =
        g_string_new(strstr(embedded_file(path), "#pragma once\n\n") + strlen("#pragma once\n\n"));
    if (g_str_has_prefix(file->str, own_include))
        g_string_erase(file, 0, strstr(file->str, "\n\n") + 2 - file->str);
    if (variant) {
        g_string_replace(file, "vector_", arena_format("%s_", variant->name), 0);
        g_string_replace(file, "VECTOR_", arena_format("%s_", variant_macro("", variant)), 0);
    }
    g_auto(GStrv) definitions = g_strsplit(file->str, "\n\n", -1);
    GString *kept = g_string_new(NULL);
    /* From the end, since a definition uses only earlier ones. */
    for (guint i = g_strv_length(definitions); i-- > 0;) {
        const char *name = function_name(definitions[i]);
        if (!name || strstr(kept->str, name) || strstr(code, name))
            g_string_prepend(g_string_prepend(kept, "\n\n"), g_strchomp(definitions[i]));
    }
    return arena_take(kept);
}

static void add_after_includes(TextList *files, const char *path) {
    for (const char *at = embedded_file(path); (at = strstr(at, own_include));) {
        at += strlen(own_include);
        add_after_includes(files, arena_format("runtime/%.*s", (int)strcspn(at, "\""), at));
    }
    PUSH_UNIQUE(*files, g_intern_string(path));
}

const char *routines_text(TextList paths, const char *code) {
    TextList files = {0};
    add_after_includes(&files, "runtime/scalar.h");
    FOR_EACH (const char, path, paths)
        add_after_includes(&files, path);
    const char *text = "";
    for (int i = files.count; i-- > 0;)
        text = arena_format("%s%s", runtime_text(files.items[i], NULL, arena_format("%s%s", text, code)), text);
    return text;
}
