/* Spells the loop level as C, or for a GPU as CUDA C++ and the C that launches it.
   A printer writes the body of one function, and names each shared value once. */
#pragma once

#include "schedule/program.h"

/* A function that one or more kernels became. */
typedef struct Function {
    const char *name, *text;
    const char *head, *rest; /* before its name, and from its parameters on */
    int number;
    unsigned variants; /* a bit for each variant that calls it */
} Function;

/* What the functions of one file have in common. */
typedef struct Unit {
    const Program *program;
    const char *macro_prefix;
    LIST(Function *) functions;
    GHashTable *function_by_text;
    GHashTable *printed; /* by each shared body, its latest printer */
    GHashTable *weights; /* those that are used */
    TextList routine_files, vector_files;
    bool tests_for_nan;
    int64_t *device_offsets; /* of the weights on a GPU, by the buffer's number */
    bool may_fail, fetches;  /* so far, a kernel on the GPU has checked its data, or the host has read some */
} Unit;

Unit unit_begin(const Program *program, const char *macro_prefix);
void unit_end(Unit *unit);

typedef struct Parameter {
    const void *source; /* a buffer or an expression */
    const char *type, *name;
    const char *argument; /* in the latest call */
    bool is_pointer, is_written;
} Parameter;

typedef struct Printer Printer;
struct Printer {
    Unit *unit;
    Printer *caller; /* of a kernel, which takes whatever it does not define as a parameter */
    int variant_number;
    const Variant *variant;
    GString *out;
    int indent, name_count;
    bool checks_overflow; /* in index arithmetic, through a variable `fits` */
    bool is_sizing;       /* the current statement finds or checks a size, so no buffer keeps its indices small */
    bool uses_vectors, may_fail;
    bool is_part; /* of its caller, so it finds weights and the workspace's buffers by itself */
    LIST(Parameter *) parameters;
    const Function *function; /* that a kernel has become */
    GHashTable *variables;    /* names of variables and stack buffers */
    GHashTable *values[2];    /* names of the values in scope, and of scalars spread over a vector */
    ExpressionList named[2];  /* their keys, oldest first */
    bool is_accumulating;     /* the current statement updates variables, whose shared operands belong in registers */
    GHashTable *times_spread; /* like the next, for scalars in vector operations */
    GHashTable *times_needed; /* within the current statement */
};

static inline bool is_on_device(const Printer *printer) {
    return printer->unit->program->target->is_gpu && printer->caller;
}
static inline bool is_launching(const Printer *printer) {
    return printer->unit->program->target->is_gpu && !printer->caller;
}
static inline Type type_on_device(Type type) { return type == TYPE_INDEX ? TYPE_INT32 : type; }

void printer_begin(Printer *printer, Unit *unit, Printer *caller, int variant_number);
/* Returns the body. */
const char *printer_end(Printer *printer);
void print_line(Printer *printer, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *fresh_name(Printer *printer, const char *stem);
/* The name of a variable, dimension or size. */
const char *leaf_name(Printer *printer, Expression *leaf);
const char *buffer_pointer(Printer *printer, Buffer *buffer, bool is_written);
/* Where a kernel on a GPU leaves its status. */
const char *failure_pointer(Printer *printer);
const char *type_spelling(Printer *printer, Type type, bool is_vector);
/* Whether an index is worked out in int64_t, since it could overflow a ptrdiff_t of 32 bits. */
static inline bool is_wide_index(const Printer *printer, const Expression *e) {
    bool is_unsized = e->is_unsized || (printer->is_sizing && e->type == TYPE_INDEX);
    return is_unsized && !printer->checks_overflow && (e->minimum < -MAXIMUM_EXTENT || e->maximum > MAXIMUM_EXTENT);
}

/* These print the declarations that the text relies on. */
const char *value_text(Printer *printer, Expression *value);
/* The same in parentheses, where an operator might otherwise split it. */
const char *operand_text(Printer *printer, Expression *value);
/* A name or a literal, which costs nothing to repeat. */
const char *atom_text(Printer *printer, Expression *value);
/* Spreads a scalar over the lanes. */
const char *vector_text(Printer *printer, Expression *value);
/* Names the text for the rest of the statement, under a key that no vector can have. */
const char *name_under_key(Printer *printer, Expression *key, const char *type, const char *text);
/* A shared factor, which is a float or the word of a centred dot, as "vector, lane". NULL if it is not to be had so. */
const char *lane_text(Printer *printer, Expression *read);
const char *address_text(Printer *printer, Expression *read, bool is_written);
/* Where a constant tensor is: in the source, or in the file of weights. */
const char *weights_pointer(const Buffer *buffer);
const char *literal_text(Type type, Scalar value);
static inline bool is_plain_in_literal(int byte) {
    return g_ascii_isprint(byte) && byte != '"' && byte != '\\' && byte != '?';
}

/* One operation, without regard to sharing. */
const char *spell_scalar(Printer *printer, Expression *value);
const char *spell_vector(Printer *printer, Expression *value);
/* `lanes` are those that the position mentions, and `in_use` the fewest of theirs. */
const char *spell_gather(Printer *printer, Expression *read, ExpressionList lanes, Expression *in_use);
const char *spell_weave(Printer *printer, Expression *value);
/* Integers that lie in lanes of 32 bits, and those of them that mean the same there. */
static inline bool fits_lanes(Type type) {
    return type >= TYPE_INT8 && type <= TYPE_UINT32 && type_info[type].size <= 4;
}
static inline bool has_signed_lanes(const Expression *e) { return fits_lanes(e->type) && e->maximum <= INT32_MAX; }
/* An int32 sum whose one side is a dot, or on a microcontroller a product. NULL for any other. */
const char *spell_sum_of_products(Printer *printer, Expression *sum);
/* NULL where there is no primitive. */
const char *spell_integer_vector(Printer *printer, Expression *value);
/* The type picks the family, of floats or of integers. */
const char *call_primitive(Printer *printer, const char *name, Type type, Tuple operands);
const char *spell_splat(Printer *printer, Expression *value);
void print_vector_store(Printer *printer, Expression *target, Expression *value);

/* On the host of a GPU. */
const char *spell_fetch(Printer *printer, Expression *read);
void print_device_copy(Printer *printer, const Statement *copy);
void print_launch(Printer *printer, const Statement *launch, const Printer *kernel, int number);

void print_block(Printer *printer, Block block);
