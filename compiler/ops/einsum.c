/* Einsum. Operands are multiplied two at a time from the left, and a label is summed as soon as nothing later has it.
 */
#include "ops/shapes.h"

#include <string.h>

/* A label is a letter, or for an axis of the ellipsis a number from 1 up, so that sorting puts those first. */
enum { LABEL_COUNT = 128 };

typedef struct Operand {
    Tensor *tensor;
    const char *labels;
} Operand;

/* Replaces the ellipsis by the last `covered` of the labels that it can stand for. */
static const char *labels_of(const char *term, int covered) {
    g_auto(GStrv) parts = g_strsplit(term, "...", 2);
    GString *labels = g_string_new(NULL);
    for (int i = 0; parts[i]; i++) {
        for (int j = 0; i && j < covered; j++)
            g_string_append_c(labels, (char)(1 + MAXIMUM_RANK - covered + j));
        for (const char *letter = parts[i]; *letter; letter++)
            if (!g_ascii_isalpha(*letter))
                refuse("a term of the equation may only hold letters and one ellipsis");
        g_string_append(labels, parts[i]);
    }
    return arena_take(labels);
}

static int occurrences(const char *labels, char label) {
    int count = 0;
    for (; *labels; labels++)
        count += *labels == label;
    return count;
}

/* The distinct labels that are among `others`, or that are not. */
static const char *labels_among(const char *labels, const char *others, bool are_among) {
    char *chosen = NEW_ARRAY(char, LABEL_COUNT);
    for (int count = 0; *labels; labels++)
        if (!strchr(chosen, *labels) && (strchr(others, *labels) != NULL) == are_among)
            chosen[count++] = *labels;
    return chosen;
}

static Tuple look_up(Expression *const *table, const char *labels) {
    Tuple found = {0};
    for (; *labels; labels++)
        tuple_push(&found, table[(int)*labels]);
    return found;
}

static void enter(Expression **table, const char *labels, Tuple items) {
    for (int i = 0; i < items.rank; i++)
        table[(int)labels[i]] = items.at[i];
}

/* Multiplies the operands, and sums over every label that is not kept. */
static Operand contract(Node *node, const Operand *operands, int count, const char *kept) {
    Expression *extents[LABEL_COUNT] = {0}, *positions[LABEL_COUNT] = {0};
    const char *all = "";
    for (const Operand *operand = operands; operand < operands + count; operand++) {
        Tuple shape = operand->tensor->shape;
        for (int i = 0; i < shape.rank; i++) {
            int label = (int)operand->labels[i], first = (int)(strchr(operand->labels, label) - operand->labels);
            if (first < i)
                same_extent(node, shape.at[first], shape.at[i], "the extents of a diagonal");
            else
                extents[label] = !extents[label]
                                     ? shape.at[i]
                                     : broadcast_shapes(node, TUPLE(extents[label]), TUPLE(shape.at[i])).at[0];
        }
        all = arena_format("%s%s", all, operand->labels);
    }
    const char *summed = labels_among(all, kept, false);
    Tuple shape = look_up(extents, kept), depth = look_up(extents, summed);
    enter(positions, kept, axes_of(shape));
    enter(positions, summed, reduction_axes_of(depth));
    Expression *term = NULL;
    for (int i = 0; i < count; i++) {
        Tensor *tensor = operands[i].tensor;
        const char *labels = operands[i].labels;
        Expression *factor =
            load(tensor, broadcast_index(tensor->shape, look_up(extents, labels), look_up(positions, labels)));
        term = i ? multiply(term, factor) : factor;
    }
    return (Operand){graph_reduce(node->graph, term->type, shape, OP_ADD, depth, term), kept};
}

/* Sums what only this operand has, before a product repeats it. */
static Operand narrowed(Node *node, Operand operand, const char *needed) {
    if (!*labels_among(operand.labels, needed, false))
        return operand;
    return contract(node, &operand, 1, labels_among(operand.labels, needed, true));
}

/* `term` is NULL where the equation has no arrow. */
static const char *result_labels(const char *term, const char *all, int covered) {
    if (!term) {
        GString *single = g_string_new("...");
        for (int letter = 'A'; letter <= 'z'; letter++)
            if (occurrences(all, (char)letter) == 1)
                g_string_append_c(single, (char)letter);
        term = arena_take(single);
    }
    const char *labels = labels_of(term, covered);
    if (!g_str_equal(labels, labels_among(labels, all, true)))
        refuse("each letter of the result must come once, and belong to an operand");
    return labels;
}

static void build_einsum(Node *node) {
    g_autoptr(GString) equation = g_string_new(required_attribute(node, "equation", ATTRIBUTE_TEXT)->texts[0]);
    g_string_replace(equation, " ", "", 0);
    char *arrow = strstr(equation->str, "->");
    if (arrow)
        *arrow = '\0';
    /* The comma keeps a single empty term, which is a scalar's. */
    g_auto(GStrv) terms = g_strsplit(arena_format("%s,", equation->str), ",", -1);
    int count = (int)g_strv_length(terms) - 1, widest = 0;
    if (count != node->inputs.count)
        refuse("the equation has %d terms for %d inputs", count, node->inputs.count);

    Operand *operands = NEW_ARRAY(Operand, count);
    const char **onward = NEW_ARRAY(const char *, count + 1); /* the labels of all operands from each on */
    onward[count] = "";
    for (int i = count; i-- > 0;) {
        Tensor *tensor = input(node, i);
        int named = (int)strlen(labels_of(terms[i], 0));
        require_rank(tensor, arena_format("input %d", i), named, strstr(terms[i], "...") ? MAXIMUM_RANK : named);
        widest = MAX(widest, tensor->shape.rank - named);
        operands[i] = (Operand){tensor, labels_of(terms[i], tensor->shape.rank - named)};
        onward[i] = arena_format("%s%s", operands[i].labels, onward[i + 1]);
    }
    const char *wanted = result_labels(arrow ? arrow + 2 : NULL, onward[0], widest);

    Operand result = count == 1 ? contract(node, operands, 1, wanted) : operands[0];
    for (int i = 1; i < count; i++) {
        const char *later = arena_format("%s%s", wanted, onward[i + 1]);
        Operand pair[2] = {narrowed(node, result, arena_format("%s%s", later, operands[i].labels))};
        pair[1] = narrowed(node, operands[i], arena_format("%s%s", later, result.labels));
        result =
            contract(node, pair, 2, labels_among(later, arena_format("%s%s", pair[0].labels, pair[1].labels), true));
    }
    output_map(node, result.tensor->shape, own_element(result.tensor));
}

const Operator einsum_operators[] = {
    {"Einsum", 12, "T*", NUMBERS, build_einsum},
    {0},
};
