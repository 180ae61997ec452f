/* ONNX Runtime's LSTM with weights of bytes. It quantizes the whole input once, and the state at every step. */
#include "ops/microsoft.h"
#include "ops/product.h"
#include "ops/quantization.h"
#include "ops/recurrent.h"

/* Each of the two weight tensors has a scale and then a zero point, for each direction or each of its columns. */
static Tensor *direction_parameter(const Layer *layer, int weights, int which) {
    Tensor *parameter = input(layer->node, PEEPHOLES + 1 + 2 * (weights - WEIGHTS) + which);
    if (!parameter)
        refuse("W and R each need a scale and a zero point");
    require_rank(parameter, "a scale or zero point", 1, 2);
    same_extent(layer->node, parameter->shape.at[0], integer(direction_count(layer->node)),
                "the directions and those of a scale or zero point");
    return layer_at(layer->node, parameter, 0, layer->side);
}

static Tensor *product_of_bytes(const Layer *layer, Tensor *x, int weights) {
    Node *node = layer->node;
    Quantized bytes = quantize_by_range(node, x);
    QuantizedFactor right = {swap_last_axes(node, layer_at(node, input(node, weights), 0, layer->side))};
    right.scale = direction_parameter(layer, weights, 0);
    right.zero_point = direction_parameter(layer, weights, 1);
    QuantizedFactor left = {bytes.values, bytes.scale, bytes.zero_point};
    return real_product(node, quantized_product(node, left, right));
}

static void build_quantized_lstm(Node *node) {
    refuse_flag(node, "layout");
    Node standard = *node;
    standard.inputs = (TensorList){0};
    for (int i = 0; i < node->inputs.count; i++)
        PUSH(standard.inputs, i == WEIGHTS || i == RECURRENCE ? swap_last_axes(node, input(node, i)) : input(node, i));
    build_lstm_with(&standard, product_of_bytes);
}

const Operator quantized_recurrent_operators[] = {
    {"DynamicQuantizeLSTM", 1, "Tqq|TiTTTTqTq", 1 << TYPE_FLOAT, build_quantized_lstm, .outputs = 3, MICROSOFT},
    {0},
};
