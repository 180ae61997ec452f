/* Pooling over regions of interest. Each box is cut into bins. Every bin takes as many steps as the one that needs
   most, and masks those that it does not need, so that vectors can run along the channels. */
#include "ops/filter.h"
#include "ops/window.h"

#include <math.h>

/* A bin may take this many samples more than the image has elements along an axis. */
enum { PLANE_RANK = 2, SPARE_SAMPLES = 1024 };

typedef struct Boxes {
    Node *node;
    Tensor *x, *corners;
    Tuple list;  /* the shape of a tensor with a value for each box */
    Tuple shape; /* of the result */
    double scale;
} Boxes;

static Boxes boxes_of(Node *node, Tuple bins, int columns) {
    Tensor *x = input(node, 0), *corners = input(node, 1);
    require_rank(x, "the input", FIRST_SPATIAL + PLANE_RANK, FIRST_SPATIAL + PLANE_RANK);
    require_rank(corners, "the list of regions", 2, 2);
    require_shape(node, corners, "the list of regions", TUPLE(corners->shape.at[0], integer(columns)));
    require_at_most(node, integer(1), minimum(x->shape.at[2], x->shape.at[3]), "the image is empty");
    Tuple list = TUPLE(corners->shape.at[0]);
    return (Boxes){node,
                   x,
                   corners,
                   list,
                   tuple_join(TUPLE(list.at[0], x->shape.at[1]), bins),
                   real_attribute(node, "spatial_scale", 1)};
}

/* Where the box at axis 0 starts or ends along a spatial axis. A row ends with x, y, x, y. */
static Expression *box_edge(const Boxes *boxes, int along, bool is_end) {
    Expression *column = plus(boxes->corners->shape.at[1], (is_end ? -1 : -3) - along);
    Expression *edge = load(boxes->corners, TUPLE(axes_of(boxes->list).at[0], column));
    return multiply(edge, like(edge, boxes->scale));
}

/* The batch and channel that the result's element reads. */
static Tuple plane_of(const Boxes *boxes, Expression *listed) {
    Expression *item = cast(TYPE_INDEX, listed);
    Tensor *items = graph_guarded_map(boxes->node->graph, TYPE_INDEX, boxes->list, item,
                                      lies_inside(item, boxes->x->shape.at[0]), STATUS_INDEX);
    return TUPLE(own_element(items), axes_of(boxes->shape).at[1]);
}

static Expression *greatest_count(Node *node, Tensor *counts, Expression *bound) {
    Tensor *greatest = graph_reduce(node->graph, TYPE_INT32, SCALAR_SHAPE, OP_MAXIMUM, counts->shape,
                                    cast(TYPE_INT32, load(counts, reduction_axes_of(counts->shape))));
    return graph_extent(node->graph, rectified(cast(TYPE_INDEX, own_element(greatest))), bound);
}

/* The samples along one axis. The formulas are of the box at axis 0. */
typedef struct Samples {
    Expression *start, *bin; /* where the first bin starts, and the size of each */
    Expression *count, *most;
} Samples;

static Samples samples_of(const Boxes *boxes, int along, bool is_shifted, int64_t ratio) {
    Node *node = boxes->node;
    Expression *start = box_edge(boxes, along, false), *shift = like(start, is_shifted ? 0.5 : 0);
    start = subtract(start, shift);
    Expression *size = subtract(subtract(box_edge(boxes, along, true), shift), start);
    Expression *bins = cast(size->type, boxes->shape.at[FIRST_SPATIAL + along]);
    Expression *bin = divide(is_shifted ? size : maximum(size, like(size, 1)), bins);
    Samples samples = {start, own_element(step_map(node, boxes->list, bin)), integer(ratio), integer(ratio)};
    if (!ratio) {
        Tensor *counts = step_map(node, boxes->list, rectified(whole_index(unary(OP_CEIL, samples.bin))));
        samples.count = own_element(counts);
        samples.most = greatest_count(node, counts, plus(boxes->x->shape.at[FIRST_SPATIAL + along], SPARE_SAMPLES));
    }
    return samples;
}

typedef struct Neighbour {
    Expression *position, *weight;
} Neighbour;

/* `which` is the bin, the sample in it, and 0 or 1 for the element before or after that sample. */
static Neighbour neighbour_of(const Samples *samples, Expression *extent, Tuple which) {
    Expression *bin = samples->bin, *zero = like(bin, 0), *one = like(bin, 1), *end = cast(bin->type, extent);
    Expression *within = multiply(add(cast(bin->type, which.at[1]), like(bin, 0.5)), bin);
    Expression *place = add(add(samples->start, multiply(cast(bin->type, which.at[0]), bin)),
                            divide(within, cast(bin->type, samples->count)));
    Expression *clamped = clamp(place, zero, subtract(end, one)), *below = unary(OP_FLOOR, clamped);
    Expression *weight =
        filter_weight(FILTER_LINEAR, subtract(cast(bin->type, which.at[2]), subtract(clamped, below)), 0);
    return (Neighbour){nearest_inside(add(whole_index(below), which.at[2]), extent),
                       choose(either(less(place, negative(one)), less(end, place)), zero, weight)};
}

/* The same through tables, where their size is known to be small. */
static Neighbour listed_neighbour(const Boxes *boxes, const Samples *samples, int along, Tuple which) {
    Expression *extent = boxes->x->shape.at[FIRST_SPATIAL + along];
    if (!is_constant(samples->most))
        return neighbour_of(samples, extent, which);
    Tuple table = TUPLE(boxes->list.at[0], boxes->shape.at[FIRST_SPATIAL + along], samples->most, integer(2));
    Neighbour entry = neighbour_of(samples, extent, tuple_slice(axes_of(table), 1, table.rank));
    Tensor *positions = step_map(boxes->node, table, entry.position),
           *weights = step_map(boxes->node, table, entry.weight);
    Tuple index = tuple_join(axes_of(boxes->list), which);
    return (Neighbour){load(positions, index), load(weights, index)};
}

static void build_roi_align(Node *node) {
    Expression *height = integer(checked_size("output_height", integer_attribute(node, "output_height", 1), 1));
    Expression *width = integer(checked_size("output_width", integer_attribute(node, "output_width", 1), 1));
    Boxes boxes = boxes_of(node, TUPLE(height, width), 4);
    require_shape(node, input(node, 2), "the list of batch indices", boxes.list);
    bool is_maximum = choice_attribute(node, "mode", CHOICES("avg", "max"));
    int64_t ratio = checked_size("sampling_ratio", MAX(integer_attribute(node, "sampling_ratio", 0), 0), 0);
    const Attribute *transform = attribute(node, "coordinate_transformation_mode", ATTRIBUTE_TEXT);
    bool is_shifted =
        transform ? text_choice(transform->name, transform->texts[0], CHOICES("output_half_pixel", "half_pixel"))
                  : node->opset >= 16;

    Samples samples[PLANE_RANK];
    for (int i = 0; i < PLANE_RANK; i++)
        samples[i] = samples_of(&boxes, i, is_shifted, ratio);
    Tuple extents = TUPLE(samples[0].most, samples[1].most, integer(2), integer(2)), step = reduction_axes_of(extents);
    Tuple index = plane_of(&boxes, load(input(node, 2), axes_of(boxes.list))), at = axes_of(boxes.shape);
    Expression *weight = like(samples[0].bin, 1), *count = weight, *is_needed = boolean(true);
    for (int i = 0; i < PLANE_RANK; i++) {
        Tuple which = TUPLE(at.at[FIRST_SPATIAL + i], step.at[i], step.at[PLANE_RANK + i]);
        Neighbour neighbour = listed_neighbour(&boxes, &samples[i], i, which);
        tuple_push(&index, neighbour.position);
        weight = multiply(weight, neighbour.weight);
        count = multiply(count, cast(count->type, samples[i].count));
        is_needed = both(is_needed, less(step.at[i], samples[i].count));
    }
    /* As in ONNX's reference, the maximum is that of the weighted neighbours, and not of their sums. */
    Expression *term =
        choose(is_needed, multiply(load(boxes.x, index), weight), like(weight, is_maximum ? -INFINITY : 0));
    Expression *total = own_element(
        graph_reduce(node->graph, term->type, boxes.shape, is_maximum ? OP_MAXIMUM : OP_ADD, extents, term));
    output_map(node, boxes.shape,
               choose(equal(count, like(count, 0)), count, is_maximum ? total : divide(total, count)));
}

static Expression *rounded_away(Expression *value) {
    Expression *size = unary(OP_ABSOLUTE, value), *below = unary(OP_FLOOR, size);
    size = choose(less(subtract(size, below), like(size, 0.5)), below, unary(OP_CEIL, size));
    return choose(is_below_zero(value), negative(size), size);
}

static void build_max_roi_pool(Node *node) {
    Boxes boxes = boxes_of(node, required_sizes(node, "pooled_shape", PLANE_RANK), 5);
    Tuple at = axes_of(boxes.shape), index = plane_of(&boxes, load(boxes.corners, TUPLE(at.at[0], integer(0))));
    Tuple extents = {0};
    Expression *is_empty = boolean(false);
    for (int i = 0; i < PLANE_RANK; i++) {
        Tuple table = TUPLE(boxes.list.at[0], boxes.shape.at[FIRST_SPATIAL + i]);
        Expression *start = rounded_away(box_edge(&boxes, i, false)), *one = like(start, 1);
        Expression *size = maximum(add(subtract(rounded_away(box_edge(&boxes, i, true)), start), one), one);
        Expression *bin = divide(size, cast(one->type, table.at[1])), *which = cast(one->type, axes_of(table).at[1]);
        Expression *extent = boxes.x->shape.at[FIRST_SPATIAL + i];
        Expression *first = whole_index(add(start, unary(OP_FLOOR, multiply(which, bin))));
        Expression *end = whole_index(add(start, unary(OP_CEIL, multiply(add(which, one), bin))));
        Tensor *firsts = step_map(node, table, clamp(first, integer(0), extent));
        Tensor *counts = step_map(node, table, subtract(clamp(end, integer(0), extent), own_element(firsts)));
        tuple_push(&extents, greatest_count(node, counts, extent));

        /* The steps that a bin does not need read its last element again. */
        Tuple entry = TUPLE(at.at[0], at.at[FIRST_SPATIAL + i]);
        Expression *count = load(counts, entry), *step = minimum(reduction_axes_of(extents).at[i], plus(count, -1));
        tuple_push(&index, nearest_inside(add(load(firsts, entry), step), extent));
        is_empty = either(is_empty, less_equal(count, integer(0)));
    }
    Expression *term = load(boxes.x, index);
    Tensor *greatest = graph_reduce(node->graph, term->type, boxes.shape, OP_MAXIMUM, extents, term);
    output_map(node, boxes.shape, choose(is_empty, like(term, 0), own_element(greatest)));
}

const Operator box_operators[] = {
    {"MaxRoiPool", 1, "TT", REALS, build_max_roi_pool},
    {"RoiAlign", 10, "TTi", REALS, build_roi_align},
    {0},
};
