/* Each largest constant part of a formula becomes one tensor whose axes are the kernel's loops. In a product the
   vector axis is cut into panels, so that a tile reads its weights as a few plain streams. */
#include "base/tally.h"
#include "ir/evaluate.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "passes/passes.h"

typedef struct Packer {
    Graph *graph;
    const Target *target;
    Tensor *tensor;
} Packer;

static int64_t panel_width(const Packer *packer, int64_t extent) {
    int64_t width = panel_columns(packer->target);
    /* Plain C never reads past a column, so it needs no padding for one panel. */
    int64_t fewest = packer->target->variants[0]->lanes > 1 ? 1 : width;
    bool may_pad = packer->target->goal == GOAL_SPEED && extent > fewest;
    return extent % width == 0 || may_pad ? width : extent;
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

static Expression *pack(Expression *value, void *context) {
    const Packer *packer = context;
    const Tensor *tensor = packer->tensor;
    if (!(value->uses & USES_WEIGHTS) || value->type == TYPE_INDEX)
        return value;
    if (!is_foldable(value) || value->type == TYPE_STRING)
        return NULL;

    Tuple stored = in_stored_order(tensor, axes_of(tensor->shape)), reduced = reduction_axes_of(tensor->reduction);
    Expression *loops[AXIS_COUNT];
    int count = 0, vector = -1;
    for (int i = 0; i < stored.rank + reduced.rank; i++) {
        Expression *leaf = i < stored.rank ? stored.at[i] : reduced.at[i - stored.rank];
        if (!(value->axes & leaf->axes))
            continue;
        if (leaf->value.integer == innermost_axis(tensor) && value->axes >> FIRST_REDUCTION_AXIS)
            vector = count;
        loops[count++] = leaf;
    }
    if (count >= MAXIMUM_RANK)
        return NULL;
    Tuple extents = {0}, index = {0};
    for (int i = 0; i < count; i++) {
        tuple_push(&index, loops[i]);
        tuple_push(&extents, loops[i]->operands[0]);
    }
    if (!tuple_is_constant(extents) || !is_worth_storing(packer, value, extents))
        return NULL;

    tally(vector >= 0 ? "rewrite: pack panels" : "rewrite: pack a constant");
    Tuple source = axes_of(extents);
    if (vector >= 0) {
        Expression *extent = extents.at[vector], *width = integer(panel_width(packer, extent->value.integer));
        extents.at[vector] = ceiling_divide(extent, width);
        tuple_push(&extents, width);
        tuple_push(&index, modulo(loops[vector], width));
        index.at[vector] = floor_divide(loops[vector], width);
        /* The last panel is filled up with copies of the last column, whose results are never stored. */
        source = axes_of(extents);
        source.at[vector] = minimum(add(multiply(source.at[vector], width), source.at[count]), plus(extent, -1));
    }
    Expression *body = expression_replace_all(value, count, loops, source.at);
    Tensor *packed = graph_map(packer->graph, value->type, extents, body);
    packed = graph_constant(packer->graph, value->type, extents, tensor_data(packed));
    return cast(value->type, load(packed, index));
}

void pack_weights(Graph *graph, const Target *target) {
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all) {
        Formulas formulas = tensor_formulas(tensor);
        for (int i = 0; i < formulas.count && tensor->kind == TENSOR_COMPUTE && !tensor->is_constant; i++)
            *formulas.at[i] = expression_rewrite(*formulas.at[i], pack, &(Packer){graph, target, tensor});
    }
}
