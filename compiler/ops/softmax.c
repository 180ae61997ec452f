/* Softmax and its relatives. */
#include "ops/formulas.h"
#include "ops/rows.h"

#include <math.h>

/* Before opset 13 a row was every axis from `axis` on. */
static Rows softmax_rows(Node *node) {
    Tuple shape = input(node, 0)->shape;
    bool is_old = node->opset < 13;
    int along = checked_axis(integer_attribute(node, "axis", is_old ? 1 : -1), shape.rank);
    return rows_of(node, shape, axis_range(along, is_old ? shape.rank : along + 1), true);
}

static void build_softmax(Node *node) {
    Tensor *x = input(node, 0);
    Rows rows = softmax_rows(node);
    /* With the greatest element at zero, no exponential overflows. */
    Tensor *greatest = rows_reduce(&rows, OP_MAXIMUM, load(x, rows.index));
    Expression *power = unary(OP_EXP, subtract(own_element(x), load(greatest, rows.row)));
    Tensor *powers = graph_map(node->graph, node->type, x->shape, power);
    Expression *sum = own_element(rows_reduce(&rows, OP_ADD, load(powers, rows.index)));
    if (sum->type == node->type) {
        output_map(node, x->shape, multiply(own_element(powers), per_row(&rows, reciprocal(sum))));
        return;
    }
    /* ONNX defines it by Exp, ReduceSum and Div, which each round to 16 bits. A sum too large for them is kept. */
    Expression *rounded = cast(sum->type, cast(node->type, sum));
    sum = choose(less(rounded, like(sum, INFINITY)), rounded, sum);
    output_map(node, x->shape, divide(own_element(powers), per_row(&rows, sum)));
}

/* The greatest elements are counted apart, since their ones would swallow the small terms of a confident row. */
static void build_log_softmax(Node *node) {
    Tensor *x = input(node, 0);
    Rows rows = softmax_rows(node);
    Tensor *greatest = rows_reduce(&rows, OP_MAXIMUM, load(x, rows.index));
    Expression *shifted = subtract(load(x, rows.index), own_element(greatest)), *zero = like(shifted, 0),
               *one = like(shifted, 1);
    Tensor *ties = rows_reduce(&rows, OP_ADD, choose(equal(shifted, zero), one, zero));
    Tensor *rest = rows_reduce(&rows, OP_ADD, choose(equal(shifted, zero), zero, unary(OP_EXP, shifted)));
    Expression *total = per_row(&rows, unary(OP_LOG1P, add(own_element(rest), subtract(own_element(ties), one))));
    output_map(node, x->shape, subtract(subtract(own_element(x), load(greatest, rows.row)), total));
}

static void build_hardmax(Node *node) {
    Tensor *x = input(node, 0);
    Rows rows = softmax_rows(node);
    Expression *position = flatten_index(tuple_pick(axes_of(x->shape), rows.reduced), rows.extents);
    Tensor *best = rows_find(&rows, x, OP_MAXIMUM, false);
    output_map(node, x->shape, equal(cast(TYPE_INT64, position), load(best, rows.row)));
}

const Operator softmax_operators[] = {
    {"Hardmax", 1, "T", REALS, build_hardmax},
    {"LogSoftmax", 1, "T", REALS, build_log_softmax},
    {"Softmax", 1, "T", REALS, build_softmax},
    {0},
};
