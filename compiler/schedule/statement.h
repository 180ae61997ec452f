/* The loop level. An expression that uses a lane or a vector variable stands for a whole vector. */
#pragma once

#include "ir/graph.h"

typedef enum BufferKind {
    BUFFER_INPUT,
    BUFFER_OUTPUT,
    BUFFER_WEIGHTS,
    BUFFER_WORKSPACE,
    BUFFER_STACK,
    BUFFER_VIEW
} BufferKind;

struct Buffer {
    BufferKind kind;
    Type type;
    int number;         /* tells it from all others */
    int argument;       /* of an input or output, its place among them; found sizes follow the outputs */
    Expression *count;  /* elements; depends on the model's dimensions alone */
    Tensor *tensor;     /* what it was made for */
    bool is_aligned;    /* of a view: it starts at a word */
    bool is_shared;     /* of an array on a GPU: by the threads of a block */
    bool is_spare;      /* weights that only a fallback reads */
    bool outlives_step; /* one pass of its loop reads what the pass before wrote */
    bool is_stand_in;   /* in a shared body, for the kernel's buffer with this number */
    Buffer *overwrites; /* it starts where that one does, although their lifetimes meet */
    Expression *offset; /* bytes into the workspace, or into the file of weights */
};
typedef LIST(Buffer *) BufferList;

enum { WARP = 32 };

typedef struct Statement Statement;
typedef LIST(Statement *) Block;

typedef enum StatementKind {
    STATEMENT_FOR,           /* `body` for each value of the counter in `subject` */
    STATEMENT_WHILE,         /* `body` while `subject` holds */
    STATEMENT_IF,            /* `body` if `subject` holds, else `otherwise` */
    STATEMENT_DECLARE,       /* new variables or sizes `targets`, set to `values` */
    STATEMENT_ASSIGN,        /* `values` into the variables or reads in `targets`; no value reads another's target */
    STATEMENT_ARRAY,         /* brings the stack buffer that `subject` reads into being */
    STATEMENT_VIEW,          /* the same for a view of another buffer, from where values[0] reads on */
    STATEMENT_RELEASE,       /* a hint that what follows needs every vector register */
    STATEMENT_COPY,          /* `subject` elements from where values[0] reads to where targets[0] does */
    STATEMENT_PREFETCH,      /* a hint that what `subject` reads is needed soon; it may be out of range */
    STATEMENT_PREFETCH_NEAR, /* the same, for the first cache */
    STATEMENT_CALL,  /* `routine`; the reads in `values` are its inputs, those in `targets` its outputs, `subject` its
                        heap */
    STATEMENT_PROBE, /* tells the profiler that kernel `subject` now takes values[0] steps */
    STATEMENT_FAIL,  /* ends the run with `status` */
    STATEMENT_TEAM,  /* `body` on `subject` threads, which holds only shared loops and the next kind */
    STATEMENT_ALONE, /* `body` on one thread of a team */
    STATEMENT_POSITION, /* on a GPU, declares targets[0] as the number of the block and targets[1] as that of the thread
                         */
    STATEMENT_BARRIER,  /* waits for the threads of the block, or if `threads` is WARP for those of the warp */
    STATEMENT_KERNEL, /* `body`, as a function of its own, in which `targets` stand for `values`; on a GPU, a launch of
                         `subject` blocks of `threads` */
} StatementKind;

struct Statement {
    StatementKind kind;
    Expression *subject;
    ExpressionList targets, values;
    Block body, otherwise;
    bool is_shared;   /* a loop whose passes a team divides among its threads */
    bool is_serial;   /* a loop whose passes depend on each other, though nothing in its block shows that */
    bool is_unrolled; /* a loop that a GPU's compiler should write out */
    bool is_part;     /* a kernel that only runs other kernels, so that no function grows long */
    int threads;
    bool needs_no_wait; /* what follows in the team does not touch the same memory */
    Status status;
    const Routine *routine;
    ExpressionList sizes; /* of a call */
    TextList origins;     /* of a kernel or a group's loop */
    const Tensor *tensor; /* that a kernel computes; NULL for a copy at the boundary */
    BufferList buffers;   /* of a kernel whose body is shared */
};

static inline Buffer *actual_buffer(const Statement *kernel, Buffer *buffer) {
    return buffer->is_stand_in ? kernel->buffers.items[buffer->number] : buffer;
}

/* Variables are numbered in order of creation, so later ones belong to inner loops. */
Expression *new_counter(Expression *extent);
Expression *new_variable(Type type, bool is_vector);
/* Numbers the next variable as given, and returns what it would have been. Alike kernels so get alike formulas. */
int renumber_variables(int next);
Expression *lane(Expression *in_use);
/* What stands for every size read from this scalar, whatever its bound. */
Expression *size_variable(Tensor *scalar);
Expression *read_buffer(Buffer *buffer, Expression *position);
Expression *across_lanes(Operation combine, Expression *vector);

Statement *block_add(Block *block, StatementKind kind, Expression *subject);
/* Opens a loop and points `block` at its body. Returns the counter; an extent of 1 needs no loop and gives 0. */
Expression *block_loop(Block **block, Expression *extent);
/* The block that runs when the condition holds. */
Block *block_when(Block *block, Expression *condition);
/* Names an index, keeping its range, so that it is computed here and only once. */
Expression *block_let(Block *block, Expression *index);
/* The same, but even a constant becomes a variable, which may be anything from 0 to its value. */
Expression *block_variable(Block *block, Expression *count);
void block_assign(Block *block, StatementKind kind, Expression *target, Expression *value);
void block_copy(Block *block, Expression *to, Expression *from, Expression *count);
void block_fail_unless(Block *block, Expression *condition, Status status);
void statement_pair(Statement *statement, Expression *target, Expression *value);

/* The expressions of one statement, without those of the blocks inside it. */
ExpressionList statement_expressions(const Statement *statement);
