/* Dead-code removal and running order. The order follows the structure alone: checks first, as they were asked for,
   since later tensors rely on them; then depth first from the results, the more urgent operand first. */
#include "ir/tensor.h"
#include "ir/walk.h"

enum { FEWEST_WORTH_FORGETTING = 4096 };

/* What the tensors on the way from the results need, one list after the other. */
typedef struct Needs {
    GPtrArray *tensors;
    unsigned visit; /* of the last list */
} Needs;

static void add_need(Tensor *tensor, Needs *found) {
    if (tensor->visit != found->visit)
        g_ptr_array_add(found->tensors, tensor);
    tensor->visit = found->visit;
}

static void add_mentioned(Expression *expression, Needs *found) {
    if (!(expression->uses & (USES_DATA | USES_WEIGHTS | USES_SIZE)))
        return;
    ExpressionList parts = passing_parts(expression, false);
    FOR_EACH (Expression, part, parts)
        if (part->operation == OP_LOAD || part->operation == OP_SIZE)
            add_need(part->tensor, found);
}

static void add_region(Region *region, GPtrArray *needs) {
    region->tensors = (TensorList){0};
    const TensorList *lists[] = {&region->parameters, &region->checks, &region->results};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        FOR_EACH (Tensor, tensor, *lists[i])
            g_ptr_array_add(needs, tensor);
}

int more_urgent_first(const void *first, const void *second, void *unused G_GNUC_UNUSED) {
    const Tensor *a = *(Tensor *const *)first, *b = *(Tensor *const *)second;
    return (a->urgency < b->urgency) - (a->urgency > b->urgency);
}

static void add_needs(Tensor *tensor, GPtrArray *needs) {
    static unsigned visit;
    Needs found = {needs, ++visit};
    /* A constant is evaluated on demand, so what it is made from is no part of the program. */
    if (tensor->is_constant)
        return;
    /* Sizes come first, since the places of the operands depend on them. */
    for (int i = 0; i < tensor->shape.rank; i++)
        add_mentioned(tensor->shape.at[i], &found);
    for (int i = 0; i < tensor->target.rank; i++)
        add_mentioned(tensor->target.at[i], &found);
    if (tensor->kind == TENSOR_CONCAT)
        FOR_EACH (Tensor, piece, tensor->operands)
            for (int i = 0; i < piece->shape.rank; i++)
                add_mentioned(piece->shape.at[i], &found);
    guint sizes = needs->len;
    FOR_EACH (Tensor, operand, tensor->operands)
        add_need(operand, &found);
    FOR_EACH (Tensor, output, tensor->outputs)
        add_mentioned(tuple_product(output->shape), &found);
    for (int i = 0; i < tensor->reduction.rank; i++)
        add_mentioned(tensor->reduction.at[i], &found);
    Formulas formulas = tensor_formulas(tensor);
    for (int i = 0; i < formulas.count; i++)
        add_mentioned(*formulas.at[i], &found);
    if (needs->len > sizes + 1 && (tensor->kind == TENSOR_COMPUTE || tensor->kind == TENSOR_CONCAT))
        g_qsort_with_data(needs->pdata + sizes, (int)(needs->len - sizes), sizeof(Tensor *), more_urgent_first, NULL);
    for (int side = 0; side < 2 && tensor->regions[side]; side++)
        add_region(tensor->regions[side], needs);
}

typedef struct Visit {
    Tensor *tensor;
    guint first, next; /* of its needs */
} Visit;

TensorList graph_tidy(Graph *graph) {
    static unsigned calls;
    calls++;
    /* An explicit stack, because chains of tensors can be very long. */
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(Visit));
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    g_array_append_vals(stack, &(Visit){0}, 1);
    add_region(graph->main, needs);
    TensorList all = {0};
    while (stack->len) {
        Visit *top = &g_array_index(stack, Visit, stack->len - 1);
        Tensor *user = top->tensor;
        if (top->next == needs->len) {
            g_ptr_array_set_size(needs, (int)top->first);
            g_array_set_size(stack, stack->len - 1);
            if (user) {
                user->number = all.count;
                PUSH(all, user);
                PUSH(user->region->tensors, user);
            }
            continue;
        }
        Tensor *tensor = needs->pdata[top->next++];
        if (tensor->seen != calls) {
            tensor->seen = calls;
            tensor->users = (TensorList){0};
            g_array_append_vals(stack, &(Visit){tensor, needs->len, needs->len}, 1);
            add_needs(tensor, needs);
        }
        if (user)
            PUSH(tensor->users, user);
    }
    PUSH(graph->tidied, all.items);
    return all;
}

static const char *fault_in(Tensor *tensor) {
    if (tensor->kind == TENSOR_COMPUTE && tensor->body->type != tensor->type)
        return "a body of another type";
    uint32_t allowed = ((1u << tensor->shape.rank) - 1) | ((1u << tensor->reduction.rank) - 1) << FIRST_REDUCTION_AXIS;
    Formulas formulas = tensor_formulas(tensor);
    for (int i = 0; i < formulas.count; i++)
        if ((*formulas.at[i])->axes & ~allowed)
            return "an axis that it does not have";
    if (tensor->body && (tensor->body->axes >> FIRST_REDUCTION_AXIS))
        return "a reduction axis outside its term";
    FOR_EACH (Tensor, user, tensor->users) {
        const Region *region = user->region;
        while (region && region != tensor->region)
            region = region->parent;
        if (!region && user->regions[0] != tensor->region && user->regions[1] != tensor->region)
            return "a user outside its region";
    }
    return NULL;
}

static gboolean is_dropped(void *key, void *same G_GNUC_UNUSED, void *context) {
    const Tensor *tensor = key;
    const TensorList *all = context;
    return tensor->number >= all->count || all->items[tensor->number] != tensor;
}

void graph_check(Graph *graph, const char *pass) {
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all) {
        const char *fault = fault_in(tensor);
        if (fault)
            g_error("after %s, t%d (%s) has %s", pass, tensor->number,
                    tensor->origins.count ? tensor->origins.items[0] : "no node", fault);
    }
    /* If this were left to the collector, what later tensors share would depend on when it runs. */
    if (graph->known && g_hash_table_size(graph->known) >= FEWEST_WORTH_FORGETTING)
        g_hash_table_foreach_remove(graph->known, is_dropped, &all);
    /* Or one stale word on the stack would keep every tensor that has been dropped. */
    while (graph->tidied.count)
        arena_release(g_steal_pointer(&graph->tidied.items[--graph->tidied.count]));
}
