#include "base/embedded.h"

#include "base/arena.h"

#include <string.h>

const char *embedded_file(const char *path) {
    for (const char *const *entry = embedded_files; *entry; entry += 2)
        if (strcmp(entry[0], path) == 0)
            return entry[1];
    g_error("%s is not embedded", path);
}

const char *embedded_template(const char *path, ...) {
    TextList pairs = {0};
    va_list arguments;
    va_start(arguments, path);
    for (const char *text; (text = va_arg(arguments, const char *));)
        PUSH(pairs, text);
    va_end(arguments);

    GString *out = g_string_new(NULL);
    g_auto(GStrv) pieces = g_strsplit(embedded_file(path), "@", -1);
    for (int i = 0; pieces[i]; i++) {
        const char *text = i % 2 ? NULL : pieces[i];
        for (int pair = 0; !text && pair + 1 < pairs.count; pair += 2)
            if (strcmp(pairs.items[pair], pieces[i]) == 0)
                text = pairs.items[pair + 1];
        if (!text)
            g_error("%s has the unknown key %s", path, pieces[i]);
        g_string_append(out, text);
    }
    return arena_take(out);
}
