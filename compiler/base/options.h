/* What the user asked of one compilation. */
#pragma once

#include "base/arena.h"

enum { DEFAULT_CAPACITY = 4096, DEFAULT_TEXT_CAPACITY = 1 << 20, MOST_THREADS = 1024, DEFAULT_ARCHITECTURE = 80 };

/* --dim NAME=MINIMUM..MAXIMUM */
typedef struct DimensionOption {
    const char *name;
    int64_t minimum, maximum;
} DimensionOption;

/* --shape INPUT=PLACES. A place is a number, or a name that leaves it open. */
typedef struct ShapeOption {
    const char *input;
    TextList places;
} ShapeOption;

/* --capacity TENSOR=COUNT, or for every tensor when `tensor` is NULL. */
typedef struct CapacityOption {
    const char *tensor;
    int64_t count;
} CapacityOption;

/* --bind INPUT=VALUE, and --state INPUT=OUTPUT, where the names may hold a `*`. */
typedef struct PairOption {
    const char *input, *value;
} PairOption;

typedef enum Goal { GOAL_DEFAULT, GOAL_SPEED, GOAL_SIZE } Goal;

typedef struct Options {
    const char *model_path;
    const char *name;   /* prefix of the public symbols, a valid identifier */
    const char *target; /* NULL is auto */
    Goal goal;
    LIST(DimensionOption *) dimensions;
    LIST(ShapeOption *) shapes;
    LIST(CapacityOption *) capacities;
    LIST(PairOption *) bindings;
    LIST(PairOption *) states;
    TextList outputs;      /* --output; empty for the graph's own */
    int64_t text_capacity; /* bytes; 0 is the default */
    int capacity_factor;   /* 0 is 1 */
    int64_t most_ram;      /* bytes of workspace; 0 is no limit */
    bool weights_in_file, links_runtime, has_self_test, uses_blas;
    bool accepts_newer_opset; /* read it as the newest that is known */
    const char *dump_after;   /* a pass's name, or "all" */
    int64_t strip_rows;       /* rows that a group handles per step; 0 lets the compiler choose */
    double profiled_seconds;  /* for onnxcc bench, whose kernels report themselves; otherwise 0 */
    int threads;              /* 0 is 1 */
    bool describes;           /* --describe */
    bool is_inspected;        /* a report or a test follows, which needs the model's nodes and landmarks */
    bool is_written;          /* the code is kept, so its banner needs the hash of the model */
    int architecture;         /* of the PTX, such as 80; 0 is the default */
    LIST(int) machine_codes;  /* architectures, newest first */
    const char *summary;      /* the options that shape the output, as text for the banner */
} Options;
