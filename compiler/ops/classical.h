/* What the classifiers and regressors of ai.onnx.ml share. Scores have a row for each sample. */
#pragma once

#include "ops/delegate.h"

#define CLASSICAL .domain = "ai.onnx.ml"

enum { FEATURES = 1 << TYPE_FLOAT | 1 << TYPE_DOUBLE | INDICES };

/* Numbered as in TreeEnsemble. */
typedef enum PostTransform {
    TRANSFORM_NONE,
    TRANSFORM_SOFTMAX,
    TRANSFORM_LOGISTIC,
    TRANSFORM_SOFTMAX_ZERO,
    TRANSFORM_PROBIT
} PostTransform;

/* An attribute's floats, int64s or strings as a vector. NULL if it is absent or empty. */
Tensor *listed(Node *node, const char *name, Type type);
Tensor *required_list(Node *node, const char *name, Type type);
/* The one of the two that the node has. */
Tensor *texts_or_integers(Node *node, const char *texts_name, const char *integers_name);

/* Tells verify that this value matters in a column of `x`, or in ANY_COLUMN, so that its seeded inputs reach it. A call
   only appends to a list. */
void announce_constant(Node *node, Tensor *x, int column, double value);

/* The first input with a row for each sample, in this type. A vector is one sample. */
Tensor *feature_rows(Node *node, Type type);
PostTransform post_transform_of(Node *node);
Tensor *post_transformed(Node *node, Tensor *scores, PostTransform transform);
/* The vector in classlabels_strings, or else in the attribute with this name. */
Tensor *class_labels(Node *node, const char *integers_name);
/* For each row, the label of its first greatest score. */
Tensor *best_labels(Node *node, Tensor *scores, Tensor *labels);
/* Two columns from one, which is the second class's. The first class gets `total` less that. */
Tensor *both_classes(Node *node, Tensor *scores, double total);
