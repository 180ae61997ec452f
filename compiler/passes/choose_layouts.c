/* Kernels run their vectors along the innermost stored axis. A product wants that to be an axis of its weights, which
   puts channels last; everything else stores its axes as its main input does, so no transposes arise in between. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

#include <stdlib.h>
#include <string.h>

/* How often a product must read each element for a transposed copy to pay. */
enum { REUSE_WORTH_A_COPY = 4 };
enum { FEWEST_GATHERED_CHANNELS = 4, FEWEST_SUMMED_CHANNELS = 16 };

/* A depthwise layer is as quick along rows that fill a vector, which spares transposing its input. */
static bool reads_long_rows(const Tensor *tensor, const Target *target) {
    Expression *access = main_load(tensor->term);
    int place = access ? innermost_axis(access->tensor) : -1;
    uint32_t axes = place < 0 ? 0 : access->operands[place]->axes & ((1u << MAXIMUM_RANK) - 1);
    Expression *leaf = axes ? axes_of(tensor->shape).at[__builtin_ctz(axes)] : NULL;
    return leaf && tensor->term->type == TYPE_FLOAT && access->axes == tensor->term->axes &&
           stride_along(access->operands[place], leaf) == integer(1) &&
           typical_value(leaf->operands[0]) >= 2 * (int64_t)target->variants[0]->lanes;
}

static void follow_weights(Tensor *tensor) {
    Expression *const *factors = tensor->term->operands;
    int side = is_foldable(factors[1]), best = -1;
    uint32_t own = factors[side]->axes & ~factors[!side]->axes & ((1u << MAXIMUM_RANK) - 1);
    uint32_t candidates = !is_foldable(factors[side]) ? 0 : own ? own : factors[side]->axes;
    for (int i = 0; i < tensor->shape.rank; i++)
        if (candidates >> i & 1)
            if (best < 0 || typical_value(tensor->shape.at[i]) >= typical_value(tensor->shape.at[best]))
                best = i;
    if (best >= 0)
        move_innermost(tensor, best);
}

/* An axis that reaches the input through a division or a table counts as the input's axis that it indexes. */
static int64_t step_along(Expression *access, Expression *leaf) {
    const Tensor *source = access->tensor;
    int64_t step = typical_step(stored_position(access), leaf);
    Expression *stride = integer(1);
    for (int i = access->count; step == 0 && i-- > 0;) {
        if (access->operands[source->order[i]]->axes & leaf->axes)
            step = typical_value(stride);
        stride = multiply(stride, source->shape.at[source->order[i]]);
    }
    return step;
}

static void follow_input(Tensor *tensor) {
    Expression *access = main_load(tensor->term ? tensor->term : tensor->body);
    if (!access)
        return;
    /* Axes that the input lacks keep their places. */
    Tuple axes = axes_of(tensor->shape);
    int places[MAXIMUM_RANK], count = 0;
    int64_t steps[MAXIMUM_RANK];
    for (int i = 0; i < axes.rank; i++)
        if ((steps[i] = step_along(access, axes.at[i])) != 0)
            places[count++] = i;
    for (int i = 1; i < count; i++)
        for (int j = i; j > 0 && steps[tensor->order[places[j]]] > steps[tensor->order[places[j - 1]]]; j--) {
            int swapped = tensor->order[places[j]];
            tensor->order[places[j]] = tensor->order[places[j - 1]];
            tensor->order[places[j - 1]] = swapped;
        }
}

static void follow_operands(Tensor *tensor) {
    const Tensor *largest = tensor->operands.items[0];
    FOR_EACH (Tensor, operand, tensor->operands)
        if (!operand->is_constant && (largest->is_constant || typical_bytes(operand) > typical_bytes(largest)))
            largest = operand;
    memcpy(tensor->order, largest->order, sizeof tensor->order);
}

/* Shrinks a new copy to what the access reads, such as the keys among queries, keys and values, and reads that. */
static Expression *load_from_part(Tensor *copy, Expression *access) {
    Tuple index = load_index(access), starts = index;
    for (int i = 0; i < index.rank; i++) {
        int64_t first = index.at[i]->minimum, last = index.at[i]->maximum;
        bool is_part = first >= 0 && last < copy->shape.at[i]->minimum && is_constant(copy->shape.at[i]);
        starts.at[i] = integer(is_part ? first : 0);
        index.at[i] = subtract(index.at[i], starts.at[i]);
        if (is_part)
            copy->shape.at[i] = integer(last - first + 1);
    }
    Tuple at = axes_of(copy->shape);
    for (int i = 0; i < at.rank; i++)
        at.at[i] = add(at.at[i], starts.at[i]);
    copy->body = expression_at(copy->body, at, SCALAR_SHAPE);
    copy->hash = hash_mix(copy->hash, copy->body->hash);
    return load(copy, index);
}

static void read_transposed(Graph *graph, Tensor *tensor, Expression *access, int innermost) {
    tally("rewrite: transpose an operand");
    Tensor *copy = transposed_copy(graph, access->tensor, innermost);
    tensor_replace(tensor, access, cast(access->type, load_from_part(copy, access)));
}

/* The place in the index that is just one of these axes, which no other place uses; or -1. */
static int channel_place(Expression *access, uint32_t axes, int64_t fewest) {
    for (int i = access->count; i-- > 0;) {
        Expression *leaf = access->operands[i];
        bool is_channel = leaf->operation == OP_AXIS && leaf->axes & axes && typical_value(leaf->operands[0]) >= fewest;
        for (int k = 0; k < access->count; k++)
            is_channel &= k == i || !(access->operands[k]->axes & leaf->axes);
        if (is_channel)
            return i;
    }
    return -1;
}

/* Planes that are read many times get a copy with the channels last. Positions that the data decides then serve a
   vector of channels, and an integer product finds the terms of its dots side by side. */
static void put_channels_last(Graph *graph, const Target *target, Tensor *tensor) {
    Expression *access = main_load(tensor->term);
    int stored = access ? innermost_axis(access->tensor) : -1, along = innermost_axis(tensor), place = -1;
    if (stored < 0 || along < 0 || target->goal != GOAL_SPEED || target->variants[0]->lanes == 1 ||
        typical_steps(tensor) < 2 * REUSE_WORTH_A_COPY * typical_count(access->tensor->shape))
        return;
    Expression *position = access->operands[stored];
    uint32_t own = (1u << MAXIMUM_RANK) - 1;
    if (position->uses & USES_DATA && position->axes & ~own && tensor->term->type == TYPE_FLOAT) {
        place = channel_place(access, own, FEWEST_GATHERED_CHANNELS);
        if (place >= 0)
            move_innermost(tensor, (int)access->operands[place]->value.integer);
    } else if (is_contraction(tensor) && tensor->term->type == TYPE_INT32 && type_is_byte(access->type) &&
               position->axes & own && !uses_axis(access, along)) {
        place = channel_place(access, ~own, FEWEST_SUMMED_CHANNELS);
    }
    if (place >= 0)
        read_transposed(graph, tensor, access, place);
}

/* Gives a product a copy of any operand that it would otherwise read across the grain. */
static void align_operands(Graph *graph, Tensor *tensor) {
    int along = innermost_axis(tensor);
    ExpressionList loads = {0};
    expression_collect(tensor->term, OP_LOAD, &loads);
    FOR_EACH (Expression, access, loads) {
        Tensor *source = access->tensor;
        if (along < 0 || source->is_constant || !uses_axis(access, along) ||
            typical_steps(tensor) < REUSE_WORTH_A_COPY * typical_count(source->shape))
            continue;
        for (int i = 0; i < access->count; i++) {
            Expression *stride = stride_along(access->operands[i], axes_of(tensor->shape).at[along]);
            if (!stride || !is_value(stride, 1) || innermost_axis(source) == i)
                continue;
            read_transposed(graph, tensor, access, i);
            break;
        }
    }
}

/* A result is row-major. A reduction that would rather not be is computed apart and copied. */
static Tensor *keep_row_major(Graph *graph, Tensor *result) {
    Tensor preferred = *result;
    for (int i = 0; i < result->shape.rank; i++)
        result->order[i] = i;
    if (!result->term || innermost_axis(&preferred) == innermost_axis(result))
        return result;
    tally("rewrite: compute a result apart");
    preferred.is_result = false;
    preferred.hash = hash_mix(result->hash, 0);
    Tensor *apart = tensor_new(graph, preferred);
    memcpy(apart->order, preferred.order, sizeof apart->order);
    result->body = cast(result->type, load(apart, axes_of(result->shape)));
    result->term = NULL;
    result->reduction = SCALAR_SHAPE;
    return apart;
}

void choose_layouts(Graph *graph, const Target *target) {

    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all) {
        if (tensor->is_constant)
            continue;
        if (is_contraction(tensor) && !reads_long_rows(tensor, target))
            follow_weights(tensor);
        else if (tensor->kind == TENSOR_COMPUTE)
            follow_input(tensor);
        else if (tensor->kind == TENSOR_CONCAT || tensor->kind == TENSOR_PAD)
            follow_operands(tensor);
        if (is_reduction(tensor))
            put_channels_last(graph, target, tensor);
        Tensor *computed = tensor->is_result ? keep_row_major(graph, tensor) : tensor;
        if (is_contraction(computed))
            move_factors(graph, target, computed);
        if (is_contraction(computed) || is_distance(computed))
            align_operands(graph, computed);
    }
}
