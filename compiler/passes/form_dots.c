/* Gives an integer product a last reduction axis along which both factors lie side by side, as many as one instruction
   multiplies. The term keeps its meaning, so a variant without such an instruction loops over that axis. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

#include <string.h>

enum { NARROWEST_DOT = 4 };

/* How many of the last reduction axes walk the data as one run, and its length. */
static int axes_in_run(const Tensor *product, Expression *position, int64_t *length) {
    Tuple axes = reduction_axes_of(product->reduction);
    int count = 0;
    for (*length = 1; count < axes.rank; count++) {
        int i = axes.rank - 1 - count;
        if (!is_constant(product->reduction.at[i]) ||
            (!is_constant(axes.at[i]) && stride_along(position, axes.at[i]) != integer(*length)))
            break;
        *length *= product->reduction.at[i]->maximum;
    }
    return count;
}

static bool fits_int8(const Expression *value) { return value->minimum >= INT8_MIN && value->maximum <= INT8_MAX; }

static void finish(Graph *graph, const Target *target, Tensor *product, Tuple extents, Expression *data,
                   Expression *weight, int64_t panel) {
    product->reduction = extents;
    product->has_dots = true;
    product->term =
        multiply(cast(TYPE_INT32, data), cast(TYPE_INT32, stored_in_panels(graph, target, product, weight, panel)));
}

/* In a depthwise layer each lane has data of its own. Its dot runs down the window, so that neighbours along a row
   share the words that are put together for it. */
static void form_down_windows(Graph *graph, const Target *target, Tensor *product, Expression *data,
                              Expression *weight) {
    Tuple extents = product->reduction;
    int down = 0;
    while (down < extents.rank && is_value(extents.at[down], 1))
        down++;
    if (down >= extents.rank - 1 || !tuple_is_constant(extents) || !is_foldable(weight) ||
        product->shape.rank + extents.rank + 2 >= MAXIMUM_RANK)
        return;
    int64_t height = extents.at[down]->maximum;
    extents.at[down] = ceiling_divide(extents.at[down], integer(STACKED_BYTES));
    tuple_push(&extents, integer(NARROWEST_DOT));
    Tuple at = reduction_axes_of(extents);
    Expression *within = at.at[at.rank - 1], *row = add(times(at.at[down], STACKED_BYTES), within);
    Expression *is_used = both(less(within, integer(STACKED_BYTES)), less(row, integer(height)));
    Tuple index = tuple_with(tuple_slice(at, 0, at.rank - 1), down, minimum(row, integer(height - 1)));
    weight = choose(is_used, cast(TYPE_INT8, expression_at(weight, SCALAR_SHAPE, index)), number(TYPE_INT8, 0));
    tally("rewrite: form dots down windows");
    product->stacks_data = true;
    finish(graph, target, product, extents, expression_at(data, SCALAR_SHAPE, index), weight, panel_columns(target));
}

/* A first layer on planes has rows of taps that are shorter than a dot. They get zeros at their end, and the data a
   wider margin where those would reach past it. */
static void lengthen_taps(Graph *graph, Tensor *product, Expression **data, Expression **weight) {
    Tensor *source = (*data)->tensor;
    int last = product->reduction.rank - 1, along = innermost_axis(source);
    Expression *taps = product->reduction.at[last], *tap = reduction_axes_of(product->reduction).at[last];
    if ((source->kind != TENSOR_PAD && source->kind != TENSOR_COMPUTE) || source->host || source->is_result ||
        source->region != product->region || source->users.count > 1 || !is_value(taps, NARROWEST_DOT - 1) ||
        along < 0 || stride_along((*data)->operands[along], tap) != integer(1) ||
        (*data)->operands[along]->axes == tap->axes)
        return;
    if (!proves_at_most(plus((*data)->operands[along], 2), source->shape.at[along])) {
        if (source->kind == TENSOR_COMPUTE) {
            Tuple none = tuple_filled(source->shape.rank, 0);
            source->host = graph_pad(graph, source, none, tuple_with(none, along, integer(1)), number(source->type, 0));
            memcpy(source->host->order, source->order, sizeof source->order);
            *data = cast(source->type, load(source->host, load_index(*data)));
        } else {
            source->shape.at[along] = plus(source->shape.at[along], 1);
        }
    }
    product->reduction.at[last] = integer(NARROWEST_DOT);
    Expression *longer = reduction_axes_of(product->reduction).at[last];
    *data = expression_replace(*data, tap, longer);
    *weight = choose(less(longer, taps), expression_replace(*weight, tap, minimum(longer, plus(taps, -1))),
                     number(TYPE_INT32, 0));
    product->term = multiply(cast(TYPE_INT32, *data), *weight);
}

static void form(Graph *graph, const Target *target, Tensor *product) {
    const Dots *dots = target->variants[0]->dots;
    Expression *value = product->term->operands[0], *weight = product->term->operands[1];
    Expression *data = value->operation == OP_CAST ? value->operands[0] : value;
    int along = innermost_axis(product);
    if (data->operation != OP_LOAD || data->tensor->is_constant || along < 0 || !fits_int8(weight) ||
        !uses_axis(weight, along) || !(weight->axes >> FIRST_REDUCTION_AXIS) ||
        (dots->takes_halves ? !type_is_byte(data->type) && data->type != TYPE_INT16 : data->type != dots->data))
        return;
    if (uses_axis(data, along) && columns_per_element(product) % panel_columns(target)) {
        if (!dots->is_across && target->goal == GOAL_SPEED &&
            stride_along(stored_position(data), axes_of(product->shape).at[along]) == integer(1))
            form_down_windows(graph, target, product, data, weight);
        return;
    }
    int64_t length, width = dots->width;
    axes_in_run(product, stored_position(data), &length);
    if (length < NARROWEST_DOT && is_foldable(weight) && (target->goal == GOAL_SPEED || target->core))
        lengthen_taps(graph, product, &data, &weight);
    int kept = product->reduction.rank - axes_in_run(product, stored_position(data), &length);
    /* A last, partial step moves back to end with the run, and has zeros for weights where it overlaps. Those make the
       weights larger. */
    while (width > NARROWEST_DOT && length % width && (length < width || length > 2 * width))
        width /= 2;
    if (length < width || product->shape.rank + kept + 2 >= MAXIMUM_RANK ||
        (length % width && target->goal == GOAL_SIZE && !target->core))
        return;
    Tuple run = tuple_slice(product->reduction, kept, product->reduction.rank);
    Tuple extents = tuple_join(tuple_slice(product->reduction, 0, kept),
                               TUPLE(integer((length + width - 1) / width), integer(width)));
    Tuple at = reduction_axes_of(extents);
    Expression *first = times(at.at[kept], width), *within = at.at[kept + 1];
    Expression *place = add(minimum(first, integer(length - width)), within);
    Expression *straight =
        expression_at(data, SCALAR_SHAPE, tuple_join(tuple_slice(at, 0, kept), unflatten_index(place, run)));
    if (straight->operation != OP_LOAD || stride_along(stored_position(straight), within) != integer(1))
        return;
    /* Weights come apart into their even and their odd bytes, so halves meet them in that order. */
    if (data->type == TYPE_INT16)
        place =
            add(subtract(place, within), add(times(modulo(within, integer(2)), 2), floor_divide(within, integer(2))));
    Tuple index = tuple_join(tuple_slice(at, 0, kept), unflatten_index(place, run));
    data = expression_at(data, SCALAR_SHAPE, index);
    weight =
        choose(less(place, first), number(TYPE_INT8, 0), cast(TYPE_INT8, expression_at(weight, SCALAR_SHAPE, index)));
    bool has_rows = typical_count(product->shape) >= 2 * (double)columns_per_element(product);
    int64_t panel = !dots->is_across ? panel_columns(target) : has_rows ? 1 : dots->columns_of_one_row;
    tally("rewrite: form dots");
    finish(graph, target, product, extents, data, weight, panel);
}

void form_dots(Graph *graph, const Target *target) {
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all)
        if (is_contraction_of(tensor, TYPE_INT32) && target->variants[0]->dots) {
            graph_work_on(graph, tensor);
            form(graph, target, tensor);
        }
    graph_work_on(graph, NULL);
}
