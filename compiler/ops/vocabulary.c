/* Vocabularies, and TfIdfVectorizer, which counts their n-grams. */
#include "ops/vocabulary.h"

#include "ir/bounds.h"
#include "ops/shapes.h"
#include "ops/text.h"
#include "ops/tokenizer.h"
#include "runtime/tokenizer.h"

static const Routine find_integers = ROUTINE("vocabulary.h", onnxcc_find_integers),
                     find_texts = ROUTINE("vocabulary.h", onnxcc_find_texts),
                     count_grams = ROUTINE("vocabulary.h", onnxcc_count_grams),
                     find_in_case = ROUTINE("tokenizer.h", onnxcc_find_in_case),
                     count_tokens = ROUTINE("tokenizer.h", onnxcc_count_tokens);

enum { MOST_WORDS = 1 << 28, ENTRIES_PER_TEXT = 1024 };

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

static int32_t *slot_of(const Vocabulary *vocabulary, Scalar word) {
    bool is_text = vocabulary->is_text;
    const onnxcc_vocabulary known = {vocabulary->slots,
                                     is_text ? (void *)vocabulary->letters.items : vocabulary->integers,
                                     vocabulary->starts, vocabulary->mask};
    return vocabulary->slots +
           (is_text ? onnxcc_slot_of_text(&known, word.text) : onnxcc_slot_of_integer(&known, word.integer));
}

int vocabulary_add(Vocabulary *vocabulary, Scalar word) {
    int32_t *slot = slot_of(vocabulary, word);
    if (*slot >= 0)
        return *slot;
    *slot = vocabulary->count++;
    if (vocabulary->is_text) {
        vocabulary->starts[*slot] = vocabulary->letters.count;
        for (size_t i = 0, length = strlen(word.text); i <= length; i++)
            PUSH(vocabulary->letters, word.text[i]);
    } else {
        vocabulary->integers[*slot] = word.integer;
    }
    return *slot;
}

static Tensor *words_of(Graph *graph, const Vocabulary *vocabulary) {
    return vocabulary->is_text ? table_of(graph, TYPE_UINT8, vocabulary->letters.count, vocabulary->letters.items)
                               : table_of(graph, TYPE_INT64, vocabulary->count, vocabulary->integers);
}

static TensorList with_tables(Graph *graph, TensorList inputs, const Vocabulary *vocabulary) {
    TensorList all = {0};
    FOR_EACH (Tensor, input, inputs)
        PUSH(all, input);
    PUSH(all, table_of(graph, TYPE_INT32, vocabulary->mask + 1, vocabulary->slots));
    PUSH(all, words_of(graph, vocabulary));
    if (vocabulary->is_text)
        PUSH(all, table_of(graph, TYPE_INT32, vocabulary->count, vocabulary->starts));
    return all;
}

Tensor *vocabulary_numbers(Graph *graph, const Vocabulary *vocabulary, Tensor *tokens) {
    Tuple shape = tokens->shape, sizes = TUPLE(tuple_product(shape), integer(vocabulary->mask));
    if (vocabulary->count == 0)
        return graph_map(graph, TYPE_INT32, shape, integer(-1));
    if (!vocabulary->is_text)
        tokens = graph_map(graph, TYPE_INT64, shape, own_element(tokens));
    const Routine *find = vocabulary->is_text ? &find_texts : &find_integers;
    return CALL(graph, *find, with_tables(graph, TENSORS(tokens), vocabulary), sizes, {TYPE_INT32, shape})[0];
}

Tensor *vocabulary_numbers_in_case(Graph *graph, const Vocabulary *vocabulary, Tensor *texts, Tensor *cases) {
    int64_t room = 1;
    for (int i = 0; i < vocabulary->count; i++)
        room = MAX(room, (int64_t)strlen(vocabulary->letters.items + vocabulary->starts[i]) + 1);
    Tuple sizes = TUPLE(tuple_product(texts->shape), case_rows(cases), integer(vocabulary->mask), integer(room));
    return CALL(graph, find_in_case, with_tables(graph, TENSORS(texts, cases), vocabulary), sizes,
                {TYPE_INT32, texts->shape}, {TYPE_UINT8, TUPLE(integer(room))})[0];
}

/* The tree of onnxcc_count_row. */
typedef struct Grams {
    Vocabulary *words, *branches;
    int32_t *columns;
    float *weights;
    int longest; /* of the n-grams that count */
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
            grams.longest = length;
            grams.weights[found] = weights ? weights->reals[number] : 1;
        }
    }
    return grams;
}

/* The search that can stand in for the tokens: padding and marks must be no words, since it makes neither. */
static const Search *search_for(Graph *graph, Tensor *tokens, const Vocabulary *words) {
    const Search *search = words->is_text && words->count ? search_behind(graph, tokens) : NULL;
    for (int i = 0; search && i < search->fillers.count; i++)
        if (*slot_of(words, (Scalar){.text = search->fillers.items[i]}) >= 0)
            return NULL;
    return search;
}

/* Nothing bounds the tokens of a text, and rows with an entry in every column would take far more than any use. */
static Expression *room_for_entries(const Graph *graph, Expression *rows) {
    return graph->is_capacity_given
               ? times(rows, graph->capacity)
               : plus(times(rows, graph_scaled_capacity(graph, ENTRIES_PER_TEXT)), most_pieces(graph));
}

/* The matrix whose entries a routine has listed, in the first outputs of onnxcc_count_row. */
static Tensor *sparse_matrix(Graph *graph, Tuple shape, Tensor *const *lists) {
    enum { COUNT, ROWS, COLUMNS, VALUES };
    Expression *count = maximum(index_from(own_element(lists[COUNT])), integer(0));
    Tuple entries = TUPLE(graph_extent(graph, count, lists[VALUES]->shape.at[0])), at = reduction_axes_of(entries);
    Tuple target = TUPLE(index_from(load(lists[ROWS], at)), index_from(load(lists[COLUMNS], at)));
    Tensor *zeros = graph_map(graph, TYPE_FLOAT, shape, number(TYPE_FLOAT, 0));
    Tensor *matrix = graph_scatter(graph, zeros, OP_CONSTANT, entries, target, load(lists[VALUES], at), NULL);
    matrix->is_sparse = matrix->kind == TENSOR_SCATTER;
    return matrix;
}

static Tensor *counts_of(Graph *graph, Tensor *x, const Grams *grams, int64_t width, int64_t skips, bool adds) {
    Tuple outer = tuple_slice(x->shape, 0, x->shape.rank == 2);
    Expression *rows = tuple_product(outer), *length = tuple_product(tuple_slice(x->shape, outer.rank, x->shape.rank));
    int64_t per_token = MIN(1 + MAX(grams->longest - 1, 0) * (skips + 1), MAXIMUM_EXTENT);
    Expression *per_row = minimum(integer(width), times(capacity_of(length), per_token));
    const Search *search = search_for(graph, x, grams->words);
    Expression *room = search ? minimum(times(capacity_of(rows), width), room_for_entries(graph, capacity_of(rows)))
                              : multiply(capacity_of(rows), per_row);
    room = minimum(room, integer(MAXIMUM_EXTENT));
    Tuple list = TUPLE(room), slots = TUPLE(integer(INT64_C(1) << g_bit_storage((gulong)width - 1)));
    Room rooms[] = {{TYPE_INDEX, SCALAR_SHAPE},
                    {TYPE_INT32, list},
                    {TYPE_INT32, list},
                    {TYPE_FLOAT, list},
                    {TYPE_INT32, slots},
                    search ? search->scratch : (Room){0},
                    {TYPE_INT32, TUPLE(integer(most_pieces(graph)))}};
    Tuple sizes = search ? tuple_join(search->sizes, TUPLE(integer(grams->words->mask), integer(most_pieces(graph))))
                         : TUPLE(rows, length);
    sizes = tuple_join(sizes, TUPLE(integer(width), integer(grams->words->count), integer(grams->branches->mask),
                                    integer(per_token > 1 ? skips : 0), integer(adds), integer(per_token), room));
    TensorList inputs =
        search ? with_tables(graph, search->inputs, grams->words) : TENSORS(vocabulary_numbers(graph, grams->words, x));
    inputs = with_tables(graph, inputs, grams->branches);
    int node_count = grams->words->count + grams->branches->count;
    PUSH(inputs, table_of(graph, TYPE_INT32, node_count, grams->columns));
    PUSH(inputs, table_of(graph, TYPE_FLOAT, node_count, grams->weights));
    int room_count = (int)G_N_ELEMENTS(rooms) - (search ? 0 : 2);
    TensorList lists = graph_call(graph, search ? &count_tokens : &count_grams, inputs, sizes, room_count, rooms);
    Tensor *matrix = sparse_matrix(graph, TUPLE(rows, integer(width)), lists.items);
    return graph_reshape(graph, matrix, tuple_join(outer, TUPLE(integer(width))));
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
    set_output(node, 0, counts_of(graph, x, &grams, width, skips, mode != MODE_IDF));
}

const Operator vocabulary_operators[] = {
    {"TfIdfVectorizer", 9, "T", STRINGS | INDICES, build_tf_idf_vectorizer},
    {0},
};
