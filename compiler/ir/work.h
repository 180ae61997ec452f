/* What kind of work a tensor is, how much of it there is, and which parts are known when compiling. */
#pragma once

#include "ir/graph.h"

/* A sum of products of two values, which comments call a product: a matrix product or a convolution of any kind. */
bool is_contraction(const Tensor *tensor);
/* One that is computed at run time, and whose terms have this type. */
static inline bool is_contraction_of(const Tensor *tensor, Type type) {
    return !tensor->is_constant && is_contraction(tensor) && tensor->term->type == type;
}
/* A sum of squared differences from constant points or between two sets, which is tiled like a product. */
bool is_distance(const Tensor *tensor);
/* Of a product: how many neighbours along its innermost axis multiply the same element of the data. */
int64_t columns_per_element(const Tensor *product);
/* Of a product: the reduction axis that moves through the data as the axis outside the innermost does, or -1. */
int sliding_taps(const Tensor *product);
/* The tensor's own axes and then those of its reduction, as far as they are in the mask. */
Tuple axes_among(const Tensor *tensor, uint32_t axes);
/* Whether the formula depends on nothing but this part of it. */
bool is_function_of(Expression *formula, Expression *part);
/* The load of data that a formula depends on most, or NULL. */
Expression *main_load(Expression *formula);

/* The constants that the terms read through, unless a shortcut takes their place. */
double term_weight_bytes(const Tensor *tensor);
/* The typical number of terms or elements that the tensor computes. */
double typical_steps(const Tensor *tensor);
/* Two for each multiply-add of the products and convolutions, with the larger branch and one pass of each loop. It
   depends on the model's dimensions alone. The graph must be tidy, as it is after compile_graph. */
Expression *graph_operations(const Graph *graph);

/* Whether a formula's value is known at compile time for every position. */
static inline bool is_foldable(const Expression *e) {
    return !(e->uses & ~(unsigned)(USES_AXIS | USES_WEIGHTS | USES_DIVISION));
}
/* Such a formula's values, as a constant with an extent of 1 along the axes that it does not use. NULL if an axis that
   it uses is open. */
Tensor *tabulated(Graph *graph, Tuple shape, Expression *formula);
/* Of a constant of floats. Zero times any other weight is NaN, so such a term cannot be skipped. */
bool weights_are_finite(Tensor *weights);
