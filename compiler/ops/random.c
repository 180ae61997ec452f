/* Operators that draw random numbers. A draw is a hash (SplitMix64) of the caller's seed, the node and the position,
   so it is a formula like any other and does not depend on the order of the work. */
#include "runtime/random.h"
#include "ir/region.h"
#include "ops/calls.h"
#include "ops/formulas.h"
#include "ops/shapes.h"

static const Routine twister_mask = ROUTINE("random.h", onnxcc_twister_mask),
                     draw_classes = ROUTINE("random.h", onnxcc_draw_classes);

static Expression *word(uint64_t value) { return whole_constant(TYPE_UINT64, (int64_t)value); }

static Expression *folded(Expression *bits, int shift) {
    return binary(OP_XOR, bits, binary(OP_SHIFT_RIGHT, bits, word((uint64_t)shift)));
}

static Expression *scrambled(Expression *bits) {
    bits = multiply(folded(bits, 30), word(UINT64_C(0xbf58476d1ce4e5b9)));
    return folded(multiply(folded(bits, 27), word(UINT64_C(0x94d049bb133111eb))), 31);
}

/* Where a new stream starts. Its node's label names it, so that dropping other nodes leaves it alone. Labels repeat, as
   in a function that is called twice, so their uses are counted. */
static Expression *new_stream(Node *node) {
    Graph *graph = node->graph;
    const char *label = arena_format("streams of %s", graph->origin);
    guint uses = GPOINTER_TO_UINT(g_dataset_get_data(graph, label)) + 1;
    g_dataset_set_data(graph, label, GUINT_TO_POINTER(uses)); /* NOLINT(performance-no-int-to-ptr) */
    const Attribute *seed = attribute(node, "seed", ATTRIBUTE_REAL);
    uint64_t name = hash_mix(hash_mix(g_str_hash(label), uses), seed ? number(TYPE_FLOAT, seed->reals[0])->hash : 0);
    return own_element(step_map(node, SCALAR_SHAPE, scrambled(add(scrambled(graph_seed(graph)), word(name)))));
}

/* A draw from [0, 1) at axes_of(shape). It has no more bits than the type holds, so it never rounds up to 1. */
static Expression *uniform(Node *node, Type type, Tuple shape) {
    int bits = type == TYPE_DOUBLE ? 53 : type == TYPE_FLOAT16 ? 11 : type == TYPE_BFLOAT16 ? 8 : 24;
    Expression *position = cast(TYPE_UINT64, flatten_index(axes_of(shape), shape));
    Expression *drawn = scrambled(add(new_stream(node), multiply(position, word(UINT64_C(0x9e3779b97f4a7c15)))));
    drawn = cast(computed_type(type), binary(OP_SHIFT_RIGHT, drawn, word((uint64_t)(64 - bits))));
    return multiply(drawn, like(drawn, ldexp(1, -bits)));
}

static Type result_type(Node *node, Type otherwise, unsigned allowed) {
    const Attribute *given = attribute(node, "dtype", ATTRIBUTE_INTEGER);
    Type type = given ? element_type(given->integers[0], "the result") : otherwise;
    if (!(allowed >> type & 1))
        refuse("it cannot draw values of the type %s; set dtype to another", type_info[type].name);
    return type;
}

/* What a node draws: like its input, or else as its attributes say. */
static Room drawn_room(Node *node) {
    Tensor *model = input(node, 0);
    if (!model)
        required_attribute(node, "shape", ATTRIBUTE_INTEGERS);
    Type type = result_type(node, model ? model->type : TYPE_FLOAT, REALS);
    return (Room){type, model ? model->shape : shape_argument(node, "shape", 0)};
}

static void output_scaled(Node *node, Room room, Expression *drawn, double scale, double offset) {
    set_output(
        node, 0,
        graph_map(node->graph, room.type, room.shape, add(multiply(drawn, like(drawn, scale)), like(drawn, offset))));
}

static void build_uniform(Node *node) {
    Room room = drawn_room(node);
    double low = real_attribute(node, "low", 0), high = real_attribute(node, "high", 1);
    output_scaled(node, room, uniform(node, room.type, room.shape), high - low, low);
}

/* Box and Muller's method. */
static void build_normal(Node *node) {
    Room room = drawn_room(node);
    Expression *radius = uniform(node, computed_type(room.type), room.shape);
    Expression *turn = uniform(node, computed_type(room.type), room.shape);
    radius = unary(OP_SQUARE_ROOT, multiply(unary(OP_LOG, subtract(like(radius, 1), radius)), like(radius, -2)));
    Expression *drawn = multiply(radius, unary(OP_COS, multiply(turn, like(turn, 2 * G_PI))));
    double scale = real_attribute(node, "scale", 1);
    output_scaled(node, room, drawn, scale, real_attribute(node, "mean", 0));
}

static void build_bernoulli(Node *node) {
    Tensor *chances = input(node, 0);
    Type type = result_type(node, chances->type, NUMBERS | BOOLS);
    Expression *drawn = uniform(node, computed_type(chances->type), chances->shape);
    set_output(node, 0, graph_map(node->graph, type, chances->shape, less(drawn, own_element(chances))));
}

static void build_multinomial(Node *node) {
    Graph *graph = node->graph;
    Tensor *logits = input(node, 0);
    require_rank(logits, "the input", 2, 2);
    Tuple rows = TUPLE(logits->shape.at[0]), classes = TUPLE(logits->shape.at[1]);
    require_at_most(node, integer(1), classes.at[0], "there is no class to draw");
    Type type = result_type(node, TYPE_INT32, INDICES);
    Tuple shape = TUPLE(rows.at[0], integer(checked_size("sample_size", integer_attribute(node, "sample_size", 1), 0)));
    Tensor *greatest = graph_reduce(graph, computed_type(logits->type), rows, OP_MAXIMUM, classes,
                                    load(logits, tuple_join(axes_of(rows), reduction_axes_of(classes))));
    Expression *weight = unary(OP_EXP, subtract(own_element(logits), load(greatest, axes_of(rows))));
    Tensor *sums = graph_scan(graph, TYPE_DOUBLE, logits->shape, OP_ADD, 1, weight);
    Tensor *draws = step_map(node, shape, uniform(node, TYPE_DOUBLE, shape));
    Tensor *drawn = CALL(graph, draw_classes, TENSORS(sums, draws), TUPLE(rows.at[0], classes.at[0], shape.at[1]),
                         {TYPE_INDEX, shape})[0];
    set_output(node, 0, graph_map(graph, type, shape, own_element(drawn)));
}

typedef struct Dropout {
    Node *node;
    Expression *ratio;
    const Attribute *seed;
} Dropout;

static Tensor *kept_elements(const Dropout *dropout, Tuple shape) {
    Node *node = dropout->node;
    if (!dropout->seed)
        return step_map(node, shape, less_equal(dropout->ratio, uniform(node, dropout->ratio->type, shape)));
    Tensor *seed = graph_map(node->graph, TYPE_UINT32, SCALAR_SHAPE, word((uint64_t)dropout->seed->integers[0]));
    Tensor *ratio = graph_map(node->graph, TYPE_DOUBLE, SCALAR_SHAPE, dropout->ratio);
    return CALL(node->graph, twister_mask, TENSORS(seed, ratio), TUPLE(tuple_product(shape)), {TYPE_BOOL, shape},
                {TYPE_UINT32, TUPLE(integer(ONNXCC_TWISTER_WORDS))})[0];
}

/* The output and the mask. */
static TensorList dropout_branch(Graph *graph, bool is_training, void *context) {
    const Dropout *dropout = context;
    Tensor *x = input(dropout->node, 0), *mask = graph_map(graph, TYPE_BOOL, x->shape, boolean(true));
    if (is_training) {
        Expression *ratio = dropout->ratio, *value = own_element(x);
        graph_require(graph, both(less_equal(like(ratio, 0), ratio), less(ratio, like(ratio, 1))), STATUS_SHAPE,
                      "the ratio must be at least 0 and below 1");
        mask = kept_elements(dropout, x->shape);
        Expression *scale = cast(value->type, reciprocal(subtract(like(ratio, 1), ratio)));
        x = graph_map(graph, x->type, x->shape, multiply(multiply(cast(value->type, own_element(mask)), value), scale));
    }
    TensorList results = {0};
    PUSH(results, x);
    PUSH(results, mask);
    return results;
}

static void build_dropout(Node *node) {
    Tensor *ratio = input(node, 1), *mode = input(node, 2);
    Dropout dropout = {node, number(TYPE_FLOAT, real_attribute(node, "ratio", 0.5)),
                       attribute(node, "seed", ATTRIBUTE_INTEGER)};
    /* Converters left is_test out of models for inference, and runtimes read them so. */
    bool is_test = integer_attribute(node, "is_test", 1) != 0;
    Expression *is_training = mode ? scalar_of(node, mode, "training_mode") : boolean(node->opset < 7 && !is_test);
    if (ratio && !type_is_real(ratio->type))
        refuse("the ratio must be a float, but has the type %s", type_info[ratio->type].name);
    if (ratio && !is_false(is_training))
        dropout.ratio = scalar_of(node, ratio, "ratio");
    TensorList results =
        graph_if(node->graph, is_value(dropout.ratio, 0) ? boolean(false) : is_training, dropout_branch, &dropout);
    Tensor *mask = results.items[1];
    set_output(node, 0, results.items[0]);
    set_output(node, 1,
               graph_map(node->graph, node->opset < 10 ? node->type : TYPE_BOOL, mask->shape, own_element(mask)));
}

const Operator random_operators[] = {
    {"Bernoulli", 15, "T", REALS, build_bernoulli},
    {"Dropout", 1, "T", REALS, build_dropout, .outputs = 2, .until = 11},
    {"Dropout", 12, "T|ab", REALS | SMALL_REALS, build_dropout, .outputs = 2},
    {"Multinomial", 7, "T", REALS, build_multinomial},
    {"RandomNormal", 1, "", 0, build_normal},
    {"RandomNormalLike", 1, "T", ALL_TYPES, build_normal},
    {"RandomUniform", 1, "", 0, build_uniform},
    {"RandomUniformLike", 1, "T", ALL_TYPES, build_uniform},
    {0},
};
