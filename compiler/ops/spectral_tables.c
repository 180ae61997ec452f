/* The tables of signal processing: windows, and the filters of the mel scale. */
#include "ops/formulas.h"
#include "ops/shapes.h"
#include "ops/computed_table.h"

static void output_table(Node *node, Tuple shape, Expression *value) {
    set_output(node, 0,
               computed_table(node, type_attribute(node, "output_datatype", TYPE_FLOAT, NUMBERS), shape, value));
}

static Expression *whole_input(Node *node, int position, const char *name) {
    return index_from(scalar_of(node, input(node, position), name));
}

/* A sum of cosines with alternating signs. */
static void output_window(Node *node, double mean, double first, double second) {
    Tuple shape = TUPLE(checked_extent(node, whole_input(node, 0, "size"), NULL));
    Type real = table_precision(type_attribute(node, "output_datatype", TYPE_FLOAT, NUMBERS), shape);
    Expression *period = cast(real, plus(shape.at[0], integer_attribute(node, "periodic", 1) ? 0 : -1));
    Expression *angle = divide(multiply(cast(real, axes_of(shape).at[0]), number(real, 2 * G_PI)), period);
    Expression *sum = multiply(unary(OP_COS, angle), number(real, -first));
    if (second != 0)
        sum = add(sum, multiply(unary(OP_COS, add(angle, angle)), number(real, second)));
    output_table(node, shape, add(sum, number(real, mean)));
}

static void build_blackman_window(Node *node) { output_window(node, 0.42, 0.5, 0.08); }
static void build_hann_window(Node *node) { output_window(node, 0.5, 0.5, 0); }

static void build_hamming_window(Node *node) {
    if (node->opset < 29)
        output_window(node, 25.0 / 46, 21.0 / 46, 0);
    else
        output_window(node, real_attribute(node, "alpha", 0.54), real_attribute(node, "beta", 0.46), 0);
}

/* The bins at which the triangles start, peak and end. They are evenly spaced in log(1 + hertz / 700). Floats
   would round some into the next bin. */
static Tensor *mel_corners(Node *node, Type type, Expression *bands, Expression *length) {
    Expression *knee = number(TYPE_DOUBLE, 700), *edges[2];
    for (int i = 0; i < 2; i++)
        edges[i] = unary(OP_LOG1P, divide(cast(TYPE_DOUBLE, scalar_of(node, input(node, 3 + i), "an edge")), knee));
    Expression *rate = whole_input(node, 2, "sample_rate");
    require_at_most(node, integer(1), rate, "sample_rate must be positive");
    Tuple shape = TUPLE(plus(bands, 2));
    Expression *step = divide(subtract(edges[1], edges[0]), cast(TYPE_DOUBLE, shape.at[0]));
    Expression *mel = add(multiply(cast(TYPE_DOUBLE, axes_of(shape).at[0]), step), edges[0]);
    Expression *cycles = multiply(cast(TYPE_DOUBLE, plus(length, 1)), multiply(unary(OP_EXPM1, mel), knee));
    return computed_table(node, type, shape, unary(OP_FLOOR, divide(cycles, cast(TYPE_DOUBLE, rate))));
}

static void build_mel_weights(Node *node) {
    Expression *bands = checked_extent(node, whole_input(node, 0, "num_mel_bins"), NULL);
    Expression *length = whole_input(node, 1, "dft_length");
    require_at_most(node, integer(0), length, "dft_length is negative");
    Tuple shape = TUPLE(checked_extent(node, plus(floor_divide(length, integer(2)), 1), NULL), bands),
          at = axes_of(shape);
    Type real = table_precision(type_attribute(node, "output_datatype", TYPE_FLOAT, NUMBERS), shape);
    Tensor *corners = mel_corners(node, real, bands, length);
    Expression *bin = cast(real, at.at[0]), *peak = load(corners, TUPLE(plus(at.at[1], 1)));
    Expression *foot = choose(less(bin, peak), load(corners, TUPLE(at.at[1])), load(corners, TUPLE(plus(at.at[1], 2))));
    Expression *height =
        choose(equal(foot, peak), like(bin, 0), rectified(divide(subtract(bin, foot), subtract(peak, foot))));
    output_table(node, shape, choose(equal(bin, peak), like(bin, 1), height));
}

const Operator spectral_table_operators[] = {
    {"BlackmanWindow", 17, "T", INDICES, build_blackman_window},
    {"HammingWindow", 17, "T", INDICES, build_hamming_window},
    {"HannWindow", 17, "T", INDICES, build_hann_window},
    {"MelWeightMatrix", 17, "TTTrr", INDICES, build_mel_weights},
    {0},
};
