#include "base/tally.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

void split_reduction(Tensor *tensor, int split, Expression *length) {
    Tuple extents = tuple_with(tensor->reduction, split, floor_divide(tensor->reduction.at[split], length));
    tuple_push(&extents, length);
    Tuple index = reduction_axes_of(extents);
    index.at[split] = add(multiply(index.at[split], length), index.at[index.rank - 1]);
    tensor->term = expression_at(tensor->term, SCALAR_SHAPE, index);
    tensor->reduction = extents;
}

/* Splits an axis that the data's position divides, as after a Flatten, so that the division goes away. */
static bool split_an_axis(Tensor *tensor) {
    Expression *access = main_load(tensor->term);
    if (!access || tensor->reduction.rank == MAXIMUM_RANK)
        return false;
    ExpressionList parts = expression_parts(stored_position(access));
    FOR_EACH (Expression, part, parts) {
        if (part->operation != OP_FLOOR_DIVIDE && part->operation != OP_MODULO)
            continue;
        Tuple axes = reduction_axes_of(tensor->reduction), extents = tensor->reduction;
        int split = pointer_position(axes.at, axes.rank, part->operands[0]);
        Expression *size = part->operands[1];
        if (split < 0 || size->axes || !is_value(modulo(extents.at[split], size), 0) || size->minimum < 1)
            continue;
        tally("rewrite: split a reduction axis");
        split_reduction(tensor, split, size);
        return true;
    }
    return false;
}

static void sort_axes(Tensor *tensor, const Target *target) {
    Expression *access = main_load(tensor->term);
    if (!access)
        return;
    Expression *position = stored_position(access);
    Tuple axes = reduction_axes_of(tensor->reduction), extents = axes, index = axes;
    int64_t steps[MAXIMUM_RANK];
    for (int i = 0; i < axes.rank; i++)
        steps[i] = is_constant(axes.at[i]) ? INT64_MAX : typical_step(position, axes.at[i]);
    /* With one vector of columns, each element that is loaded gets one multiplication. If the taps along a row come
       last, a tile uses it for each of them instead. */
    int64_t columns = is_contraction(tensor) ? columns_per_element(tensor) : 1;
    int sliding = columns > 1 && tensor->term->type == TYPE_FLOAT && columns <= target->variants[0]->lanes
                      ? sliding_taps(tensor)
                      : -1;
    if (sliding >= 0 && tensor->reduction.at[sliding]->maximum <= LONGEST_UNROLLED)
        steps[sliding] = -1;
    for (int i = 0; i < axes.rank; i++) {
        int place = 0;
        for (int j = 0; j < axes.rank; j++)
            place += steps[j] > steps[i] || (steps[j] == steps[i] && j < i);
        extents.at[place] = tensor->reduction.at[i];
        index.at[i] = axis(FIRST_REDUCTION_AXIS + place, tensor->reduction.at[i]);
    }
    tensor->term = expression_at(tensor->term, SCALAR_SHAPE, index);
    tensor->reduction = extents;
}

void order_reductions(Graph *graph, const Target *target) {

    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all) {
        if (tensor->is_constant || !is_reduction(tensor))
            continue;
        while (split_an_axis(tensor))
            continue;
        sort_axes(tensor, target);
    }
}
