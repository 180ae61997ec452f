/* Builds a scope's steps in order.

   Ranks are static, so an If whose branches differ in a rank has no one result. PyTorch writes such an If for every
   squeeze of an open dimension. The build then forks: everything from that step to the end of the region is built once
   for each outcome. Usually one of the two soon proves ill-shaped, and becomes a status. */
#include "import/model.h"
#include "ops/carrying.h"

/* The steps of a scope from one of them on. */
typedef struct Rest {
    Scope *scope;
    int next;
} Rest;

/* Any step of an inner scope or after a fork may be built again, and so may one that can cause a fork. */
static bool is_built_once(const Scope *scope, const Step *step) {
    const Graph *graph = scope->model->graph;
    FOR_EACH (Setting, setting, step->settings)
        if (setting->body)
            return false;
    return !graph->options->is_inspected && !scope->depth && !scope->model->forks && !graph->undecided &&
           !step->function;
}

static void build_steps(void *context) {
    for (Rest *rest = context; rest->next < rest->scope->steps.count; rest->next++) {
        Step *step = rest->scope->steps.items[rest->next];
        refusal_set_place(step->label);
        count_build(rest->scope, step);
        bool is_last_time = is_built_once(rest->scope, step);
        build_step(rest->scope->model, step, is_last_time);
        rest->scope->steps.items[rest->next] = is_last_time ? NULL : step;
    }
}

static TensorList outputs_of_scope(const Scope *scope) {
    TensorList outputs = {0};
    FOR_EACH (Value, value, scope->outputs) {
        if (!tensor_of(value))
            refuse("the output \"%s\" is an input that the caller has left out", value->name);
        PUSH(outputs, value->tensor);
    }
    return outputs;
}

static TensorList build_rest(Graph *graph, bool taken G_GNUC_UNUSED, void *context) {
    Rest rest = *(Rest *)context;
    Model *model = rest.scope->model;
    const Region *outer = model->watched;
    Region *region = graph->current;
    model->watched = region;
    const char *failure = catch_shape_refusal(build_steps, &rest), *conflict = NULL;
    model->watched = outer;
    if (!failure)
        return outputs_of_scope(rest.scope);

    Expression *condition = g_steal_pointer(&graph->undecided);
    refusal_set_place(NULL);
    if (!condition)
        refuse_shapes("%s", failure);
    TensorList outputs = {0};
    graph->current = region;
    if (++model->forks <= MOST_FORKS)
        outputs = carrying_if(graph, condition, build_rest, &rest, &conflict);
    if (!outputs.count)
        refuse("%s, but ranks must be known when compiling; pin the inputs that decide this with --shape, --dim or "
               "--bind",
               failure);
    return outputs;
}

TensorList build_scope(Body *body, TensorList inputs) {
    Scope *scope = (Scope *)body;
    Graph *graph = scope->model->graph;
    const char *origin = graph->origin, *place = refusal_set_place(NULL);
    int64_t capacity = graph->capacity;
    for (int i = 0; i < inputs.count; i++)
        scope->inputs.items[i]->tensor = inputs.items[i];
    /* A function, or a branch that is known to be taken, has no region of its own and leaves forks to its caller. */
    Rest rest = {scope};
    bool is_inlined = scope->model->watched == graph->current;
    if (is_inlined)
        build_steps(&rest);
    TensorList outputs = is_inlined ? outputs_of_scope(scope) : build_rest(graph, true, &rest);

    /* The node that holds this graph goes on. */
    graph->origin = origin;
    graph->capacity = capacity;
    refusal_set_place(place);
    return outputs;
}
