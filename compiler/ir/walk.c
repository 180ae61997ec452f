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

static void list_parts(Expression *expression, GHashTable *seen, bool values_only, ExpressionList *parts) {
    if (!g_hash_table_add(seen, expression))
        return;
    bool is_access =
        (expression->operation == OP_LOAD || expression->operation == OP_READ) && !is_byte_look_up(expression);
    for (int i = 0; i < expression->count && !is_leaf(expression) && !(values_only && is_access); i++)
        list_parts(expression->operands[i], seen, values_only, parts);
    PUSH(*parts, expression);
}

static ExpressionList parts_of(Expression *expression, bool values_only) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    ExpressionList parts = {0};
    list_parts(expression, seen, values_only, &parts);
    return parts;
}

ExpressionList expression_parts(Expression *expression) { return parts_of(expression, false); }

ExpressionList expression_values(Expression *expression) { return parts_of(expression, true); }

void expression_collect(Expression *expression, Operation operation, ExpressionList *found) {
    ExpressionList parts = expression_parts(expression);
    FOR_EACH (Expression, part, parts)
        if (part->operation == operation)
            PUSH_UNIQUE(*found, part);
}

bool expression_contains(Expression *expression, Expression *part) {
    if (expression == part || !may_contain(expression, part) || is_leaf(expression))
        return expression == part;
    if (expression->depth > 2 * SHALLOW) {
        ExpressionList parts = expression_parts(expression);
        return CONTAINS(parts, part);
    }
    for (int i = 0; i < expression->count; i++)
        if (expression_contains(expression->operands[i], part))
            return true;
    return false;
}

int expression_cost(Expression *expression) {
    int cost = 0;
    ExpressionList values = expression_values(expression);
    FOR_EACH (Expression, value, values)
        cost += operation_info[value->operation].cost;
    return cost;
}
