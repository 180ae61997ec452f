/* The man page and the shells' completions, made from the table of options. */
#pragma once

#include <stdbool.h>

/* The name of the value decides how it is completed: see values_of. */
typedef struct OptionRow {
    const char *spelling, *value, *help;
    bool in_summary;
} OptionRow;

const char *manual_page(const OptionRow *rows, int count, int first_of_verify);
/* Stops unless the shell is bash, zsh or fish. */
const char *completion_script(const char *shell, const OptionRow *rows, int count);
