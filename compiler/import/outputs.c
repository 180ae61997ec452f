/* The model's outputs: which they are, and which of them are the next values of states. */
#include "base/text.h"
#include "import/model.h"
#include "ir/walk.h"
#include "ops/text.h"

/* The output that the option pairs with this input, or NULL. Each `*` stands for the same text in both names. */
static const char *paired_name(const PairOption *option, const char *input) {
    g_auto(GStrv) from = g_strsplit(option->input, "*", -1);
    g_auto(GStrv) to = g_strsplit(option->value, "*", -1);
    if (g_strv_length(from) != g_strv_length(to))
        stop(EXIT_USAGE, "--state: \"%s\" and \"%s\" need as many * as each other", option->input, option->value);
    const char *pattern = NULL;
    for (char **part = from; *part; part++) {
        g_autofree char *literal = g_regex_escape_string(*part, -1);
        pattern = pattern ? arena_format("%s(.*)%s", pattern, literal) : text_copy(literal);
    }
    g_autoptr(GRegex) expression =
        g_regex_new(arena_format("\\A%s\\z", text_of(pattern)), G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!expression || !g_regex_match(expression, input, 0, &match))
        return NULL;
    const char *name = text_copy(text_of(to[0]));
    for (int i = 1; i < (int)g_strv_length(to); i++) {
        g_autofree char *matched = g_match_info_fetch(match, i);
        name = arena_format("%s%s%s", name, matched, to[i]);
    }
    return name;
}

/* The name of the input's next value, or NULL unless it is a state. */
static const char *next_state(const Options *options, const char *input) {
    const char *last = NULL;
    FOR_EACH (PairOption, option, options->states) {
        const char *name = paired_name(option, input);
        last = name ? name : last;
    }
    return last;
}

static void require_match(const PairOption *option, TextList inputs) {
    FOR_EACH (const char, input, inputs)
        if (paired_name(option, input))
            return;
    require_known_name("--state", "input", option->input, inputs);
}

TextList choose_outputs(const Scope *scope, TextList defined) {
    const Options *options = scope->model->graph->options;
    const Onnx__GraphProto *stored = scope->model->stored->graph;
    TextList inputs = names_of(scope->inputs), declared = declared_outputs(stored), chosen = {0}, taken = {0};
    FOR_EACH (const char, name, inputs)
        PUSH(defined, name);
    for (size_t i = 0; i < stored->n_initializer; i++)
        PUSH(defined, text_of(stored->initializer[i]->name));
    FOR_EACH (const char, name, options->outputs) {
        require_known_name("--output", "tensor", name, defined);
        PUSH(chosen, name);
    }
    if (!chosen.count)
        chosen = declared_outputs(stored);

    FOR_EACH (PairOption, option, options->states)
        require_match(option, inputs);
    FOR_EACH (const char, input, inputs) {
        const char *name = next_state(options, input);
        if (!name)
            continue;
        if (position_of(taken, name) >= 0)
            stop(EXIT_USAGE, "--state: the output \"%s\" is the next value of two inputs", name);
        PUSH(taken, name);
        if (position_of(chosen, name) < 0) {
            require_known_name("--state", "output", name, declared);
            PUSH(chosen, name);
        }
    }
    return chosen;
}

/* A state grows along an open dimension if its next extent is another formula of that dimension. */
static void update_state(Graph *graph, const Value *input, const Tensor *next) {
    Tensor *state = input->tensor;
    refusal_set_place(arena_format("state \"%s\"", input->name));
    if (state->kind != TENSOR_PARAMETER || container_of(state) || container_of(next))
        stop(EXIT_USAGE, "a bound input, a sequence or an optional cannot be a state");
    uint32_t growing = 0;
    for (int i = 0; i < MIN(state->shape.rank, next->shape.rank); i++) {
        Expression *before = state->shape.at[i], *after = next->shape.at[i];
        if (!is_constant(before) && after != before && expression_contains(after, before))
            growing |= 1U << i;
    }
    graph_hold_state(state, growing);
    graph_update_state(graph, state);
    refusal_set_place(NULL);
}

static bool takes_text(const Graph *graph) {
    FOR_EACH (Tensor, input, graph->main->parameters)
        if (input->type == TYPE_STRING)
            return true;
    return false;
}

static void deliver_tensor(Graph *graph, const char *name, Tensor *data) {
    graph_output(graph, name, data->type == TYPE_STRING && takes_text(graph) ? own_text(graph, data) : data);
}

static void deliver(Graph *graph, Port *port, Tensor *value) {
    Tensor *keys = is_keyed(value) ? container_of(value)->keys : NULL;
    Tensor *content = keys ? container_of(value)->content : content_of(value);
    port->is_map = keys && content->shape.rank == 1;
    port->labels = port->is_map ? NULL : keys;
    port->is_optional = is_optional(value);
    port->is_sequence = is_sequence(content);
    Table *table = port->is_sequence ? sequence_table(graph, container_of(content)) : NULL;
    deliver_tensor(graph, port->name, table ? table->data : content);
    if (port->is_map)
        deliver_tensor(graph, arena_format("%s.keys", port->name), keys);
    if (table)
        graph_output(graph, arena_format("%s.shapes", port->name), table->shapes);
    if (port->is_optional)
        graph_output(graph, arena_format("%s.present", port->name),
                     graph_map(graph, TYPE_BOOL, SCALAR_SHAPE, presence_of(value)));
}

void deliver_outputs(const Scope *scope, TensorList outputs) {
    Graph *graph = scope->model->graph;
    TextList names = names_of(scope->outputs), declared = declared_outputs(scope->model->stored->graph), next = {0};
    FOR_EACH (Value, input, scope->inputs)
        PUSH(next, next_state(graph->options, input->name));
    for (int i = 0; i < outputs.count; i++) {
        const char *name = names.items[i];
        Port *port = NEW(Port);
        *port =
            (Port){name, graph->options->outputs.count ? position_of(declared, name) : i, graph->output_names.count};
        deliver(graph, port, outputs.items[i]);
        port->count = graph->output_names.count - port->first;
        PUSH(graph->output_ports, port);
        for (int k = 0; k < next.count && graph->options->states.count; k++)
            if (g_strcmp0(next.items[k], name) == 0 && position_of(names, name) == i)
                update_state(graph, scope->inputs.items[k], outputs.items[i]);
    }
}
