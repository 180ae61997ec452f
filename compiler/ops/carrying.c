/* A sequence or an optional crosses a region's border as plain tensors, in a form that suits every way of getting
   there. That form is found by building the region, and building it again until the form no longer changes. */
#include "ops/carrying.h"

#include "ir/bounds.h"

#include <string.h>

/* How one value crosses. */
typedef struct Passage {
    Form form; /* its type is TYPE_NONE until a value has been seen */
    bool is_sequence, is_optional;
    bool returns_optional; /* from the loop's body */
    /* Set while the loop's body is taken to append one tensor and do nothing else. Collecting those tensors copies
       each once, and needs no more room than the trip count. */
    Table *collected_after;
} Passage;

static bool is_same_form(const Form *a, const Form *b) {
    return a->is_empty == b->is_empty && a->is_mixed == b->is_mixed && a->width == b->width &&
           a->shape.rank == b->shape.rank &&
           memcmp(a->shape.at, b->shape.at, MAX(a->shape.rank, 0) * sizeof(void *)) == 0;
}

/* Makes it suit one more value, which leaves `inner` unless that is NULL. Returns whether that changed it. */
static bool admit(Passage *passage, Tensor *value, const Region *inner) {
    if (is_keyed(value))
        refuse("a map cannot pass through a branch or a loop");
    Tensor *content = content_of(value);
    Form form = is_sequence(content) ? sequence_form(container_of(content)) : form_like(content->type, content->shape);
    form.is_empty |= is_false(presence_of(value));
    for (int i = 0; inner && i < form.shape.rank; i++)
        if (form.shape.at[i] && is_found_in(form.shape.at[i], inner))
            form.shape.at[i] = NULL;
    Passage before = *passage;
    if (before.form.type && before.is_sequence != is_sequence(content))
        refuse("a value is a tensor one way and a sequence the other");
    passage->is_sequence = is_sequence(content);
    passage->is_optional |= is_optional(value);
    if (before.form.type && !passage->is_sequence && !passage->is_optional)
        return false;
    passage->form = before.form.type ? merged_form(before.form, form) : form;
    return passage->is_optional != before.is_optional || !is_same_form(&passage->form, &before.form);
}

static void take_apart(Graph *graph, const Passage *passage, Tensor *value, bool will_grow, TensorList *parts) {
    Tensor *content = content_of(value);
    bool is_absent = is_false(presence_of(value));
    if (passage->is_sequence) {
        Table *own = is_absent ? NULL : sequence_table(graph, container_of(content));
        Table *table = joined_table(graph, passage->form, &own, !is_absent);
        PUSH(*parts, will_grow ? with_room(graph, table->data, capacity_of(table->data->shape.at[0])) : table->data);
        PUSH(*parts, table->shapes);
    } else {
        PUSH(*parts, is_absent ? placeholder(graph, passage->form) : content);
    }
    if (passage->is_optional)
        PUSH(*parts, graph_map(graph, TYPE_BOOL, SCALAR_SHAPE, presence_of(value)));
}

/* Moves `next` past the parts that it uses. */
static Tensor *put_together(Graph *graph, const Passage *passage, TensorList parts, int *next) {
    Form form = passage->form;
    Tensor *value = parts.items[(*next)++];
    if (passage->is_sequence) {
        Table *table = table_new(form, value, parts.items[(*next)++]);
        value = sequence_from(graph, form.type, form.is_empty ? NULL : table, (TensorList){0});
    }
    if (!passage->is_optional)
        return value;
    Expression *present = own_element(parts.items[(*next)++]);
    return optional_from(graph, form.is_empty && !passage->is_sequence ? boolean(false) : present, value);
}

typedef struct Branches {
    BranchBuilder *builder;
    void *context;
    LIST(Passage) passages;
    bool has_tensors_only, is_settled;
    TensorList first; /* the values of the branch that was built first */
    const char *conflict;
} Branches;

static void compare_ranks(Branches *branches, TensorList values) {
    for (int i = 0; i < MIN(branches->first.count, values.count); i++) {
        const Tensor *first = branches->first.items[i], *second = values.items[i];
        if (first->type && first->type == second->type && first->shape.rank != second->shape.rank) {
            branches->conflict = arena_format("output %d is %s one way and %s the other", i, tuple_text(first->shape),
                                              tuple_text(second->shape));
            refuse_shapes("%s", branches->conflict);
        }
    }
    branches->first = values;
}

static TensorList build_branch(Graph *graph, bool taken, void *context) {
    Branches *branches = context;
    TensorList values = branches->builder(graph, taken, branches->context), parts = {0};
    compare_ranks(branches, values);
    if (holds_containers(values) ? branches->has_tensors_only : branches->passages.count)
        refuse("only one of the branches gives a sequence or an optional");
    branches->has_tensors_only = !holds_containers(values);
    if (branches->has_tensors_only)
        return values;
    for (int i = 0; i < values.count; i++) {
        if (i == branches->passages.count)
            PUSH(branches->passages, (Passage){0});
        if (branches->is_settled)
            take_apart(graph, &branches->passages.items[i], values.items[i], false, &parts);
        else
            admit(&branches->passages.items[i], values.items[i], graph->current);
    }
    return parts;
}

TensorList carrying_if(Graph *graph, Expression *condition, BranchBuilder *builder, void *context,
                       const char **conflict) {
    *conflict = NULL;
    condition = graph_condition(graph, condition);
    if (is_constant(condition))
        return graph_if(graph, condition, builder, context);
    Branches branches = {builder, context};
    TensorList parts = graph_if(graph, condition, build_branch, &branches), values = {0};
    *conflict = branches.conflict;
    if (branches.conflict || branches.has_tensors_only)
        return branches.conflict ? values : parts;
    branches.is_settled = true;
    parts = graph_if(graph, condition, build_branch, &branches);
    for (int i = 0, next = 0; i < branches.passages.count; i++)
        PUSH(values, put_together(graph, &branches.passages.items[i], parts, &next));
    return values;
}

typedef struct Steps {
    StepBuilder *builder;
    void *context;
    int count;
    Passage *passages;
    bool is_settled;
} Steps;

static bool only_appends(const Graph *graph, const Tensor *value, const Table *base) {
    const Container *sequence = container_of(value);
    return is_sequence(value) && sequence->table == base && !base->was_read && sequence->items.count == 1 &&
           !is_found_in(tuple_product(sequence->items.items[0]->shape), graph->current);
}

static void settle(Graph *graph, Steps *steps, TensorList next) {
    for (int i = 0; i < steps->count; i++) {
        Passage *passage = &steps->passages[i];
        passage->returns_optional = is_optional(next.items[i]);
        if (!passage->collected_after && admit(passage, next.items[i], graph->current))
            steps->is_settled = false;
    }
    for (int i = 0; i < steps->count; i++) {
        Passage *passage = &steps->passages[i];
        if (passage->collected_after && !only_appends(graph, next.items[i], passage->collected_after)) {
            passage->collected_after = NULL;
            steps->is_settled = false;
        }
    }
}

static LoopStep build_step(Graph *graph, Expression *iteration, TensorList parts, void *context) {
    Steps *steps = context;
    TensorList values = {0};
    for (int i = 0, next = 0; i < steps->count; i++) {
        const Passage *passage = &steps->passages[i];
        PUSH(values, passage->collected_after
                         ? sequence_from(graph, passage->form.type, passage->collected_after, (TensorList){0})
                         : put_together(graph, passage, parts, &next));
    }
    LoopStep own = steps->builder(graph, iteration, values, steps->context), step = {own.go_on};
    if (holds_containers(own.collected))
        refuse("a sequence or an optional cannot be a scan output");
    settle(graph, steps, own.carried);
    if (!steps->is_settled)
        return (LoopStep){.carried = parts};
    for (int i = 0; i < steps->count; i++)
        if (steps->passages[i].collected_after)
            PUSH(step.collected, container_of(own.carried.items[i])->items.items[0]);
        else
            take_apart(graph, &steps->passages[i], own.carried.items[i], false, &step.carried);
    FOR_EACH (Tensor, value, own.collected)
        PUSH(step.collected, value);
    return step;
}

static Tensor *with_collected(Graph *graph, Table *first, Tensor *stack) {
    Table *tables[] = {first, stacked_table(graph, stack)};
    Form form = merged_form(first->form, tables[1]->form);
    return sequence_from(graph, form.type, joined_table(graph, form, tables, 2), (TensorList){0});
}

TensorList carrying_loop(Graph *graph, Expression *limit, Expression *start, TensorList carried, StepBuilder *builder,
                         void *context) {
    Steps steps = {builder, context, carried.count, NEW_ARRAY(Passage, carried.count)};
    for (int i = 0; i < carried.count; i++) {
        admit(&steps.passages[i], carried.items[i], NULL);
        if (is_sequence(carried.items[i]))
            steps.passages[i].collected_after = sequence_table(graph, container_of(carried.items[i]));
    }
    TensorList first, last, values = {0};
    do {
        first = (TensorList){0};
        for (int i = 0; i < carried.count; i++)
            if (!steps.passages[i].collected_after)
                take_apart(graph, &steps.passages[i], carried.items[i], true, &first);
        steps.is_settled = true;
        last = graph_loop(graph, limit, start, first, build_step, &steps);
    } while (!steps.is_settled);

    int next_stack = first.count;
    for (int i = 0, next = 0; i < carried.count; i++) {
        const Passage *passage = &steps.passages[i];
        Tensor *value = passage->collected_after
                            ? with_collected(graph, passage->collected_after, last.items[next_stack++])
                            : put_together(graph, passage, last, &next);
        PUSH(values, passage->returns_optional ? value : required_content(graph, value));
    }
    while (next_stack < last.count)
        PUSH(values, last.items[next_stack++]);
    return values;
}
