#include "ir/walk.h"

#include "ir/graph.h"

/* Below this depth, visiting shared parts again is cheaper than remembering them. */
enum { SHALLOW = 4 };

Expression *expression_rebuild(Expression *expression, Expression **operands) {
    switch (expression->operation) {
    case OP_LOAD: {
        Tuple index = {0};
        for (int i = 0; i < expression->count; i++)
            tuple_push(&index, operands[i]);
        return cast(expression->type, load(expression->tensor, index));
    }
    case OP_READ:
    case OP_ACROSS:
    case OP_EXCHANGE:
    case OP_WEAVE:
    case OP_DOT: {
        Expression node = *expression;
        node.operands = operands;
        node.depth = 0;
        return expression_intern(node);
    }
    case OP_CAST:
        return cast(expression->type, operands[0]);
    case OP_REINTERPRET:
        return reinterpret(expression->type, operands[0]);
    case OP_SELECT:
        return choose(operands[0], operands[1], operands[2]);
    case OP_MULTIPLY_ADD:
        return multiply_add(operands[0], operands[1], operands[2]);
    default:
        return expression->count == 1 ? unary(expression->operation, operands[0])
                                      : binary(expression->operation, operands[0], operands[1]);
    }
}

static Expression *rewrite(Rewriting *state, Expression *expression) {
    Expression *result = state->done ? g_hash_table_lookup(state->done, expression) : NULL;
    if (result)
        return result;
    result = state->rewriter(expression, state->context);
    if (!result) {
        Expression *operands[MAXIMUM_RANK] = {0};
        bool changed = false;
        for (int i = 0; i < expression->count && !is_leaf(expression); i++) {
            operands[i] = rewrite(state, expression->operands[i]);
            changed |= operands[i] != expression->operands[i];
        }
        result = changed ? expression_rebuild(expression, operands) : expression;
    }
    if (state->done)
        g_hash_table_insert(state->done, expression, result);
    return result;
}

Expression *rewrite_apply(Rewriting *state, Expression *expression) {
    if (state->done || expression->depth <= SHALLOW)
        return rewrite(state, expression);
    state->done = g_hash_table_new(NULL, NULL);
    expression = rewrite(state, expression);
    g_clear_pointer(&state->done, g_hash_table_unref);
    return expression;
}

Expression *expression_rewrite(Expression *expression, Rewriter *rewriter, void *context) {
    return rewrite_apply(&(Rewriting){rewriter, context}, expression);
}

typedef struct Replacement {
    int count;
    Expression *const *from, *const *to;
} Replacement;

/* A quick test that is never wrong when it says no. */
static bool may_contain(const Expression *whole, const Expression *part) {
    return whole->depth >= part->depth && !(part->axes & ~whole->axes) && whole->innermost >= part->innermost &&
           !(part->uses & ~whole->uses & ~(unsigned)USES_VECTOR);
}

static Expression *replace_listed(Expression *expression, void *context) {
    const Replacement *replacement = context;
    bool possible = false;
    for (int i = 0; i < replacement->count; i++) {
        if (replacement->from[i] == expression)
            return replacement->to[i];
        possible = possible || may_contain(expression, replacement->from[i]);
    }
    return possible ? NULL : expression;
}

Expression *expression_replace_all(Expression *expression, int count, Expression *const *from, Expression *const *to) {
    return expression_rewrite(expression, replace_listed, &(Replacement){count, from, to});
}

Expression *expression_replace(Expression *expression, Expression *from, Expression *to) {
    return expression_replace_all(expression, 1, &from, &to);
}

static Expression *replace_axis(Expression *expression, void *context) {
    if (expression->operation != OP_AXIS)
        return expression->axes ? NULL : expression;
    const Tuple *index = (const Tuple *)context + expression->value.integer / FIRST_REDUCTION_AXIS;
    int position = (int)(expression->value.integer % FIRST_REDUCTION_AXIS);
    return position < index->rank ? index->at[position] : expression;
}

Expression *expression_at(Expression *expression, Tuple index, Tuple reduction_index) {
    return expression_rewrite(expression, replace_axis, (Tuple[]){index, reduction_index});
}

bool is_byte_look_up(const Expression *access) {
    if ((access->operation != OP_LOAD && access->operation != OP_READ) || access->count != 1 ||
        !type_is_byte(access->type))
        return false;
    const Expression *place = access->operands[0];
    bool spans_a_byte = place->minimum >= 0 && place->maximum <= UINT8_MAX;
    place = place->operation == OP_ADD && is_constant(place->operands[1]) ? place->operands[0] : place;
    return spans_a_byte && place->operation == OP_CAST && type_info[place->operands[0]->type].size <= 4;
}

static void list_parts(Expression *expression, unsigned visit, bool values_only, GPtrArray *parts) {
    if (expression->visit == visit)
        return;
    expression->visit = visit;
    bool is_access =
        (expression->operation == OP_LOAD || expression->operation == OP_READ) && !is_byte_look_up(expression);
    for (int i = 0; i < expression->count && !is_leaf(expression) && !(values_only && is_access); i++)
        list_parts(expression->operands[i], visit, values_only, parts);
    g_ptr_array_add(parts, expression);
}

ExpressionList passing_parts(Expression *expression, bool values_only) {
    static GPtrArray *parts;
    static unsigned visit;
    parts = parts ? parts : g_ptr_array_new();
    g_ptr_array_set_size(parts, 0);
    list_parts(expression, ++visit, values_only, parts);
    return (ExpressionList){(Expression **)parts->pdata, (int)parts->len};
}

static ExpressionList kept(ExpressionList parts) {
    return (ExpressionList){arena_copy(parts.items, (size_t)parts.count * sizeof(Expression *)), parts.count};
}

ExpressionList expression_parts(Expression *expression) { return kept(passing_parts(expression, false)); }

ExpressionList expression_values(Expression *expression) { return kept(passing_parts(expression, true)); }

void expression_collect(Expression *expression, Operation operation, ExpressionList *found) {
    ExpressionList parts = passing_parts(expression, false);
    ExpressionList before = *found;
    FOR_EACH (Expression, part, parts)
        if (part->operation == operation && !CONTAINS(before, part))
            PUSH(*found, part);
}

bool expression_contains(Expression *expression, Expression *part) {
    if (expression == part || !may_contain(expression, part) || is_leaf(expression))
        return expression == part;
    if (expression->depth > 2 * SHALLOW) {
        ExpressionList parts = passing_parts(expression, false);
        return CONTAINS(parts, part);
    }
    for (int i = 0; i < expression->count; i++)
        if (expression_contains(expression->operands[i], part))
            return true;
    return false;
}

int expression_cost(Expression *expression) {
    int cost = 0;
    ExpressionList values = passing_parts(expression, true);
    FOR_EACH (Expression, value, values)
        cost += operation_info[value->operation].cost;
    return cost;
}
