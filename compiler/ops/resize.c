/* Resize and Upsample: what their attributes and inputs ask for along each axis. */
#include "ir/bounds.h"
#include "ops/resampling.h"
#include "ops/shapes.h"

#include <math.h>

typedef enum Policy { STRETCH, NOT_LARGER, NOT_SMALLER } Policy;

enum { EXACT_SCALE_STEPS = 64 };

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
