/* A product whose operand is only scaled beforehand can take the scale somewhere cheaper: after the sum, as for
   softmax's divisor, or into its weights, as for squeeze-and-excitation's gates. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

#include <math.h>

/* How many times smaller than the operand the weights must be, since they are not packed any more. */
enum { LEAST_SAVING = 2 };

/* Whether it is e to the power of a value less its row's greatest, and so at most 1. */
static bool is_softmax_power(const Expression *data) {
    const Expression *power = is_map(data->tensor) ? data->tensor->body : NULL;
    if (!power || power->operation != OP_EXP || power->operands[0]->operation != OP_SUBTRACT)
        return false;
    const Expression *greatest = power->operands[0]->operands[1];
    return greatest->operation == OP_LOAD && is_reduction(greatest->tensor) && greatest->tensor->combine == OP_MAXIMUM;
}

/* Then the plain sum stays as far from overflow as the scaled one. */
static bool is_moderate(const Expression *data, const Expression *scale) {
    return is_constant(scale) ? fabs(scale->value.real) > 0x1p-10 && fabs(scale->value.real) < 0x1p10
                              : is_softmax_power(data);
}

/* Returns the load of a new tensor that holds the value, stored with the product's columns innermost. */
static Expression *stored_apart(Graph *graph, Tensor *product, Expression *value) {
    Tuple index = axes_among(product, value->axes), shape = extents_of(index);
    Tensor fields = {TENSOR_COMPUTE, TYPE_FLOAT, shape, product->region, product->origins, hash_mix(value->hash, 0)};
    fields.body = expression_replace_all(value, index.rank, index.at, axes_of(shape).at);
    fields.is_kept = true;
    Tensor *tensor = tensor_new(graph, fields);
    move_innermost(tensor, pointer_position(index.at, index.rank, axes_of(product->shape).at[innermost_axis(product)]));
    return load(tensor, index);
}

static double positions_of(const Tensor *product, uint32_t axes) {
    double count = 1;
    for (int i = 0; i < AXIS_COUNT; i++)
        if (axes >> i & 1)
            count *= (double)typical_value(i < FIRST_REDUCTION_AXIS ? product->shape.at[i]
                                                                    : product->reduction.at[i - FIRST_REDUCTION_AXIS]);
    return count;
}

static void move_factor(Graph *graph, const Target *target, Tensor *product, int side) {
    Expression *access = product->term->operands[side], *other = product->term->operands[!side];
    Tensor *map = access->operation == OP_LOAD ? access->tensor : NULL;
    if (!map || !is_map(map) || map->is_constant || map->is_kept || map->guard || map->users.count > 1 ||
        map->body->operation != OP_MULTIPLY || expression_contains(product->body, access))
        return;
    Expression *scaled = expression_at(map->body, load_index(access), SCALAR_SHAPE);
    for (int i = 0; i < 2 && scaled->operation == OP_MULTIPLY; i++) {
        Expression *data = scaled->operands[i], *scale = scaled->operands[!i], *sum = accumulator(TYPE_FLOAT);
        int along = innermost_axis(product);
        if (data->operation != OP_LOAD || data->axes != access->axes || data->tensor->is_constant || along < 0)
            continue;
        if (!(scale->axes >> FIRST_REDUCTION_AXIS) && is_moderate(data, scale)) {
            tally("rewrite: scale after a product");
            product->body = expression_replace(product->body, sum, multiply(sum, scale));
        } else if (target->goal == GOAL_SPEED && is_foldable(other) && !is_narrow_weight(other) &&
                   uses_axis(other, along) && !uses_axis(access, along) && scale->operation == OP_LOAD &&
                   product->shape.rank + product->reduction.rank <= MAXIMUM_RANK &&
                   LEAST_SAVING * positions_of(product, scale->axes | other->axes) <=
                       positions_of(product, data->axes)) {
            tally("rewrite: scale the weights");
            other = stored_apart(graph, product, multiply(other, scale));
        } else {
            continue;
        }
        product->term = multiply(side ? other : data, side ? data : other);
        tensor_add_origins(product, map->origins);
        return;
    }
}

void move_factors(Graph *graph, const Target *target, Tensor *product) {
    for (int side = 0; side < 2 && product->term->type == TYPE_FLOAT; side++)
        move_factor(graph, target, product, side);
}
