/* One call of the model with its answer, which the generated code can repeat on the device. */
#pragma once

#include "ir/evaluate.h"

/* An input as the caller holds it, so packed types are bytes. Its elements are picked from `stock`, which spares
   storing them all: rows of `columns` are drawn at random. With no columns, the stock is the input itself. */
typedef struct TestInput {
    Array array, stock;
    int64_t columns;
} TestInput;

typedef struct TestOutput {
    Array array;    /* as the model gives it */
    double allowed; /* the error of each real */
} TestOutput;

typedef struct SelfTest {
    const int64_t *dimensions;
    uint64_t seed;
    TestInput *inputs;
    TestOutput *outputs;
} SelfTest;
