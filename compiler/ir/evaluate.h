/* Runs the graph inside the compiler: for constant folding, weight packing and as the built-in reference. Sums of
   reals are taken in double. */
#pragma once

#include "ir/graph.h"

/* A dense, row-major tensor with actual extents. */
typedef struct Array {
    Type type;
    int rank;
    int64_t extents[MAXIMUM_RANK];
    const void *data;
} Array;

int64_t array_count(const Array *array);
size_t array_bytes(const Array *array);
Tuple array_shape(const Array *array);

/* Counts the steps that compute a constant and its sources, and refuses if they pass the limit. */
void pay_for_constant(Tensor *tensor);
/* The elements of a tensor whose `is_constant` is set. */
const void *tensor_data(Tensor *tensor);
/* Whether the guard of a tensor that reads only constants holds. */
bool constant_guard_holds(Tensor *tensor);
/* The value of a formula of the model's dimensions. */
int64_t evaluate_index(Expression *index, const int64_t *dimensions);
/* Fills `outputs`, which has room for one array for each result of the model. */
Status evaluate_graph(Graph *graph, const int64_t *dimensions, uint64_t seed, const Array *inputs, Array *outputs);
