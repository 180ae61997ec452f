/* Operators that make, filter and match strings. */
#include "ops/text.h"

#include "ir/bounds.h"
#include "ir/tensor.h"
#include "ops/shapes.h"
#include "ops/vocabulary.h"
#include "runtime/text.h"
#include "text/automaton.h"

static const Routine join_texts = ROUTINE("text.h", onnxcc_join_texts),
                     split_texts = ROUTINE("text.h", onnxcc_split_texts),
                     change_case = ROUTINE("text.h", onnxcc_change_case),
                     match_texts = ROUTINE("text.h", onnxcc_match_texts);

static Tensor *joined(Graph *graph, Tuple shape, Expression *first, Expression *second) {
    Tensor *heads = graph_map(graph, TYPE_STRING, shape, first);
    Tensor *tails = graph_map(graph, TYPE_STRING, shape, second);
    return CALL(graph, join_texts, TENSORS(heads, tails), TUPLE(tuple_product(shape)), {TYPE_STRING, shape})[0];
}

/* A routine's strings are in the heap already, and labels are picked from constants. */
static bool is_owned(Tensor *tensor) {
    visit_formula();
    bool is_picked = is_map(tensor) && tensor->body->operation == OP_LOAD && is_owned(tensor->body->tensor);
    return is_picked || tensor->is_constant ||
           (tensor->kind == TENSOR_RESULT && tensor->operands.items[0]->kind == TENSOR_CALL);
}

Tensor *own_text(Graph *graph, Tensor *tensor) {
    return is_owned(tensor) ? tensor : joined(graph, tensor->shape, own_element(tensor), text_constant(""));
}

static void build_string_concat(Node *node) {
    Tensor *first = input(node, 0), *second = input(node, 1);
    Tuple shape = broadcast_shapes(node, first->shape, second->shape);
    set_output(node, 0, joined(node->graph, shape, broadcast_element(first, shape), broadcast_element(second, shape)));
}

const char *checked_text(const char *name, const char *text) {
    if (!g_utf8_validate(text, -1, NULL))
        refuse("the attribute \"%s\" is not UTF-8", name);
    return text;
}

const char *text_attribute(Node *node, const char *name) {
    const Attribute *found = attribute(node, name, ATTRIBUTE_TEXT);
    return found ? checked_text(name, found->texts[0]) : "";
}

Expression *longest_row(Graph *graph, Tensor *counts, int64_t marks, int64_t most) {
    Tuple all = counts->shape;
    Tensor *longest = graph_reduce(graph, TYPE_INT64, SCALAR_SHAPE, OP_MAXIMUM, all,
                                   cast(TYPE_INT64, load(counts, reduction_axes_of(all))));
    Expression *width = maximum(index_from(own_element(longest)), integer(0));
    /* Few texts may be long ones, so by default they share a total. */
    Expression *total = integer(graph->is_capacity_given ? 0 : most_pieces(graph));
    Expression *share = floor_divide(total, maximum(capacity_of(tuple_product(all)), integer(1)));
    return graph_extent(graph, add(width, times(minimum(width, integer(1)), marks)),
                        minimum(integer(most), maximum(integer(graph->capacity), share)));
}

/* The pieces are counted first, since the longest row decides the shape. */
static void build_string_split(Node *node) {
    Graph *graph = node->graph;
    Tensor *x = input(node, 0);
    const char *letters = text_attribute(node, "delimiter");
    Tensor *delimiter = table_of(graph, TYPE_UINT8, (int64_t)strlen(letters) + 1, letters);
    int64_t splits = integer_attribute(node, "maxsplit", -1);
    int64_t most = splits < 0 || splits >= MAXIMUM_EXTENT ? MAXIMUM_EXTENT : splits + 1;
    Expression *texts = tuple_product(x->shape);
    Tensor *counts =
        CALL(graph, split_texts, TENSORS(x, delimiter), TUPLE(texts, integer(most)), {TYPE_INDEX, x->shape})[0];
    Expression *width = longest_row(graph, counts, 0, most);
    Tuple shape = tuple_join(x->shape, TUPLE(width));
    set_output(node, 0, CALL(graph, split_texts, TENSORS(x, delimiter), TUPLE(texts, width), {TYPE_STRING, shape})[0]);
    set_output(node, 1, graph_map(graph, TYPE_INT64, x->shape, own_element(counts)));
}

static Alphabet alphabet_of(const char *locale) {
    if (g_str_equal(locale, "C") || g_str_equal(locale, "POSIX"))
        return ALPHABET_ASCII;
    bool is_turkic = g_regex_match_simple("^(tr|az)($|[-_.])", locale, 0, 0);
    return is_turkic ? ALPHABET_TURKIC : ALPHABET_UNICODE;
}

/* The rows of onnxcc_copy_in_case. Most scripts lie in two blocks, or alternate between the cases. */
static Tensor *case_table(Graph *graph, CaseChange change) {
    LIST(int32_t) rows = {0};
    for (int32_t code = 0; code <= END_OF_CASES;) {
        int32_t first = code++, shifts[] = {changed_case(change, first) - first, changed_case(change, code) - code};
        while (code > ASCII_COUNT && code <= END_OF_CASES &&
               changed_case(change, code) - code == shifts[(code - first) % 2])
            code++;
        PUSH(rows, first);
        PUSH(rows, shifts[0]);
        PUSH(rows, shifts[1]);
    }
    return table_of(graph, TYPE_INT32, rows.count, rows.items);
}

static Tensor *in_case(Graph *graph, Tensor *texts, CaseChange change) {
    Tensor *table = case_table(graph, change);
    Tuple sizes = TUPLE(tuple_product(texts->shape), case_rows(table));
    return CALL(graph, change_case, TENSORS(texts, table), sizes, {TYPE_STRING, texts->shape})[0];
}

Tensor *call_behind(Expression *element, const Routine *routine) {
    bool is_result = element->operation == OP_LOAD && element->tensor->kind == TENSOR_RESULT;
    Tensor *call = is_result ? element->tensor->operands.items[0] : NULL;
    return call && call->routine == routine ? call : NULL;
}

Tensor *before_case_change(Graph *graph, Tensor *texts, Tensor **cases) {
    Expression *element = own_element(texts);
    Tensor *call = call_behind(element, &change_case);
    *cases = call ? call->operands.items[1] : table_of(graph, TYPE_INT32, 0, "");
    return call ? graph_map(graph, TYPE_STRING, texts->shape, load(call->operands.items[0], load_index(element)))
                : texts;
}

static const char *word_in_case(const char *word, CaseChange change) {
    GString *changed = g_string_new(NULL);
    for (; *word; word = g_utf8_next_char(word))
        g_string_append_unichar(changed, (gunichar)changed_case(change, (int32_t)g_utf8_get_char(word)));
    return arena_take(changed);
}

/* The texts whose number in a vocabulary is -1, or one empty text if there is none. */
static Tensor *unlisted_texts(Graph *graph, Tensor *texts, Tensor *numbers) {
    Tuple all = texts->shape, at = reduction_axes_of(all);
    int last = all.rank - 1;
    Expression *zero = number(TYPE_INT32, 0), *stays = less(load(numbers, at), zero);
    Tensor *ranks = graph_scan(graph, TYPE_INT32, all, OP_ADD, last, less(own_element(numbers), zero));
    Tensor *count = graph_reduce(graph, TYPE_INT32, SCALAR_SHAPE, OP_ADD, all, cast(TYPE_INT32, stays));
    Expression *length =
        graph_extent(graph, maximum(index_from(own_element(count)), integer(1)), maximum(all.at[last], integer(1)));
    Tensor *empty = graph_map(graph, TYPE_STRING, tuple_with(all, last, length), text_constant(""));
    Tuple target = tuple_with(at, last, plus(index_from(load(ranks, at)), -1));
    return graph_scatter(graph, empty, OP_CONSTANT, all, target, load(texts, at), stays);
}

static void build_string_normalizer(Node *node) {
    enum { KEEP, LOWER, UPPER };
    Graph *graph = node->graph;
    Tensor *x = input(node, 0);
    require_rank(x, "the input", 1, 2);
    if (x->shape.rank == 2)
        same_extent(node, x->shape.at[0], integer(1), "the rows of the input and 1");
    int action = choice_attribute(node, "case_change_action", CHOICES("NONE", "LOWER", "UPPER"));
    bool is_exact = flag_attribute(node, "is_case_sensitive");
    CaseChange lower = {false, alphabet_of(text_attribute(node, "locale"))};
    const Attribute *listed = attribute(node, "stopwords", ATTRIBUTE_TEXTS);
    if (listed && listed->count) {
        Vocabulary *stop_words = vocabulary_new(true, listed->count);
        for (int i = 0; i < listed->count; i++) {
            const char *word = checked_text("stopwords", listed->texts[i]);
            vocabulary_add(stop_words, (Scalar){.text = is_exact ? word : word_in_case(word, lower)});
        }
        x = unlisted_texts(graph, x,
                           is_exact ? vocabulary_numbers(graph, stop_words, x)
                                    : vocabulary_numbers_in_case(graph, stop_words, x, case_table(graph, lower)));
    }
    /* The case changes last, so that a tokenizer can take that over. */
    Tensor *y = action == KEEP ? x : in_case(graph, x, (CaseChange){action == UPPER, lower.alphabet});
    set_output(node, 0, y);
}

static void build_regex_full_match(Node *node) {
    Graph *graph = node->graph;
    Tensor *x = input(node, 0);
    required_attribute(node, "pattern", ATTRIBUTE_TEXT);
    Automaton automaton = automaton_of(pattern_parse(text_attribute(node, "pattern")));
    Tensor *ranges = table_of(graph, TYPE_INT32, automaton.ranges.count, automaton.ranges.items);
    Tensor *moves = table_of(graph, TYPE_UINT16, automaton.moves.count, automaton.moves.items);
    Tuple sizes = TUPLE(tuple_product(x->shape), integer(automaton.ranges.count / 2), integer(automaton.class_count));
    set_output(node, 0, CALL(graph, match_texts, TENSORS(x, ranges, moves), sizes, {TYPE_BOOL, x->shape})[0]);
}

const Operator text_operators[] = {
    {"RegexFullMatch", 20, "T", STRINGS, build_regex_full_match},
    {"StringConcat", 20, "TT", STRINGS, build_string_concat},
    {"StringNormalizer", 10, "T", STRINGS, build_string_normalizer},
    {"StringSplit", 20, "T", STRINGS, build_string_split, .outputs = 2},
    {0},
};
