/* What the passes and the planner make of small graphs. Their answers are checked end to end. */
#include "cli/pipeline.h"
#include "ir/evaluate.h"
#include "ir/layout.h"
#include "ir/tensor.h"
#include "schedule/program.h"
#include "suite.h"

enum { WIDTH = 64 };

static const Options options;

static Tensor *weights(Graph *graph, Tuple shape, float first) {
    int64_t count = tuple_product(shape)->value.integer;
    float *values = NEW_ARRAY(float, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = first + (float)i;
    return graph_constant(graph, TYPE_FLOAT, shape, values);
}

static Tensor *dense(Graph *graph, Tensor *x, int outputs) {
    Tensor *matrix = weights(graph, TUPLE(x->shape.at[1], integer(outputs)), 1);
    Tuple shape = TUPLE(x->shape.at[0], integer(outputs)), at = axes_of(shape), depth = TUPLE(x->shape.at[1]);
    Expression *k = reduction_axes_of(depth).at[0];
    return graph_reduce(graph, TYPE_FLOAT, shape, OP_ADD, depth,
                        multiply(load(x, TUPLE(at.at[0], k)), load(matrix, TUPLE(k, at.at[1]))));
}

static Tensor *per_column(Graph *graph, Operation operation, Tensor *x, float first) {
    Tuple at = axes_of(x->shape);
    Tensor *values = weights(graph, TUPLE(x->shape.at[1]), first);
    return graph_map(graph, TYPE_FLOAT, x->shape, binary(operation, load(x, at), load(values, TUPLE(at.at[1]))));
}

static Tensor *begin(Graph **graph, Expression *rows) {
    *graph = graph_new(&options);
    return graph_input(*graph, "x", TYPE_FLOAT, TUPLE(rows, integer(WIDTH)));
}

static Program *finish(Graph *graph, Tensor *result) {
    graph_output(graph, "y", result);
    return compile_graph(graph, target_for(&options));
}

START_TEST(scales_fold_and_epilogues_fuse) {
    Graph *graph;
    Tensor *x = begin(&graph, integer(8));
    x = per_column(graph, OP_MULTIPLY, per_column(graph, OP_ADD, dense(graph, x, WIDTH), 1), 2);
    Program *program = finish(graph, per_column(graph, OP_ADD, x, 3));
    ck_assert_int_eq(program->kernel_count, 1);
    ck_assert_int_eq(program->weight_bytes, sizeof(float) * (WIDTH + 1) * WIDTH);
    ck_assert(is_value(program->workspace_size, 1));
}
END_TEST

START_TEST(what_no_output_needs_is_dropped) {
    Graph *graph;
    Tensor *x = begin(&graph, integer(8));
    dense(graph, x, WIDTH);
    ck_assert_int_eq(finish(graph, per_column(graph, OP_ADD, x, 1))->weight_bytes, sizeof(float) * WIDTH);
}
END_TEST

START_TEST(pieces_are_computed_into_the_output) {
    Graph *graph;
    Tensor *x = begin(&graph, integer(8));
    TensorList pieces = {0};
    PUSH(pieces, dense(graph, x, 16));
    PUSH(pieces, dense(graph, x, 48));
    Program *program = finish(graph, graph_concat(graph, pieces, 1));
    ck_assert_int_eq(program->kernel_count, 2);
    ck_assert(is_value(program->workspace_size, 1));
}
END_TEST

START_TEST(a_chain_takes_two_buffers_at_any_size) {
    Graph *graph;
    Tensor *x = begin(&graph, _i ? dimension(0, "rows", 0, MAXIMUM_EXTENT) : integer(100));
    for (int i = 0; i < 9; i++)
        x = dense(graph, x, WIDTH);
    ck_assert_int_eq(evaluate_index(finish(graph, x)->workspace_size, (int64_t[]){100}),
                     sizeof(float) * 2 * 100 * WIDTH + WORKSPACE_ALIGNMENT - 1);
}
END_TEST

START_TEST(a_group_keeps_the_workspace_from_growing) {
    Graph *graph;
    Tensor *x = begin(&graph, dimension(0, "rows", 0, MAXIMUM_EXTENT));
    Program *program = finish(graph, dense(graph, dense(graph, x, 8 * WIDTH), WIDTH));
    ck_assert(is_constant(program->workspace_size));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, scales_fold_and_epilogues_fuse);
    tcase_add_test(tests, what_no_output_needs_is_dropped);
    tcase_add_test(tests, pieces_are_computed_into_the_output);
    tcase_add_loop_test(tests, a_chain_takes_two_buffers_at_any_size, 0, 2);
    tcase_add_test(tests, a_group_keeps_the_workspace_from_growing);
}
