#include "target/target.h"

#include "base/refusal.h"
#include "base/text.h"

#if defined(__aarch64__)
#include "runtime/vector_neon.h"
#endif

#include <string.h>

/* MinGW GCC misaligns vectors on the stack. */
#define X86_COMPILER "defined(__x86_64__) && defined(__GNUC__) && (defined(__clang__) || !defined(_WIN32))"

static const Dots byte_dots = {TYPE_UINT8, 4, 1}, split_dots = {TYPE_UINT8, 4, 2},
                  centred_dots = {TYPE_UINT8, 4, 1, .is_centred = true};
static const Dots paired_halves = {TYPE_UINT8, 4, 2, true, true, 6, 4},
                  helium_dots = {TYPE_INT8, 16, 1, true, false, 6, 4};

#define AVX512(features, certain)                                                                                      \
    "avx512", 16, 32, 8, 1.1, "avx512f,avx512bw,avx512vl,avx2,fma" features, X86_COMPILER,                             \
        "defined(__AVX512BW__) && defined(__AVX512VL__)" certain, "runtime/vector_avx512.h"
static const Variant avx512 = {AVX512("", "")};
static const Variant avx512_vnni = {AVX512(",avx512vnni", " && defined(__AVX512VNNI__)"), &byte_dots};
static const Variant avx2 = {
    "avx2",     8, 16, 8, 2, "avx2,fma", X86_COMPILER, "defined(__AVX2__) && defined(__FMA__)", "runtime/vector_avx2.h",
    &split_dots};
#define NEON(name, features, possible, certain)                                                                        \
    name, 4, 32, 12, 2, features, "defined(__aarch64__) && defined(__GNUC__)" possible, certain,                       \
        "runtime/vector_neon.h", .picks_lanes = true
static const Variant neon = {NEON("neon", NULL, "", "defined(__ARM_NEON)"), .dots = &split_dots};
static const Variant neon_dotprod = {
    NEON("neon_dotprod", "dotprod",
         " && \\\n    (defined(__linux__) || defined(__ARM_FEATURE_DOTPROD) || defined(ONNXCC_FORCE_NEON_DOTPROD))",
         "defined(__ARM_FEATURE_DOTPROD)"),
    .dots = &centred_dots, .test = "neon_dotprod_has_dot_products()"};
/* Engines keep two of x86-64's sixteen registers for themselves. */
static const Variant wasm = {"wasm",     4, 14, 6, 2, NULL, "defined(__wasm_simd128__)", "1", "runtime/vector_wasm.h",
                             &split_dots};
static const Variant portable = {"portable", 1, 16, 4, 2, NULL, "1", "1", NULL};
static const Variant cortex_m4 = {"cortex_m4", 1, 28, 4, 1, NULL, "1", "1", NULL, &paired_halves};
static const Variant helium = {"helium",
                               4,
                               7,
                               4,
                               1,
                               NULL,
                               "defined(__ARM_FEATURE_MVE) && __ARM_FEATURE_MVE & 2",
                               "1",
                               "runtime/vector_helium.h",
                               &helium_dots};

static const Variant cuda = {"cuda", 1, 128, 8, 1, NULL, "1", "1", NULL};

enum { KIB = 1024 };

static const Target targets[] = {
    {"auto", {&avx512, &avx2, &neon, &portable}, 4, GOAL_SPEED, 32 * KIB, 1024 * KIB},
    {"avx512", {&avx512}, 1, GOAL_SPEED, 32 * KIB, 1024 * KIB},
    {"avx2", {&avx2}, 1, GOAL_SPEED, 32 * KIB, 512 * KIB},
    {"neon", {&neon}, 1, GOAL_SPEED, 32 * KIB, 512 * KIB},
    {"portable", {&portable}, 1, GOAL_SIZE, 32 * KIB, 256 * KIB},
    {"wasm", {&wasm}, 1, GOAL_SPEED, 32 * KIB, 512 * KIB, .triple = "wasm32-wasi"},
    {"cortex-m4", {&cortex_m4}, 1, GOAL_SIZE, 32 * KIB, 256 * KIB, "cortex-m4", .triple = "thumb-none-eabihf"},
    {"cortex-m55", {&helium}, 1, GOAL_SIZE, 32 * KIB, 256 * KIB, "cortex-m55", .triple = "thumb-none-eabihf"},
    {"cuda", {&cuda}, 1, GOAL_SPEED, 48 * KIB, 4096 * KIB, .is_gpu = true},
};

bool variant_runs_here(const Variant *variant) {
#if defined(__x86_64__)
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return variant == &portable || (has_avx2 && variant == &avx2) || (has_avx512 && variant == &avx512) ||
           (has_avx512 && variant == &avx512_vnni && __builtin_cpu_supports("avx512vnni"));
#elif defined(__aarch64__)
    return variant == &portable || variant == &neon || (variant == &neon_dotprod && vector_has_dot_products());
#else
    return variant == &portable;
#endif
}

const char *target_names(const char *separator) {
    TextList names = {0};
    PUSH(names, "native");
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        PUSH(names, targets[i].name);
    return text_joined(names, separator);
}

const Target *target_for(const Options *options) {
    const char *name = options->target ? options->target : "auto";
    bool is_native = strcmp(name, "native") == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        const Target *known = &targets[i];
        if (is_native ? known->variant_count == 1 && variant_runs_here(known->variants[0])
                      : strcmp(name, known->name) == 0) {
            if (options->uses_blas && (known->is_gpu || known->core))
                stop(EXIT_USAGE, "--blas does not go with --target %s", name);
            Target *target = arena_copy(known, sizeof *known);
            target->is_native = is_native;
            if (options->goal != GOAL_DEFAULT)
                target->goal = options->goal;
            return target;
        }
    }
    stop(EXIT_USAGE, "there is no target \"%s\"; the targets are %s", name, target_names(", "));
}

const Target *target_for_integers(const Target *target) {
    Target *result = arena_copy(target, sizeof *target);
    result->variant_count = 0;
    for (int i = 0; i < target->variant_count; i++) {
        const Variant *variant = target->variants[i];
        if (variant == &avx512)
            variant = target->is_native && !variant_runs_here(&avx512_vnni) ? &avx2 : &avx512_vnni;
        if (variant == &neon)
            result->variants[result->variant_count++] = &neon_dotprod;
        result->variants[result->variant_count++] = variant;
    }
    return result;
}

const Variant *variant_named(const Target *target, const char *name) {
    TextList names = {0};
    for (int i = 0; i < target->variant_count; i++) {
        if (strcmp(target->variants[i]->name, name) == 0)
            return target->variants[i];
        PUSH(names, target->variants[i]->name);
    }
    stop(EXIT_USAGE, "--variant %s: the variants of the target %s are %s", name, target->name,
         text_joined(names, ", "));
}

/* One cache line of floats suits every vector variant. Plain C that is meant to be quick needs loops long enough that
   C compilers vectorise them rather than write them out. */
int panel_columns(const Target *target) {
    return target->variants[0]->lanes > 1 && !target->core ? 16 : target->goal == GOAL_SPEED ? 32 : 4;
}
