/* Shorthand for operators that call routines. */
#pragma once

#include "ir/call.h"
#include "ops/delegate.h"

/* Calls a routine, and gives an array with a tensor for each of the rooms that end the arguments. */
#define CALL(graph, routine, inputs, sizes, ...)                                                                       \
    (graph_call(graph, &(routine), inputs, sizes, (int)(sizeof((Room[]){__VA_ARGS__}) / sizeof(Room)),                 \
                (Room[]){__VA_ARGS__})                                                                                 \
         .items)

/* A table for a routine. It keeps `items`. */
static inline Tensor *table_of(Graph *graph, Type type, int64_t count, const void *items) {
    return graph_constant(graph, type, TUPLE(integer(count)), items);
}
