/* ONNX Runtime's matrix products of bytes. The sums are exact. */
#include "ops/microsoft.h"
#include "ops/product.h"
#include "ops/quantization.h"

/* The optimiser takes the scales from a Mul, in either order. So each broadcasts to the result, whichever factor it is
   given for. */
static void output_product(Node *node, QuantizedFactor left, QuantizedFactor right, Tensor *bias) {
    TensorList scales = TENSORS(left.scale, right.scale);
    left.scale = tensor_count(left.scale) == 1 ? left.scale : NULL;
    right.scale = tensor_count(right.scale) == 1 ? right.scale : NULL;
    QuantizedProduct product = quantized_product(node, left, right);
    FOR_EACH (Tensor, scale, scales)
        if (tensor_count(scale) != 1) {
            require_broadcast(node, scale->shape, product.sums->shape);
            product.scale = multiply(product.scale, broadcast_element(scale, product.sums->shape));
        }
    set_output(node, 0, in_type(node, node->type, with_bias(node, real_product(node, product), bias)));
}

static void build_integer_product(Node *node) {
    enum { A, B, A_SCALE, B_SCALE, A_ZERO, B_ZERO, BIAS };
    output_product(node, (QuantizedFactor){input(node, A), input(node, A_SCALE), input(node, A_ZERO)},
                   (QuantizedFactor){input(node, B), input(node, B_SCALE), input(node, B_ZERO)}, input(node, BIAS));
}

static void build_dynamic_product(Node *node) {
    enum { A, B, B_SCALE, B_ZERO, BIAS };
    Quantized left = quantize_by_range(node, input(node, A));
    output_product(node, (QuantizedFactor){left.values, left.scale, left.zero_point},
                   (QuantizedFactor){input(node, B), input(node, B_SCALE), input(node, B_ZERO)}, input(node, BIAS));
}

/* Its values, scale and zero point are the inputs from `first` on. */
static QuantizedFactor gemm_factor(Node *node, int first, const char *flag) {
    Tensor *values = input(node, first);
    require_rank(values, "a factor", 2, 2);
    return (QuantizedFactor){flag_attribute(node, flag) ? swap_last_axes(node, values) : values, input(node, first + 1),
                             input(node, first + 2)};
}

static void build_quantized_gemm(Node *node) {
    enum { A, A_SCALE, B = 3, ADDEND = 6, Y_SCALE, Y_ZERO };
    QuantizedFactor left = gemm_factor(node, A, "transA");
    Expression *scale = scalar_of(node, input(node, A_SCALE), "the first factor's scale");
    left.scale = step_map(node, SCALAR_SHAPE, multiply(like(scale, real_attribute(node, "alpha", 1)), scale));
    QuantizedProduct product = quantized_product(node, left, gemm_factor(node, B, "transB"));
    if (input(node, ADDEND)) {
        require_broadcast(node, input(node, ADDEND)->shape, product.sums->shape);
        product.sums = APPLY(node, "Add", product.sums, input(node, ADDEND));
    }
    if (!input(node, Y_SCALE) != !input(node, Y_ZERO))
        refuse("y_scale and y_zero_point must come together");
    if (!input(node, Y_SCALE)) {
        set_output(node, 0, real_product(node, product));
        return;
    }
    Type type = input(node, Y_ZERO)->type;
    Expression *y_scale = scalar_of(node, input(node, Y_SCALE), "the result's scale");
    Expression *zero = cast(TYPE_INT32, scalar_of(node, input(node, Y_ZERO), "the result's zero point"));
    Expression *steps = binary(OP_REQUANTIZE, own_element(product.sums), divide(product.scale, y_scale));
    Tensor *result = graph_map(node->graph, type, product.sums->shape, saturated(type, steps, zero));
    note_quantization(result, y_scale, zero);
    set_output(node, 0, result);
}

const Operator quantized_product_operators[] = {
    {"DynamicQuantizeMatMul", 1, "TqT|qT", 1 << TYPE_FLOAT, build_dynamic_product, MICROSOFT},
    {"MatMulIntegerToFloat", 1, "qqTT|qqT", REALS, build_integer_product, MICROSOFT},
    {"QGemm", 1, "qTqqTq|iTq", 1 << TYPE_FLOAT, build_quantized_gemm, MICROSOFT},
    {0},
};
