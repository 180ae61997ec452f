/* Requirements on ranks and extents, and picking from tuples by sets of axes. */

#include "ir/bounds.h"
#include "ops/views.h"

#include <inttypes.h>
#include <math.h>

enum { SHARED_CAPACITY = 1 << 22 }; /* elements */

void require_rank(const Tensor *tensor, const char *name, int least, int most) {
    int rank = tensor->shape.rank;
    if (rank < least || rank > most)
        refuse_shapes("%s has rank %d, but needs %s%d", name, rank,
                      least == most  ? ""
                      : rank < least ? "at least "
                                     : "at most ",
                      rank < least ? least : most);
}

static int complexity(const Expression *extent) {
    return is_constant(extent) ? 0 : 1 + 2 * extent->depth + (extent->uses & USES_SIZE ? 1 : 0);
}

Expression *same_extent(Node *node, Expression *first, Expression *second, const char *what) {
    if (first != second)
        graph_require(node->graph, equal(first, second), STATUS_SHAPE, "%s do not match: %s against %s", what,
                      expression_text(first), expression_text(second));
    return complexity(second) < complexity(first) ? second : first;
}

void require_shape(Node *node, const Tensor *tensor, const char *name, Tuple shape) {
    if (tuple_equal(tensor->shape, shape))
        return;
    Expression *fits = boolean(tensor->shape.rank == shape.rank);
    for (int i = 0; i < MIN(shape.rank, tensor->shape.rank); i++)
        fits = both(fits, equal(tensor->shape.at[i], shape.at[i]));
    graph_require(node->graph, fits, STATUS_SHAPE, "%s has the shape %s, but needs %s", name, tuple_text(tensor->shape),
                  tuple_text(shape));
}

void require_at_most(Node *node, Expression *small, Expression *large, const char *message) {
    graph_require(node->graph, less_equal(small, large), STATUS_SHAPE, "%s", message);
}

Expression *checked_extent(Node *node, Expression *value, Expression *bound) {
    if (is_constant(value) && value->value.integer > MAXIMUM_EXTENT)
        refuse_shapes("an extent would exceed %" PRId64, MAXIMUM_EXTENT);
    require_at_most(node, integer(0), value, "an extent would be negative");
    return graph_extent(node->graph, value, bound);
}

static bool is_unbounded(Expression *value) {
    return value->uses & (USES_DATA | USES_WEIGHTS) && typical_value(capacity_of(value)) > SHARED_CAPACITY;
}

/* The default capacity on each of several axes would multiply to more than any machine has. */
static int64_t capacity_share(Node *node, Tuple values) {
    int sharers = 0;
    for (int i = 0; i < values.rank; i++)
        sharers += is_unbounded(values.at[i]);
    if (sharers <= 1 || node->graph->is_capacity_given ||
        node->graph->capacity != graph_scaled_capacity(node->graph, DEFAULT_CAPACITY))
        return node->graph->capacity;
    return (int64_t)(pow(graph_scaled_capacity(node->graph, SHARED_CAPACITY), 1.0 / sharers) + 0.5);
}

Tuple checked_shape(Node *node, Tuple values, Tuple base) {
    int64_t share = capacity_share(node, values);
    for (int i = 0; i < values.rank; i++) {
        int met = i + base.rank - values.rank;
        Expression *bound = plus(met < 0 ? integer(0) : base.at[met], share);
        values.at[i] = checked_extent(node, values.at[i], is_unbounded(values.at[i]) ? bound : NULL);
    }
    return values;
}

Tuple indices_argument(Node *node, const char *name, int position) {
    Tuple indices = {0};
    ExpressionList values = list_argument(node, name, position);
    FOR_EACH (Expression, value, values)
        tuple_push(&indices, index_from(value));
    return indices;
}

void fix_length(Node *node, int position, int length) {
    Tensor *list = input(node, position);
    if (!list || list->shape.rank != 1 || tensor_count(list) >= 0 || length < 0)
        return;
    require_shape(node, list, "the list", TUPLE(integer(length)));
    node->inputs.items[position] = box_of(node, list, TUPLE(integer(0)), TUPLE(integer(length)));
}

void fix_length_by_rank(Node *node, int position, int base, int sign) {
    if (node->declared_rank)
        fix_length(node, position, sign * ((int)*node->declared_rank - base));
}

Tuple shape_argument(Node *node, const char *name, int position) {
    return checked_shape(node, indices_argument(node, name, position), SCALAR_SHAPE);
}

Tensor *checked_lengths(Node *node, Tensor *listed, Expression *batch, Expression *steps) {
    require_shape(node, listed, "sequence_lens", TUPLE(batch));
    Expression *length = index_from(own_element(listed));
    Expression *fits = both(less_equal(integer(0), length), less_equal(length, steps));
    return graph_guarded_map(node->graph, TYPE_INDEX, listed->shape, length, fits, STATUS_INDEX);
}

Expression *exact_share(Node *node, Expression *whole, Expression *parts, const char *what) {
    Expression *share = floor_divide(whole, parts);
    if (multiply(share, parts) != whole)
        graph_require(node->graph, equal(multiply(share, parts), whole), STATUS_SHAPE,
                      "%s (%s) cannot be divided by %s", what, expression_text(whole), expression_text(parts));
    return share;
}

Tuple tuple_pick(Tuple tuple, AxisSet set) {
    Tuple picked = {0};
    for (int i = 0; i < tuple.rank; i++)
        if (has_axis(set, i))
            tuple_push(&picked, tuple.at[i]);
    return picked;
}

Tuple tuple_merge(AxisSet set, Tuple chosen, Tuple others) {
    Tuple merged = {0};
    for (int i = 0, taken = 0; i < chosen.rank + others.rank; i++)
        tuple_push(&merged, has_axis(set, i) ? chosen.at[taken++] : others.at[i - taken]);
    return merged;
}
