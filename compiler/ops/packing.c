/* Pack and Unpack. Codes are digits of groups, and the groups form a stream of bits that is cut into words. */
#include "ops/formulas.h"
#include "ops/shapes.h"

enum { WORDS = 1 << TYPE_UINT8 | 1 << TYPE_UINT32, MOST_DIGITS = 62 };

typedef struct Packing {
    Node *node;
    int along, digits, group_bits, word_bits;
    Expression *radix;
    Tensor *place_values; /* of a group's digits */
} Packing;

static Packing packing_of(Node *node, Type word) {
    bool has_bits = attribute(node, "bits", ATTRIBUTE_INTEGER);
    if (has_bits && (attribute(node, "radix", ATTRIBUTE_INTEGER) || attribute(node, "group_size", ATTRIBUTE_INTEGER)))
        refuse("bits excludes radix and group_size");
    int64_t radix = has_bits ? 1 << CLAMP(required_integer(node, "bits"), 0, 9) : required_integer(node, "radix");
    int64_t digits = has_bits ? 1 : checked_size("group_size", required_integer(node, "group_size"), 1), power = 1;
    if (radix < 2 || radix > 256)
        refuse("bits must lie between 1 and 8, and radix between 2 and 256");
    Expression *place_values[MOST_DIGITS + 1];
    for (int i = 0; i < digits; i++) {
        place_values[i] = constant(TYPE_UINT64, (Scalar){.integer = power});
        if (__builtin_mul_overflow(power, radix, &power))
            refuse("radix to the power of group_size must fit in an int64");
    }
    return (Packing){node,
                     checked_axis(integer_attribute(node, "axis", -1), input(node, 0)->shape.rank),
                     (int)digits,
                     64 - __builtin_clzll((uint64_t)power - 1),
                     8 * type_info[word].size,
                     number(TYPE_UINT64, (double)radix),
                     graph_vector(node->graph, TYPE_UINT64, (int)digits, place_values)};
}

/* The element at `position` along the axis, or 0 past the end. */
static Expression *item_or_zero(const Packing *packing, Tensor *items, Tuple at, Expression *position) {
    Expression *count = items->shape.at[packing->along];
    Expression *item =
        cast(TYPE_UINT64, load(items, tuple_with(at, packing->along, minimum(position, plus(count, -1)))));
    return choose(less(position, count), item, like(item, 0));
}

/* Reads a stream of items of `from` bits as `count` items of `to` bits. */
static Tensor *recut(const Packing *packing, Tensor *items, int from, int to, Expression *count) {
    Tuple shape = tuple_with(items->shape, packing->along, count), at = axes_of(shape);
    Tuple touched = TUPLE(integer(from % to == 0 ? 1 : (to + from - 1) / from + (to % from != 0)));
    Expression *start = times(at.at[packing->along], to);
    Expression *source = add(floor_divide(start, integer(from)), reduction_axes_of(touched).at[0]);
    Expression *lead = subtract(times(source, from), start), *part = item_or_zero(packing, items, at, source);
    part = binary(OP_SHIFT_RIGHT, part, cast(TYPE_UINT64, rectified(negative(lead))));
    part = binary(OP_SHIFT_LEFT, part, cast(TYPE_UINT64, rectified(lead)));
    part = both(part, constant(TYPE_UINT64, (Scalar){.integer = (int64_t)((UINT64_C(1) << to) - 1)}));
    return graph_reduce(packing->node->graph, TYPE_UINT64, shape, OP_ADD, touched, part);
}

static Expression *group_count(const Packing *packing, Expression *codes) {
    return ceiling_divide(codes, integer(packing->digits));
}

static Expression *word_count(const Packing *packing, Expression *codes) {
    return ceiling_divide(times(group_count(packing, codes), packing->group_bits), integer(packing->word_bits));
}

static void build_pack(Node *node) {
    Tensor *codes = input(node, 0);
    Type word = type_attribute(node, "output_type", TYPE_UINT8, WORDS);
    Packing packing = packing_of(node, word);
    Expression *count = codes->shape.at[packing.along];
    Tuple shape = tuple_with(codes->shape, packing.along, group_count(&packing, count)), at = axes_of(shape);
    Tuple digits = packing.place_values->shape, digit = reduction_axes_of(digits);
    Expression *code = item_or_zero(&packing, codes, at, add(times(at.at[packing.along], packing.digits), digit.at[0]));
    Tensor *groups = graph_reduce(node->graph, TYPE_UINT64, shape, OP_ADD, digits,
                                  multiply(code, load(packing.place_values, digit)));
    Tensor *words = recut(&packing, groups, packing.group_bits, packing.word_bits, word_count(&packing, count));
    set_output(node, 0, graph_map(node->graph, word, words->shape, own_element(words)));
}

static void build_unpack(Node *node) {
    Tensor *words = input(node, 0);
    Packing packing = packing_of(node, words->type);
    Expression *given = words->shape.at[packing.along], *digits = integer(packing.digits);
    Expression *room = multiply(floor_divide(times(given, packing.word_bits), integer(packing.group_bits)), digits);
    Expression *count = checked_extent(node, index_from(scalar_of(node, input(node, 1), "count")), room);
    same_extent(node, given, word_count(&packing, count), "the words given and those that count needs");
    Tensor *groups = recut(&packing, words, packing.word_bits, packing.group_bits, group_count(&packing, count));
    Tuple shape = tuple_with(words->shape, packing.along, count), at = axes_of(shape);
    Expression *position = at.at[packing.along];
    Expression *group = load(groups, tuple_with(at, packing.along, floor_divide(position, digits)));
    Expression *code =
        modulo(divide(group, load(packing.place_values, TUPLE(modulo(position, digits)))), packing.radix);
    set_output(node, 0, graph_map(node->graph, TYPE_UINT8, shape, code));
}

const Operator packing_operators[] = {
    {"Pack", 29, "T", 1 << TYPE_UINT8, build_pack},
    {"Unpack", 29, "Ti", WORDS, build_unpack},
    {0},
};
