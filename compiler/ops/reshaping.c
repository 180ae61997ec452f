/* Operators that give the same elements another shape or order. */
#include "ir/bounds.h"
#include "ops/axes.h"

static void build_identity(Node *node) { set_output(node, 0, input(node, 0)); }

static void collect_factors(Expression *product, ExpressionList *factors) {
    visit_formula();
    if (product->operation != OP_MULTIPLY)
        PUSH(*factors, product);
    else
        for (int i = 0; i < product->count; i++)
            collect_factors(product->operands[i], factors);
}

/* The extent that -1 stands for. Shared factors cancel first, so it is as plain as the exporter meant it. */
static Expression *missing_extent(Tuple whole, Tuple others) {
    ExpressionList above = {0}, below = {0};
    for (int i = 0; i < whole.rank; i++)
        collect_factors(whole.at[i], &above);
    for (int i = 0; i < others.rank; i++)
        collect_factors(others.at[i], &below);
    Expression *dividend = integer(1), *divisor = integer(1);
    FOR_EACH (Expression, factor, below) {
        int shared = 0;
        for (; shared < above.count && above.items[shared] != factor; shared++)
            visit_formula();
        if (shared < above.count)
            above.items[shared] = integer(1);
        else
            divisor = multiply(divisor, factor);
    }
    FOR_EACH (Expression, factor, above)
        dividend = multiply(dividend, factor);
    return floor_divide(dividend, divisor);
}

/* No extent exceeds this, unless the tensor is empty. */
static Expression *largest_extent(Tuple shape) {
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = maximum(capacity_of(shape.at[i]), integer(1));
    return tuple_product(shape);
}

static void build_reshape(Node *node) {
    Tensor *x = input(node, 0);
    bool allows_zero = flag_attribute(node, "allowzero");
    fix_length_by_rank(node, 1, 0, 1);
    ExpressionList entries = list_argument(node, "shape", 1);
    Expression *bound = largest_extent(x->shape), *missing_count = integer(0);
    Tuple shape = {0}, is_missing = {0};
    FOR_EACH (Expression, entry, entries) {
        Expression *extent = index_from(entry);
        /* A formula of the dimensions is the extent of some tensor, and so is taken as it is. */
        bool may_be_special = is_constant(extent) || extent->uses & USES_DATA;
        if (may_be_special && !allows_zero && shape.rank < x->shape.rank)
            extent = choose(equal(extent, integer(0)), x->shape.at[shape.rank], extent);
        Expression *missing = may_be_special ? equal(index_from(entry), integer(-1)) : boolean(false);
        missing_count = add(missing_count, cast(TYPE_INDEX, missing));
        tuple_push(&is_missing, missing);
        tuple_push(&shape, checked_extent(node, choose(missing, integer(1), extent), bound));
    }
    require_at_most(node, missing_count, integer(1), "the shape holds -1 more than once");
    Expression *rest = missing_extent(x->shape, shape);
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = graph_extent(node->graph, choose(is_missing.at[i], rest, shape.at[i]), bound);
    Expression *fits = equal(tuple_product(shape), tuple_product(x->shape));
    if (!is_true(fits))
        graph_require(node->graph, fits, STATUS_SHAPE, "%s cannot be reshaped to %s", tuple_text(x->shape),
                      tuple_text(shape));
    set_output(node, 0, graph_reshape(node->graph, x, shape));
}

static void build_flatten(Node *node) {
    Tensor *x = input(node, 0);
    int rank = x->shape.rank;
    int64_t chosen = integer_attribute(node, "axis", 1);
    int split = chosen == rank ? rank : checked_axis(chosen, rank);
    Tuple shape =
        TUPLE(tuple_product(tuple_slice(x->shape, 0, split)), tuple_product(tuple_slice(x->shape, split, rank)));
    set_output(node, 0, graph_reshape(node->graph, x, shape));
}

/* The declared rank may tell that the open extents are all 1, or that none is. That is then checked at run time. */
static ExpressionList axes_of_extent_one(Node *node, Tuple shape) {
    ExpressionList certain = {0}, possible = {0};
    Expression *open = NULL, *none_is_one = boolean(true);
    for (int i = 0; i < shape.rank; i++) {
        Expression *is_one = equal(shape.at[i], integer(1));
        if (!is_false(is_one))
            PUSH(possible, integer(i));
        if (is_true(is_one))
            PUSH(certain, integer(i));
        if (!is_constant(is_one)) {
            open = shape.at[i];
            none_is_one = both(none_is_one, opposite(is_one));
        }
    }
    int dropped = node->declared_rank ? shape.rank - (int)*node->declared_rank : -1;
    if (!open || dropped == possible.count)
        return possible;
    /* No option could pin a found size, so it is taken not to be 1. */
    if (dropped != certain.count && (node->declared_rank || none_is_one->uses & USES_DIMENSION))
        refuse("the result's rank depends on whether %s is 1; give the node its axes, or use --dim or --shape",
               expression_text(open));
    graph_require(node->graph, none_is_one, STATUS_SHAPE, "the result would have another rank");
    return certain;
}

static void build_squeeze(Node *node) {
    Tensor *x = input(node, 0);
    fix_length_by_rank(node, 1, x->shape.rank, -1);
    ExpressionList listed = axes_argument(node, 1, x->shape.rank);
    Axes axes = axes_from(node, listed.count ? listed : axes_of_extent_one(node, x->shape), x->shape.rank);
    for (int i = 0; i < x->shape.rank; i++)
        same_extent(node, choose(axes_name(axes, i), x->shape.at[i], integer(1)), integer(1),
                    "the extent to squeeze and 1");
    Tuple shape = chosen_shape(node, axes_drop(axes, x->shape));
    output_map(node, shape, load(x, axes_spread(axes, axes_of(shape), tuple_filled(axes.rank, 0))));
}

static void build_unsqueeze(Node *node) {
    Tensor *x = input(node, 0);
    fix_length_by_rank(node, 1, x->shape.rank, 1);
    ExpressionList listed = list_argument(node, "axes", 1);
    Tuple ones = tuple_filled(x->shape.rank + listed.count, 1);
    Axes axes = axes_from(node, listed, ones.rank);
    Tuple shape = chosen_shape(node, axes_spread(axes, x->shape, ones));
    output_map(node, shape, load(x, axes_drop(axes, axes_of(shape))));
}

static Tensor *transposed(Node *node, Tensor *tensor, const int *order) {
    Tuple shape = tensor->shape, index = shape;
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = tensor->shape.at[order[i]];
    Tuple at = axes_of(shape);
    for (int i = 0; i < shape.rank; i++)
        index.at[order[i]] = at.at[i];
    return graph_map(node->graph, tensor->type, shape, load(tensor, index));
}

static void build_transpose(Node *node) {
    int rank = input(node, 0)->shape.rank, order[MAXIMUM_RANK] = {0};
    for (int i = 0; i < rank; i++)
        order[i] = rank - 1 - i;
    ExpressionList permutation = list_argument(node, "perm", 1);
    if (permutation.count && permutation.count != rank)
        refuse_shapes("perm has %d axes, but the input has %d", permutation.count, rank);
    checked_axes(permutation, rank, order);
    set_output(node, 0, transposed(node, input(node, 0), order));
}

static void build_expand(Node *node) {
    Tensor *x = input(node, 0);
    fix_length_by_rank(node, 1, 0, 1);
    Tuple listed = checked_shape(node, indices_argument(node, "shape", 1), x->shape);
    Tuple shape = broadcast_shapes(node, x->shape, listed);
    output_map(node, shape, broadcast_element(x, shape));
}

/* The first opset repeats along one axis, and holds the count and the axis in tensors of any type. */
static Tuple repeats_along_one_axis(Node *node) {
    Tuple repeats = input(node, 0)->shape;
    Expression *count = index_from(scalar_of(node, input(node, 1), "tiles"));
    Axes axes = single_axis(node, input(node, 2), repeats.rank);
    for (int i = 0; i < repeats.rank; i++)
        repeats.at[i] = axes_value(axes, i, &count, integer(1));
    return repeats;
}

static void build_tile(Node *node) {
    Tensor *x = input(node, 0);
    if (node->opset >= 6)
        fix_length(node, 1, x->shape.rank);
    Tuple repeats = node->opset < 6 ? repeats_along_one_axis(node) : indices_argument(node, "repeats", 1),
          shape = x->shape;
    if (repeats.rank != shape.rank)
        refuse_shapes("repeats has %d values, but the input has %d axes", repeats.rank, shape.rank);
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = multiply(shape.at[i], repeats.at[i]);
    shape = checked_shape(node, shape, x->shape);
    Tuple index = axes_of(shape);
    for (int i = 0; i < shape.rank; i++)
        if (!is_value(repeats.at[i], 1))
            index.at[i] = modulo(index.at[i], x->shape.at[i]);
    output_map(node, shape, load(x, index));
}

static Expression *block_size(Node *node) {
    require_rank(input(node, 0), "the input", 4, 4);
    return integer(checked_size("blocksize", required_integer(node, "blocksize"), 1));
}

static bool is_channel_first(Node *node) { return choice_attribute(node, "mode", CHOICES("DCR", "CRD")); }

static void output_rearranged(Node *node, Tuple split, const int *order, Tuple shape) {
    Tensor *moved = transposed(node, graph_reshape(node->graph, input(node, 0), split), order);
    set_output(node, 0, graph_reshape(node->graph, moved, shape));
}

static void build_depth_to_space(Node *node) {
    Expression *const *extents = node->inputs.items[0]->shape.at, *block = block_size(node);
    Expression *channels = exact_share(node, extents[1], multiply(block, block), "the channels");
    Tuple shape = TUPLE(extents[0], channels, multiply(extents[2], block), multiply(extents[3], block));
    if (is_channel_first(node))
        output_rearranged(node, TUPLE(extents[0], channels, block, block, extents[2], extents[3]),
                          (const int[]){0, 1, 4, 2, 5, 3}, shape);
    else
        output_rearranged(node, TUPLE(extents[0], block, block, channels, extents[2], extents[3]),
                          (const int[]){0, 3, 4, 1, 5, 2}, shape);
}

static void build_space_to_depth(Node *node) {
    Expression *const *extents = node->inputs.items[0]->shape.at, *block = block_size(node);
    Expression *height = exact_share(node, extents[2], block, "the height");
    Expression *width = exact_share(node, extents[3], block, "the width");
    output_rearranged(node, TUPLE(extents[0], extents[1], height, block, width, block),
                      is_channel_first(node) ? (const int[]){0, 1, 3, 5, 2, 4} : (const int[]){0, 3, 5, 1, 2, 4},
                      TUPLE(extents[0], multiply(extents[1], multiply(block, block)), height, width));
}

const Operator reshaping_operators[] = {
    {"DepthToSpace", 1, "T", ALL_TYPES, build_depth_to_space},
    {"Expand", 8, "Ti", ALL_TYPES, build_expand},
    {"Flatten", 1, "T", ALL_TYPES, build_flatten},
    {"Identity", 1, "v", 0, build_identity},
    {"Reshape", 1, "T", ALL_TYPES, build_reshape, .until = 4},
    {"Reshape", 5, "Ti", ALL_TYPES, build_reshape},
    {"SpaceToDepth", 1, "T", ALL_TYPES, build_space_to_depth},
    {"Squeeze", 1, "T|i", ALL_TYPES, build_squeeze},
    {"Tile", 1, "Tnn", REALS, build_tile, .until = 5},
    {"Tile", 6, "Ti", ALL_TYPES, build_tile},
    {"Transpose", 1, "T", ALL_TYPES, build_transpose},
    {"Unsqueeze", 1, "T", ALL_TYPES, build_unsqueeze, .until = 12},
    {"Unsqueeze", 13, "Ti", ALL_TYPES, build_unsqueeze},
    {0},
};
