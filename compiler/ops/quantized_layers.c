/* ONNX Runtime's QLinear operators, from bytes to bytes. Ties are common among so few values, so each adds its zero
   point where ONNX Runtime does. */
#include "ops/microsoft.h"
#include "ops/pooling.h"
#include "ops/quantization.h"
#include "ops/rows.h"
#include "ops/window.h"

enum { BYTE_COUNT = 256, CHANNEL = 1 };
/* The inputs of an operator on one tensor. */
enum { X, X_SCALE, X_ZERO, Y_SCALE, Y_ZERO };

/* What bytes stand for. */
typedef struct Scaling {
    Expression *scale, *zero; /* float and int32 */
} Scaling;

/* The scale is that input, and the zero point is the next. */
static Scaling scaling_at(Node *node, int position) {
    Tensor *scale = input(node, position), *zero = input(node, position + 1);
    if (!scale || scale->type != TYPE_FLOAT)
        refuse("input %d must be a scale of the type float", position);
    Scaling scaling = {scalar_of(node, scale, "a scale")};
    scaling.zero = zero ? cast(TYPE_INT32, scalar_of(node, zero, "a zero point")) : number(TYPE_INT32, 0);
    return scaling;
}

/* The same for the bytes in that input, which the scale follows. */
static Scaling scaling_of(Node *node, int position) {
    Tensor *values = input(node, position);
    if (!values || values->type != node->type)
        refuse("input %d must have the type %s", position, type_info[node->type].name);
    require_zero_point_type(input(node, position + 2), values);
    Scaling scaling = scaling_at(node, position + 1);
    note_quantization(values, scaling.scale, scaling.zero);
    return scaling;
}

static Expression *centred(Expression *byte, Scaling scaling) { return subtract(cast(TYPE_INT32, byte), scaling.zero); }

static void output_bytes(Node *node, Tensor *bytes, Scaling scaling) {
    note_quantization(bytes, scaling.scale, scaling.zero);
    set_output(node, 0, bytes);
}

/* For a real that has the zero point in it already. */
static Tensor *rounded_bytes(Node *node, Tuple shape, Expression *value) {
    return graph_map(node->graph, node->type, shape, saturated(node->type, unary(OP_ROUND, value), like(value, 0)));
}

static Tensor *dequantized(Node *node, Tensor *bytes, Scaling scaling) {
    return step_map(node, bytes->shape,
                    multiply(cast(TYPE_FLOAT, centred(own_element(bytes), scaling)), scaling.scale));
}

/* The bytes in that input, passed through an operator of reals and given another scaling. */
static Tensor *converted(Node *node, int position, Node *function, Scaling to) {
    Scaling from = scaling_of(node, position);
    if (!function && from.scale == to.scale && from.zero == to.zero)
        return input(node, position);
    Tensor *reals = dequantized(node, input(node, position), from);
    if (function) {
        PUSH(function->inputs, reals);
        reals = output_of(function);
    }
    Expression *byte = quantized(node->type, own_element(reals), to.scale, to.zero);
    return graph_map(node->graph, node->type, reals->shape, byte);
}

static void build_activation(Node *node) {
    Node *function = with_unread_attributes(delegate(node, node->row->name + strlen("QLinear"), (TensorList){0}), node);
    Scaling to = scaling_at(node, Y_SCALE);
    output_bytes(node, converted(node, X, function, to), to);
}

static void build_concat(Node *node) {
    enum { FIRST = 2, STRIDE = 3 };
    Scaling to = scaling_at(node, 0);
    if ((node->inputs.count - FIRST) % STRIDE)
        refuse("each input needs a scale and a zero point");
    TensorList pieces = {0};
    for (int i = FIRST; i < node->inputs.count; i += STRIDE)
        PUSH(pieces, converted(node, i, NULL, to));
    output_bytes(node, output_of(with_unread_attributes(delegate(node, "Concat", pieces), node)), to);
}

static void build_where(Node *node) {
    enum { CONDITION, IF_TRUE, IF_FALSE = 4, RESULT_SCALE = 7 };
    Scaling to = scaling_at(node, RESULT_SCALE);
    Tensor *if_true = converted(node, IF_TRUE, NULL, to), *if_false = converted(node, IF_FALSE, NULL, to);
    output_bytes(node, APPLY(node, "Where", input(node, CONDITION), if_true, if_false), to);
}

/* A small integer times a float is exact as a double, so this is a fused multiply-add on every target. */
static Expression *rounded_once(Expression *small, Expression *factor, Expression *addend) {
    return cast(TYPE_FLOAT,
                add(multiply(cast(TYPE_DOUBLE, small), cast(TYPE_DOUBLE, factor)), cast(TYPE_DOUBLE, addend)));
}

static void build_arithmetic(Node *node) {
    enum { A, B = 3, RESULT_SCALE = 6 };
    Scaling first = scaling_of(node, A), second = scaling_of(node, B), to = scaling_at(node, RESULT_SCALE);
    Tuple shape = broadcast_shapes(node, input(node, A)->shape, input(node, B)->shape);
    Expression *a = broadcast_element(input(node, A), shape), *b = broadcast_element(input(node, B), shape);
    Expression *zero = cast(TYPE_FLOAT, to.zero), *none = like(zero, 0), *value;
    if (node->row->operation == OP_MULTIPLY) {
        Expression *ratio = divide(multiply(first.scale, second.scale), to.scale);
        value = add(rounded_once(multiply(centred(a, first), centred(b, second)), ratio, none), zero);
    } else {
        Expression *a_ratio = divide(first.scale, to.scale), *b_ratio = divide(second.scale, to.scale);
        Expression *offset =
            subtract(zero, rounded_once(first.zero, a_ratio, rounded_once(second.zero, b_ratio, none)));
        value = rounded_once(a, a_ratio, rounded_once(b, b_ratio, offset));
    }
    output_bytes(node, rounded_bytes(node, shape, value), to);
}

static void build_softmax(Node *node) {
    Tensor *x = input(node, X);
    Scaling from = scaling_of(node, X), to = scaling_at(node, Y_SCALE);
    int along = checked_axis(integer_attribute(node, "axis", -1), x->shape.rank);
    AxisSet row = axis_range(along, required_integer(node, "opset") < 13 ? x->shape.rank : along + 1);
    Expression *steps = softmax_steps(node, x, row, from.scale, unary(OP_FLOOR, divide(like(to.scale, 1), to.scale)));
    output_bytes(node, graph_map(node->graph, node->type, x->shape, saturated(node->type, steps, to.zero)), to);
}

static Tensor *mean_bytes(Node *node, Tensor *x, AxisSet reduced, bool keeps_axes) {
    Scaling from = scaling_of(node, X), to = scaling_at(node, Y_SCALE);
    Rows rows = rows_of(node, x->shape, reduced, keeps_axes);
    require_at_most(node, tuple_product(rows.extents), integer(INT32_MAX / BYTE_COUNT), "too many bytes are summed");
    Expression *sum = own_element(rows_reduce(&rows, OP_ADD, centred(load(x, rows.index), from)));
    Expression *scale = divide(from.scale, multiply(to.scale, cast(TYPE_FLOAT, tuple_product(rows.extents))));
    return graph_map(node->graph, node->type, rows.shape,
                     saturated(node->type, binary(OP_REQUANTIZE, sum, scale), to.zero));
}

static void build_mean(Node *node) {
    Tensor *x = input(node, X);
    AxisSet reduced = checked_axes(axes_argument(node, ANY_COUNT, x->shape.rank), x->shape.rank, NULL);
    Tensor *means =
        mean_bytes(node, x, reduced ? reduced : axis_range(0, x->shape.rank), required_integer(node, "keepdims"));
    output_bytes(node, means, scaling_at(node, Y_SCALE));
}

/* The first input in ONNX's order of axes, whatever the attribute channels_last says. */
static Tensor *image_input(Node *node) {
    Tensor *x = input(node, X);
    require_rank(x, "the input", FIRST_SPATIAL + 1, MAXIMUM_RANK);
    return flag_attribute(node, "channels_last") ? move_axis(node, x, x->shape.rank - 1, CHANNEL) : x;
}

static void output_image(Node *node, Tensor *y, int scale) {
    y = flag_attribute(node, "channels_last") ? move_axis(node, y, CHANNEL, y->shape.rank - 1) : y;
    output_bytes(node, y, scaling_at(node, scale));
}

static Tensor *image_means(Node *node, Tensor *x) {
    return mean_bytes(node, x, axis_range(FIRST_SPATIAL, x->shape.rank), true);
}

static void build_global_pool(Node *node) { output_image(node, image_means(node, image_input(node)), Y_SCALE); }

static void build_average_pool(Node *node) {
    Tensor *x = image_input(node);
    Scaling from = scaling_of(node, X), to = scaling_at(node, Y_SCALE);
    Tensor *means = average_pool(node, dequantized(node, x, from), true);
    Tensor *y = rounded_bytes(node, means->shape, add(divide(own_element(means), to.scale), cast(TYPE_FLOAT, to.zero)));

    Tuple extents = spatial_part(x->shape), single = tuple_filled(extents.rank, 1);
    Window window = window_of(node, extents, required_sizes(node, "kernel_shape", extents.rank), false);
    bool is_global = tuple_equal(window.kernel, extents) && tuple_equal(spatial_part(y->shape), single) &&
                     tuple_equal(window.before, tuple_filled(extents.rank, 0));
    output_image(node, is_global ? image_means(node, x) : y, Y_SCALE);
}

static void build_convolution(Node *node) {
    enum { RESULT_SCALE = 6 };
    Node *inner = delegate(node, "QLinearConv", node->inputs);
    inner->inputs.items[X] = image_input(node);
    output_image(node, output_of(with_unread_attributes(inner, node)), RESULT_SCALE);
}

static void build_standard(Node *node) { build_as(node, node->row->name); }

const Operator quantized_layer_operators[] = {
    {"DequantizeLinear", 1, "ar|a", 0, build_standard, MICROSOFT},
    {"QLinearAdd", 1, "Tr|TTrTrT", BYTES, build_arithmetic, .operation = OP_ADD, MICROSOFT},
    {"QLinearAveragePool", 1, "Tr|TrT", BYTES, build_average_pool, MICROSOFT},
    {"QLinearConcat", 1, "rTa*", BYTES, build_concat, MICROSOFT},
    {"QLinearConv", 1, "qrqqrqrq|i", 0, build_convolution, MICROSOFT},
    {"QLinearGlobalAveragePool", 1, "TrTrT", BYTES, build_global_pool, MICROSOFT},
    {"QLinearLeakyRelu", 1, "Tr|TrT", BYTES, build_activation, MICROSOFT},
    {"QLinearMul", 1, "Tr|TTrTrT", BYTES, build_arithmetic, .operation = OP_MULTIPLY, MICROSOFT},
    {"QLinearReduceMean", 1, "Tr|TrT", BYTES, build_mean, MICROSOFT},
    {"QLinearSigmoid", 1, "Tr|TrT", BYTES, build_activation, MICROSOFT},
    {"QLinearSoftmax", 1, "Tr|TrT", BYTES, build_softmax, MICROSOFT},
    {"QLinearWhere", 1, "bTrTTrTrT", BYTES, build_where, MICROSOFT},
    {"QuantizeLinear", 1, "rr|a", 0, build_standard, MICROSOFT},
    {0},
};
