#include "schedule/nest.h"

#include "base/tally.h"
#include "ir/graph.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "ir/work.h"

enum { FORMULA_COUNT = 4 };

static Expression **formula_of(Nest *nest, int which) {
    return (Expression * *[]){&nest->target, &nest->body, &nest->term, &nest->guard}[which];
}

Box whole_box(Tuple shape) { return (Box){tuple_filled(shape.rank, 0), shape}; }

/* Two counters are one if no formula can tell (a, b) from (0, a * extent + b). */
static bool merge_counters(Nest *nest, Tuple *counters, int first) {
    Expression *pair[] = {counters->at[first], counters->at[first + 1]};
    Expression *merged = new_counter(multiply(extent_of(pair[0]), extent_of(pair[1])));
    Expression *flat = add(multiply(pair[0], extent_of(pair[1])), pair[1]);
    Nest result = *nest;
    for (int i = 0; i < FORMULA_COUNT; i++) {
        Expression *formula = *formula_of(nest, i);
        if (!formula)
            continue;
        *formula_of(&result, i) = expression_replace_all(formula, 2, pair, (Expression *[]){integer(0), merged});
        if (expression_replace(*formula_of(&result, i), merged, flat) != formula)
            return false;
    }
    *nest = result;
    Tuple before = tuple_slice(*counters, 0, first);
    tuple_push(&before, merged);
    *counters = tuple_join(before, tuple_slice(*counters, first + 2, counters->rank));
    return true;
}

Expression *nest_count(Tuple *counters, Expression *extent) {
    if (is_value(extent, 1))
        return integer(0);
    tuple_push(counters, new_counter(extent));
    return last_of(*counters);
}

Nest nest_of(StorageMap *map, Tensor *tensor, Box box) {
    Nest nest = {.body = tensor->body,
                 .iteration = map->iteration,
                 .term = tensor->term,
                 .guard = tensor->guard,
                 .combine = tensor->combine,
                 .status = tensor->status,
                 .is_product = is_contraction(tensor) || is_distance(tensor),
                 .program = map->program};
    Tuple index = box.start, reduction_index = tensor->reduction;
    for (int i = 0; i < index.rank; i++) {
        int k = tensor->order[i];
        index.at[k] = add(index.at[k], nest_count(&nest.outer, box.count.at[k]));
    }
    for (int i = 0; i < reduction_index.rank; i++)
        reduction_index.at[i] = nest_count(&nest.inner, tensor->reduction.at[i]);
    for (int i = 0; i < FORMULA_COUNT; i++) {
        Expression **formula = formula_of(&nest, i);
        if (*formula)
            *formula = expression_at(storage_lower(map, *formula), index, reduction_index);
    }
    nest.target = storage_element(map, tensor, index);
    for (int i = nest.outer.rank - 1; i-- > 0;)
        merge_counters(&nest, &nest.outer, i);
    for (int i = nest.inner.rank - 1; i-- > 0;)
        merge_counters(&nest, &nest.inner, i);
    return nest;
}

/* What a dot multiplies, given the term's factor: the first of its neighbours, or else a word made of the elements. */
static Expression *dot_operand(StorageMap *map, const Tensor *tensor, Expression *factor, bool may_stack) {
    Tuple at = reduction_axes_of(tensor->reduction);
    Expression *read = storage_lower(map, factor->operands[0]), *word = number(TYPE_INT32, 0);
    for (int i = 0; may_stack && i < STACKED_BYTES; i++)
        word = add(word, multiply(cast(TYPE_INT32, expression_replace(read, last_of(at), integer(i))),
                                  number(TYPE_INT32, 1 << 8 * i)));
    return may_stack ? word : expression_replace(read, last_of(at), integer(0));
}

Nest nest_for(StorageMap *map, const Variant *variant, Tensor *tensor, Box box) {
    const Tensor whole = *tensor;
    int width = 0;
    bool lacks_offset = false;
    if (tensor->has_dots && variant->dots) {
        int last = --tensor->reduction.rank;
        width = (int)whole.reduction.at[last]->maximum;
        Expression *const *factors = whole.term->operands;
        Expression *reads[] = {dot_operand(map, &whole, factors[0], whole.stacks_data), NULL};
        reads[1] = dot_operand(map, &whole, factors[1], false);
        tensor->term = expression_intern((Expression){
            .operation = OP_DOT, .type = TYPE_INT32, .count = 2, .operands = reads, .value.integer = width});
        lacks_offset = variant->dots->is_centred && !is_foldable(factors[1]);
        if (variant->dots->is_centred && !lacks_offset) {
            Expression *sum = accumulator(TYPE_INT32), *lost = multiply(factors[1], number(TYPE_INT32, 128));
            tensor->body =
                expression_replace(whole.body, sum, add(sum, sum_of_factor(map->program->graph, &whole, lost)));
        }
    }
    Nest nest = nest_of(map, tensor, box);
    tensor->term = whole.term;
    tensor->body = whole.body;
    tensor->reduction = whole.reduction;
    nest.variant = variant;
    nest.dot_width = width;
    nest.lacks_offset = lacks_offset;
    nest.is_product |= width > 0;
    return nest;
}

Nest nest_in_blocks(StorageMap *map, Tensor *tensor, Box box) {
    Nest nest = {.combine = tensor->combine, .program = map->program};
    Tuple index = box.start, within = index;
    for (int i = 0; i < index.rank; i++) {
        int k = tensor->order[i], span = block_span(blocks_along(tensor, k)),
            spacing = MAX(blocks_along(tensor, k).spacing, 1);
        bool overhangs = !is_value(modulo(tensor->shape.at[k], integer(span)), 0);
        Expression *spans = nest_count(&nest.outer, ceiling_divide(box.count.at[k], integer(span)));
        Expression *first = add(box.start.at[k], times(spans, span)), *phases = integer(spacing);
        if (overhangs && spacing > 1)
            phases = clamp(subtract(tensor->shape.at[k], first), integer(0), phases);
        first = add(first, nest_count(&nest.outer, phases));
        Expression *member = nest_count(&nest.block, integer(span / spacing));
        Expression *last = floor_divide(subtract(plus(tensor->shape.at[k], -1), first), integer(spacing));
        index.at[k] = add(first, times(member, spacing));
        within.at[k] = overhangs ? add(first, times(minimum(member, last), spacing)) : index.at[k];
    }
    if (tensor->shortcut)
        nest.term = expression_at(storage_lower(map, tensor->shortcut), index, SCALAR_SHAPE);
    nest.body = expression_at(storage_lower(map, tensor->body), within, SCALAR_SHAPE);
    nest.target = storage_element(map, tensor, within);
    return nest;
}

Nest nest_with(Nest nest, Expression *counter, Expression *value) {
    for (int i = 0; i < FORMULA_COUNT; i++) {
        Expression **formula = formula_of(&nest, i);
        if (*formula)
            *formula = expression_replace(*formula, counter, value);
    }
    return nest;
}

/* The groups of a convolution are products of their own. */
static Nest with_groups_apart(Nest nest, int64_t width) {
    Expression *column = last_of(nest.outer), *size = integer(width);
    if (width < 2 || !is_value(modulo(extent_of(column), size), 0) || nest.outer.rank == MAXIMUM_RANK ||
        !expression_contains(nest.term->operands[0], column) || !expression_contains(nest.term->operands[1], column))
        return nest;
    Expression *group = new_counter(floor_divide(extent_of(column), size)), *within = new_counter(size);
    nest = nest_with(nest, column, add(multiply(group, size), within));
    nest.outer.at[nest.outer.rank - 1] = group;
    tuple_push(&nest.outer, within);
    return nest;
}

Sides nest_sides(Nest *nest, int64_t group_width) {
    *nest = with_groups_apart(*nest, group_width);
    Expression *const *factors = nest->term->operands;
    int columns = expression_contains(factors[1], last_of(nest->outer));
    Sides sides = {{factors[!columns], factors[columns]}};
    for (int i = 0; i < nest->outer.rank; i++) {
        bool is_row = expression_contains(sides.factors[0], nest->outer.at[i]),
             is_column = expression_contains(sides.factors[1], nest->outer.at[i]);
        tuple_push(is_row && is_column ? &sides.batch : &sides.counters[is_column], nest->outer.at[i]);
    }
    return sides;
}

Expression *nest_identity(const Nest *nest) { return identity_of(nest->combine, nest->term->type); }

Expression *nest_accumulate(const Nest *nest, Expression *total, Expression *term) {
    if (nest->combine == OP_ADD && term->operation == OP_MULTIPLY)
        return multiply_add(term->operands[0], term->operands[1], total);
    return binary(nest->combine, total, term);
}

Expression *nest_finish(const Nest *nest, Expression *body, Expression *total) {
    return expression_replace(body, accumulator(nest->term->type), total);
}

Block *open_loops(Block *block, Tuple counters) {
    for (int i = 0; i < counters.rank; i++)
        block = &block_add(extent_of(counters.at[i])->maximum > 0 ? block : NEW(Block), STATEMENT_FOR, counters.at[i])
                     ->body;
    return block;
}

void schedule_naive(Block *block, Nest nest) {
    tally("schedule: naive");
    block = open_loops(block, nest.outer);
    if (nest.guard)
        block_fail_unless(block, nest.guard, nest.status);
    if (nest.term) {
        Expression *total = new_variable(nest.term->type, false);
        block_assign(block, STATEMENT_DECLARE, total, nest_identity(&nest));
        block_assign(open_loops(block, nest.inner), STATEMENT_ASSIGN, total, nest_accumulate(&nest, total, nest.term));
        nest.body = nest_finish(&nest, nest.body, total);
    }
    block_assign(block, STATEMENT_ASSIGN, nest.target, nest.body);
}

void schedule_runs(Block *block, Nest nest) {
    Expression *column = last_of(nest.outer), *count = maximum(extent_of(column), integer(0));
    Expression *length = integer(RUN_LENGTH), *whole = floor_divide(count, length);
    block = open_loops(block, tuple_slice(nest.outer, 0, nest.outer.rank - 1));
    Expression *run = new_counter(whole), *place = new_counter(length), *rest = new_counter(modulo(count, length));
    nest.outer = TUPLE(run, place);
    schedule_naive(block, nest_with(nest, column, add(multiply(run, length), place)));
    nest.outer = TUPLE(rest);
    schedule_naive(block, nest_with(nest, column, add(multiply(whole, length), rest)));
}
