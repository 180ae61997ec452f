/* Every value that comes from the file is checked here, on its way to a builder. */
#include "ops/arguments.h"

#include <inttypes.h>

/* Lists hold a value or two per axis, or one per output. */
enum { LONGEST_LIST = 1 << 16 };

static Attribute *find(Node *node, const char *name) {
    FOR_EACH (Attribute, candidate, node->attributes)
        if (g_str_equal(candidate->name, name)) {
            candidate->was_read = true;
            return candidate;
        }
    return NULL;
}

const Attribute *attribute(Node *node, const char *name, AttributeKind kind) {
    static const char *const kinds[ATTRIBUTE_KIND_COUNT] = {[ATTRIBUTE_REAL] = "a float",
                                                            [ATTRIBUTE_INTEGER] = "an integer",
                                                            [ATTRIBUTE_TEXT] = "a string",
                                                            [ATTRIBUTE_TENSOR] = "a tensor",
                                                            [ATTRIBUTE_BODY] = "a graph",
                                                            [ATTRIBUTE_REALS] = "a list of floats",
                                                            [ATTRIBUTE_INTEGERS] = "a list of integers",
                                                            [ATTRIBUTE_TEXTS] = "a list of strings"};
    const Attribute *found = find(node, name);
    if (found && found->kind != kind)
        refuse("the attribute \"%s\" must be %s", name, kinds[kind]);
    return found;
}

const Attribute *required_attribute(Node *node, const char *name, AttributeKind kind) {
    const Attribute *found = attribute(node, name, kind);
    if (!found)
        refuse("the attribute \"%s\" is missing", name);
    return found;
}

void release_lists(Node *node, const char *prefix) {
    FOR_EACH (Attribute, list, node->attributes)
        if (list->is_owned && g_str_has_prefix(list->name, prefix)) {
            arena_release(list->kind == ATTRIBUTE_INTEGERS ? list->integers : NULL);
            arena_release(list->texts);
        }
}

void ignore_attribute(Node *node, const char *name) { find(node, name); }

int64_t integer_attribute(Node *node, const char *name, int64_t otherwise) {
    const Attribute *found = attribute(node, name, ATTRIBUTE_INTEGER);
    return found ? found->integers[0] : otherwise;
}

int64_t required_integer(Node *node, const char *name) {
    return required_attribute(node, name, ATTRIBUTE_INTEGER)->integers[0];
}

double real_attribute(Node *node, const char *name, double otherwise) {
    const Attribute *found = attribute(node, name, ATTRIBUTE_REAL);
    return found ? found->reals[0] : (float)otherwise;
}

int text_choice(const char *name, const char *text, const char *const *choices) {
    const char *known = choices[0];
    for (int i = 0; choices[i]; i++)
        if (g_ascii_strcasecmp(choices[i], text) == 0)
            return i;
    for (int i = 1; choices[i]; i++)
        known = arena_format("%s, %s", known, choices[i]);
    refuse("%s \"%s\" is not supported; the choices are: %s", name, text, known);
}

int choice_attribute(Node *node, const char *name, const char *const *choices) {
    const Attribute *found = attribute(node, name, ATTRIBUTE_TEXT);
    return found && found->texts[0][0] ? text_choice(name, found->texts[0], choices) : 0;
}

Type type_attribute(Node *node, const char *name, Type otherwise, unsigned allowed) {
    int64_t code = integer_attribute(node, name, 0);
    Type type = code ? element_type(code, name) : otherwise;
    if (!(allowed >> type & 1))
        refuse("%s cannot be %s", name, type_info[type].name);
    return type;
}

int64_t checked_size(const char *name, int64_t value, int64_t least) {
    if (value < least || value > MAXIMUM_EXTENT)
        refuse("%s is %" PRId64 ", but must lie between %" PRId64 " and %" PRId64, name, value, least, MAXIMUM_EXTENT);
    return value;
}

Expression *scalar_of(Node *node, Tensor *tensor, const char *name) {
    graph_require(node->graph, equal(tuple_product(tensor->shape), integer(1)), STATUS_SHAPE,
                  "%s must be a single value", name);
    return tensor_count(tensor) == 1 ? tensor_element(tensor, 0) : load(tensor, tuple_filled(tensor->shape.rank, 0));
}

ExpressionList list_argument(Node *node, const char *name, int position) {
    ExpressionList values = {0};
    const Attribute *listed = attribute(node, name, ATTRIBUTE_INTEGERS);
    Tensor *tensor = input(node, position);
    if (listed && tensor)
        refuse("\"%s\" is both an attribute and an input", name);
    for (int i = 0; listed && i < listed->count; i++)
        PUSH(values, constant(TYPE_INT64, (Scalar){.integer = listed->integers[i]}));
    if (!tensor)
        return values;
    int64_t count = tensor_count(tensor);
    if (count < 0)
        refuse("the length of \"%s\" must be known when the model is compiled; --dim or --shape may fix it", name);
    if (tensor->shape.rank > 1 || count > LONGEST_LIST)
        refuse_shapes("\"%s\" must be a short list, but has the shape %s", name, tuple_text(tensor->shape));
    for (int64_t i = 0; i < count; i++)
        PUSH(values, cast(TYPE_INT64, tensor_element(tensor, i)));
    return values;
}

int64_t known_integer(Expression *value, const char *name) {
    if (!is_constant(value))
        refuse("%s must be known when the model is compiled; export it as a constant", name);
    return value->value.integer;
}

Expression *index_from(Expression *value) {
    value = cast(TYPE_INT64, value);
    /* The cast itself clamps data. One past the largest extent still tells a constant that is too large. */
    if (is_constant(value))
        return integer(CLAMP(value->value.integer, -MAXIMUM_EXTENT - 1, MAXIMUM_EXTENT + 1));
    return cast(TYPE_INDEX, value);
}

int checked_axis(int64_t value, int rank) {
    if (value < -rank || value >= rank)
        refuse_shapes("axis %" PRId64 " is out of range for rank %d", value, rank);
    return (int)(value < 0 ? value + rank : value);
}

ExpressionList axes_argument(Node *node, int position, int rank) {
    ExpressionList listed = list_argument(node, "axes", position), kept = {0};
    AxisSet seen = 0;
    FOR_EACH (Expression, value, listed) {
        AxisSet own = is_constant(value) ? 1U << checked_axis(value->value.integer, rank) : 0;
        if (!(seen & own))
            PUSH(kept, value);
        seen |= own;
    }
    return kept;
}

AxisSet checked_axes(ExpressionList values, int rank, int *order) {
    AxisSet set = 0;
    for (int i = 0; i < values.count; i++) {
        int position = checked_axis(known_integer(values.items[i], "each axis"), rank);
        if (has_axis(set, position))
            refuse_shapes("axis %d is named twice", position);
        set |= 1U << position;
        if (order)
            order[i] = position;
    }
    return set;
}
