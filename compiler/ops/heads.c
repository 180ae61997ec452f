/* Attention as two products with a softmax between them. */
#include "ops/heads.h"

#include "ops/formulas.h"
#include "ops/rows.h"

#include <math.h>

Expression *head_count(Node *node, const char *name) {
    return integer(checked_size(name, required_integer(node, name), 1));
}

Tensor *split_heads(Node *node, Tensor *tensor, const char *name, Expression *heads) {
    require_rank(tensor, name, 3, 3);
    Expression *features = exact_share(node, tensor->shape.at[2], heads, arena_format("the features of %s", name));
    Tuple shape = TUPLE(tensor->shape.at[0], tensor->shape.at[1], heads, features);
    return move_axis(node, graph_reshape(node->graph, tensor, shape), TOKEN, HEAD);
}

Tensor *merge_heads(Node *node, Tensor *tensor) {
    Expression *const *extent = tensor->shape.at;
    return graph_reshape(node->graph, move_axis(node, tensor, HEAD, TOKEN),
                         TUPLE(extent[BATCH], extent[TOKEN], multiply(extent[HEAD], extent[FEATURE])));
}

Expression *shared_head(Node *node, Tuple shape, Expression *fewer) {
    Expression *head = axes_of(shape).at[HEAD];
    return fewer == shape.at[HEAD] ? head : floor_divide(head, exact_share(node, shape.at[HEAD], fewer, "the heads"));
}

Tensor *after_past(Node *node, Tensor *past, const char *name, Tensor *fresh) {
    if (!past)
        return fresh;
    require_rank(past, name, SPLIT_RANK, SPLIT_RANK);
    return output_of(with_integer(delegate(node, "Concat", TENSORS(past, fresh)), "axis", TOKEN));
}

Expression *attention_scale(Node *node, Type type, Expression *features) {
    double scale = real_attribute(node, "scale", 0);
    return scale != 0 ? number(type, scale) : reciprocal(unary(OP_SQUARE_ROOT, cast(type, features)));
}

Tensor *attention_scores(Node *node, Tensor *query, Tensor *key) {
    require_rank(query, "the query", SPLIT_RANK, SPLIT_RANK);
    require_rank(key, "the key", SPLIT_RANK, SPLIT_RANK);
    same_extent(node, query->shape.at[BATCH], key->shape.at[BATCH], "the batches of the query and the key");
    Tuple depth = TUPLE(
        same_extent(node, query->shape.at[FEATURE], key->shape.at[FEATURE], "the head sizes of the query and the key"));
    Tuple shape = tuple_with(query->shape, KEY_AXIS, key->shape.at[TOKEN]), at = axes_of(shape);
    Expression *feature = reduction_axes_of(depth).at[0], *head = shared_head(node, shape, key->shape.at[HEAD]);
    Expression *term = multiply(load(query, tuple_with(at, FEATURE, feature)),
                                load(key, TUPLE(at.at[BATCH], head, at.at[KEY_AXIS], feature)));
    Tensor *sum = graph_reduce(node->graph, term->type, shape, OP_ADD, depth, term);
    return step_map(node, shape, multiply(own_element(sum), attention_scale(node, term->type, depth.at[0])));
}

Tensor *capped_scores(Node *node, Tensor *scores) {
    double cap = real_attribute(node, "softcap", 0);
    if (cap <= 0)
        return scores;
    Expression *score = own_element(scores), *limit = like(score, cap);
    return step_map(node, scores->shape, multiply(unary(OP_TANH, divide(score, limit)), limit));
}

Tensor *biased_scores(Node *node, Tensor *scores, Tensor *bias) {
    if (!bias)
        return scores;
    require_broadcast(node, bias->shape, scores->shape);
    Expression *score = own_element(scores);
    return step_map(node, scores->shape, add(score, cast(score->type, broadcast_element(bias, scores->shape))));
}

Expression *is_in_window(Tuple shape, Expression *offset, int64_t before, int64_t after) {
    Tuple at = axes_of(shape);
    Expression *key = at.at[KEY_AXIS], *query = add(at.at[QUERY_AXIS], offset);
    Expression *is_late = before < 0 ? boolean(true) : less_equal(plus(query, -MIN(before, MAXIMUM_EXTENT)), key);
    return after < 0 ? is_late : both(is_late, less_equal(key, plus(query, MIN(after, MAXIMUM_EXTENT))));
}

Tensor *masked_scores(Node *node, Tensor *scores, Expression *is_seen) {
    Expression *score = own_element(scores);
    return step_map(node, scores->shape, choose(is_seen, score, like(score, -INFINITY)));
}

Tensor *attention_weights(Node *node, Tensor *scores) {
    Expression *weight = own_element(APPLY(node, "Softmax", scores));
    /* Softmax has built the same maximum, so it is found once. */
    Rows rows = rows_of(node, scores->shape, 1U << KEY_AXIS, true);
    Expression *greatest = load(rows_reduce(&rows, OP_MAXIMUM, load(scores, rows.index)), rows.row);
    return step_map(node, scores->shape, choose(equal(greatest, like(greatest, -INFINITY)), like(weight, 0), weight));
}

Tensor *weighted_values(Node *node, Tensor *weights, Tensor *value) {
    require_rank(value, "the value", SPLIT_RANK, SPLIT_RANK);
    same_extent(node, weights->shape.at[BATCH], value->shape.at[BATCH], "the batches of the query and the value");
    Tuple depth = TUPLE(weights->shape.at[KEY_AXIS]);
    same_extent(node, depth.at[0], value->shape.at[TOKEN], "the lengths of the key and the value");
    Tuple shape = tuple_with(weights->shape, FEATURE, value->shape.at[FEATURE]), at = axes_of(shape);
    Expression *token = reduction_axes_of(depth).at[0], *head = shared_head(node, shape, value->shape.at[HEAD]);
    Expression *weight = load(weights, tuple_with(at, KEY_AXIS, token));
    Expression *element = load(value, TUPLE(at.at[BATCH], head, token, at.at[FEATURE]));
    return graph_reduce(node->graph, weight->type, shape, OP_ADD, depth, multiply(weight, cast(weight->type, element)));
}

Tensor *rotated_features(Node *node, Tensor *tensor, Tensor *cosines, Tensor *sines, bool is_interleaved) {
    require_rank(cosines, "the cosine table", 3, 3);
    require_shape(node, sines, "the sine table", cosines->shape);
    Expression *pairs = cosines->shape.at[2], *turned = times(pairs, 2), *features = tensor->shape.at[FEATURE];
    require_at_most(node, turned, features, "the rotary tables have more pairs than a head has");
    Tuple angles = TUPLE(tensor->shape.at[BATCH], tensor->shape.at[TOKEN], pairs);
    require_broadcast(node, cosines->shape, angles);

    /* A further axis tells the two members of a pair apart. */
    int member = FEATURE + is_interleaved, pair = FEATURE + !is_interleaved;
    Tuple shape = tuple_merge(1U << member, TUPLE(integer(2)), tuple_with(tensor->shape, FEATURE, pairs));
    Tuple at = axes_of(shape);
    Tensor *paired = graph_reshape(node->graph, part_along(node, tensor, FEATURE, integer(0), turned), shape);
    Tuple angle = broadcast_index(cosines->shape, angles, TUPLE(at.at[BATCH], at.at[TOKEN], at.at[pair]));
    Expression *other = load(paired, tuple_with(at, member, subtract(integer(1), at.at[member])));
    Expression *sign = cast(other->type, plus(times(at.at[member], 2), -1));
    Expression *value =
        add(multiply(own_element(paired), load(cosines, angle)), multiply(multiply(other, load(sines, angle)), sign));

    TensorList pieces = {0};
    PUSH(pieces, graph_reshape(node->graph, graph_map(node->graph, tensor->type, shape, value),
                               tuple_with(tensor->shape, FEATURE, turned)));
    PUSH(pieces, part_along(node, tensor, FEATURE, turned, subtract(features, turned)));
    return graph_concat(node->graph, pieces, FEATURE);
}

Tensor *consecutive_positions(Node *node, Tensor *starts, Expression *tokens) {
    Tuple shape = TUPLE(starts->shape.at[0], tokens), at = axes_of(shape);
    return graph_map(node->graph, TYPE_INT64, shape, add(index_from(load(starts, TUPLE(at.at[0]))), at.at[1]));
}

Tensor *rotary_rows(Node *node, Tensor *table, Tensor *positions) {
    require_rank(table, "a rotary table", 2, 2);
    require_rank(positions, "position_ids", 2, 2);
    return APPLY(node, "Gather", table, positions);
}
