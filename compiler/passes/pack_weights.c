/* Each largest constant part of a formula becomes one tensor whose axes are the kernel's loops. In a product the
   vector axis is cut into panels, so that a tile reads its weights as a few plain streams. */
#include "base/tally.h"
#include "ir/evaluate.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

#include <string.h>

typedef struct Packer {
    Graph *graph;
    const Target *target;
    Tensor *tensor;
} Packer;

static Expression *panel_width(const Target *target, Expression *extent, int64_t width) {
    /* Plain C never reads past a column, so it needs no padding for one panel. */
    int64_t fewest = target->variants[0]->lanes > 1 ? 1 : width;
    bool may_pad = !is_constant(extent) || (target->goal == GOAL_SPEED && extent->maximum > fewest);
    return may_pad || extent->maximum % width == 0 ? integer(width) : extent;
}

/* Whether storing the value takes no more room than storing what it is made of. */
static bool is_worth_storing(const Packer *packer, Expression *value, Tuple extents) {
    ExpressionList loads = {0};
    expression_collect(value, OP_LOAD, &loads);
    int64_t bytes = 0;
    bool is_plain_load = value->operation == OP_LOAD && loads.count == 1;
    FOR_EACH (Expression, access, loads) {
        bool widens = packer->target->goal == GOAL_SPEED && type_is_real(access->type);
        bytes += tensor_count(access->tensor) * type_info[widens ? value->type : access->type].size;
    }
    int64_t stored = tuple_product(extents)->value.integer * type_info[value->type].size;
    /* Slices of one large tensor are read in place, unless a product walks them. */
    if (is_plain_load && stored < bytes && !(value->axes >> FIRST_REDUCTION_AXIS))
        return false;
    return stored <= bytes;
}

/* The axes that the value uses, in the order of the kernel's loops. */
static int loops_over(const Tensor *tensor, Expression *value, Expression **loops) {
    Tuple stored = in_stored_order(tensor, axes_of(tensor->shape)), reduced = reduction_axes_of(tensor->reduction);
    int count = 0;
    for (int i = 0; i < stored.rank + reduced.rank; i++) {
        Expression *leaf = i < stored.rank ? stored.at[i] : reduced.at[i - stored.rank];
        if (value->axes & leaf->axes)
            loops[count++] = leaf;
    }
    return count;
}

static Tuple extents_over(Expression *const *loops, int count) {
    Tuple extents = {0};
    for (int i = 0; i < count; i++)
        tuple_push(&extents, loops[i]->operands[0]);
    return extents;
}

Expression *stored_in_panels(Graph *graph, const Target *target, const Tensor *tensor, Expression *value,
                             int64_t panel) {
    Expression *loops[AXIS_COUNT];
    int count = loops_over(tensor, value, loops), vector = -1;
    for (int i = 0; i < count && value->axes >> FIRST_REDUCTION_AXIS; i++)
        vector = loops[i]->value.integer == innermost_axis(tensor) ? i : vector;
    /* What one dot multiplies lies together, inside the panel's column. */
    int outer = count - (tensor->has_dots && vector >= 0);
    g_assert(vector < outer);
    Tuple extents = extents_over(loops, outer), index = {outer};
    memcpy(index.at, loops, (size_t)outer * sizeof(Expression *));
    tally(vector >= 0 ? "rewrite: pack panels" : "rewrite: pack a constant");
    Tuple source = axes_of(extents);
    if (vector >= 0) {
        Expression *extent = extents.at[vector], *width = panel_width(target, extent, panel);
        extents.at[vector] = ceiling_divide(extent, width);
        tuple_push(&extents, width);
        tuple_push(&index, modulo(loops[vector], width));
        index.at[vector] = floor_divide(loops[vector], width);
        if (outer < count) {
            tuple_push(&extents, loops[outer]->operands[0]);
            tuple_push(&index, loops[outer]);
        }
        /* The last panel is filled up with copies of the last column, whose results are never stored. */
        source = axes_of(extents);
        source.at[vector] = minimum(add(multiply(source.at[vector], width), source.at[outer]), plus(extent, -1));
        source.at[outer] = source.at[source.rank - 1];
    }
    Tensor *packed = graph_map(graph, value->type, extents, expression_replace_all(value, count, loops, source.at));
    packed = is_foldable(value) && tuple_is_constant(extents)
                 ? graph_constant(graph, value->type, extents, tensor_data(packed))
                 : graph_copy(graph, packed, tensor->region);
    /* As it is, even if its elements are all the same. */
    if (outer < count)
        return expression_intern((Expression){
            .operation = OP_LOAD, .type = value->type, .count = index.rank, .operands = index.at, .tensor = packed});
    return cast(value->type, load(packed, index));
}

static Expression *pack(Expression *value, void *context) {
    const Packer *packer = context;
    if (!(value->uses & USES_WEIGHTS) || value->type == TYPE_INDEX)
        return value;
    if (!is_foldable(value) || value->type == TYPE_STRING)
        return NULL;
    Expression *loops[AXIS_COUNT];
    int count = loops_over(packer->tensor, value, loops);
    if (count >= MAXIMUM_RANK || !tuple_is_constant(extents_over(loops, count)) ||
        !is_worth_storing(packer, value, extents_over(loops, count)))
        return NULL;
    const Target *target = packer->target;
    bool has_one_column =
        packer->tensor->uses_blas || (target->core && target->variants[0]->lanes == 1 && !type_is_real(value->type));
    return stored_in_panels(packer->graph, target, packer->tensor, value, has_one_column ? 1 : panel_columns(target));
}

void pack_weights(Graph *graph, const Target *target) {
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all) {
        Formulas formulas = tensor_formulas(tensor);
        for (int i = tensor->has_dots; i < formulas.count && tensor->kind == TENSOR_COMPUTE && !tensor->is_constant;
             i++)
            *formulas.at[i] = expression_rewrite(*formulas.at[i], pack, &(Packer){graph, target, tensor});
        fuse_zero_point(tensor);
        arena_collect();
    }
}
