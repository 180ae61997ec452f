/* Activation functions. */
#include "ops/formulas.h"
#include "ops/shapes.h"

#include <math.h>

static Expression *parameter(Node *node, const char *name, double otherwise) {
    return number(computed_type(node->type), real_attribute(node, name, otherwise));
}

static Expression *relu(Node *node G_GNUC_UNUSED, Expression *const *x) { return rectified(x[0]); }

static Expression *sigmoid_formula(Node *node G_GNUC_UNUSED, Expression *const *x) { return sigmoid(x[0]); }

static Expression *leaky(Expression *x, Expression *slope) { return choose(is_below_zero(x), multiply(x, slope), x); }

static Expression *leaky_relu(Node *node, Expression *const *x) { return leaky(x[0], parameter(node, "alpha", 0.01)); }

static Expression *thresholded_relu(Node *node, Expression *const *x) {
    return choose(less(parameter(node, "alpha", 1), x[0]), x[0], like(x[0], 0));
}

static Expression *exponential_below_zero(Expression *x, Expression *exponent, Expression *alpha) {
    return choose(is_below_zero(x), multiply(alpha, subtract(unary(OP_EXP, exponent), like(x, 1))), x);
}

static Expression *elu(Node *node, Expression *const *x) {
    return exponential_below_zero(x[0], x[0], parameter(node, "alpha", 1));
}

static Expression *celu(Node *node, Expression *const *x) {
    Expression *alpha = parameter(node, "alpha", 1);
    return exponential_below_zero(x[0], divide(x[0], alpha), alpha);
}

static Expression *selu(Node *node, Expression *const *x) {
    bool is_first_version = node->opset < 6;
    Expression *alpha = parameter(node, "alpha", is_first_version ? 1.6732 : 1.67326319217681884765625);
    Expression *gamma = parameter(node, "gamma", is_first_version ? 1.0507 : 1.05070102214813232421875);
    return multiply(gamma, exponential_below_zero(x[0], x[0], alpha));
}

static Expression *ramp(Expression *x, Expression *slope, Expression *offset) {
    return clamp(add(multiply(x, slope), offset), like(x, 0), like(x, 1));
}

static Expression *hard_sigmoid(Node *node, Expression *const *x) {
    Expression *slope = parameter(node, "alpha", 0.2);
    return ramp(x[0], slope, parameter(node, "beta", 0.5));
}

static Expression *hard_swish(Node *node G_GNUC_UNUSED, Expression *const *x) {
    return multiply(x[0], ramp(x[0], like(x[0], 1.0 / 6), like(x[0], 0.5)));
}

static Expression *swish(Node *node, Expression *const *x) {
    return multiply(x[0], sigmoid(multiply(parameter(node, "alpha", 1), x[0])));
}

/* The exponent is never positive, so it cannot overflow. */
static Expression *softplus(Node *node G_GNUC_UNUSED, Expression *const *x) {
    return add(rectified(x[0]), unary(OP_LOG1P, unary(OP_EXP, negative(unary(OP_ABSOLUTE, x[0])))));
}

static Expression *mish(Node *node, Expression *const *x) { return multiply(x[0], unary(OP_TANH, softplus(node, x))); }

static Expression *softsign(Node *node G_GNUC_UNUSED, Expression *const *x) {
    return divide(x[0], add(like(x[0], 1), unary(OP_ABSOLUTE, x[0])));
}

static Expression *gelu(Node *node, Expression *const *x) {
    Expression *value = x[0];
    if (choice_attribute(node, "approximate", CHOICES("none", "tanh"))) {
        /* (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative values. */
        Expression *cubic = add(value, multiply(like(value, 0.044715), multiply(square(value), value)));
        return multiply(value, sigmoid(multiply(like(value, 2 * sqrt(2 / M_PI)), cubic)));
    }
    Expression *step = unary(OP_ERF, multiply(value, like(value, M_SQRT1_2)));
    return multiply(multiply(value, like(value, 0.5)), add(step, like(value, 1)));
}

/* The row's formula is the gate's activation. */
static void build_gated(Node *node) {
    Tuple shape = input(node, 0)->shape;
    require_shape(node, input(node, 1), "the second input", shape);
    Expression *gate = own_element(input(node, 0));
    output_map(node, shape, multiply(node->row->formula(node, &gate), load(input(node, 1), axes_of(shape))));
}

static Expression *shrink(Node *node, Expression *const *x) {
    Expression *value = as_real(x[0]);
    Expression *limit = like(value, real_attribute(node, "lambd", 0.5));
    Expression *bias = like(value, real_attribute(node, "bias", 0));
    return choose(less(value, negative(limit)), add(value, bias),
                  choose(less(limit, value), subtract(value, bias), like(value, 0)));
}

static void build_prelu(Node *node) {
    Tensor *x = input(node, 0), *slope = input(node, 1);
    if (node->opset < 7 && slope->shape.rank == 1 && x->shape.rank > 1)
        slope = align_at(node, slope, 1, x->shape.rank);
    require_broadcast(node, slope->shape, x->shape);
    output_map(node, x->shape, leaky(own_element(x), broadcast_element(slope, x->shape)));
}

const Operator activation_operators[] = {
    {"Celu", 12, "T", REALS, build_elementwise, celu},
    {"Elu", 1, "T", REALS, build_elementwise, elu},
    {"GeGLU", 29, "TT", REALS, build_gated, gelu},
    {"Gelu", 20, "T", REALS, build_elementwise, gelu},
    {"HardSigmoid", 1, "T", REALS, build_elementwise, hard_sigmoid},
    {"HardSwish", 14, "T", REALS, build_elementwise, hard_swish},
    {"LeakyRelu", 1, "T", REALS, build_elementwise, leaky_relu},
    {"Mish", 18, "T", REALS, build_elementwise, mish},
    {"PRelu", 1, "TT", NUMBERS, build_prelu},
    {"Relu", 1, "T", NUMBERS, build_elementwise, relu},
    {"Selu", 1, "T", REALS, build_elementwise, selu},
    {"Shrink", 9, "T", NUMBERS, build_elementwise, shrink},
    {"Sigmoid", 1, "T", REALS, build_elementwise, sigmoid_formula},
    {"Softplus", 1, "T", REALS, build_elementwise, softplus},
    {"Softsign", 1, "T", REALS, build_elementwise, softsign},
    {"SwiGLU", 28, "TT", REALS, build_gated, swish},
    {"Swish", 24, "T", REALS, build_elementwise, swish},
    {"Tanh", 1, "T", REALS, build_elementwise, .operation = OP_TANH},
    {"ThresholdedRelu", 1, "T", REALS, build_elementwise, thresholded_relu},
    {0},
};
