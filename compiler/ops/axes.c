/* Formulas that pick by axes. */
#include "ops/axes.h"

#include "ir/region.h"

static Expression *axis_from(Node *node, Expression *value, int rank) {
    if (is_constant(value))
        return integer(checked_axis(value->value.integer, rank));
    if (rank == 0)
        refuse_shapes("a scalar has no axis");
    Expression *listed = index_from(value);
    graph_require(node->graph, both(less_equal(integer(-rank), listed), less(listed, integer(rank))), STATUS_SHAPE,
                  "an axis is out of range for rank %d", rank);
    return modulo(listed, integer(rank));
}

Axes axes_from(Node *node, ExpressionList values, int rank) {
    Axes axes = {rank};
    if (values.count > rank)
        refuse_shapes("%d axes are named, but there are only %d", values.count, rank);
    FOR_EACH (Expression, value, values) {
        Expression *position = axis_from(node, value, rank), *is_new = boolean(true);
        for (int i = 0; i < axes.listed.rank; i++)
            is_new = both(is_new, opposite(equal(position, axes.listed.at[i])));
        graph_require(node->graph, is_new, STATUS_SHAPE, "an axis is named twice");
        tuple_push(&axes.listed, position);
    }
    return axes;
}

Axes single_axis(Node *node, Tensor *tensor, int rank) {
    return (Axes){rank, TUPLE(axis_from(node, cast(TYPE_INT64, scalar_of(node, tensor, "the axis")), rank))};
}

Axes axes_for_values(Node *node, int position, int count, int rank) {
    ExpressionList values = list_argument(node, "axes", position);
    if (values.count ? values.count != count : count > rank)
        refuse_shapes("there are values for %d axes, but %d axes to apply them to", count,
                      values.count ? values.count : rank);
    for (int i = values.count; i < count; i++)
        PUSH(values, integer(i));
    return axes_from(node, values, rank);
}

Expression *axes_name(Axes axes, int position) {
    Expression *is_named = boolean(false);
    for (int i = 0; i < axes.listed.rank; i++)
        is_named = either(is_named, equal(axes.listed.at[i], integer(position)));
    return is_named;
}

Expression *axes_value(Axes axes, int position, Expression *const *values, Expression *otherwise) {
    for (int i = 0; i < axes.listed.rank; i++)
        otherwise = choose(equal(axes.listed.at[i], integer(position)), values[i], otherwise);
    return otherwise;
}

/* Whether the axis at `position` is the one numbered `place` among those that are not listed. */
static Expression *lands_at(Axes axes, int position, int place) {
    Expression *dropped = integer(0);
    for (int i = 0; i < axes.listed.rank; i++)
        dropped = add(dropped, cast(TYPE_INDEX, less(axes.listed.at[i], integer(position))));
    return both(opposite(axes_name(axes, position)), equal(dropped, integer(position - place)));
}

Tuple axes_drop(Axes axes, Tuple items) {
    Tuple kept = tuple_slice(items, 0, axes.rank - axes.listed.rank);
    for (int place = 0; place < kept.rank; place++)
        for (int i = place + 1; i <= place + axes.listed.rank; i++)
            kept.at[place] = choose(lands_at(axes, i, place), items.at[i], kept.at[place]);
    return kept;
}

Tuple axes_spread(Axes axes, Tuple others, Tuple fill) {
    for (int place = 0; place < others.rank; place++)
        for (int i = place; i <= place + axes.listed.rank; i++)
            fill.at[i] = choose(lands_at(axes, i, place), others.at[place], fill.at[i]);
    return fill;
}

Tuple chosen_shape(Node *node, Tuple extents) {
    for (int i = 0; i < extents.rank; i++)
        extents.at[i] = graph_extent(node->graph, extents.at[i], extents.at[i]);
    return extents;
}

typedef struct AxisChoice {
    Node *node;
    Expression *chosen;
    int last;
    AxisBuilder *builder;
} AxisChoice;

static TensorList build_last_or_earlier(Graph *graph G_GNUC_UNUSED, bool is_last, void *context) {
    const AxisChoice *choice = context;
    Tensor *result = is_last ? choice->builder(choice->node, choice->last)
                             : build_along_axis(choice->node, choice->chosen, choice->last, choice->builder);
    TensorList results = {0};
    PUSH(results, result);
    return results;
}

Tensor *build_along_axis(Node *node, Expression *chosen, int count, AxisBuilder *builder) {
    AxisChoice choice = {node, chosen, count - 1, builder};
    Expression *is_last = count == 1 ? boolean(true) : less_equal(integer(choice.last), chosen);
    return graph_if(node->graph, is_last, build_last_or_earlier, &choice).items[0];
}
