/* The command line, parsed. */
#pragma once

#include "base/options.h"

typedef enum Action { ACTION_COMPILE, ACTION_VERIFY, ACTION_INFO, ACTION_BENCH, ACTION_COUNT } Action;

/* --rtol and --atol; negative where one was not given. */
typedef struct Tolerance {
    double relative, absolute;
} Tolerance;

typedef enum ReferenceChoice { REFERENCE_ANY, REFERENCE_ONNXRUNTIME, REFERENCE_BUILTIN } ReferenceChoice;

typedef struct VerifyOptions {
    const char *data;                 /* NULL for seeded inputs */
    const char *variant;              /* NULL for all that can run */
    TextList compiler, flags, runner; /* the first and the last are empty unless given */
    TextList given_flags;             /* without the default */
    bool keeps_weights;               /* where --weights has put them */
    bool measures;                    /* for onnxcc bench */
    Tolerance tolerance;
    ReferenceChoice reference;
    uint32_t seed;
} VerifyOptions;

/* What the ending of the output asks for. */
typedef enum Form {
    FORM_C,
    FORM_CUDA,
    FORM_PTX,
    FORM_OBJECT,
    FORM_ARCHIVE,
    FORM_SHARED,
    FORM_LLVM,
    FORM_WASM,
    FORM_COUNT
} Form;

static inline bool is_gpu_form(Form form) { return form == FORM_CUDA || form == FORM_PTX; }
static inline bool is_clang_form(Form form) { return form >= FORM_OBJECT; }

typedef struct Command {
    Action action;
    Options options;
    const char *output_path; /* NULL only for a subcommand */
    Form form;
    const char *triple; /* NULL unless given */
    const char *depfile_path;
    bool force, json, html;
    VerifyOptions verify;
    bool lists_files;
} Command;

/* Answers --help and --version itself, and stops on wrong usage. */
const Command *command_parse(int count, char **words);
/* Its last step. `verify_option` is one that was given and that only verify and bench take, or NULL. */
void command_settle(Command *command, const char *verify_option);

static inline bool writes_standard_output(const Command *command) { return g_strcmp0(command->output_path, "-") == 0; }
