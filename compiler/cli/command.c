/* One table describes the options. It feeds getopt_long, --help, the man page, completion and the banner's summary. */
#include "cli/command.h"

#include "base/refusal.h"
#include "cli/manual.h"
#include "cli/temporary.h"
#include "cli/option_values.h"
#include "emit/emit.h"
#include "ops/operator.h"
#include "ir/expression.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum Key {
    KEY_PATH,
    KEY_NAME,
    KEY_TARGET,
    KEY_TRIPLE,
    KEY_CC,
    KEY_CFLAGS,
    KEY_ARCHITECTURE,
    KEY_MACHINE_CODE,
    KEY_DIM,
    KEY_SHAPE,
    KEY_BIND,
    KEY_OUTPUT,
    KEY_STATE,
    KEY_CAPACITY,
    KEY_TEXT_CAPACITY,
    KEY_CAPACITY_FACTOR,
    KEY_NEWEST_OPSET,
    KEY_WEIGHTS,
    KEY_RUNTIME,
    KEY_SELF_TEST,
    KEY_DESCRIBE,
    KEY_OPTIMIZE,
    KEY_MAX_RAM,
    KEY_THREADS,
    KEY_BLAS,
    KEY_STRIP_ROWS,
    KEY_DEPFILE,
    KEY_LIST_FILES,
    KEY_FORCE,
    KEY_DUMP_AFTER,
    KEY_JSON,
    KEY_HTML,
    KEY_HELP,
    KEY_VERSION,
    KEY_MANUAL,
    KEY_COMPLETION,
    KEY_OPERATORS,
    KEY_PRINT_RUNTIME,
    KEY_DATA,
    KEY_SEED,
    KEY_REFERENCE,
    KEY_RTOL,
    KEY_ATOL,
    KEY_VARIANT,
    KEY_RUNNER,
    KEY_SECONDS,
    KEY_COUNT,
    FIRST_VERIFY_KEY = KEY_DATA,
} Key;

static const OptionRow table[KEY_COUNT] = {
    [KEY_PATH] = {"-o", "PATH",
                  "write .c, .o, .a, .so, .ll or .wasm with a header, or .cu or .ptx; - is standard output"},
    [KEY_NAME] = {"--name", "NAME", "prefix of every public symbol (default: the output's stem)"},
    [KEY_TARGET] = {"--target", "TARGET",
                    "auto (default), portable, native, avx2, avx512, neon, wasm, cortex-m4, cortex-m55 or cuda", true},
    [KEY_TRIPLE] = {"--triple", "TRIPLE", "the machine that Clang builds for, such as aarch64-linux-gnu"},
    [KEY_CC] = {"--cc", "COMMAND", "the C compiler (default clang for -o, and cc for verify and bench)"},
    [KEY_CFLAGS] = {"--cflags", "FLAGS", "its flags (default -O2)"},
    [KEY_ARCHITECTURE] = {"--gpu-architecture", "sm_NN", "the oldest GPU that the PTX runs on (default sm_80)", true},
    [KEY_MACHINE_CODE] = {"--gpu-code", "sm_NN,...", "embed machine code too, so that these GPUs compile nothing",
                          true},
    [KEY_DIM] = {"--dim", "NAME=N|MIN..MAX", "pin or bound an open dimension", true},
    [KEY_SHAPE] = {"--shape", "INPUT=SHAPE", "set an input's shape: 1x3x224x224, or batch,3,224,224", true},
    [KEY_BIND] = {"--bind", "INPUT=VALUE", "make an input a constant: one value for all of it, or FILE.npy", true},
    [KEY_OUTPUT] = {"--output", "TENSOR", "return this tensor, in place of the graph's outputs", true},
    [KEY_STATE] = {"--state", "INPUT=OUTPUT", "one argument that is updated in place; * matches in both names", true},
    [KEY_CAPACITY] = {"--capacity", "[TENSOR=]N", "room for a size that only the data decides", true},
    [KEY_TEXT_CAPACITY] = {"--text-capacity", "BYTES", "room for the text that one call makes (default 1M)", true},
    [KEY_CAPACITY_FACTOR] = {"--capacity-factor", "N", "multiply every capacity, given or by default", true},
    [KEY_NEWEST_OPSET] = {"--assume-newest-opset", NULL, "read an opset that is too new as the newest known one", true},
    [KEY_WEIGHTS] = {"--weights", "inline|file", "file puts the weights beside the source, which pulls them in", true},
    [KEY_RUNTIME] = {"--runtime", "inline|link", "link leaves the shared routines to libonnxcc_rt.a", true},
    [KEY_SELF_TEST] = {"--self-test", NULL, "add NAME_self_test, which checks a built-in input on the device", true},
    [KEY_DESCRIBE] = {"--describe", NULL, "add NAME_description, which lets Python call the built library", true},
    [KEY_OPTIMIZE] = {"--optimize", "speed|size", "size never enlarges weights, and prefers less RAM and code", true},
    [KEY_MAX_RAM] = {"--max-ram", "BYTES", "trade speed for memory until the workspace fits, such as 64K", true},
    [KEY_THREADS] = {"--threads", "N", "use up to N OpenMP threads, if the C is built with -fopenmp", true},
    [KEY_BLAS] = {"--blas", NULL, "hand large float products to cblas_sgemm; link with -lopenblas", true},
    [KEY_STRIP_ROWS] = {"--strip-rows", "N", "rows that a group of layers handles per step", true},
    [KEY_DEPFILE] = {"--depfile", "PATH", "list the model and its external data for Make or Ninja"},
    [KEY_LIST_FILES] = {"--list-files", NULL, "print the files that the model is read from, and compile nothing"},
    [KEY_FORCE] = {"--force", NULL, "overwrite a header that onnxcc did not write"},
    [KEY_DUMP_AFTER] = {"--dump-after", "PASS", "print the IR to standard error after a pass, or after all"},
    [KEY_JSON] = {"--json", NULL, "print the report of a subcommand as JSON"},
    [KEY_HTML] = {"--html", NULL, "print the report of info as a web page"},
    [KEY_HELP] = {"--help", NULL, "print this text"},
    [KEY_VERSION] = {"--version", NULL, "print the version"},
    [KEY_MANUAL] = {"--manual", NULL, "print the man page"},
    [KEY_COMPLETION] = {"--completion", "bash|zsh|fish", "print the script that completes onnxcc's words in a shell"},
    [KEY_OPERATORS] = {"--operators", NULL, "list the supported operators"},
    [KEY_PRINT_RUNTIME] = {"--print-runtime", NULL, "print the C source of libonnxcc_rt.a"},
    [KEY_DATA] = {"--data", "DIR", "inputs and expected outputs: the ONNX test layout, or .npy files"},
    [KEY_SEED] = {"--seed", "N", "seed of the inputs that are drawn without --data (default 0)"},
    [KEY_REFERENCE] = {"--reference", "onnxruntime|builtin", "the default is the first, if it takes the model"},
    [KEY_RTOL] = {"--rtol", "X", "compare element by element, with this relative tolerance"},
    [KEY_ATOL] = {"--atol", "X", "compare element by element, with this absolute tolerance"},
    [KEY_VARIANT] = {"--variant", "NAME", "run this variant only, not all that this machine can"},
    [KEY_RUNNER] = {"--runner", "COMMAND", "run the built program through this, such as qemu-aarch64"},
    [KEY_SECONDS] = {"--seconds", "X", "bench only: how long to measure (default 1)"},
};

/* What getopt_long returns for a word that is no option, and where the long options' codes begin. */
enum { CODE_OPERAND = 1, FIRST_LONG_CODE = 256 };

static _Noreturn void print_and_exit(const char *text) {
    fputs(text, stdout);
    close_written(stdout, "standard output");
    exit(EXIT_SUCCESS);
}

static _Noreturn void print_help(void) {
    puts("Usage: onnxcc MODEL.onnx -o model.c [options]   write model.c and model.h\n"
         "       onnxcc verify MODEL.onnx [options]       build the C, run it, compare with a reference\n"
         "       onnxcc bench MODEL.onnx [options]        latency, and where the time goes\n"
         "       onnxcc info MODEL.onnx [options]         inputs, outputs, operators, work and memory\n\n"
         "Options:");
    for (int key = 0; key < KEY_COUNT; key++) {
        if (key == FIRST_VERIFY_KEY)
            puts("\nOptions of verify and bench:");
        const char *usage = arena_format("%s %s", table[key].spelling, table[key].value ? table[key].value : "");
        printf(strlen(usage) > 25 ? "  %s\n%28s%s\n" : "  %-25s %s%s\n", usage, "", table[key].help);
    }
    puts("\nExit status: 0 done; 1 the model was refused, or verify found a difference; 2 wrong usage;\n"
         "3 verify could not compare.");
    exit(EXIT_SUCCESS);
}

static void apply_verify_option(VerifyOptions *verify, Key key, const char *value) {
    switch (key) {
    case KEY_DATA:
        verify->data = value;
        break;
    case KEY_SEED:
        verify->seed = (uint32_t)parse_integer(value, 0, UINT32_MAX);
        break;
    case KEY_REFERENCE:
        verify->reference = parse_choice(value, "onnxruntime", "builtin") ? REFERENCE_BUILTIN : REFERENCE_ONNXRUNTIME;
        break;
    case KEY_RTOL:
        verify->tolerance.relative = parse_amount(value);
        break;
    case KEY_ATOL:
        verify->tolerance.absolute = parse_amount(value);
        break;
    case KEY_CC:
        verify->compiler = parse_words(value);
        if (!verify->compiler.count)
            stop(EXIT_USAGE, "expected the name of a C compiler");
        break;
    case KEY_CFLAGS:
        verify->flags = verify->given_flags = parse_words(value);
        break;
    case KEY_VARIANT:
        verify->variant = value;
        break;
    default:
        verify->runner = parse_words(value);
    }
}

static Form form_of(const char *path) {
    static const char *const endings[FORM_COUNT] = {".c", ".cu", ".ptx", ".o", ".a", ".so", ".ll", ".wasm"};
    for (Form form = FORM_C; form < FORM_COUNT; form++)
        if (g_str_has_suffix(path, endings[form]) || strcmp(path, "-") == 0)
            return form;
    stop(EXIT_USAGE, "the output must end in .c, .o, .a, .so, .ll, .wasm, .cu or .ptx, or be - for standard output");
}

static void apply_option(Command *command, Key key, const char *value) {
    Options *options = &command->options;
    switch (key) {
    case KEY_PATH:
        command->form = form_of(value);
        command->output_path = value;
        break;
    case KEY_NAME:
        if (strcmp(value, make_identifier(value)) != 0)
            stop(EXIT_USAGE, "expected a C identifier that does not start with onnxcc, such as %s",
                 make_identifier(value));
        options->name = value;
        break;
    case KEY_TARGET:
        options->target = value;
        break;
    case KEY_TRIPLE:
        if (!*value)
            stop(EXIT_USAGE, "expected a triple, such as aarch64-linux-gnu");
        command->triple = value;
        break;
    case KEY_ARCHITECTURE:
        options->architecture = parse_architecture(value);
        break;
    case KEY_MACHINE_CODE:
        parse_machine_codes(value, options);
        break;
    case KEY_DIM:
        PUSH(options->dimensions, parse_dimension(value));
        break;
    case KEY_SHAPE:
        PUSH(options->shapes, parse_shape(value));
        break;
    case KEY_CAPACITY:
        PUSH(options->capacities, parse_capacity(value));
        break;
    case KEY_BIND:
        PUSH(options->bindings, parse_pair(value, "INPUT=VALUE or INPUT=FILE.npy"));
        break;
    case KEY_OUTPUT:
        PUSH(options->outputs, value);
        break;
    case KEY_STATE:
        PUSH(options->states, parse_pair(value, "INPUT=OUTPUT"));
        break;
    case KEY_TEXT_CAPACITY:
        options->text_capacity = parse_bytes(value);
        break;
    case KEY_CAPACITY_FACTOR:
        options->capacity_factor = (int)parse_integer(value, 1, MAXIMUM_EXTENT);
        break;
    case KEY_NEWEST_OPSET:
        options->accepts_newer_opset = true;
        break;
    case KEY_WEIGHTS:
        options->weights_in_file = parse_choice(value, "inline", "file");
        command->verify.keeps_weights = true;
        break;
    case KEY_RUNTIME:
        options->links_runtime = parse_choice(value, "inline", "link");
        break;
    case KEY_SELF_TEST:
        options->has_self_test = true;
        break;
    case KEY_DESCRIBE:
        options->describes = true;
        break;
    case KEY_OPTIMIZE:
        options->goal = parse_choice(value, "speed", "size") ? GOAL_SIZE : GOAL_SPEED;
        break;
    case KEY_MAX_RAM:
        options->most_ram = parse_bytes(value);
        break;
    case KEY_THREADS:
        options->threads = (int)parse_integer(value, 1, MOST_THREADS);
        break;
    case KEY_BLAS:
        options->uses_blas = true;
        break;
    case KEY_STRIP_ROWS:
        options->strip_rows = parse_integer(value, 1, MAXIMUM_EXTENT);
        break;
    case KEY_DEPFILE:
        command->depfile_path = value;
        break;
    case KEY_LIST_FILES:
        command->lists_files = true;
        break;
    case KEY_FORCE:
        command->force = true;
        break;
    case KEY_DUMP_AFTER:
        options->dump_after = value;
        break;
    case KEY_JSON:
        command->json = true;
        break;
    case KEY_HTML:
        command->html = true;
        break;
    case KEY_SECONDS:
        options->profiled_seconds = parse_amount(value);
        if (options->profiled_seconds <= 0 || options->profiled_seconds > 3600)
            stop(EXIT_USAGE, "expected more than 0 and at most 3600 seconds");
        break;
    case KEY_HELP:
        print_help();
    case KEY_MANUAL:
        print_and_exit(manual_page(table, KEY_COUNT, FIRST_VERIFY_KEY));
    case KEY_COMPLETION:
        print_and_exit(completion_script(value, table, KEY_COUNT));
    case KEY_OPERATORS:
        print_and_exit(operator_listing());
    case KEY_PRINT_RUNTIME:
        emit_runtime_library(stdout);
        print_and_exit("");
    case KEY_VERSION:
        print_and_exit("onnxcc " ONNXCC_VERSION "\n");
    default:
        apply_verify_option(&command->verify, key, value);
    }
}

static const struct option *long_options(void) {
    struct option *options = NEW_ARRAY(struct option, KEY_COUNT + 1);
    struct option *next = options;
    for (int key = 0; key < KEY_COUNT; key++)
        if (g_str_has_prefix(table[key].spelling, "--"))
            *next++ = (struct option){table[key].spelling + 2, table[key].value ? required_argument : no_argument, NULL,
                                      FIRST_LONG_CODE + key};
    return options;
}

static Key key_of(int code, const char *word) {
    if (code == ':')
        stop(EXIT_USAGE, "%s needs a value", word);
    if (code == '?' && optopt >= FIRST_LONG_CODE)
        stop(EXIT_USAGE, "%s takes no value", table[optopt - FIRST_LONG_CODE].spelling);
    if (code == '?')
        stop(EXIT_USAGE, "unknown option %s; onnxcc --help lists the options", word);
    return code == 'o' ? KEY_PATH : code == 'h' ? KEY_HELP : (Key)(code - FIRST_LONG_CODE);
}

static void take_operands(Command *command, TextList operands) {
    int first = 0;
    static const char *const names[ACTION_COUNT] = {NULL, "verify", "info", "bench"};
    for (Action action = ACTION_VERIFY; action < ACTION_COUNT && operands.count; action++)
        if (strcmp(operands.items[0], names[action]) == 0) {
            command->action = action;
            first = 1;
        }
    if (operands.count == first)
        stop(EXIT_USAGE, "no model was given. Usage: onnxcc MODEL.onnx -o model.c; onnxcc --help says more");
    if (operands.count > first + 1)
        stop(EXIT_USAGE, "expected one model, but got '%s' and '%s'; the subcommands are verify, bench and info",
             operands.items[first], operands.items[first + 1]);
    command->options.model_path = operands.items[first];
}

const Command *command_parse(int count, char **words) {
    Command *command = NEW(Command);
    command->verify = (VerifyOptions){.flags = parse_words("-O2"), .tolerance = {-1, -1}};
    const struct option *options = long_options();
    const char *summary = "", *verify_option = NULL;
    TextList operands = {0};
    for (int code, at = optind; (code = getopt_long(count, words, "-:ho:", options, NULL)) != -1; at = optind) {
        if (code == CODE_OPERAND) {
            PUSH(operands, optarg);
            continue;
        }
        Key key = key_of(code, words[at]);
        const char *value = optarg ? optarg : "";
        const char *spelled = optarg ? arena_format("%s %s", table[key].spelling, value) : table[key].spelling;
        refusal_set_place(spelled);
        apply_option(command, key, value);
        refusal_set_place(NULL);
        if (table[key].in_summary)
            summary = arena_format("%s%s%s", summary, *summary ? " " : "", spelled);
        if (key >= FIRST_VERIFY_KEY)
            verify_option = table[key].spelling;
    }
    for (int i = optind; i < count; i++)
        PUSH(operands, words[i]);

    take_operands(command, operands);
    command_settle(command, verify_option);
    command->options.summary = summary;
    command->options.is_inspected = command->action != ACTION_COMPILE || command->options.has_self_test;
    command->options.is_written = command->output_path && !command->lists_files;
    return command;
}
