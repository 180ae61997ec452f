/* Resize and Upsample. Each axis is resampled in turn, through tables of positions and weights. Coordinates are worked
   out in the order and precision that ONNX Runtime and PyTorch use, since a rounding can pick another neighbour. */
#include "ir/bounds.h"
#include "ops/filter.h"
#include "ops/shapes.h"

#include <math.h>

typedef enum Transform {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL,
    TF_CROP
} Transform;

/* The last is that of the versions without nearest_mode: down when enlarging, and up when shrinking. */
typedef enum Rounding { PREFER_FLOOR, PREFER_CEIL, ROUND_DOWN, ROUND_UP, ROUND_BY_SCALE } Rounding;
typedef enum Policy { STRETCH, NOT_LARGER, NOT_SMALLER } Policy;

enum { MOST_UNROLLED_TAPS = 4, EXACT_SCALE_STEPS = 64 };

/* What happens along one axis. */
typedef struct Stretch {
    Expression *from, *to; /* extents */
    Expression *scale;
    Expression *start, *end; /* of the crop, as shares of the axis */
} Stretch;

typedef struct Resize {
    Node *node;
    Type real; /* of coordinates and weights */
    Filter filter;
    Transform transform;
    Rounding rounding;
    double slope, extrapolation;
    bool is_antialiased, excludes_outside;
    int axis_count, axes[MAXIMUM_RANK]; /* that the scales, sizes and crop refer to */
    Stretch stretches[MAXIMUM_RANK];
} Resize;

static Resize resize_of(Node *node) {
    Tuple shape = input(node, 0)->shape;
    Resize resize = {node, interpolated_type(node->type), .transform = ASYMMETRIC, .rounding = ROUND_BY_SCALE,
                     .axis_count = shape.rank};
    int mode = choice_attribute(node, "mode", CHOICES("nearest", "linear", "cubic", "bilinear"));
    resize.filter = mode > FILTER_CUBIC ? FILTER_LINEAR : (Filter)mode;
    if (resize.filter == FILTER_NEAREST)
        resize.real = TYPE_FLOAT;
    else if (!(NUMBERS >> node->type & 1))
        refuse("only the mode \"nearest\" suits the type %s", type_info[node->type].name);
    Expression *one = number(resize.real, 1);
    for (int i = 0; i < shape.rank; i++) {
        resize.axes[i] = i;
        resize.stretches[i] = (Stretch){shape.at[i], shape.at[i], one, like(one, 0), one};
    }
    return resize;
}

/* The extent times the scale, rounded down once `bias` is added. */
static Expression *scaled_extent(Node *node, Expression *extent, Expression *scale, double bias) {
    double steps = is_constant(scale) ? scale->value.real * EXACT_SCALE_STEPS : NAN;
    if (steps == floor(steps) && steps <= (double)MAXIMUM_EXTENT) {
        Expression *fine = plus(times(extent, (int64_t)steps), (int64_t)(bias * EXACT_SCALE_STEPS));
        return checked_extent(node, floor_divide(fine, integer(EXACT_SCALE_STEPS)), NULL);
    }
    Expression *product = add(multiply(cast(TYPE_FLOAT, extent), cast(TYPE_FLOAT, scale)), number(TYPE_FLOAT, bias));
    Expression *scaled = rectified(index_from(product));
    /* The minimum changes nothing, but bounds the room. */
    if (is_constant(scale) && steps <= (double)MAXIMUM_EXTENT)
        scaled = minimum(scaled, plus(times(extent, (int64_t)ceil(scale->value.real)), 1));
    return checked_extent(node, scaled, NULL);
}

static void set_scale(Resize *resize, int listed, Expression *scale, double bias) {
    Stretch *stretch = &resize->stretches[resize->axes[listed]];
    graph_require(resize->node->graph, less(like(scale, 0), scale), STATUS_SHAPE, "each scale must be positive");
    stretch->scale = cast(resize->real, scale);
    stretch->to = scaled_extent(resize->node, stretch->from, scale, bias);
}

static void read_scales(Resize *resize, Tensor *scales) {
    require_shape(resize->node, scales, "the list of scales", TUPLE(integer(resize->axis_count)));
    for (int i = 0; i < resize->axis_count; i++)
        set_scale(resize, i, load(scales, TUPLE(integer(i))), 0);
}

/* A constant wherever one extent is a multiple of the other, open or not. */
static Expression *ratio_of(Type real, Expression *to, Expression *from) {
    int64_t factor = typical_value(to) / MAX(typical_value(from), 1);
    if (factor > 0 && times(from, factor) == to)
        return number(real, (double)factor);
    return divide(cast(real, to), cast(real, from));
}

static void read_sizes(Resize *resize, Tensor *sizes, Policy policy) {
    require_shape(resize->node, sizes, "the list of sizes", TUPLE(integer(resize->axis_count)));
    Expression *shared = NULL;
    for (int i = 0; i < resize->axis_count; i++) {
        Stretch *stretch = &resize->stretches[resize->axes[i]];
        Expression *size = index_from(load(sizes, TUPLE(integer(i))));
        stretch->to = policy == STRETCH ? checked_extent(resize->node, size, NULL) : size;
        stretch->scale = ratio_of(resize->real, stretch->to, stretch->from);
        shared = !i ? stretch->scale : binary(policy == NOT_LARGER ? OP_MINIMUM : OP_MAXIMUM, shared, stretch->scale);
        graph_require(resize->node->graph, either(less(integer(0), stretch->from), equal(size, integer(0))),
                      STATUS_SHAPE, "an empty axis cannot be enlarged");
    }
    for (int i = 0; policy != STRETCH && i < resize->axis_count; i++)
        set_scale(resize, i, shared, 0.5);
}

static void read_crop(Resize *resize, Tensor *crop) {
    require_shape(resize->node, crop, "roi", TUPLE(times(integer(resize->axis_count), 2)));
    for (int i = 0; i < resize->axis_count; i++) {
        Stretch *stretch = &resize->stretches[resize->axes[i]];
        stretch->start = cast(resize->real, load(crop, TUPLE(integer(i))));
        stretch->end = cast(resize->real, load(crop, TUPLE(integer(resize->axis_count + i))));
    }
}

static Expression *is_unchanged(const Stretch *stretch) {
    Expression *one = like(stretch->scale, 1);
    Expression *is_whole = both(equal(stretch->start, like(one, 0)), equal(stretch->end, one));
    return both(is_whole, both(equal(stretch->scale, one), equal(stretch->from, stretch->to)));
}

/* Where in the input a position of the output lies. */
static Expression *source_coordinate(const Resize *resize, const Stretch *stretch, Expression *position) {
    Expression *x = cast(resize->real, position), *zero = like(x, 0), *half = like(x, 0.5);
    Expression *last = cast(x->type, plus(stretch->from, -1));
    Expression *gaps = cast(x->type, maximum(plus(stretch->to, -1), integer(1)));
    Expression *centre = divide(add(x, half), stretch->scale), *is_single = equal(stretch->to, integer(1));
    switch (resize->transform) {
    case HALF_PIXEL:
        return subtract(centre, half);
    case HALF_PIXEL_SYMMETRIC: {
        Expression *unused = subtract(cast(x->type, stretch->from), divide(cast(x->type, stretch->to), stretch->scale));
        return subtract(add(multiply(unused, half), centre), half);
    }
    case PYTORCH_HALF_PIXEL:
        return choose(is_single, zero, subtract(centre, half));
    case ALIGN_CORNERS:
        return divide(multiply(x, last), gaps);
    case ASYMMETRIC:
        return divide(x, stretch->scale);
    case TF_HALF_PIXEL:
        return centre;
    default: {
        Expression *travel = divide(multiply(multiply(x, subtract(stretch->end, stretch->start)), last), gaps);
        return choose(is_single, multiply(multiply(add(stretch->start, stretch->end), half), last),
                      add(multiply(stretch->start, last), travel));
    }
    }
}

/* Whether the nearest neighbours only repeat each element a whole number of times. */
static bool only_repeats(const Resize *resize, const Stretch *stretch) {
    if (!is_constant(stretch->scale) || stretch->scale->value.real != floor(stretch->scale->value.real) ||
        stretch->scale->value.real > (double)MAXIMUM_EXTENT)
        return false;
    if (resize->transform <= PYTORCH_HALF_PIXEL)
        return resize->rounding <= PREFER_CEIL;
    return (resize->transform == ASYMMETRIC || resize->transform == TF_HALF_PIXEL) &&
           (resize->rounding == ROUND_DOWN || resize->rounding == ROUND_BY_SCALE);
}

static Expression *nearest_position(const Resize *resize, const Stretch *stretch, Expression *position) {
    if (is_true(is_unchanged(stretch)))
        return position;
    if (only_repeats(resize, stretch))
        return floor_divide(position, cast(TYPE_INDEX, stretch->scale));
    Tuple shape = TUPLE(stretch->to);
    Expression *own = axes_of(shape).at[0], *x = source_coordinate(resize, stretch, own), *half = like(x, 0.5);
    Expression *down = unary(OP_FLOOR, x), *up = unary(OP_CEIL, x), *fraction = subtract(x, down);
    Expression *rounds_up[] = {less(half, fraction), less_equal(half, fraction), boolean(false), boolean(true),
                               less(stretch->scale, like(x, 1))};
    Expression *nearest = nearest_inside(whole_index(choose(rounds_up[resize->rounding], up, down)), stretch->from);
    return load(step_map(resize->node, shape, choose(is_unchanged(stretch), own, nearest)), TUPLE(position));
}

/* For each position of the output and each tap, what is read and how much it counts. */
typedef struct Taps {
    Tensor *positions, *weights;
} Taps;

static Taps taps_of(const Resize *resize, const Stretch *stretch) {
    Node *node = resize->node;
    Expression *one = like(stretch->scale, 1), *narrowing = resize->is_antialiased ? minimum(stretch->scale, one) : one;
    /* Unless the output is empty, no scale spreads the filter further. */
    Expression *farthest = plus(times(stretch->from, INT64_C(2) * filter_reach(resize->filter)), 2);
    Expression *reach = whole_index(unary(OP_CEIL, divide(like(one, filter_reach(resize->filter)), narrowing)));
    reach = graph_extent(node->graph, clamp(reach, integer(1), farthest), farthest);

    Tuple shape = TUPLE(stretch->to, times(reach, 2)), at = axes_of(shape);
    Expression *x = source_coordinate(resize, stretch, at.at[0]), *below = unary(OP_FLOOR, x);
    Expression *offset = plus(subtract(at.at[1], reach), 1), *position = add(whole_index(below), offset);
    Expression *distance = subtract(cast(x->type, offset), subtract(x, below));
    Expression *weight = filter_weight(resize->filter, multiply(distance, narrowing), resize->slope);
    if (resize->excludes_outside)
        weight = choose(lies_inside(position, stretch->from), weight, like(weight, 0));
    Taps taps = {step_map(node, shape, nearest_inside(position, stretch->from))};
    taps.weights = step_map(node, shape, weight);
    if (resize->excludes_outside || narrowing != one) {
        Tuple rows = TUPLE(stretch->to), row = TUPLE(shape.at[1]);
        Tensor *totals = graph_reduce(node->graph, weight->type, rows, OP_ADD, row,
                                      load(taps.weights, tuple_join(axes_of(rows), reduction_axes_of(row))));
        taps.weights = step_map(node, shape, divide(own_element(taps.weights), load(totals, TUPLE(at.at[0]))));
    }
    return taps;
}

static Expression *weighted_tap(const Taps *taps, Tensor *x, Tuple at, int along, Expression *tap) {
    Tuple entry = TUPLE(at.at[along], tap);
    Expression *weight = load(taps->weights, entry);
    return multiply(cast(weight->type, load(x, tuple_with(at, along, load(taps->positions, entry)))), weight);
}

static Tensor *interpolate_along(const Resize *resize, Tensor *x, int along) {
    const Stretch *stretch = &resize->stretches[along];
    Taps taps = taps_of(resize, stretch);
    Tuple shape = tuple_with(x->shape, along, stretch->to), at = axes_of(shape),
          count = TUPLE(taps.weights->shape.at[1]);
    Expression *sum;
    if (is_constant(count.at[0]) && count.at[0]->value.integer <= MOST_UNROLLED_TAPS) {
        sum = weighted_tap(&taps, x, at, along, integer(0));
        for (int64_t i = 1; i < count.at[0]->value.integer; i++)
            sum = add(sum, weighted_tap(&taps, x, at, along, integer(i)));
    } else {
        Expression *term = weighted_tap(&taps, x, at, along, reduction_axes_of(count).at[0]);
        sum = own_element(graph_reduce(resize->node->graph, term->type, shape, OP_ADD, count, term));
    }
    /* A weight of 0 would not keep a NaN from the next item of a batch. */
    Expression *same = load(x, tuple_with(at, along, nearest_inside(at.at[along], stretch->from)));
    return step_map(resize->node, shape, choose(is_unchanged(stretch), cast(sum->type, same), sum));
}

/* Integers are rounded and saturated. The conversion itself saturates the widest. */
static Expression *as_element(Type type, Expression *value) {
    if (type_is_real(value->type) && !type_is_real(type)) {
        value = unary(OP_ROUND, value);
        if (type_info[type].size < 8)
            value = clamp(value, like(value, (double)type_info[type].minimum),
                          like(value, (double)type_info[type].maximum));
    }
    return cast(computed_type(type), value);
}

static void output_resized(const Resize *resize) {
    Node *node = resize->node;
    Tensor *x = input(node, 0);
    Tuple shape = x->shape;
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = resize->stretches[i].to;
    Tuple at = axes_of(shape), index = at;
    Expression *is_outside = boolean(false);
    for (int i = shape.rank; i-- > 0;) {
        const Stretch *stretch = &resize->stretches[i];
        if (is_true(is_unchanged(stretch)))
            continue;
        if (resize->filter == FILTER_NEAREST)
            index.at[i] = nearest_position(resize, stretch, at.at[i]);
        else
            x = interpolate_along(resize, x, i);
        if (resize->transform == TF_CROP) {
            Expression *place = source_coordinate(resize, stretch, at.at[i]);
            Expression *is_past = less(cast(place->type, plus(stretch->from, -1)), place);
            is_outside = either(is_outside, either(is_below_zero(place), is_past));
        }
    }
    Expression *value = as_element(node->type, load(x, index));
    if (!is_false(is_outside)) {
        if (node->type == TYPE_STRING)
            refuse("strings cannot be extrapolated");
        value = choose(is_outside, as_element(node->type, number(TYPE_FLOAT, resize->extrapolation)), value);
    }
    output_map(node, shape, value);
}

/* Opset 11 has no absent inputs, but empty ones. */
static Tensor *given_input(const Node *node, int position) {
    Tensor *tensor = input(node, position);
    return tensor && tensor_count(tensor) != 0 ? tensor : NULL;
}

static void build_resize(Node *node) {
    Resize resize = resize_of(node);
    resize.transform =
        choice_attribute(node, "coordinate_transformation_mode",
                         CHOICES("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                 "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"));
    resize.rounding =
        choice_attribute(node, "nearest_mode", CHOICES("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"));
    resize.slope = real_attribute(node, "cubic_coeff_a", -0.75);
    resize.extrapolation = real_attribute(node, "extrapolation_value", 0);
    resize.is_antialiased = flag_attribute(node, "antialias");
    resize.excludes_outside = flag_attribute(node, "exclude_outside");
    Policy policy = choice_attribute(node, "keep_aspect_ratio_policy", CHOICES("stretch", "not_larger", "not_smaller"));
    ExpressionList axes = list_argument(node, "axes", node->inputs.count);
    if (checked_axes(axes, resize.axis_count, resize.axes))
        resize.axis_count = axes.count;

    Tensor *crop = given_input(node, 1), *scales = given_input(node, 2), *sizes = given_input(node, 3);
    if (scales && sizes && tensor_count(scales) < 0)
        require_shape(node, g_steal_pointer(&scales), "the list of scales", TUPLE(integer(0)));
    if (!scales == !sizes)
        refuse("it needs either scales or sizes, and not both");
    if (crop && resize.transform == TF_CROP)
        read_crop(&resize, crop);
    if (scales)
        read_scales(&resize, scales);
    else
        read_sizes(&resize, sizes, policy);
    output_resized(&resize);
}

static Tensor *scales_attribute(Node *node) {
    if (!attribute(node, "scales", ATTRIBUTE_REALS) && node->opset < 7) {
        Expression *one = number(TYPE_FLOAT, 1);
        Expression *height = like(one, required_attribute(node, "height_scale", ATTRIBUTE_REAL)->reals[0]);
        Expression *width = like(one, required_attribute(node, "width_scale", ATTRIBUTE_REAL)->reals[0]);
        return graph_vector(node->graph, TYPE_FLOAT, 4, (Expression *[]){one, one, height, width});
    }
    const Attribute *listed = required_attribute(node, "scales", ATTRIBUTE_REALS);
    return graph_constant(node->graph, TYPE_FLOAT, TUPLE(integer(listed->count)), listed->reals);
}

static void build_upsample(Node *node) {
    Resize resize = resize_of(node);
    if (resize.filter == FILTER_CUBIC)
        refuse("the mode \"cubic\" needs Resize of opset 11");
    read_scales(&resize, input(node, 1) ? input(node, 1) : scales_attribute(node));
    output_resized(&resize);
}

const Operator resize_operators[] = {
    {"Resize", 10, "Tr", NUMBERS | BOOLS | STRINGS, build_upsample, .until = 10},
    {"Resize", 11, "T|rri", NUMBERS | BOOLS | STRINGS, build_resize},
    {"Upsample", 1, "T", NUMBERS | BOOLS | STRINGS, build_upsample, .until = 8},
    {"Upsample", 9, "Tr", NUMBERS | BOOLS | STRINGS, build_upsample},
    {0},
};
