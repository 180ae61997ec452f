/* The parts that a source file is put together from. */
#pragma once

#include "emit/printer.h"
#include "emit/signature.h"

#include <stdio.h>

/* The definitions of a runtime file that `code` needs. With a variant, its name replaces the word "vector". */
const char *runtime_text(const char *path, const Variant *variant, const char *code);
/* The same for the scalar runtime, these files and all that they include. Linked routines are only declared. */
const char *routines_text(TextList paths, const char *code, bool are_linked);
void emit_weights(FILE *out, const Program *program, GHashTable *used);

/* The parameters of the function that runs one variant. */
const char *variant_parameters(const Signature *signature);
/* The public functions. `variant_count` is 1 where all variants are the same code. */
const char *entry_text(Unit *unit, const Signature *signature, int variant_count);
/* Both are empty without --self-test. */
const char *self_test_declarations(const Signature *signature);
const char *self_test_text(Unit *unit, const Signature *signature);
const char *variant_macro(const char *stem, const Variant *variant);
