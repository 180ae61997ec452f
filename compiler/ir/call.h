/* Irregular work, such as sorting and text, is a plain C routine in runtime/. The compiler calls it to fold constants
   and as the reference, and copies it into the generated code. */
#pragma once

#include "ir/graph.h"
#include "runtime/prelude.h"

struct Routine {
    const char *file; /* which may include others of runtime/ */
    const char *name;
    int (*function)(ONNXCC_ROUTINE_PARAMETERS);
    /* What does the same on a variant with vectors, or NULL. Its name lacks the leading "vector". */
    const char *vector_file, *vector_name;
};
#define ROUTINE(file, function)                                                                                        \
    { "runtime/" file, #function, function }

/* The type and shape of what a routine writes: a result, or scratch memory, whose content is anything at first. */
typedef struct Room {
    Type type;
    Tuple shape;
} Room;

/* Returns a tensor for each room. A routine that finds a size returns it in a scalar of TYPE_INDEX, for graph_extent;
   its caller then maps the used part of a larger room. Only a routine with a room of TYPE_STRING gets a heap. */
TensorList graph_call(Graph *graph, const Routine *routine, TensorList inputs, Tuple sizes, int room_count,
                      const Room *rooms);
bool call_makes_text(const Tensor *call);
/* An empty heap for routines that run inside the compiler. */
ptrdiff_t *new_text_heap(int64_t capacity);

/* A table for a routine. It keeps `items`. */
static inline Tensor *table_of(Graph *graph, Type type, int64_t count, const void *items) {
    return graph_constant(graph, type, TUPLE(integer(count)), items);
}
/* Before a call whose routine works through its input so many times, in case that is folded. */
void spend_on_rereading(const Tensor *input, Expression *times);
