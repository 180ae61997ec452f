/* A group on a GPU: one warp takes one row through all the members, as in softmax, normalisation and attention. A
   member with one value for the row is a variable, and any other lies in shared memory. */
#include "base/tally.h"
#include "ir/tensor.h"
#include "ir/walk.h"
#include "schedule/gpu.h"

typedef struct Row {
    StorageMap *map;
    const Group *group;
    Tuple place;         /* along the sink's axes */
    Expression **values; /* of each member: its variable, or the read of its first element */
    Expression *thread;
} Row;

/* The axis that a row runs along, or -1. */
static int free_axis(const Group *group, int member) {
    Tuple shape = group->members.items[member]->shape;
    for (int i = 0; i < shape.rank; i++)
        if (group->row_axes[member][i] < 0 && !is_value(shape.at[i], 1))
            return i;
    return -1;
}

static Expression *read_member(Expression *value, void *context) {
    const Row *row = context;
    int member = value->operation == OP_LOAD ? POSITION(row->group->members, value->tensor) : -1;
    if (member < 0)
        return NULL;
    Expression *own = row->values[member];
    if (own->operation != OP_READ)
        return own;
    Expression *place = expression_rewrite(value->operands[free_axis(row->group, member)], read_member, context);
    return read_buffer(own->buffer, add(own->operands[0], place));
}

static Nest nest_in_row(Row *row, int member, Expression *column) {
    Tensor *tensor = row->group->members.items[member];
    Tuple index = tensor->shape, terms = tensor->reduction;
    for (int i = 0; i < index.rank; i++) {
        int along = row->group->row_axes[member][i];
        index.at[i] = along >= 0 ? row->place.at[along] : i == free_axis(row->group, member) ? column : integer(0);
    }
    Nest nest = {.combine = tensor->combine, .program = row->map->program};
    for (int i = 0; i < terms.rank; i++) {
        terms.at[i] = is_value(terms.at[i], 1) ? integer(0) : new_counter(terms.at[i]);
        if (!is_constant(terms.at[i]))
            tuple_push(&nest.inner, terms.at[i]);
    }
    Expression *from[] = {tensor->body, tensor->term}, **to[] = {&nest.body, &nest.term};
    for (int i = 0; i < 2 && from[i]; i++)
        *to[i] = expression_at(storage_lower(row->map, expression_rewrite(from[i], read_member, row)), index, terms);
    Expression *own = row->values[member];
    nest.target = tensor == row->group->sink ? storage_element(row->map, tensor, index)
                  : column                   ? read_buffer(own->buffer, add(own->operands[0], column))
                                             : own;
    return nest;
}

static void compute_member(Block *block, Row *row, int member) {
    int along = free_axis(row->group, member);
    if (along < 0) {
        Nest nest = nest_in_row(row, member, NULL);
        block_assign(block, STATEMENT_DECLARE, nest.target,
                     nest.term ? reduce_in_warp(block, nest, row->thread) : nest.body);
        return;
    }
    Expression *length = row->group->members.items[member]->shape.at[along];
    Block *loop = block;
    Expression *column = add(times(block_loop(&loop, ceiling_divide(length, integer(WARP))), WARP), row->thread);
    schedule_naive(block_when(loop, less(column, length)), nest_in_row(row, member, column));
    block_add(block, STATEMENT_BARRIER, NULL)->threads = WARP;
}

void schedule_row_group(Block *block, StorageMap *map, const Group *group) {
    tally("schedule: a group in each warp");
    int outer_variable = renumber_variables(FIRST_KERNEL_VARIABLE), last = group->members.count - 1;
    Tuple rows = tuple_with(group->sink->shape, free_axis(group, last), integer(1));
    Expression *count = tuple_product(rows), *warps = integer(group->rows);
    Block body = {0};
    Tuple position = gpu_position(&body, ceiling_divide(count, warps), (int)group->rows * WARP);
    Expression *warp = floor_divide(position.at[1], integer(WARP));
    Row row = {map, group, .values = NEW_ARRAY(Expression *, last + 1),
               .thread = modulo(position.at[1], integer(WARP))};
    for (int i = 0; i < last; i++) {
        Tensor *member = group->members.items[i];
        int64_t length = free_axis(group, i) < 0 ? 0 : MAX(member->shape.at[free_axis(group, i)]->maximum, 1);
        row.values[i] = length ? read_buffer(shared_array(&body, map->program, member->type, length * group->rows),
                                             times(warp, length))
                               : new_variable(member->type, false);
    }
    Expression *number = block_let(&body, add(multiply(position.at[0], warps), warp));
    Block *inside = block_when(&body, less(number, count));
    row.place = unflatten_index(number, rows);
    for (int i = 0; i <= last; i++)
        compute_member(inside, &row, i);
    renumber_variables(outer_variable);
    add_kernel(block, map->program, group->sink, body,
               multiply(tuple_product(group->sink->shape), tuple_product(group->sink->reduction)));
}
