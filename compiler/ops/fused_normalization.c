/* ONNX Runtime's layer normalizations. It puts two of them in the default domain, where ONNX has no such operator. */
#include "ops/microsoft.h"
#include "ops/rows.h"

/* The input and the scale may differ in type, since the optimiser folds casts into the node. */
static void build_early_layer_normalization(Node *node) {
    TensorList inputs = {0};
    Type type = input(node, 0)->type == TYPE_DOUBLE ? TYPE_DOUBLE : computed_type(node->type);
    for (int i = 0; i < node->inputs.count; i++)
        PUSH(inputs, input(node, i) ? in_type(node, type, input(node, i)) : NULL);
    TensorList results = outputs_of(with_unread_attributes(delegate(node, "LayerNormalization", inputs), node), 3);
    for (int i = 0; i < results.count; i++)
        set_output(node, i, i ? results.items[i] : in_type(node, node->type, results.items[i]));
}

static void build_simplified_normalization(Node *node) {
    set_output(node, 0, output_of(with_unread_attributes(delegate(node, "RMSNormalization", node->inputs), node)));
}

/* Sets the first output to the sum, normalised over its last axis. */
static void output_normalized(Node *node, const char *name, Tensor *sum, Tensor *scale, Tensor *shift) {
    Node *inner = delegate(node, name, TENSORS(sum, widened(node, scale)));
    if (shift)
        PUSH(inner->inputs, widened(node, shift));
    with_real(inner, "epsilon", real_attribute(node, "epsilon", 1e-12));
    set_output(node, 0, in_type(node, node->type, output_of(inner)));
}

static void normalize_with_skip(Node *node, const char *name, Tensor *shift, Tensor *bias) {
    enum { SUM_OUTPUT = 3 };
    Tensor *x = input(node, 0), *skip = input(node, 1);
    require_broadcast(node, skip->shape, x->shape);
    Tensor *sum =
        with_bias(node, step_map(node, x->shape, add(own_element(x), broadcast_element(skip, x->shape))), bias);
    output_normalized(node, name, sum, input(node, 2), shift);
    set_output(node, SUM_OUTPUT, in_type(node, node->type, sum));
}

static void build_skip_normalization(Node *node) {
    normalize_with_skip(node, "LayerNormalization", input(node, 3), input(node, 4));
}

static void build_simplified_skip_normalization(Node *node) {
    normalize_with_skip(node, "RMSNormalization", NULL, input(node, 3));
}

enum { WORDS, SEGMENTS, WORD_TABLE, POSITION_TABLE, SEGMENT_TABLE, GAMMA, BETA, MASK, POSITIONS };

/* One of the tables, or the rows of it that are listed. The quantized form has their scales, then their zero points,
   after the mask. */
static Tensor *table_values(Node *node, int position, Tensor *rows) {
    enum { TABLE_COUNT = MASK - WORD_TABLE };
    Tensor *values = input(node, position);
    require_rank(values, "a table", rows ? 2 : 1, rows ? 2 : 1);
    values = rows ? APPLY(node, "Gather", values, rows) : values;
    if (type_is_real(values->type))
        return widened(node, values);
    int scale = position + TABLE_COUNT + 1;
    return APPLY(node, "DequantizeLinear", values, input(node, scale), input(node, scale + TABLE_COUNT));
}

static Tensor *mask_lengths(Node *node, Tuple shape) {
    Tensor *mask = input(node, MASK);
    Rows rows = rows_of(node, shape, 1U << 1, false);
    if (!mask)
        return step_map(node, rows.shape, number(TYPE_INT32, 0));
    require_shape(node, mask, "the mask", shape);
    return rows_reduce(&rows, OP_ADD, cast(TYPE_INT32, equal(load(mask, rows.index), number(mask->type, 1))));
}

static void build_embedding(Node *node) {
    ignore_attribute(node, "mask_index_type");
    Tensor *words = input(node, WORDS), *segments = input(node, SEGMENTS);
    require_rank(words, "input_ids", 2, 2);
    if (!node->type || !input(node, WORD_TABLE) || !input(node, POSITION_TABLE) || !input(node, GAMMA) ||
        !input(node, BETA))
        refuse("it needs embeddings of words and of positions, gamma and beta");
    if (!segments != !input(node, SEGMENT_TABLE))
        refuse("segment_ids and segment_embedding must come together");
    Tensor *positions = type_is_real(input(node, WORD_TABLE)->type) ? input(node, POSITIONS) : NULL;
    if (!positions) {
        Tuple row = TUPLE(words->shape.at[1]);
        positions = graph_map(node->graph, TYPE_INT64, row, axes_of(row).at[0]);
    }
    Tensor *sum = table_values(node, WORD_TABLE, words);
    sum = APPLY(node, "Add", sum, table_values(node, POSITION_TABLE, positions));
    if (segments)
        sum = APPLY(node, "Add", sum, table_values(node, SEGMENT_TABLE, segments));
    Tensor *gamma = table_values(node, GAMMA, NULL);
    output_normalized(node, "LayerNormalization", sum, gamma, table_values(node, BETA, NULL));
    set_output(node, 1, mask_lengths(node, words->shape));
    set_output(node, 2, in_type(node, node->type, sum));
}

const Operator fused_normalization_operators[] = {
    {"EmbedLayerNormalization", 1, "i|iTTTTTii", REALS, build_embedding, .outputs = 3, MICROSOFT},
    {"LayerNormalization", 1, "rT|T", REALS, build_early_layer_normalization, .outputs = 3, .until = 16},
    {"QEmbedLayerNormalization", 1, "i|iqqqqqiTTTTTqqqqq", 1 << TYPE_FLOAT, build_embedding, .outputs = 2, MICROSOFT},
    {"SimplifiedLayerNormalization", 1, "Tr", REALS, build_simplified_normalization, .outputs = 2},
    {"SkipLayerNormalization", 1, "TTT|TT", REALS, build_skip_normalization, .outputs = 4, MICROSOFT},
    {"SkipSimplifiedLayerNormalization", 1, "TTT|T", REALS, build_simplified_skip_normalization, .outputs = 4,
     MICROSOFT},
    {0},
};
