/* ONNX Runtime's operators for decoders: grouped-query attention over a cache, and rotary positions. */
#include "ops/heads.h"
#include "ops/microsoft.h"

enum { QUERY, KEY, VALUE, PAST_KEY, PAST_VALUE, LAST_TOKENS, TOTAL, COSINES, SINES, POSITIONS, BIAS, SINKS, LATER };

/* Where one call's tokens go. Batch items may have cached different numbers of tokens. */
typedef struct Step {
    Tensor *starts;    /* how many each item has cached */
    Tensor *lasts;     /* the place of its last token */
    Expression *total; /* the most that any has afterwards */
    Expression *lent;  /* how many of the query's tokens the cache holds already */
} Step;

/* A layer without keys and values of its own reads the cache that another has filled. */
static bool borrows_cache(const Node *node) {
    const Tensor *key = input(node, KEY);
    return key && key->shape.rank > 1 && is_value(key->shape.at[1], 0);
}

static void split_parts(Node *node, Tensor **parts) {
    Expression *heads = head_count(node, "num_heads"), *shared = head_count(node, "kv_num_heads");
    if (!input(node, KEY) != !input(node, VALUE) || !input(node, PAST_KEY) != !input(node, PAST_VALUE))
        refuse("a key and its value must come together");
    if (input(node, KEY)) {
        parts[QUERY] = split_heads(node, input(node, QUERY), "the query", heads);
        parts[KEY] = split_heads(node, input(node, KEY), "the key", shared);
        parts[VALUE] = split_heads(node, input(node, VALUE), "the value", shared);
        Tuple shape = tuple_with(parts[QUERY]->shape, HEAD, shared);
        require_shape(node, parts[KEY], "the key", borrows_cache(node) ? tuple_with(shape, TOKEN, integer(0)) : shape);
        require_shape(node, parts[VALUE], "the value", parts[KEY]->shape);
        return;
    }
    Tensor *packed = split_heads(node, input(node, QUERY), "the packed input", add(heads, times(shared, 2)));
    parts[QUERY] = part_along(node, packed, HEAD, integer(0), heads);
    parts[KEY] = part_along(node, packed, HEAD, heads, shared);
    parts[VALUE] = part_along(node, packed, HEAD, add(heads, shared), shared);
}

static Step step_of(Node *node, Tuple shape) {
    Tensor *past = input(node, PAST_KEY), *last = input(node, LAST_TOKENS);
    if (past)
        require_rank(past, "past_key", SPLIT_RANK, SPLIT_RANK);
    Expression *room = past ? past->shape.at[TOKEN] : integer(0), *tokens = shape.at[TOKEN];
    Expression *total = index_from(scalar_of(node, input(node, TOTAL), "total_sequence_length"));
    total = checked_extent(node, total, add(room, tokens));

    /* Exporters give it the shape batch by 1 too. */
    same_extent(node, tuple_product(last->shape), shape.at[BATCH], "the lengths in seqlens_k and the batch");
    last = graph_reshape(node->graph, last, TUPLE(shape.at[BATCH]));
    /* An item with fewer tokens than the query is a first prompt, padded at its end. */
    Expression *start = maximum(subtract(plus(index_from(own_element(last)), 1), tokens), integer(0));
    Expression *lent = borrows_cache(node) ? tokens : integer(0);
    Expression *fits = both(less_equal(add(start, lent), room), less_equal(add(start, tokens), total));
    return (Step){graph_guarded_map(node->graph, TYPE_INDEX, last->shape, start, fits, STATUS_INDEX), last, total,
                  lent};
}

static Tensor *positions_of(Node *node, const Step *step, Expression *tokens) {
    Tensor *counted = consecutive_positions(node, step->starts, tokens), *given = input(node, POSITIONS);
    if (!given)
        return counted;
    require_shape(node, given, "position_ids", counted->shape);
    /* A first prompt counts up from the first position that is given. */
    Tuple at = axes_of(counted->shape);
    Expression *first = index_from(load(given, tuple_filled(2, 0)));
    return graph_map(node->graph, TYPE_INT64, counted->shape,
                     choose(equal(tokens, step->total), add(first, at.at[1]), index_from(load(given, at))));
}

static void rotate_parts(Node *node, Tensor **parts, const Step *step) {
    bool is_interleaved = flag_attribute(node, "rotary_interleaved");
    if (!flag_attribute(node, "do_rotary"))
        return;
    if (!input(node, COSINES) || !input(node, SINES))
        refuse("do_rotary needs cos_cache and sin_cache");
    Tensor *positions = positions_of(node, step, parts[QUERY]->shape.at[TOKEN]);
    Tensor *cosines = rotary_rows(node, input(node, COSINES), positions);
    Tensor *sines = rotary_rows(node, input(node, SINES), positions);
    for (int i = QUERY; i <= (borrows_cache(node) ? QUERY : KEY); i++)
        parts[i] = rotated_features(node, parts[i], cosines, sines, is_interleaved);
}

/* Each item's cached tokens, its new ones, then zeros. It never shrinks, so a cache of fixed size keeps its shape. */
static Tensor *next_cache(Node *node, const Step *step, Tensor *past, Tensor *fresh) {
    Expression *zero = number(computed_type(fresh->type), 0), *room = integer(0), *kept = zero;
    if (past) {
        require_rank(past, "the past", SPLIT_RANK, SPLIT_RANK);
        room = input(node, PAST_KEY)->shape.at[TOKEN];
        require_shape(node, past, "the past", tuple_with(fresh->shape, TOKEN, room));
    }
    Tuple shape = tuple_with(fresh->shape, TOKEN, room), at = axes_of(shape), none = tuple_filled(SPLIT_RANK, 0);
    if (past)
        kept =
            choose(less(at.at[TOKEN], add(load(step->starts, TUPLE(at.at[BATCH])), step->lent)), load(past, at), zero);
    Tuple growth = tuple_with(none, TOKEN, subtract(maximum(step->total, room), room));
    Tensor *base = graph_pad(node->graph, graph_map(node->graph, fresh->type, shape, kept), none, growth, zero);

    Tuple from = reduction_axes_of(fresh->shape);
    Tuple to = tuple_with(from, TOKEN, add(from.at[TOKEN], load(step->starts, TUPLE(from.at[BATCH]))));
    return graph_scatter(node->graph, base, OP_CONSTANT, fresh->shape, to, load(fresh, from), boolean(true));
}

static Expression *is_visible(Node *node, const Step *step, Tuple shape) {
    Tuple at = axes_of(shape);
    int64_t window = integer_attribute(node, "local_window_size", -1);
    bool is_causal = integer_attribute(node, "causal", 1);
    if (window != -1 && (window < 1 || !is_causal))
        refuse("local_window_size must be -1, or positive and causal");
    Expression *last = index_from(load(step->lasts, TUPLE(at.at[BATCH])));
    /* Padding sees what the last token sees. */
    Expression *offset = minimum(load(step->starts, TUPLE(at.at[BATCH])), subtract(last, at.at[QUERY_AXIS]));
    return both(less_equal(at.at[KEY_AXIS], last), is_in_window(shape, offset, window - 1, is_causal ? 0 : -1));
}

/* A sink is one more score for each head, which takes its share of the softmax and has no value. */
static Tensor *weights_beside_sinks(Node *node, Tensor *scores) {
    Tensor *sinks = input(node, SINKS);
    if (integer_attribute(node, "smooth_softmax", -1) != 1 && !sinks)
        return attention_weights(node, scores);
    if (sinks)
        require_shape(node, sinks, "head_sink", TUPLE(scores->shape.at[HEAD]));
    Tuple shape = tuple_with(scores->shape, KEY_AXIS, integer(1));
    Tensor *column =
        step_map(node, shape, sinks ? load(sinks, TUPLE(axes_of(shape).at[HEAD])) : number(scores->type, 0));
    Tensor *weights = attention_weights(node, graph_concat(node->graph, TENSORS(scores, column), KEY_AXIS));
    return part_along(node, weights, KEY_AXIS, integer(0), scores->shape.at[KEY_AXIS]);
}

static void refuse_other_forms(Node *node) {
    static const char *const later[] = {"k_scale", "v_scale", "q_norm_weight", "k_norm_weight", "query_seqlens"};
    static const char *const theirs[] = {"kv_cache_bit_width", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"};
    for (int i = 0; i < (int)G_N_ELEMENTS(later); i++)
        refuse_input(node, LATER + i, later[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(theirs); i++)
        ignore_attribute(node, theirs[i]);
    choice_attribute(node, "k_quant_type", CHOICES("NONE"));
    choice_attribute(node, "v_quant_type", CHOICES("NONE"));
    refuse_flag(node, "sliding_window_cache");
    refuse_flag(node, "qk_output");
}

static void build_grouped_attention(Node *node) {
    refuse_other_forms(node);
    if (!input(node, LAST_TOKENS) || !input(node, TOTAL))
        refuse("it needs seqlens_k and total_sequence_length");
    Tensor *parts[VALUE + 1];
    split_parts(node, parts);
    Step step = step_of(node, parts[QUERY]->shape);
    rotate_parts(node, parts, &step);
    for (int i = KEY; i <= VALUE; i++) {
        Tensor *cache = next_cache(node, &step, input(node, PAST_KEY + i - KEY), parts[i]);
        set_output(node, i, cache);
        parts[i] = part_along(node, cache, TOKEN, integer(0), step.total);
    }
    Tensor *scores = capped_scores(node, attention_scores(node, parts[QUERY], parts[KEY]));
    scores = biased_scores(node, scores, input(node, BIAS));
    scores = masked_scores(node, scores, is_visible(node, &step, scores->shape));
    Tensor *result = weighted_values(node, weights_beside_sinks(node, scores), parts[VALUE]);
    set_output(node, 0, in_type(node, node->type, merge_heads(node, result)));
}

static void build_rotary_embedding(Node *node) {
    Tensor *x = input(node, 0), *positions = input(node, 1), *cosines = input(node, 2);
    require_rank(x, "the input", SPLIT_RANK - 1, SPLIT_RANK);
    require_rank(cosines, "the cosine table", 2, 2);
    ignore_attribute(node, "is_packed_batching"); /* it only lets there be more tokens than positions */
    if (real_attribute(node, "scale", 1) != 1)
        refuse("scale must be 1");
    if (positions->shape.rank < 2) {
        Expression *start = scalar_of(node, positions, "position_ids");
        positions = consecutive_positions(node, graph_vector(node->graph, positions->type, 1, &start),
                                          x->shape.at[x->shape.rank - 2]);
    }
    Tensor *split = x;
    if (!flag_attribute(node, "num_heads") && x->shape.rank < SPLIT_RANK)
        split = split_heads(node, x, "the input", floor_divide(x->shape.at[2], times(cosines->shape.at[1], 2)));
    Node *inner = delegate(node, "RotaryEmbedding", TENSORS(split, cosines, input(node, 3), positions));
    with_integer(inner, "num_heads", integer_attribute(node, "num_heads", 0));
    Tensor *result = output_of(with_unread_attributes(inner, node));
    set_output(node, 0, split == x ? result : merge_heads(node, result));
}

const Operator grouped_attention_operators[] = {
    {"GroupQueryAttention", 1, "T|TTTTiiTTiTTaaaaa", REALS, build_grouped_attention, .outputs = 4, MICROSOFT},
    {"RotaryEmbedding", 1, "TiTT", REALS, build_rotary_embedding, MICROSOFT},
    {0},
};
