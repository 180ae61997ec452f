/* A quantized model says: make the integers reals, compute, and round. Going forwards, each reduction becomes one of
   integers, and each quantizer then reads integers alone: through a table if it depends on one byte, else in fixed
   point. The real tensors between them are left without users. */
#include "base/tally.h"
#include "ir/evaluate.h"
#include "ir/pieces.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/keep_integers.h"
#include "passes/passes.h"

#include <math.h>

static void requantize(Graph *graph, Tensor *quantizer);

static bool is_quantizer(const Tensor *tensor) {
    return is_map(tensor) && !tensor->is_constant && !tensor->guard && tensor->type != TYPE_BOOL &&
           !type_is_real(tensor->type) && type_info[tensor->type].size <= 2 && tensor->body->operation == OP_CAST &&
           tensor->body->operands[0]->operation != OP_LOAD;
}

/* The load that the formula is a function of, and of nothing else, or NULL. */
static Expression *only_argument(Expression *formula) {
    Expression *access = main_load(formula);
    return access && is_function_of(formula, access) ? access : NULL;
}

static bool uses_reals(Expression *formula) {
    ExpressionList values = expression_values(formula);
    FOR_EACH (Expression, value, values)
        if (type_is_real(value->type) && !is_foldable(value))
            return true;
    return false;
}

/* Most tables only move the zero point and cut off an end. */
static Expression *looked_up(Graph *graph, Expression *formula, Expression *steps) {
    Tensor *all = graph_every_value(graph, steps->type);
    Expression *entry = expression_replace(formula, steps, load(all, axes_of(all->shape)));
    Tensor *table = tabulated(graph, all->shape, entry);
    int64_t last = tensor_count(table) - 1, shift = 0, *values = NEW_ARRAY(int64_t, last + 1);
    for (int64_t i = 0; i <= last; i++) {
        values[i] = scalar_read(table->type, tensor_data(table), i).integer;
        shift = i && values[i] != values[i - 1] ? values[i] - i : shift;
    }
    for (int64_t i = 0; i <= last; i++)
        if (values[i] != CLAMP(i + shift, values[0], values[last])) {
            tally("rewrite: look up a function of a byte");
            return load(table, TUPLE(plus(cast(TYPE_INDEX, steps), -steps->minimum)));
        }
    Expression *moved = add(cast(TYPE_INT32, steps), whole_constant(TYPE_INT32, shift - steps->minimum));
    return clamp(moved, whole_constant(TYPE_INT32, values[0]), whole_constant(TYPE_INT32, values[last]));
}

/* Quantizes the pieces of a Concat or Pad, and then joins them. */
static Expression *by_pieces(Graph *graph, Expression *formula, Expression *access) {
    Tensor *whole = access->tensor;
    TensorList pieces = {0};
    FOR_EACH (Tensor, piece, whole->operands) {
        Expression *body = expression_replace(formula, access, cast(piece->type, load(piece, axes_of(piece->shape))));
        Tensor *quantizer = graph_map(graph, formula->type, piece->shape, body);
        if (is_quantizer(quantizer))
            requantize(graph, quantizer);
        PUSH(pieces, graph_map(graph, formula->type, piece->shape, load(quantizer, axes_of(piece->shape))));
    }
    g_assert(pieces.count > 0);
    tally("rewrite: quantize pieces");
    Tensor *joined = whole->kind == TENSOR_CONCAT
                         ? graph_concat(graph, pieces, whole->axis)
                         : graph_pad(graph, pieces.items[0], whole->target, margins_after(whole),
                                     expression_replace(formula, access, whole->body));
    return load(joined, load_index(access));
}

/* The condition without reals, or NULL. */
static Expression *integer_condition(Expression *condition) {
    if (!uses_reals(condition))
        return condition;
    if (condition->operation != OP_LESS && condition->operation != OP_LESS_EQUAL)
        return NULL;
    int side = is_value(condition->operands[0], 0);
    Expression *whole, *factor;
    if (!is_value(condition->operands[!side], 0) || !find_scaled(condition->operands[side], &whole, &factor) ||
        !is_constant(factor) || !(factor->value.real > 0))
        return NULL;
    Expression *zero = number(whole->type, 0);
    return binary(condition->operation, side ? zero : whole, side ? whole : zero);
}

/* Rounding keeps the order of values, so a choice between two can wait until both are rounded. */
static Expression *rounded(Rounder rounder, Expression *real) {
    Affine affine;
    if (is_constant(real))
        return cast(TYPE_INT32, unary(OP_ROUND, real));
    if (find_affine(real, &affine))
        return rounded_affine(rounder, &affine);
    if (real->operation != OP_DIVIDE || !is_constant(real->operands[1]) || !(real->operands[1]->value.real > 0))
        return NULL;
    Expression *choice = real->operands[0], *sides[2];
    bool selects = choice->operation == OP_SELECT;
    if (selects ? !integer_condition(choice->operands[0])
                : choice->operation != OP_MINIMUM && choice->operation != OP_MAXIMUM)
        return NULL;
    for (int i = 0; i < 2; i++) {
        sides[i] = rounded(rounder, divide(choice->operands[selects + i], real->operands[1]));
        if (!sides[i])
            return NULL;
    }
    return selects ? choose(integer_condition(choice->operands[0]), sides[0], sides[1])
                   : binary(choice->operation, sides[0], sides[1]);
}

/* The int32 that a real formula of whole numbers equals, or NULL. */
static Expression *as_whole(Rounder rounder, Expression *real) {
    Operation operation = real->operation;
    if (operation == OP_ROUND)
        return rounded(rounder, real->operands[0]);
    if (is_constant(real))
        return is_value(fraction_of(real), 0) && fabs(real->value.real) <= UINT16_MAX ? cast(TYPE_INT32, real) : NULL;
    if (operation == OP_CAST)
        return real->operands[0]->type != TYPE_UINT64 && !type_is_real(real->operands[0]->type) &&
                       reach_of(real->operands[0]) <= UINT16_MAX
                   ? cast(TYPE_INT32, real->operands[0])
                   : NULL;
    if (operation != OP_ADD && operation != OP_SUBTRACT && operation != OP_MINIMUM && operation != OP_MAXIMUM)
        return NULL;
    Rounder inner = {rounder.graph, rounder.shape, -INFINITY, INFINITY};
    Expression *second = as_whole(inner, real->operands[1]);
    if (second && is_constant(second) && operation >= OP_MINIMUM) {
        inner = rounder;
        *(operation == OP_MINIMUM ? &inner.high : &inner.low) = (double)second->value.integer;
    }
    Expression *first = second ? as_whole(inner, real->operands[0]) : NULL;
    if (!first || (operation < OP_MINIMUM && reach_of(first) + reach_of(second) > INT32_MAX))
        return NULL;
    return binary(operation, first, second);
}

static Expression *in_integers(Graph *graph, Tensor *quantizer) {
    Expression *formula = integer_operands(graph, quantizer, quantizer->body), *argument = only_argument(formula);
    if (!uses_reals(formula))
        return NULL;
    if (argument && type_is_byte(argument->type))
        return looked_up(graph, formula, argument);
    if (argument && type_is_real(argument->type) && shows_pieces(argument->tensor))
        return by_pieces(graph, formula, argument);
    Expression *real = formula;
    while (real->operation == OP_CAST && !type_is_real(real->type))
        real = real->operands[0];
    Rounder rounder = {graph, quantizer->shape, -INFINITY, INFINITY};
    Expression *whole = type_is_real(real->type) ? as_whole(rounder, real) : NULL;
    /* A real that is out of range would saturate, where an integer wraps. */
    const TypeInfo *info = &type_info[quantizer->type];
    if (whole && whole->minimum >= info->minimum && whole->maximum <= info->maximum)
        return whole;
    /* A table for 16 bits is large, so it is the last resort. */
    return argument && holds_steps(argument->type) ? looked_up(graph, formula, argument) : NULL;
}

static void requantize(Graph *graph, Tensor *quantizer) {
    Expression *body = in_integers(graph, quantizer);
    if (body)
        quantizer->body = cast(quantizer->type, body);
}

void keep_integers(Graph *graph, const Target *target G_GNUC_UNUSED) {
    TensorList all = graph_tidy(graph);
    bool has_integers = false;
    FOR_EACH (Tensor, tensor, all) {
        has_integers = has_integers || (holds_steps(tensor->type) && !tensor->is_constant);
        if (!has_integers || tensor->is_constant)
            continue;
        graph_work_on(graph, tensor);
        if (is_reduction(tensor))
            sum_integers(graph, tensor);
        else if (is_quantizer(tensor))
            requantize(graph, tensor);
        if (is_map(tensor) && holds_steps(tensor->type))
            tensor->body = with_integer_positions(graph, tensor, tensor->body);
    }
    graph_work_on(graph, NULL);
}
