/* Targets are data: the passes and schedules read these records and never ask which processor they stand for. */
#pragma once

#include "base/options.h"
#include "ir/type.h"

/* The rows of a window that one dot of a depthwise layer covers. */
enum { STACKED_BYTES = 3 };

/* Instructions that multiply several neighbouring integers by int8 weights, and add up the products. */
typedef struct Dots {
    Type data;                    /* the sign that they want of bytes */
    int width;                    /* the most products */
    int registers;                /* that one operand takes while it is used */
    bool is_across;               /* the sum is a scalar, where otherwise each lane has a column of its own */
    bool takes_halves;            /* and bytes of either sign, which take longer */
    int rows, columns_of_one_row; /* of a tile of scalar sums */
    bool is_centred;              /* they take 128 off the data, so the sum lacks that many times the weights */
} Dots;

/* One instruction set that kernels are generated for. */
typedef struct Variant {
    const char *name;
    int lanes;             /* floats in a vector; 1 is plain C */
    int registers;         /* vector registers, or floating-point ones */
    int address_registers; /* rows of a tile that can each keep a pointer */
    double loads_per_cycle;
    const char *features; /* for the `target` attribute and __builtin_cpu_supports; NULL if there is no choice */
    const char *possible; /* preprocessor condition: the C compiler can build it */
    const char *certain;  /* preprocessor condition: the C compiler's flags promise that it runs */
    const char *runtime;  /* the file with its vector primitives */
    const Dots *dots;     /* or NULL */
    bool picks_lanes;     /* a multiplication can take its shared factor from any lane of a vector */
    const char *test;     /* in C, whether the processor has it, in place of __builtin_cpu_supports */
} Variant;

enum { MAXIMUM_VARIANTS = 5 };
/* The most taps of a window that a tile writes out. */
enum { LONGEST_UNROLLED = 7 };
/* On a GPU: the fewest rows, columns and terms of a product that is tiled, and the most warps of a block that each
   take a row. */
enum { FEWEST_TILED = 8, WARPS_PER_BLOCK = 4 };
/* Bytes a cycle that one core reads from the second cache, and from beyond it. */
enum { NEAR_BANDWIDTH = 40, FAR_BANDWIDTH = 6 };

typedef struct Target {
    const char *name;
    const Variant *variants[MAXIMUM_VARIANTS]; /* best first */
    int variant_count;
    Goal goal;
    int64_t first_cache, second_cache; /* bytes */
    const char *core;                  /* of a microcontroller, as -mcpu names it; else NULL */
    bool is_gpu;
    bool is_native;
    const char *triple; /* that Clang builds for by default; NULL is the machine that it runs on */
} Target;

/* The target and goal that the options name. An unknown name is a usage error. */
const Target *target_for(const Options *options);
/* The same for a model with integer products, where AVX-512 needs VNNI, and NEON gains a variant with dot products. */
const Target *target_for_integers(const Target *target);
/* What --target takes. */
const char *target_names(const char *separator);
/* Whether this machine can run the variant. */
bool variant_runs_here(const Variant *variant);
/* For --variant. An unknown name is a usage error. */
const Variant *variant_named(const Target *target, const char *name);
/* Of buffers that vector code reads: a cache line, where the processor has vectors and such lines matter. */
static inline int vector_alignment(const Target *target) {
    return target->core || target->variants[0]->lanes == 1 ? 8 : 64;
}
static inline bool is_webassembly(const Target *target) { return g_strcmp0(target->name, "wasm") == 0; }
/* The columns in a panel of weights. */
int panel_columns(const Target *target);
