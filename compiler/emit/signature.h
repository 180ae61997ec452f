/* The public face of a model: its arguments and sizes, under the names that the header gives them. */
#pragma once

#include "schedule/program.h"

typedef enum Role { ROLE_DIMENSION, ROLE_SEED, ROLE_INPUT, ROLE_STATE, ROLE_OUTPUT, ROLE_FOUND_SIZE } Role;

typedef struct Argument {
    Role role;
    const char *identifier;  /* in the header */
    const char *internal;    /* in the source, where no name from the model can collide with anything */
    const char *type;        /* as C spells it before the name */
    const char *description; /* safe inside a comment */
    Expression *dimension;
    Buffer *buffer;
    Tensor *labels; /* of an output whose rows are maps */
    int count;      /* of a tensor, the place of its element count among the sizes */
    int slot;       /* its place among the dimensions, the tensors or the found sizes */
} Argument;

/* A macro where it is fixed, else a function of the dimensions. */
typedef struct Size {
    const char *name; /* after the model's prefix */
    Expression *value;
} Size;

typedef struct Signature {
    const Program *program;
    const char *prefix, *macro_prefix;
    LIST(Argument *) arguments;
    LIST(Size *) sizes; /* the workspace's is first */
    int tensor_count;
} Signature;

static inline bool is_tensor(const Argument *argument) {
    return argument->role >= ROLE_INPUT && argument->role <= ROLE_OUTPUT;
}

static inline int status_count(const Program *program) {
    return program->target->is_gpu ? STATUS_COUNT : STATUS_NO_GPU;
}

Signature signature_of(const Program *program);
/* The declarator of an argument's labels. */
const char *labels_declarator(const Signature *signature, const Argument *argument);
const char *macro_name(const Signature *signature, const char *name);
/* The parameters of the size functions, and of the run function. */
const char *dimension_parameters(const Signature *signature, bool internal);
/* The two parameters that come before the arguments. */
const char *leading_parameters(const Signature *signature);
/* The dimensions, each after a comma. */
const char *load_parameters(const Signature *signature, bool internal);
const char *run_parameters(const Signature *signature, bool internal);
const char *dimension_name(const Expression *dimension);
const char *argument_name(const Buffer *buffer);
