/* Operators that read an image at coordinates which the data decides. */
#include "ir/walk.h"
#include "ops/convolution.h"
#include "ops/filter.h"

typedef enum Border { BORDER_ZEROS, BORDER_NEAREST, BORDER_REFLECTED } Border;

typedef struct Sampler {
    Node *node;
    Filter filter;
    Border border;
    bool aligns_corners; /* the image ends at the centres of its outer elements, and not at their edges */
    Tuple points;        /* the shape of the set of points, which all channels share */
    Tuple coordinates;   /* of the point at axes_of(points), in elements along each spatial axis */
} Sampler;

/* The element that stands for a position, or -1 for a zero. */
static Expression *bordered_position(const Sampler *sampler, Expression *position, Expression *extent) {
    if (sampler->border == BORDER_ZEROS)
        return choose(lies_inside(position, extent), position, integer(-1));
    if (sampler->border == BORDER_NEAREST)
        return nearest_inside(position, extent);
    Expression *period = maximum(times(plus(extent, sampler->aligns_corners ? -1 : 0), 2), integer(1));
    Expression *phase = modulo(position, period);
    return minimum(phase, plus(subtract(period, phase), sampler->aligns_corners ? 0 : -1));
}

/* Interpolates x. For the element at axes_of(shape), `plane` is its batch and channel, and `point` its point. */
static Tensor *sampled(const Sampler *sampler, Tensor *x, Tuple shape, Tuple plane, Tuple point) {
    Node *node = sampler->node;
    bool is_nearest = sampler->filter == FILTER_NEAREST;
    int reach = filter_reach(sampler->filter);
    Tuple extents = tuple_filled(sampler->coordinates.rank, is_nearest ? 1 : 2 * reach),
          tap = reduction_axes_of(extents);
    Tuple table = tuple_join(TUPLE(extents.at[0]), sampler->points), index = plane;
    Expression *offset = plus(axes_of(table).at[0], 1 - reach);
    Tuple own_point = tuple_slice(axes_of(table), 1, table.rank);
    Expression *is_inside = boolean(true), *weight = number(interpolated_type(x->type), 1);
    for (int i = 0; i < extents.rank; i++) {
        Expression *extent = x->shape.at[FIRST_SPATIAL + i],
                   *coordinate = expression_at(sampler->coordinates.at[i], own_point, SCALAR_SHAPE);
        require_at_most(node, integer(1), extent, "the image is empty");
        Expression *whole = unary(is_nearest ? OP_ROUND : OP_FLOOR, coordinate);
        Tuple entry = tuple_join(TUPLE(tap.at[i]), point);
        Tensor *positions = graph_map(node->graph, TYPE_INT32, table,
                                      bordered_position(sampler, add(whole_index(whole), offset), extent));
        Expression *position = load(positions, entry);
        /* In a table of its own, since every channel would otherwise clamp it again. */
        Tensor *inside = graph_map(node->graph, TYPE_INDEX, table, rectified(cast(TYPE_INDEX, own_element(positions))));
        tuple_push(&index, load(inside, entry));
        if (sampler->border == BORDER_ZEROS)
            is_inside = both(is_inside, less(like(position, -1), position));
        Expression *distance = subtract(cast(whole->type, offset), subtract(coordinate, whole));
        if (!is_nearest)
            weight = multiply(weight, load(graph_map(node->graph, weight->type, table,
                                                     filter_weight(sampler->filter, distance, -0.75)),
                                           entry));
    }
    Expression *value = is_nearest ? load(x, index) : multiply(cast(weight->type, load(x, index)), weight);
    value = choose(is_inside, value, value->type == TYPE_STRING ? text_constant("") : like(value, 0));
    return is_nearest ? step_map(node, shape, value)
                      : graph_reduce(node->graph, value->type, shape, OP_ADD, extents, value);
}

static void build_grid_sample(Node *node) {
    Tensor *x = input(node, 0), *grid = input(node, 1);
    require_rank(x, "the input", FIRST_SPATIAL + 1, MAXIMUM_RANK);
    require_rank(grid, "the grid", x->shape.rank, x->shape.rank);
    static const Filter filters[] = {FILTER_LINEAR, FILTER_NEAREST, FILTER_CUBIC, FILTER_LINEAR, FILTER_CUBIC};
    Sampler sampler = {
        node, filters[choice_attribute(node, "mode", CHOICES("linear", "nearest", "cubic", "bilinear", "bicubic"))]};
    sampler.border = choice_attribute(node, "padding_mode", CHOICES("zeros", "border", "reflection"));
    sampler.aligns_corners = flag_attribute(node, "align_corners");
    if (node->type == TYPE_STRING && sampler.filter != FILTER_NEAREST)
        refuse("only the mode \"nearest\" suits strings");
    Tuple extents = spatial_part(x->shape), image = tuple_slice(grid->shape, 1, 1 + extents.rank);
    sampler.points =
        tuple_join(TUPLE(same_extent(node, x->shape.at[0], grid->shape.at[0], "the batch extents")), image);
    same_extent(node, grid->shape.at[1 + extents.rank], integer(extents.rank), "the coordinates and the spatial axes");
    for (int i = 0; i < extents.rank; i++) {
        Expression *share = load(grid, tuple_join(axes_of(sampler.points), TUPLE(integer(extents.rank - 1 - i))));
        Expression *one = like(share, 1), *half = like(share, 0.5), *extent = cast(share->type, extents.at[i]);
        Expression *place = sampler.aligns_corners ? multiply(multiply(add(share, one), half), subtract(extent, one))
                                                   : multiply(subtract(multiply(add(share, one), extent), one), half);
        /* Beyond the filter's reach nothing changes, so infinite coordinates need not give NaN. */
        if (sampler.border != BORDER_REFLECTED)
            place = clamp(place, like(place, -3), add(extent, like(place, 2)));
        tuple_push(&sampler.coordinates, place);
    }
    Tuple shape = tuple_join(TUPLE(sampler.points.at[0], x->shape.at[1]), image), at = axes_of(shape);
    Tensor *samples = sampled(&sampler, x, shape, tuple_slice(at, 0, FIRST_SPATIAL), tuple_pick(at, ~(1U << 1)));
    output_map(node, shape, own_element(samples));
}

static void build_affine_grid(Node *node) {
    Tensor *matrices = input(node, 0);
    Tuple size = shape_argument(node, "size", 1);
    if (size.rank != 4 && size.rank != 5)
        refuse_shapes("size needs 4 or 5 values");
    Tuple image = spatial_part(size);
    require_shape(node, matrices, "theta", TUPLE(size.at[0], integer(image.rank), integer(image.rank + 1)));
    bool aligns_corners = flag_attribute(node, "align_corners");
    Tuple shape = tuple_join(TUPLE(matrices->shape.at[0]), tuple_join(image, TUPLE(integer(image.rank))));
    Tuple at = axes_of(shape), entry = TUPLE(at.at[0], at.at[at.rank - 1], integer(image.rank));
    Expression *sum = load(matrices, entry);
    for (int i = 0; i < image.rank; i++) {
        Expression *extent = image.at[i], *span = aligns_corners ? maximum(plus(extent, -1), integer(1)) : extent;
        /* What this axis adds is the same along the others, so it is a table. */
        Tuple line = TUPLE(shape.at[0], extent, integer(image.rank)), on = axes_of(line);
        Expression *steps = plus(subtract(times(on.at[1], 2), extent), 1);
        Expression *factor = load(matrices, TUPLE(on.at[0], on.at[2], integer(image.rank - 1 - i)));
        Tensor *shares = step_map(node, line, multiply(factor, divide(cast(sum->type, steps), cast(sum->type, span))));
        sum = add(sum, load(shares, TUPLE(entry.at[0], at.at[1 + i], entry.at[1])));
    }
    output_map(node, shape, sum);
}

/* What each tap of each window reads: batch, channels, taps, then the spatial axes of the result. */
static Tensor *deformed_columns(Node *node, const Window *window) {
    Tensor *x = input(node, 0), *offsets = input(node, 2), *mask = input(node, 4);
    Expression *groups = integer(checked_size("offset_group", integer_attribute(node, "offset_group", 1), 1));
    Expression *batch = x->shape.at[0], *taps = tuple_product(window->kernel), *rows = multiply(groups, taps);
    Expression *members = exact_share(node, x->shape.at[1], groups, "the input channels");
    int rank = window->kernel.rank;
    require_shape(node, offsets, "the offset tensor", tuple_join(TUPLE(batch, times(rows, rank)), window->output));

    Sampler sampler = {node, FILTER_LINEAR, BORDER_ZEROS, .points = tuple_join(TUPLE(batch, rows), window->output)};
    Tuple at = axes_of(sampler.points);
    Tuple padded = window_position(window, spatial_part(at), unflatten_index(modulo(at.at[1], taps), window->kernel));
    for (int i = 0; i < rank; i++) {
        Expression *offset = load(offsets, tuple_with(at, 1, plus(times(at.at[1], rank), i)));
        tuple_push(&sampler.coordinates, add(cast(offset->type, subtract(padded.at[i], window->before.at[i])), offset));
    }
    Tuple shape = tuple_join(TUPLE(batch, x->shape.at[1], taps), window->output);
    at = axes_of(shape);
    Expression *row = add(multiply(floor_divide(at.at[1], members), taps), at.at[2]);
    Tuple point = tuple_join(TUPLE(at.at[0], row), tuple_slice(at, 3, at.rank));
    Tensor *columns = sampled(&sampler, x, shape, tuple_slice(at, 0, FIRST_SPATIAL), point);
    if (!mask)
        return columns;
    require_shape(node, mask, "the mask", sampler.points);
    return step_map(node, shape, multiply(own_element(columns), load(mask, point)));
}

static void build_deformable_convolution(Node *node) {
    Tensor *x = input(node, 0), *weights = input(node, 1);
    Tuple kernel = filter_extents(node, x, weights);
    Groups groups = groups_of(node, x, weights);
    Window window = window_of(node, spatial_part(x->shape), kernel, false);
    Tensor *columns = deformed_columns(node, &window);
    Tuple shape = tuple_join(TUPLE(x->shape.at[0], weights->shape.at[0]), window.output), at = axes_of(shape);
    Tuple reduction = tuple_join(TUPLE(groups.inputs), kernel), tap = reduction_axes_of(reduction);
    Tuple row = TUPLE(at.at[0], grouped_channel(groups, at.at[1], tap.at[0]),
                      flatten_index(tuple_slice(tap, 1, tap.rank), kernel));
    Expression *term =
        multiply(load(columns, tuple_join(row, spatial_part(at))), load(weights, tuple_join(TUPLE(at.at[1]), tap)));
    Tensor *sums = graph_reduce(node->graph, term->type, shape, OP_ADD, reduction, term);
    output_map(node, shape, biased(node, sums, input(node, 3)));
}

const Operator sampling_operators[] = {
    {"AffineGrid", 20, "Ti", REALS, build_affine_grid},
    {"DeformConv", 19, "TTT|TT", REALS, build_deformable_convolution},
    {"GridSample", 16, "Tr", NUMBERS | BOOLS | STRINGS, build_grid_sample},
    {0},
};
