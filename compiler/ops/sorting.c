/* Operators that rest on sorting. Formulas make the keys and gather the results; routines only order positions. */
#include "runtime/sorting.h"
#include "ir/keys.h"
#include "ops/calls.h"
#include "ops/formulas.h"
#include "ops/shapes.h"
#include "ops/views.h"

static const Routine least_items = ROUTINE("sorting.h", onnxcc_least_items),
                     group_items = ROUTINE("sorting.h", onnxcc_group_items),
                     suppress_boxes = ROUTINE("sorting.h", onnxcc_suppress_boxes);

static Expression *descending_key(Expression *value) { return unary(OP_NOT, sort_key(value)); }

static Expression *key_kind(const Tensor *keys) {
    return integer(keys->type == TYPE_STRING  ? ONNXCC_KEYS_TEXT
                   : keys->type == TYPE_INT64 ? ONNXCC_KEYS_64
                                              : ONNXCC_KEYS_32);
}

/* The positions of the `taken` least keys in each of the lists, in order. */
static Tensor *least_positions(Node *node, Tensor *keys, Tuple lists, Expression *taken) {
    Tuple sizes = TUPLE(key_kind(keys), tuple_product(lists), keys->shape.at[lists.rank], taken);
    return CALL(node->graph, least_items, TENSORS(keys), sizes, {TYPE_INDEX, tuple_join(lists, TUPLE(taken))})[0];
}

static void build_top_k(Node *node) {
    Tensor *x = input(node, 0);
    int along = checked_axis(integer_attribute(node, "axis", -1), x->shape.rank), last = x->shape.rank - 1;
    AxisSet searched = 1U << along;
    Expression *length = x->shape.at[along];
    Expression *k = index_from(node->opset < 10 ? whole_constant(TYPE_INT64, required_integer(node, "k"))
                                                : scalar_of(node, input(node, 1), "k"));
    require_at_most(node, k, length, "k exceeds the extent of the axis");
    k = checked_extent(node, k, length);
    ignore_attribute(node, "sorted");

    Tuple lists = tuple_pick(x->shape, ~searched), moved = tuple_join(lists, TUPLE(length)), from = axes_of(moved);
    Expression *value = load(x, tuple_merge(searched, TUPLE(from.at[last]), tuple_slice(from, 0, last)));
    Tensor *keys =
        step_map(node, moved, integer_attribute(node, "largest", 1) ? descending_key(value) : sort_key(value));
    Tensor *positions = least_positions(node, keys, lists, k);

    Tuple shape = tuple_with(x->shape, along, k), at = axes_of(shape);
    Expression *position = load(positions, tuple_join(tuple_pick(at, ~searched), TUPLE(at.at[along])));
    output_map(node, shape, load(x, tuple_with(at, along, position)));
    set_output(node, 1, graph_map(node->graph, TYPE_INT64, shape, position));
}

static void build_unique(Node *node) {
    Graph *graph = node->graph;
    Tensor *x = input(node, 0);
    if (!attribute(node, "axis", ATTRIBUTE_INTEGER))
        x = flattened(graph, x);
    int along = checked_axis(integer_attribute(node, "axis", 0), x->shape.rank);
    Tuple all = TUPLE(x->shape.at[along]), item = tuple_pick(x->shape, ~(1U << along));
    Tuple moved = tuple_join(all, item), from = axes_of(moved);
    Expression *value = load(x, tuple_merge(1U << along, TUPLE(from.at[0]), tuple_slice(from, 1, from.rank)));
    Tensor *keys = step_map(node, moved, sort_key(value));
    Tuple sizes =
        TUPLE(key_kind(keys), tuple_product(item), all.at[0], integer(integer_attribute(node, "sorted", 1) != 0));
    Tensor **found = CALL(graph, group_items, TENSORS(keys), sizes, {TYPE_INDEX}, {TYPE_INDEX, all}, {TYPE_INDEX, all},
                          {TYPE_INDEX, all});

    Tuple groups = TUPLE(graph_extent(graph, own_element(found[0]), all.at[0]));
    Tuple shape = tuple_with(x->shape, along, groups.at[0]), at = axes_of(shape);
    output_map(node, shape, load(x, tuple_with(at, along, load(found[1], TUPLE(at.at[along])))));
    set_output(node, 1, graph_map(graph, TYPE_INT64, groups, load(found[1], axes_of(groups))));
    set_output(node, 2, graph_map(graph, TYPE_INT64, all, own_element(found[2])));
    set_output(node, 3, graph_map(graph, TYPE_INT64, groups, load(found[3], axes_of(groups))));
}

/* Each box as its least corner, then its greatest. */
static Tensor *box_corners(Node *node, Tensor *boxes, Tuple shape) {
    int64_t is_centred = integer_attribute(node, "center_point_box", 0);
    if (is_centred != 0 && is_centred != 1)
        refuse("center_point_box must be 0 or 1");
    Tuple at = axes_of(shape);
    Expression *side = modulo(at.at[2], integer(2)), *is_least = less(at.at[2], integer(2));
    Expression *first = load(boxes, tuple_with(at, 2, side)), *second = load(boxes, tuple_with(at, 2, plus(side, 2)));
    Expression *half = multiply(second, like(second, 0.5));
    return step_map(node, shape,
                    is_centred ? choose(is_least, subtract(first, half), add(first, half))
                               : choose(is_least, minimum(first, second), maximum(first, second)));
}

static Expression *optional_scalar(Node *node, int position, const char *name, Expression *otherwise) {
    Tensor *tensor = input(node, position);
    return tensor && tensor_count(tensor) != 0 ? scalar_of(node, tensor, name) : otherwise;
}

static void build_non_max_suppression(Node *node) {
    Graph *graph = node->graph;
    Tensor *scores = input(node, 1);
    require_rank(scores, "the score tensor", 3, 3);
    Expression *length = scores->shape.at[2];
    Tuple box_shape = TUPLE(scores->shape.at[0], length, integer(4));
    require_shape(node, input(node, 0), "the box tensor", box_shape);
    Tensor *corners = box_corners(node, input(node, 0), box_shape);
    Expression *most = index_from(optional_scalar(node, 2, "max_output_boxes_per_class", integer(0)));
    most = graph_extent(graph, clamp(most, integer(0), length), length);
    Tensor *overlap = step_map(node, SCALAR_SHAPE, optional_scalar(node, 3, "iou_threshold", number(TYPE_FLOAT, 0)));
    Expression *score = own_element(scores), *threshold = optional_scalar(node, 4, "score_threshold", NULL);
    Expression *competes = threshold ? less(threshold, score) : boolean(true);
    Tensor *keys =
        step_map(node, scores->shape, choose(competes, descending_key(score), whole_constant(TYPE_INT32, INT32_MAX)));

    Expression *bound = tuple_product(tuple_with(scores->shape, 2, most));
    if (corners->is_constant)
        spend_on_rereading(keys, most);
    Tensor **found = CALL(graph, suppress_boxes, TENSORS(keys, corners, overlap),
                          tuple_join(scores->shape, TUPLE(most)), {TYPE_INDEX}, {TYPE_INDEX, TUPLE(bound)},
                          {TYPE_INDEX, TUPLE(length)}, {TYPE_FLOAT, TUPLE(most, integer(4))});
    Tuple shape = TUPLE(graph_extent(graph, own_element(found[0]), bound), integer(3)), at = axes_of(shape);
    Tuple place = unflatten_index(load(found[1], TUPLE(at.at[0])), scores->shape);
    Expression *coordinate = place.at[0];
    for (int i = 1; i < place.rank; i++)
        coordinate = choose(equal(at.at[1], integer(i)), place.at[i], coordinate);
    set_output(node, 0, graph_map(graph, TYPE_INT64, shape, coordinate));
}

const Operator sorting_operators[] = {
    {"NonMaxSuppression", 10, "TT|iTT", 1 << TYPE_FLOAT, build_non_max_suppression},
    {"TopK", 1, "T", NUMBERS, build_top_k, .outputs = 2, .until = 9},
    {"TopK", 10, "Ti", NUMBERS, build_top_k, .outputs = 2},
    {"Unique", 11, "T", NUMBERS | BOOLS | STRINGS, build_unique, .outputs = 4},
    {0},
};
