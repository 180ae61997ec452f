/* What enters and leaves the model and its regions. */
#include "base/refusal.h"
#include "ir/bounds.h"
#include "ir/region.h"
#include "ir/tensor.h"

Graph *graph_new(const Options *options) {
    Graph *graph = NEW(Graph);
    graph->options = options;
    graph->current = graph->main = NEW(Region);
    graph->capacity = graph_scaled_capacity(graph, DEFAULT_CAPACITY);
    return graph;
}

Tensor *graph_parameter(Graph *graph, Type type, Tuple shape) {
    Tensor *tensor = tensor_new(graph, (Tensor){TENSOR_PARAMETER, type, shape});
    tensor->hash = hash_mix(hash_mix(0, (uint64_t)graph->current->number), (uint64_t)graph->current->parameters.count);
    PUSH(graph->current->parameters, tensor);
    return tensor;
}

void check_argument_count(int count, const char *kind) {
    if (count > MOST_ARGUMENTS)
        refuse("the model has more than %d %s", MOST_ARGUMENTS, kind);
}

Tensor *graph_input(Graph *graph, const char *name, Type type, Tuple shape) {
    PUSH(graph->input_names, name);
    check_argument_count(graph->input_names.count, "inputs");
    /* Images and sequences mostly come one at a time, unlike the rows of a table. */
    if (shape.rank > 2 && shape.at[0]->operation == OP_DIMENSION)
        shape.at[0]->is_usually_one = true;
    return graph_parameter(graph, type, shape);
}

Tensor *graph_copy(Graph *graph, Tensor *tensor, Region *region) {
    Tensor fields = {TENSOR_COMPUTE, tensor->type, tensor->shape, region, .is_kept = true};
    fields.body = cast(tensor->type, load(tensor, axes_of(tensor->shape)));
    fields.hash = hash_mix(fields.body->hash, (uint64_t)region->number);
    const Tensor *source = !tensor->scale && fields.body->operation == OP_LOAD ? fields.body->tensor : tensor;
    fields.scale = source->scale;
    fields.zero_point = source->zero_point;
    tensor_add_origins(&fields, tensor->origins);
    return tensor_new(graph, fields);
}

void graph_result(Graph *graph, Tensor *tensor) {
    Tensor *result = graph_copy(graph, tensor, graph->current);
    result->is_result = true;
    PUSH(graph->current->results, result);
}

void graph_output(Graph *graph, const char *name, Tensor *tensor) {
    PUSH(graph->output_names, name);
    check_argument_count(graph->output_names.count, "outputs");
    graph_result(graph, tensor);
}

Tensor *result_of(Graph *graph, Tensor *owner, int position, Type type, Tuple shape) {
    Tensor fields = {TENSOR_RESULT, type, shape, .hash = hash_mix(owner->hash, (uint64_t)position), .axis = position};
    PUSH(fields.operands, owner);
    return tensor_new(graph, fields);
}

void graph_hold_state(Tensor *input, uint32_t growing_axes) {
    if (!growing_axes)
        return;
    Tuple *held = arena_copy(&input->shape, sizeof *held);
    input->held = held;
    for (int i = 0; i < input->shape.rank; i++) {
        if (!(growing_axes >> i & 1))
            continue;
        if (input->shape.at[i]->maximum >= MAXIMUM_EXTENT)
            stop(EXIT_USAGE, "the state grows along \"%s\", so it needs a bound such as --dim \"%s=0..1024\"",
                 expression_text(input->shape.at[i]), expression_text(input->shape.at[i]));
        held->at[i] = integer(input->shape.at[i]->maximum);
    }
}

void graph_update_state(Graph *graph, Tensor *input) {
    Tensor *next = graph->main->results.items[graph->main->results.count - 1];
    if (next->type != input->type || next->shape.rank != input->shape.rank ||
        tuple_product(next->shape)->uses & USES_SIZE || type_info[next->type].packed_bits || next->type == TYPE_STRING)
        refuse("%s%s cannot be the next state of %s%s", type_info[next->type].name, tuple_text(next->shape),
               type_info[input->type].name, tuple_text(input->shape));
    for (int i = 0; i < next->shape.rank; i++) {
        Expression *extent = next->shape.at[i], *held = held_shape(input).at[i];
        bool grows = held != input->shape.at[i];
        graph_require(graph, grows ? less_equal(extent, held) : equal(extent, held),
                      grows ? STATUS_CAPACITY : STATUS_SHAPE, "the next state, of shape %s, does not fit %s",
                      tuple_text(next->shape), tuple_text(input->shape));
    }
    next->updates = input;
}

Expression *graph_seed(Graph *graph) {
    graph->takes_seed = true;
    Expression *seed = expression_intern((Expression){.operation = OP_SEED, .type = TYPE_UINT64});
    Expression *odd = constant(TYPE_UINT64, (Scalar){.integer = INT64_C(0x2545f4914f6cdd1d)});
    for (const Region *region = graph->current; region->parent; region = region->parent)
        if (region->parameters.count)
            seed = add(multiply(seed, odd),
                       cast(TYPE_UINT64, load(region->parameters.items[LOOP_ITERATION], SCALAR_SHAPE)));
    return seed;
}

int64_t graph_scaled_capacity(const Graph *graph, int64_t capacity) {
    if (!graph->options->capacity_factor || capacity >= MAXIMUM_EXTENT)
        return capacity;
    return MIN(capacity * graph->options->capacity_factor, MAXIMUM_EXTENT);
}

int64_t graph_text_capacity(const Graph *graph) {
    int64_t given = graph->options->text_capacity;
    return graph_scaled_capacity(graph, given ? given : DEFAULT_TEXT_CAPACITY);
}

Expression *unbounded_dimension(const Graph *graph) {
    FOR_EACH (Expression, open, graph->dimensions)
        if (open->maximum >= MAXIMUM_EXTENT)
            return open;
    return NULL;
}
