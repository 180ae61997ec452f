/* Shorthand for operators that call routines. */
#pragma once

#include "ir/call.h"
#include "ops/delegate.h"

/* Calls a routine, and gives an array with a tensor for each of the rooms that end the arguments. */
#define CALL(graph, routine, inputs, sizes, ...)                                                                       \
    (graph_call(graph, &(routine), inputs, sizes, (int)(sizeof((Room[]){__VA_ARGS__}) / sizeof(Room)),                 \
                (Room[]){__VA_ARGS__})                                                                                 \
         .items)

/* For a routine that is written in ONNXCC_PRECISION. */
#define REAL_ROUTINE(file, type, name)                                                                                 \
    { "runtime/" file, "onnxcc_" #type "_" #name, onnxcc_real_##name }
extern const Routine float_determinants, float_fourier_transform;
