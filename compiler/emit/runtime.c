/* Cuts the needed definitions out of the files of runtime/, by the rules at the top of runtime/prelude.h. */
#include "base/embedded.h"
#include "emit/emit.h"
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

const char *calls_in(TextList pieces) {
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GString *calls = g_string_new(NULL);
    FOR_EACH (const char, code, pieces)
        for (const char *end = code, *start; (end = strchr(end, '(')); end++) {
            for (start = end; start > code && is_word_character(start[-1]);)
                start--;
            if (start < end && g_hash_table_add(known, g_strndup(start, (size_t)(end - start))))
                g_string_append_len(calls, start, end + 1 - start);
        }
    return arena_take(calls);
}

static const char *with_real(const char *text, const char *type) {
    GString *copy = g_string_new(text);
    g_string_replace(copy, "ONNXCC_PRECISION", type, 0);
    g_string_replace(copy, "onnxcc_real_", arena_format("onnxcc_%s_", type), 0);
    return arena_take(copy);
}

static bool holds_routine(const char *text) {
    return strstr(text, "ONNXCC_INLINE int ") && strstr(text, "(ONNXCC_ROUTINE_PARAMETERS)");
}

/* The library's name for a routine, up to its parenthesis. It holds a hash of the whole runtime, so that a model
   cannot be linked with routines other than those that it was compiled for. */
static const char *linked_name(const char *name) {
    static const char *version;
    if (!version) {
        g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
        for (const char *const *entry = embedded_files; *entry; entry += 2)
            if (g_str_has_prefix(entry[0], "runtime/"))
                g_checksum_update(digest, (const guchar *)entry[1], -1);
        version = g_strdelimit((char *)arena_format(ONNXCC_VERSION "_%.8s", g_checksum_get_string(digest)), ".", '_');
    }
    return arena_format("onnxcc_rt_%s%s", version, name + strlen("onnxcc"));
}

typedef enum Linkage { LINKAGE_INLINE, LINKAGE_IMPORTED, LINKAGE_EXPORTED } Linkage;

static const char *with_linkage(const char *routine, const char *name, Linkage linkage) {
    const char *declarator = arena_format("int %sONNXCC_ROUTINE_PARAMETERS)", linked_name(name));
    const char *arguments = "inputs, outputs, sizes, heap)";
    if (linkage == LINKAGE_IMPORTED)
        return arena_format("%s;\nONNXCC_INLINE int %sONNXCC_ROUTINE_PARAMETERS) {\n    return %s%s;\n}", declarator,
                            name, linked_name(name), arguments);
    return arena_format("%s\n\n%s;\n%s {\n    return %s%s;\n}", routine, declarator, declarator, name, arguments);
}

static const char *cut_file(const char *path, const Variant *variant, const char *code, Linkage linkage) {
    g_autoptr(GString) file =
        g_string_new(strstr(embedded_file(path), "#pragma once\n\n") + strlen("#pragma once\n\n"));
    if (g_str_has_prefix(file->str, own_include))
        g_string_erase(file, 0, strstr(file->str, "\n\n") + 2 - file->str);
    if (variant) {
        g_string_replace(file, "vector_", arena_format("%s_", variant->name), 0);
        g_string_replace(file, "VECTOR_", arena_format("%s_", variant_macro("", variant)), 0);
    }
    if (strstr(file->str, "ONNXCC_PRECISION "))
        g_string_assign(file, arena_format("%s\n%s", with_real(file->str, "float"), with_real(file->str, "double")));
    g_auto(GStrv) definitions = g_strsplit(file->str, "\n\n", -1);
    GString *kept = g_string_new(NULL);
    /* From the end, since a definition uses only earlier ones. */
    for (guint i = g_strv_length(definitions); i-- > 0;) {
        const char *name = function_name(definitions[i]);
        const char *definition = g_strchomp(definitions[i]);
        bool is_linked = name && linkage != LINKAGE_INLINE && holds_routine(definition);
        if (!name || strstr(kept->str, name) || strstr(code, name) || (is_linked && linkage == LINKAGE_EXPORTED))
            g_string_prepend(g_string_prepend(kept, "\n\n"),
                             is_linked ? with_linkage(definition, name, linkage) : definition);
    }
    return arena_take(kept);
}

const char *runtime_text(const char *path, const Variant *variant, const char *code) {
    return cut_file(path, variant, code, LINKAGE_INLINE);
}

static void add_after_includes(TextList *files, const char *path) {
    for (const char *at = embedded_file(path); (at = strstr(at, own_include));) {
        at += strlen(own_include);
        add_after_includes(files, arena_format("runtime/%.*s", (int)strcspn(at, "\""), at));
    }
    PUSH_UNIQUE(*files, g_intern_string(path));
}

static const char *cut_files(TextList paths, const char *code, Linkage linkage) {
    TextList files = {0};
    add_after_includes(&files, "runtime/scalar.h");
    FOR_EACH (const char, path, paths)
        add_after_includes(&files, path);
    const char *text = "";
    for (int i = files.count; i-- > 0;)
        text = arena_format("%s%s", cut_file(files.items[i], NULL, arena_format("%s%s", text, code), linkage), text);
    return text;
}

const char *routines_text(TextList paths, const char *code, bool are_linked) {
    return cut_files(paths, code, are_linked ? LINKAGE_IMPORTED : LINKAGE_INLINE);
}

const char *preamble_text(int64_t alignment) {
    return embedded_template("templates/preamble.c.in", "alignment", arena_format("%" G_GINT64_FORMAT, alignment),
                             NULL);
}

void emit_runtime_library(FILE *out) {
    TextList paths = {0};
    for (const char *const *entry = embedded_files; *entry; entry += 2)
        if (g_str_has_prefix(entry[0], "runtime/") && holds_routine(entry[1]))
            PUSH(paths, entry[0]);
    fputs(GENERATED_MARK " " ONNXCC_VERSION
                         ". Do not edit.\n   The routines that models share under --runtime link. */\n",
          out);
    fputs(preamble_text(WORKSPACE_ALIGNMENT), out);
    fputs(cut_files(paths, "", LINKAGE_EXPORTED), out);
}
