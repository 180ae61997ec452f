/* Operators that read or write at positions which the data decides. */
#include "ops/indexing.h"

#include "ops/formulas.h"
#include "ops/shapes.h"
#include "ops/views.h"

Tensor *checked_positions(Node *node, Tuple shape, Expression *listed, Expression *extent) {
    Expression *value = cast(TYPE_INT64, listed), *count = cast(TYPE_INT64, extent);
    Expression *is_inside = both(less_equal(negative(count), value), less(value, count));
    Expression *position = add(value, choose(is_below_zero(value), count, like(value, 0)));
    /* What passes the check fits, so the cast to an index need not clamp it. */
    if (position->uses & USES_DATA)
        position = cast(TYPE_INT32, position);
    return graph_guarded_map(node->graph, TYPE_INDEX, shape, position, is_inside, STATUS_INDEX);
}

static int data_axis(Node *node) {
    return checked_axis(integer_attribute(node, "axis", 0), input(node, 0)->shape.rank);
}

static Tensor *positions_along(Node *node, int along) {
    Tensor *indices = input(node, 1);
    return checked_positions(node, indices->shape, own_element(indices), input(node, 0)->shape.at[along]);
}

static void output_gathered(Node *node, Tensor *data, int along, Tensor *positions) {
    AxisSet replaced = axis_range(along, along + positions->shape.rank), gathered = 1U << along;
    Tuple shape = tuple_merge(replaced, positions->shape, tuple_pick(data->shape, ~gathered)), at = axes_of(shape);
    Expression *position = load(positions, tuple_pick(at, replaced));
    output_map(node, shape, load(data, tuple_merge(gathered, TUPLE(position), tuple_pick(at, ~replaced))));
}

static void build_gather(Node *node) {
    int along = data_axis(node);
    require_rank(input(node, 1), "the index tensor", 0, MAXIMUM_RANK + 1 - input(node, 0)->shape.rank);
    output_gathered(node, input(node, 0), along, positions_along(node, along));
}

/* Where in the data the element of the indices at `at` points. */
static Tuple element_target(Node *node, Tuple at) {
    Tuple shape = input(node, 0)->shape;
    Tensor *indices = input(node, 1);
    int along = data_axis(node);
    require_rank(indices, "the index tensor", shape.rank, shape.rank);
    for (int i = 0; i < shape.rank; i++)
        if (i != along)
            require_at_most(node, indices->shape.at[i], shape.at[i], "the index tensor is larger than the data");
    return tuple_with(at, along, load(positions_along(node, along), at));
}

static void build_gather_elements(Node *node) {
    Tuple shape = input(node, 1)->shape;
    output_map(node, shape, load(input(node, 0), element_target(node, axes_of(shape))));
}

/* For GatherND and ScatterND: the last axis of the indices addresses `depth` axes of the data, after `batch`. */
typedef struct Slices {
    int batch, depth;
    Tuple listed; /* the indices' other axes */
    Tuple shape;  /* of all the slices together */
} Slices;

static Slices slices_of(Node *node, int64_t batch) {
    Tuple data = input(node, 0)->shape, indices = input(node, 1)->shape;
    if (batch < 0 || batch >= indices.rank || batch >= data.rank)
        refuse_shapes("the data and the indices both need more axes than batch_dims");
    int64_t depth = known_integer(indices.at[indices.rank - 1], "the last extent of the indices");
    if (depth > data.rank - batch)
        refuse_shapes("each index has more coordinates than the data has axes");
    Slices slices = {(int)batch, (int)depth, tuple_slice(indices, 0, indices.rank - 1)};
    for (int i = 0; i < batch; i++)
        slices.listed.at[i] = same_extent(node, slices.listed.at[i], data.at[i], "the batch extents");
    slices.shape = tuple_join(slices.listed, tuple_slice(data, slices.batch + slices.depth, data.rank));
    return slices;
}

static Tuple slice_target(Node *node, const Slices *slices, Tuple at) {
    Tuple target = tuple_slice(at, 0, slices->batch);
    for (int i = 0; i < slices->depth; i++) {
        Expression *listed = load(input(node, 1), tuple_join(axes_of(slices->listed), TUPLE(integer(i))));
        Tensor *positions =
            checked_positions(node, slices->listed, listed, input(node, 0)->shape.at[slices->batch + i]);
        tuple_push(&target, load(positions, tuple_slice(at, 0, slices->listed.rank)));
    }
    return tuple_join(target, tuple_slice(at, slices->listed.rank, at.rank));
}

static void build_gather_nd(Node *node) {
    Slices slices = slices_of(node, integer_attribute(node, "batch_dims", 0));
    output_map(node, slices.shape, load(input(node, 0), slice_target(node, &slices, axes_of(slices.shape))));
}

/* Integers are divided first, so that no sum overflows: the quotients and the remainders are summed apart. */
static Expression *scattered_mean(Node *node, Tuple extents, Tuple target, Expression *update) {
    Graph *graph = node->graph;
    Tuple shape = input(node, 0)->shape;
    Type type = type_is_real(node->type) ? update->type : node->type == TYPE_UINT64 ? TYPE_UINT64 : TYPE_INT64;
    Expression *first = cast(type, own_element(input(node, 0))), *one = number(TYPE_INT64, 1);
    Tensor *counts = graph_scatter(graph, step_map(node, shape, one), OP_ADD, extents, target, one, NULL);
    Expression *count = cast(type, own_element(counts));
    if (type_is_real(type))
        return divide(
            own_element(graph_scatter(graph, step_map(node, shape, first), OP_ADD, extents, target, update, NULL)),
            count);
    Expression *sums[2];
    for (int i = 0; i < 2; i++) {
        Operation part = i ? OP_MODULO : OP_FLOOR_DIVIDE;
        Expression *term = binary(part, cast(type, update), cast(type, load(counts, target)));
        Tensor *base = step_map(node, shape, binary(part, first, count));
        sums[i] = own_element(graph_scatter(graph, base, OP_ADD, extents, target, term, NULL));
    }
    return add(sums[0], floor_divide(sums[1], count));
}

static void output_scattered(Node *node, Tuple extents, Tuple target) {
    static const Operation combinations[] = {OP_CONSTANT, OP_ADD, OP_MULTIPLY, OP_MAXIMUM, OP_MINIMUM};
    int choice = choice_attribute(node, "reduction", CHOICES("none", "add", "mul", "max", "min", "mean"));
    bool is_mean = choice == G_N_ELEMENTS(combinations);
    if (choice && !((is_mean ? NUMBERS : NUMBERS | BOOLS) >> node->type & 1))
        refuse("this reduction cannot be applied to %s", type_info[node->type].name);
    require_shape(node, input(node, 2), "the update tensor", extents);
    Expression *value = load(input(node, 2), reduction_axes_of(extents));
    if (is_mean) {
        output_map(node, input(node, 0)->shape, scattered_mean(node, extents, target, value));
        return;
    }
    Operation combine = choice ? combination_for(node->type, combinations[choice]) : OP_CONSTANT;
    set_output(node, 0, graph_scatter(node->graph, input(node, 0), combine, extents, target, value, NULL));
}

static void build_scatter_elements(Node *node) {
    Tuple extents = input(node, 1)->shape;
    output_scattered(node, extents, element_target(node, reduction_axes_of(extents)));
}

static void build_scatter_nd(Node *node) {
    Slices slices = slices_of(node, 0);
    output_scattered(node, slices.shape, slice_target(node, &slices, reduction_axes_of(slices.shape)));
}

/* Where each item of the batch starts to write. */
static Tensor *write_starts(Node *node, int along, bool is_circular) {
    Tuple cache = input(node, 0)->shape, batch = TUPLE(cache.at[0]);
    if (!input(node, 2))
        return step_map(node, batch, integer(0));
    require_shape(node, input(node, 2), "write_indices", batch);
    Expression *start = cast(TYPE_INT64, load(input(node, 2), axes_of(batch)));
    if (is_circular)
        return graph_map(node->graph, TYPE_INDEX, batch, modulo(start, cast(TYPE_INT64, cache.at[along])));
    Expression *last = cast(TYPE_INT64, subtract(cache.at[along], input(node, 1)->shape.at[along]));
    Expression *fits = both(less_equal(like(start, 0), start), less_equal(start, last));
    return graph_guarded_map(node->graph, TYPE_INDEX, batch, start, fits, STATUS_INDEX);
}

static void build_tensor_scatter(Node *node) {
    Tensor *cache = input(node, 0), *update = input(node, 1);
    int along = checked_axis(integer_attribute(node, "axis", -2), cache->shape.rank);
    if (along == 0)
        refuse("axis cannot be the batch axis");
    bool is_circular = choice_attribute(node, "mode", CHOICES("linear", "circular"));
    require_rank(update, "the update", cache->shape.rank, cache->shape.rank);
    Expression *room = cache->shape.at[along];
    Tuple extents = tuple_with(cache->shape, along, update->shape.at[along]), at = reduction_axes_of(extents);
    require_shape(node, update, "the update", extents);
    require_at_most(node, extents.at[along], room, "the update is longer than the cache");
    Expression *place = add(load(write_starts(node, along, is_circular), TUPLE(at.at[0])), at.at[along]);
    Tuple target = tuple_with(at, along, is_circular ? modulo(place, room) : place);
    set_output(node, 0, graph_scatter(node->graph, cache, OP_CONSTANT, extents, target, load(update, at), NULL));
}

/* Each goes to the place that a running count gives it. */
/* The positions of a vector's elements that are not zero. Their number is a found size. */
static Tensor *nonzero_positions(Node *node, Tensor *vector) {
    Graph *graph = node->graph;
    Tuple all = vector->shape, each = reduction_axes_of(all);
    Expression *value = own_element(vector);
    Tensor *mask = step_map(node, all, opposite(equal(value, like(value, 0))));
    Tensor *total = graph_reduce(graph, TYPE_INDEX, SCALAR_SHAPE, OP_ADD, all, cast(TYPE_INDEX, load(mask, each)));
    Tensor *running = graph_scan(graph, TYPE_INDEX, all, OP_ADD, 0, cast(TYPE_INDEX, own_element(mask)));
    Expression *count = graph_extent(graph, own_element(total), all.at[0]);
    Tensor *blank = step_map(node, TUPLE(count), integer(0));
    return graph_scatter(graph, blank, OP_CONSTANT, all, TUPLE(plus(load(running, each), -1)), each.at[0],
                         load(mask, each));
}

static void build_nonzero(Node *node) {
    Tensor *x = input(node, 0), *positions = nonzero_positions(node, flattened(node->graph, x));
    Tuple shape = TUPLE(integer(x->shape.rank), positions->shape.at[0]), at = axes_of(shape);
    Tuple coordinates = unflatten_index(load(positions, TUPLE(at.at[1])), x->shape);
    Expression *coordinate = integer(0);
    for (int i = 0; i < coordinates.rank; i++)
        coordinate = i ? choose(equal(at.at[0], integer(i)), coordinates.at[i], coordinate) : coordinates.at[0];
    set_output(node, 0, graph_map(node->graph, TYPE_INT64, shape, coordinate));
}

static void build_compress(Node *node) {
    Tensor *data = attribute(node, "axis", ATTRIBUTE_INTEGER) ? input(node, 0) : flattened(node->graph, input(node, 0));
    int along = checked_axis(integer_attribute(node, "axis", 0), data->shape.rank);
    require_rank(input(node, 1), "the condition", 1, 1);
    Tuple shared = TUPLE(minimum(input(node, 1)->shape.at[0], data->shape.at[along]));
    Tensor *condition = step_map(node, shared, load(input(node, 1), axes_of(shared)));
    output_gathered(node, data, along, nonzero_positions(node, condition));
}

static void build_one_hot(Node *node) {
    Tensor *indices = input(node, 0), *values = input(node, 2);
    require_shape(node, values, "the pair of values", TUPLE(integer(2)));
    Expression *depth = checked_extent(node, index_from(scalar_of(node, input(node, 1), "depth")), NULL);
    int along = checked_axis(integer_attribute(node, "axis", -1), indices->shape.rank + 1);
    Tuple shape = tuple_merge(1U << along, TUPLE(depth), indices->shape), at = axes_of(shape);
    Expression *listed = as_category(load(indices, tuple_pick(at, ~(1U << along))));
    Expression *is_hot = equal(listed, cast(TYPE_INT64, at.at[along]));
    if (node->opset >= 11)
        is_hot = either(is_hot, equal(listed, cast(TYPE_INT64, subtract(at.at[along], depth))));
    output_map(node, shape, choose(is_hot, load(values, TUPLE(integer(1))), load(values, TUPLE(integer(0)))));
}

const Operator indexing_operators[] = {
    {"Compress", 9, "Tb", ALL_TYPES, build_compress},
    {"Gather", 1, "Ti", ALL_TYPES, build_gather},
    {"GatherElements", 11, "Ti", ALL_TYPES, build_gather_elements},
    {"GatherND", 11, "Ti", ALL_TYPES, build_gather_nd},
    {"NonZero", 9, "T", ALL_TYPES, build_nonzero},
    {"OneHot", 9, "nnT", ALL_TYPES, build_one_hot},
    {"Scatter", 9, "TiT", ALL_TYPES, build_scatter_elements},
    {"ScatterElements", 11, "TiT", ALL_TYPES, build_scatter_elements},
    {"ScatterND", 11, "TiT", ALL_TYPES, build_scatter_nd},
    {"TensorScatter", 24, "TT|i", ALL_TYPES, build_tensor_scatter},
    {0},
};
