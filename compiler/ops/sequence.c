/* Operators that make, change and read sequences and optionals. */
#include "ops/carrying.h"
#include "ops/shapes.h"
#include "ops/views.h"

Container *sequence_input(const Node *node, int position) {
    if (!is_sequence(input(node, position)))
        refuse("input %d must be a sequence", position);
    return container_of(input(node, position));
}

void output_sequence(Node *node, Type type, Table *table, TensorList items) {
    set_output(node, 0, sequence_from(node->graph, type, table, items));
}

/* Counts a negative one from the end. It must come out below `limit`. */
static Expression *checked_position(Node *node, Tensor *given, Expression *length, Expression *limit) {
    Expression *position = given ? index_from(scalar_of(node, given, "the position")) : integer(-1);
    position = choose(less(position, integer(0)), add(position, length), position);
    graph_require(node->graph, both(less_equal(integer(0), position), less(position, limit)), STATUS_INDEX,
                  "the position is out of range for a length of %s", expression_text(length));
    return maximum(position, integer(0));
}

static void build_empty(Node *node) {
    output_sequence(node, type_attribute(node, "dtype", TYPE_FLOAT, ALL_TYPES), NULL, (TensorList){0});
}

static void build_construct(Node *node) { output_sequence(node, node->type, NULL, node->inputs); }

static void build_length(Node *node) {
    set_output(node, 0, graph_map(node->graph, TYPE_INT64, SCALAR_SHAPE, sequence_length(sequence_input(node, 0))));
}

static void build_at(Node *node) {
    Container *sequence = sequence_input(node, 0);
    Expression *length = sequence_length(sequence);
    set_output(node, 0, sequence_item(node->graph, sequence, checked_position(node, input(node, 1), length, length)));
}

/* Moves the last `count` rows, so that they start at row `first`. */
static Tensor *moved_forward(Graph *graph, Tensor *rows, Expression *first, Expression *count) {
    Tuple at = axes_of(rows->shape);
    Expression *row = at.at[0], *distance = subtract(subtract(rows->shape.at[0], count), first);
    at.at[0] =
        choose(less(row, first), row, choose(less(row, add(first, count)), add(row, distance), subtract(row, count)));
    return graph_map(graph, rows->type, rows->shape, load(rows, at));
}

static void build_insert(Node *node) {
    Graph *graph = node->graph;
    Container *sequence = sequence_input(node, 0);
    Tensor *item = input(node, 1);
    Expression *length = input(node, 2) ? sequence_length(sequence) : NULL;
    Expression *position = length ? checked_position(node, input(node, 2), length, plus(length, 1)) : NULL;
    if (position == length) {
        set_output(node, 0, sequence_append(graph, sequence, item));
    } else if (!sequence->table && is_constant(position)) {
        set_output(node, 0, sequence_changed(graph, sequence, (int)position->value.integer, item));
    } else {
        Table *table = sequence_table(graph, container_of(sequence_append(graph, sequence, item)));
        Tensor *stack = table_stack(graph, table);
        table->data =
            stack ? flattened(graph, moved_forward(graph, stack, position, integer(1)))
                  : moved_forward(graph, table->data, table_offset(graph, table, position), tuple_product(item->shape));
        table->shapes = moved_forward(graph, table->shapes, position, integer(1));
        output_sequence(node, sequence->type, table, (TensorList){0});
    }
}

static Tensor *without_rows(Graph *graph, Tensor *rows, Expression *first, Expression *count) {
    Expression *left = maximum(subtract(rows->shape.at[0], count), integer(0));
    Tuple shape = tuple_with(rows->shape, 0, graph_extent(graph, left, rows->shape.at[0])), at = axes_of(shape);
    at.at[0] = choose(less(at.at[0], first), at.at[0], add(at.at[0], count));
    return graph_map(graph, rows->type, shape, load(rows, at));
}

static void build_erase(Node *node) {
    Graph *graph = node->graph;
    Container *sequence = sequence_input(node, 0);
    Expression *length = sequence_length(sequence), *position = checked_position(node, input(node, 1), length, length);
    if (!sequence->table && is_constant(position)) {
        set_output(node, 0, sequence_changed(graph, sequence, (int)position->value.integer, NULL));
        return;
    }
    Table *table = sequence_table(graph, sequence);
    Tensor *stack = table_stack(graph, table);
    table->data =
        stack ? flattened(graph, without_rows(graph, stack, position, integer(1)))
              : without_rows(graph, table->data, table_offset(graph, table, position), table_size(table, position));
    table->shapes = without_rows(graph, table->shapes, position, integer(1));
    output_sequence(node, sequence->type, table, (TensorList){0});
}

static Body *mapped_body(Node *node) { return body_attribute(node, "body", node->inputs.count, node->outputs.count); }

/* The body's results for one position. Inputs that are no sequences are the same at every position. */
static TensorList map_item(Node *node, Expression *position) {
    Body *body = mapped_body(node);
    TensorList inputs = {0};
    FOR_EACH (Tensor, value, node->inputs)
        PUSH(inputs, is_sequence(value) ? sequence_item(node->graph, container_of(value), position) : value);
    TensorList results = body->build(body, inputs);
    if (holds_containers(results))
        refuse("the body's outputs must be tensors");
    return results;
}

static LoopStep map_step(Graph *graph, Expression *position, TensorList so_far, void *context) {
    TensorList results = map_item(context, position);
    LoopStep step = {0};
    for (int i = 0; i < results.count; i++)
        PUSH(step.carried, sequence_append(graph, container_of(so_far.items[i]), results.items[i]));
    return step;
}

/* Gives no tensor, but starts each of the node's outputs as an empty sequence of the type that the body gives. */
static LoopStep find_types(Graph *graph, Expression *position, TensorList carried, void *context) {
    Node *node = context;
    TensorList results = map_item(node, position);
    for (int i = 0; i < results.count; i++) {
        Tensor *empty = sequence_from(graph, results.items[i]->type, NULL, (TensorList){0});
        empty->region = graph->current->parent;
        set_output(node, i, empty);
    }
    return (LoopStep){.carried = carried};
}

static void build_map(Node *node) {
    Container *first = sequence_input(node, 0);
    Expression *length = sequence_length(first);
    FOR_EACH (Tensor, value, node->inputs)
        if (is_sequence(value))
            length = same_extent(node, length, sequence_length(container_of(value)), "the sequences' lengths");
    mapped_body(node)->copies = first->table ? 1 : first->items.count;
    graph_loop(node->graph, length, NULL, (TensorList){0}, find_types, node);
    if (first->table)
        set_outputs(node, carrying_loop(node->graph, length, NULL, node->outputs, map_step, node));
    for (int i = 0; !first->table && i < first->items.count; i++)
        set_outputs(node, map_step(node->graph, integer(i), node->outputs, node).carried);
}

static void build_optional(Node *node) {
    Tensor *content = input(node, 0);
    if (content)
        ignore_attribute(node, "type");
    else
        content = required_attribute(node, "type", ATTRIBUTE_TENSOR)->tensor;
    if (is_optional(content))
        refuse("an optional cannot hold another");
    set_output(node, 0, optional_from(node->graph, boolean(input(node, 0) != NULL), content));
}

static void build_has_element(Node *node) {
    Expression *present = input(node, 0) ? presence_of(input(node, 0)) : boolean(false);
    set_output(node, 0, graph_map(node->graph, TYPE_BOOL, SCALAR_SHAPE, present));
}

static void build_get_element(Node *node) { set_output(node, 0, required_content(node->graph, input(node, 0))); }

const Operator sequence_operators[] = {
    {"Optional", 15, "|v", 0, build_optional},
    {"OptionalGetElement", 15, "v", 0, build_get_element},
    {"OptionalHasElement", 15, "|v", 0, build_has_element},
    {"SequenceAt", 11, "vi", 0, build_at},
    {"SequenceConstruct", 11, "T*", ALL_TYPES, build_construct},
    {"SequenceEmpty", 11, "", 0, build_empty},
    {"SequenceErase", 11, "v|i", 0, build_erase},
    {"SequenceInsert", 11, "va|i", 0, build_insert},
    {"SequenceLength", 11, "v", 0, build_length},
    {"SequenceMap", 17, "v*", 0, build_map, .outputs = ANY_COUNT},
    {0},
};
