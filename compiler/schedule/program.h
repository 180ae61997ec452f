/* A model as loops over buffers: what the schedules produce and the printer spells. */
#pragma once

#include "ir/graph.h"
#include "schedule/statement.h"
#include "target/target.h"

enum { WORKSPACE_ALIGNMENT = 64 };

typedef struct SelfTest SelfTest;

typedef struct Program {
    Graph *graph;
    const Target *target;
    Block bodies[MAXIMUM_VARIANTS]; /* one for each variant of the target, over the same buffers */
    BufferList buffers;
    BufferList inputs, outputs; /* as the caller holds them; an output that is a state has its input's */
    TensorList entry_checks;    /* guards on the dimensions alone, which the bodies leave to their caller */
    ExpressionList found_sizes; /* the output extents that only the data decides, in argument order */
    Expression *workspace_size; /* bytes, with the slack for aligning it; depends on the model's dimensions alone */
    int64_t alignment;          /* of the buffers in the workspace */
    Expression *operations;     /* that the model asks for, whatever the passes made of them */
    int64_t weight_bytes;
    int kernel_count;
    const SelfTest *self_test; /* NULL without --self-test */
    const char *description;   /* JSON; NULL without --describe */
    TensorList kernels;        /* when profiled: what each number stands for */
    bool has_cold_weights;     /* they do not stay in the second cache from one call to the next */
    bool is_vectorised;        /* otherwise every variant is the same code */
    bool has_weights_in_llvm;  /* in place of their file */
} Program;

Program *schedule_graph(Graph *graph, const Target *target);
/* In the order in which they are stored: that of their first use, and the spare ones last. */
BufferList program_weights(const Program *program);
void plan_memory(Program *program);
/* As --weights file does. */
void place_in_weights_file(const Program *program);
void program_dump(GString *out, const Program *program);

/* Each output extent for which this holds has its own `size_t *` argument, in the order of outputs and then axes. */
static inline bool is_found_size(const Expression *extent) { return extent->uses & USES_SIZE; }
static inline bool holds_found_size(const Buffer *buffer) { return buffer->kind == BUFFER_OUTPUT && !buffer->tensor; }
static inline bool is_in_weights_file(const Buffer *buffer) { return buffer->kind == BUFFER_WEIGHTS && buffer->offset; }
