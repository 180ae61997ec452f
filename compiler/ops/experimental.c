/* Operators that the standard has removed, but that old exports from CNTK, Caffe2, MXNet and Core ML use. */
#include "ops/delegate.h"
#include "ops/formulas.h"
#include "ops/views.h"

static Expression *scaled_by(Node *node, const char *name, Expression *x) {
    return multiply(x, like(x, real_attribute(node, name, 1)));
}

static Expression *affine(Node *node, Expression *const *x) {
    return add(scaled_by(node, "alpha", x[0]), like(x[0], real_attribute(node, "beta", 0)));
}

static Expression *scale(Node *node, Expression *const *x) { return scaled_by(node, "scale", x[0]); }

/* alpha * f(beta * x) */
static void build_scaled(Node *node, const char *function) {
    required_attribute(node, "alpha", ATTRIBUTE_REAL);
    required_attribute(node, "beta", ATTRIBUTE_REAL);
    Tensor *x = input(node, 0), *inner = step_map(node, x->shape, scaled_by(node, "beta", own_element(x)));
    output_map(node, x->shape,
               scaled_by(node, "alpha", own_element(output_of(delegate(node, function, TENSORS(inner))))));
}

static void build_scaled_tanh(Node *node) { build_scaled(node, "Tanh"); }

static void build_parametric_softplus(Node *node) { build_scaled(node, "Softplus"); }

static Tensor *listed_reals(Node *node, const Attribute *list) {
    return graph_constant(node->graph, TYPE_FLOAT, TUPLE(integer(list->count)), list->reals);
}

static void build_image_scaler(Node *node) {
    Tensor *x = input(node, 0);
    require_rank(x, "the image", 4, 4);
    Expression *value = scaled_by(node, "scale", own_element(x));
    const Attribute *bias = attribute(node, "bias", ATTRIBUTE_REALS);
    if (bias && bias->count) {
        same_extent(node, x->shape.at[1], integer(bias->count), "the channels and the biases");
        value = add(value, cast(value->type, load(listed_reals(node, bias), TUPLE(axes_of(x->shape).at[1]))));
    }
    output_map(node, x->shape, value);
}

/* `border` is left, top, right and bottom. `scale` is a height and a width, which replace the last two. */
static void build_crop(Node *node) {
    Tensor *x = input(node, 0);
    require_rank(x, "the image", 4, 4);
    const Attribute *border = required_attribute(node, "border", ATTRIBUTE_INTEGERS);
    const Attribute *size = attribute(node, "scale", ATTRIBUTE_INTEGERS);
    bool has_size = size && size->count;
    if (border->count != 4 || (has_size && size->count != 2))
        refuse("border needs 4 values, and scale 2");
    Tuple start = tuple_filled(4, 0), shape = x->shape;
    for (int i = 0; i < 2; i++) {
        int64_t before = checked_size("border", border->integers[1 - i], 0);
        int64_t rest = checked_size("border or scale", has_size ? size->integers[i] : border->integers[3 - i], 0);
        require_at_most(node, integer(before + rest), shape.at[2 + i], "the crop does not fit in the image");
        start.at[2 + i] = integer(before);
        shape.at[2 + i] = has_size ? integer(rest) : plus(shape.at[2 + i], -before - rest);
    }
    set_output(node, 0, box_of(node, x, start, shape));
}

/* The batch takes part in the statistics, as in ONNX Runtime and in the operator's later form. */
static void build_mean_variance(Node *node) {
    Tensor *x = input(node, 0);
    require_rank(x, "the image", 4, 4);
    bool across_channels = flag_attribute(node, "across_channels");
    if (across_channels)
        x = graph_reshape(node->graph, x,
                          TUPLE(multiply(x->shape.at[0], x->shape.at[1]), integer(1), x->shape.at[2], x->shape.at[3]));
    if (integer_attribute(node, "normalize_variance", 1)) {
        x = output_of(delegate(node, "MeanVarianceNormalization", TENSORS(x)));
    } else {
        Tensor *axes = graph_vector(node->graph, TYPE_INT64, 3, TUPLE(integer(0), integer(2), integer(3)).at);
        x = output_of(delegate(node, "Sub", TENSORS(x, output_of(delegate(node, "ReduceMean", TENSORS(x, axes))))));
    }
    set_output(node, 0, graph_reshape(node->graph, x, input(node, 0)->shape));
}

static void build_dynamic_slice(Node *node) { build_as(node, "Slice"); }

/* The attribute `shape`; or the input's shape or values, followed by `extra_shape`. */
static Tuple filled_shape(Node *node) {
    bool holds_shape = flag_attribute(node, "input_as_shape");
    Tensor *x = input(node, 0);
    if (x && holds_shape && !(INDICES >> x->type & 1))
        refuse("a shape must be given as integers");
    Tuple shape = !x || holds_shape ? shape_argument(node, "shape", 0) : x->shape;
    return tuple_join(shape, shape_argument(node, "extra_shape", 1));
}

static void build_constant_fill(Node *node) {
    Type type = type_attribute(node, "dtype", TYPE_FLOAT, NUMBERS | BOOLS);
    Tuple shape = filled_shape(node);
    set_output(node, 0, graph_map(node->graph, type, shape, number(TYPE_FLOAT, real_attribute(node, "value", 0))));
}

static void build_given_tensor_fill(Node *node) {
    Tensor *values = listed_reals(node, required_attribute(node, "values", ATTRIBUTE_REALS));
    Tuple shape = filled_shape(node);
    same_extent(node, tuple_product(shape), values->shape.at[0], "the shape and the values");
    set_output(node, 0, graph_reshape(node->graph, values, shape));
}

/* Caffe2's last part of a GRU step. The gates come side by side and before their activations: reset, which has been
   applied already, update and output. */
static void build_gru_unit(Node *node) {
    Tensor *hidden = input(node, 0), *gates = input(node, 1), *lengths = input(node, 2);
    require_rank(hidden, "the hidden state", 2, 3);
    int last = hidden->shape.rank - 1;
    Tuple shape = hidden->shape, at = axes_of(shape);
    Expression *width = shape.at[last], *before = own_element(hidden);
    require_shape(node, gates, "the gates", tuple_with(shape, last, times(width, 3)));
    require_shape(node, lengths, "the lengths", TUPLE(shape.at[last - 1]));
    Expression *update = sigmoid(load(gates, tuple_with(at, last, add(at.at[last], width))));
    Expression *output = unary(OP_TANH, load(gates, tuple_with(at, last, add(at.at[last], times(width, 2)))));
    Expression *after = add(multiply(before, update), multiply(output, subtract(like(update, 1), update)));
    Expression *is_running = less(index_from(scalar_of(node, input(node, 3), "the step")),
                                  index_from(load(lengths, TUPLE(at.at[last - 1]))));
    output_map(node, shape, choose(is_running, after, flag_attribute(node, "drop_states") ? like(before, 0) : before));
}

const Operator experimental_operators[] = {
    {"Affine", 1, "T", REALS, build_elementwise, affine},
    {"ConstantFill", 1, "|a", 0, build_constant_fill},
    {"Crop", 1, "T", ALL_TYPES, build_crop},
    {"DynamicSlice", 1, "Tii|i", ALL_TYPES, build_dynamic_slice},
    {"GRUUnit", 1, "TTii", REALS, build_gru_unit},
    {"GivenTensorFill", 1, "|a", 0, build_given_tensor_fill},
    {"ImageScaler", 1, "T", REALS, build_image_scaler},
    {"MeanVarianceNormalization", 1, "T", REALS, build_mean_variance, .until = 8},
    {"ParametricSoftplus", 1, "T", REALS, build_parametric_softplus},
    {"Scale", 1, "T", REALS, build_elementwise, scale},
    {"ScaledTanh", 1, "T", REALS, build_scaled_tanh},
    {0},
};
