/* Softmax and its relatives. */
#include "ir/tensor.h"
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
        if (node->outputs.count && !node->outputs.items[0]->is_constant && !node->outputs.items[0]->addends) {
            node->outputs.items[0]->logits = x;
            node->outputs.items[0]->row_axes = rows.reduced;
        }
        return;
    }
    /* ONNX defines it by Exp, ReduceSum and Div, which each round to 16 bits. A sum too large for them is kept. */
    Expression *rounded = cast(sum->type, cast(node->type, sum));
    sum = choose(less(rounded, like(sum, INFINITY)), rounded, sum);
    output_map(node, x->shape, divide(own_element(powers), per_row(&rows, sum)));
}

static void build_log_softmax(Node *node) {
    Tensor *x = input(node, 0);
    Rows rows = softmax_rows(node);
    Expression *shifted = subtract(own_element(x), load(rows_reduce(&rows, OP_MAXIMUM, load(x, rows.index)), rows.row));
    Tensor *powers = step_map(node, x->shape, unary(OP_EXP, shifted));
    output_map(node, x->shape, subtract(shifted, per_row(&rows, rows_log_sum(&rows, load(powers, rows.index)))));
}

/* Exporters also write a LogSoftmax out, with the logarithm of a sum of exponentials. */
static void build_log(Node *node) {
    Tensor *x = input(node, 0);
    Expression *power = x->addends && is_map(x->addends) ? x->addends->body : NULL;
    while (power && power->operation == OP_CAST)
        power = power->operands[0];
    if (!power || power->operation != OP_EXP) {
        output_map(node, x->shape, unary(OP_LOG, own_element(x)));
        return;
    }
    Rows rows = rows_of(node, x->addends->shape, x->row_axes, x->shape.rank == x->addends->shape.rank);
    output_map(node, x->shape, rows_log_sum(&rows, load(x->addends, rows.index)));
}

static void build_hardmax(Node *node) {
    Tensor *x = input(node, 0);
    Rows rows = softmax_rows(node);
    Expression *position = flatten_index(tuple_pick(axes_of(x->shape), rows.reduced), rows.extents);
    Tensor *best = rows_find(&rows, x, OP_MAXIMUM, false);
    output_map(node, x->shape, equal(cast(best->type, position), load(best, rows.row)));
}

const Operator softmax_operators[] = {
    {"Hardmax", 1, "T", REALS, build_hardmax},
    {"Log", 1, "T", REALS, build_log},
    {"LogSoftmax", 1, "T", REALS, build_log_softmax},
    {"Softmax", 1, "T", REALS, build_softmax},
    {0},
};
