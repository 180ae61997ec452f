/* Which options go together, and what follows from them. */
#include "base/refusal.h"
#include "cli/command.h"
#include "cli/option_values.h"

#include <string.h>

static void settle_action(Command *command, const char *verify_option) {
    bool is_bench = command->verify.measures = command->action == ACTION_BENCH;
    if (command->options.profiled_seconds > 0 && !is_bench)
        stop(EXIT_USAGE, "--seconds is an option of onnxcc bench");
    if (verify_option && command->action != ACTION_VERIFY && !is_bench)
        stop(EXIT_USAGE, "%s is an option of onnxcc verify and onnxcc bench", verify_option);
    if (is_bench && command->output_path)
        stop(EXIT_USAGE, "onnxcc bench writes no files, since its kernels report to a profiler; leave out -o");
    if (is_bench && command->options.profiled_seconds <= 0)
        command->options.profiled_seconds = 1;
    if (command->json && command->action == ACTION_COMPILE)
        stop(EXIT_USAGE, "--json is an option of onnxcc verify, bench and info");
    if (command->html && (command->action != ACTION_INFO || command->json))
        stop(EXIT_USAGE, "--html is an option of onnxcc info, in place of --json");
}

static void settle_output(Command *command) {
    bool writes_files = command->output_path && !writes_standard_output(command);
    if (command->action == ACTION_COMPILE && !command->output_path && !command->lists_files)
        stop(EXIT_USAGE, "no output was given: add -o model.c, or -o - for standard output");
    if (command->action != ACTION_COMPILE && writes_standard_output(command))
        stop(EXIT_USAGE, "-o - cannot share standard output with a report");
    if (command->depfile_path && !writes_files)
        stop(EXIT_USAGE, "--depfile needs -o with the name of a file");
    if (command->options.weights_in_file && writes_standard_output(command))
        stop(EXIT_USAGE, "--weights file needs -o with the name of a file");
    if (command->options.name)
        return;
    g_autofree char *stem = g_path_get_basename(writes_files ? command->output_path : ".c");
    *strrchr(stem, '.') = '\0';
    command->options.name = make_identifier(stem);
}

static void check_gpu_options(const Command *command) {
    const Options *options = &command->options;
    bool is_gpu = g_strcmp0(options->target, "cuda") == 0;
    const char *gpu_only = is_gpu_form(command->form)     ? "an output that ends in .cu or .ptx"
                           : options->architecture        ? "--gpu-architecture"
                           : options->machine_codes.count ? "--gpu-code"
                                                          : NULL;
    const char *cpu_only = options->has_self_test   ? "--self-test"
                           : options->links_runtime ? "--runtime link"
                           : options->threads > 1   ? "--threads"
                                                    : NULL;
    if (gpu_only && !is_gpu)
        stop(EXIT_USAGE, "%s needs --target cuda", gpu_only);
    if (cpu_only && is_gpu)
        stop(EXIT_USAGE, "%s does not go with --target cuda", cpu_only);
    if (options->machine_codes.count && is_gpu_form(command->form))
        stop(EXIT_USAGE, "--gpu-code needs an output that ends in .c");
}

static void settle_clang_options(Command *command) {
    Options *options = &command->options;
    Form form = command->form;
    bool builds = command->action == ACTION_VERIFY || command->action == ACTION_BENCH;
    const char *clang_only = command->triple                                ? "--triple"
                             : !builds && command->verify.compiler.count    ? "--cc"
                             : !builds && command->verify.given_flags.count ? "--cflags"
                                                                            : NULL;
    if (clang_only && !is_clang_form(form))
        stop(EXIT_USAGE, "%s needs an output that ends in .o, .a, .so, .ll or .wasm%s", clang_only,
             command->triple ? "" : ", or is an option of onnxcc verify and onnxcc bench");
    if (form == FORM_WASM && !command->triple)
        command->triple = "wasm32-wasi";
    bool is_wasm = command->triple && g_str_has_prefix(command->triple, "wasm32");
    if (is_wasm && !options->target)
        options->target = "wasm";
    if (form == FORM_WASM && !is_wasm)
        stop(EXIT_USAGE, "a .wasm file needs a triple that starts with wasm32");
    is_wasm |= g_strcmp0(options->target, "wasm") == 0;
    if (is_wasm && (options->threads > 1 || form == FORM_SHARED))
        stop(EXIT_USAGE, "%s does not go with WebAssembly", form == FORM_SHARED ? "a .so file" : "--threads");
    if (is_wasm && options->uses_blas)
        stop(EXIT_USAGE, "--blas does not go with WebAssembly");
    options->weights_in_file |= is_clang_form(form);
    command->verify.keeps_weights |= command->output_path || command->verify.compiler.count;
    options->describes |= form == FORM_SHARED;
    /* What is linked already has nobody to share its routines with. */
    options->links_runtime &= form != FORM_SHARED && form != FORM_WASM;
}

void command_settle(Command *command, const char *verify_option) {
    settle_action(command, verify_option);
    check_gpu_options(command);
    settle_output(command);
    settle_clang_options(command);
}
