/* A quantized model says: make the integers reals, compute, and round. Going forwards, each reduction becomes one of
   integers, and each quantizer then reads integers alone: through a table if it depends on one byte, else in fixed
   point. The real tensors between them are left without users. */
#include "base/tally.h"
#include "ir/evaluate.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "passes/passes.h"
#include "passes/quantized.h"

static void requantize(Graph *graph, Tensor *quantizer);

static bool is_quantizer(const Tensor *tensor) {
    return is_map(tensor) && !tensor->is_constant && !tensor->guard && tensor->type != TYPE_BOOL &&
           !type_is_real(tensor->type) && type_info[tensor->type].size <= 2 && tensor->body->operation == OP_CAST &&
           tensor->body->operands[0]->operation != OP_LOAD;
}

/* The load that the formula is a function of, and of nothing else, or NULL. */
static Expression *only_argument(Expression *formula) {
    Expression *access = main_load(formula);
    return access && !(expression_replace(formula, access, accumulator(access->type))->uses & ~USES_ACCUMULATOR)
               ? access
               : NULL;
}

static bool uses_reals(Expression *formula) {
    ExpressionList values = expression_values(formula);
    FOR_EACH (Expression, value, values)
        if (type_is_real(value->type) && !is_foldable(value))
            return true;
    return false;
}

/* Most tables only move the zero point and cut off an end. */
static Expression *looked_up(Graph *graph, Expression *formula, Expression *byte) {
    Tensor *all = graph_every_value(graph, byte->type);
    Expression *entry = expression_replace(formula, byte, load(all, axes_of(all->shape)));
    Tensor *table = tabulated(graph, all->shape, entry);
    int64_t values[UINT8_MAX + 1], last = tensor_count(table) - 1, shift = 0;
    for (int i = 0; i <= UINT8_MAX; i++) {
        values[i] = scalar_read(table->type, tensor_data(table), MIN(i, last)).integer;
        shift = i && values[i] != values[i - 1] ? values[i] - i : shift;
    }
    for (int i = 0; i <= UINT8_MAX; i++)
        if (values[i] != CLAMP(i + shift, values[0], values[UINT8_MAX])) {
            tally("rewrite: look up a function of a byte");
            return load(table, TUPLE(plus(cast(TYPE_INDEX, byte), -byte->minimum)));
        }
    Expression *moved = add(cast(TYPE_INT32, byte), number(TYPE_INT32, (double)(shift - byte->minimum)));
    return clamp(moved, number(TYPE_INT32, (double)values[0]), number(TYPE_INT32, (double)values[UINT8_MAX]));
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
    tally("rewrite: quantize pieces");
    Tensor *joined = whole->kind == TENSOR_CONCAT
                         ? graph_concat(graph, pieces, whole->axis)
                         : graph_pad(graph, pieces.items[0], whole->target, margins_after(whole),
                                     expression_replace(formula, access, whole->body));
    return load(joined, load_index(access));
}

/* The int32 that a real formula of whole numbers equals, or NULL. */
static Expression *as_whole(Graph *graph, Tuple shape, Expression *real) {
    Operation operation = real->operation;
    Affine affine;
    if (operation == OP_ROUND)
        return find_affine(real->operands[0], &affine) ? rounded_affine(graph, shape, &affine) : NULL;
    if (is_constant(real))
        return cast(real->type, cast(TYPE_INT16, real)) == real || cast(real->type, cast(TYPE_UINT16, real)) == real
                   ? cast(TYPE_INT32, real)
                   : NULL;
    if (operation == OP_CAST)
        return real->operands[0]->type != TYPE_UINT64 && !type_is_real(real->operands[0]->type) &&
                       reach_of(real->operands[0]) <= UINT16_MAX
                   ? cast(TYPE_INT32, real->operands[0])
                   : NULL;
    if (operation != OP_ADD && operation != OP_SUBTRACT && operation != OP_MINIMUM && operation != OP_MAXIMUM)
        return NULL;
    Expression *first = as_whole(graph, shape, real->operands[0]);
    Expression *second = first ? as_whole(graph, shape, real->operands[1]) : NULL;
    if (!second || (operation < OP_MINIMUM && reach_of(first) + reach_of(second) > INT32_MAX))
        return NULL;
    return binary(operation, first, second);
}

static Expression *in_integers(Graph *graph, Tensor *quantizer) {
    Expression *formula = written_out(quantizer->body), *argument = only_argument(formula);
    if (!uses_reals(formula))
        return NULL;
    if (argument && type_is_byte(argument->type))
        return looked_up(graph, formula, argument);
    if (argument && type_is_real(argument->type) &&
        (argument->tensor->kind == TENSOR_CONCAT || argument->tensor->kind == TENSOR_PAD))
        return by_pieces(graph, formula, argument);
    while (formula->operation == OP_CAST && !type_is_real(formula->type))
        formula = formula->operands[0];
    Expression *whole = type_is_real(formula->type) ? as_whole(graph, quantizer->shape, formula) : NULL;
    /* A real that is out of range would saturate, where an integer wraps. */
    const TypeInfo *info = &type_info[quantizer->type];
    return whole && whole->minimum >= info->minimum && whole->maximum <= info->maximum ? whole : NULL;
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
        has_integers = has_integers || (type_is_byte(tensor->type) && !tensor->is_constant);
        if (!has_integers || tensor->is_constant)
            continue;
        graph->current = tensor->region;
        graph->origin = tensor->origins.count ? tensor->origins.items[0] : NULL;
        if (is_reduction(tensor))
            sum_integers(graph, tensor);
        else if (is_quantizer(tensor))
            requantize(graph, tensor);
    }
    graph->current = graph->main;
    graph->origin = NULL;
}
