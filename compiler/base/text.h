/* Text in the arena. Names come from untrusted files, so they are made inert wherever they are shown. */
#pragma once

#include "base/arena.h"

char *text_copy(const char *text);
/* Takes over a text that GLib or the C library has allocated. */
char *text_kept(char *allocated);
const char *text_joined(TextList texts, const char *separator);
static inline const char *text_in_capitals(const char *text) { return text_kept(g_ascii_strup(text, -1)); }

/* Spells control characters, invisible characters and bytes that are not UTF-8 as <XX>. */
void text_append_printable(GString *out, const char *text, bool keep_newlines);
/* One line that is safe on a terminal. */
const char *text_printable(const char *text);
/* One line that is safe inside a C comment. */
const char *text_in_comment(const char *text);
