/* Operators that undo a sliding window, by spreading each element over the places that the window covered. */
#include "ops/convolution.h"
#include "ops/filter.h"

/* Where a spatial position of the image is fed from: for each tap of a reduction over `extents`, a tap of the kernel
   and a position of the window. Only taps that the stride lets reach the position are visited. */
typedef struct Overlap {
    Tuple extents, tap, source;
    Expression *is_met;
} Overlap;

static Overlap overlap_at(const Window *window, Tuple at) {
    Overlap overlap = {window->kernel, at, at, boolean(true)};
    for (int i = 0; i < at.rank; i++)
        if (is_value(window->dilations.at[i], 1))
            overlap.extents.at[i] = ceiling_divide(window->kernel.at[i], window->strides.at[i]);
    Tuple step = reduction_axes_of(overlap.extents);
    for (int i = 0; i < at.rank; i++) {
        Expression *stride = window->strides.at[i], *place = add(at.at[i], window->before.at[i]);
        Expression *tap = step.at[i], *source;
        if (is_value(window->dilations.at[i], 1)) {
            tap = add(modulo(place, stride), multiply(step.at[i], stride));
            source = subtract(floor_divide(place, stride), step.at[i]);
        } else {
            Expression *start = subtract(place, multiply(tap, window->dilations.at[i]));
            source = floor_divide(start, stride);
            overlap.is_met = both(overlap.is_met, equal(modulo(start, stride), integer(0)));
        }
        overlap.is_met = both(overlap.is_met, less(tap, window->kernel.at[i]));
        overlap.is_met = both(overlap.is_met, lies_inside(source, window->output.at[i]));
        overlap.tap.at[i] = nearest_inside(tap, window->kernel.at[i]);
        overlap.source.at[i] = nearest_inside(source, window->output.at[i]);
    }
    return overlap;
}

static Tensor *overlap_sums(Node *node, Tuple shape, const Overlap *overlap, Expression *value) {
    return graph_reduce(node->graph, value->type, shape, combination_for(value->type, OP_ADD), overlap->extents,
                        choose(overlap->is_met, value, like(value, 0)));
}

static void build_columns_to_image(Node *node) {
    Tensor *columns = input(node, 0);
    require_rank(columns, "the input", 3, 3);
    Tuple image = shape_argument(node, "image_shape", 1), block = shape_argument(node, "block_shape", 2);
    if (!image.rank || image.rank != block.rank)
        refuse_shapes("image_shape and block_shape need one value for each spatial axis");
    Window window = window_of(node, image, block, false);
    same_extent(node, columns->shape.at[2], tuple_product(window.output), "the numbers of blocks");
    Expression *taps = tuple_product(block), *channels = exact_share(node, columns->shape.at[1], taps, "the rows");
    Tuple shape = tuple_join(TUPLE(columns->shape.at[0], channels), image), at = axes_of(shape);
    Overlap overlap = overlap_at(&window, spatial_part(at));
    Tuple index = TUPLE(at.at[0], add(multiply(at.at[1], taps), flatten_index(overlap.tap, block)),
                        flatten_index(overlap.source, window.output));
    output_map(node, shape, own_element(overlap_sums(node, shape, &overlap, load(columns, index))));
}

/* With strides of 1 it is a plain convolution with the kernel reversed. */
static Tensor *reversed_convolution(Node *node, const Window *window, Groups groups, Tuple shape) {
    Tensor *x = input(node, 0);
    Window forward = *window;
    Tuple reduction = tuple_join(TUPLE(groups.inputs), window->kernel), tap = reduction_axes_of(reduction);
    Tuple at = axes_of(shape), start = spatial_part(at), reversed = window->kernel;
    for (int i = 0; i < start.rank; i++) {
        Expression *margin = subtract(plus(window_span(window, i), -1), window->before.at[i]);
        forward.before.at[i] = rectified(margin);
        forward.after.at[i] =
            rectified(subtract(add(spatial_part(shape).at[i], window->before.at[i]), window->output.at[i]));
        start.at[i] = add(start.at[i], subtract(forward.before.at[i], margin));
        reversed.at[i] = subtract(plus(window->kernel.at[i], -1), tap.at[1 + i]);
    }
    Expression *channel = grouped_channel(groups, at.at[1], tap.at[0]);
    Tuple place = window_position(&forward, start, tuple_slice(tap, 1, tap.rank));
    Tensor *padded = window_pad(node, &forward, x, number(computed_type(x->type), 0));
    Expression *weight = load(input(node, 1), tuple_join(TUPLE(channel, modulo(at.at[1], groups.outputs)), reversed));
    Expression *term = multiply(load(padded, tuple_join(TUPLE(at.at[0], channel), place)), weight);
    return graph_reduce(node->graph, term->type, shape, OP_ADD, reduction, term);
}

/* One matrix product gives what each element adds at each tap, so the gaps of the stride cost no arithmetic. */
static Tensor *spread_products(Node *node, const Window *window, Groups groups, Tuple shape) {
    Tuple leading = TUPLE(shape.at[0], shape.at[1], tuple_product(window->kernel)), depth = TUPLE(groups.inputs);
    Tuple all = tuple_join(leading, window->output), at = axes_of(all);
    Expression *channel = grouped_channel(groups, at.at[1], reduction_axes_of(depth).at[0]);
    Tuple source = tuple_join(TUPLE(at.at[0], channel), tuple_slice(at, leading.rank, at.rank));
    Tuple weight =
        tuple_join(TUPLE(channel, modulo(at.at[1], groups.outputs)), unflatten_index(at.at[2], window->kernel));
    Expression *term = multiply(load(input(node, 0), source), load(input(node, 1), weight));
    Tensor *products = graph_reduce(node->graph, term->type, all, OP_ADD, depth, term);

    at = axes_of(shape);
    Overlap overlap = overlap_at(window, spatial_part(at));
    Tuple index = tuple_join(TUPLE(at.at[0], at.at[1], flatten_index(overlap.tap, window->kernel)), overlap.source);
    return overlap_sums(node, shape, &overlap, load(products, index));
}

static void build_transposed_convolution(Node *node) {
    Tensor *x = input(node, 0), *weights = input(node, 1);
    Tuple kernel = filter_extents(node, x, weights), image;
    Groups groups = {integer(checked_size("group", integer_attribute(node, "group", 1), 1)),
                     .outputs = weights->shape.at[1]};
    Expression *inputs =
        same_extent(node, x->shape.at[1], weights->shape.at[0], "the channels of the input and the weights");
    groups.inputs = exact_share(node, inputs, groups.count, "the input channels");
    Window window = window_behind(node, spatial_part(x->shape), kernel, &image);
    Tuple shape = tuple_join(TUPLE(x->shape.at[0], multiply(groups.count, groups.outputs)), image);
    bool is_strided = !tuple_equal(window.strides, tuple_filled(kernel.rank, 1));
    /* A small input, such as a generator's one position, would be mostly padding in a plain convolution. */
    bool is_sparse = is_strided || is_true(less(times(tuple_product(spatial_part(x->shape)), 2), tuple_product(image)));
    Tensor *sums = (is_sparse ? spread_products : reversed_convolution)(node, &window, groups, shape);
    output_map(node, shape, biased(node, sums, input(node, 2)));
}

static void build_max_unpool(Node *node) {
    Tensor *x = input(node, 0), *indices = input(node, 1);
    require_rank(x, "the input", FIRST_SPATIAL + 1, MAXIMUM_RANK);
    require_shape(node, indices, "the index tensor", x->shape);
    Tuple pooled = spatial_part(x->shape), image;
    window_behind(node, pooled, required_sizes(node, "kernel_shape", pooled.rank), &image);
    Tuple shape = input(node, 2) ? shape_argument(node, "output_shape", 2)
                                 : tuple_join(tuple_slice(x->shape, 0, FIRST_SPATIAL), image);
    if (shape.rank != x->shape.rank)
        refuse_shapes("output_shape needs one value for each axis of the input");
    Expression *position = cast(TYPE_INDEX, own_element(indices));
    Tensor *positions = graph_guarded_map(node->graph, TYPE_INDEX, x->shape, position,
                                          lies_inside(position, tuple_product(shape)), STATUS_INDEX);
    Tensor *zeros = graph_map(node->graph, x->type, shape, number(x->type, 0));
    Tuple each = reduction_axes_of(x->shape), target = unflatten_index(load(positions, each), shape);
    set_output(node, 0, graph_scatter(node->graph, zeros, OP_CONSTANT, x->shape, target, load(x, each), NULL));
}

const Operator transposed_operators[] = {
    {"Col2Im", 18, "Tii", NUMBERS | BOOLS, build_columns_to_image},
    {"ConvTranspose", 1, "TT|T", REALS, build_transposed_convolution},
    {"MaxUnpool", 9, "Ti|i", REALS, build_max_unpool},
    {0},
};
