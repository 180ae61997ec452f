/* The parts that a source file is put together from. */
#pragma once

#include "emit/printer.h"
#include "emit/signature.h"

#include <stdio.h>

/* The includes and macros that every source starts with. */
const char *preamble_text(int64_t alignment);
/* Each name that the code calls, once. The next two search their `code` often, so they are given this in its place. */
const char *calls_in(TextList pieces);
/* The definitions of a runtime file that `code` needs. With a variant, its name replaces the word "vector". */
const char *runtime_text(const char *path, const Variant *variant, const char *code);
/* The same for the scalar runtime, these files and all that they include. Linked routines are only declared. */
const char *routines_text(TextList paths, const char *code, bool are_linked);
void emit_weights(FILE *out, const Program *program, GHashTable *used);
/* An aligned constant object with these bytes. */
void emit_bytes(FILE *out, const char *name, const void *bytes, int64_t count);
/* In pieces, so that a long run is not held twice. */
TextList function_texts(const Unit *unit);
const char *banner_text(const Program *program);
/* The macros of the statuses. */
const char *statuses_text(const Signature *signature);

/* Indices have 32 bits on a GPU, and a quarter of their range is left spare. */
enum { MOST_DEVICE_ELEMENTS = INT32_MAX / 4 * 3 };
void emit_cuda_source(FILE *out, const Program *program);
/* A template with the model's names, the counts that size its handle, and one more key. */
const char *gpu_template(const Signature *signature, const char *path, const char *key, const char *text);

/* Whether the file has onnxcc_measure, which checks the dimensions and fills `sizes`. */
bool has_measure(const Program *program);
/* That function and the public ones of the sizes. */
const char *size_functions_text(Unit *unit, const Signature *signature);
/* The statements that call it, and return its status if that is an error. */
const char *measuring_lines(const Signature *signature);
/* A size after those statements. */
const char *size_text(const Signature *signature, int position);
/* Returns the status if the condition holds. */
void print_refusal(Printer *printer, const char *condition, Status status);

/* The parameters of the function that runs one variant. */
const char *variant_parameters(const Signature *signature);
/* The public functions. `variant_count` is 1 where all variants are the same code. */
const char *entry_text(Unit *unit, const Signature *signature, int variant_count);
/* Both are empty without --self-test. */
const char *self_test_declarations(const Signature *signature);
const char *self_test_text(Unit *unit, const Signature *signature);
/* Both add nothing without --describe. */
const char *description_declarations(const Signature *signature);
void emit_described(FILE *out, const Signature *signature);
const char *variant_macro(const char *stem, const Variant *variant);
/* The bytes of the workspace or of another buffer that any dimensions need. */
int64_t largest_object(const Program *program);
