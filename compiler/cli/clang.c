/* Builds in a temporary folder, under fixed names, so that no path or time reaches the result. */
#include "cli/clang.h"

#include "base/refusal.h"
#include "base/text.h"
#include "cli/sources.h"
#include "cli/temporary.h"
#include "cli/tool.h"
#include "emit/emit.h"

#include <string.h>

typedef struct Build {
    const Command *command;
    const Program *program;
    Clang clang;
    const char *folder;
} Build;

static const char *ask(TextList command, TextList words, const char *purpose) {
    return g_strchomp(text_copy(run_tool(joined_words(command, words), purpose, NULL, true)));
}

Clang clang_for(TextList given, const char *triple, const Target *target) {
    Clang clang = {tool_command(given, "clang", "clang, or name another Clang with --cc")};
    if (triple || target->triple)
        PUSH(clang.command, arena_format("--target=%s", triple ? triple : target->triple));
    /* As GCC has it: kernels load unaligned words, and its linker warns about enums of another size. */
    if (target->core)
        append_words(&clang.command,
                     WORDS(arena_format("-mcpu=%s", target->core), "-munaligned-access", "-fshort-enums"));
    if (is_webassembly(target))
        append_words(&clang.command, WORDS("-msimd128", "-mnontrapping-fptoint"));
    clang.triple = ask(clang.command, WORDS("-print-target-triple"), "use the C compiler, which must be a Clang");
    return clang;
}

/* One of the programs that come with that Clang. */
static const char *companion(const Clang *clang, const char *name, const char *package) {
    const char *path = ask(clang->command, WORDS(arena_format("-print-prog-name=%s", name)), "ask Clang for its tools");
    return tool_command((TextList){0}, path, package).items[0];
}

void clang_require_wasi(const Clang *clang, TextList flags) {
    companion(clang, "wasm-ld", "lld");
    TextList command = joined_words(clang->command, flags);
    const char *purpose = "ask Clang for its libraries";
    if (!g_file_test(ask(command, WORDS("-print-file-name=libc.a"), purpose), G_FILE_TEST_EXISTS) ||
        !g_file_test(ask(command, WORDS("-print-libgcc-file-name"), purpose), G_FILE_TEST_EXISTS))
        refuse("Clang has no C library for %s; on Debian and Ubuntu, install wasi-libc and libclang-rt-dev-wasm32",
               clang->triple);
}

static void define_builtin(FILE *out, const char *name, const char *ending) {
    fprintf(out, "#define %s%s(...) __builtin_%s%s(__VA_ARGS__)\n", name, ending, name, ending);
}

/* What the generated code takes from <math.h> and <string.h>, so that no target's C library needs to be installed. */
static void emit_library_header(FILE *out, const Program *program G_GNUC_UNUSED) {
    fputs("#define NAN __builtin_nanf(\"\")\n#define INFINITY __builtin_inff()\n", out);
    TextList others = WORDS("fmaf", "isnan", "memcpy", "memset");
    FOR_EACH (const char, name, others)
        define_builtin(out, name, "");
    for (int operation = 0; operation < OP_COUNT; operation++)
        if (operation_info[operation].library_name) {
            define_builtin(out, operation_info[operation].library_name, "");
            define_builtin(out, operation_info[operation].library_name, "f");
        }
}

static void emit_shared_routines(FILE *out, const Program *program G_GNUC_UNUSED) { emit_runtime_library(out); }

/* The flags of --cflags come last, so that they win and their libraries link. */
static const char *run_clang(const Build *build, TextList words, const char *name, const char *purpose) {
    const char *path = temporary_path_in(build->folder, name);
    TextList command = joined_words(build->clang.command, words);
    append_words(&command, WORDS("-O2", "-Qunused-arguments", "-o", path));
    if (build->command->options.threads > 1)
        PUSH(command, "-fopenmp");
    append_words(&command, build->command->verify.given_flags);
    /* Bitcode would name the file of the weights, which is soon gone. */
    PUSH(command, "-fno-lto");
    run_tool(command, purpose, NULL, false);
    return path;
}

static const char *compile(const Build *build, const char *source, const char *name) {
    const char *triple = build->clang.triple;
    TextList words = build->command->form == FORM_LLVM ? WORDS("-S", "-emit-llvm") : WORDS("-c");
    words =
        joined_words(words, WORDS(source, "-I", build->folder, arena_format("-ffile-prefix-map=%s=.", build->folder),
                                  "-fno-math-errno", "-ffunction-sections", "-fdata-sections", "-fvisibility=default",
                                  "-Wfatal-errors"));
    /* A GPU's host code needs the system's loader. The hosted <immintrin.h> would need malloc. */
    if (!build->program->target->is_gpu)
        append_words(&words, WORDS("-nostdlibinc", "-U__STDC_HOSTED__", "-Wno-builtin-macro-redefined"));
    /* Posing as Microsoft's compiler, Clang would hide its attributes and intrinsics, and write the time. */
    if (strstr(triple, "-msvc"))
        append_words(&words, WORDS("-fgnuc-version=4.2.1", "-U_MSC_VER", "-mno-incremental-linker-compatible"));
    if (strstr(triple, "-linux") || strstr(triple, "bsd") || build->command->form == FORM_SHARED)
        PUSH(words, "-fPIC");
    const char *purpose = arena_format("build the generated C for %s (see --triple and --cflags)", triple);
    return run_clang(build, words, name, purpose);
}

/* Under its own name, so that archives can be merged. */
static const char *compile_model(const Build *build, const char *source) {
    return compile(build, source, arena_format("model_%.64s.o", build->command->options.name));
}

/* Each archive holds the shared routines, and a linker takes them from the first. */
static const char *archive(const Build *build, const char *source) {
    const char *path = temporary_path_in(build->folder, "model.a");
    TextList command = WORDS(companion(&build->clang, "llvm-ar", "llvm"), "rcsD", path);
    command = joined_words(command, WORDS(compile_model(build, source)));
    if (build->command->options.links_runtime) {
        const char *routines = write_source(build->folder, "onnxcc_rt.c", emit_shared_routines, build->program);
        PUSH(command, compile(build, routines, "onnxcc_rt.o"));
    }
    run_tool(command, "make the archive", NULL, false);
    return path;
}

static const char *link_library(const Build *build, const char *source) {
    const char *triple = build->clang.triple;
    TextList words = {0};
    /* GNU's linker knows only one machine. */
    if (build->command->triple && !strstr(triple, "-apple"))
        PUSH(words, arena_format("--ld-path=%s", companion(&build->clang, "ld.lld", "lld")));
    append_words(&words, WORDS("-shared", compile_model(build, source), "-lm"));
    if (build->program->target->is_gpu)
        PUSH(words, "-ldl");
    if (build->command->options.uses_blas)
        PUSH(words, "-lopenblas");
    if (strstr(triple, "-apple")) {
        g_autofree char *name = g_path_get_basename(build->command->output_path);
        append_words(&words, WORDS("-install_name", arena_format("@rpath/%s", name)));
    }
    const char *purpose = arena_format("link a shared library, which needs a linker%s%s and the C library for %s",
                                       build->command->options.threads > 1 ? ", libomp-dev" : "",
                                       build->command->options.uses_blas ? ", libopenblas-dev" : "", triple);
    return run_clang(build, words, "model.so", purpose);
}

/* With the stack first, its overflow traps. */
static const char *link_module(const Build *build, const char *source) {
    clang_require_wasi(&build->clang, build->command->verify.given_flags);
    return run_clang(build,
                     WORDS(compile_model(build, source), "-nostartfiles",
                           "-Wl,--no-entry,--export-dynamic,--export=malloc,--export=free,--stack-first,--strip-debug"),
                     "model.wasm", "link the module");
}

void clang_build(FILE *out, const Command *command, const Program *compiled) {
    Program *program = arena_copy(compiled, sizeof *compiled);
    program->has_weights_in_llvm = command->form == FORM_LLVM;
    Build build = {command, program, clang_for(command->verify.compiler, command->triple, program->target),
                   temporary_folder()};
    if (!program->target->is_gpu) {
        write_source(build.folder, "math.h", emit_library_header, program);
        write_source(build.folder, "string.h", emit_library_header, program);
    }
    const char *source = write_model_source(build.folder, program);
    const char *(*const steps[FORM_COUNT])(const Build *, const char *) = {
        [FORM_OBJECT] = compile_model, [FORM_LLVM] = compile_model, [FORM_ARCHIVE] = archive,
        [FORM_SHARED] = link_library,  [FORM_WASM] = link_module,
    };
    const char *path = steps[command->form](&build, source);
    g_autoptr(GMappedFile) result = g_mapped_file_new(path, false, NULL);
    if (!result || !g_mapped_file_get_length(result))
        refuse("%s wrote nothing", build.clang.command.items[0]);
    if (command->form != FORM_LLVM) {
        fwrite(g_mapped_file_get_contents(result), 1, g_mapped_file_get_length(result), out);
        return;
    }
    g_autoptr(GString) text =
        g_string_new_len(g_mapped_file_get_contents(result), (gssize)g_mapped_file_get_length(result));
    /* Its first lines name the source. */
    const char *start = strstr(text->str, "\ntarget ");
    emit_llvm_with_weights(out, start ? start + 1 : text->str, program);
}
