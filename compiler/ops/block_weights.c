/* Weights of a few bits, with a scale for each block of them. */
#include "ir/evaluate.h"
#include "ops/microsoft.h"
#include "ops/product.h"
#include "ops/quantization.h"

/* The bits of the values in a byte, which are packed along the last axis, the first one lowest. */
static int bits_attribute(Node *node) {
    int64_t bits = integer_attribute(node, "bits", 4);
    if (bits != 2 && bits != 4 && bits != 8)
        refuse("bits must be 2, 4 or 8");
    return (int)bits;
}

/* An element as a float. Only uint8 is packed. */
static Expression *unpacked(Tensor *tensor, int bits, Tuple at) {
    if (tensor->type != TYPE_UINT8 || bits == 8)
        return cast(TYPE_FLOAT, load(tensor, at));
    Expression *place = at.at[at.rank - 1], *per_byte = integer(8 / bits);
    Expression *byte = cast(TYPE_UINT32, load(tensor, tuple_with(at, at.rank - 1, floor_divide(place, per_byte))));
    Expression *shifted = binary(OP_SHIFT_RIGHT, byte, cast(TYPE_UINT32, times(modulo(place, per_byte), bits)));
    return cast(TYPE_FLOAT, both(shifted, like(shifted, (1 << bits) - 1)));
}

/* The shape that a tensor holding so many values has. */
static Tuple stored_shape(const Tensor *tensor, int bits, Tuple values) {
    int last = values.rank - 1;
    return tensor->type != TYPE_UINT8 ? values
                                      : tuple_with(values, last, ceiling_divide(values.at[last], integer(8 / bits)));
}

typedef struct Blocks {
    Tensor *values, *scales, *zero_points;
    int bits;
    int middle; /* the zero point where there are none */
} Blocks;

static Expression *weight_at(const Blocks *blocks, Tuple at, Tuple block) {
    Expression *zero =
        blocks->zero_points ? unpacked(blocks->zero_points, blocks->bits, block) : number(TYPE_FLOAT, blocks->middle);
    return multiply(subtract(unpacked(blocks->values, blocks->bits, at), zero), load(blocks->scales, block));
}

/* Older files hold these tensors flat. Constants get a type of their own width, which the passes know. */
static Tensor *as_matrix(Node *node, Tensor *tensor, const char *name, int bits, Tuple values) {
    Tuple shape = stored_shape(tensor, bits, values);
    same_extent(node, tuple_product(tensor->shape), tuple_product(shape),
                arena_format("the size of %s and N and K", name));
    if (!tensor->is_constant || tensor->type != TYPE_UINT8 || bits == 8)
        return graph_reshape(node->graph, tensor, shape);
    Type type = bits == 4 ? TYPE_UINT4 : TYPE_UINT2;
    const void *data = unpacked_elements(type, tensor_data(tensor), (size_t)tensor_count(tensor) * 8 / (size_t)bits);
    return graph_constant(node->graph, type, TUPLE(shape.at[0], times(shape.at[1], 8 / bits)), data);
}

/* The block of each row of the weights, where the file lists them. */
static Tensor *listed_blocks(Node *node, Tensor *listed, Expression *depth, Expression *count) {
    require_rank(listed, "g_idx", 1, 1);
    require_at_most(node, depth, listed->shape.at[0], "g_idx is shorter than K");
    Expression *block = index_from(load(listed, axes_of(TUPLE(depth))));
    Expression *is_inside = both(less_equal(integer(0), block), less(block, count));
    return graph_guarded_map(node->graph, TYPE_INDEX, TUPLE(depth), block, is_inside, STATUS_INDEX);
}

static void build_block_product(Node *node) {
    enum { X, WEIGHTS, SCALES, ZERO_POINTS, LISTED, BIAS };
    ignore_attribute(node, "accuracy_level"); /* the least precision that is acceptable */
    refuse_flag(node, "weight_prepacked");
    Expression *depth = integer(checked_size("K", required_integer(node, "K"), 1));
    Expression *columns = integer(checked_size("N", required_integer(node, "N"), 1));
    Expression *size = integer(checked_size("block_size", required_integer(node, "block_size"), 16));
    Expression *count = ceiling_divide(depth, size);
    Tensor *zero_points = input(node, ZERO_POINTS);
    if (input(node, WEIGHTS)->type != TYPE_UINT8 ||
        (zero_points && zero_points->type != TYPE_UINT8 && zero_points->type != node->type))
        refuse("the weights must be uint8, and their zero points uint8 or of the input's type");

    Blocks blocks = {.bits = bits_attribute(node)};
    blocks.middle = 1 << (blocks.bits - 1);
    blocks.values = as_matrix(node, input(node, WEIGHTS), "B", blocks.bits, TUPLE(columns, multiply(count, size)));
    blocks.scales = as_matrix(node, input(node, SCALES), "scales", blocks.bits, TUPLE(columns, count));
    if (zero_points)
        blocks.zero_points = as_matrix(node, zero_points, "zero_points", blocks.bits, TUPLE(columns, count));
    Tuple shape = TUPLE(depth, columns), at = axes_of(shape);
    Expression *block = input(node, LISTED)
                            ? load(listed_blocks(node, input(node, LISTED), depth, count), TUPLE(at.at[0]))
                            : floor_divide(at.at[0], size);
    Tensor *weights = step_map(node, shape, weight_at(&blocks, TUPLE(at.at[1], at.at[0]), TUPLE(at.at[1], block)));
    Tensor *product = with_bias(node, matrix_product(node, input(node, X), weights), input(node, BIAS));
    set_output(node, 0, in_type(node, node->type, product));
}

static void build_block_gather(Node *node) {
    Blocks blocks = {node->inputs.items[0], node->inputs.items[2], input(node, 3)};
    Tensor *indices = input(node, 1);
    Type type = blocks.values->type;
    ignore_attribute(node, "bits"); /* where the type tells it */
    blocks.bits = type == TYPE_UINT8 ? bits_attribute(node) : 8;
    if (!((SMALL_INTEGERS | SMALL_REALS | 1 << TYPE_UINT8) >> type & 1))
        refuse("the data cannot be %s", type_info[type].name);
    blocks.middle = type == TYPE_UINT8 ? 1 << (blocks.bits - 1) : 0;
    Tuple whole = blocks.values->shape;
    int gathered = checked_axis(integer_attribute(node, "gather_axis", 0), whole.rank);
    int blocked = checked_axis(integer_attribute(node, "quantize_axis", 1), whole.rank);
    if (type == TYPE_UINT8)
        whole.at[whole.rank - 1] = times(whole.at[whole.rank - 1], 8 / blocks.bits);
    int64_t stated = checked_size("block_size", integer_attribute(node, "block_size", 128), 0);
    Expression *size = stated ? integer(stated) : maximum(whole.at[blocked], integer(1));
    Tuple counts = tuple_with(whole, blocked, ceiling_divide(whole.at[blocked], size));
    require_broadcast(node, blocks.scales->shape, counts);
    blocks.scales = step_map(node, counts, broadcast_element(blocks.scales, counts));
    require_zero_point_type(blocks.zero_points, blocks.values);
    if (blocks.zero_points)
        require_shape(node, blocks.zero_points, "zero_points", stored_shape(blocks.zero_points, blocks.bits, counts));

    AxisSet chosen = axis_range(gathered, gathered + indices->shape.rank);
    Tuple shape = tuple_merge(chosen, indices->shape, tuple_pick(whole, ~(1U << gathered))), at = axes_of(shape);
    Expression *extent = whole.at[gathered], *index = index_from(load(indices, tuple_pick(at, chosen)));
    require_at_most(node, integer(1), extent, "there is no data to gather from");
    index = choose(less(index, integer(0)), add(index, extent), index);
    Expression *inside = clamp(index, integer(0), plus(extent, -1));
    Tuple place = tuple_merge(1U << gathered, TUPLE(inside), tuple_pick(at, ~chosen));
    Expression *weight = weight_at(&blocks, place, tuple_with(place, blocked, floor_divide(place.at[blocked], size)));
    /* Unlike Gather, it is defined to give zeros for an index out of range. */
    output_map(node, shape, choose(equal(index, inside), weight, like(weight, 0)));
}

const Operator block_weight_operators[] = {
    {"GatherBlockQuantized", 1, "aiT|a", REALS & ~(1 << TYPE_DOUBLE), build_block_gather, MICROSOFT},
    {"MatMulNBits", 1, "TqT|aiT", REALS & ~(1 << TYPE_DOUBLE), build_block_product, MICROSOFT},
    {0},
};
