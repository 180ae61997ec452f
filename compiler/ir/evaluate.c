/* What each kind of tensor means, in the plainest terms. */
#include "ir/evaluate.h"

#include "ir/bounds.h"
#include "ir/call.h"
#include "ir/region.h"
#include "ir/sweep.h"
#include "ir/tensor.h"
#include "ir/walk.h"

#include <string.h>

int64_t array_count(const Array *array) {
    int64_t count = 1;
    for (int i = 0; i < array->rank; i++)
        count *= array->extents[i];
    return count;
}

size_t array_bytes(const Array *array) { return (size_t)array_count(array) * type_info[array->type].size; }

Tuple array_shape(const Array *array) {
    Tuple shape = {0};
    for (int i = 0; i < array->rank; i++)
        tuple_push(&shape, integer(array->extents[i]));
    return shape;
}

static Array describe(const Environment *environment, const Tensor *tensor) {
    Array array = {tensor->type, tensor->shape.rank};
    for (int i = 0; i < array.rank; i++)
        array.extents[i] = MAX(evaluate_scalar(environment, tensor->shape.at[i]).integer, 0);
    return array;
}

/* A box of positions: the axes of a shape, then those of a reduction. */
typedef struct Box {
    const Environment *environment;
    Tuple shape, reduction;
} Box;

#define SWEEP(box, in_order, visitor, context, ...) sweep_box(box, in_order, TUPLE(__VA_ARGS__), visitor, context)

static void sweep_box(Box box, bool in_order, Tuple formulas, StripVisitor *visitor, void *context) {
    Tuple extents[] = {box.shape, box.reduction}, axes[] = {axes_of(box.shape), reduction_axes_of(box.reduction)};
    Expression *leaves[AXIS_COUNT];
    int count = 0;
    for (int part = 0; part < 2; part++)
        for (int i = 0; i < axes[part].rank; i++) {
            /* An extent of at most 1 has no leaf, but may still be 0. */
            if (is_constant(axes[part].at[i]) && evaluate_scalar(box.environment, extents[part].at[i]).integer <= 0)
                return;
            leaves[count++] = axes[part].at[i];
        }
    sweep(box.environment, (ExpressionList){leaves, count}, in_order, (ExpressionList){formulas.at, formulas.rank},
          visitor, context);
}

typedef struct Destination {
    Type type;
    void *data;
    Operation combine;
} Destination;

/* Takes positions and values. */
static void store(void *context, int length, Scalar *const *values) {
    const Destination *to = context;
    for (int i = 0; i < length; i++)
        scalar_write(to->type, to->data, values[0][i].integer, values[1][i]);
}

/* Takes positions, values and a mask. */
static void scatter(void *context, int length, Scalar *const *values) {
    const Destination *to = context;
    for (int i = 0; i < length; i++) {
        if (!values[2][i].integer)
            continue;
        Scalar pair[] = {scalar_read(to->type, to->data, values[0][i].integer), values[1][i]};
        scalar_write(to->type, to->data, values[0][i].integer,
                     to->combine == OP_CONSTANT ? pair[1] : operation_apply(to->combine, to->type, to->type, pair));
    }
}

/* Takes positions and values. The destination holds scalars. */
static void accumulate(void *context, int length, Scalar *const *values) {
    const Destination *to = context;
    for (int i = 0; i < length; i++) {
        Scalar *total = (Scalar *)to->data + values[0][i].integer;
        if (to->combine == OP_ADD && type_is_real(to->type))
            total->real += values[1][i].real;
        else
            *total = operation_apply(to->combine, to->type, to->type, (Scalar[]){*total, values[1][i]});
    }
}

static void require_all(void *context, int length, Scalar *const *values) {
    for (int i = 0; i < length; i++)
        *(bool *)context &= values[0][i].integer != 0;
}

static bool guard_holds(const Environment *environment, Tensor *tensor) {
    bool holds = true;
    if (tensor->guard)
        SWEEP(((Box){environment, tensor->shape}), false, require_all, &holds, tensor->guard);
    return holds;
}

static void compute(Environment environment, Tensor *tensor, Destination *to, int64_t count) {
    Expression *position = flatten_index(axes_of(tensor->shape), tensor->shape);
    g_autofree Scalar *totals = tensor->term ? g_new(Scalar, count + 1) : NULL;
    if (tensor->term) {
        Scalar identity = operation_identity(tensor->combine, tensor->term->type);
        for (int64_t i = 0; i < count; i++)
            totals[i] = identity;
        Destination sums = {tensor->term->type, totals, tensor->combine};
        SWEEP(((Box){&environment, tensor->shape, tensor->reduction}), false, accumulate, &sums, position,
              tensor->term);
        environment.accumulators = totals;
        environment.accumulator_position = position;
    }
    SWEEP(((Box){&environment, tensor->shape}), false, store, to, position, tensor->body);
}

static void scan_in_place(const Tensor *tensor, const Array *array, void *data) {
    int64_t stride = 1, count = array_count(array);
    for (int i = tensor->axis + 1; i < array->rank; i++)
        stride *= array->extents[i];
    for (int64_t i = 0; i < count; i++)
        if (i / stride % array->extents[tensor->axis] > 0) {
            Scalar pair[] = {scalar_read(array->type, data, i - stride), scalar_read(array->type, data, i)};
            scalar_write(array->type, data, i, operation_apply(tensor->combine, array->type, array->type, pair));
        }
}

static void place_operands(const Environment *environment, Tensor *tensor, Destination *to) {
    Tuple start = {0};
    for (int i = 0; i < tensor->operands.count; i++) {
        start = next_piece_offset(tensor, i, start);
        Tensor *piece = tensor->operands.items[i];
        Tuple at = axes_of(piece->shape), index = start;
        for (int k = 0; k < at.rank; k++)
            index.at[k] = add(index.at[k], at.at[k]);
        SWEEP(((Box){environment, piece->shape}), false, store, to, flatten_index(index, tensor->shape),
              load(piece, at));
    }
}

static void fill(const Environment *environment, Tensor *tensor, const Array *array, void *data) {
    Destination to = {tensor->type, data, tensor->combine};
    if (tensor->body)
        compute(*environment, tensor, &to, array_count(array));
    place_operands(environment, tensor, &to);
    if (tensor->kind == TENSOR_SCAN)
        scan_in_place(tensor, array, data);
    if (tensor->kind == TENSOR_SCATTER)
        SWEEP(((Box){environment, SCALAR_SHAPE, tensor->reduction}), true, scatter, &to,
              flatten_index(tensor->target, tensor->shape), tensor->term, tensor->mask);
}

static void evaluate_constant(Tensor *tensor, bool is_passing) {
    const Environment nothing = {0};
    Array array = describe(&nothing, tensor);
    void *data = is_passing ? arena_allocate_apart(array_bytes(&array)) : arena_allocate(array_bytes(&array), 1);
    fill(&nothing, tensor, &array, data);
    arena_holds_numbers(data);
    tensor->data = data;
}

static ExpressionList folded_loads(Tensor *tensor) {
    ExpressionList loads = tensor_loads(tensor);
    FOR_EACH (Tensor, piece, tensor->operands) {
        ExpressionList parts = passing_parts(load(piece, axes_of(piece->shape)), false);
        FOR_EACH (Expression, part, parts)
            if (part->operation == OP_LOAD)
                PUSH(loads, part);
    }
    return loads;
}

/* One more step finds the position. */
static double steps_over(Tuple extents, Expression *formula) {
    return typical_count(extents) * (passing_parts(formula, false).count + 1);
}

static void pay_for_one(Tensor *tensor) {
    double steps = 0, results = typical_count(tensor->shape);
    Formulas formulas = tensor_formulas(tensor);
    for (int i = 0; i < formulas.count; i++)
        steps += formulas.at[i] == &tensor->body
                     ? steps_over(tensor->shape, tensor->body)
                     : steps_over(tensor->reduction, *formulas.at[i]) * (tensor->kind == TENSOR_COMPUTE ? results : 1);
    FOR_EACH (Tensor, piece, tensor->operands)
        steps += steps_over(piece->shape, load(piece, axes_of(piece->shape)));
    spend_on_folding(steps);
    spend_on_storing(results * type_info[tensor->type].size);
}

void pay_for_constant(Tensor *tensor) {
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, tensor);
    while (waiting->len) {
        Tensor *next = g_ptr_array_remove_index(waiting, waiting->len - 1);
        if (!next->is_constant || next->data || next->is_paid)
            continue;
        next->is_paid = true;
        pay_for_one(next);
        ExpressionList loads = folded_loads(next);
        FOR_EACH (Expression, access, loads)
            g_ptr_array_add(waiting, access->tensor);
    }
}

/* Sources first, with a stack of its own since a chain may be long. Those on the way are freed once they have served,
   so that a weight which is cast, scaled and packed is not held four times. */
const void *tensor_data(Tensor *tensor) {
    if (tensor->data)
        return tensor->data;
    pay_for_constant(tensor);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_autoptr(GHashTable) passing = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(waiting, tensor);
    while (!tensor->data) {
        guint count = waiting->len;
        Tensor *next = waiting->pdata[count - 1];
        if (next->data) {
            g_ptr_array_remove_index(waiting, count - 1);
            continue;
        }
        ExpressionList loads = folded_loads(next);
        FOR_EACH (Expression, access, loads)
            if (access->tensor->is_constant && !access->tensor->data)
                g_ptr_array_add(waiting, access->tensor);
        if (waiting->len > count)
            continue;
        evaluate_constant(next, next != tensor && !next->was_dropped && g_hash_table_add(passing, next));
        FOR_EACH (Expression, access, loads)
            if (g_hash_table_remove(passing, access->tensor)) {
                arena_release(g_steal_pointer(&access->tensor->data));
                access->tensor->was_dropped = true;
            }
    }
    return tensor->data;
}

bool constant_guard_holds(Tensor *tensor) {
    spend_on_folding(steps_over(tensor->shape, tensor->guard));
    return guard_holds(&(Environment){0}, tensor);
}

int64_t evaluate_index(Expression *index, const int64_t *dimensions) {
    return evaluate_scalar(&(Environment){dimensions}, index).integer;
}

/* Gives the tensor fresh room, in the same block as its description. */
static Array *bind_array(const Environment *environment, Tensor *tensor, Array description, const void *content) {
    size_t size = array_bytes(&description);
    Array *array = g_malloc0(sizeof(Array) + size);
    *array = description;
    array->data = content && size ? memcpy(array + 1, content, size) : array + 1;
    g_hash_table_insert(environment->arrays, tensor, array);
    return array;
}

static Array array_of(const Environment *environment, Tensor *tensor) {
    if (!tensor->is_constant)
        return *(const Array *)g_hash_table_lookup(environment->arrays, tensor);
    Array array = describe(environment, tensor);
    array.data = tensor_data(tensor);
    return array;
}

static void bind_copy(const Environment *environment, Tensor *tensor, Tensor *source) {
    Array array = array_of(environment, source);
    bind_array(environment, tensor, array, array.data);
}

static Status run_region(const Environment *environment, const Region *region);

static Status run_if(const Environment *environment, Tensor *tensor) {
    const Region *branch = tensor->regions[!evaluate_scalar(environment, tensor->body).integer];
    Status status = run_region(environment, branch);
    FOR_EACH (Tensor, result, tensor->users)
        if (status == STATUS_OK)
            bind_copy(environment, result, branch->results.items[result->axis]);
    return status;
}

static Status run_loop(const Environment *environment, Tensor *tensor) {
    const Region *body = tensor->regions[0];
    int carried = body->parameters.count;
    g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    for (int i = carried; i < body->results.count; i++)
        g_ptr_array_add(stacks, g_byte_array_new());
    for (TensorList values = tensor->operands;; values = body->results) {
        for (int i = 0; i < carried; i++)
            bind_copy(environment, body->parameters.items[i], values.items[i]);
        if (!scalar_read(TYPE_BOOL, tensor_elements(environment, body->parameters.items[LOOP_GO_ON]), 0).integer)
            break;
        Status status = run_region(environment, body);
        if (status != STATUS_OK)
            return status;
        for (int i = carried; i < body->results.count; i++) {
            Array value = array_of(environment, body->results.items[i]);
            g_byte_array_append(stacks->pdata[i - carried], value.data, (guint)array_bytes(&value));
        }
    }
    /* The shapes of the stacks may use carried results. */
    FOR_EACH (Tensor, result, tensor->users)
        if (result->axis < carried)
            bind_copy(environment, result, body->parameters.items[result->axis]);
    FOR_EACH (Tensor, result, tensor->users)
        if (result->axis >= carried)
            bind_array(environment, result, describe(environment, result),
                       ((GByteArray *)stacks->pdata[result->axis - carried])->data);
    return STATUS_OK;
}

static Status run_call(const Environment *environment, Tensor *call) {
    g_autofree const void **inputs = g_new(const void *, call->operands.count + 1);
    g_autofree void **outputs = g_new(void *, call->outputs.count + 1);
    ptrdiff_t sizes[MAXIMUM_RANK];
    for (int i = 0; i < call->operands.count; i++)
        inputs[i] = tensor_elements(environment, call->operands.items[i]);
    for (int i = 0; i < call->outputs.count; i++)
        outputs[i] =
            bind_array(environment, call->outputs.items[i], describe(environment, call->outputs.items[i]), NULL) + 1;
    for (int i = 0; i < call->target.rank; i++)
        sizes[i] = evaluate_scalar(environment, call->target.at[i]).integer;
    return (Status)call->routine->function(inputs, outputs, sizes,
                                           call_makes_text(call) ? environment->text_heap : NULL);
}

static Status run_tensor(const Environment *environment, Tensor *tensor) {
    if (tensor->is_constant || tensor->kind == TENSOR_PARAMETER || tensor->kind == TENSOR_RESULT)
        return STATUS_OK;
    if (tensor->kind == TENSOR_IF || tensor->kind == TENSOR_LOOP)
        return tensor->kind == TENSOR_IF ? run_if(environment, tensor) : run_loop(environment, tensor);
    if (tensor->kind == TENSOR_CALL)
        return run_call(environment, tensor);
    if (!guard_holds(environment, tensor))
        return tensor->status;
    Array *array = bind_array(environment, tensor, describe(environment, tensor), NULL);
    fill(environment, tensor, array, array + 1);
    return STATUS_OK;
}

static Status run_region(const Environment *environment, const Region *region) {
    Status status = STATUS_OK;
    for (int i = 0; i < region->tensors.count && status == STATUS_OK; i++)
        status = run_tensor(environment, region->tensors.items[i]);
    return status;
}

Status evaluate_graph(Graph *graph, const int64_t *dimensions, uint64_t seed, const Array *inputs, Array *outputs) {
    for (int i = 0; i < graph->dimensions.count; i++)
        if (dimensions[i] < graph->dimensions.items[i]->minimum || dimensions[i] > graph->dimensions.items[i]->maximum)
            return STATUS_DIMENSION;
    graph_tidy(graph);
    g_autoptr(GHashTable) arrays = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const Environment environment = {dimensions, arrays, seed, new_text_heap(graph_text_capacity(graph))};
    for (int i = 0; i < graph->main->parameters.count; i++)
        bind_array(&environment, graph->main->parameters.items[i], inputs[i], inputs[i].data);
    Status status = run_region(&environment, graph->main);
    for (int i = 0; i < graph->main->results.count && status == STATUS_OK; i++) {
        outputs[i] = array_of(&environment, graph->main->results.items[i]);
        outputs[i].data = arena_copy(outputs[i].data, array_bytes(&outputs[i]));
    }
    return status;
}
