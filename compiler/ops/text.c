/* Operators that make, filter and match strings. */
#include "ops/text.h"

#include "ops/calls.h"
#include "ops/shapes.h"
#include "runtime/text.h"

static const Routine join_texts = ROUTINE("text.h", onnxcc_join_texts),
                     split_texts = ROUTINE("text.h", onnxcc_split_texts);

static Tensor *joined(Graph *graph, Tuple shape, Expression *first, Expression *second) {
    Tensor *heads = graph_map(graph, TYPE_STRING, shape, first);
    Tensor *tails = graph_map(graph, TYPE_STRING, shape, second);
    return CALL(graph, join_texts, TENSORS(heads, tails), TUPLE(tuple_product(shape)), {TYPE_STRING, shape})[0];
}

Tensor *own_text(Graph *graph, Tensor *tensor) {
    /* A routine's strings are in the heap already. */
    bool is_owned =
        tensor->is_constant || (tensor->kind == TENSOR_RESULT && tensor->operands.items[0]->kind == TENSOR_CALL);
    return is_owned ? tensor : joined(graph, tensor->shape, own_element(tensor), text_constant(""));
}

static void build_string_concat(Node *node) {
    Tensor *first = input(node, 0), *second = input(node, 1);
    Tuple shape = broadcast_shapes(node, first->shape, second->shape);
    set_output(node, 0, joined(node->graph, shape, broadcast_element(first, shape), broadcast_element(second, shape)));
}

static const char *checked_text(const char *name, const char *text) {
    if (!g_utf8_validate(text, -1, NULL))
        refuse("the attribute \"%s\" is not UTF-8", name);
    return text;
}

static const char *text_attribute(Node *node, const char *name) {
    const Attribute *found = attribute(node, name, ATTRIBUTE_TEXT);
    return found ? checked_text(name, found->texts[0]) : "";
}

/* The pieces are counted first, since the longest row decides the shape. */
static void build_string_split(Node *node) {
    Graph *graph = node->graph;
    Tensor *x = input(node, 0);
    Tensor *delimiter = step_map(node, SCALAR_SHAPE, text_constant(text_attribute(node, "delimiter")));
    int64_t splits = integer_attribute(node, "maxsplit", -1);
    int64_t most = splits < 0 || splits >= MAXIMUM_EXTENT ? MAXIMUM_EXTENT : splits + 1;
    Expression *texts = tuple_product(x->shape);
    Tensor *counts =
        CALL(graph, split_texts, TENSORS(x, delimiter), TUPLE(texts, integer(most)), {TYPE_INDEX, x->shape})[0];
    Tensor *longest = graph_reduce(graph, TYPE_INT64, SCALAR_SHAPE, OP_MAXIMUM, x->shape,
                                   cast(TYPE_INT64, load(counts, reduction_axes_of(x->shape))));
    Expression *width = maximum(index_from(own_element(longest)), integer(0));
    width = graph_extent(graph, width, integer(MIN(most, graph->capacity)));
    Tuple shape = tuple_join(x->shape, TUPLE(width));
    set_output(node, 0, CALL(graph, split_texts, TENSORS(x, delimiter), TUPLE(texts, width), {TYPE_STRING, shape})[0]);
    set_output(node, 1, graph_map(graph, TYPE_INT64, x->shape, own_element(counts)));
}

const Operator text_operators[] = {
    {"StringConcat", 20, "TT", STRINGS, build_string_concat},
    {"StringSplit", 20, "T", STRINGS, build_string_split, .outputs = 2},
    {0},
};
