/* The sizes of sliding windows, their padding and their results. */
#include "ops/window.h"

#include "ops/formulas.h"

typedef enum Padding { PADDING_EXPLICIT, PADDING_VALID, PADDING_SAME_UPPER, PADDING_SAME_LOWER } Padding;

static Tuple sizes_from(const Attribute *listed, int first, int count, int64_t least) {
    Tuple sizes = tuple_filled(count, least);
    for (int i = 0; listed && i < count; i++)
        sizes.at[i] = integer(checked_size(listed->name, listed->integers[first + i], least));
    return sizes;
}

/* Some exporters write an empty list for the default. */
static const Attribute *list_of_length(Node *node, const char *name, int count) {
    const Attribute *listed = attribute(node, name, ATTRIBUTE_INTEGERS);
    if (listed && listed->count && listed->count != count)
        refuse_shapes("%s has %d values, but needs %d", name, listed->count, count);
    return listed && listed->count ? listed : NULL;
}

Tuple sizes_attribute(Node *node, const char *name, int count, int64_t least) {
    return sizes_from(list_of_length(node, name, count), 0, count, least);
}

Tuple required_sizes(Node *node, const char *name, int count) {
    if (!required_attribute(node, name, ATTRIBUTE_INTEGERS)->count)
        refuse("%s is empty", name);
    return sizes_attribute(node, name, count, 1);
}

Expression *window_span(const Window *window, int i) {
    return plus(multiply(plus(window->kernel.at[i], -1), window->dilations.at[i]), 1);
}

static void pad_to_same(Window *window, int i, Expression *extent, bool is_upper) {
    Expression *stride = window->strides.at[i];
    window->output.at[i] = ceiling_divide(extent, stride);
    Expression *total = rectified(add(subtract(window_span(window, i), stride), modulo(negative(extent), stride)));
    Expression *half = floor_divide(total, integer(2));
    window->before.at[i] = is_upper ? half : subtract(total, half);
    window->after.at[i] = subtract(total, window->before.at[i]);
    /* A fixed margin keeps the padded extent plain, although the input's is open. */
    if (is_constant(window->before.at[i]) && is_constant(window->kernel.at[i]))
        window->overhang.at[i] = subtract(integer(total->maximum), total);
}

static void count_windows(Window *window, int i, Expression *extent, bool rounds_up) {
    Expression *stride = window->strides.at[i], *span = window_span(window, i), *after = window->after.at[i];
    Expression *start_of_end = add(extent, window->before.at[i]), *padded = add(start_of_end, after);
    Expression *travel = subtract(padded, span);
    window->output.at[i] = plus(rounds_up ? ceiling_divide(travel, stride) : floor_divide(travel, stride), 1);
    if (!rounds_up)
        return;
    /* A window that would start in the end padding is dropped. */
    if (!is_true(less_equal(add(stride, after), span)))
        window->output.at[i] = minimum(window->output.at[i], ceiling_divide(start_of_end, stride));
    Expression *needed = rectified(subtract(multiply(plus(window->output.at[i], -1), stride), travel));
    window->overhang.at[i] = is_constant(needed) ? needed : plus(stride, -1);
}

static Padding read_window(Node *node, Tuple kernel, Window *window) {
    int rank = kernel.rank;
    *window = (Window){.kernel = kernel, .overhang = tuple_filled(rank, 0), .output = kernel};
    window->strides = sizes_attribute(node, "strides", rank, 1);
    window->dilations = sizes_attribute(node, "dilations", rank, 1);
    Padding padding = choice_attribute(node, "auto_pad", CHOICES("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"));
    const Attribute *pads = list_of_length(node, "pads", 2 * rank);
    window->before = sizes_from(padding == PADDING_EXPLICIT ? pads : NULL, 0, rank, 0);
    window->after = sizes_from(padding == PADDING_EXPLICIT ? pads : NULL, rank, rank, 0);
    for (int i = 0; i < rank; i++) {
        require_at_most(node, integer(1), kernel.at[i], "the kernel is empty");
        checked_extent(node, window_span(window, i), NULL);
    }
    return padding;
}

Window window_of(Node *node, Tuple extents, Tuple kernel, bool rounds_up) {
    Window window;
    Padding padding = read_window(node, kernel, &window);
    for (int i = 0; i < extents.rank; i++) {
        if (padding >= PADDING_SAME_UPPER)
            pad_to_same(&window, i, extents.at[i], padding == PADDING_SAME_UPPER);
        else
            count_windows(&window, i, extents.at[i], rounds_up);
        require_at_most(node, integer(1), window.output.at[i], "the kernel is larger than the padded input");
        window.output.at[i] = graph_extent(node->graph, window.output.at[i], NULL);
    }
    return window;
}

/* Some exporters list the batch and the channels too. Empty when absent. */
static Tuple listed_extents(Node *node, int rank) {
    const Attribute *listed = attribute(node, "output_shape", ATTRIBUTE_INTEGERS);
    if (listed && listed->count == FIRST_SPATIAL + rank)
        return sizes_from(listed, FIRST_SPATIAL, rank, 1);
    return list_of_length(node, "output_shape", rank) ? sizes_from(listed, 0, rank, 1) : SCALAR_SHAPE;
}

Window window_behind(Node *node, Tuple output, Tuple kernel, Tuple *extents) {
    Window window;
    Padding padding = read_window(node, kernel, &window);
    Tuple extra = sizes_attribute(node, "output_padding", output.rank, 0), listed = listed_extents(node, output.rank);
    *extents = window.output = output;
    for (int i = 0; i < output.rank; i++) {
        require_at_most(node, integer(1), output.at[i], "the input is empty");
        Expression *spread = multiply(output.at[i], window.strides.at[i]);
        Expression *whole = add(subtract(spread, window.strides.at[i]), add(window_span(&window, i), extra.at[i]));
        if (listed.rank || padding >= PADDING_SAME_UPPER) {
            Expression *total = listed.rank ? rectified(subtract(whole, listed.at[i])) : subtract(whole, spread);
            window.before.at[i] = (padding == PADDING_SAME_UPPER ? floor_divide : ceiling_divide)(total, integer(2));
            window.after.at[i] = subtract(total, window.before.at[i]);
        }
        Expression *extent = listed.rank ? listed.at[i] : subtract(whole, add(window.before.at[i], window.after.at[i]));
        extents->at[i] = checked_extent(node, extent, NULL);
    }
    return window;
}

Tensor *window_pad(Node *node, const Window *window, Tensor *tensor, Expression *fill) {
    Tuple none = tuple_filled(FIRST_SPATIAL, 0), after = window->after;
    for (int i = 0; i < after.rank; i++)
        after.at[i] = add(after.at[i], window->overhang.at[i]);
    return graph_pad(node->graph, tensor, tuple_join(none, window->before), tuple_join(none, after), fill);
}

Tuple window_position(const Window *window, Tuple at, Tuple tap) {
    for (int i = 0; i < at.rank; i++)
        at.at[i] = add(multiply(at.at[i], window->strides.at[i]), multiply(tap.at[i], window->dilations.at[i]));
    return at;
}
