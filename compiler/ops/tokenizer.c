/* ONNX Runtime's Tokenizer. Each mode is a list of patterns: separators to cut out, and then what a token is. */
#include "ops/tokenizer.h"

#include "ir/tensor.h"
#include "ops/microsoft.h"
#include "ops/text.h"
#include "runtime/tokenizer.h"
#include "text/automaton.h"

static const Routine tokenize = ROUTINE("tokenizer.h", onnxcc_tokenize);

/* The arguments of onnxcc_tokenize. */
enum { TEXTS, PADDING = 5 };
enum { SEARCH_SIZES = 6, MARKS = 7 };
/* The notes of a search may lie further apart, but this keeps them out of most attempts. */
enum { LEAST_SPACING = 64 };

typedef LIST(Pattern *) PatternList;

/* The characters that a separator cuts out, if it does so wherever they stand. */
static const CharacterSet *characters_of(const Pattern *pattern) {
    if (pattern->kind == PATTERN_CHARACTER)
        return &pattern->set;
    bool is_plain = pattern->parts.count == 1 && (pattern->kind != PATTERN_REPEAT || pattern->least == 1);
    return is_plain ? characters_of(pattern->parts.items[0]) : NULL;
}

static Pattern *run_of(CharacterSet set, int most) {
    Pattern *run = NEW(Pattern), *character = NEW(Pattern);
    *character = (Pattern){PATTERN_CHARACTER, .set = set};
    *run = (Pattern){PATTERN_REPEAT, .least = 1, .most = most};
    PUSH(run->parts, character);
    return run;
}

/* Each separator cuts the pieces that the earlier ones left. Neighbours that are single characters share one pass. */
static PatternList separator_patterns(const Attribute *separators) {
    PatternList patterns = {0};
    CharacterSet waiting = {0};
    for (int i = 0; i < separators->count; i++) {
        Pattern *pattern = pattern_parse(checked_text("separators", separators->texts[i]));
        const CharacterSet *characters = characters_of(pattern);
        for (int k = 0; characters && k < characters->count; k++)
            PUSH(waiting, characters->items[k]);
        if (characters)
            continue;
        if (waiting.count)
            PUSH(patterns, run_of(set_tidied(waiting), ENDLESSLY));
        PUSH(patterns, pattern);
        waiting = (CharacterSet){0};
    }
    PUSH(patterns, run_of(set_complement(set_tidied(waiting)), ENDLESSLY));
    return patterns;
}

static PatternList patterns_of(Node *node, int64_t least) {
    const Attribute *separators = attribute(node, "separators", ATTRIBUTE_TEXTS);
    const char *expression = text_attribute(node, "tokenexp");
    if (separators ? !separators->count : !*expression)
        refuse("it needs either separators or tokenexp, and not an empty one");
    bool by_characters = separators ? separators->count == 1 && !*separators->texts[0] : g_str_equal(expression, ".");
    if (by_characters && least > 1)
        refuse("mincharnum must be 1 where each character is a token");
    if (separators && !by_characters)
        return separator_patterns(separators);
    PatternList patterns = {0};
    PUSH(patterns, by_characters ? run_of(set_complement((CharacterSet){0}), 1) : pattern_parse(expression));
    return patterns;
}

static Search search_of(Graph *graph, Tensor *texts, PatternList patterns, int64_t least) {
    Automaton all = {0};
    LIST(int32_t) rows = {0};
    int64_t spacing = LEAST_SPACING, room = MIN(graph_text_capacity(graph), MAXIMUM_EXTENT / 4);
    FOR_EACH (Pattern, pattern, patterns) {
        Automaton one = automaton_of(pattern);
        const int32_t row[] = {all.ranges.count, all.moves.count, one.ranges.count / 2, one.class_count};
        for (size_t i = 0; i < G_N_ELEMENTS(row); i++)
            PUSH(rows, row[i]);
        for (int i = 0; i < one.ranges.count; i++)
            PUSH(all.ranges, one.ranges.items[i]);
        for (int i = 0; i < one.moves.count; i++)
            PUSH(all.moves, one.moves.items[i]);
        if (all.moves.count > MOST_MOVES)
            refuse("the separators are too complex: their tables may have at most %d entries together", MOST_MOVES);
        while (spacing * one.class_count < one.moves.count)
            spacing *= 2;
    }
    Search search = {.scratch = {TYPE_UINT8, TUPLE(integer(room + (room + spacing) / 8))}};
    Tensor *cases;
    texts = before_case_change(graph, texts, &cases);
    PUSH(search.inputs, texts);
    PUSH(search.inputs, cases);
    PUSH(search.inputs, table_of(graph, TYPE_INT32, rows.count, rows.items));
    PUSH(search.inputs, table_of(graph, TYPE_INT32, all.ranges.count, all.ranges.items));
    PUSH(search.inputs, table_of(graph, TYPE_UINT16, all.moves.count, all.moves.items));
    search.sizes = TUPLE(tuple_product(texts->shape), case_rows(cases), integer(patterns.count), integer(spacing),
                         integer(MIN(least, MAXIMUM_EXTENT / 8)), integer(room));
    return search;
}

/* The tokens are counted first, since the longest row decides the shape. */
static void build_tokenizer(Node *node) {
    Graph *graph = node->graph;
    Tensor *x = input(node, 0);
    require_rank(x, "the input", 1, 2);
    bool has_marks = required_integer(node, "mark") != 0;
    int64_t least = checked_size("mincharnum", required_integer(node, "mincharnum"), 1);
    const char *padding = checked_text("pad_value", required_attribute(node, "pad_value", ATTRIBUTE_TEXT)->texts[0]);
    Search search = search_of(graph, x, patterns_of(node, least), least);
    PUSH(search.inputs, table_of(graph, TYPE_UINT8, (int64_t)strlen(padding) + 1, padding));
    Tuple sizes = tuple_join(search.sizes, TUPLE(integer(0), integer(has_marks)));
    Tensor *counts = CALL(graph, tokenize, search.inputs, sizes, {TYPE_INDEX, x->shape}, search.scratch)[0];
    sizes.at[SEARCH_SIZES] = longest_row(graph, counts, has_marks ? 2 : 0, MAXIMUM_EXTENT);
    Tuple shape = tuple_join(x->shape, TUPLE(sizes.at[SEARCH_SIZES]));
    set_output(node, 0, CALL(graph, tokenize, search.inputs, sizes, {TYPE_STRING, shape}, search.scratch)[0]);
}

Search *search_behind(Graph *graph, Tensor *tokens) {
    Expression *element = own_element(tokens);
    Tensor *call = call_behind(element, &tokenize);
    int last = tokens->shape.rank - 1;
    if (!call || last < 0 || tokens->shape.at[last] != call->target.at[SEARCH_SIZES])
        return NULL;
    Tuple rows = tuple_slice(tokens->shape, 0, last), index = tuple_slice(load_index(element), 0, element->count - 1);
    Expression *text = load(call->operands.items[TEXTS], index);
    if (element->operands[index.rank] != axes_of(tokens->shape).at[last] || uses_axis(text, last))
        return NULL;
    Search *search = NEW(Search);
    search->sizes = tuple_with(tuple_slice(call->target, 0, SEARCH_SIZES), TEXTS, tuple_product(rows));
    search->scratch = (Room){TYPE_UINT8, call->outputs.items[1]->shape};
    for (int i = 0; i < PADDING; i++)
        PUSH(search->inputs, i == TEXTS ? graph_map(graph, TYPE_STRING, rows, text) : call->operands.items[i]);
    PUSH(search->fillers, call->operands.items[PADDING]->data);
    if (is_true(call->target.at[MARKS])) {
        PUSH(search->fillers, "\2");
        PUSH(search->fillers, "\3");
    }
    return search;
}

const Operator tokenizer_operators[] = {
    {"Tokenizer", 1, "T", STRINGS, build_tokenizer, MICROSOFT},
    {0},
};
