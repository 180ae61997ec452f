/* LinearClassifier and LinearRegressor. */
#include "ops/linear_models.h"

#include "ops/calls.h"
#include "ops/product.h"
#include "ops/views.h"

#include <inttypes.h>

Tensor *matrix_attribute(Node *node, const char *name, int64_t rows) {
    Tensor *list = required_list(node, name, TYPE_FLOAT);
    if (tensor_count(list) % rows != 0)
        refuse("the %" PRId64 " values of %s do not make %" PRId64 " equal rows", tensor_count(list), name, rows);
    return graph_reshape(node->graph, list, TUPLE(integer(rows), integer(tensor_count(list) / rows)));
}

Tensor *samples_for(Node *node, const Tensor *weights) {
    Tensor *x = feature_rows(node, TYPE_FLOAT);
    Expression *features =
        same_extent(node, x->shape.at[1], weights->shape.at[1], "the input's features and the model's");
    return box_of(node, x, tuple_filled(2, 0), TUPLE(x->shape.at[0], features));
}

Tensor *linear_scores(Node *node, Tensor *weights, Tensor *offsets) {
    Tensor *x = samples_for(node, weights), *scores = matrix_product(node, x, swap_last_axes(node, weights));
    return offsets ? APPLY(node, "Add", scores, offsets) : scores;
}

static Tensor *linear_model(Node *node, int64_t targets) {
    Tensor *intercepts = listed(node, "intercepts", TYPE_FLOAT);
    if (intercepts)
        require_shape(node, intercepts, "intercepts", TUPLE(integer(targets)));
    return linear_scores(node, matrix_attribute(node, "coefficients", targets), intercepts);
}

static void build_linear_regressor(Node *node) {
    Tensor *scores = linear_model(node, checked_size("targets", integer_attribute(node, "targets", 1), 1));
    set_output(node, 0, post_transformed(node, scores, post_transform_of(node)));
}

static void build_linear_classifier(Node *node) {
    Tensor *labels = class_labels(node, "classlabels_ints");
    ignore_attribute(node, "multi_class");
    PostTransform transform = post_transform_of(node);
    Tensor *intercepts = listed(node, "intercepts", TYPE_FLOAT);
    Expression *width = feature_rows(node, TYPE_FLOAT)->shape.at[1];
    bool has_one_score = tensor_count(labels) == 2 &&
                         (intercepts ? tensor_count(intercepts) == 1
                                     : width == required_list(node, "coefficients", TYPE_FLOAT)->shape.at[0]);
    Tensor *scores = linear_model(node, has_one_score ? 1 : tensor_count(labels));
    set_output(node, 0, best_labels(node, has_one_score ? both_classes(node, scores, 0) : scores, labels));
    if (has_one_score)
        scores = both_classes(node, scores, transform == TRANSFORM_NONE || transform == TRANSFORM_PROBIT);
    set_output(node, 1, post_transformed(node, scores, transform));
}

const Operator linear_model_operators[] = {
    {"LinearClassifier", 1, "T", FEATURES, build_linear_classifier, .outputs = 2, CLASSICAL},
    {"LinearRegressor", 1, "T", FEATURES, build_linear_regressor, CLASSICAL},
    {0},
};
