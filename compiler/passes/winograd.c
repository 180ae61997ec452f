/* A convolution becomes a transform of its data, one product for each point, and a transform back. The last is the
   tensor's shortcut: its own term stays, since the transforms would spread a NaN or an infinity over a whole tile. */
#include "passes/winograd.h"

#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/evaluate.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/winograd_transforms.h"

#include <math.h>
#include <string.h>

enum { FEWEST_CHANNELS = 8, COSTLIEST_EPILOGUE = 80, WIDEST_DILATION = 4096 };

static bool find_slide(const Convolution *convolution, int place, Slide *slide) {
    const Tensor *tensor = convolution->tensor;
    Expression *index = convolution->data->operands[place];
    uint32_t outer = index->axes & ((1u << MAXIMUM_RANK) - 1), inner = index->axes >> FIRST_REDUCTION_AXIS;
    if (__builtin_popcount(outer) != 1 || __builtin_popcount(inner) != 1 || convolution->weight->axes & outer)
        return false;
    for (int i = 0; i < convolution->data->count; i++)
        if (i != place && convolution->data->operands[i]->axes & index->axes)
            return false;
    *slide = (Slide){place, __builtin_ctz(outer), __builtin_ctz(inner)};
    Expression *taps = tensor->reduction.at[slide->tap];
    slide->taps = (int)MIN(taps->maximum, MOST_POINTS);
    Expression *tap = reduction_axes_of(tensor->reduction).at[slide->tap], *dilation = stride_along(index, tap);
    if (!dilation || !is_constant(dilation) || dilation->minimum < 1 || dilation->maximum > WIDEST_DILATION)
        return false;
    slide->dilation = (int)dilation->maximum;
    slide->offset = subtract(index, add(axes_of(tensor->shape).at[slide->axis], multiply(tap, dilation)));
    return is_constant(taps) && is_constant(slide->offset) && slide->axis != innermost_axis(tensor);
}

static bool find_convolution(Tensor *tensor, Convolution *convolution) {
    if (!is_contraction_of(tensor, TYPE_FLOAT) || tensor->guard || tensor->shape.rank > MAXIMUM_RANK / 2 ||
        expression_cost(tensor->body) > COSTLIEST_EPILOGUE)
        return false;
    int side = is_foldable(tensor->term->operands[1]), along = innermost_axis(tensor);
    *convolution = (Convolution){tensor, tensor->term->operands[!side], tensor->term->operands[side], -1};
    Expression *data = convolution->data;
    if (data->operation != OP_LOAD || data->tensor->is_constant || data->count > MAXIMUM_RANK / 2 ||
        tensor->reduction.rank > MAXIMUM_RANK / 2 || !is_foldable(convolution->weight) || along < 0 ||
        !uses_axis(convolution->weight, along) || is_narrow_weight(convolution->weight))
        return false;
    for (int i = 0; i < data->count; i++) {
        int place = data->tensor->order[i];
        Expression *index = data->operands[place];
        Slide slide;
        if (index->uses & (USES_DATA | USES_WEIGHTS))
            return false;
        if (find_slide(convolution, place, &slide)) {
            if (convolution->count == MOST_SLIDES)
                convolution->slides[0] = convolution->slides[--convolution->count];
            convolution->slides[convolution->count++] = slide;
        } else if (index->axes >> FIRST_REDUCTION_AXIS && !(index->axes & ~convolution->weight->axes) &&
                   index->maximum - index->minimum >= FEWEST_CHANNELS - 1) {
            convolution->channel_place = place;
        }
    }
    /* A first layer has too few channels to fill a vector, so its data is transformed along a row. */
    if (convolution->channel_place < 0 && convolution->count == MOST_SLIDES &&
        convolution->slides[MOST_SLIDES - 1].place == innermost_axis(data->tensor))
        convolution->channel_place = convolution->slides[--convolution->count].place;
    return convolution->count && convolution->channel_place >= 0;
}

/* A place that is read at an axis plus a constant keeps only that range. */
static Expression *range_start(const Expression *index) {
    bool is_shifted = index->operation == OP_ADD && is_leaf(index->operands[0]) && is_constant(index->operands[1]);
    return is_shifted && index->operands[0]->operation == OP_AXIS ? index->operands[1]
           : index->operation == OP_AXIS                          ? integer(0)
           : is_constant(index)                                   ? (Expression *)index
                                                                  : NULL;
}

Tuple transformed_extents(const Convolution *convolution) {
    Tuple extents = convolution->data->tensor->shape;
    for (int i = 0; i < extents.rank; i++) {
        Expression *index = convolution->data->operands[i], *start = range_start(index);
        if (start)
            extents.at[i] = start == index ? integer(1) : subtract(index, start)->operands[0];
    }
    for (int i = 0; i < convolution->count; i++) {
        Slide slide = convolution->slides[i];
        Expression *extent = convolution->tensor->shape.at[slide.axis];
        extents.at[slide.place] = times(ceiling_divide(extent, integer(block_span(blocks_of(slide)))), slide.dilation);
    }
    return extents;
}

static Tuple with_points(const Convolution *convolution, Tuple extents) {
    for (int i = 0; i < convolution->count; i++)
        tuple_push(&extents, integer(convolution->slides[i].points));
    return extents;
}

static void set_blocks(Tensor *tensor, int along, Blocking blocks) {
    tensor->blocks = tensor->blocks ? tensor->blocks : NEW_ARRAY(Blocking, MAXIMUM_RANK);
    tensor->blocks[along] = blocks;
}

/* The points go outermost, so that each has a plain matrix product. */
static Tensor *new_stage(Graph *graph, const Convolution *convolution, Tuple extents, const uint8_t *order,
                         int innermost) {
    const Tensor *tensor = convolution->tensor;
    Tensor fields = {TENSOR_COMPUTE, TYPE_FLOAT, with_points(convolution, extents), tensor->region, tensor->origins};
    fields.hash = hash_mix(tensor->hash, order == tensor->order);
    Tensor *stage = tensor_new(graph, fields);
    for (int i = 0; i < stage->shape.rank; i++)
        stage->order[i] = i < convolution->count ? extents.rank + i : order[i - convolution->count];
    move_innermost(stage, innermost);
    stage->plane_axes = convolution->count;
    return stage;
}

/* The transform along the slides from `first` on, at `position`. It reads `element`, where stand_ins[i] is to be
   replaced by each point of slide i. With constant positions the choices fold, and neighbours share their sums. */
static Expression *transformed(const Convolution *convolution, int first, bool is_data, Expression *element,
                               Tuple stand_ins, Tuple position) {
    if (first < 0)
        return element;
    Slide slide = convolution->slides[first];
    Expression *inner = transformed(convolution, first - 1, is_data, element, stand_ins, position);
    Expression *values[MOST_POINTS] = {0};
    for (int i = 0; i < slide.points; i++)
        values[i] = expression_replace(inner, stand_ins.at[first], integer(i));
    if (is_data)
        transform_data(slide.points, values);
    else
        transform_products(slide.points, results_of(slide), values);
    Expression *chosen = values[0];
    for (int i = 1; i < (is_data ? slide.points : results_of(slide)); i++)
        chosen = choose(less(position.at[first], integer(i)), chosen, values[i]);
    return chosen;
}

static Tuple stand_ins_of(const Convolution *convolution) {
    return reduction_axes_of(with_points(convolution, SCALAR_SHAPE));
}

/* The source, stored with its channels innermost. */
static Tensor *source_of(Graph *graph, const Convolution *convolution) {
    Tensor *source = convolution->data->tensor;
    if (innermost_axis(source) == convolution->channel_place)
        return source;
    if (source->kind != TENSOR_PAD || source->users.count > 1)
        return transposed_copy(graph, source, convolution->channel_place);
    move_innermost(source, convolution->channel_place);
    return source;
}

static Tensor *transform_source(Graph *graph, const Convolution *convolution) {
    Tensor *source = source_of(graph, convolution);
    Tensor *stage =
        new_stage(graph, convolution, transformed_extents(convolution), source->order, convolution->channel_place);
    Tuple at = axes_of(stage->shape), index = tuple_slice(at, 0, source->shape.rank);
    Tuple stand_ins = stand_ins_of(convolution);
    for (int i = 0; i < index.rank; i++)
        if (range_start(convolution->data->operands[i]))
            index.at[i] = add(index.at[i], range_start(convolution->data->operands[i]));
    for (int i = 0; i < convolution->count; i++) {
        Slide slide = convolution->slides[i];
        Expression *spacing = integer(slide.dilation), *spans = floor_divide(at.at[slide.place], spacing);
        Expression *position = multiply(add(times(spans, results_of(slide)), stand_ins.at[i]), spacing);
        position = add(position, modulo(at.at[slide.place], spacing));
        /* A last tile that overhangs reads the edge again, for results that are not stored. */
        Expression *last =
            plus(convolution->tensor->shape.at[slide.axis], (int64_t)(slide.taps - 1) * slide.dilation - 1);
        index.at[slide.place] = add(minimum(position, last), slide.offset);
        set_blocks(stage, index.rank + i, (Blocking){slide.points, 1});
    }
    stage->body = transformed(convolution, convolution->count - 1, true, load(source, index), stand_ins,
                              tuple_slice(at, index.rank, at.rank));
    return stage;
}

/* Returns NULL unless every weight is finite. `others` receives the axes that index it after the points. */
static Tensor *transform_weights(Graph *graph, const Convolution *convolution, Tuple *others) {
    const Tensor *tensor = convolution->tensor;
    Tuple axes = {0};
    uint32_t rest = convolution->weight->axes;
    for (int i = 0; i < convolution->count; i++) {
        tuple_push(&axes, reduction_axes_of(tensor->reduction).at[convolution->slides[i].tap]);
        rest &= ~axes.at[i]->axes;
    }
    *others = axes_among(tensor, rest);
    axes = tuple_join(axes, *others);
    Tuple extents = extents_of(axes);
    if (!tuple_is_constant(extents))
        return NULL;
    Expression *body = expression_replace_all(convolution->weight, axes.rank, axes.at, axes_of(extents).at);
    const float *values = tensor_data(graph_map(graph, TYPE_FLOAT, extents, body));
    for (int i = 0; i < convolution->count; i++) {
        Slide slide = convolution->slides[i];
        const float *before = values;
        values = transform_filter(slide.points, slide.taps, before, tuple_product(tuple_slice(extents, 0, i))->maximum,
                                  tuple_product(tuple_slice(extents, i + 1, extents.rank))->maximum);
        if (i)
            arena_release(before);
        extents.at[i] = integer(slide.points);
    }
    for (int64_t i = tuple_product(extents)->maximum; i-- > 0;)
        if (!isfinite(values[i]))
            return NULL;
    return graph_constant(graph, TYPE_FLOAT, extents, values);
}

static Tensor *multiply_points(Graph *graph, const Convolution *convolution, Tensor *weights, Tuple others) {
    const Tensor *tensor = convolution->tensor;
    Tuple extents = tensor->shape, reduction = tensor->reduction, index = load_index(convolution->data);
    for (int i = 0; i < index.rank; i++)
        if (range_start(index.at[i]))
            index.at[i] = subtract(index.at[i], range_start(index.at[i]));
    Tensor *data = transform_source(graph, convolution);
    for (int i = 0; i < convolution->count; i++) {
        Slide slide = convolution->slides[i];
        extents.at[slide.axis] = data->shape.at[slide.place];
        reduction.at[slide.tap] = integer(1);
        index.at[slide.place] = axes_of(extents).at[slide.axis];
    }
    Tensor *stage = new_stage(graph, convolution, extents, tensor->order, innermost_axis(tensor));
    Tuple points = tuple_slice(axes_of(stage->shape), extents.rank, stage->shape.rank);
    stage->term = multiply(load(data, tuple_join(index, points)), load(weights, tuple_join(points, others)));
    stage->reduction = reduction;
    stage->combine = OP_ADD;
    stage->body = accumulator(TYPE_FLOAT);
    return stage;
}

static void rewrite(Graph *graph, const Convolution *convolution) {
    Tensor *tensor = convolution->tensor;
    Tuple others, at = axes_of(tensor->shape), position = {0};
    Tensor *weights = transform_weights(graph, convolution, &others);
    if (!weights)
        return;
    tally(convolution->count == 1 ? "rewrite: Winograd along one axis" : "rewrite: Winograd along two axes");
    Tensor *products = multiply_points(graph, convolution, weights, others);
    for (int i = 0; i < convolution->count; i++) {
        Slide slide = convolution->slides[i];
        set_blocks(tensor, slide.axis, blocks_of(slide));
        Expression *steps = floor_divide(at.at[slide.axis], integer(slide.dilation));
        tuple_push(&position, modulo(steps, integer(results_of(slide))));
        at.at[slide.axis] = block_number(blocks_of(slide), at.at[slide.axis]);
    }
    Tuple stand_ins = stand_ins_of(convolution);
    tensor->shortcut = transformed(convolution, convolution->count - 1, false,
                                   load(products, tuple_join(at, stand_ins)), stand_ins, position);
}

void apply_winograd(Graph *graph, const Target *target) {
    /* The library's products join no group, so the transformed data would be held whole. */
    if (graph->options->uses_blas)
        return;
    TensorList all = graph_tidy(graph);
    int64_t weight_bytes = constant_bytes(all);
    FOR_EACH (Tensor, tensor, all) {
        Convolution convolution;
        if (target->goal != GOAL_SPEED || target->is_gpu || graph->spares_ram ||
            !find_convolution(tensor, &convolution))
            continue;
        plan_winograd(&convolution, target, weight_bytes > target->second_cache / 2);
        if (convolution.count)
            rewrite(graph, &convolution);
    }
}
