/* Names come from untrusted files. These keep them inert wherever they are shown. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Spells control characters, invisible characters and bytes that are not UTF-8 as <XX>. */
void text_append_printable(GString *out, const char *text, bool keep_newlines);
/* One line that is safe on a terminal. */
const char *text_printable(const char *text);
/* One line that is safe inside a C comment. */
const char *text_in_comment(const char *text);
