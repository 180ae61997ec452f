/* Recurrent layers: the input's share of every step is one product, and only the state's share is in the loop. */
#include "ops/recurrent.h"

#include "ir/region.h"
#include "ops/views.h"

typedef enum Direction { FORWARD, REVERSE, BIDIRECTIONAL } Direction;

static Direction direction_of(Node *node) {
    /* The first GRU spells its default so, and tools that fill in defaults copy that. */
    const Attribute *given = attribute(node, "direction", ATTRIBUTE_TEXT);
    if (given && g_str_equal(given->texts[0], "foward"))
        return FORWARD;
    return choice_attribute(node, "direction", CHOICES("forward", "reverse", "bidirectional"));
}

int direction_count(Node *node) { return direction_of(node) == BIDIRECTIONAL ? 2 : 1; }

/* The layout swaps the first two axes of the input and of the states. */
static Tuple laid_out(const Layer *layer, Expression *first, Expression *batch, Expression *last) {
    return layer->is_batch_first ? TUPLE(batch, first, last) : TUPLE(first, batch, last);
}

static Tensor *joined_bias(const Layer *layer, Expression *gates) {
    Tensor *bias = input(layer->node, BIAS);
    Expression *side = integer(layer->side), *gate = axes_of(TUPLE(gates)).at[0];
    Expression *own = load(bias, TUPLE(side, gate)), *sum = add(own, load(bias, TUPLE(side, add(gate, gates))));
    if (layer->cell.keeps_last_bias)
        sum = choose(less(gate, subtract(gates, layer->width)), sum, own);
    return step_map(layer->node, TUPLE(gates), sum);
}

static Tensor *input_product(const Layer *layer) {
    if (layer->cell.product)
        return layer->cell.product(layer, input(layer->node, SEQUENCE), WEIGHTS);
    Node *node = layer->node;
    Expression *gates = times(layer->width, layer->cell.gate_count);
    Tuple shape = TUPLE(layer->steps, layer->batch, gates), at = axes_of(shape);
    Tuple depth = TUPLE(input(node, WEIGHTS)->shape.at[2]);
    Expression *k = reduction_axes_of(depth).at[0];
    Expression *term = multiply(load(input(node, SEQUENCE), laid_out(layer, at.at[0], at.at[1], k)),
                                load(input(node, WEIGHTS), TUPLE(integer(layer->side), at.at[2], k)));
    return graph_reduce(node->graph, term->type, shape, OP_ADD, depth, term);
}

static Tensor *project_input(const Layer *layer) {
    Tensor *product = input_product(layer);
    if (!input(layer->node, BIAS))
        return product;
    Expression *bias = load(joined_bias(layer, product->shape.at[2]), TUPLE(axes_of(product->shape).at[2]));
    return step_map(layer->node, product->shape, add(own_element(product), bias));
}

static Expression *time_of(const Layer *layer, Expression *step) {
    return layer->is_reverse ? subtract(plus(layer->steps, -1), step) : step;
}

/* Past the end of a sequence, `otherwise` takes the value's place. */
static Expression *while_running(const Layer *layer, Expression *time, Expression *row, Expression *value,
                                 Expression *otherwise) {
    return layer->lengths ? choose(less(time, load(layer->lengths, TUPLE(row))), value, otherwise) : value;
}

static LoopStep build_step(Graph *graph G_GNUC_UNUSED, Expression *iteration, TensorList states, void *context) {
    const Layer *layer = context;
    Tuple shape = TUPLE(layer->batch, layer->width), at = axes_of(shape);
    Expression *time = time_of(layer, iteration);
    TensorList next = layer->cell.step(layer, time, states);
    LoopStep step = {0};
    for (int i = 0; i < states.count; i++) {
        Expression *value = while_running(layer, time, at.at[0], load(next.items[i], at), load(states.items[i], at));
        PUSH(step.carried, step_map(layer->node, shape, value));
        if (i == HIDDEN && wants(layer->node, 0))
            PUSH(step.collected, step.carried.items[i]);
    }
    return step;
}

/* Returns the last states, then the hidden state of every step if that is wanted. */
static TensorList run_steps(Layer *layer) {
    Node *node = layer->node;
    Tuple shape = TUPLE(layer->batch, layer->width), at = axes_of(shape);
    TensorList states = {0};
    for (int i = 0; i < layer->cell.state_count; i++) {
        Tensor *initial = input(node, INITIAL_HIDDEN + i);
        PUSH(states, step_map(node, shape,
                              initial ? load(initial, laid_out(layer, integer(layer->side), at.at[0], at.at[1]))
                                      : number(computed_type(node->type), 0)));
    }
    if (!is_value(layer->steps, 1))
        return graph_loop(node->graph, layer->steps, boolean(true), states, build_step, layer);
    states = build_step(node->graph, integer(0), states, layer).carried;
    PUSH(states, insert_axes(node, states.items[HIDDEN], 1));
    return states;
}

/* One direction's part of output `position`, with an extent of 1 on the axis of directions. As in ONNX Runtime, a
   sequence of length 0 leaves zeros in the last states too. */
static Tensor *output_part(const Layer *layer, TensorList results, int position) {
    int batch_axis = layer->is_batch_first ? 0 : position ? 1 : 2;
    Tuple others = position ? TUPLE(integer(1), layer->width) : TUPLE(layer->steps, integer(1), layer->width);
    Tuple shape = tuple_merge(1U << batch_axis, TUPLE(layer->batch), others), at = axes_of(shape);
    Expression *row = at.at[batch_axis], *column = at.at[at.rank - 1];
    Expression *time = position ? integer(0) : at.at[layer->is_batch_first];
    Expression *value = position
                            ? load(results.items[position - 1], TUPLE(row, column))
                            : load(results.items[layer->cell.state_count], TUPLE(time_of(layer, time), row, column));
    return graph_map(layer->node->graph, layer->node->type, shape,
                     while_running(layer, time, row, value, like(value, 0)));
}

static void require_optional(Node *node, int position, const char *name, Tuple shape) {
    if (input(node, position))
        require_shape(node, input(node, position), name, shape);
}

static Layer checked_layer(Node *node, Cell cell) {
    Tensor *x = input(node, SEQUENCE);
    require_rank(x, "the input", 3, 3);
    require_rank(input(node, RECURRENCE), "R", 3, 3);
    ignore_attribute(node, "output_sequence");
    Layer layer = {node, cell, flag_attribute(node, "layout")};
    layer.steps = x->shape.at[layer.is_batch_first];
    layer.batch = x->shape.at[!layer.is_batch_first];
    layer.width = input(node, RECURRENCE)->shape.at[2];
    if (attribute(node, "hidden_size", ATTRIBUTE_INTEGER))
        layer.width = integer(checked_size("hidden_size", required_integer(node, "hidden_size"), 1));

    Expression *directions = integer(direction_count(node)), *gates = times(layer.width, cell.gate_count);
    require_optional(node, WEIGHTS, "W", TUPLE(directions, gates, x->shape.at[2]));
    require_optional(node, RECURRENCE, "R", TUPLE(directions, gates, layer.width));
    require_optional(node, BIAS, "B", TUPLE(directions, times(gates, 2)));
    require_optional(node, INITIAL_HIDDEN, "initial_h", laid_out(&layer, directions, layer.batch, layer.width));
    require_optional(node, INITIAL_CELL, "initial_c", laid_out(&layer, directions, layer.batch, layer.width));
    require_optional(node, PEEPHOLES, "P", TUPLE(directions, subtract(gates, layer.width)));
    if (input(node, LENGTHS))
        layer.lengths = checked_lengths(node, input(node, LENGTHS), layer.batch, layer.steps);
    return layer;
}

void build_recurrent(Node *node, Cell cell) {
    Layer layer = checked_layer(node, cell);
    TensorList parts[1 + MOST_STATES] = {0};
    for (layer.side = 0; layer.side < direction_count(node); layer.side++) {
        layer.is_reverse = direction_of(node) == REVERSE || layer.side == 1;
        layer.projected = project_input(&layer);
        TensorList results = run_steps(&layer);
        for (int i = 0; i <= MOST_STATES; i++)
            if (wants(node, i))
                PUSH(parts[i], output_part(&layer, results, i));
    }
    for (int i = 0; i <= MOST_STATES; i++)
        if (wants(node, i))
            set_output(node, i, graph_concat(node->graph, parts[i], layer.is_batch_first + (i == 0)));
}
