/* A sequence that only the run decides, as flat data and a table of shapes. Where all its tensors share an extent, the
   form gives it and the table is not consulted. */
#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/tensor.h"
#include "ops/container.h"
#include "ops/shapes.h"
#include "ops/views.h"

/* A sequence that nothing bounds has room for this many elements for each unit of capacity. */
enum { ELEMENTS_PER_CAPACITY = 256 };

static Expression *whole(int64_t value) { return whole_constant(TYPE_INT64, value); }

Table *table_new(Form form, Tensor *data, Tensor *shapes) {
    return arena_copy(&(Table){form, data, shapes}, sizeof(Table));
}

Tensor *with_room(Graph *graph, Tensor *data, Expression *least) {
    Tensor *size = graph_copy(graph, graph_map(graph, TYPE_INT64, SCALAR_SHAPE, data->shape.at[0]), graph->current);
    Expression *room = maximum(integer(MIN(graph->capacity * ELEMENTS_PER_CAPACITY, MAXIMUM_EXTENT)), least);
    Tuple shape = TUPLE(graph_extent(graph, index_from(own_element(size)), room));
    return graph_map(graph, data->type, shape, load(data, axes_of(shape)));
}

Table *stacked_table(Graph *graph, Tensor *stack) {
    Tuple shape = tuple_slice(stack->shape, 1, stack->shape.rank);
    Tuple rows = TUPLE(stack->shape.at[0], integer(shape.rank));
    Tensor *extents = graph_vector(graph, TYPE_INT64, shape.rank, shape.at);
    Tensor *data = flattened(graph, stack);
    /* The product of several bounds would be far too large. */
    if (has_several_sizes(stack->shape))
        data = with_room(graph, data, integer(0));
    return table_new(form_like(stack->type, shape), data,
                     graph_map(graph, TYPE_INT64, rows, load(extents, TUPLE(axes_of(rows).at[1]))));
}

static Tensor *widened(Graph *graph, Tensor *shapes, int width) {
    Tuple rows = tuple_with(shapes->shape, 1, integer(width)), at = axes_of(rows);
    Expression *own = shapes->shape.at[1];
    Expression *extent = load(shapes, TUPLE(at.at[0], minimum(at.at[1], plus(own, -1))));
    return graph_map(graph, TYPE_INT64, rows, choose(less(at.at[1], own), extent, whole(-1)));
}

Table *joined_table(Graph *graph, Form form, Table *const *tables, int count) {
    TensorList data = {0}, shapes = {0};
    PUSH(data, placeholder(graph, form_like(form.type, TUPLE(integer(0)))));
    PUSH(shapes, placeholder(graph, form_like(TYPE_INT64, TUPLE(integer(0), integer(form.width)))));
    for (int i = 0; i < count; i++) {
        PUSH(data, tables[i]->data);
        PUSH(shapes, widened(graph, tables[i]->shapes, form.width));
    }
    Tensor *joined = graph_concat(graph, data, 0);
    return table_new(form, joined, graph_concat(graph, shapes, 0));
}

static bool is_uniform(const Form *form) {
    for (int i = 0; i < form->shape.rank; i++)
        if (!form->shape.at[i])
            return false;
    return !form->is_mixed;
}

/* It stops growing just past the largest extent, so that no table can make it overflow. */
static Expression *listed_size(const Table *table, Expression *position) {
    Expression *size = whole(1);
    for (int i = 0; i < table->form.width; i++) {
        Expression *extent = load(table->shapes, TUPLE(position, integer(i)));
        size = minimum(multiply(size, choose(less(extent, whole(0)), whole(1), extent)), whole(MAXIMUM_EXTENT + 1));
    }
    return size;
}

static Expression *listed_offset(Graph *graph, const Table *table, Expression *position) {
    Tuple rows = TUPLE(table_length(table));
    Expression *row = reduction_axes_of(rows).at[0];
    Expression *term = choose(less(row, position), listed_size(table, row), whole(0));
    return own_element(graph_reduce(graph, TYPE_INT64, SCALAR_SHAPE, OP_ADD, rows, term));
}

Tensor *table_stack(Graph *graph, const Table *table) {
    if (!is_uniform(&table->form) || table->form.shape.rank < 0)
        return NULL;
    Tuple rows = TUPLE(table_length(table), tuple_product(table->form.shape));
    bool is_known = tuple_product(rows) == table->data->shape.at[0] && !(tuple_product(rows)->uses & USES_SIZE);
    return is_known ? graph_reshape(graph, table->data, rows) : NULL;
}

Expression *table_size(const Table *table, Expression *position) {
    return is_uniform(&table->form) ? tuple_product(table->form.shape) : index_from(listed_size(table, position));
}

Expression *table_offset(Graph *graph, const Table *table, Expression *position) {
    return is_uniform(&table->form) ? multiply(position, tuple_product(table->form.shape))
                                    : index_from(listed_offset(graph, table, position));
}

Table *checked_table(Graph *graph, Form form, Tensor *data, Tensor *shapes) {
    Tuple at = axes_of(shapes->shape);
    Expression *extent = own_element(shapes);
    Expression *is_valid = both(less_equal(whole(-form.is_mixed), extent), less_equal(extent, whole(MAXIMUM_EXTENT)));
    if (form.is_mixed) {
        Expression *before = load(shapes, TUPLE(at.at[0], maximum(plus(at.at[1], -1), integer(0))));
        is_valid = both(is_valid, either(less_equal(whole(0), before), less(extent, whole(0))));
    }
    for (int i = 0; i < form.shape.rank; i++)
        if (form.shape.at[i])
            is_valid = both(is_valid, either(opposite(equal(at.at[1], integer(i))),
                                             equal(extent, cast(TYPE_INT64, form.shape.at[i]))));
    Table *table =
        table_new(form, data, graph_guarded_map(graph, TYPE_INT64, shapes->shape, extent, is_valid, STATUS_SHAPE));
    graph_require(graph, equal(listed_offset(graph, table, table_length(table)), cast(TYPE_INT64, data->shape.at[0])),
                  STATUS_SHAPE, "the shapes of the sequence do not add up to its size");
    return table;
}

/* The data bounds an extent, unless another extent is 0. */
Expression *table_extent_bound(const Graph *graph, const Table *table) {
    int open = 0;
    Expression *others = integer(1), *size = table->data->shape.at[0], *capacity = integer(graph->capacity);
    for (int i = 0; i < table->form.shape.rank; i++) {
        Expression *extent = table->form.shape.at[i];
        if (extent && !(extent->uses & USES_SIZE))
            others = multiply(others, extent);
        else
            open++;
    }
    Expression *bound = floor_divide(capacity_of(size), maximum(others, integer(1)));
    if (open > 1 || is_value(others, 0))
        return maximum(bound, capacity);
    /* Room that is only a guess would grow with every tensor that is computed from this one. */
    bool is_guess = size->uses & USES_SIZE &&
                    capacity_of(size)->minimum >= MIN(graph->capacity, DEFAULT_CAPACITY) * ELEMENTS_PER_CAPACITY;
    return is_guess ? minimum(bound, capacity) : bound;
}

Tuple table_shape(Graph *graph, const Table *table, Expression *position) {
    Tuple shape = table->form.shape;
    if (table->form.is_empty)
        refuse_shapes("the sequence is empty");
    if (shape.rank < 0)
        refuse("the file does not declare the rank of the sequence's tensors; give their shape with --shape");
    for (int i = 0; i < table->form.width; i++) {
        Expression *listed = load(table->shapes, TUPLE(position, integer(i)));
        if (table->form.is_mixed && (i == shape.rank - 1 || i == shape.rank))
            graph_require(graph, i < shape.rank ? less_equal(whole(0), listed) : less(listed, whole(0)), STATUS_SHAPE,
                          "the tensor does not have rank %d", shape.rank);
        if (i < shape.rank && !shape.at[i])
            shape.at[i] =
                graph_extent(graph, maximum(index_from(listed), integer(0)), table_extent_bound(graph, table));
    }
    return shape;
}
