#include "ir/region.h"

#include "base/refusal.h"
#include "ir/batching.h"
#include "ir/bounds.h"
#include "ir/tensor.h"
#include "ir/walk.h"

static Region *enter_region(Graph *graph) {
    Region *region = NEW(Region);
    region->parent = graph->current;
    region->number = ++graph->region_count;
    return graph->current = region;
}

/* Callbacks build other ONNX nodes, which change where the graph stands. */
static void resume(Graph *graph, const Graph *saved, Region *region) {
    graph->current = region;
    graph->origin = saved->origin;
    graph->capacity = saved->capacity;
}

static Tensor *scalar_map(Graph *graph, Expression *value) {
    return graph_map(graph, value->type, SCALAR_SHAPE, value);
}

static void scalar_result(Graph *graph, Expression *value, Expression *guard, Status status) {
    graph_result(graph, graph_guarded_map(graph, value->type, SCALAR_SHAPE, value, guard, status));
}

bool is_found_in(Expression *extent, const Region *region) {
    ExpressionList sizes = {0};
    expression_collect(extent, OP_SIZE, &sizes);
    FOR_EACH (Expression, size, sizes)
        if (size->tensor->region == region)
            return true;
    return false;
}

static void require_alike(const Tensor *a, const Tensor *b, const char *what, int position) {
    if (a->type != b->type)
        refuse("%s %d is %s one way and %s the other", what, position, type_info[a->type].name,
               type_info[b->type].name);
    if (a->shape.rank != b->shape.rank)
        refuse("%s %d is %s one way and %s the other, but ranks must be known when compiling; pin the inputs that "
               "decide this with --shape or --dim",
               what, position, tuple_text(a->shape), tuple_text(b->shape));
}

typedef struct Branch {
    Graph *graph;
    BranchBuilder *builder;
    void *context;
    bool taken;
    Region *region;
    TensorList values;
    const char *failure;
} Branch;

static void build_branch(void *context) {
    Branch *branch = context;
    branch->values = branch->builder(branch->graph, branch->taken, branch->context);
}

/* The branch only reports its failure, but needs results of the right kind. */
static void replace_by_failure(Graph *graph, Branch *branch, TensorList pattern, const Region *pattern_region) {
    graph->current = branch->region->parent;
    branch->region = enter_region(graph);
    Tensor fields = {TENSOR_COMPUTE, TYPE_BOOL, .body = boolean(true), .guard = boolean(false), .status = STATUS_SHAPE};
    PUSH(branch->region->checks, tensor_new(graph, fields));
    FOR_EACH (Tensor, value, pattern) {
        Tuple shape = value->shape;
        for (int i = 0; i < shape.rank; i++)
            if (is_found_in(shape.at[i], pattern_region))
                shape.at[i] = integer(0);
        PUSH(branch->values, graph_map(graph, value->type, shape, number(value->type, 0)));
    }
}

/* An extent that the branches do not share becomes one more result. */
static Expression *merge_extents(Graph *graph, Tensor *owner, Expression *const extents[2]) {
    if (extents[0] == extents[1])
        return extents[0];
    for (int side = 0; side < 2; side++) {
        graph->current = owner->regions[side];
        scalar_result(graph, extents[side], NULL, STATUS_OK);
    }
    graph->current = owner->region;
    Tensor *size = result_of(graph, owner, owner->regions[0]->results.count - 1, TYPE_INDEX, SCALAR_SHAPE);
    return size_from(size, maximum(capacity_of(extents[0]), capacity_of(extents[1])));
}

Expression *graph_condition(const Graph *graph, Expression *condition) {
    for (const Region *region = graph->current; region; region = region->parent)
        if (region->holds == condition || region->holds == opposite(condition))
            return boolean(region->holds == condition);
    return condition;
}

TensorList graph_if(Graph *graph, Expression *condition, BranchBuilder *builder, void *context) {
    const Graph saved = *graph;
    if (is_constant(condition)) {
        TensorList values = builder(graph, is_true(condition), context);
        resume(graph, &saved, saved.current);
        return values;
    }
    Branch branches[2];
    for (int side = 0; side < 2; side++) {
        branches[side] = (Branch){graph, builder, context, side == 0, enter_region(graph)};
        branches[side].region->holds = side == 0 ? condition : opposite(condition);
        branches[side].failure = catch_shape_refusal(build_branch, &branches[side]);
        resume(graph, &saved, saved.current);
    }
    if (branches[0].failure && branches[1].failure)
        refuse_shapes("neither branch suits its inputs; the first fails at %s", branches[0].failure);
    for (int side = 0; side < 2; side++)
        if (branches[side].failure)
            replace_by_failure(graph, &branches[side], branches[!side].values, branches[!side].region);
    if (branches[0].values.count != branches[1].values.count)
        refuse("one branch has %d outputs and the other %d", branches[0].values.count, branches[1].values.count);

    graph->current = saved.current;
    Tensor *owner = tensor_new(graph, (Tensor){TENSOR_IF, .body = condition,
                                               .hash = hash_mix(TENSOR_IF, (uint64_t)branches[0].region->number),
                                               .regions = {branches[0].region, branches[1].region}});
    TensorList results = {0};
    for (int i = 0; i < branches[0].values.count; i++) {
        Tensor *values[] = {branches[0].values.items[i], branches[1].values.items[i]};
        require_alike(values[0], values[1], "output", i);
        Tuple shape = values[0]->shape;
        for (int k = 0; k < shape.rank; k++)
            shape.at[k] = merge_extents(graph, owner, (Expression *[]){values[0]->shape.at[k], values[1]->shape.at[k]});
        for (int side = 0; side < 2; side++) {
            graph->current = owner->regions[side];
            graph_result(graph, values[side]);
        }
        graph->current = saved.current;
        PUSH(results, result_of(graph, owner, owner->regions[0]->results.count - 1, values[0]->type, shape));
    }
    return results;
}

/* A loop's parameters are LOOP_GO_ON, LOOP_ITERATION, and then each carried value after those of its extents that
   vary. Varying extents of collected values come last. */
typedef struct Loop {
    Graph *graph;
    Tensor *owner;
    TensorList initial;
    Tuple *bounds;      /* for each carried value, the bound of each extent that varies, else NULL */
    TensorList carried; /* the parameters that stand for them */
    ExpressionList sizes;
} Loop;

static Expression *size_parameter(Loop *loop, Expression *bound) {
    Expression *size = size_from(graph_parameter(loop->graph, TYPE_INDEX, SCALAR_SHAPE), bound);
    PUSH(loop->sizes, size);
    return size;
}

static void declare_carried(Loop *loop) {
    loop->carried = (TensorList){0};
    loop->sizes = (ExpressionList){0};
    for (int i = 0; i < loop->initial.count; i++) {
        Tuple shape = loop->initial.items[i]->shape;
        for (int k = 0; k < shape.rank; k++)
            if (loop->bounds[i].at[k])
                shape.at[k] = size_parameter(loop, loop->bounds[i].at[k]);
        PUSH(loop->carried, graph_parameter(loop->graph, loop->initial.items[i]->type, shape));
    }
}

/* Returns whether the step changed an extent that was taken as fixed, in which case it must be built again. */
static bool find_varying_extents(Loop *loop, TensorList next) {
    bool found = false;
    if (next.count != loop->carried.count)
        refuse("the body takes %d carried values and returns %d", loop->carried.count, next.count);
    for (int i = 0; i < next.count; i++) {
        require_alike(loop->carried.items[i], next.items[i], "carried value", i);
        for (int k = 0; k < next.items[i]->shape.rank; k++) {
            Expression *before = loop->carried.items[i]->shape.at[k], *after = next.items[i]->shape.at[k];
            if (before != after && !loop->bounds[i].at[k]) {
                Expression *derived = maximum(capacity_of(before), capacity_of(after));
                loop->bounds[i].at[k] = maximum(derived, integer(loop->graph->capacity));
                found = true;
            }
        }
    }
    return found;
}

/* Gives the newest parameter its first value. */
static void start_with(Loop *loop, Tensor *value, Expression *scalar) {
    Graph *graph = loop->graph;
    graph->current = loop->owner->region;
    Tensor *first = graph_copy(graph, value ? value : scalar_map(graph, scalar), graph->current);
    first->is_result = true;
    PUSH(loop->owner->operands, first);
    graph->current = loop->owner->regions[0];
}

static void carry_values(Loop *loop, TensorList next) {
    for (int i = 0; i < next.count; i++) {
        for (int k = 0; k < next.items[i]->shape.rank; k++) {
            Expression *extent = next.items[i]->shape.at[k], *bound = loop->bounds[i].at[k];
            if (bound) {
                scalar_result(loop->graph, extent, less_equal(extent, bound), STATUS_CAPACITY);
                start_with(loop, NULL, loop->initial.items[i]->shape.at[k]);
            }
        }
        graph_result(loop->graph, next.items[i]);
        start_with(loop, loop->initial.items[i], NULL);
    }
}

/* Collected values are stacked, so an extent that each step finds anew must come out the same every time. */
static Tuple collected_shape(Loop *loop, Tuple shape, Expression *iteration) {
    for (int k = 0; k < shape.rank; k++)
        if (is_found_in(shape.at[k], loop->owner->regions[0])) {
            Expression *previous = size_parameter(loop, capacity_of(shape.at[k]));
            Expression *same = either(equal(iteration, integer(0)), equal(shape.at[k], previous));
            scalar_result(loop->graph, shape.at[k], same, STATUS_SHAPE);
            start_with(loop, NULL, integer(0));
            shape.at[k] = previous;
        }
    return shape;
}

/* A shape in terms of the loop's parameters, as it stands once the loop has ended. */
static Tuple final_shape(Loop *loop, Tuple shape) {
    for (int k = 0; k < shape.rank; k++)
        if (shape.at[k]->operation == OP_SIZE && CONTAINS(loop->sizes, shape.at[k])) {
            int position = POSITION(loop->owner->regions[0]->parameters, shape.at[k]->tensor);
            shape.at[k] = size_from(result_of(loop->graph, loop->owner, position, TYPE_INDEX, SCALAR_SHAPE),
                                    shape.at[k]->operands[0]);
        }
    return shape;
}

TensorList graph_loop(Graph *graph, Expression *limit, Expression *start, TensorList carried, StepBuilder *builder,
                      void *context) {
    const Graph saved = *graph;
    limit = limit ? maximum(limit, integer(0)) : integer(MAXIMUM_EXTENT);
    start = start ? start : boolean(true);
    bool is_counted = !(limit->uses & (USES_DATA | USES_WEIGHTS)) && graph_bound(graph, limit) == capacity_of(limit);
    Loop loop = {graph, tensor_new(graph, (Tensor){TENSOR_LOOP}), carried, NEW_ARRAY(Tuple, carried.count)};
    Region *body;
    Expression *iteration;
    LoopStep step;
    do {
        graph->current = saved.current;
        body = enter_region(graph);
        graph_parameter(graph, TYPE_BOOL, SCALAR_SHAPE);
        Tensor *counter = graph_parameter(graph, TYPE_INDEX, SCALAR_SHAPE);
        iteration = is_counted ? size_from(counter, plus(capacity_of(limit), -1)) : load(counter, SCALAR_SHAPE);
        declare_carried(&loop);
        step = builder(graph, iteration, loop.carried, context);
        resume(graph, &saved, body);
    } while (find_varying_extents(&loop, step.carried));
    graph->current = saved.current;
    if (is_counted && is_true(start) && step.collected.count) {
        TensorList batched = batched_steps(graph, body, iteration, limit, carried, loop.carried, step);
        if (batched.count)
            return batched;
    }
    graph->current = loop.owner->regions[0] = body;
    loop.owner->hash = hash_mix(TENSOR_LOOP, (uint64_t)body->number);

    Expression *go_on = step.go_on ? step.go_on : boolean(true), *next = plus(iteration, 1);
    Expression *most_steps = step.collected.count ? graph_bound(graph, limit) : integer(MAXIMUM_EXTENT - 1);
    scalar_result(graph, both(go_on, less(next, limit)), NULL, STATUS_OK);
    start_with(&loop, NULL, both(start, less(integer(0), limit)));
    scalar_result(graph, next, is_counted ? NULL : less(iteration, most_steps), STATUS_CAPACITY);
    start_with(&loop, NULL, integer(0));
    carry_values(&loop, step.carried);
    Tuple *shapes = NEW_ARRAY(Tuple, step.collected.count);
    for (int i = 0; i < step.collected.count; i++)
        shapes[i] = collected_shape(&loop, step.collected.items[i]->shape, iteration);
    FOR_EACH (Tensor, value, step.collected)
        graph_result(graph, value);

    graph->current = saved.current;
    TensorList results = {0};
    FOR_EACH (Tensor, value, loop.carried) {
        Tuple shape = final_shape(&loop, value->shape);
        PUSH(results, result_of(graph, loop.owner, POSITION(body->parameters, value), value->type, shape));
    }
    Expression *steps = limit;
    if (!is_counted || !is_true(go_on) || !is_true(start))
        steps = size_from(result_of(graph, loop.owner, LOOP_ITERATION, TYPE_INDEX, SCALAR_SHAPE), most_steps);
    for (int i = 0; i < step.collected.count; i++) {
        Tuple shape = tuple_join(TUPLE(steps), final_shape(&loop, shapes[i]));
        PUSH(results, result_of(graph, loop.owner, body->parameters.count + i, step.collected.items[i]->type, shape));
    }
    return results;
}
