/* Vocabularies, and TfIdfVectorizer, which counts their n-grams. */
#include "ops/vocabulary.h"

#include "ops/calls.h"
#include "ops/shapes.h"
#include "runtime/vocabulary.h"

static const Routine find_integers = ROUTINE("vocabulary.h", onnxcc_find_integers),
                     find_texts = ROUTINE("vocabulary.h", onnxcc_find_texts),
                     count_grams = ROUTINE("vocabulary.h", onnxcc_count_grams);

enum { MOST_WORDS = 1 << 28 };

Vocabulary *vocabulary_new(bool is_text, int most) {
    if (most > MOST_WORDS)
        refuse("a vocabulary may have at most %d words", MOST_WORDS);
    Vocabulary *vocabulary = NEW(Vocabulary);
    /* At least a third of the slots stay empty. */
    uint32_t slot_count = 1U << g_bit_storage((gulong)most + (gulong)most / 2);
    *vocabulary = (Vocabulary){is_text, .mask = slot_count - 1, .slots = NEW_ARRAY(int32_t, slot_count),
                               .starts = NEW_ARRAY(int32_t, most), .integers = NEW_ARRAY(int64_t, most)};
    memset(vocabulary->slots, -1, slot_count * sizeof *vocabulary->slots);
    return vocabulary;
}

int vocabulary_add(Vocabulary *vocabulary, Scalar word) {
    bool is_text = vocabulary->is_text;
    const onnxcc_vocabulary known = {vocabulary->slots,
                                     is_text ? (void *)vocabulary->letters.items : vocabulary->integers,
                                     vocabulary->starts, vocabulary->mask};
    int32_t *slot =
        &vocabulary
             ->slots[is_text ? onnxcc_slot_of_text(&known, word.text) : onnxcc_slot_of_integer(&known, word.integer)];
    if (*slot >= 0)
        return *slot;
    *slot = vocabulary->count++;
    if (is_text) {
        vocabulary->starts[*slot] = vocabulary->letters.count;
        for (size_t i = 0, length = strlen(word.text); i <= length; i++)
            PUSH(vocabulary->letters, word.text[i]);
    } else {
        vocabulary->integers[*slot] = word.integer;
    }
    return *slot;
}

static Tensor *slots_of(Graph *graph, const Vocabulary *vocabulary) {
    return table_of(graph, TYPE_INT32, vocabulary->mask + 1, vocabulary->slots);
}

static Tensor *words_of(Graph *graph, const Vocabulary *vocabulary) {
    return vocabulary->is_text ? table_of(graph, TYPE_UINT8, vocabulary->letters.count, vocabulary->letters.items)
                               : table_of(graph, TYPE_INT64, vocabulary->count, vocabulary->integers);
}

Tensor *vocabulary_numbers(Graph *graph, const Vocabulary *vocabulary, Tensor *tokens) {
    Tuple shape = tokens->shape, sizes = TUPLE(tuple_product(shape), integer(vocabulary->mask));
    if (vocabulary->count == 0)
        return graph_map(graph, TYPE_INT32, shape, integer(-1));
    Tensor *slots = slots_of(graph, vocabulary), *words = words_of(graph, vocabulary);
    if (!vocabulary->is_text) {
        Tensor *wide = graph_map(graph, TYPE_INT64, shape, own_element(tokens));
        return CALL(graph, find_integers, TENSORS(wide, slots, words), sizes, {TYPE_INT32, shape})[0];
    }
    Tensor *starts = table_of(graph, TYPE_INT32, vocabulary->count, vocabulary->starts);
    return CALL(graph, find_texts, TENSORS(tokens, slots, words, starts), sizes, {TYPE_INT32, shape})[0];
}

/* The tree of onnxcc_count_grams. */
typedef struct Grams {
    Vocabulary *words, *branches;
    int32_t *columns;
    float *weights;
} Grams;

static int add_word(const Grams *grams, const Attribute *pool, int64_t position) {
    return vocabulary_add(grams->words, pool->kind == ATTRIBUTE_TEXTS ? (Scalar){.text = pool->texts[position]}
                                                                      : (Scalar){.integer = pool->integers[position]});
}

static int add_gram(const Grams *grams, const Attribute *pool, int64_t start, int length) {
    int node = add_word(grams, pool, start);
    for (int i = 1; i < length; i++) {
        Scalar branch = {.integer = onnxcc_branch(node, add_word(grams, pool, start + i))};
        node = grams->words->count + vocabulary_add(grams->branches, branch);
    }
    return node;
}

/* `weights` may be NULL. Like the columns, they go by an n-gram's place in the pool. */
static Grams read_grams(Node *node, const Attribute *columns, const Attribute *weights) {
    bool is_text = node->type == TYPE_STRING;
    const Attribute *pool = is_text ? required_attribute(node, "pool_strings", ATTRIBUTE_TEXTS)
                                    : required_attribute(node, "pool_int64s", ATTRIBUTE_INTEGERS);
    const Attribute *starts = required_attribute(node, "ngram_counts", ATTRIBUTE_INTEGERS);
    int64_t shortest = checked_size("min_gram_length", required_integer(node, "min_gram_length"), 1);
    int64_t longest = checked_size("max_gram_length", required_integer(node, "max_gram_length"), shortest);
    int singles = starts->count > 1 ? (int)CLAMP(starts->integers[1], 0, pool->count) : pool->count;
    Grams grams = {vocabulary_new(is_text, pool->count), vocabulary_new(false, pool->count - singles)};
    /* The branches are numbered after the words, so those come first. */
    for (int i = 0; i < pool->count; i++)
        add_word(&grams, pool, i);
    int most_nodes = grams.words->count + pool->count - singles;
    grams.columns = memset(NEW_ARRAY(int32_t, most_nodes), -1, (size_t)most_nodes * sizeof(int32_t));
    grams.weights = NEW_ARRAY(float, most_nodes);

    for (int length = 1, number = 0; length <= starts->count; length++) {
        int64_t start = starts->integers[length - 1],
                end = length < starts->count ? starts->integers[length] : pool->count;
        if (start < 0 || end < start || end > pool->count || (end - start) % length != 0)
            refuse("ngram_counts does not divide the pool into whole n-grams");
        if (number + (end - start) / length > MIN(columns->count, weights ? weights->count : INT32_MAX))
            refuse("ngram_indexes and weights must have an item for each n-gram of the pool");
        for (; start < end; start += length, number++) {
            if (length < shortest || length > longest)
                continue;
            int found = add_gram(&grams, pool, start, length);
            if (grams.columns[found] >= 0)
                refuse("n-gram %d of the pool repeats an earlier one", number);
            grams.columns[found] = (int32_t)columns->integers[number];
            grams.weights[found] = weights ? weights->reals[number] : 1;
        }
    }
    return grams;
}

static void build_tf_idf_vectorizer(Node *node) {
    enum { MODE_TF, MODE_IDF };
    Graph *graph = node->graph;
    Tensor *x = input(node, 0);
    require_rank(x, "the input", 0, 2);
    int mode =
        text_choice("mode", required_attribute(node, "mode", ATTRIBUTE_TEXT)->texts[0], CHOICES("TF", "IDF", "TFIDF"));
    int64_t skips = required_integer(node, "max_skip_count"), width = 0;
    skips = checked_size("max_skip_count", MIN(skips, MAXIMUM_EXTENT), 0);
    const Attribute *columns = required_attribute(node, "ngram_indexes", ATTRIBUTE_INTEGERS);
    for (int i = 0; i < columns->count; i++) {
        int64_t column = checked_size("an item of ngram_indexes", columns->integers[i], 0);
        width = MAX(width, column + 1);
    }
    checked_size("the width of the result", width, 1);
    const Attribute *weights = attribute(node, "weights", ATTRIBUTE_REALS);
    Grams grams = read_grams(node, columns, mode != MODE_TF && weights && weights->count ? weights : NULL);

    int node_count = grams.words->count + grams.branches->count;
    Tensor *tokens = vocabulary_numbers(graph, grams.words, x);
    Tensor *slots = slots_of(graph, grams.branches), *branches = words_of(graph, grams.branches);
    Tensor *node_columns = table_of(graph, TYPE_INT32, node_count, grams.columns);
    Tensor *node_weights = table_of(graph, TYPE_FLOAT, node_count, grams.weights);
    Tuple rows = tuple_slice(x->shape, 0, x->shape.rank == 2);
    Tuple sizes = TUPLE(tuple_product(rows), tuple_product(tuple_slice(x->shape, rows.rank, x->shape.rank)),
                        integer(width), integer(grams.words->count), integer(grams.branches->mask),
                        integer(grams.branches->count ? skips : 0), integer(mode != MODE_IDF));
    set_output(node, 0,
               CALL(graph, count_grams, TENSORS(tokens, slots, branches, node_columns, node_weights), sizes,
                    {TYPE_FLOAT, tuple_join(rows, TUPLE(integer(width)))})[0]);
}

const Operator vocabulary_operators[] = {
    {"TfIdfVectorizer", 9, "T", STRINGS | INDICES, build_tf_idf_vectorizer},
    {0},
};
