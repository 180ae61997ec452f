/* Small trees need no branches. Each feature falls into a bin between its bounds; a table gives, for each bin, a bit
   for each leaf that it allows; the AND over the features leaves one bit in each tree. A word holds leaves of one tree.
   Where none of its bits is left, it stands for a leaf of zeros. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/evaluate.h"
#include "passes/forests.h"

#include <float.h>
#include <string.h>

/* The table keeps each distinct line of words once. */
enum { WORD_LEAVES = 31, LINE_WORDS = 16, UNROLLED_WORDS = 8, MOST_LINES = 1 << 18 };

typedef struct Bins {
    Integers features, *cuts;
    int32_t *firsts; /* each feature's first bin, and at the end their number */
} Bins;

/* The last cut is infinity, so that NaN has the last bin to itself. */
static Bins bins_of(const Forest *forest) {
    Bins bins = {0};
    for (int i = 0; i < forest->branches.count; i++)
        PUSH(bins.features, forest->branches.items[i].feature);
    sort_distinct(&bins.features);
    bins.cuts = NEW_ARRAY(Integers, bins.features.count);
    for (int i = 0; i < forest->branches.count; i++) {
        const Branch *branch = &forest->branches.items[i];
        Integers *cuts = &bins.cuts[count_below(bins.features, branch->feature)];
        for (int j = 0; j < MAX(2 * branch->members.count, 1); j++)
            PUSH(*cuts, branch->members.count ? branch->members.items[j / 2] - j % 2 : branch->bound);
    }
    bins.firsts = NEW_ARRAY(int32_t, bins.features.count + 1);
    for (int i = 0; i < bins.features.count; i++) {
        PUSH(bins.cuts[i], key_of(forest->rows->type, INFINITY));
        sort_distinct(&bins.cuts[i]);
        bins.firsts[i + 1] = bins.firsts[i] + bins.cuts[i].count + 1;
    }
    return bins;
}

static void clear_leaves(uint32_t *words, int first, int end) {
    for (int word = first / WORD_LEAVES; word * WORD_LEAVES < end; word++) {
        int low = MAX(first - word * WORD_LEAVES, 0), high = MIN(end - word * WORD_LEAVES, WORD_LEAVES);
        words[word] &= ~((1u << high) - (1u << low));
    }
}

/* `masks` is at the tree's first word of the first bin. */
static void add_tree(const Forest *forest, const Bins *bins, Spread spread, uint32_t *masks, int64_t stride) {
    for (int bin = 0; bin < bins->firsts[bins->features.count]; bin++)
        for (int first = 0; first < spread.leaves.count; first += WORD_LEAVES)
            masks[bin * stride + first / WORD_LEAVES] = (1u << MIN(spread.leaves.count - first, WORD_LEAVES)) - 1;
    for (int i = 0; i < spread.splits.count; i++) {
        Split split = spread.splits.items[i];
        int place = count_below(bins->features, split.branch->feature);
        Integers cuts = bins->cuts[place];
        for (int bin = 0; bin <= cuts.count; bin++) {
            bool is_right =
                goes_right(forest, split.branch, bin < cuts.count ? cuts.items[bin] : cuts.items[bin - 1] + 1);
            clear_leaves(masks + (bins->firsts[place] + bin) * stride, is_right ? split.first : split.middle,
                         is_right ? split.middle : split.end);
        }
    }
}

static guint line_hash(gconstpointer line) {
    uint64_t hash = 0;
    for (int i = 0; i < LINE_WORDS; i++)
        hash = hash_mix(hash, ((const uint32_t *)line)[i]);
    return (guint)hash;
}

static gboolean line_equal(gconstpointer first, gconstpointer second) {
    return memcmp(first, second, LINE_WORDS * sizeof(uint32_t)) == 0;
}

/* Moves the distinct lines to the front, and returns the number of each. */
static Integers share_lines(uint32_t *masks, int64_t count, int *distinct) {
    g_autoptr(GHashTable) known = g_hash_table_new(line_hash, line_equal);
    Integers numbers = {0};
    for (int64_t i = 0; i < count; i++) {
        uint32_t *line = masks + i * LINE_WORDS, *kept = g_hash_table_lookup(known, line);
        if (!kept) {
            kept = memmove(masks + (int64_t)(*distinct)++ * LINE_WORDS, line, LINE_WORDS * sizeof(uint32_t));
            g_hash_table_add(known, kept);
        }
        PUSH(numbers, (kept - masks) / LINE_WORDS);
    }
    return numbers;
}

static double mask_cycles(const Target *target, const Bins *bins, int64_t lines, double bytes) {
    double per_line = MAX(bytes > 0.7 * (double)target->second_cache ? 5 : 2.5, 16.0 / target->variants[0]->lanes);
    return bins->features.count * (12 + (double)lines * per_line) + 1.5 * (double)lines * LINE_WORDS;
}

/* The number of the leaf that is left in each of a row's words, from a table of each bin's lines. */
static Tensor *allowed_leaves(Graph *graph, const Forest *forest, const Bins *bins, Tensor *numbers, Tensor *table) {
    Tuple shape = TUPLE(forest->rows->shape.at[0], integer(bins->features.count)), at = axes_of(shape);
    Expression *feature = cast(TYPE_INDEX, load(integer_table(graph, TYPE_INT32, bins->features), TUPLE(at.at[1])));
    Expression *key = sort_key(load(forest->rows, TUPLE(at.at[0], feature)));
    Expression *bin = search_lists(graph, bins->cuts, graph_map(graph, key->type, shape, key));
    Tensor *firsts = table_of(graph, TYPE_INT32, bins->features.count, bins->firsts);
    Tensor *found = graph_map(graph, TYPE_INT32, shape, add(bin, load(firsts, TUPLE(at.at[1]))));
    int64_t lines = tensor_count(numbers) / bins->firsts[bins->features.count];
    Tuple extents = TUPLE(shape.at[1]);
    shape = TUPLE(shape.at[0], integer(lines), integer(LINE_WORDS));
    at = axes_of(shape);
    bin = cast(TYPE_INDEX, load(found, TUPLE(at.at[0], reduction_axes_of(extents).at[0])));
    Expression *line = cast(TYPE_INDEX, load(numbers, TUPLE(add(times(bin, lines), at.at[1]))));
    Expression *term = load(table, TUPLE(add(times(line, LINE_WORDS), at.at[2])));
    Expression *word = load(graph_reduce(graph, TYPE_INT32, shape, OP_AND, extents, term), at);
    /* The exponent of a float finds the bit. */
    Expression *exponent =
        binary(OP_SHIFT_RIGHT, reinterpret(TYPE_UINT32, cast(TYPE_FLOAT, word)), number(TYPE_UINT32, FLT_MANT_DIG - 1));
    Expression *leaf = subtract(cast(TYPE_INT32, exponent), number(TYPE_INT32, FLT_MAX_EXP - 2));
    Expression *first = times(add(times(at.at[1], LINE_WORDS), at.at[2]), WORD_LEAVES + 1);
    return graph_map(graph, TYPE_INT32, shape, add(maximum(leaf, number(TYPE_INT32, 0)), cast(TYPE_INT32, first)));
}

/* The words lie target by target, `each` of them for one, unless a leaf holds all targets. */
static Tensor *sum_leaves(Graph *graph, const Forest *forest, Tensor *words, Tensor *values, int64_t each,
                          int unrolled) {
    Tuple shape = TUPLE(forest->rows->shape.at[0], integer(forest->targets)), at = axes_of(shape);
    Tuple extents = TUPLE(integer(each / unrolled));
    Expression *terms[UNROLLED_WORDS], *width = integer(forest->width);
    Expression *first =
        add(times(floor_divide(at.at[1], width), each), times(reduction_axes_of(extents).at[0], unrolled));
    words = graph_reshape(graph, words, TUPLE(shape.at[0], tuple_product(tuple_slice(words->shape, 1, 3))));
    for (int i = 0; i < unrolled; i++) {
        Expression *leaf = cast(TYPE_INDEX, load(words, TUPLE(at.at[0], plus(first, i))));
        terms[i] = load(values, TUPLE(add(multiply(leaf, width), modulo(at.at[1], width))));
    }
    for (int half = unrolled / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            terms[i] = add(terms[i], terms[i + half]);
    return graph_reduce(graph, values->type, shape, OP_ADD, extents, terms[0]);
}

Tensor *forest_by_masks(Graph *graph, const Target *target, const Forest *forest) {
    int groups = forest->targets / forest->width, unrolled = forest->keeps_order ? 1 : UNROLLED_WORDS;
    if (forest->combine != OP_ADD || !forest->branches.count || groups > MOST_LINES ||
        forest->branches.count / MOST_SPREAD_LEAVES >= forest->roots.count)
        return NULL;
    Spread *spreads = NEW_ARRAY(Spread, forest->roots.count);
    int64_t *counts = NEW_ARRAY(int64_t, groups), *firsts = NEW_ARRAY(int64_t, forest->roots.count), each = 0;
    for (int i = 0; i < forest->roots.count; i++) {
        spreads[i] = spread_tree(forest, forest->roots.items[i]);
        if (!spreads[i].leaves.count)
            return NULL;
        int64_t *count = &counts[forest->first_targets.items[i]];
        firsts[i] = *count;
        *count += (spreads[i].leaves.count + WORD_LEAVES - 1) / WORD_LEAVES;
        each = MAX(each, (*count + unrolled - 1) / unrolled * unrolled);
    }
    Bins bins = bins_of(forest);
    int64_t lines = (groups * each + LINE_WORDS - 1) / LINE_WORDS, stride = lines * LINE_WORDS;
    int64_t bin_count = bins.firsts[bins.features.count], size = type_info[forest->values->type].size * forest->width;
    if (bin_count * lines > MOST_LINES || stride * (WORD_LEAVES + 1) * size > 8 * target->second_cache ||
        mask_cycles(target, &bins, lines, 0) > walking_cycles(forest))
        return NULL;

    uint32_t *masks = NEW_ARRAY(uint32_t, bin_count * stride);
    char *values = NEW_ARRAY(char, stride *(WORD_LEAVES + 1) * size);
    for (int i = 0; i < forest->roots.count; i++) {
        int64_t word = forest->first_targets.items[i] * each + firsts[i];
        add_tree(forest, &bins, spreads[i], masks + word, stride);
        for (int j = 0; j < spreads[i].leaves.count; j++)
            memcpy(values + ((word + j / WORD_LEAVES) * (WORD_LEAVES + 1) + j % WORD_LEAVES + 1) * size,
                   (const char *)tensor_data(forest->values) + spreads[i].leaves.items[j] * size, (size_t)size);
    }
    int distinct = 0;
    Integers numbers = share_lines(masks, bin_count * lines, &distinct);
    if (mask_cycles(target, &bins, lines, (double)distinct * LINE_WORDS * sizeof(uint32_t)) > walking_cycles(forest))
        return NULL;
    Tensor *table = table_of(graph, TYPE_INT32, (int64_t)distinct * LINE_WORDS, masks);
    Tensor *words = allowed_leaves(graph, forest, &bins, integer_table(graph, TYPE_NONE, numbers), table);
    tally("rewrite: mask a forest");
    Tensor *leaves = table_of(graph, forest->values->type, stride * (WORD_LEAVES + 1) * forest->width, values);
    return sum_leaves(graph, forest, words, leaves, each, unrolled);
}
