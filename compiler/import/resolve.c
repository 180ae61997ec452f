/* Resolves names scope by scope, and orders the nodes that the outputs need, however the file has sorted them. */
#include "base/text.h"
#include "import/model.h"

/* Of a call's name, which goes before the name of each node in it. */
enum { LONGEST_CALL_NAME = 1024 };

static guint hash_value(const void *value) {
    return g_str_hash(((const Value *)value)->name) ^ g_direct_hash(((const Value *)value)->scope);
}

static gboolean same_value(const void *first, const void *second) {
    const Value *a = first, *b = second;
    return a->scope == b->scope && g_str_equal(a->name, b->name);
}

static Value *own_value(Scope *scope, const char *name) {
    return g_hash_table_lookup(scope->model->values, &(Value){text_of(name), scope});
}

static Value *define(Scope *scope, const char *name) {
    if (own_value(scope, name))
        refuse("the tensor \"%s\" is defined twice", text_of(name));
    Value *value = NEW(Value);
    *value = (Value){text_of(name), scope};
    g_hash_table_add(scope->model->values, value);
    return value;
}

static Value *use(Scope *scope, const char *name) {
    for (Scope *around = scope; around; around = around->parent) {
        Value *value = own_value(around, name);
        if (value) {
            value->is_needed = true;
            return value;
        }
    }
    refuse("the tensor \"%s\" is not defined", text_of(name));
}

static void define_step(Scope *scope, const Onnx__NodeProto *stored) {
    Step *step = NEW(Step);
    step->stored = stored;
    step->name = text_of(stored->name);
    for (size_t i = 0; i < stored->n_output && !step->name[0]; i++)
        step->name = stored->output[i];
    if (scope->call)
        step->name = arena_format("%.*s/%s", LONGEST_CALL_NAME, scope->call->step->name, step->name);
    step->label = arena_format("%s \"%s\"", text_of(stored->op_type), step->name);
    refusal_set_place(step->label);
    for (size_t i = 0; i < stored->n_output; i++) {
        Value *value = stored->output[i][0] ? define(scope, stored->output[i]) : NULL;
        PUSH(step->outputs, value);
        if (value)
            value->producer = step;
    }
}

static Scope *resolve_graph(Scope *scope, const Onnx__GraphProto *stored);
static Scope *resolve_function(Scope *caller, const Step *step, const Onnx__FunctionProto *function);

static Scope *inner_scope(Scope *outer, Scope *parent, const Call *call) {
    check_nesting(outer->depth + 1);
    Scope *scope = NEW(Scope);
    *scope = (Scope){.model = outer->model, .parent = parent, .holder = outer, .depth = outer->depth + 1, .call = call};
    return scope;
}

/* What the call gives one of the function's attributes, or else its default. */
static Setting referred_setting(const Call *call, const char *name) {
    if (!call)
        refuse("an attribute refers to \"%s\", but the node is in no function", name);
    FOR_EACH (Setting, given, call->step->settings)
        if (g_str_equal(given->name, name))
            return *given;
    return (Setting){name, default_attribute(call->function, name)};
}

static void resolve_setting(Scope *scope, Step *step, const Onnx__AttributeProto *stored) {
    Setting setting = {.stored = stored};
    if (text_of(stored->ref_attr_name)[0])
        setting = referred_setting(scope->call, stored->ref_attr_name);
    setting.name = text_of(stored->name);
    if (!setting.stored)
        return;
    /* A graph that the caller hands in reads the caller's tensors, so it is resolved there. */
    if (setting.stored->has_g && !setting.body) {
        Bytes bytes = {setting.stored->g.data, setting.stored->g.len};
        const Onnx__GraphProto *graph = unpack(&onnx__graph_proto__descriptor, bytes);
        if (!graph)
            refuse("the graph in the attribute \"%s\" is damaged", setting.name);
        /* Only a function is resolved more than once. */
        if (!scope->call)
            arena_release(bytes.data);
        setting.body = resolve_graph(inner_scope(scope, scope, scope->call), graph);
        FOR_EACH (Value, value, setting.body->captured)
            PUSH(step->needs, value);
    }
    PUSH(step->settings, arena_copy(&setting, sizeof setting));
}

static void open_step(Scope *scope, Step *step) {
    const Onnx__NodeProto *stored = step->stored;
    step->state = STEP_OPEN;
    refusal_set_place(step->label);
    const Onnx__FunctionProto *function = find_operator(scope, step);
    for (size_t i = 0; i < stored->n_input; i++) {
        PUSH(step->inputs, stored->input[i][0] ? use(scope, stored->input[i]) : NULL);
        if (step->inputs.items[i])
            PUSH(step->needs, step->inputs.items[i]);
    }
    for (size_t i = 0; i < stored->n_attribute; i++)
        resolve_setting(scope, step, stored->attribute[i]);
    if (function)
        step->function = resolve_function(scope, step, function);
    if (!scope->model->graph->options->is_inspected)
        step->stored = NULL;
}

/* The node to visit for a value's sake, or NULL. */
static Step *unseen_producer(Scope *scope, Value *value) {
    if (value->scope != scope) {
        PUSH_UNIQUE(scope->captured, value);
        return NULL;
    }
    Step *step = value->producer;
    if (step && step->state == STEP_OPEN) {
        refusal_set_place(step->label);
        refuse("the graph has a cycle: \"%s\" depends on itself", value->name);
    }
    return step && step->state == STEP_UNSEEN ? step : NULL;
}

/* Depth first, with the path kept in the steps, since a chain of nodes may be longer than the stack allows. */
static void order_steps(Scope *scope, Value *output) {
    Step *step = unseen_producer(scope, output);
    while (step) {
        if (step->state == STEP_UNSEEN)
            open_step(scope, step);
        if (step->visited_needs == step->needs.count) {
            step->state = STEP_ORDERED;
            PUSH(scope->steps, step);
            step = step->waiting;
            continue;
        }
        Step *next = unseen_producer(scope, step->needs.items[step->visited_needs++]);
        if (next) {
            next->waiting = step;
            step = next;
        }
    }
}

static void note_declarations(Scope *scope, Onnx__ValueInfoProto *const *declared, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Value *value = own_value(scope, declared[i]->name);
        const Onnx__TensorShapeProto *shape = declared_shape(declared[i]);
        if (value && shape && shape->n_dim <= MAXIMUM_RANK)
            value->declared_rank = &shape->n_dim;
        for (size_t j = 0; value && shape && j < shape->n_dim; j++)
            value->declared_extent = MAX(value->declared_extent, MIN(shape->dim[j]->dim_value, MAXIMUM_EXTENT));
    }
}

static void define_inputs(Scope *scope, const Onnx__GraphProto *stored) {
    for (size_t i = 0; i < stored->n_initializer; i++)
        define(scope, stored->initializer[i]->name)->initializer = stored->initializer[i];
    for (size_t i = 0; i < stored->n_sparse_initializer; i++) {
        const Onnx__SparseTensorProto *sparse = stored->sparse_initializer[i];
        define(scope, sparse->values ? sparse->values->name : "")->sparse_initializer = sparse;
    }
    int *ranks = NEW_ARRAY(int, stored->n_input);
    for (size_t i = 0; i < stored->n_input; i++) {
        const Value *earlier = own_value(scope, stored->input[i]->name);
        if (earlier && (earlier->initializer || earlier->sparse_initializer))
            continue;
        const Onnx__TensorShapeProto *shape = declared_shape(stored->input[i]);
        ranks[scope->inputs.count] = shape ? (int)shape->n_dim : 0;
        PUSH(scope->inputs, define(scope, stored->input[i]->name));
        PUSH(scope->declared_inputs, stored->input[i]);
    }
    scope->body = (Body){scope->inputs.count, (int)stored->n_output, ranks, build_scope};
}

/* Returns the names of their outputs. */
static TextList define_steps(Scope *scope, Onnx__NodeProto *const *nodes, size_t count) {
    const char *place = refusal_set_place(NULL);
    TextList names = {0};
    for (size_t i = 0; i < count; i++) {
        define_step(scope, nodes[i]);
        for (size_t j = 0; j < nodes[i]->n_output; j++)
            if (nodes[i]->output[j][0])
                PUSH(names, nodes[i]->output[j]);
    }
    refusal_set_place(place);
    return names;
}

static Scope *resolve_outputs(Scope *scope, TextList names) {
    FOR_EACH (const char, name, names)
        PUSH(scope->outputs, use(scope, name));
    const char *place = refusal_set_place(NULL);
    FOR_EACH (Value, output, scope->outputs)
        order_steps(scope, output);
    FOR_EACH (Step, step, scope->steps)
        FOR_EACH (Value, output, step->outputs)
            if (output)
                PUSH(scope->model->produced, output->name);
    refusal_set_place(place);
    return scope;
}

static Scope *resolve_graph(Scope *scope, const Onnx__GraphProto *stored) {
    define_inputs(scope, stored);
    TextList defined = define_steps(scope, stored->node, stored->n_node);
    note_declarations(scope, stored->value_info, stored->n_value_info);
    note_declarations(scope, stored->output, stored->n_output);
    return resolve_outputs(scope, scope->depth ? declared_outputs(stored) : choose_outputs(scope, defined));
}

static Scope *resolve_function(Scope *caller, const Step *step, const Onnx__FunctionProto *function) {
    for (const Call *call = caller->call; call; call = call->outer)
        if (call->function == function)
            refuse("the function \"%s\" calls itself, which is not supported", text_of(function->name));
    if (step->inputs.count > (int)function->n_input || step->outputs.count > (int)function->n_output)
        refuse("it has %d inputs and %d outputs, but the function has %zu and %zu", step->inputs.count,
               step->outputs.count, function->n_input, function->n_output);

    Scope *scope = inner_scope(caller, NULL, arena_copy(&(Call){function, step, caller->call}, sizeof(Call)));
    for (size_t i = 0; i < function->n_input; i++)
        PUSH(scope->inputs, define(scope, function->input[i]));
    define_steps(scope, function->node, function->n_node);
    note_declarations(scope, function->value_info, function->n_value_info);
    TextList outputs = {0};
    for (int i = 0; i < step->outputs.count; i++)
        if (step->outputs.items[i])
            PUSH(outputs, function->output[i]);
    return resolve_outputs(scope, outputs);
}

Scope *resolve_model(Model *model) {
    Scope *scope = NEW(Scope);
    scope->model = model;
    check_opset(scope);
    check_model_size(model);
    model->values = g_hash_table_new(hash_value, same_value);
    resolve_graph(scope, model->stored->graph);
    g_hash_table_destroy(g_steal_pointer(&model->values));
    g_clear_pointer(&model->functions, g_hash_table_unref);
    if (!model->unsupported.count)
        return scope;
    GString *list = g_string_new(NULL);
    for (int i = 0; i < model->unsupported.count; i++)
        g_string_append_printf(list, "%s  %s (%s)", i ? "\n" : "", text_printable(model->unsupported.items[i]),
                               text_printable(model->unsupported_places.items[i]));
    refuse("the model uses operators that are not supported:\n%s", arena_take(list));
}
