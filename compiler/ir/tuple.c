#include "base/refusal.h"
#include "ir/expression.h"

void tuple_push(Tuple *tuple, Expression *item) {
    if (tuple->rank == MAXIMUM_RANK)
        refuse("a tensor may have at most %d axes", MAXIMUM_RANK);
    tuple->at[tuple->rank++] = item;
}

Tuple tuple_slice(Tuple tuple, int from, int to) {
    Tuple slice = {0};
    for (int i = from; i < to; i++)
        tuple_push(&slice, tuple.at[i]);
    return slice;
}

Tuple tuple_join(Tuple first, Tuple second) {
    for (int i = 0; i < second.rank; i++)
        tuple_push(&first, second.at[i]);
    return first;
}

Tuple tuple_with(Tuple tuple, int position, Expression *item) {
    tuple.at[position] = item;
    return tuple;
}

bool tuple_equal(Tuple first, Tuple second) {
    for (int i = 0; i < first.rank && first.rank == second.rank; i++)
        if (first.at[i] != second.at[i])
            return false;
    return first.rank == second.rank;
}

bool tuple_is_constant(Tuple tuple) {
    for (int i = 0; i < tuple.rank; i++)
        if (!is_constant(tuple.at[i]))
            return false;
    return true;
}

Expression *tuple_product(Tuple tuple) {
    Expression *product = integer(1);
    for (int i = 0; i < tuple.rank; i++)
        product = multiply(product, tuple.at[i]);
    return product;
}

static Tuple numbered_axes(Tuple extents, int first) {
    for (int i = 0; i < extents.rank; i++)
        extents.at[i] = axis(first + i, extents.at[i]);
    return extents;
}

Tuple axes_of(Tuple shape) { return numbered_axes(shape, 0); }

Tuple reduction_axes_of(Tuple extents) { return numbered_axes(extents, FIRST_REDUCTION_AXIS); }

Tuple extents_of(Tuple leaves) {
    for (int i = 0; i < leaves.rank; i++)
        leaves.at[i] = extent_of(leaves.at[i]);
    return leaves;
}

Expression *flatten_index(Tuple index, Tuple shape) {
    Expression *flat = integer(0);
    for (int i = 0; i < shape.rank; i++)
        flat = add(multiply(flat, shape.at[i]), index.at[i]);
    return flat;
}

Tuple unflatten_index(Expression *flat, Tuple shape) {
    int first = 0;
    while (first < shape.rank && is_value(shape.at[first], 1))
        shape.at[first++] = integer(0);
    for (int i = shape.rank - 1; i >= first; i--) {
        Expression *extent = shape.at[i];
        shape.at[i] = i == first ? flat : modulo(flat, extent);
        if (i > first)
            flat = floor_divide(flat, extent);
    }
    return shape;
}

Tuple tuple_filled(int rank, int64_t value) {
    Tuple tuple = {0};
    while (tuple.rank < rank)
        tuple_push(&tuple, integer(value));
    return tuple;
}
