/* A reduction over scaled integers becomes one over the integers, and is scaled afterwards. It is then exact, so its
   order does not matter and every target gives the same bits. */
#include "base/tally.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "passes/quantized.h"

/* Wider integers than these have no quick products. */
enum { WIDEST_FACTOR = 255 };

typedef struct Padder {
    Graph *graph;
    double ignored; /* the margin that the reduction passes over */
} Padder;

/* Pads the bytes in place of the reals. */
static Expression *pad_bytes(Expression *value, void *context) {
    const Padder *padder = context;
    Tensor *pad = value->operation == OP_LOAD ? value->tensor : NULL;
    if (!pad || pad->kind != TENSOR_PAD || pad->type != TYPE_FLOAT || pad->is_constant)
        return NULL;
    Tensor *piece = pad->operands.items[0];
    Expression *real = expression_rewrite(written_out(load(piece, axes_of(piece->shape))), pad_bytes, context);
    Expression *whole, *factor;
    int64_t fill;
    Expression *byte = find_scaled(real, &whole, &factor) && is_constant(factor) ? byte_of(whole, &fill) : NULL;
    if (!byte || byte->uses & USES_WEIGHTS || !(is_value(pad->body, 0) || is_value(pad->body, padder->ignored)))
        return value;
    fill = is_value(pad->body, 0) ? fill : padder->ignored < 0 ? byte->minimum : byte->maximum;
    Tensor *bytes = graph_map(padder->graph, byte->type, piece->shape, byte);
    bytes = graph_pad(padder->graph, bytes, pad->target, margins_after(pad), number(byte->type, (double)fill));
    return expression_replace(real, byte, load(bytes, load_index(value)));
}

static bool find_term(Expression *real, Expression **whole, Expression **factor) {
    Expression *wholes[2], *factors[2];
    for (int side = 0; side < 2; side++)
        if (real->operation != OP_MULTIPLY || !find_scaled(real->operands[side], &wholes[side], &factors[side]) ||
            reach_of(wholes[side]) > WIDEST_FACTOR)
            return find_scaled(real, whole, factor) && reach_of(*whole) <= WIDEST_FACTOR;
    *whole = multiply(wholes[0], wholes[1]);
    *factor = multiply(factors[0], factors[1]);
    return true;
}

static Expression *integer_sum(Graph *graph, Tensor *tensor, Expression *term) {
    Expression *whole, *factor;
    if (!find_term(term, &whole, &factor) || factor->axes >> FIRST_REDUCTION_AXIS)
        return NULL;
    if (reach_of(whole) * (double)tuple_product(tensor->reduction)->maximum > INT32_MAX)
        whole = cast(TYPE_INT64, whole);
    Tensor *sums = graph_reduce(graph, whole->type, tensor->shape, OP_ADD, tensor->reduction, whole);
    return multiply(cast(TYPE_FLOAT, load(sums, axes_of(sums->shape))), cast(TYPE_FLOAT, factor));
}

static Expression *integer_extreme(Graph *graph, Tensor *tensor, Expression *term) {
    Expression *whole, *factor;
    bool is_rising = find_scaled(term, &whole, &factor) && is_constant(factor) && factor->value.real > 0;
    Expression *byte =
        is_rising && tuple_product(tensor->reduction)->minimum > 0 ? byte_of(whole, &(int64_t){0}) : NULL;
    if (!byte)
        return NULL;
    Tensor *extremes = graph_reduce(graph, byte->type, tensor->shape, tensor->combine, tensor->reduction, byte);
    return expression_replace(term, byte, load(extremes, axes_of(extremes->shape)));
}

void sum_integers(Graph *graph, Tensor *tensor) {
    bool is_sum = tensor->combine == OP_ADD;
    if (tensor->term->type != TYPE_FLOAT || !(is_sum || tensor->combine == OP_MINIMUM || tensor->combine == OP_MAXIMUM))
        return;
    Padder padder = {graph, operation_identity(tensor->combine, TYPE_FLOAT).real};
    Expression *term = expression_rewrite(written_out(tensor->term), pad_bytes, &padder);
    Expression *total = (is_sum ? integer_sum : integer_extreme)(graph, tensor, term);
    if (!total)
        return;
    tally(is_sum ? "rewrite: sum integers" : "rewrite: compare integers");
    tensor->body = expression_replace(tensor->body, accumulator(TYPE_FLOAT), total);
    tensor->term = NULL;
    tensor->reduction = SCALAR_SHAPE;
}
