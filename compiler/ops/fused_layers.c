/* ONNX Runtime's fusions of products, biases and activations, taken apart again. The passes fuse what pays. */
#include "ops/microsoft.h"
#include "ops/product.h"

static void output_in_type(Node *node, Tensor *result) { set_output(node, 0, in_type(node, node->type, result)); }

static void build_gelu(Node *node) {
    Node *gelu = delegate(node, "Gelu", TENSORS(with_bias(node, input(node, 0), input(node, 1))));
    output_in_type(node, output_of(with_text(gelu, "approximate", node->row->operation == OP_TANH ? "tanh" : "none")));
}

static void build_quick_gelu(Node *node) {
    Node *swish = delegate(node, "Swish", node->inputs);
    set_output(node, 0, output_of(with_real(swish, "alpha", real_attribute(node, "alpha", 1.702))));
}

static void build_split_gelu(Node *node) {
    Tensor *whole = with_bias(node, input(node, 0), input(node, 1));
    int last = whole->shape.rank - 1;
    Expression *half = exact_share(node, whole->shape.at[last], integer(2), "the features");
    Tensor *gate = APPLY(node, "Gelu", part_along(node, whole, last, half, half));
    output_in_type(node, APPLY(node, "Mul", part_along(node, whole, last, integer(0), half), gate));
}

/* The operator that the attribute "activation" names, on the tensor. */
static Node *activation_of(Node *node, Tensor *tensor) {
    const Attribute *named = attribute(node, "activation", ATTRIBUTE_TEXT);
    const char *const *known =
        CHOICES("Identity", "Celu", "Clip", "Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "ParametricSoftplus",
                "Relu", "ScaledTanh", "Selu", "Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu");
    return delegate(node, known[named ? text_choice(named->name, named->texts[0], known) : 0], TENSORS(tensor));
}

static void build_fused_convolution(Node *node) {
    enum { X, WEIGHTS, BIAS, ADDEND };
    const Attribute *listed = attribute(node, "activation_params", ATTRIBUTE_REALS);
    attribute(node, "activation", ATTRIBUTE_TEXT);
    Node *convolution = delegate(node, "Conv", TENSORS(input(node, X), input(node, WEIGHTS), input(node, BIAS)));
    Tensor *sum = output_of(with_unread_attributes(convolution, node));
    if (input(node, ADDEND))
        sum = APPLY(node, "Add", sum, input(node, ADDEND));

    Node *activation = activation_of(node, sum);
    if (listed && listed->count > 2)
        refuse("activation_params has more than 2 values");
    for (int i = 0; listed && i < listed->count; i++)
        if (g_str_equal(activation->row->name, "Clip"))
            PUSH(activation->inputs,
                 graph_map(node->graph, sum->type, SCALAR_SHAPE, number(TYPE_FLOAT, listed->reals[i])));
        else
            with_real(activation, i ? "beta" : "alpha", listed->reals[i]);
    /* An activation may take none. */
    ignore_attribute(activation, "alpha");
    ignore_attribute(activation, "beta");
    set_output(node, 0, output_of(activation));
}

static void build_fused_gemm(Node *node) {
    static const char *const names[] = {"alpha", "beta", "gamma"};
    const Attribute *given[G_N_ELEMENTS(names)];
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        given[i] = attribute(node, arena_format("activation_%s", names[i]), ATTRIBUTE_REAL);
    attribute(node, "activation", ATTRIBUTE_TEXT);
    Node *activation =
        activation_of(node, output_of(with_unread_attributes(delegate(node, "Gemm", node->inputs), node)));
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (given[i])
            with_real(activation, names[i], given[i]->reals[0]);
    set_output(node, 0, output_of(activation));
}

static Tensor *transposed_factor(Node *node, int position, const char *batch_flag, const char *flag) {
    Tensor *factor = input(node, position);
    if (flag_attribute(node, batch_flag)) {
        require_rank(factor, "a factor with a transposed batch", 3, MAXIMUM_RANK);
        factor = move_axis(node, factor, 0, factor->shape.rank - 2);
    }
    return flag_attribute(node, flag) ? swap_last_axes(node, factor) : factor;
}

static void build_fused_matmul(Node *node) {
    Tensor *left = transposed_factor(node, 0, "transBatchA", "transA");
    Tensor *product = matrix_product(node, left, transposed_factor(node, 1, "transBatchB", "transB"));
    Expression *sum = own_element(product);
    output_map(node, product->shape, multiply(sum, like(sum, real_attribute(node, "alpha", 1))));
}

const Operator fused_layer_operators[] = {
    {"BiasGelu", 1, "TT", REALS, build_gelu, MICROSOFT},
    {"BiasSplitGelu", 1, "TT", REALS, build_split_gelu, MICROSOFT},
    {"FastGelu", 1, "T|T", REALS, build_gelu, .operation = OP_TANH, MICROSOFT},
    {"FusedConv", 1, "TT|TT", REALS, build_fused_convolution, MICROSOFT},
    {"FusedGemm", 1, "TT|T", REALS, build_fused_gemm, MICROSOFT},
    {"FusedMatMul", 1, "TT", REALS, build_fused_matmul, MICROSOFT},
    {"Gelu", 1, "T", REALS, build_gelu, MICROSOFT},
    {"QuickGelu", 1, "T", REALS, build_quick_gelu, MICROSOFT},
    {"TransposeMatMul", 1, "TT", REALS, build_fused_matmul, MICROSOFT},
    {0},
};
