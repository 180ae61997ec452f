/* The model's outermost loops: its regions and groups, with a kernel for each tensor. */
#include "schedule/program.h"

#include "ir/bounds.h"
#include "ir/call.h"
#include "ir/layout.h"
#include "ir/region.h"
#include "ir/tensor.h"
#include "ir/walk.h"
#include "schedule/boundary.h"
#include "schedule/gpu.h"
#include "schedule/group.h"
#include "schedule/sharing.h"
#include "schedule/threads.h"

enum { FEWEST_SHARING_TENSORS = 3000 };

typedef struct Scheduler {
    StorageMap map;
    const Variant *variant;
} Scheduler;

static void schedule_region(Scheduler *scheduler, Block *block, const Region *region);

static Expression *element(Scheduler *scheduler, Tensor *tensor, Expression *position) {
    return read_buffer(storage_of(&scheduler->map, tensor)->buffer, position);
}

static void schedule_if(Scheduler *scheduler, Block *block, Tensor *tensor) {
    Statement *choice = block_add(block, STATEMENT_IF, storage_lower(&scheduler->map, tensor->body));
    choice->origins = tensor->origins;
    schedule_region(scheduler, &choice->body, tensor->regions[0]);
    schedule_region(scheduler, &choice->otherwise, tensor->regions[1]);
}

static void schedule_loop(Scheduler *scheduler, Block *block, Tensor *tensor) {
    const Region *body = tensor->regions[0];
    Expression *zero = integer(0);
    Statement *loop = block_add(block, STATEMENT_WHILE, element(scheduler, body->parameters.items[LOOP_GO_ON], zero));
    loop->origins = tensor->origins;
    Expression *iteration = size_variable(body->parameters.items[LOOP_ITERATION]), *outer = scheduler->map.iteration;
    scheduler->map.iteration = iteration;
    schedule_region(scheduler, &loop->body, body);
    scheduler->map.iteration = outer;
    FOR_EACH (Tensor, stack, tensor->users)
        if (stack->axis >= body->parameters.count) {
            Tensor *value = body->results.items[stack->axis];
            Expression *count = tuple_product(value->shape);

            Expression *room = storage_of(&scheduler->map, stack)->buffer->count;
            if (has_several_sizes(stack->shape))
                block_fail_unless(&loop->body, less_equal(multiply(plus(iteration, 1), count), room), STATUS_CAPACITY);
            block_copy(&loop->body, element(scheduler, stack, multiply(iteration, count)),
                       element(scheduler, value, zero), count);
        }
    for (int i = 0; i < body->parameters.count; i++) {
        Tensor *parameter = body->parameters.items[i], *next = body->results.items[i];
        Expression *to = element(scheduler, parameter, zero), *count = tuple_product(next->shape);
        if (has_several_sizes(parameter->shape))
            block_fail_unless(&loop->body, less_equal(count, to->buffer->count), STATUS_CAPACITY);
        block_copy(&loop->body, to, element(scheduler, next, zero), count);
    }
}

static void schedule_routine(Scheduler *scheduler, Block *block, Tensor *tensor) {
    Statement call = {.routine = tensor->routine};
    for (int i = 0; i < tensor->target.rank; i++)
        PUSH(call.sizes, storage_lower(&scheduler->map, tensor->target.at[i]));
    FOR_EACH (Tensor, operand, tensor->operands)
        PUSH(call.values, element(scheduler, operand, integer(0)));
    FOR_EACH (Tensor, output, tensor->outputs) {
        check_room(&scheduler->map, block, output->shape);
        PUSH(call.targets, element(scheduler, output, integer(0)));
    }
    if (call_makes_text(tensor))
        call.subject = read_buffer(scheduler->map.text_heap, integer(0));
    schedule_probe(block, scheduler->map.program, tensor, tuple_product(tensor->outputs.items[0]->shape));
    schedule_call(block, call, tensor);
}

static void schedule_tensor(Scheduler *scheduler, Block *block, Tensor *tensor) {
    if (tensor->is_constant || INDEXED_POSITION(scheduler->map.program->entry_checks, tensor) >= 0)
        return;
    if (tensor->group) {
        if (tensor == tensor->group->sink && tensor->group->row_axes)
            schedule_row_group(block, &scheduler->map, tensor->group);
        else if (tensor == tensor->group->sink)
            schedule_group(block, &scheduler->map, scheduler->variant, tensor->group, 1);
    } else if (tensor->kind == TENSOR_IF) {
        schedule_if(scheduler, block, tensor);
    } else if (tensor->kind == TENSOR_CALL) {
        schedule_routine(scheduler, block, tensor);
    } else if (tensor->kind == TENSOR_LOOP) {
        schedule_loop(scheduler, block, tensor);
    } else if (tensor->kind != TENSOR_PARAMETER && tensor->kind != TENSOR_RESULT) {
        schedule_kernel(block, &scheduler->map, scheduler->variant, tensor, whole_box(tensor->shape));
    }
    if (tensor->type == TYPE_INDEX && tensor->shape.rank == 0 && (tensor->is_kept || tensor->kind != TENSOR_COMPUTE))
        block_assign(block, STATEMENT_DECLARE, size_variable(tensor),
                     storage_element(&scheduler->map, tensor, SCALAR_SHAPE));
}

static double cycles_of(TensorList tensors) {
    double cycles = 0;
    FOR_EACH (Tensor, tensor, tensors)
        cycles += typical_cycles(tensor);
    return cycles;
}

static bool schedule_shared(Scheduler *scheduler, Block *team, Tensor *tensor) {
    const Group *group = tensor->group;
    if (!group)
        return schedule_in_parts(team, &scheduler->map, scheduler->variant, tensor);
    int parts = tensor == group->sink ? thread_count(scheduler->map.program, cycles_of(group->members)) : 1;
    if (parts > 1)
        schedule_group(team, &scheduler->map, scheduler->variant, group, parts);
    return parts > 1;
}

/* One team runs all of these, since a barrier costs far less than starting another. */
static void schedule_team(Scheduler *scheduler, Block *block, TensorList tensors) {
    Block *team = &block_add(block, STATEMENT_TEAM, integer(scheduler->map.program->graph->options->threads))->body;
    const Tensor *before = NULL;
    Statement *open = NULL;
    FOR_EACH (Tensor, tensor, tensors) {
        Statement *last = team->count ? team->items[team->count - 1] : NULL;
        Block alone = {0};
        bool is_shared = schedule_shared(scheduler, team, tensor);
        if (!is_shared)
            schedule_tensor(scheduler, &alone, tensor);
        if (!is_shared && !alone.count)
            continue;
        /* Margins lie around the piece, in a buffer that is in use already. Whatever comes after them has to wait. */
        bool is_beside = before && last && last->is_shared && tensor->kind == TENSOR_PAD && before->host == tensor;
        if (is_beside)
            last->needs_no_wait = true;
        if (!is_shared && !open)
            open = block_add(team, STATEMENT_ALONE, NULL);
        FOR_EACH (Statement, statement, alone)
            PUSH(open->body, statement);
        open = is_shared || is_beside ? NULL : open;
        before = tensor;
    }
}

static void schedule_region(Scheduler *scheduler, Block *block, const Region *region) {
    bool has_threads = scheduler->map.program->graph->options->threads > 1 && !scheduler->map.program->target->is_gpu;
    for (TensorList rest = region->tensors; rest.items && rest.count;) {
        TensorList run = {rest.items, 0};
        while (has_threads && run.count < rest.count && suits_a_team(rest.items[run.count]))
            run.count++;
        if (is_worth_a_team(cycles_of(run))) {
            schedule_team(scheduler, block, run);
        } else {
            run.count = MAX(run.count, 1);
            FOR_EACH (Tensor, tensor, run)
                schedule_tensor(scheduler, block, tensor);
        }
        rest = (TensorList){rest.items + run.count, rest.count - run.count};
    }
}

static void survey(Program *program, Block block, bool counts_kernels) {
    FOR_EACH (Statement, statement, block) {
        program->kernel_count += counts_kernels && statement->kind == STATEMENT_KERNEL;
        program->is_vectorised |=
            statement->routine && statement->routine->vector_name && program->target->variants[0]->lanes > 1;
        FOR_EACH (Expression, target, statement->targets)
            program->is_vectorised |= (target->uses & USES_VECTOR) != 0;
        /* A count of lanes goes from vectors straight into a scalar. */
        ExpressionList counts = {0};
        for (int i = 0; i < statement->values.count && !program->is_vectorised; i++)
            expression_collect(statement->values.items[i], OP_ACROSS, &counts);
        program->is_vectorised |= counts.count > 0;
        survey(program, statement->body, counts_kernels);
        survey(program, statement->otherwise, counts_kernels);
    }
}

Program *schedule_graph(Graph *graph, const Target *target) {
    Program *program = NEW(Program);
    *program = (Program){graph, target};
    Scheduler scheduler;
    TensorList all = graph_tidy(graph);
    program->has_cold_weights = constant_bytes(all) > target->second_cache;
    storage_begin(&scheduler.map, program, all);
    if (all.count >= FEWEST_SHARING_TENSORS && !target->is_gpu && !graph->options->dump_after)
        sharing_begin();
    FOR_EACH (Tensor, check, graph->main->checks)
        if (!(check->guard->uses & (USES_DATA | USES_WEIGHTS | USES_SIZE)) && check->users.count == 0)
            PUSH(program->entry_checks, check);
    Block prologue = schedule_prologue(&scheduler.map), epilogue = schedule_epilogue(&scheduler.map);
    for (int i = 0; i < target->variant_count; i++) {
        renumber_variables(1);
        scheduler.variant = target->variants[i];
        FOR_EACH (Statement, statement, prologue)
            PUSH(program->bodies[i], statement);
        schedule_region(&scheduler, &program->bodies[i], graph->main);
        FOR_EACH (Statement, statement, epilogue)
            PUSH(program->bodies[i], statement);
        if (target->is_gpu)
            plan_launches(program->bodies[i]);
        survey(program, program->bodies[i], i == 0);
    }
    sharing_end();
    arena_destroy_watched(scheduler.map.by_tensor);
    return program;
}
