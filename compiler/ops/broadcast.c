/* Broadcasting. An open dimension or a found size may turn out to be 1 and stretch. So may an extent that cannot
   exceed 1. Any other that is derived from them is required to match, which keeps the indices of real models plain. */
#include "ir/bounds.h"
#include "ops/views.h"

static Expression *is_one(Expression *extent) { return equal(extent, integer(1)); }

/* What two extents give when either may stretch. */
static Expression *joined(Expression *first, Expression *second) { return choose(is_one(first), second, first); }

static bool is_joined(Expression *extent) {
    return extent->operation == OP_SELECT && extent == joined(extent->operands[2], extent->operands[1]);
}

static bool is_plain(Expression *extent) {
    return extent->operation == OP_DIMENSION || extent->operation == OP_SIZE || is_joined(extent);
}

static bool is_at_most_one(Expression *extent) {
    visit_formula();
    return extent->operation == OP_MAXIMUM ? is_at_most_one(extent->operands[0]) && is_at_most_one(extent->operands[1])
                                           : proves_at_most(extent, integer(1));
}

/* Such as the extent of the last row of an open axis. */
static bool is_unit(Expression *extent) { return extent->maximum >= 1 && is_at_most_one(extent); }

static bool may_stretch(Expression *extent) {
    return is_unit(extent) || (is_plain(extent) && extent->minimum <= 1 && extent->maximum >= 1);
}

static bool absorbs(Expression *extent, Expression *other) {
    visit_formula();
    return extent == other || is_value(other, 1) ||
           (is_joined(extent) && (absorbs(extent->operands[1], other) || absorbs(extent->operands[2], other)));
}

static void require_fit(Node *node, Expression *first, Expression *second, Expression *stretches) {
    graph_require(node->graph, either(equal(first, second), stretches), STATUS_SHAPE,
                  "the extents %s and %s cannot be broadcast", expression_text(first), expression_text(second));
}

static Expression *broadcast_extents(Node *node, Expression *first, Expression *second) {
    if (absorbs(first, second))
        return first;
    if (absorbs(second, first))
        return second;
    if (is_unit(first) || is_unit(second)) {
        Expression *unit = is_unit(second) ? second : first;
        require_fit(node, first, second, is_one(unit));
        return unit == first ? second : first;
    }
    if (!(is_plain(first) || is_constant(first)) || !(is_plain(second) || is_constant(second)))
        return same_extent(node, first, second, "the extents to broadcast");
    require_fit(node, first, second, either(is_one(first), is_one(second)));
    return !may_stretch(first) ? first : !may_stretch(second) ? second : joined(first, second);
}

Tuple broadcast_shapes(Node *node, Tuple first, Tuple second) {
    int rank = MAX(first.rank, second.rank);
    first = tuple_join(tuple_filled(rank - first.rank, 1), first);
    second = tuple_join(tuple_filled(rank - second.rank, 1), second);
    for (int i = 0; i < rank; i++)
        first.at[i] = broadcast_extents(node, first.at[i], second.at[i]);
    return first;
}

void require_broadcast(Node *node, Tuple shape, Tuple target) {
    if (shape.rank > target.rank)
        refuse_shapes("%s cannot be broadcast to %s", tuple_text(shape), tuple_text(target));
    for (int i = 0; i < shape.rank; i++) {
        Expression *extent = shape.at[i], *goal = target.at[target.rank - shape.rank + i];
        if (!absorbs(goal, extent))
            require_fit(node, extent, goal, may_stretch(extent) ? is_one(extent) : boolean(false));
    }
}

Tuple broadcast_index(Tuple shape, Tuple target, Tuple at) {
    int skipped = target.rank - shape.rank;
    Tuple index = tuple_slice(at, skipped, target.rank);
    for (int i = 0; i < shape.rank; i++)
        if (is_unit(shape.at[i]))
            index.at[i] = integer(0);
        else if (shape.at[i] != target.at[skipped + i] && may_stretch(shape.at[i]))
            index.at[i] = minimum(index.at[i], plus(shape.at[i], -1));
    return index;
}

Expression *broadcast_element(Tensor *tensor, Tuple target) {
    return load(tensor, broadcast_index(tensor->shape, target, axes_of(target)));
}

Tensor *align_at(Node *node, Tensor *tensor, int along, int rank) {
    require_rank(tensor, "the input to broadcast", 0, rank - along);
    return insert_axes(node, tensor, axis_range(tensor->shape.rank, rank - along));
}

/* Before opset 7, an attribute said where the second input meets the first. */
static void align_old_operand(Node *node) {
    bool is_broadcast = flag_attribute(node, "broadcast");
    const Attribute *along = attribute(node, "axis", ATTRIBUTE_INTEGER);
    int rank = input(node, 0)->shape.rank;
    if (is_broadcast && along && tensor_count(input(node, 1)) != 1)
        node->inputs.items[1] = align_at(node, input(node, 1), checked_axis(along->integers[0], rank), rank);
}

/* One kernel of thousands of operands would be too much for a C compiler, and for a GPU's 4 KB of parameters. */
enum { MOST_OPERANDS = 256, OPERANDS_PER_KERNEL = 128 };

static Expression *apply_operation(Node *node, Tuple shape, ExpressionList x) {
    if (g_str_equal(node->row->signature, "T"))
        return unary(node->row->operation, x.items[0]);
    Expression *result = x.items[0];
    for (int i = 1; i < x.count; i++) {
        if (x.count > MOST_OPERANDS && i % OPERANDS_PER_KERNEL == 0)
            result = load(graph_map(node->graph, result->type, shape, result), axes_of(shape));
        result = binary(node->row->operation, result, x.items[i]);
    }
    return result;
}

void build_elementwise(Node *node) {
    if (node->opset < 7 && node->inputs.count == 2)
        align_old_operand(node);
    Tuple shape = input(node, 0)->shape;
    for (int i = 1; i < node->inputs.count; i++)
        shape = broadcast_shapes(node, shape, input(node, i)->shape);
    ExpressionList x = {0};
    for (int i = 0; i == 0 || i < node->inputs.count; i++)
        PUSH(x, broadcast_element(input(node, i), shape));
    const Operator *row = node->row;
    if (!row->formula || g_str_equal(row->signature, "T*"))
        x.items[0] = apply_operation(node, shape, x);
    Expression *body = row->formula ? row->formula(node, x.items) : x.items[0];
    set_output(node, 0, graph_map(node->graph, body->type == TYPE_BOOL ? TYPE_BOOL : node->type, shape, body));
}
