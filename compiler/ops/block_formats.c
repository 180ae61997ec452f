/* DequantizePacked: the block formats of GGUF files. Each is a formula for one element of a block. */
#include "ops/formulas.h"
#include "ops/shapes.h"

typedef struct Block {
    Graph *graph;
    Tensor *bytes;
    Expression *start;   /* of its bytes */
    Expression *element; /* the position within it */
} Block;

static Expression *byte_at(const Block *block, Expression *offset) {
    return cast(TYPE_UINT32, load(block->bytes, TUPLE(add(block->start, offset))));
}

static Expression *signed_byte(const Block *block, int offset, Expression *position) {
    return cast(TYPE_INT8, byte_at(block, plus(position, offset)));
}

static Expression *joined(Expression *low, Expression *high, int low_bits) {
    return either(low, binary(OP_SHIFT_LEFT, high, like(high, low_bits)));
}

static Expression *bits_of(Expression *word, Expression *first, int count) {
    return both(binary(OP_SHIFT_RIGHT, word, cast(word->type, first)), like(word, (1 << count) - 1));
}

static Expression *real_at(const Block *block, Type type, int offset) {
    Expression *word = byte_at(block, integer(offset));
    for (int i = 1; i < type_info[type].size; i++)
        word = joined(word, byte_at(block, integer(offset + i)), 8 * i);
    return cast(TYPE_FLOAT, reinterpret(type, cast(bits_type(type), word)));
}

static Expression *half_at(const Block *block, int offset) { return real_at(block, TYPE_FLOAT16, offset); }

/* Fields of `bits` fill the lowest bits of a run of `run` bytes, then the next bits, and then the next run. */
static Expression *field_at(const Block *block, int offset, int bits, int run, Expression *position) {
    Expression *pass = floor_divide(position, integer(run)), *passes = integer(8 / bits);
    Expression *place = add(times(floor_divide(pass, passes), run), modulo(position, integer(run)));
    return bits_of(byte_at(block, plus(place, offset)), times(modulo(pass, passes), bits), bits);
}

static Expression *field(const Block *block, int offset, int bits, int run) {
    return field_at(block, offset, bits, run, block->element);
}

/* Which group of `size` elements the element is in. */
static Expression *group_of(const Block *block, int size) { return floor_divide(block->element, integer(size)); }

static Expression *scaled(Expression *scale, Expression *code, int zero) {
    return multiply(scale, subtract(cast(TYPE_FLOAT, code), number(TYPE_FLOAT, zero)));
}

static Expression *q4_0(const Block *b) { return scaled(half_at(b, 0), field(b, 2, 4, 16), 8); }

static Expression *q4_1(const Block *b) { return add(scaled(half_at(b, 0), field(b, 4, 4, 16), 0), half_at(b, 2)); }

static Expression *five_bits(const Block *b, int offset) {
    return joined(field(b, offset + 4, 4, 16), field(b, offset, 1, 1), 4);
}

static Expression *q5_0(const Block *b) { return scaled(half_at(b, 0), five_bits(b, 2), 16); }

static Expression *q5_1(const Block *b) { return add(scaled(half_at(b, 0), five_bits(b, 4), 0), half_at(b, 2)); }

static Expression *q8_0(const Block *b) { return scaled(half_at(b, 0), signed_byte(b, 2, b->element), 0); }

static Expression *q8_1(const Block *b) { return scaled(half_at(b, 0), signed_byte(b, 4, b->element), 0); }

static Expression *q8_k(const Block *b) { return scaled(real_at(b, TYPE_FLOAT, 0), signed_byte(b, 4, b->element), 0); }

/* The block's two halves at `offset` are the units of each group's scale and minimum. */
static Expression *above_minimum(const Block *b, int offset, Expression *scale, Expression *least, Expression *code) {
    return subtract(scaled(scaled(half_at(b, offset), scale, 0), code, 0), scaled(half_at(b, offset + 2), least, 0));
}

static Expression *q2_k(const Block *b) {
    Expression *pair = byte_at(b, group_of(b, 16));
    return above_minimum(b, 80, bits_of(pair, integer(0), 4), bits_of(pair, integer(4), 4), field(b, 16, 2, 32));
}

static Expression *q3_k(const Block *b) {
    Expression *scale = joined(field_at(b, 96, 4, 8, group_of(b, 16)), field_at(b, 104, 2, 4, group_of(b, 16)), 4);
    return scaled(scaled(half_at(b, 108), scale, 32), joined(field(b, 32, 2, 32), field(b, 0, 1, 32), 2), 4);
}

/* Eight scales and eight minimums of six bits share twelve bytes. The last four of each are in two pieces. */
static Expression *six_bit_groups(const Block *b, Expression *code) {
    Expression *group = group_of(b, 32), *column = modulo(group, integer(4)), *values[2];
    for (int i = 0; i < 2; i++) {
        Expression *own = byte_at(b, plus(column, 4 + 4 * i));
        Expression *pieces =
            joined(bits_of(byte_at(b, plus(column, 12)), times(integer(i), 4), 4), bits_of(own, integer(6), 2), 4);
        values[i] = choose(less(group, integer(4)), bits_of(own, integer(0), 6), pieces);
    }
    return above_minimum(b, 0, values[0], values[1], code);
}

static Expression *q4_k(const Block *b) { return six_bit_groups(b, field(b, 16, 4, 32)); }

static Expression *q5_k(const Block *b) {
    return six_bit_groups(b, joined(field(b, 48, 4, 32), field(b, 16, 1, 32), 4));
}

static Expression *q6_k(const Block *b) {
    Expression *scale = scaled(half_at(b, 208), signed_byte(b, 192, group_of(b, 16)), 0);
    return scaled(scale, joined(field(b, 0, 4, 64), field(b, 128, 2, 32), 4), 32);
}

static Expression *level(const Block *b, const float levels[16], Expression *code) {
    return load(graph_constant(b->graph, TYPE_FLOAT, TUPLE(integer(16)), levels), TUPLE(cast(TYPE_INDEX, code)));
}

static const float uneven_levels[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
/* Twice the values of a 4-bit float. */
static const float float_levels[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

static Expression *iq4_nl(const Block *b) {
    return multiply(half_at(b, 0), level(b, uneven_levels, field(b, 2, 4, 16)));
}

static Expression *iq4_xs(const Block *b) {
    Expression *scale = joined(field_at(b, 4, 4, 1, group_of(b, 32)), field_at(b, 2, 2, 1, group_of(b, 32)), 4);
    return multiply(scaled(half_at(b, 0), scale, 32), level(b, uneven_levels, field(b, 8, 4, 16)));
}

/* A byte is a fraction whose digits in base 3 are the codes. The runs are 32, 16 and 4 bytes long. */
static Expression *tq1_0(const Block *b) {
    static const float powers[16] = {1, 3, 9, 27, 81};
    static const int starts[] = {0, 32, 48}, runs[] = {32, 16, 4};
    Expression *place = integer(0), *digit = integer(0);
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        Expression *position = subtract(b->element, times(integer(starts[i]), 5)),
                   *is_earlier = is_below_zero(position);
        place = choose(is_earlier, place, plus(modulo(position, integer(runs[i])), starts[i]));
        digit = choose(is_earlier, digit, floor_divide(position, integer(runs[i])));
    }
    Expression *moved = multiply(byte_at(b, place), cast(TYPE_UINT32, level(b, powers, digit)));
    return scaled(half_at(b, 52), bits_of(multiply(bits_of(moved, integer(0), 8), like(moved, 3)), integer(8), 2), 1);
}

static Expression *tq2_0(const Block *b) { return scaled(half_at(b, 64), field(b, 0, 2, 32), 1); }

/* The scale is two to the power of its byte less 128, and has no NaN. */
static Expression *mxfp4(const Block *b) {
    Expression *code = byte_at(b, integer(0));
    Expression *normal = binary(OP_SHIFT_LEFT, subtract(code, like(code, 1)), like(code, 23));
    Expression *bits = choose(less(code, like(code, 2)), binary(OP_SHIFT_LEFT, like(code, 1 << 21), code), normal);
    return multiply(reinterpret(TYPE_FLOAT, bits), level(b, float_levels, field(b, 1, 4, 16)));
}

/* The scale is half of a float8e4m3fn without a sign. Of that type's two NaNs, one stands for 0 and one for 480. */
static Expression *nvfp4(const Block *b) {
    Expression *code = byte_at(b, group_of(b, 16));
    Expression *scale =
        cast(TYPE_FLOAT, reinterpret(TYPE_FLOAT8E4M3FN, cast(TYPE_UINT8, bits_of(code, integer(0), 7))));
    scale = choose(equal(code, like(code, 0x7f)), like(scale, 0), choose(is_nan(scale), like(scale, 480), scale));
    return multiply(multiply(scale, like(scale, 0.5)), level(b, float_levels, field(b, 4, 4, 8)));
}

static Expression *q1_0(const Block *b) {
    return choose(cast(TYPE_BOOL, field(b, 2, 1, 1)), half_at(b, 0), negative(half_at(b, 0)));
}

static Expression *q2_0(const Block *b) { return scaled(half_at(b, 0), field(b, 2, 2, 1), 1); }

#define FORMAT(name, elements, bytes)                                                                                  \
    { "gguf:" #name, elements, bytes, name }

static const struct {
    const char *name;
    int elements, bytes;
    Expression *(*decode)(const Block *block);
} formats[] = {
    FORMAT(iq4_nl, 32, 18), FORMAT(iq4_xs, 256, 136), FORMAT(mxfp4, 32, 17),  FORMAT(nvfp4, 64, 36),
    FORMAT(q1_0, 128, 18),  FORMAT(q2_0, 64, 18),     FORMAT(q2_k, 256, 84),  FORMAT(q3_k, 256, 110),
    FORMAT(q4_0, 32, 18),   FORMAT(q4_1, 32, 20),     FORMAT(q4_k, 256, 144), FORMAT(q5_0, 32, 22),
    FORMAT(q5_1, 32, 24),   FORMAT(q5_k, 256, 176),   FORMAT(q6_k, 256, 210), FORMAT(q8_0, 32, 34),
    FORMAT(q8_1, 32, 36),   FORMAT(q8_k, 256, 292),   FORMAT(tq1_0, 256, 54), FORMAT(tq2_0, 256, 66),
};

static void build_dequantize_packed(Node *node) {
    const char *names[G_N_ELEMENTS(formats) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        names[i] = formats[i].name;
    int chosen = text_choice("format", required_attribute(node, "format", ATTRIBUTE_TEXT)->texts[0], names);
    Type type = type_attribute(node, "output_dtype", TYPE_FLOAT, REALS);
    Tuple shape = shape_argument(node, "shape", 1);
    if (shape.rank == 0)
        refuse("shape needs at least one extent");
    Expression *elements = integer(formats[chosen].elements);
    Expression *in_a_row = exact_share(node, shape.at[shape.rank - 1], elements, "the last extent");
    Tuple blocks = tuple_with(shape, shape.rank - 1, in_a_row), at = axes_of(shape);
    require_shape(node, input(node, 0), "the input", TUPLE(times(tuple_product(blocks), formats[chosen].bytes)));
    Expression *column = at.at[at.rank - 1];
    Expression *before = flatten_index(tuple_with(at, at.rank - 1, floor_divide(column, elements)), blocks);
    Block block = {node->graph, input(node, 0), times(before, formats[chosen].bytes), modulo(column, elements)};
    set_output(node, 0, graph_map(node->graph, type, shape, formats[chosen].decode(&block)));
}

const Operator block_format_operators[] = {
    {"DequantizePacked", 29, "T", 1 << TYPE_UINT8, build_dequantize_packed},
    {0},
};
