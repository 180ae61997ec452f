/* What the classifiers and regressors of ai.onnx.ml share. Scores have a row for each sample. */
#pragma once

#include "ops/delegate.h"

#define CLASSICAL .domain = "ai.onnx.ml"

/* Numbered as in TreeEnsemble. */
typedef enum PostTransform {
    TRANSFORM_NONE,
    TRANSFORM_SOFTMAX,
    TRANSFORM_LOGISTIC,
    TRANSFORM_SOFTMAX_ZERO,
    TRANSFORM_PROBIT
} PostTransform;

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
