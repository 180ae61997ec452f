/* ONNX Runtime's fusions of multi-head attention, with and without the projection of the input. */
#include "ops/heads.h"
#include "ops/microsoft.h"
#include "ops/product.h"
#include "ops/views.h"

enum { QUERY, KEY, VALUE, PART_COUNT };
static const char *const part_names[] = {"the query", "the key", "the value"};

/* Whether the mask lets the key at axes_of(shape) through. */
static Expression *is_unmasked(Node *node, Tensor *mask, Tuple shape) {
    Tuple at = axes_of(shape);
    require_rank(mask, "the mask", 1, 3);
    if (mask->shape.rank > 1) {
        Tensor *spread = insert_axes(node, mask, axis_range(HEAD, HEAD + SPLIT_RANK - mask->shape.rank));
        require_broadcast(node, spread->shape, shape);
        return less(number(mask->type, 0), broadcast_element(spread, shape));
    }
    /* A vector holds where each item's keys end, and perhaps then where they start. */
    Expression *length = mask->shape.at[0], *batch = shape.at[BATCH], *has_starts = equal(length, times(batch, 2));
    graph_require(node->graph, either(equal(length, batch), has_starts), STATUS_SHAPE,
                  "a mask of rank 1 needs one or two values for each batch item");
    Expression *end = index_from(load(mask, TUPLE(at.at[BATCH])));
    Expression *start = index_from(load(mask, TUPLE(add(at.at[BATCH], subtract(length, batch)))));
    return both(less(at.at[KEY_AXIS], end), either(opposite(has_starts), less_equal(start, at.at[KEY_AXIS])));
}

/* Sets the first output. The key and the value start with `past_length` tokens that came before the query. */
static void attend(Node *node, Tensor *const *parts, Expression *past_length, Tensor *mask, Tensor *bias) {
    Tensor *scores = biased_scores(node, attention_scores(node, parts[QUERY], parts[KEY]), bias);
    Tuple shape = scores->shape;
    /* The mask only lowers scores, so a query whose keys are all masked still attends to them. */
    Expression *penalty = number(scores->type, real_attribute(node, "mask_filter_value", -10000));
    if (mask) {
        Expression *lowering = choose(is_unmasked(node, mask, shape), like(penalty, 0), penalty);
        scores = step_map(node, shape, add(own_element(scores), lowering));
    }
    if (flag_attribute(node, "unidirectional")) {
        /* The last query sees every key, even where there are more keys than tokens. */
        Expression *is_last = equal(plus(axes_of(shape).at[QUERY_AXIS], 1), shape.at[QUERY_AXIS]);
        scores = masked_scores(node, scores, either(is_last, is_in_window(shape, past_length, -1, 0)));
    }
    Tensor *result = weighted_values(node, APPLY(node, "Softmax", scores), parts[VALUE]);
    set_output(node, 0, in_type(node, node->type, merge_heads(node, result)));
}

/* The widths of the query, the key and the value, which lie side by side. */
static Tuple projected_widths(Node *node, Expression *total) {
    const Attribute *sizes = attribute(node, "qkv_hidden_sizes", ATTRIBUTE_INTEGERS);
    if (!sizes || !sizes->count) {
        Expression *width = exact_share(node, total, integer(PART_COUNT), "the columns of the weights");
        return TUPLE(width, width, width);
    }
    if (sizes->count != PART_COUNT)
        refuse("qkv_hidden_sizes needs %d values", PART_COUNT);
    Tuple widths = {0};
    for (int i = 0; i < PART_COUNT; i++)
        tuple_push(&widths, integer(checked_size(sizes->name, sizes->integers[i], 1)));
    same_extent(node, total, add(add(widths.at[QUERY], widths.at[KEY]), widths.at[VALUE]),
                "the columns of the weights and qkv_hidden_sizes");
    return widths;
}

/* The past and the present stack the key on the value. */
static void attend_to_projection(Node *node, Tensor *projected, Tensor *mask, Tensor *past, Tensor *bias) {
    refuse_flag(node, "do_rotary");
    refuse_flag(node, "past_present_share_buffer");
    ignore_attribute(node, "rotary_embedding_dim");
    require_rank(input(node, 0), "the input", 3, 3);
    require_rank(input(node, 1), "the weight tensor", 2, 2);
    if (past) {
        require_rank(past, "the past", 1 + SPLIT_RANK, 1 + SPLIT_RANK);
        same_extent(node, past->shape.at[0], integer(2), "the first extent of the past and its parts");
    }
    Tuple widths = projected_widths(node, projected->shape.at[2]);
    Tensor *parts[PART_COUNT];
    Expression *start = integer(0), *heads = head_count(node, "num_heads");
    for (int i = 0; i < PART_COUNT; start = add(start, widths.at[i++])) {
        parts[i] = split_heads(node, part_along(node, projected, 2, start, widths.at[i]), part_names[i], heads);
        if (past && i != QUERY)
            parts[i] = after_past(node, layer_at(node, past, 0, i - KEY), "the past", parts[i]);
    }
    attend(node, parts, past ? past->shape.at[1 + TOKEN] : integer(0), mask, bias);
    if (wants(node, 1)) {
        TensorList halves = TENSORS(insert_axes(node, parts[KEY], 1), insert_axes(node, parts[VALUE], 1));
        set_output(node, 1, output_of(with_integer(delegate(node, "Concat", halves), "axis", 0)));
    }
}

static void build_projected_attention(Node *node) {
    enum { X, WEIGHTS, BIAS, MASK, PAST, SCORE_BIAS, PAST_LENGTH };
    refuse_input(node, PAST_LENGTH, "past_sequence_length");
    Tensor *projected = with_bias(node, matrix_product(node, input(node, X), input(node, WEIGHTS)), input(node, BIAS));
    attend_to_projection(node, in_type(node, node->type, projected), input(node, MASK), input(node, PAST),
                         input(node, SCORE_BIAS));
}

static void build_quantized_attention(Node *node) {
    enum { X, WEIGHTS, BIAS, X_SCALE, WEIGHT_SCALE, MASK, X_ZERO, WEIGHT_ZERO, PAST };
    QuantizedFactor x = {input(node, X), input(node, X_SCALE), input(node, X_ZERO)};
    QuantizedFactor weights = {input(node, WEIGHTS), input(node, WEIGHT_SCALE), input(node, WEIGHT_ZERO)};
    Tensor *projected = with_bias(node, real_product(node, quantized_product(node, x, weights)), input(node, BIAS));
    attend_to_projection(node, in_type(node, node->type, projected), input(node, MASK), input(node, PAST), NULL);
}

/* Packed inputs are batch, token, head, part, feature, and hold the parts from their own on. */
static Tensor *unpacked_part(Node *node, int part, Expression *heads) {
    enum { PACKED_HEAD = 2, PACKED_PART, PACKED_RANK = 5 };
    int holder = part;
    while (holder != QUERY && !input(node, holder))
        holder--;
    Tensor *tensor = input(node, holder);
    if (tensor->shape.rank != PACKED_RANK) {
        if (holder != part)
            refuse("%s is missing", part_names[part]);
        return tensor;
    }
    Tuple shape = tuple_with(tuple_with(tensor->shape, PACKED_HEAD, heads), PACKED_PART, integer(PART_COUNT - holder));
    require_shape(node, tensor, part_names[holder], shape);
    return merge_heads(node, move_axis(node, layer_at(node, tensor, PACKED_PART, part - holder), PACKED_HEAD, HEAD));
}

static void build_multi_head_attention(Node *node) {
    enum { BIAS = PART_COUNT, MASK, SCORE_BIAS, PAST_KEY, PAST_VALUE, PAST_LENGTH, BEAMS };
    refuse_input(node, PAST_LENGTH, "past_sequence_length");
    refuse_input(node, BEAMS, "cache_indirection");
    Tensor *parts[PART_COUNT], *bias = input(node, BIAS), *past = input(node, PAST_KEY);
    if (bias)
        require_rank(bias, "the bias", 1, 1);
    Expression *start = integer(0), *heads = head_count(node, "num_heads");
    for (int i = 0; i < PART_COUNT; i++) {
        parts[i] = unpacked_part(node, i, heads);
        /* A key and a value whose heads are split come from an earlier call, and have their bias already. */
        if (i == QUERY || parts[i]->shape.rank != SPLIT_RANK) {
            require_rank(parts[i], part_names[i], 3, 3);
            if (bias) {
                Expression *width = parts[i]->shape.at[2];
                require_at_most(node, add(start, width), bias->shape.at[0], "the bias is too short");
                parts[i] = with_bias(node, parts[i], part_along(node, bias, 0, start, width));
                start = add(start, width);
            }
            parts[i] = split_heads(node, in_type(node, node->type, parts[i]), part_names[i], heads);
        }
        if (i != QUERY) {
            parts[i] = after_past(node, input(node, PAST_KEY + i - KEY), "the past", parts[i]);
            set_output(node, i, parts[i]);
        }
    }
    attend(node, parts, past ? past->shape.at[TOKEN] : integer(0), input(node, MASK), input(node, SCORE_BIAS));
}

const Operator fused_attention_operators[] = {
    {"Attention", 1, "TT|TiTTi", REALS, build_projected_attention, .outputs = 2, MICROSOFT},
    {"MultiHeadAttention", 1, "T|TTTiTTTii", REALS, build_multi_head_attention, .outputs = 4, MICROSOFT},
    {"QAttention", 1, "qqTTT|iqqT", REALS, build_quantized_attention, .outputs = 2, MICROSOFT},
    {0},
};
