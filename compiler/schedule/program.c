/* The model's outermost loops: its regions and groups, with a kernel for each tensor. */
#include "schedule/program.h"

#include "ir/bounds.h"
#include "ir/call.h"
#include "ir/layout.h"
#include "ir/region.h"
#include "ir/tensor.h"
#include "ir/walk.h"
#include "schedule/boundary.h"
#include "schedule/kernel.h"

typedef struct Scheduler {
    StorageMap map;
    const Variant *variant;
} Scheduler;

static void schedule_region(Scheduler *scheduler, Block *block, const Region *region);

static Expression *element(Scheduler *scheduler, Tensor *tensor, Expression *position) {
    return read_buffer(storage_of(&scheduler->map, tensor)->buffer, position);
}

/* Keeps the rows that the next strip needs again, by moving them to the top of the window. */
static void slide_window(Block *block, const Storage *storage, const Group *group, Strip strip) {
    int64_t advance = strip.scale * group->rows, kept = window_rows(group, strip) - advance;

    storage->buffer->outlives_step = true;
    Expression *size = tuple_product(tuple_with(storage->extents, strip.axis, integer(1)));
    Expression *row = block_loop(&block, integer(kept));
    block_copy(block, read_buffer(storage->buffer, multiply(row, size)),
               read_buffer(storage->buffer, multiply(plus(row, advance), size)), size);
}

static void schedule_member(Scheduler *scheduler, Block *block, Tensor *member, Expression *item, Expression *first) {
    const Group *group = member->group;
    Strip strip = group->strips[POSITION(group->members, member)];
    Expression *start = plus(times(first, strip.scale), first_new_row(strip));
    Expression *end = plus(times(plus(first, group->rows - 1), strip.scale), strip.high + 1);
    Expression *most = subtract(end, start);
    Box box = whole_box(member->shape);
    if (item) {
        box.start.at[strip.batch_axis] = item;
        box.count.at[strip.batch_axis] = integer(1);
    }
    start = maximum(start, integer(0));
    int size = MAX(member->block[strip.axis], 1);
    box.start.at[strip.axis] = times(block_let(block, floor_divide(start, integer(size))), size);
    end = minimum(end, member->shape.at[strip.axis]);
    box.count.at[strip.axis] = block_let(block, clamp(subtract(end, start), integer(0), most));
    schedule_kernel(block, &scheduler->map, scheduler->variant, member, box);
}

static void schedule_group(Scheduler *scheduler, Block *block, const Group *group) {
    Strip own = group->strips[group->members.count - 1];
    Expression *item = group->by_batch ? block_loop(&block, group->sink->shape.at[own.batch_axis]) : NULL;
    Expression *height = ceiling_divide(group->sink->shape.at[own.axis], integer(own.scale));
    Expression *steps = ceiling_divide(plus(height, group->lead), integer(group->rows));
    Expression *step = block_loop(&block, steps), *first = plus(times(step, group->rows), -group->lead);
    for (int i = 0; i < group->members.count - 1; i++) {
        Tensor *member = group->members.items[i];
        Strip strip = group->strips[i];
        if (member->host)
            continue;
        Storage *storage = storage_of(&scheduler->map, member);
        storage->origin = whole_box(member->shape).start;
        storage->origin.at[strip.axis] = plus(times(first, strip.scale), strip.low);
        if (item)
            storage->origin.at[strip.batch_axis] = item;
        if (!is_constant(step) && first_new_row(strip) > strip.low)
            slide_window(block_when(block, less(integer(0), step)), storage, group, strip);
    }
    FOR_EACH (Tensor, member, group->members)
        schedule_member(scheduler, block, member, item, first);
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
    schedule_region(scheduler, &loop->body, body);
    Expression *iteration = size_variable(body->parameters.items[LOOP_ITERATION]);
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
    for (int i = 0; i < body->parameters.count; i++)
        block_copy(&loop->body, element(scheduler, body->parameters.items[i], zero),
                   element(scheduler, body->results.items[i], zero), tuple_product(body->results.items[i]->shape));
}

static void schedule_routine(Scheduler *scheduler, Block *block, Tensor *tensor) {
    Statement call = {.routine = tensor->routine, .sizes = tensor->target};
    for (int i = 0; i < call.sizes.rank; i++)
        call.sizes.at[i] = storage_lower(&scheduler->map, call.sizes.at[i]);
    FOR_EACH (Tensor, operand, tensor->operands)
        PUSH(call.values, element(scheduler, operand, integer(0)));
    FOR_EACH (Tensor, output, tensor->outputs) {
        check_room(&scheduler->map, block, output->shape);
        PUSH(call.targets, element(scheduler, output, integer(0)));
    }
    if (call_makes_text(tensor))
        call.subject = read_buffer(scheduler->map.text_heap, integer(0));
    schedule_probe(block, scheduler->map.program, tensor, tuple_product(tensor->outputs.items[0]->shape));
    schedule_call(block, call, tensor->origins);
}

static void schedule_region(Scheduler *scheduler, Block *block, const Region *region) {
    FOR_EACH (Tensor, tensor, region->tensors) {
        if (tensor->is_constant || CONTAINS(scheduler->map.program->entry_checks, tensor))
            continue;
        if (tensor->group) {
            if (tensor == tensor->group->sink)
                schedule_group(scheduler, block, tensor->group);
        } else if (tensor->kind == TENSOR_IF) {
            schedule_if(scheduler, block, tensor);
        } else if (tensor->kind == TENSOR_CALL) {
            schedule_routine(scheduler, block, tensor);
        } else if (tensor->kind == TENSOR_LOOP) {
            schedule_loop(scheduler, block, tensor);
        } else if (tensor->kind != TENSOR_PARAMETER && tensor->kind != TENSOR_RESULT) {
            schedule_kernel(block, &scheduler->map, scheduler->variant, tensor, whole_box(tensor->shape));
        }
        if (tensor->type == TYPE_INDEX && tensor->shape.rank == 0 &&
            (tensor->is_kept || tensor->kind != TENSOR_COMPUTE))
            block_assign(block, STATEMENT_DECLARE, size_variable(tensor),
                         storage_element(&scheduler->map, tensor, SCALAR_SHAPE));
    }
}

static void survey(Program *program, Block block, bool counts_kernels) {
    FOR_EACH (Statement, statement, block) {
        program->kernel_count += counts_kernels && statement->kind == STATEMENT_KERNEL;
        FOR_EACH (Expression, target, statement->targets)
            program->is_vectorised |= (target->uses & USES_VECTOR) != 0;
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
        survey(program, program->bodies[i], i == 0);
    }
    g_hash_table_unref(scheduler.map.by_tensor);
    return program;
}
