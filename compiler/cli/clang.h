/* Object files, libraries, LLVM IR and WebAssembly, which Clang makes of the generated C. */
#pragma once

#include "cli/command.h"
#include "schedule/program.h"

#include <stdio.h>

/* The compiler, with the flags that say which machine it builds for. */
typedef struct Clang {
    TextList command;
    const char *triple; /* as Clang spells it */
} Clang;

/* `given` is --cc and `triple` is --triple, or empty. Refuses, naming the package, if there is no Clang. */
Clang clang_for(TextList given, const char *triple, const Target *target);
/* Refuses, naming the packages, unless it has a linker and a C library for WebAssembly. */
void clang_require_wasi(const Clang *clang, TextList flags);
/* Writes the file that the command's form asks for. */
void clang_build(FILE *out, const Command *command, const Program *program);
