#include "cli/manual.h"

#include "base/embedded.h"
#include "base/refusal.h"
#include "base/text.h"
#include "cli/pipeline.h"

#include <string.h>

static const char *escaped(const char *text, const char *special) {
    GString *out = g_string_new(NULL);
    for (; *text; text++)
        g_string_append_printf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    return arena_take(out);
}

const char *manual_page(const OptionRow *rows, int count, int first_of_verify) {
    GString *out = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        const char *entry = arena_format(".TP\n.BI \"%s\" \" %s\"\n%s\n", rows[i].spelling,
                                         rows[i].value ? rows[i].value : "", rows[i].help);
        g_string_append(out, i == first_of_verify ? ".SS Options of verify and bench\n" : "");
        g_string_append(out, escaped(entry, "-\\"));
    }
    return embedded_template("templates/manual.1.in", "version", ONNXCC_VERSION, "options", arena_take(out), NULL);
}

typedef enum Kind { KIND_NONE, KIND_TEXT, KIND_FILE, KIND_FOLDER, KIND_COMMAND, KIND_CHOICE, KIND_COUNT } Kind;

typedef struct Values {
    Kind kind;
    const char *choices; /* with spaces between */
} Values;

static Values values_of(const char *name) {
    if (!name)
        return (Values){KIND_NONE, ""};
    bool is_list = strchr(name, '|') && g_ascii_islower(*name);
    const char *choices = g_str_equal(name, "TARGET") ? target_names(" ")
                          : g_str_equal(name, "PASS") ? pass_names(" ")
                          : is_list                   ? g_strdelimit(text_copy(name), "|", ' ')
                                                      : "";
    return (Values){*choices                       ? KIND_CHOICE
                    : g_str_equal(name, "PATH")    ? KIND_FILE
                    : g_str_equal(name, "DIR")     ? KIND_FOLDER
                    : g_str_equal(name, "COMMAND") ? KIND_COMMAND
                                                   : KIND_TEXT,
                    choices};
}

static const char *bash_line(const OptionRow *row, Values values) {
    static const char *const actions[KIND_COUNT] = {NULL, "", "-f", "-d", "-c", "-W"};
    const char *choices = values.kind == KIND_CHOICE ? arena_format(" '%s'", values.choices) : "";
    return row->value ? arena_format("    %s) action=(%s%s) ;;\n", row->spelling, actions[values.kind], choices) : "";
}

static const char *zsh_line(const OptionRow *row, Values values) {
    static const char *const actions[KIND_COUNT] = {NULL, " ", "_files", "_files -/", "_command_names -e"};
    const char *action = values.kind == KIND_CHOICE ? arena_format("(%s)", values.choices) : actions[values.kind];
    const char *sign = !row->value ? "" : row->spelling[1] == '-' ? "=" : "+";
    const char *value = row->value ? arena_format(":%s:%s", escaped(row->value, ":"), action) : "";
    g_autofree char *word =
        g_shell_quote(arena_format("*%s%s[%s]%s", row->spelling, sign, escaped(row->help, "[]\\"), value));
    return arena_format("    %s \\\n", word);
}

static const char *fish_line(const OptionRow *row, Values values) {
    static const char *const actions[KIND_COUNT] = {
        "", " -x", " -r -F", " -x -a '(__fish_complete_directories)'", " -x -a '(__fish_complete_command)'", " -x -a"};
    const char *choices = values.kind == KIND_CHOICE ? arena_format(" '%s'", values.choices) : "";
    bool is_long = row->spelling[1] == '-';
    return arena_format("complete -c onnxcc -%c %s%s%s -d '%s'\n", is_long ? 'l' : 's', row->spelling + 1 + is_long,
                        actions[values.kind], choices, escaped(row->help, "'\\"));
}

const char *completion_script(const char *shell, const OptionRow *rows, int count) {
    const char *(*line)(const OptionRow *, Values) = g_str_equal(shell, "bash")   ? bash_line
                                                     : g_str_equal(shell, "zsh")  ? zsh_line
                                                     : g_str_equal(shell, "fish") ? fish_line
                                                                                  : NULL;
    if (!line)
        stop(EXIT_USAGE, "expected bash, zsh or fish");
    GString *lines = g_string_new(NULL), *spellings = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        g_string_append(lines, line(&rows[i], values_of(rows[i].value)));
        g_string_append_printf(spellings, " %s", rows[i].spelling);
    }
    return embedded_template(arena_format("templates/completion.%s.in", shell), "lines", arena_take(lines), "spellings",
                             arena_take(spellings), "at", "@", NULL);
}
