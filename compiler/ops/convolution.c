/* Convolutions of reals and of quantized integers. */
#include "ops/convolution.h"

#include "ops/quantization.h"

Tuple filter_extents(Node *node, const Tensor *x, const Tensor *weights) {
    require_rank(x, "the input", FIRST_SPATIAL + 1, MAXIMUM_RANK);
    require_rank(weights, "the weight tensor", x->shape.rank, x->shape.rank);
    Tuple channels = tuple_slice(weights->shape, 0, FIRST_SPATIAL), kernel = spatial_part(weights->shape);
    if (attribute(node, "kernel_shape", ATTRIBUTE_INTEGERS))
        require_shape(node, weights, "the weight tensor",
                      tuple_join(channels, sizes_attribute(node, "kernel_shape", kernel.rank, 1)));
    return kernel;
}

Groups groups_of(Node *node, const Tensor *x, const Tensor *weights) {
    Groups groups = {integer(checked_size("group", integer_attribute(node, "group", 1), 1)), weights->shape.at[1]};
    groups.outputs = exact_share(node, weights->shape.at[0], groups.count, "the output channels");
    same_extent(node, x->shape.at[1], multiply(groups.inputs, groups.count),
                "the channels of the input and the weights");
    return groups;
}

Expression *grouped_channel(Groups groups, Expression *output, Expression *member) {
    return is_value(groups.count, 1) ? member
                                     : add(multiply(floor_divide(output, groups.outputs), groups.inputs), member);
}

Expression *biased(Node *node, Tensor *sums, Tensor *bias) {
    if (!bias)
        return own_element(sums);
    require_shape(node, bias, "the bias", TUPLE(sums->shape.at[1]));
    return add(own_element(sums), cast(sums->type, load(bias, TUPLE(axes_of(sums->shape).at[1]))));
}

/* A convolution's result, and the two elements that each of its terms multiplies. */
typedef struct Convolution {
    Tuple shape, reduction;
    Expression *channel; /* of the result */
    Expression *value, *weight;
} Convolution;

/* `fill` is what the padding holds. */
static Convolution convolution_of(Node *node, Tensor *x, Tensor *weights, Expression *fill) {
    Tuple kernel = filter_extents(node, x, weights);
    Groups groups = groups_of(node, x, weights);
    Window window = window_of(node, spatial_part(x->shape), kernel, false);
    Convolution result = {tuple_join(TUPLE(x->shape.at[0], weights->shape.at[0]), window.output),
                          tuple_join(TUPLE(groups.inputs), kernel)};
    Tuple at = axes_of(result.shape), tap = reduction_axes_of(result.reduction);
    result.channel = at.at[1];
    Tuple place = window_position(&window, spatial_part(at), tuple_slice(tap, 1, tap.rank));
    Tuple source = tuple_join(TUPLE(at.at[0], grouped_channel(groups, result.channel, tap.at[0])), place);
    result.value = load(window_pad(node, &window, x, fill), source);
    result.weight = load(weights, tuple_join(TUPLE(result.channel), tap));
    return result;
}

static Expression *biased_sum(Node *node, const Convolution *convolution, Tensor *bias) {
    Expression *term = multiply(convolution->value, convolution->weight);
    Tensor *sum = graph_reduce(node->graph, term->type, convolution->shape, OP_ADD, convolution->reduction, term);
    return biased(node, sum, bias);
}

static void build_convolution(Node *node) {
    Convolution convolution =
        convolution_of(node, input(node, 0), input(node, 1), number(computed_type(node->type), 0));
    output_map(node, convolution.shape, biased_sum(node, &convolution, input(node, 2)));
}

/* The weights may have one scale and zero point, or one for each output channel. */
static Expression *channel_parameter(Node *node, Tensor *tensor, const char *name, Expression *count,
                                     Expression *channel) {
    if (tensor_count(tensor) == 1)
        return scalar_of(node, tensor, name);
    require_shape(node, tensor, name, TUPLE(count));
    return load(tensor, TUPLE(channel));
}

static Convolution integer_convolution(Node *node, Tensor *x, Tensor *x_zero, Tensor *weights, Tensor *weight_zero) {
    require_zero_point_type(x_zero, x);
    require_zero_point_type(weight_zero, weights);
    Expression *zero = x_zero ? scalar_of(node, x_zero, "the input's zero point") : number(x->type, 0);
    Convolution result = convolution_of(node, x, weights, zero);
    result.value = subtract(cast(TYPE_INT32, result.value), cast(TYPE_INT32, zero));
    result.weight = cast(TYPE_INT32, result.weight);
    if (weight_zero) {
        zero = channel_parameter(node, weight_zero, "the weights' zero point", result.shape.at[1], result.channel);
        result.weight = subtract(result.weight, cast(TYPE_INT32, zero));
    }
    return result;
}

static void build_integer_convolution(Node *node) {
    Convolution convolution = integer_convolution(node, input(node, 0), input(node, 2), input(node, 1), input(node, 3));
    set_output(node, 0, step_map(node, convolution.shape, biased_sum(node, &convolution, NULL)));
}

static void build_quantized_convolution(Node *node) {
    enum { X, X_SCALE, X_ZERO, WEIGHTS, WEIGHT_SCALE, WEIGHT_ZERO, Y_SCALE, Y_ZERO, BIAS };
    Convolution convolution =
        integer_convolution(node, input(node, X), input(node, X_ZERO), input(node, WEIGHTS), input(node, WEIGHT_ZERO));
    Expression *sum = biased_sum(node, &convolution, input(node, BIAS));

    Tuple channels = TUPLE(convolution.shape.at[1]);
    Expression *x_scale = scalar_of(node, input(node, X_SCALE), "the input's scale");
    Expression *y_scale = scalar_of(node, input(node, Y_SCALE), "the result's scale");
    Expression *weight_scale = channel_parameter(node, input(node, WEIGHT_SCALE), "the weights' scale", channels.at[0],
                                                 axes_of(channels).at[0]);
    Tensor *scale = step_map(node, channels, divide(multiply(x_scale, weight_scale), y_scale));

    Type type = input(node, Y_ZERO)->type;
    Expression *zero = cast(TYPE_INT32, scalar_of(node, input(node, Y_ZERO), "the result's zero point"));
    Expression *steps = binary(OP_REQUANTIZE, sum, load(scale, TUPLE(convolution.channel)));
    Tensor *result = graph_map(node->graph, type, convolution.shape, saturated(type, steps, zero));
    note_quantization(input(node, X), x_scale, tensor_element(input(node, X_ZERO), 0));
    note_quantization(result, y_scale, zero);
    set_output(node, 0, result);
}

const Operator convolution_operators[] = {
    {"Conv", 1, "TT|T", REALS, build_convolution},
    {"ConvInteger", 10, "qq|qq", 0, build_integer_convolution},
    {"QLinearConv", 10, "qTqqTqTq|i", 1 << TYPE_FLOAT, build_quantized_convolution},
    {0},
};
