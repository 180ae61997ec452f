/* Resolves names scope by scope, and orders the nodes that the outputs need, however the file has sorted them. */
#include "import/model.h"

#include <inttypes.h>

/* Far beyond any real model, and far within the stack. */
enum { DEEPEST_NESTING = 64, FIRST_IR_WITH_OPSETS = 3 };

static guint hash_value(const void *value) { return g_str_hash(((const Value *)value)->name); }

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

static const char *domain_of(const char *field) { return g_str_equal(text_of(field), "ai.onnx") ? "" : text_of(field); }

/* 0 if the model does not import the domain. The first files had no opsets, and mean opset 1. */
static int opset_of(const Model *model, const char *domain) {
    const Onnx__ModelProto *stored = model->stored;
    for (size_t i = 0; i < stored->n_opset_import; i++) {
        int64_t version = stored->opset_import[i]->version;
        if (!g_str_equal(domain_of(stored->opset_import[i]->domain), domain))
            continue;
        if (!domain[0] && version > NEWEST_OPSET)
            refuse("opset %" PRId64 " is newer than %d, the newest that onnxcc knows; export with an older opset",
                   version, NEWEST_OPSET);
        return (int)CLAMP(version, 0, INT32_MAX);
    }
    if (!stored->n_opset_import && stored->ir_version >= FIRST_IR_WITH_OPSETS)
        refuse("the model does not say which opset it uses; the file may be cut off");
    return !domain[0] && !stored->n_opset_import;
}

static void find_operator(Model *model, Step *step) {
    const char *domain = domain_of(step->stored->domain), *name = text_of(step->stored->op_type);
    const char *full_name = domain[0] ? arena_format("%s.%s", domain, name) : name;
    PUSH(model->graph->operators, full_name);
    step->opset = opset_of(model, domain);
    step->row = operator_find(domain, name, step->opset);
    for (int i = 0; i < model->unsupported.count && !step->row; i++)
        if (g_str_equal(model->unsupported.items[i], full_name))
            return;
    if (!step->row) {
        PUSH(model->unsupported, full_name);
        PUSH(model->unsupported_places, arena_format("opset %d, in node \"%s\"", step->opset, step->name));
    }
}

static void define_step(Scope *scope, const Onnx__NodeProto *stored) {
    Step *step = NEW(Step);
    step->stored = stored;
    step->name = text_of(stored->name);
    for (size_t i = 0; i < stored->n_output && !step->name[0]; i++)
        step->name = stored->output[i];
    step->label = arena_format("%s \"%s\"", text_of(stored->op_type), step->name);
    refusal_set_place(step->label);
    for (size_t i = 0; i < stored->n_output; i++) {
        Value *value = stored->output[i][0] ? define(scope, stored->output[i]) : NULL;
        PUSH(step->outputs, value);
        if (value)
            value->producer = step;
    }
}

static Scope *resolve_scope(Model *model, Scope *parent, const Onnx__GraphProto *stored);

static Scope *resolve_body(Scope *parent, const Onnx__AttributeProto *holder) {
    int depth = 0;
    for (const Scope *around = parent; around; around = around->parent)
        depth++;
    if (depth > DEEPEST_NESTING)
        refuse("graphs are nested more than %d deep", DEEPEST_NESTING);
    const Onnx__GraphProto *stored = unpack(&onnx__graph_proto__descriptor, (Bytes){holder->g.data, holder->g.len});
    if (!stored)
        refuse("the graph in the attribute \"%s\" is damaged", text_of(holder->name));
    return resolve_scope(parent->model, parent, stored);
}

static void open_step(Scope *scope, Step *step) {
    const Onnx__NodeProto *stored = step->stored;
    step->state = STEP_OPEN;
    refusal_set_place(step->label);
    find_operator(scope->model, step);
    for (size_t i = 0; i < stored->n_input; i++) {
        PUSH(step->inputs, stored->input[i][0] ? use(scope, stored->input[i]) : NULL);
        if (step->inputs.items[i])
            PUSH(step->needs, step->inputs.items[i]);
    }
    step->bodies = NEW_ARRAY(Scope *, stored->n_attribute);
    for (size_t i = 0; i < stored->n_attribute; i++) {
        if (!stored->attribute[i]->has_g)
            continue;
        step->bodies[i] = resolve_body(scope, stored->attribute[i]);
        FOR_EACH (Value, value, step->bodies[i]->captured)
            PUSH(step->needs, value);
    }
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
        for (size_t j = 0; value && shape && j < shape->n_dim; j++)
            value->declared_extent = MAX(value->declared_extent, MIN(shape->dim[j]->dim_value, MAXIMUM_EXTENT));
    }
}

static void define_inputs(Scope *scope) {
    const Onnx__GraphProto *stored = scope->stored;
    if (stored->n_sparse_initializer)
        refuse("sparse initializers are not supported");
    for (size_t i = 0; i < stored->n_initializer; i++)
        define(scope, stored->initializer[i]->name)->initializer = stored->initializer[i];
    int *ranks = NEW_ARRAY(int, stored->n_input);
    for (size_t i = 0; i < stored->n_input; i++) {
        const Value *earlier = own_value(scope, stored->input[i]->name);
        if (earlier && earlier->initializer)
            continue;
        const Onnx__TensorShapeProto *shape = declared_shape(stored->input[i]);
        ranks[scope->inputs.count] = shape ? (int)shape->n_dim : 0;
        PUSH(scope->inputs, define(scope, stored->input[i]->name));
        PUSH(scope->declared_inputs, stored->input[i]);
    }
    scope->body = (Body){scope->inputs.count, (int)stored->n_output, ranks, build_scope};
}

static Scope *resolve_scope(Model *model, Scope *parent, const Onnx__GraphProto *stored) {
    Scope *scope = NEW(Scope);
    *scope = (Scope){.model = model, .parent = parent, .stored = stored};
    define_inputs(scope);
    const char *place = refusal_set_place(NULL);
    for (size_t i = 0; i < stored->n_node; i++)
        define_step(scope, stored->node[i]);
    note_declarations(scope, stored->value_info, stored->n_value_info);
    note_declarations(scope, stored->output, stored->n_output);
    refusal_set_place(place);
    for (size_t i = 0; i < stored->n_output; i++)
        PUSH(scope->outputs, use(scope, stored->output[i]->name));
    FOR_EACH (Value, output, scope->outputs)
        order_steps(scope, output);
    FOR_EACH (Step, step, scope->steps)
        FOR_EACH (Value, output, step->outputs)
            if (output)
                PUSH(model->produced, output->name);
    refusal_set_place(place);
    return scope;
}

Scope *resolve_model(Model *model) {
    opset_of(model, "");
    model->values = g_hash_table_new(hash_value, same_value);
    Scope *scope = resolve_scope(model, NULL, model->stored->graph);
    g_hash_table_destroy(g_steal_pointer(&model->values));
    if (!model->unsupported.count)
        return scope;
    GString *list = g_string_new(NULL);
    for (int i = 0; i < model->unsupported.count; i++)
        g_string_append_printf(list, "\n  %s (%s)", model->unsupported.items[i], model->unsupported_places.items[i]);
    refuse("the model uses operators that are not supported:%s", arena_take(list));
}
