#include "ops/classical.h"

#include "ops/formulas.h"
#include "ops/rows.h"

#include <math.h>

Tensor *feature_rows(Node *node, Type type) {
    Tensor *x = input(node, 0);
    require_rank(x, "the input", 1, 2);
    return in_type(node, type, x->shape.rank == 1 ? insert_axes(node, x, 1) : x);
}

PostTransform post_transform_of(Node *node) {
    return choice_attribute(node, "post_transform", CHOICES("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"));
}

/* The specification gives no formula. ONNX's evaluator and ONNX Runtime both take Winitzki's inverse of erf. */
static Expression *probit(Expression *p) {
    const double a = 0.147;
    Expression *one = like(p, 1), *x = subtract(add(p, p), one);
    Expression *logarithm = unary(OP_LOG, multiply(subtract(one, x), add(one, x)));
    Expression *middle = add(like(p, 2 / (G_PI * a)), multiply(logarithm, like(p, 0.5)));
    Expression *root = unary(OP_SQUARE_ROOT, subtract(square(middle), divide(logarithm, like(p, a))));
    Expression *size = multiply(unary(OP_SQUARE_ROOT, subtract(root, middle)), like(p, G_SQRT2));
    return choose(is_below_zero(x), negative(size), size);
}

Tensor *post_transformed(Node *node, Tensor *scores, PostTransform transform) {
    Expression *score = own_element(scores);
    if (transform == TRANSFORM_SOFTMAX_ZERO) {
        Expression *is_zero = less_equal(unary(OP_ABSOLUTE, score), like(score, 1e-7));
        Tensor *shares =
            APPLY(node, "Softmax", step_map(node, scores->shape, choose(is_zero, like(score, -INFINITY), score)));
        return step_map(node, scores->shape, choose(is_zero, like(score, 0), own_element(shares)));
    }
    if (transform == TRANSFORM_SOFTMAX)
        return APPLY(node, "Softmax", scores);
    return transform == TRANSFORM_NONE
               ? scores
               : step_map(node, scores->shape, (transform == TRANSFORM_LOGISTIC ? sigmoid : probit)(score));
}

Tensor *class_labels(Node *node, const char *integers_name) {
    const Attribute *texts = attribute(node, "classlabels_strings", ATTRIBUTE_TEXTS);
    const Attribute *integers = attribute(node, integers_name, ATTRIBUTE_INTEGERS);
    bool has_texts = texts && texts->count;
    if (has_texts == (integers && integers->count))
        refuse("it needs either classlabels_strings or %s", integers_name);
    return has_texts ? graph_constant(node->graph, TYPE_STRING, TUPLE(integer(texts->count)), texts->texts)
                     : graph_constant(node->graph, TYPE_INT64, TUPLE(integer(integers->count)), integers->integers);
}

Tensor *best_labels(Node *node, Tensor *scores, Tensor *labels) {
    require_shape(node, labels, "the list of labels", TUPLE(scores->shape.at[1]));
    Rows rows = rows_of(node, scores->shape, 1U << 1, false);
    Expression *best = index_from(own_element(rows_find(&rows, scores, OP_MAXIMUM, false)));
    return graph_map(node->graph, labels->type, rows.shape,
                     load(labels, TUPLE(clamp(best, integer(0), plus(labels->shape.at[0], -1)))));
}

Tensor *both_classes(Node *node, Tensor *scores, double total) {
    Tuple shape = tuple_with(scores->shape, 1, integer(2)), at = axes_of(shape);
    Expression *second = load(scores, tuple_with(at, 1, integer(0)));
    return step_map(node, shape, choose(less(at.at[1], integer(1)), subtract(like(second, total), second), second));
}
