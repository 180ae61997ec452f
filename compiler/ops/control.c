/* Branches and loops. */
#include "ops/carrying.h"
#include "ops/shapes.h"

/* The body's inputs and the node's inputs both start with these two, before the carried values. */
enum { COUNTER, CONDITION, FIRST_CARRIED };

Body *body_attribute(Node *node, const char *name, int inputs, int outputs) {
    Body *body = required_attribute(node, name, ATTRIBUTE_BODY)->body;
    if (body->input_count != inputs || body->output_count != outputs)
        refuse("%s has %d inputs and %d outputs, but needs %d and %d", name, body->input_count, body->output_count,
               inputs, outputs);
    return body;
}

void set_outputs(Node *node, TensorList results) {
    for (int i = 0; i < results.count; i++)
        set_output(node, i, results.items[i]);
}

static TensorList build_branch(Graph *graph G_GNUC_UNUSED, bool taken, void *context) {
    Body *body = ((Body **)context)[taken];
    return body->build(body, (TensorList){0});
}

static void build_if(Node *node) {
    Body *branches[2];
    branches[true] = body_attribute(node, "then_branch", 0, node->outputs.count);
    branches[false] = body_attribute(node, "else_branch", 0, node->outputs.count);
    Expression *condition = scalar_of(node, input(node, 0), "the condition");
    const char *conflict;
    set_outputs(node, carrying_if(node->graph, condition, build_branch, branches, &conflict));
    if (conflict) {
        node->graph->undecided = condition;
        refuse_shapes("%s", conflict);
    }
}

static Body *loop_body(Node *node) { return body_attribute(node, "body", node->inputs.count, 1 + node->outputs.count); }

static LoopStep build_step(Graph *graph, Expression *iteration, TensorList carried, void *context) {
    Node *node = context;
    Body *body = loop_body(node);
    TensorList inputs = {0};
    /* Some exporters declare these two as vectors of one element. A step only runs while the condition holds. */
    PUSH(inputs, graph_map(graph, TYPE_INT64, tuple_filled(body->declared_ranks[COUNTER] > 0, 1), iteration));
    PUSH(inputs, graph_map(graph, TYPE_BOOL, tuple_filled(body->declared_ranks[CONDITION] > 0, 1), boolean(true)));
    FOR_EACH (Tensor, value, carried)
        PUSH(inputs, value);

    TensorList results = body->build(body, inputs);
    if (results.items[0]->type != TYPE_BOOL)
        refuse("the body's first output must be a bool");
    Expression *go_on = scalar_of(node, results.items[0], "the body's condition");
    return (LoopStep){is_true(go_on) ? NULL : go_on, list_part(results, 1, 1 + carried.count),
                      list_part(results, 1 + carried.count, results.count)};
}

static void build_loop(Node *node) {
    if (node->inputs.count < FIRST_CARRIED || node->outputs.count < node->inputs.count - FIRST_CARRIED)
        refuse("it needs a trip count and a condition, which may be empty, and an output for each further input");
    loop_body(node);
    Tensor *count = input(node, COUNTER), *condition = input(node, CONDITION);
    Expression *limit = count ? maximum(index_from(scalar_of(node, count, "the trip count")), integer(0)) : NULL;
    /* Exporters write a while loop with the largest int64 as its trip count. */
    if (limit && limit->minimum > MAXIMUM_EXTENT)
        limit = NULL;
    Expression *start = condition ? scalar_of(node, condition, "the condition") : boolean(true);
    TensorList carried = list_part(node->inputs, FIRST_CARRIED, node->inputs.count);
    set_outputs(node, carrying_loop(node->graph, limit, start, carried, build_step, node));
}

const Operator control_operators[] = {
    {"If", 1, "b", 0, build_if, .outputs = ANY_COUNT},
    {"Loop", 1, "|ibv*", 0, build_loop, .outputs = ANY_COUNT},
    {0},
};
