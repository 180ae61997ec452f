/* ONNX's own operators for softmax attention and for rotary positions. */
#include "ops/heads.h"

#include <math.h>

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_LENGTHS };

static Type softmax_type(Node *node) {
    return type_attribute(node, "softmax_precision", computed_type(node->type), REALS);
}

/* Other layers take a scale of 0 for the default. Here it would be meant. */
static Tensor *standard_scores(Node *node, Tensor *query, Tensor *key) {
    if (real_attribute(node, "scale", 1) == 0)
        refuse("scale cannot be 0; leave it out for the default");
    return attention_scores(node, query, key);
}

static Tensor *input_by_heads(Node *node, int position, const char *name, const char *count) {
    Tensor *tensor = input(node, position);
    if (input(node, QUERY)->shape.rank < SPLIT_RANK)
        return split_heads(node, tensor, name, head_count(node, count));
    require_rank(tensor, name, SPLIT_RANK, SPLIT_RANK);
    if (attribute(node, count, ATTRIBUTE_INTEGER))
        same_extent(node, tensor->shape.at[HEAD], head_count(node, count),
                    arena_format("%s and the heads of %s", count, name));
    return tensor;
}

/* The mask as numbers to add. One that is too short hides the remaining keys; only opset 23 stretches a length of 1. */
static Tensor *mask_as_bias(Node *node, const Tensor *scores) {
    Tensor *mask = input(node, MASK);
    if (!((NUMBERS | BOOLS) >> mask->type & 1))
        refuse("the mask cannot be %s", type_info[mask->type].name);
    Expression *element = own_element(mask), *hidden = number(scores->type, -INFINITY);
    Tensor *bias =
        step_map(node, mask->shape,
                 mask->type == TYPE_BOOL ? choose(element, like(hidden, 0), hidden) : cast(scores->type, element));
    int last = mask->shape.rank - 1;
    if (last < 0 || (node->opset < 24 && mask->shape.at[last]->minimum <= 1))
        return bias;
    Expression *length = mask->shape.at[last], *keys = scores->shape.at[KEY_AXIS];
    require_at_most(node, length, keys, "the mask is longer than the keys");
    Tuple none = tuple_filled(mask->shape.rank, 0);
    return graph_pad(node->graph, bias, none, tuple_with(none, last, subtract(keys, length)), hidden);
}

static int64_t window_attribute(Node *node, const char *name) {
    int64_t size = node->opset < 25 ? -1 : integer_attribute(node, name, -1);
    if (size < -1)
        refuse("%s must be -1 or more", name);
    return size;
}

static Tensor *visible_scores(Node *node, Tensor *scores) {
    Tuple shape = scores->shape, at = axes_of(shape);
    Tensor *past = input(node, PAST_KEY), *lengths = input(node, KEY_LENGTHS);
    Expression *offset = past ? past->shape.at[TOKEN] : integer(0), *is_seen = boolean(true);
    if (lengths) {
        if (past)
            refuse("nonpad_kv_seqlen cannot be combined with past_key");
        require_shape(node, lengths, "nonpad_kv_seqlen", TUPLE(shape.at[BATCH]));
        Expression *length = index_from(load(lengths, TUPLE(at.at[BATCH])));
        offset = subtract(length, shape.at[QUERY_AXIS]);
        is_seen = less(at.at[KEY_AXIS], length);
    }
    if (input(node, MASK)) {
        Tensor *bias = mask_as_bias(node, scores);
        scores = biased_scores(node, scores, bias);
        /* Adding is not enough to hide a score that is infinite or NaN. */
        is_seen = both(is_seen, opposite(equal(broadcast_element(bias, shape), number(bias->type, -INFINITY))));
    }
    int64_t before = window_attribute(node, "left_window_size"), after = window_attribute(node, "right_window_size");
    after = flag_attribute(node, "is_causal") ? 0 : after;
    return masked_scores(node, scores, both(is_seen, is_in_window(shape, offset, before, after)));
}

static void build_attention(Node *node) {
    enum { RAW, CAPPED, MASKED, WEIGHTS, STAGE_COUNT };
    if (!input(node, PAST_KEY) != !input(node, PAST_VALUE))
        refuse("past_key and past_value must come together");
    int64_t shown = integer_attribute(node, "qk_matmul_output_mode", RAW);
    if (shown < RAW || shown > WEIGHTS)
        refuse("qk_matmul_output_mode must lie between %d and %d", RAW, WEIGHTS);
    Tensor *query = input_by_heads(node, QUERY, "the query", "q_num_heads");
    Tensor *key = input_by_heads(node, KEY, "the key", "kv_num_heads");
    Tensor *value = input_by_heads(node, VALUE, "the value", "kv_num_heads");
    key = after_past(node, input(node, PAST_KEY), "past_key", key);
    value = after_past(node, input(node, PAST_VALUE), "past_value", value);

    Tensor *stages[STAGE_COUNT] = {standard_scores(node, query, key)};
    stages[CAPPED] = capped_scores(node, stages[RAW]);
    stages[MASKED] = visible_scores(node, stages[CAPPED]);
    stages[WEIGHTS] = attention_weights(node, in_type(node, softmax_type(node), stages[MASKED]));
    Tensor *result = weighted_values(node, in_type(node, stages[RAW]->type, stages[WEIGHTS]), value);
    set_output(node, 0, in_type(node, node->type, query == input(node, QUERY) ? result : merge_heads(node, result)));
    set_output(node, 1, key);
    set_output(node, 2, value);
    set_output(node, 3, in_type(node, node->type, stages[shown]));
}

/* Passes the tensor through the graph in an attribute, if there is one. */
static Tensor *modified(Node *node, const char *name, Tensor *tensor) {
    const Attribute *modifier = attribute(node, name, ATTRIBUTE_BODY);
    if (!modifier)
        return tensor;
    Body *body = modifier->body;
    if (body->input_count != 1 || body->output_count != 1)
        refuse("%s needs one input and one output", name);
    Tensor *result = body->build(body, TENSORS(tensor)).items[0];
    if (result->type != tensor->type)
        refuse("%s must return %s", name, type_info[tensor->type].name);
    require_shape(node, result, arena_format("the result of %s", name), tensor->shape);
    return result;
}

static void build_flex_attention(Node *node) {
    Tensor *scores = standard_scores(node, input(node, QUERY), input(node, KEY));
    scores = modified(node, "score_mod", in_type(node, softmax_type(node), scores));
    Tensor *weights = modified(node, "prob_mod", APPLY(node, "Softmax", scores));
    set_output(node, 0, in_type(node, node->type, weighted_values(node, weights, input(node, VALUE))));
}

static void build_rotary_embedding(Node *node) {
    enum { X, COSINES, SINES, POSITIONS };
    Tensor *x = input(node, X), *cosines = input(node, COSINES), *sines = input(node, SINES);
    require_rank(x, "the input", SPLIT_RANK - 1, SPLIT_RANK);
    ignore_attribute(node, "num_heads"); /* where the shape tells it */
    Tensor *split = x->shape.rank == SPLIT_RANK ? x : split_heads(node, x, "the input", head_count(node, "num_heads"));
    if (input(node, POSITIONS)) {
        cosines = rotary_rows(node, cosines, input(node, POSITIONS));
        sines = rotary_rows(node, sines, input(node, POSITIONS));
    }
    int64_t turned = checked_size("rotary_embedding_dim", integer_attribute(node, "rotary_embedding_dim", 0), 0);
    require_rank(cosines, "the cosine table", 3, 3);
    same_extent(node, times(cosines->shape.at[2], 2), turned ? integer(turned) : split->shape.at[FEATURE],
                "the features that the tables cover and those to rotate");
    Tensor *result = rotated_features(node, split, cosines, sines, flag_attribute(node, "interleaved"));
    set_output(node, 0, split == x ? result : merge_heads(node, result));
}

const Operator attention_operators[] = {
    {"Attention", 23, "TTr|aTri", REALS, build_attention, .outputs = 4},
    {"FlexAttention", 1, "TTT", REALS, build_flex_attention, .domain = "ai.onnx.preview"},
    {"RotaryEmbedding", 23, "TTT|i", REALS, build_rotary_embedding},
    {0},
};
