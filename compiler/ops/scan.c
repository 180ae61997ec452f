/* Scan: a loop over the slices of its inputs. */
#include "ops/carrying.h"
#include "ops/shapes.h"

/* How one input is sliced, or one output stacked. */
typedef struct Course {
    int64_t axis;
    bool is_reversed;
} Course;

typedef struct Scan {
    Node *node;
    Body *body;
    TensorList states, scanned;
    const Course *courses; /* of the scanned inputs */
    Expression *length;
    Tensor *lengths; /* opset 8: of each item of the batch, or NULL */
} Scan;

static Course *read_courses(Node *node, const char *axes_name, const char *directions_name, int count) {
    const Attribute *axes = axes_name ? attribute(node, axes_name, ATTRIBUTE_INTEGERS) : NULL;
    const Attribute *directions = attribute(node, directions_name, ATTRIBUTE_INTEGERS);
    if ((axes && axes->count != count) || (directions && directions->count != count))
        refuse("%s must have %d values", axes && axes->count != count ? axes_name : directions_name, count);
    Course *courses = NEW_ARRAY(Course, count);
    for (int i = 0; i < count; i++) {
        int64_t direction = directions ? directions->integers[i] : 0;
        if (direction != 0 && direction != 1)
            refuse("%s may only hold 0 and 1", directions_name);
        courses[i] = (Course){axes ? axes->integers[i] : 0, direction};
    }
    return courses;
}

static Expression *directed(Course course, Expression *position, Expression *length) {
    return course.is_reversed ? subtract(plus(length, -1), position) : position;
}

static Tensor *slice_at(Graph *graph, Tensor *x, int along, Expression *position) {
    Tuple shape = tuple_pick(x->shape, ~(1U << along));
    return graph_map(graph, x->type, shape, load(x, tuple_merge(1U << along, TUPLE(position), axes_of(shape))));
}

static LoopStep build_step(Graph *graph, Expression *iteration, TensorList states, void *context) {
    const Scan *scan = context;
    TensorList inputs = list_part(states, 0, states.count);
    for (int i = 0; i < scan->scanned.count; i++) {
        Tensor *x = scan->scanned.items[i];
        int along = checked_axis(scan->courses[i].axis, x->shape.rank);
        PUSH(inputs, slice_at(graph, x, along, directed(scan->courses[i], iteration, scan->length)));
    }
    TensorList results = scan->body->build(scan->body, inputs);
    if (holds_containers(results))
        refuse("the body's outputs must be tensors");
    return (LoopStep){NULL, list_part(results, 0, states.count), list_part(results, states.count, results.count)};
}

static Scan read_scan(Node *node, int first_input) {
    int inputs = node->inputs.count - first_input;
    int64_t states = inputs - checked_size("num_scan_inputs", required_integer(node, "num_scan_inputs"), 1);
    if (states < 0 || states > node->outputs.count)
        refuse("num_scan_inputs does not suit its %d inputs and %d outputs", inputs, node->outputs.count);
    return (Scan){node, body_attribute(node, "body", inputs, node->outputs.count),
                  list_part(node->inputs, first_input, first_input + (int)states),
                  list_part(node->inputs, first_input + (int)states, node->inputs.count)};
}

static Expression *shared_extent(Node *node, Expression *so_far, const Tensor *x, int64_t along, const char *what) {
    Expression *extent = x->shape.at[checked_axis(along, x->shape.rank)];
    return so_far ? same_extent(node, so_far, extent, what) : extent;
}

static Tensor *arranged(Graph *graph, Tensor *stack, Course course) {
    int rank = stack->shape.rank, along = checked_axis(course.axis, rank);
    Tuple shape = tuple_merge(1U << along, TUPLE(stack->shape.at[0]), tuple_slice(stack->shape, 1, rank));
    Tuple at = axes_of(shape);
    Expression *step = directed(course, at.at[along], shape.at[along]);
    return graph_map(graph, stack->type, shape, load(stack, tuple_join(TUPLE(step), tuple_pick(at, ~(1U << along)))));
}

static void build_scan(Node *node) {
    Scan scan = read_scan(node, 0);
    int states = scan.states.count;
    scan.courses = read_courses(node, "scan_input_axes", "scan_input_directions", scan.scanned.count);
    Course *stacking = read_courses(node, "scan_output_axes", "scan_output_directions", node->outputs.count - states);
    for (int i = 0; i < scan.scanned.count; i++)
        scan.length = shared_extent(node, scan.length, scan.scanned.items[i], scan.courses[i].axis, "the lengths");
    TensorList results = graph_loop(node->graph, scan.length, NULL, scan.states, build_step, &scan);
    for (int i = 0; i < results.count; i++)
        set_output(node, i,
                   i < states ? results.items[i] : arranged(node->graph, results.items[i], stacking[i - states]));
}

static TensorList items_at(Graph *graph, TensorList batches, Expression *item) {
    TensorList items = {0};
    FOR_EACH (Tensor, batch, batches)
        PUSH(items, slice_at(graph, batch, 0, item));
    return items;
}

/* The steps past an item's own length give zeros. */
static LoopStep scan_item(Graph *graph, Expression *item, TensorList carried, void *context) {
    const Scan *whole = context;
    Scan scan = *whole;
    scan.scanned = items_at(graph, whole->scanned, item);
    if (scan.lengths)
        scan.length = graph_extent(graph, index_from(load(scan.lengths, TUPLE(item))), whole->length);
    TensorList results = graph_loop(graph, scan.length, NULL, items_at(graph, whole->states, item), build_step, &scan);
    for (int i = scan.states.count; i < results.count; i++) {
        Tensor *stack = results.items[i];
        Tuple none = tuple_filled(stack->shape.rank, 0);
        Tuple after = tuple_with(none, 0, subtract(whole->length, stack->shape.at[0]));
        Tensor *zero = placeholder(graph, form_like(stack->type, SCALAR_SHAPE));
        results.items[i] = graph_pad(graph, stack, none, after, own_element(zero));
    }
    return (LoopStep){NULL, carried, results};
}

/* In opset 8, every input and output has a batch axis first, and each item is scanned by itself. */
static void build_batched_scan(Node *node) {
    Scan scan = read_scan(node, 1);
    scan.courses = read_courses(node, NULL, "directions", scan.scanned.count);
    Expression *batch = NULL;
    for (int i = 1; i < node->inputs.count; i++)
        batch = shared_extent(node, batch, input(node, i), 0, "the batches");
    FOR_EACH (Tensor, x, scan.scanned)
        scan.length = shared_extent(node, scan.length, x, 1, "the lengths");
    if (input(node, 0))
        scan.lengths = checked_lengths(node, input(node, 0), batch, scan.length);
    set_outputs(node, graph_loop(node->graph, batch, NULL, (TensorList){0}, scan_item, &scan));
}

const Operator scan_operators[] = {
    {"Scan", 8, "|ia*", 0, build_batched_scan, .outputs = ANY_COUNT, .until = 8},
    {"Scan", 9, "a*", 0, build_scan, .outputs = ANY_COUNT},
    {0},
};
