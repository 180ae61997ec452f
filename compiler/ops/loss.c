/* Losses of a classifier. */
#include "ops/delegate.h"
#include "ops/formulas.h"
#include "ops/indexing.h"
#include "ops/rows.h"

static void output_loss(Node *node, Tensor *log_probabilities) {
    enum { MEAN, SUM, NONE, CLASS_AXIS = 1 << 1 };
    Tensor *labels = input(node, 1), *weights = input(node, 2);
    Tuple shape = tuple_pick(log_probabilities->shape, ~CLASS_AXIS), at = axes_of(shape);
    Expression *classes = log_probabilities->shape.at[1];
    require_shape(node, labels, "the label tensor", shape);
    Expression *label = cast(TYPE_INT64, load(labels, at)), *is_ignored = boolean(false);
    if (attribute(node, "ignore_index", ATTRIBUTE_INTEGER))
        is_ignored = equal(label, constant(TYPE_INT64, (Scalar){.integer = required_integer(node, "ignore_index")}));
    Tuple class =
        TUPLE(own_element(checked_positions(node, shape, choose(is_ignored, like(label, 0), label), classes)));
    Expression *loss = negative(load(log_probabilities, tuple_merge(CLASS_AXIS, class, at))), *weight = like(loss, 1);
    if (weights) {
        require_shape(node, weights, "the weight tensor", TUPLE(classes));
        weight = load(weights, class);
    }
    Tensor *losses = step_map(node, shape, choose(is_ignored, like(loss, 0), multiply(loss, weight)));
    int reduction = choice_attribute(node, "reduction", CHOICES("mean", "sum", "none"));
    Rows rows = rows_of(node, shape, reduction == NONE ? 0 : axis_range(0, shape.rank), false);
    loss = own_element(rows_reduce(&rows, OP_ADD, load(losses, rows.index)));
    if (reduction == MEAN) {
        Tensor *applied = step_map(node, shape, choose(is_ignored, like(loss, 0), weight));
        loss = divide(loss, own_element(rows_reduce(&rows, OP_ADD, load(applied, rows.index))));
    }
    output_map(node, rows.shape, loss);
}

static void build_negative_log_likelihood(Node *node) {
    require_rank(input(node, 0), "the input", 2, MAXIMUM_RANK);
    output_loss(node, input(node, 0));
}

static void build_cross_entropy(Node *node) {
    require_rank(input(node, 0), "the input", 2, MAXIMUM_RANK);
    Tensor *scores = in_type(node, computed_type(node->type), input(node, 0));
    Tensor *log_probabilities = output_of(with_integer(delegate(node, "LogSoftmax", TENSORS(scores)), "axis", 1));
    output_loss(node, log_probabilities);
    set_output(node, 1, in_type(node, node->type, log_probabilities));
}

const Operator loss_operators[] = {
    {"NegativeLogLikelihoodLoss", 12, "Ti|T", REALS, build_negative_log_likelihood},
    {"SoftmaxCrossEntropyLoss", 12, "Ti|T", REALS, build_cross_entropy, .outputs = 2},
    {0},
};
