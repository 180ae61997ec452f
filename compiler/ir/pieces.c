#include "ir/pieces.h"

#include "base/tally.h"
#include "ir/tensor.h"
#include "ir/walk.h"

/* Looking through a Concat costs a visit to each piece. */
enum { MOST_PIECES = 64, DEEPEST_PIECE = 128 };

int nesting_of(const Tensor *tensor) {
    int nesting = tensor->body && tensor->body->operation == OP_LOAD ? tensor->body->tensor->nesting : 0;
    if (tensor->kind == TENSOR_CONCAT || tensor->kind == TENSOR_PAD)
        FOR_EACH (Tensor, piece, tensor->operands)
            nesting = MAX(nesting, piece->nesting + 1);
    return nesting;
}

bool shows_pieces(const Tensor *tensor) {
    return (tensor->kind == TENSOR_CONCAT || tensor->kind == TENSOR_PAD) && tensor->nesting % DEEPEST_PIECE != 0;
}

static bool lies_within(Expression *index, Expression *start, Expression *extent) {
    return index->minimum >= start->maximum && index->maximum < add(start, extent)->minimum;
}

Expression *element_in_piece(Tensor *whole, Tuple index) {
    Tuple offset = {0};
    for (int i = 0; i < whole->operands.count && whole->operands.count <= MOST_PIECES; i++) {
        Tensor *piece = whole->operands.items[i];
        /* Once it has its place there, the whole is as near. */
        if (piece->host)
            return NULL;
        offset = next_piece_offset(whole, i, offset);
        Tuple inside = index;
        bool is_inside = true;
        for (int k = 0; k < index.rank; k++) {
            if (piece->shape.at[k] == whole->shape.at[k] || (whole->kind == TENSOR_CONCAT && k != whole->axis))
                continue;
            if (whole->kind == TENSOR_PAD && (index.at[k]->maximum < offset.at[k]->minimum ||
                                              index.at[k]->minimum >= add(offset.at[k], piece->shape.at[k])->maximum))
                return whole->body;
            is_inside = is_inside && lies_within(index.at[k], offset.at[k], piece->shape.at[k]);
            inside.at[k] = subtract(index.at[k], offset.at[k]);
        }
        if (is_inside)
            return cast(whole->type, load(piece, inside));
    }
    return NULL;
}

Expression *counting_formula(Type type, Tuple shape, const void *data) {
    int64_t count = tuple_product(shape)->value.integer, steps[MAXIMUM_RANK], stride = 1;
    if ((type != TYPE_INT32 && type != TYPE_INT64 && type != TYPE_INDEX) || count < 2)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        if (scalar_read(type, data, i).integer < 0 || scalar_read(type, data, i).integer > MAXIMUM_EXTENT / 2)
            return NULL;
    int64_t first = scalar_read(type, data, 0).integer;
    Expression *formula = integer(first);
    for (int k = shape.rank; k-- > 0; stride *= shape.at[k]->value.integer) {
        steps[k] = stride < count ? scalar_read(type, data, stride).integer - first : 0;
        formula = add(formula, times(axes_of(shape).at[k], steps[k]));
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t expected = first, rest = i;
        for (int k = shape.rank; k-- > 0; rest /= shape.at[k]->value.integer)
            expected += rest % shape.at[k]->value.integer * steps[k];
        if (scalar_read(type, data, i).integer != expected)
            return NULL;
    }
    return cast(type, formula);
}

/* A range of a Concat along its own axis stays in pieces, so that a chain of updates copies each element once. */
static void add_range(Graph *graph, Tensor *tensor, int along, int64_t from, int64_t to, TensorList *pieces) {
    if (from >= to)
        return;
    if (tensor->kind == TENSOR_CONCAT && shows_pieces(tensor) && tensor->axis == along &&
        tensor->operands.count < MOST_PIECES) {
        int64_t start = 0;
        FOR_EACH (Tensor, piece, tensor->operands) {
            int64_t extent = piece->shape.at[along]->maximum;
            add_range(graph, piece, along, MAX(from - start, 0), MIN(to - start, extent), pieces);
            start += extent;
        }
        return;
    }
    Tuple shape = tuple_with(tensor->shape, along, integer(to - from)), at = axes_of(shape);
    PUSH(*pieces, graph_map(graph, tensor->type, shape, load(tensor, tuple_with(at, along, plus(at.at[along], from)))));
}

static Tensor *with_box(Graph *graph, Tensor *base, Tensor *box, Tuple start, int along) {
    while (along < box->shape.rank && box->shape.at[along] == base->shape.at[along])
        along++;
    if (along == box->shape.rank)
        return box;
    int64_t from = start.at[along]->maximum, to = from + box->shape.at[along]->maximum;
    TensorList pieces = {0}, middle = {0};
    add_range(graph, base, along, 0, from, &pieces);
    add_range(graph, base, along, from, to, &middle);
    Tensor *updated = with_box(graph, graph_concat(graph, middle, along), box, start, along + 1);
    PUSH(pieces, updated);
    add_range(graph, base, along, to, base->shape.at[along]->maximum, &pieces);
    return graph_concat(graph, pieces, along);
}

Tensor *scatter_as_pieces(Graph *graph, Tensor *base, Tuple extents, Tuple target, Expression *value) {
    if (!tuple_is_constant(base->shape) || !tuple_is_constant(extents) || is_value(tuple_product(extents), 0))
        return NULL;
    Tuple each = reduction_axes_of(extents), shape = base->shape, start = target, index = each;
    for (int k = 0; k < shape.rank; k++) {
        uint32_t used = target.at[k]->axes >> FIRST_REDUCTION_AXIS;
        int source = used ? __builtin_ctz(used) : -1;
        shape.at[k] = used ? extents.at[source] : integer(1);
        start.at[k] = used ? subtract(target.at[k], each.at[source]) : target.at[k];
        if (!is_constant(start.at[k]) || (used && index.at[source] != each.at[source]) || target.at[k]->minimum < 0 ||
            target.at[k]->maximum >= base->shape.at[k]->maximum)
            return NULL;
        if (used)
            index.at[source] = axis(k, shape.at[k]);
    }
    if (tuple_product(shape) != tuple_product(extents))
        return NULL;
    tally("rewrite: scatter a box as pieces");
    return with_box(graph, base, graph_map(graph, base->type, shape, expression_at(value, SCALAR_SHAPE, index)), start,
                    0);
}
