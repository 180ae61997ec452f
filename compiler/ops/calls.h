/* Shorthand for operators that call routines. */
#pragma once

#include "ir/call.h"
#include "ops/delegate.h"

/* Calls a routine, and gives an array with a tensor for each of the rooms that end the arguments. */
#define CALL(graph, routine, inputs, sizes, ...)                                                                       \
    (graph_call(graph, &(routine), inputs, sizes, (int)(sizeof((Room[]){__VA_ARGS__}) / sizeof(Room)),                 \
                (Room[]){__VA_ARGS__})                                                                                 \
         .items)
