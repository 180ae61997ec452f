#include "ops/classical.h"

#include "ops/formulas.h"
#include "ops/rows.h"
#include "ops/views.h"

#include <math.h>

Tensor *listed(Node *node, const char *name, Type type) {
    const Attribute *list = attribute(node, name,
                                      type == TYPE_FLOAT    ? ATTRIBUTE_REALS
                                      : type == TYPE_STRING ? ATTRIBUTE_TEXTS
                                                            : ATTRIBUTE_INTEGERS);
    if (!list || !list->count)
        return NULL;
    const void *items = type == TYPE_FLOAT    ? (const void *)list->reals
                        : type == TYPE_STRING ? (const void *)list->texts
                                              : list->integers;
    return graph_constant(node->graph, type, TUPLE(integer(list->count)), items);
}

Tensor *required_list(Node *node, const char *name, Type type) {
    Tensor *list = listed(node, name, type);
    if (!list)
        refuse("the attribute \"%s\" is missing or empty", name);
    return list;
}

Tensor *texts_or_integers(Node *node, const char *texts_name, const char *integers_name) {
    Tensor *texts = listed(node, texts_name, TYPE_STRING), *integers = listed(node, integers_name, TYPE_INT64);
    if (!texts == !integers)
        refuse("it needs either %s or %s", texts_name, integers_name);
    return texts ? texts : integers;
}

void announce_constant(Node *node, Tensor *x, int column, double value) {
    if (node->graph->options->is_inspected)
        PUSH(node->graph->landmarks, ((Landmark){x, column, TYPE_DOUBLE, {.real = value}}));
}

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
    return texts_or_integers(node, "classlabels_strings", integers_name);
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
