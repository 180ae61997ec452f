/* Layers that stand in for attention with a state of fixed size: a recurrence on matrices, and a causal convolution. */
#include "ir/region.h"
#include "ops/heads.h"

/* A state is batch, head, key feature, value feature. */
enum { KEY_FEATURE = TOKEN };

/* All have their heads split. The last two are absent under the rules that do without them. */
typedef struct Recurrence {
    Node *node;
    Tensor *query, *key, *value, *decay, *rate;
    Expression *result_heads;
} Recurrence;

/* A feature of one token, for the batch item and the head at axes_of(shape). */
static Expression *token_feature(Node *node, Tensor *tensor, Tuple shape, Expression *token, Expression *feature) {
    Expression *head = shared_head(node, shape, tensor->shape.at[HEAD]);
    return load(tensor, TUPLE(axes_of(shape).at[BATCH], head, token, feature));
}

/* A token's query or key times the state: batch, head, value feature. */
static Tensor *read_state(Node *node, Tensor *state, Tensor *probe, Expression *token, Expression *heads) {
    Tuple shape = TUPLE(state->shape.at[BATCH], heads, state->shape.at[FEATURE]), at = axes_of(shape);
    Tuple depth = TUPLE(state->shape.at[KEY_FEATURE]);
    Expression *feature = reduction_axes_of(depth).at[0], *head = shared_head(node, shape, state->shape.at[HEAD]);
    Expression *left = token_feature(node, probe, shape, token, feature);
    Expression *term = multiply(left, load(state, TUPLE(at.at[BATCH], head, feature, at.at[2])));
    return graph_reduce(node->graph, term->type, shape, OP_ADD, depth, term);
}

static LoopStep take_token(Graph *graph G_GNUC_UNUSED, Expression *token, TensorList carried, void *context) {
    const Recurrence *layer = context;
    Node *node = layer->node;
    Tensor *state = carried.items[0];
    Tuple shape = state->shape, at = axes_of(shape);
    if (layer->decay) {
        Expression *kept = token_feature(node, layer->decay, shape, token, at.at[KEY_FEATURE]);
        state = step_map(node, shape, multiply(own_element(state), kept));
    }
    Expression *written = token_feature(node, layer->value, shape, token, at.at[FEATURE]);
    if (layer->rate) {
        Tensor *recalled = read_state(node, state, layer->key, token, shape.at[HEAD]);
        Expression *error = subtract(written, load(recalled, tuple_pick(at, ~(1U << KEY_FEATURE))));
        written = multiply(token_feature(node, layer->rate, shape, token, integer(0)), error);
    }
    Expression *key = token_feature(node, layer->key, shape, token, at.at[KEY_FEATURE]);
    state = step_map(node, shape, add(own_element(state), multiply(key, written)));

    LoopStep step = {0};
    PUSH(step.carried, state);
    PUSH(step.collected, read_state(node, state, layer->query, token, layer->result_heads));
    if (wants(node, 2))
        PUSH(step.collected, state);
    return step;
}

/* An input for the query's tokens, which must be there exactly when the rule uses it. */
static Tensor *token_input(Node *node, int position, const char *name, bool is_used) {
    Tensor *tensor = input(node, position);
    if (!tensor == is_used)
        refuse("this update_rule %s %s", is_used ? "needs" : "does not take", name);
    if (tensor) {
        require_rank(tensor, name, 3, 3);
        require_shape(node, tensor, name, tuple_with(input(node, 0)->shape, 2, tensor->shape.at[2]));
    }
    return tensor;
}

static void require_width(Node *node, const Tensor *tensor, const char *name, Expression *one, Expression *other) {
    Expression *width = tensor->shape.at[2];
    graph_require(node->graph, either(equal(width, one), equal(width, other)), STATUS_SHAPE,
                  "the last extent of %s must be %s or %s", name, expression_text(one), expression_text(other));
}

/* The share of the state that lasts, from its logarithm for each head or for each feature of the key. */
static Tensor *decay_factors(Node *node, Tensor *decay, Expression *heads, Expression *features) {
    require_width(node, decay, "decay", heads, multiply(heads, features));
    Tensor *split = split_heads(node, decay, "decay", heads);
    Tensor *factors = step_map(node, split->shape, unary(OP_EXP, own_element(split)));
    Tuple shape = tuple_with(split->shape, FEATURE, features), at = axes_of(shape);
    Expression *feature = minimum(at.at[FEATURE], plus(split->shape.at[FEATURE], -1));
    return step_map(node, shape, load(factors, tuple_with(at, FEATURE, feature)));
}

static void build_linear_attention(Node *node) {
    enum { QUERY, KEY, VALUE, PAST, DECAY, RATE };
    enum { GATED_DELTA, GATED, DELTA };
    ignore_attribute(node, "chunk_size");
    int rule = choice_attribute(node, "update_rule", CHOICES("gated_delta", "gated", "delta", "linear"));
    Expression *query_heads = head_count(node, "q_num_heads"), *key_heads = head_count(node, "kv_num_heads");
    bool has_value_heads = flag_attribute(node, "v_num_heads");
    Expression *heads = has_value_heads ? head_count(node, "v_num_heads") : key_heads;
    if (has_value_heads && query_heads != key_heads)
        refuse("with v_num_heads, q_num_heads and kv_num_heads must be equal");

    Recurrence layer = {node, split_heads(node, input(node, QUERY), "the query", query_heads),
                        .result_heads = has_value_heads ? heads : query_heads};
    layer.key = split_heads(node, token_input(node, KEY, "the key", true), "the key", key_heads);
    layer.value = split_heads(node, token_input(node, VALUE, "the value", true), "the value", heads);
    Expression *features = same_extent(node, layer.query->shape.at[FEATURE], layer.key->shape.at[FEATURE],
                                       "the head sizes of the query and the key");
    if (token_input(node, DECAY, "decay", rule == GATED_DELTA || rule == GATED))
        layer.decay = decay_factors(node, input(node, DECAY), heads, features);
    Tensor *rate = token_input(node, RATE, "beta", rule == GATED_DELTA || rule == DELTA), *past = input(node, PAST);
    if (rate) {
        require_width(node, rate, "beta", heads, integer(1));
        layer.rate = split_heads(node, rate, "beta", rate->shape.at[2]);
    }

    Type type = computed_type(node->type), state_type = past ? past->type : node->type;
    Tuple shape = TUPLE(layer.query->shape.at[BATCH], heads, features, layer.value->shape.at[FEATURE]);
    if (past)
        require_shape(node, past, "past_state", shape);
    Tensor *first = graph_map(node->graph, type, shape, past ? load(past, axes_of(shape)) : number(type, 0));
    TensorList results =
        graph_loop(node->graph, layer.query->shape.at[TOKEN], NULL, TENSORS(first), take_token, &layer);

    Tensor *read = merge_heads(node, move_axis(node, results.items[1], 0, TOKEN));
    output_map(node, read->shape, multiply(own_element(read), attention_scale(node, type, features)));
    set_output(node, 1, in_type(node, state_type, results.items[0]));
    if (wants(node, 2))
        set_output(node, 2, in_type(node, state_type, move_axis(node, results.items[2], 0, 1)));
}

static void build_causal_convolution(Node *node) {
    enum { X, WEIGHTS, BIAS, PAST };
    enum { CHANNEL = 1, TIME };
    Tensor *x = input(node, X), *weights = input(node, WEIGHTS), *bias = input(node, BIAS), *past = input(node, PAST);
    require_rank(x, "the input", 3, 3);
    require_rank(weights, "the weight tensor", 3, 3);
    Tuple shape = x->shape, at = axes_of(shape), taps = TUPLE(weights->shape.at[TIME]);
    require_shape(node, weights, "the weight tensor", TUPLE(shape.at[CHANNEL], integer(1), taps.at[0]));
    int64_t dilation = checked_size("dilation", integer_attribute(node, "dilation", 1), 1);
    Expression *history = checked_extent(node, times(plus(taps.at[0], -1), dilation), NULL);
    if (past)
        require_shape(node, past, "past_state", tuple_with(shape, TIME, history));
    Tuple earlier = tuple_with(shape, TIME, history);
    past = graph_map(node->graph, x->type, earlier, past ? load(past, axes_of(earlier)) : number(x->type, 0));
    Tensor *whole = graph_concat(node->graph, TENSORS(past, x), TIME);

    Expression *tap = reduction_axes_of(taps).at[0];
    Expression *term = multiply(load(whole, tuple_with(at, TIME, add(at.at[TIME], times(tap, dilation)))),
                                load(weights, TUPLE(at.at[CHANNEL], integer(0), tap)));
    Expression *value = own_element(graph_reduce(node->graph, term->type, shape, OP_ADD, taps, term));
    if (bias) {
        require_shape(node, bias, "the bias", TUPLE(shape.at[CHANNEL]));
        value = add(value, load(bias, TUPLE(at.at[CHANNEL])));
    }
    Tensor *result = graph_map(node->graph, node->type, shape, value);
    bool is_activated = choice_attribute(node, "activation", CHOICES("none", "silu", "swish"));
    set_output(node, 0, is_activated ? APPLY(node, "Swish", result) : result);
    set_output(node, 1, part_along(node, whole, TIME, shape.at[TIME], history));
}

const Operator linear_attention_operators[] = {
    {"CausalConvWithState", 27, "TT|TT", REALS, build_causal_convolution, .outputs = 2},
    {"LinearAttention", 27, "TTT|rTT", REALS, build_linear_attention, .outputs = 3},
    {0},
};
