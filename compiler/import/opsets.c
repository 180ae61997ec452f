/* What a node's operator means: a row of the table in the opset that applies, or one of the model's own functions. */
#include "import/model.h"

#include <inttypes.h>

enum { FIRST_IR_WITH_OPSETS = 3, NEWEST_CLASSICAL_OPSET = 5, MOST_UNSUPPORTED_LISTED = 1000 };

static const char *domain_of(const char *field) { return g_str_equal(text_of(field), "ai.onnx") ? "" : text_of(field); }

/* The highest, where a domain is listed more than once. 0 if the list lacks it. */
static int64_t version_in(Onnx__OperatorSetIdProto *const *imports, size_t count, const char *domain) {
    int64_t version = 0;
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(domain_of(imports[i]->domain), domain))
            version = MAX(version, imports[i]->version);
    return version;
}

/* A function's own imports come first. The first files had none, and mean opset 1. */
static int opset_of(const Scope *scope, const char *domain) {
    const Onnx__ModelProto *stored = scope->model->stored;
    const Onnx__FunctionProto *function = scope->call ? scope->call->function : NULL;
    int64_t version = function ? version_in(function->opset_import, function->n_opset_import, domain) : 0;
    if (!version)
        version = stored->n_opset_import ? version_in(stored->opset_import, stored->n_opset_import, domain) : !*domain;
    int newest = !*domain ? NEWEST_OPSET : g_str_equal(domain, "ai.onnx.ml") ? NEWEST_CLASSICAL_OPSET : INT32_MAX;
    if (newest < INT32_MAX && version > newest && !scope->model->graph->options->accepts_newer_opset)
        refuse("%s%sopset %" PRId64 " is newer than %d, the newest that onnxcc knows; export with an older opset, or "
               "pass --assume-newest-opset to read it as %d",
               domain, *domain ? " " : "", version, newest, newest);
    return (int)CLAMP(version, 0, newest);
}

void check_opset(const Scope *scope) {
    const Onnx__ModelProto *stored = scope->model->stored;
    if (!stored->n_opset_import && stored->ir_version >= FIRST_IR_WITH_OPSETS)
        refuse("the model does not say which opset it uses; the file may be cut off");
    opset_of(scope, "");
}

static guint hash_function(const void *function) {
    const Onnx__FunctionProto *own = function;
    return g_str_hash(text_of(own->name)) +
           31 * (g_str_hash(domain_of(own->domain)) + 31 * g_str_hash(text_of(own->overload)));
}

static gboolean same_function(const void *first, const void *second) {
    const Onnx__FunctionProto *a = first, *b = second;
    return g_str_equal(text_of(a->name), text_of(b->name)) && g_str_equal(domain_of(a->domain), domain_of(b->domain)) &&
           g_str_equal(text_of(a->overload), text_of(b->overload));
}

const Onnx__FunctionProto *function_for(Model *model, const Onnx__NodeProto *node) {
    if (!model->functions) {
        model->functions = g_hash_table_new(hash_function, same_function);
        for (size_t i = model->stored->n_functions; i-- > 0;)
            g_hash_table_add(model->functions, model->stored->functions[i]);
    }
    Onnx__FunctionProto wanted = {.name = node->op_type, .domain = node->domain, .overload = node->overload};
    return g_hash_table_lookup(model->functions, &wanted);
}

const Onnx__AttributeProto *default_attribute(const Onnx__FunctionProto *function, const char *name) {
    for (size_t i = 0; i < function->n_attribute_proto; i++)
        if (g_str_equal(text_of(function->attribute_proto[i]->name), name))
            return function->attribute_proto[i];
    return NULL;
}

const Onnx__FunctionProto *find_operator(const Scope *scope, Step *step) {
    Model *model = scope->model;
    const char *domain = domain_of(step->stored->domain), *name = text_of(step->stored->op_type);
    step->opset = opset_of(scope, domain);
    step->row = operator_find(domain, name, step->opset);
    /* A model cannot redefine a standard operator. */
    const Onnx__FunctionProto *function = *domain || !step->row ? function_for(model, step->stored) : NULL;
    if (function)
        return function;
    const char *full_name = *domain ? arena_format("%s.%s", domain, name) : name;
    PUSH(model->graph->operators, full_name);
    if (!step->row && model->unsupported.count < MOST_UNSUPPORTED_LISTED &&
        position_of(model->unsupported, full_name) < 0) {
        PUSH(model->unsupported, full_name);
        PUSH(model->unsupported_places, arena_format("opset %d, in node \"%s\"", step->opset, step->name));
    }
    return NULL;
}
