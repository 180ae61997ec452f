/* One step of an RNN, a GRU and an LSTM. */
#include "ops/delegate.h"
#include "ops/formulas.h"
#include "ops/recurrent.h"

#include <math.h>

enum { GATE_ACTIVATION, CANDIDATE_ACTIVATION, HIDDEN_ACTIVATION, MOST_ACTIVATIONS };
enum { SIGMOID, TANH, AFFINE, SCALED_TANH };
enum { ALPHA, BETA, PARAMETER_COUNT };

static const char *const activation_names[] = {"Sigmoid",     "Tanh",     "Affine",    "ScaledTanh",
                                               "HardSigmoid", "Elu",      "LeakyRelu", "ThresholdedRelu",
                                               "Relu",        "Softplus", "Softsign",  NULL};
/* How many of alpha and beta each takes. */
static const int parameter_counts[G_N_ELEMENTS(activation_names)] = {0, 0, 2, 2, 2, 1, 1, 1};

typedef struct Activation {
    int kind;
    double parameters[PARAMETER_COUNT]; /* NaN where the node gives none */
} Activation;

typedef struct CellOptions {
    Activation activations[2][MOST_ACTIVATIONS];
    Expression *clip;
    bool couples_gates;
} CellOptions;

/* Only the activations that take a parameter use one up. */
static void deal_parameters(Node *node, CellOptions *options, int roles, int which) {
    const Attribute *listed = attribute(node, which == ALPHA ? "activation_alpha" : "activation_beta", ATTRIBUTE_REALS);
    int count = listed ? listed->count : 0, sides = direction_count(node);
    for (int i = 0, next = 0; i < sides * roles; i++) {
        Activation *activation = &options->activations[i / roles][i % roles];
        bool takes_one = which < parameter_counts[activation->kind] && next < count;
        activation->parameters[which] = takes_one ? listed->reals[next++] : NAN;
    }
}

static CellOptions cell_options(Node *node, int roles) {
    CellOptions options = {0};
    const Attribute *names = attribute(node, "activations", ATTRIBUTE_TEXTS);
    int count = direction_count(node) * roles;
    /* An RNN's default lists two, whatever its direction. */
    if (names && names->count != count && !(roles == 1 && names->count == 2))
        refuse("activations needs %d names", count);
    for (int i = 0; i < count; i++)
        options.activations[i / roles][i % roles].kind =
            names ? text_choice("the activation", names->texts[i], activation_names)
            : roles > 1 && i % roles == GATE_ACTIVATION ? SIGMOID
                                                        : TANH;
    deal_parameters(node, &options, roles, ALPHA);
    deal_parameters(node, &options, roles, BETA);
    if (attribute(node, "clip", ATTRIBUTE_REAL))
        options.clip = number(computed_type(node->type), real_attribute(node, "clip", 0));
    return options;
}

static Expression *activated(const Layer *layer, int role, Expression *x) {
    const Activation *activation = &((const CellOptions *)layer->cell.options)->activations[layer->side][role];
    double alpha = activation->parameters[ALPHA], beta = activation->parameters[BETA];
    if (activation->kind == TANH)
        return unary(OP_TANH, x);
    if (activation->kind == AFFINE)
        return add(multiply(x, like(x, isnan(alpha) ? 1 : alpha)), like(x, isnan(beta) ? 0 : beta));
    if (activation->kind == SCALED_TANH) {
        if (isnan(alpha) || isnan(beta))
            refuse("ScaledTanh needs activation_alpha and activation_beta");
        return multiply(like(x, alpha), unary(OP_TANH, multiply(x, like(x, beta))));
    }
    Node *inner = delegate(layer->node, activation_names[activation->kind], (TensorList){0});
    inner->type = x->type;
    if (!isnan(alpha))
        with_real(inner, "alpha", alpha);
    if (!isnan(beta))
        with_real(inner, "beta", beta);
    return inner->row->formula(inner, &x);
}

static Expression *clipped_and_activated(const Layer *layer, int role, Expression *x) {
    Expression *clip = ((const CellOptions *)layer->cell.options)->clip;
    return activated(layer, role, clip ? clamp(x, negative(clip), clip) : x);
}

static Tuple state_shape(const Layer *layer) { return TUPLE(layer->batch, layer->width); }

/* A state times the recurrent weights of `count` gates, from the gate `first` on. */
static Tensor *state_product(const Layer *layer, Tensor *state, int first, int count) {
    if (layer->cell.product)
        return layer->cell.product(layer, state, RECURRENCE);
    Tuple shape = TUPLE(layer->batch, times(layer->width, count)), at = axes_of(shape), depth = TUPLE(layer->width);
    Expression *k = reduction_axes_of(depth).at[0], *row = add(at.at[1], times(layer->width, first));
    Expression *term = multiply(load(state, TUPLE(at.at[0], k)),
                                load(input(layer->node, RECURRENCE), TUPLE(integer(layer->side), row, k)));
    return graph_reduce(layer->node->graph, term->type, shape, OP_ADD, depth, term);
}

/* The same with the input's share added. */
static Tensor *gate_sums(const Layer *layer, Expression *time, Tensor *state, int first, int count) {
    Tensor *product = state_product(layer, state, first, count);
    Tuple at = axes_of(product->shape);
    Expression *projected = load(layer->projected, TUPLE(time, at.at[0], add(at.at[1], times(layer->width, first))));
    return step_map(layer->node, product->shape, add(own_element(product), projected));
}

/* Where a gate stands among all gates, at the axes of a state. */
static Tuple gate_place(const Layer *layer, int gate) {
    Tuple at = axes_of(state_shape(layer));
    return TUPLE(at.at[0], add(at.at[1], times(layer->width, gate)));
}

static Expression *gate_parameter(const Layer *layer, int position, int gate) {
    return load(input(layer->node, position), TUPLE(integer(layer->side), gate_place(layer, gate).at[1]));
}

static TensorList only_state(const Layer *layer, Expression *value) {
    TensorList states = {0};
    PUSH(states, step_map(layer->node, state_shape(layer), value));
    return states;
}

static TensorList rnn_step(const Layer *layer, Expression *time, TensorList states) {
    Tensor *sums = gate_sums(layer, time, states.items[HIDDEN], 0, 1);
    return only_state(layer, clipped_and_activated(layer, GATE_ACTIVATION, own_element(sums)));
}

static void build_rnn(Node *node) {
    CellOptions options = cell_options(node, 1);
    build_recurrent(node, (Cell){1, 1, rnn_step, &options});
}

enum { UPDATE_GATE, RESET_GATE, CANDIDATE_GATE, GRU_GATES };

static TensorList gru_step(const Layer *layer, Expression *time, TensorList states) {
    Tensor *hidden = states.items[HIDDEN];
    bool resets_last = layer->cell.keeps_last_bias;
    Tensor *product = state_product(layer, hidden, 0, resets_last ? GRU_GATES : CANDIDATE_GATE);
    Expression *projected[GRU_GATES], *gates[CANDIDATE_GATE], *recurrent;
    for (int i = 0; i < GRU_GATES; i++)
        projected[i] = load(layer->projected, tuple_join(TUPLE(time), gate_place(layer, i)));
    for (int i = 0; i < CANDIDATE_GATE; i++)
        gates[i] =
            clipped_and_activated(layer, GATE_ACTIVATION, add(load(product, gate_place(layer, i)), projected[i]));
    if (resets_last) {
        recurrent = load(product, gate_place(layer, CANDIDATE_GATE));
        if (input(layer->node, BIAS))
            recurrent = add(recurrent, gate_parameter(layer, BIAS, GRU_GATES + CANDIDATE_GATE));
        recurrent = multiply(gates[RESET_GATE], recurrent);
    } else {
        Tensor *reset = step_map(layer->node, state_shape(layer), multiply(gates[RESET_GATE], own_element(hidden)));
        recurrent = own_element(state_product(layer, reset, CANDIDATE_GATE, 1));
    }
    Expression *candidate =
        clipped_and_activated(layer, CANDIDATE_ACTIVATION, add(recurrent, projected[CANDIDATE_GATE]));
    Expression *keep = gates[UPDATE_GATE];
    return only_state(layer,
                      add(multiply(subtract(like(keep, 1), keep), candidate), multiply(keep, own_element(hidden))));
}

static void build_gru(Node *node) {
    CellOptions options = cell_options(node, 2);
    build_recurrent(node, (Cell){GRU_GATES, 1, gru_step, &options, flag_attribute(node, "linear_before_reset")});
}

enum { INPUT_GATE, OUTPUT_GATE, FORGET_GATE, CELL_GATE, LSTM_GATES };

/* `cell` is what the gate's peephole sees. */
static Expression *lstm_gate(const Layer *layer, Tensor *sums, int gate, Expression *cell) {
    Expression *value = load(sums, gate_place(layer, gate));
    if (input(layer->node, PEEPHOLES) && gate != CELL_GATE)
        value = add(value, multiply(cell, gate_parameter(layer, PEEPHOLES, gate)));
    return clipped_and_activated(layer, gate == CELL_GATE ? CANDIDATE_ACTIVATION : GATE_ACTIVATION, value);
}

static TensorList lstm_step(const Layer *layer, Expression *time, TensorList states) {
    const CellOptions *options = layer->cell.options;
    Tensor *sums = gate_sums(layer, time, states.items[HIDDEN], 0, LSTM_GATES);
    Expression *cell = own_element(states.items[CELL]), *admit = lstm_gate(layer, sums, INPUT_GATE, cell);
    Expression *keep =
        options->couples_gates ? subtract(like(admit, 1), admit) : lstm_gate(layer, sums, FORGET_GATE, cell);
    Tensor *next_cell = step_map(layer->node, state_shape(layer),
                                 add(multiply(keep, cell), multiply(admit, lstm_gate(layer, sums, CELL_GATE, cell))));
    cell = own_element(next_cell);
    TensorList next = only_state(
        layer, multiply(lstm_gate(layer, sums, OUTPUT_GATE, cell), activated(layer, HIDDEN_ACTIVATION, cell)));
    PUSH(next, next_cell);
    return next;
}

void build_lstm_with(Node *node, GateProduct *product) {
    CellOptions options = cell_options(node, MOST_ACTIVATIONS);
    options.couples_gates = flag_attribute(node, "input_forget");
    build_recurrent(node, (Cell){LSTM_GATES, MOST_STATES, lstm_step, &options, .product = product});
}

static void build_lstm(Node *node) { build_lstm_with(node, NULL); }

const Operator cell_operators[] = {
    {"GRU", 1, "TTT|TiT", REALS, build_gru, .outputs = 2},
    {"LSTM", 1, "TTT|TiTTT", REALS, build_lstm, .outputs = 1 + MOST_STATES},
    {"RNN", 1, "TTT|TiT", REALS, build_rnn, .outputs = 2},
    {0},
};
