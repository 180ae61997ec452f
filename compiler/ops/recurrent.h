/* What the loop of a recurrent layer and its kinds of cell share. */
#pragma once

#include "ops/shapes.h"

enum { SEQUENCE, WEIGHTS, RECURRENCE, BIAS, LENGTHS, INITIAL_HIDDEN, INITIAL_CELL, PEEPHOLES };
enum { HIDDEN, CELL, MOST_STATES };

typedef struct Layer Layer;
/* The input or a state, times this direction's weights for all gates, which are in the input `weights`. */
typedef Tensor *GateProduct(const Layer *layer, Tensor *x, int weights);

typedef struct Cell {
    int gate_count, state_count;
    /* The states after the step at `time`. Each has the shape (batch, width). */
    TensorList (*step)(const Layer *layer, Expression *time, TensorList states);
    const void *options;
    bool keeps_last_bias; /* the step itself adds the recurrent bias of the last gate */
    GateProduct *product; /* NULL is the plain one */
} Cell;

/* One direction of a layer. */
struct Layer {
    Node *node;
    Cell cell;
    bool is_batch_first, is_reverse;
    int side; /* its place along the axis of directions */
    Expression *steps, *batch, *width;
    Tensor *projected; /* the input's share of the gates with their bias: steps, batch, gates */
    Tensor *lengths;
};

int direction_count(Node *node);
void build_recurrent(Node *node, Cell cell);
void build_lstm_with(Node *node, GateProduct *product);
