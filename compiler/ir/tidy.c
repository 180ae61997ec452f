/* Dead-code removal and running order. The order follows the structure alone: checks first, as they were asked for,
   since later tensors rely on them; then depth first from the results, the more urgent operand first. */
#include "ir/tensor.h"
#include "ir/walk.h"

static void add_mentioned(Expression *expression, TensorList *found) {
    if (!(expression->uses & (USES_DATA | USES_WEIGHTS | USES_SIZE)))
        return;
    ExpressionList parts = expression_parts(expression);
    FOR_EACH (Expression, part, parts)
        if (part->operation == OP_LOAD || part->operation == OP_SIZE)
            PUSH_UNIQUE(*found, part->tensor);
}

static void add_region(Region *region, TensorList *found) {
    region->tensors = (TensorList){0};
    const TensorList *lists[] = {&region->parameters, &region->checks, &region->results};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        FOR_EACH (Tensor, tensor, *lists[i])
            PUSH(*found, tensor);
}

int more_urgent_first(const void *first, const void *second, void *unused G_GNUC_UNUSED) {
    const Tensor *a = *(Tensor *const *)first, *b = *(Tensor *const *)second;
    return (a->urgency < b->urgency) - (a->urgency > b->urgency);
}

static TensorList needed_by(Tensor *tensor) {
    TensorList found = {0};
    /* A constant is evaluated on demand, so what it is made from is no part of the program. */
    if (tensor->is_constant)
        return found;
    /* Sizes come first, since the places of the operands depend on them. */
    for (int i = 0; i < tensor->shape.rank; i++)
        add_mentioned(tensor->shape.at[i], &found);
    for (int i = 0; i < tensor->target.rank; i++)
        add_mentioned(tensor->target.at[i], &found);
    if (tensor->kind == TENSOR_CONCAT)
        FOR_EACH (Tensor, piece, tensor->operands)
            for (int i = 0; i < piece->shape.rank; i++)
                add_mentioned(piece->shape.at[i], &found);
    int sizes = found.count;
    FOR_EACH (Tensor, operand, tensor->operands)
        PUSH_UNIQUE(found, operand);
    FOR_EACH (Tensor, output, tensor->outputs)
        add_mentioned(tuple_product(output->shape), &found);
    for (int i = 0; i < tensor->reduction.rank; i++)
        add_mentioned(tensor->reduction.at[i], &found);
    Formulas formulas = tensor_formulas(tensor);
    for (int i = 0; i < formulas.count; i++)
        add_mentioned(*formulas.at[i], &found);
    if (found.count && (tensor->kind == TENSOR_COMPUTE || tensor->kind == TENSOR_CONCAT))
        g_qsort_with_data(found.items + sizes, found.count - sizes, sizeof(Tensor *), more_urgent_first, NULL);
    for (int side = 0; side < 2 && tensor->regions[side]; side++)
        add_region(tensor->regions[side], &found);
    return found;
}

typedef struct Visit {
    Tensor *tensor;
    TensorList needed;
    int next;
} Visit;

TensorList graph_tidy(Graph *graph) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    /* An explicit stack, because chains of tensors can be very long. */
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(Visit));
    Visit root = {0};
    add_region(graph->main, &root.needed);
    g_array_append_val(stack, root);
    TensorList all = {0};
    while (stack->len) {
        Visit *top = &g_array_index(stack, Visit, stack->len - 1);
        Tensor *user = top->tensor;
        if (top->next == top->needed.count) {
            g_array_set_size(stack, stack->len - 1);
            if (user) {
                user->number = all.count;
                PUSH(all, user);
                PUSH(user->region->tensors, user);
            }
            continue;
        }
        Tensor *tensor = top->needed.items[top->next++];
        if (g_hash_table_add(seen, tensor)) {
            tensor->users = (TensorList){0};
            Visit visit = {tensor, needed_by(tensor), 0};
            g_array_append_val(stack, visit);
        }
        if (user)
            PUSH(tensor->users, user);
    }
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

void graph_check(Graph *graph, const char *pass) {
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all) {
        const char *fault = fault_in(tensor);
        if (fault)
            g_error("after %s, t%d (%s) has %s", pass, tensor->number,
                    tensor->origins.count ? tensor->origins.items[0] : "no node", fault);
    }
}
