/* Runs other programs, and refuses with the command if one fails. */
#pragma once

#include "base/options.h"

#define WORDS(...) ((TextList){(const char *[]){__VA_ARGS__}, G_N_ELEMENTS(((const char *[]){__VA_ARGS__}))})

void append_words(TextList *command, TextList words);
TextList joined_words(TextList first, TextList second);
/* The given command, or else the usual program, by an absolute path that holds in any folder. Refuses, naming the
   packages, if it is missing. */
TextList tool_command(TextList given, const char *usual, const char *packages);
/* In `folder`, unless that is NULL. What it prints passes through, since that is where a compiler or a sanitizer
   explains itself. A quiet one's output is returned instead, and its errors show only if it fails. */
const char *run_tool(TextList command, const char *purpose, const char *folder, bool is_quiet);
