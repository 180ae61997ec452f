/* Between a tensor and the sequence of its pieces along one axis. */
#include "ops/container.h"
#include "ops/delegate.h"
#include "ops/views.h"

/* More pieces than this are better off in a table than as tensors of their own. */
enum { MOST_LISTED_PIECES = 1024 };

/* The piece that holds a position of the whole: where it starts along the axis, and its length. */
typedef struct Piece {
    Expression *start, *length;
} Piece;

static Piece find_piece(Graph *graph, Tensor *lengths, Expression *extent, Expression *position) {
    Tensor *ends = graph_scan(graph, TYPE_INT64, lengths->shape, OP_ADD, 0, own_element(lengths));
    Expression *has_ended = less_equal(index_from(load(ends, reduction_axes_of(ends->shape))), axis(0, extent));
    Tensor *numbers = graph_reduce(graph, TYPE_INT64, TUPLE(extent), OP_ADD, ends->shape, cast(TYPE_INT64, has_ended));
    Tuple piece = TUPLE(index_from(load(numbers, TUPLE(position))));
    return (Piece){index_from(subtract(load(ends, piece), load(lengths, piece))), index_from(load(lengths, piece))};
}

/* Where an element of the whole lies in the pieces' flat data. */
static Expression *flat_position(Tuple shape, int along, Tuple at, Piece piece) {
    Tuple inside = tuple_with(at, along, subtract(at.at[along], piece.start));
    return add(tuple_product(tuple_with(shape, along, piece.start)),
               flatten_index(inside, tuple_with(shape, along, piece.length)));
}

static Table *even_pieces(Graph *graph, Tensor *x, int along, Expression *length, bool keeps_axis) {
    Tuple piece = tuple_with(x->shape, along, length);
    Tuple shape = tuple_join(TUPLE(floor_divide(x->shape.at[along], length)), piece), at = axes_of(shape);
    Tuple source = tuple_slice(at, 1, at.rank);
    source.at[along] = add(multiply(at.at[0], length), source.at[along]);
    Tensor *stack = graph_map(graph, x->type, shape, load(x, source));
    return stacked_table(graph, keeps_axis ? stack : graph_reshape(graph, stack, tuple_pick(shape, ~(2U << along))));
}

static Table *uneven_pieces(Node *node, Tensor *x, int along, Tensor *listed) {
    Graph *graph = node->graph;
    Expression *extent = x->shape.at[along];
    Tensor *lengths = checked_lengths(node, listed, listed->shape.at[0], extent);
    lengths = in_type(node, TYPE_INT64, lengths);
    Tensor *total = graph_reduce(graph, TYPE_INT64, SCALAR_SHAPE, OP_ADD, lengths->shape,
                                 load(lengths, reduction_axes_of(lengths->shape)));
    same_extent(node, index_from(own_element(total)), extent, "the sum of the sizes and the extent");

    Tuple at = reduction_axes_of(x->shape), rows = TUPLE(lengths->shape.at[0], integer(x->shape.rank));
    Expression *target = flat_position(x->shape, along, at, find_piece(graph, lengths, extent, at.at[along]));
    Tensor *room = placeholder(graph, form_like(x->type, TUPLE(tuple_product(x->shape))));
    Tensor *data = graph_scatter(graph, room, OP_CONSTANT, x->shape, TUPLE(target), load(x, at), NULL);
    Tensor *extents = graph_vector(graph, TYPE_INT64, x->shape.rank, x->shape.at);
    at = axes_of(rows);
    Expression *cell =
        choose(equal(at.at[1], integer(along)), load(lengths, TUPLE(at.at[0])), load(extents, TUPLE(at.at[1])));
    return table_new(form_like(x->type, tuple_with(x->shape, along, NULL)), data,
                     graph_map(graph, TYPE_INT64, rows, cell));
}

static void build_split(Node *node) {
    Graph *graph = node->graph;
    Tensor *x = input(node, 0), *lengths = input(node, 1);
    int along = checked_axis(integer_attribute(node, "axis", 0), x->shape.rank);
    bool keeps_axis = integer_attribute(node, "keepdims", 1) || lengths;
    Expression *extent = x->shape.at[along];
    if (!lengths || !lengths->shape.rank) {
        Expression *length = lengths ? index_from(own_element(lengths)) : integer(1);
        require_at_most(node, integer(1), length, "the size of the pieces must be positive");
        length = maximum(length, integer(1));
        if (is_constant(length) && is_value(modulo(extent, length), 0)) {
            output_sequence(node, x->type, even_pieces(graph, x, along, length, keeps_axis), (TensorList){0});
            return;
        }
        Tuple pieces = TUPLE(graph_extent(graph, ceiling_divide(extent, length), extent));
        lengths = graph_map(graph, TYPE_INT64, pieces,
                            minimum(length, subtract(extent, multiply(axes_of(pieces).at[0], length))));
    }
    require_rank(lengths, "the sizes", 1, 1);
    int64_t count = tensor_count(lengths);
    if (count < 1 || count > MOST_LISTED_PIECES) {
        output_sequence(node, x->type, uneven_pieces(node, x, along, lengths), (TensorList){0});
        return;
    }
    allow_for_node(0, count);
    Node *split = with_integer(delegate(node, "Split", TENSORS(x, in_type(node, TYPE_INT64, lengths))), "axis", along);
    output_sequence(node, x->type, NULL, outputs_of(split, (int)count));
}

/* The table's rows must all equal the first, except for the extent along that axis. */
static void require_alike(Graph *graph, const Table *table, int along) {
    Tuple at = reduction_axes_of(table->shapes->shape);
    Expression *extent = load(table->shapes, at), *first = load(table->shapes, TUPLE(integer(0), at.at[1]));
    Expression *is_free = both(equal(at.at[1], integer(along)), less_equal(like(extent, 0), extent));
    bool may_differ = table->form.is_mixed;
    for (int i = 0; i < table->form.shape.rank; i++)
        may_differ |= i != along && !table->form.shape.at[i];
    if (may_differ)
        graph_require(graph,
                      own_element(graph_reduce(graph, TYPE_BOOL, SCALAR_SHAPE, OP_AND, table->shapes->shape,
                                               either(is_free, equal(extent, first)))),
                      STATUS_SHAPE, "the tensors' shapes do not match");
}

static Tensor *joined_pieces(Node *node, const Table *table, int64_t chosen, bool is_new) {
    Graph *graph = node->graph;
    Tuple shape = table_shape(graph, table, integer(0));
    int along = checked_axis(chosen, shape.rank + is_new);
    require_alike(graph, table, is_new ? -1 : along);
    if (is_new)
        shape = tuple_merge(1U << along, TUPLE(integer(1)), shape);
    Expression *length = shape.at[along];
    Piece piece;
    if (is_new || table->form.shape.at[along]) {
        shape.at[along] = multiply(table_length(table), length);
        piece = (Piece){multiply(floor_divide(axes_of(shape).at[along], maximum(length, integer(1))), length), length};
    } else {
        Tuple rows = TUPLE(table_length(table));
        Tensor *lengths = step_map(node, rows, load(table->shapes, TUPLE(axes_of(rows).at[0], integer(along))));
        Tensor *total =
            graph_reduce(graph, TYPE_INT64, SCALAR_SHAPE, OP_ADD, rows, load(lengths, reduction_axes_of(rows)));
        shape.at[along] = graph_extent(graph, index_from(own_element(total)), table_extent_bound(graph, table));
        piece = find_piece(graph, lengths, shape.at[along], axes_of(shape).at[along]);
    }
    return graph_map(graph, table->form.type, shape,
                     load(table->data, TUPLE(flat_position(shape, along, axes_of(shape), piece))));
}

static void build_concat(Node *node) {
    Container *sequence = sequence_input(node, 0);
    int64_t along = required_integer(node, "axis");
    bool is_new = flag_attribute(node, "new_axis");
    require_at_most(node, integer(1), sequence_length(sequence), "the sequence is empty");
    if (sequence->table) {
        set_output(node, 0, joined_pieces(node, sequence_table(node->graph, sequence), along, is_new));
        return;
    }
    TensorList pieces = {0};
    FOR_EACH (Tensor, item, sequence->items)
        PUSH(pieces, is_new ? insert_axes(node, item, 1U << checked_axis(along, item->shape.rank + 1)) : item);
    set_output(node, 0, output_of(with_integer(delegate(node, "Concat", pieces), "axis", along)));
}

const Operator pieces_operators[] = {
    {"ConcatFromSequence", 11, "v", 0, build_concat},
    {"SplitToSequence", 11, "T|i", ALL_TYPES, build_split},
    {0},
};
