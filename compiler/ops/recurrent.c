/* Recurrent layers: the input's share of every step is one product, and only the state's share is in the loop. */
#include "ir/region.h"
#include "ops/formulas.h"
#include "ops/shapes.h"

enum { X, WEIGHTS, RECURRENCE, BIAS, LENGTHS, INITIAL_HIDDEN, INITIAL_CELL, PEEPHOLES };
enum { INPUT_GATE, OUTPUT_GATE, FORGET_GATE, CELL_GATE, GATE_COUNT };
enum { HIDDEN, CELL, STATE_COUNT };
enum { GATE_ACTIVATION, CELL_ACTIVATION, HIDDEN_ACTIVATION, ACTIVATION_COUNT };
typedef enum Direction { FORWARD, REVERSE, BIDIRECTIONAL } Direction;

/* One direction of a layer. */
typedef struct Layer {
    Node *node;
    bool is_batch_first, is_reverse, couples_gates;
    int side; /* its place along the axis of directions */
    Expression *steps, *batch, *width, *clip;
    const Attribute *activations;
    Tensor *projected; /* steps, batch, gates */
    Tensor *lengths;
} Layer;

/* The layout swaps the first two axes of the input and of the states. */
static Tuple laid_out(const Layer *layer, Expression *first, Expression *batch, Expression *last) {
    return layer->is_batch_first ? TUPLE(batch, first, last) : TUPLE(first, batch, last);
}

static Expression *activated(const Layer *layer, int role, Expression *value) {
    enum { SIGMOID, TANH, RELU };
    int choice = role == GATE_ACTIVATION ? SIGMOID : TANH;
    if (layer->activations)
        choice = text_choice("the activation", layer->activations->texts[layer->side * ACTIVATION_COUNT + role],
                             CHOICES("Sigmoid", "Tanh", "Relu"));
    return choice == SIGMOID ? sigmoid(value) : choice == TANH ? unary(OP_TANH, value) : rectified(value);
}

static Tensor *project_input(const Layer *layer) {
    Node *node = layer->node;
    Expression *side = integer(layer->side), *gates = times(layer->width, GATE_COUNT);
    Tuple shape = TUPLE(layer->steps, layer->batch, gates), at = axes_of(shape);
    Tuple depth = TUPLE(input(node, WEIGHTS)->shape.at[2]);
    Expression *k = reduction_axes_of(depth).at[0];
    Expression *term = multiply(load(input(node, X), laid_out(layer, at.at[0], at.at[1], k)),
                                load(input(node, WEIGHTS), TUPLE(side, at.at[2], k)));
    Tensor *product = graph_reduce(node->graph, term->type, shape, OP_ADD, depth, term), *bias = input(node, BIAS);
    if (!bias)
        return product;
    Expression *gate = axes_of(TUPLE(gates)).at[0];
    bias = step_map(node, TUPLE(gates), add(load(bias, TUPLE(side, gate)), load(bias, TUPLE(side, add(gate, gates)))));
    return step_map(node, shape, add(own_element(product), load(bias, TUPLE(at.at[2]))));
}

static Tensor *gate_sums(const Layer *layer, Expression *time, Tensor *hidden) {
    Tuple shape = TUPLE(layer->batch, times(layer->width, GATE_COUNT)), at = axes_of(shape),
          depth = TUPLE(layer->width);
    Expression *k = reduction_axes_of(depth).at[0];
    Expression *term = multiply(load(hidden, TUPLE(at.at[0], k)),
                                load(input(layer->node, RECURRENCE), TUPLE(integer(layer->side), at.at[1], k)));
    Tensor *product = graph_reduce(layer->node->graph, term->type, shape, OP_ADD, depth, term);
    return step_map(layer->node, shape, add(own_element(product), load(layer->projected, tuple_join(TUPLE(time), at))));
}

/* A gate's value at the axes of a state. `cell` is what its peephole sees. */
static Expression *gate_value(const Layer *layer, Tensor *sums, int gate, Expression *cell) {
    Tuple at = axes_of(TUPLE(layer->batch, layer->width));
    Expression *place = add(times(layer->width, gate), at.at[1]), *value = load(sums, TUPLE(at.at[0], place));
    Tensor *peepholes = input(layer->node, PEEPHOLES);
    if (peepholes && gate != CELL_GATE)
        value = add(value, multiply(cell, load(peepholes, TUPLE(integer(layer->side), place))));
    if (layer->clip)
        value = clamp(value, negative(layer->clip), layer->clip);
    return activated(layer, gate == CELL_GATE ? CELL_ACTIVATION : GATE_ACTIVATION, value);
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
    Expression *time = time_of(layer, iteration), *cell = load(states.items[CELL], at);
    Tensor *sums = gate_sums(layer, time, states.items[HIDDEN]);
    Expression *admit = gate_value(layer, sums, INPUT_GATE, cell);
    Expression *keep =
        layer->couples_gates ? subtract(like(admit, 1), admit) : gate_value(layer, sums, FORGET_GATE, cell);
    Expression *value = add(multiply(keep, cell), multiply(admit, gate_value(layer, sums, CELL_GATE, cell)));
    Tensor *next_cell = step_map(layer->node, shape, while_running(layer, time, at.at[0], value, cell));
    cell = own_element(next_cell);
    value = multiply(gate_value(layer, sums, OUTPUT_GATE, cell), activated(layer, HIDDEN_ACTIVATION, cell));
    value = while_running(layer, time, at.at[0], value, load(states.items[HIDDEN], at));

    LoopStep step = {0};
    PUSH(step.carried, step_map(layer->node, shape, value));
    PUSH(step.carried, next_cell);
    if (wants(layer->node, 0))
        PUSH(step.collected, step.carried.items[HIDDEN]);
    return step;
}

/* Returns the last states, then the hidden state of every step if that is wanted. */
static TensorList run_steps(Layer *layer) {
    Node *node = layer->node;
    Tuple shape = TUPLE(layer->batch, layer->width), at = axes_of(shape);
    TensorList states = {0};
    for (int i = 0; i < STATE_COUNT; i++) {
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

/* One direction's part of output `position`, with an extent of 1 on the axis of directions. */
static Tensor *output_part(const Layer *layer, TensorList results, int position) {
    Node *node = layer->node;
    int batch_axis = layer->is_batch_first ? 0 : position ? 1 : 2;
    Tuple others = position ? TUPLE(integer(1), layer->width) : TUPLE(layer->steps, integer(1), layer->width);
    Tuple shape = tuple_merge(1U << batch_axis, TUPLE(layer->batch), others), at = axes_of(shape);
    Expression *row = at.at[batch_axis], *column = at.at[at.rank - 1];
    if (position)
        return graph_map(node->graph, node->type, shape, load(results.items[position - 1], TUPLE(row, column)));
    Expression *time = at.at[layer->is_batch_first];
    Expression *value = load(results.items[STATE_COUNT], TUPLE(time_of(layer, time), row, column));
    return graph_map(node->graph, node->type, shape, while_running(layer, time, row, value, like(value, 0)));
}

static void require_optional(Node *node, int position, const char *name, Tuple shape) {
    if (input(node, position))
        require_shape(node, input(node, position), name, shape);
}

static Layer checked_layer(Node *node, int sides) {
    Tensor *x = input(node, X), *lengths = input(node, LENGTHS);
    require_rank(x, "the input", 3, 3);
    require_rank(input(node, RECURRENCE), "R", 3, 3);
    ignore_attribute(node, "output_sequence");
    Layer layer = {node, flag_attribute(node, "layout"), .couples_gates = flag_attribute(node, "input_forget")};
    layer.steps = x->shape.at[layer.is_batch_first];
    layer.batch = x->shape.at[!layer.is_batch_first];
    layer.width = input(node, RECURRENCE)->shape.at[2];
    if (attribute(node, "hidden_size", ATTRIBUTE_INTEGER))
        layer.width = integer(checked_size("hidden_size", required_integer(node, "hidden_size"), 1));
    if (attribute(node, "clip", ATTRIBUTE_REAL))
        layer.clip = number(computed_type(node->type), real_attribute(node, "clip", 0));
    layer.activations = attribute(node, "activations", ATTRIBUTE_TEXTS);
    if (layer.activations && layer.activations->count != sides * ACTIVATION_COUNT)
        refuse("activations needs %d names", sides * ACTIVATION_COUNT);

    Expression *directions = integer(sides), *gates = times(layer.width, GATE_COUNT);
    require_optional(node, WEIGHTS, "W", TUPLE(directions, gates, x->shape.at[2]));
    require_optional(node, RECURRENCE, "R", TUPLE(directions, gates, layer.width));
    require_optional(node, BIAS, "B", TUPLE(directions, times(gates, 2)));
    require_optional(node, LENGTHS, "sequence_lens", TUPLE(layer.batch));
    require_optional(node, INITIAL_HIDDEN, "initial_h", laid_out(&layer, directions, layer.batch, layer.width));
    require_optional(node, INITIAL_CELL, "initial_c", laid_out(&layer, directions, layer.batch, layer.width));
    require_optional(node, PEEPHOLES, "P", TUPLE(directions, times(layer.width, GATE_COUNT - 1)));
    if (lengths) {
        Expression *length = index_from(own_element(lengths));
        Expression *fits = both(less_equal(integer(0), length), less_equal(length, layer.steps));
        layer.lengths = graph_guarded_map(node->graph, TYPE_INDEX, lengths->shape, length, fits, STATUS_INDEX);
    }
    return layer;
}

static void build_lstm(Node *node) {
    Direction direction = choice_attribute(node, "direction", CHOICES("forward", "reverse", "bidirectional"));
    int sides = direction == BIDIRECTIONAL ? 2 : 1;
    Layer layer = checked_layer(node, sides);
    TensorList parts[1 + STATE_COUNT] = {0};
    for (layer.side = 0; layer.side < sides; layer.side++) {
        layer.is_reverse = direction == REVERSE || layer.side == 1;
        layer.projected = project_input(&layer);
        TensorList results = run_steps(&layer);
        for (int i = 0; i <= STATE_COUNT; i++)
            if (wants(node, i))
                PUSH(parts[i], output_part(&layer, results, i));
    }
    for (int i = 0; i <= STATE_COUNT; i++)
        if (wants(node, i))
            set_output(node, i, graph_concat(node->graph, parts[i], layer.is_batch_first + (i == 0)));
}

const Operator recurrent_operators[] = {
    {"LSTM", 1, "TTT|TiTTT", REALS, build_lstm, .outputs = 1 + STATE_COUNT},
    {0},
};
