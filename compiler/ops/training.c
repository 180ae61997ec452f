/* One step of an optimiser. The inputs are the rate and the step's number, then all the tensors to train, all their
   gradients, and all of each kind of running statistic. The outputs are the same without the gradients. */
#include "ops/formulas.h"
#include "ops/shapes.h"

enum { FIRST_TRAINED = 2, MOST_ROLES = 4 };

/* The elements of one trained tensor and its companions, which a rule replaces. */
typedef struct Update {
    Node *node;
    Expression *rate, *step;
    Expression *value, *gradient, *statistics[MOST_ROLES - 2];
} Update;

static Expression *setting(const Update *update, const char *name, double otherwise) {
    return like(update->value, real_attribute(update->node, name, otherwise));
}

static Expression *required_setting(const Update *update, const char *name) {
    return like(update->value, required_attribute(update->node, name, ATTRIBUTE_REAL)->reals[0]);
}

static Expression *complement(Expression *x) { return subtract(like(x, 1), x); }

static Expression *blend(Expression *share, Expression *old, Expression *fresh) {
    return add(multiply(share, old), multiply(complement(share), fresh));
}

static void descend(Update *update, Expression *direction) {
    update->value = subtract(update->value, multiply(update->rate, direction));
}

static Expression *normalized(const Update *update, Expression *direction, Expression *squares) {
    return divide(direction, add(unary(OP_SQUARE_ROOT, squares), setting(update, "epsilon", 1e-6)));
}

static Expression *after_first_step(const Update *update, Expression *later, Expression *first) {
    return choose(less(like(update->step, 0), update->step), later, first);
}

static void adagrad(Update *update) {
    Expression *decay = multiply(update->step, setting(update, "decay_factor", 0));
    update->rate = divide(update->rate, add(decay, like(decay, 1)));
    update->statistics[0] = add(update->statistics[0], square(update->gradient));
    descend(update, normalized(update, update->gradient, update->statistics[0]));
}

static void adam(Update *update) {
    Expression *alpha = setting(update, "alpha", 0.9), *beta = setting(update, "beta", 0.999);
    Expression *correction = divide(unary(OP_SQUARE_ROOT, complement(binary(OP_POWER, beta, update->step))),
                                    complement(binary(OP_POWER, alpha, update->step)));
    Expression *rate = after_first_step(update, multiply(update->rate, correction), update->rate);
    update->rate = own_element(step_map(update->node, SCALAR_SHAPE, rate));
    update->statistics[0] = blend(alpha, update->statistics[0], update->gradient);
    update->statistics[1] = blend(beta, update->statistics[1], square(update->gradient));
    descend(update, normalized(update, update->statistics[0], update->statistics[1]));
    update->value = multiply(update->value, complement(setting(update, "norm_coefficient_post", 0)));
}

static void momentum(Update *update) {
    Expression *alpha = required_setting(update, "alpha");
    Expression *beta = after_first_step(update, required_setting(update, "beta"), like(alpha, 1));
    Expression *velocity = add(multiply(alpha, update->statistics[0]), multiply(beta, update->gradient));
    bool looks_ahead = choice_attribute(update->node, "mode", CHOICES("standard", "nesterov"));
    descend(update, looks_ahead ? add(update->gradient, multiply(alpha, velocity)) : velocity);
    update->statistics[0] = velocity;
}

static void optimise(Node *node, int roles, void (*rule)(Update *update)) {
    int count = (node->inputs.count - FIRST_TRAINED) / roles;
    if (FIRST_TRAINED + count * roles != node->inputs.count || node->outputs.count > count * (roles - 1))
        refuse("each trained tensor needs %d inputs and %d outputs", roles, roles - 1);
    Update update = {node,
                     .step = cast(computed_type(node->type), scalar_of(node, input(node, 1), "the update count"))};
    Expression **elements[MOST_ROLES] = {&update.value, &update.gradient, &update.statistics[0], &update.statistics[1]};
    for (int i = 0; i < count; i++) {
        Tuple shape = SCALAR_SHAPE;
        for (int role = 0; role < roles; role++)
            shape = broadcast_shapes(node, shape, input(node, FIRST_TRAINED + role * count + i)->shape);
        for (int role = 0; role < roles; role++)
            *elements[role] = broadcast_element(input(node, FIRST_TRAINED + role * count + i), shape);
        update.rate = cast(update.step->type, scalar_of(node, input(node, 0), "the learning rate"));
        update.gradient = add(multiply(setting(&update, "norm_coefficient", 0), update.value), update.gradient);
        rule(&update);
        for (int kind = 0; kind < roles - 1; kind++)
            set_output(node, kind * count + i,
                       graph_map(node->graph, node->type, shape, *elements[kind ? kind + 1 : 0]));
    }
}

static void build_adagrad(Node *node) { optimise(node, 3, adagrad); }
static void build_adam(Node *node) { optimise(node, 4, adam); }
static void build_momentum(Node *node) { optimise(node, 3, momentum); }

#define TRAINING "ai.onnx.preview.training"

const Operator training_operators[] = {
    {"Adagrad", 1, "riT*", REALS, build_adagrad, .outputs = ANY_COUNT, .domain = TRAINING},
    {"Adam", 1, "riT*", REALS, build_adam, .outputs = ANY_COUNT, .domain = TRAINING},
    {"Momentum", 1, "riT*", REALS, build_momentum, .outputs = ANY_COUNT, .domain = TRAINING},
    {0},
};
