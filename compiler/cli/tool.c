#include "cli/tool.h"

#include "base/progress.h"
#include "base/refusal.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

void append_words(TextList *command, TextList words) {
    FOR_EACH (const char, word, words)
        PUSH(*command, word);
}

TextList joined_words(TextList first, TextList second) {
    TextList words = {0};
    append_words(&words, first);
    append_words(&words, second);
    return words;
}

TextList tool_command(TextList given, const char *usual, const char *packages) {
    const char *name = given.count > 0 ? given.items[0] : usual;
    g_autofree char *path = g_find_program_in_path(name);
    if (!path)
        refuse("%s was not found; on Debian and Ubuntu, install %s", name, packages);
    TextList command = {0};
    PUSH(command, text_kept(g_canonicalize_filename(path, NULL)));
    for (int i = 1; i < given.count; i++)
        PUSH(command, given.items[i]);
    return command;
}

const char *run_tool(TextList command, const char *purpose, const char *folder, bool is_quiet) {
    PUSH(command, NULL);
    int wait_status;
    GError *error = NULL;
    g_autofree char *output = NULL, *complaints = NULL;
    const char *outer_step = progress_step(purpose);
    bool has_run = g_spawn_sync(folder, (char **)command.items, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
                                is_quiet ? &output : NULL, is_quiet ? &complaints : NULL, &wait_status, &error);
    bool has_succeeded = has_run && g_spawn_check_wait_status(wait_status, &error);
    progress_step(has_succeeded ? outer_step : NULL);
    if (has_succeeded)
        return output ? text_copy(output) : NULL;
    g_auto(GStrv) lines = g_strsplit(complaints ? complaints : "", "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line && !strstr(*line, ": warning: "))
            fprintf(stderr, "%s\n", *line);
    refuse("could not %s: %s\nThe command was: %s", purpose, error->message, g_strjoinv(" ", (char **)command.items));
}
