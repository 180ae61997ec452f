/* A tensor seen as rows: some axes run along a row and are reduced, and the others say which row it is. */
#pragma once

#include "ops/shapes.h"

typedef struct Rows {
    Node *node;
    AxisSet reduced;
    Tuple shape;   /* of a tensor with one value per row */
    Tuple extents; /* of a row */
    Tuple index;   /* of the element that a reduction's term reads */
    Tuple row;     /* the position in `shape` that belongs to an element at axes_of(the whole tensor) */
} Rows;

/* With `keeps_axes`, the reduced axes stay in `shape` with an extent of 1. */
Rows rows_of(Node *node, Tuple whole, AxisSet reduced, bool keeps_axes);
Tensor *rows_reduce(const Rows *rows, Operation combine, Expression *term);
Tensor *rows_mean(const Rows *rows, Expression *term);
/* The logarithm of a row's sum. Terms of 1 are counted apart, since they would swallow the small terms of a softmax. */
Expression *rows_log_sum(const Rows *rows, Expression *term);
/* Computes a value once for each row, and reads it for each element. */
Expression *per_row(const Rows *rows, Expression *value);
/* Where in each row its greatest or least element stands, in row-major order: an int32 if that fits, else an int64. */
Tensor *rows_find(const Rows *rows, Tensor *tensor, Operation combine, bool prefers_last);
