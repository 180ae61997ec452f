/* Support vector machines, which are linear models of their kernels' values. */
#include "ir/evaluate.h"
#include "ops/calls.h"
#include "ops/linear_models.h"
#include "ops/formulas.h"
#include "ops/product.h"
#include "ops/shapes.h"
#include "runtime/coupling.h"

#include <inttypes.h>

static const Routine couple_pairs = ROUTINE("coupling.h", onnxcc_couple_pairs);

enum { KERNEL_LINEAR, KERNEL_POLYNOMIAL, KERNEL_RADIAL, KERNEL_SIGMOID };
enum { BLOCK = 16, MOST_CLASSES = 1 << 12, HIGHEST_MULTIPLIED_DEGREE = 8 };

typedef struct Kernel {
    int kind;
    double gamma, offset, degree;
} Kernel;

static Kernel read_kernel(Node *node) {
    int kind = choice_attribute(node, "kernel_type", CHOICES("LINEAR", "POLY", "RBF", "SIGMOID"));
    const Attribute *given = attribute(node, "kernel_params", ATTRIBUTE_REALS);
    if (!given || !given->count)
        return (Kernel){kind};
    if (given->count != 3)
        refuse("kernel_params must hold gamma, coef0 and degree");
    return (Kernel){kind, given->reals[0], given->reals[1], given->reals[2]};
}

/* From a squared distance if it is radial, and otherwise from a dot product. */
static Expression *kernel_value(Kernel kernel, Expression *sum) {
    if (kernel.kind == KERNEL_RADIAL)
        return unary(OP_EXP, multiply(sum, like(sum, -kernel.gamma)));
    Expression *base = add(multiply(sum, like(sum, kernel.gamma)), like(sum, kernel.offset)), *power = like(sum, 1);
    if (kernel.kind == KERNEL_SIGMOID)
        return unary(OP_TANH, base);
    for (int degree = 0; degree <= HIGHEST_MULTIPLIED_DEGREE; degree++, power = multiply(power, base))
        if (kernel.degree == degree)
            return power;
    return binary(OP_POWER, base, like(sum, kernel.degree));
}

/* The support vectors come in runs, one for each class. Each vector has a coefficient in every row of `coefficients`,
   and `decisions[run][row]` says which decision that term belongs to. */
typedef struct Machine {
    Kernel kernel;
    int runs, rows;
    const int64_t *lengths;
    const int32_t *decisions;
    Tensor *vectors, *coefficients, *offsets;
} Machine;

static Expression *listed_index(Tensor *table, Tuple at, Expression *extent) {
    return clamp(index_from(load(table, at)), integer(0), plus(extent, -1));
}

/* A linear kernel needs no vectors: they add up to one row of weights for each decision. */
static Tensor *summed_vectors(Node *node, const Machine *machine) {
    Tuple shape = TUPLE(machine->offsets->shape.at[0], machine->vectors->shape.at[1]);
    int64_t width = shape.at[1]->value.integer, count = machine->vectors->shape.at[0]->value.integer, vector = 0;
    const float *vectors = tensor_data(machine->vectors);
    const float *coefficients = tensor_data(machine->coefficients);
    double *sums = NEW_ARRAY(double, tuple_product(shape)->value.integer);
    for (int run = 0; run < machine->runs; run++)
        for (int64_t end = vector + machine->lengths[run]; vector < end; vector++)
            for (int row = 0; row < machine->rows; row++)
                for (int64_t i = 0; i < width; i++)
                    sums[machine->decisions[run * machine->rows + row] * width + i] +=
                        (double)coefficients[row * count + vector] * (double)vectors[vector * width + i];
    return in_type(node, TYPE_FLOAT, graph_constant(node->graph, TYPE_DOUBLE, shape, sums));
}

/* Windows of vectors, each with the coefficients of one run and zeros for the others. */
typedef struct Blocks {
    Tensor *starts, *weights, *decisions;
} Blocks;

static Blocks blocks_of(Graph *graph, const Machine *machine) {
    int count = (int)machine->vectors->shape.at[0]->value.integer, size = MIN(BLOCK, count);
    const float *coefficients = tensor_data(machine->coefficients);
    LIST(int32_t) starts = {0}, decisions = {0};
    LIST(float) weights = {0};
    for (int run = 0, first = 0; run < machine->runs; run++)
        for (int end = first + (int)machine->lengths[run]; first < end; first = MIN(first + size, end)) {
            int start = MIN(first, count - size);
            PUSH(starts, start);
            for (int row = 0; row < machine->rows; row++) {
                PUSH(decisions, machine->decisions[run * machine->rows + row]);
                for (int i = start; i < start + size; i++)
                    PUSH(weights, i >= first && i < end ? coefficients[row * count + i] : 0);
            }
        }
    Tuple shape = TUPLE(integer(starts.count), integer(machine->rows), integer(size));
    Blocks blocks = {table_of(graph, TYPE_INT32, starts.count, starts.items)};
    blocks.weights = graph_constant(graph, TYPE_FLOAT, shape, weights.items);
    blocks.decisions = graph_constant(graph, TYPE_INT32, tuple_slice(shape, 0, 2), decisions.items);
    return blocks;
}

/* The terms of one class mostly share a sign, and cancel against another's. So floats sum only a block of them, and
   doubles sum the blocks. */
static Tensor *decision_values(Node *node, const Machine *machine) {
    Graph *graph = node->graph;
    if (machine->kernel.kind == KERNEL_LINEAR)
        return linear_scores(node, summed_vectors(node, machine), machine->offsets);
    Tensor *x = samples_for(node, machine->vectors);
    Tensor *sums = machine->kernel.kind == KERNEL_RADIAL
                       ? squared_distances(node, x, machine->vectors)
                       : matrix_product(node, x, swap_last_axes(node, machine->vectors));
    Tensor *kernels = step_map(node, sums->shape, kernel_value(machine->kernel, own_element(sums)));

    Blocks blocks = blocks_of(graph, machine);
    Tuple shape = tuple_join(TUPLE(x->shape.at[0]), blocks.decisions->shape), at = axes_of(shape);
    Tuple size = TUPLE(blocks.weights->shape.at[2]);
    Expression *within = reduction_axes_of(size).at[0];
    Expression *start = listed_index(blocks.starts, TUPLE(at.at[1]), plus(subtract(sums->shape.at[1], size.at[0]), 1));
    Expression *value = load(kernels, TUPLE(at.at[0], add(start, within)));
    Tensor *parts = graph_reduce(graph, TYPE_FLOAT, shape, OP_ADD, size,
                                 multiply(value, load(blocks.weights, TUPLE(at.at[1], at.at[2], within))));

    Tuple whole = TUPLE(x->shape.at[0], machine->offsets->shape.at[0]), part = reduction_axes_of(shape);
    Tensor *offsets = graph_map(graph, TYPE_DOUBLE, whole, broadcast_element(machine->offsets, whole));
    Tuple place = TUPLE(part.at[0], listed_index(blocks.decisions, tuple_slice(part, 1, 3), whole.at[1]));
    return in_type(node, TYPE_FLOAT, graph_scatter(graph, offsets, OP_ADD, shape, place, load(parts, part), NULL));
}

static Machine read_machine(Node *node, int64_t vectors, int rows, int decisions) {
    Machine machine = {read_kernel(node), .rows = rows, .offsets = required_list(node, "rho", TYPE_FLOAT)};
    machine.vectors = matrix_attribute(node, "support_vectors", checked_size("the number of vectors", vectors, 1));
    machine.coefficients = matrix_attribute(node, "coefficients", rows);
    require_shape(node, machine.coefficients, "coefficients", TUPLE(integer(rows), integer(vectors)));
    require_shape(node, machine.offsets, "rho", TUPLE(integer(decisions)));
    return machine;
}

/* Without support vectors, the coefficients are weights. */
static Tensor *plain_machine(Node *node, int64_t targets) {
    read_kernel(node);
    if (listed(node, "support_vectors", TYPE_FLOAT))
        refuse("it has support_vectors, but does not say how many");
    Tensor *offset = step_map(node, SCALAR_SHAPE, tensor_element(required_list(node, "rho", TYPE_FLOAT), 0));
    return linear_scores(node, matrix_attribute(node, "coefficients", targets), offset);
}

static void build_svm_regressor(Node *node) {
    int64_t count = integer_attribute(node, "n_supports", 0);
    Tensor *scores;
    if (count) {
        Machine machine = read_machine(node, count, 1, 1);
        machine.runs = 1;
        machine.lengths = &count;
        machine.decisions = NEW(int32_t);
        scores = decision_values(node, &machine);
    } else {
        scores = plain_machine(node, 1);
    }
    Expression *score = own_element(scores);
    if (flag_attribute(node, "one_class"))
        scores = step_map(node, scores->shape, choose(less(like(score, 0), score), like(score, 1), like(score, -1)));
    set_output(node, 0, post_transformed(node, scores, post_transform_of(node)));
}

/* For each class, the numbers of its pairs with each other class. */
static const int32_t *pair_numbers(int classes) {
    int32_t *numbers = NEW_ARRAY(int32_t, classes * (classes - 1));
    for (int first = 0, next = 0; first < classes; first++)
        for (int second = first + 1; second < classes; second++)
            numbers[first * (classes - 1) + second - 1] = numbers[second * (classes - 1) + first] = next++;
    return numbers;
}

/* A positive decision is a vote for the first class of its pair. */
static Tensor *votes_of(Node *node, const Machine *machine, Tensor *decisions) {
    Tuple shape = TUPLE(decisions->shape.at[0], integer(machine->runs)), at = axes_of(shape);
    Tuple rivals = TUPLE(integer(machine->rows));
    Expression *rival = reduction_axes_of(rivals).at[0];
    Tensor *pairs = graph_constant(node->graph, TYPE_INT32, TUPLE(shape.at[1], rivals.at[0]), machine->decisions);
    Expression *value =
        load(decisions, TUPLE(at.at[0], listed_index(pairs, TUPLE(at.at[1], rival), decisions->shape.at[1])));
    Expression *wins = binary(OP_XOR, less(like(value, 0), value), less(rival, at.at[1]));
    return graph_reduce(node->graph, TYPE_INT32, shape, OP_ADD, rivals, cast(TYPE_INT32, wins));
}

/* Platt's sigmoid gives each pair's chances, which libsvm keeps off 0 and 1. */
static Tensor *probabilities_of(Node *node, Tensor *decisions, Expression *classes) {
    Tensor *slopes = required_list(node, "prob_a", TYPE_FLOAT), *offsets = required_list(node, "prob_b", TYPE_FLOAT);
    Tuple shape = decisions->shape, sizes = TUPLE(shape.at[0], classes);
    require_shape(node, slopes, "prob_a", TUPLE(shape.at[1]));
    require_shape(node, offsets, "prob_b", TUPLE(shape.at[1]));
    Expression *scaled = multiply(own_element(decisions), broadcast_element(slopes, shape));
    Expression *chance = sigmoid(negative(add(scaled, broadcast_element(offsets, shape))));
    Tensor *chances = step_map(node, shape, clamp(chance, like(chance, 1e-7), like(chance, 1 - 1e-7)));
    return CALL(node->graph, couple_pairs, TENSORS(chances), sizes, {TYPE_FLOAT, sizes},
                {TYPE_FLOAT, TUPLE(plus(classes, 1), classes)})[0];
}

static void build_svm_classifier(Node *node) {
    Tensor *labels = class_labels(node, "classlabels_ints"), *scores;
    const Attribute *lengths = attribute(node, "vectors_per_class", ATTRIBUTE_INTEGERS);
    int classes = (int)tensor_count(labels);
    int64_t count = 0;
    for (int i = 0; lengths && i < lengths->count; i++)
        count += checked_size("an item of vectors_per_class", lengths->integers[i], 0);
    bool has_slopes = listed(node, "prob_a", TYPE_FLOAT), has_offsets = listed(node, "prob_b", TYPE_FLOAT);
    if (!count) {
        scores = plain_machine(node, classes);
        set_output(node, 0, best_labels(node, scores, labels));
    } else {
        if (lengths->count != classes || classes < 2 || classes > MOST_CLASSES)
            refuse("it needs 2 to %d labels, and an item of vectors_per_class for each", MOST_CLASSES);
        Machine machine = read_machine(node, count, classes - 1, classes * (classes - 1) / 2);
        machine.runs = classes;
        machine.lengths = lengths->integers;
        machine.decisions = pair_numbers(classes);
        scores = decision_values(node, &machine);
        set_output(node, 0, best_labels(node, votes_of(node, &machine, scores), labels));
        if (has_slopes || has_offsets)
            scores = probabilities_of(node, scores, integer(classes));
        else if (classes == 2)
            scores = both_classes(node, scores, 0);
    }
    set_output(node, 1, post_transformed(node, scores, post_transform_of(node)));
}

const Operator support_vector_operators[] = {
    {"SVMClassifier", 1, "T", FEATURES, build_svm_classifier, .outputs = 2, CLASSICAL},
    {"SVMRegressor", 1, "T", FEATURES, build_svm_regressor, CLASSICAL},
    {0},
};
