/* The operators of ai.onnx.ml that rescale, repair and arrange numeric features. */
#include "ops/classical.h"
#include "ops/formulas.h"
#include "ops/rows.h"
#include "ops/views.h"

#include <math.h>

/* The item that belongs to the input's element at axes_of(its shape). One item serves every feature. */
static Expression *for_feature(Node *node, Tensor *list, const char *name) {
    Tuple shape = input(node, 0)->shape;
    if (tensor_count(list) == 1)
        return tensor_element(list, 0);
    require_rank(input(node, 0), "the input", 1, MAXIMUM_RANK);
    require_shape(node, list, name, TUPLE(shape.at[shape.rank - 1]));
    return load(list, TUPLE(axes_of(shape).at[shape.rank - 1]));
}

/* Trees compare the result with thresholds, so each step rounds as in ONNX Runtime. */
static void build_scaler(Node *node) {
    Tensor *x = input(node, 0), *offset = listed(node, "offset", TYPE_FLOAT),
           *scale = listed(node, "scale", TYPE_FLOAT);
    Expression *value = cast(x->type == TYPE_DOUBLE ? TYPE_DOUBLE : TYPE_FLOAT, own_element(x));
    if (offset)
        value = subtract(value, cast(value->type, for_feature(node, offset, "offset")));
    if (scale)
        value = multiply(value, cast(value->type, for_feature(node, scale, "scale")));
    set_output(node, 0, graph_map(node->graph, TYPE_FLOAT, x->shape, value));
}

static void build_normalizer(Node *node) {
    enum { NORM_MAX, NORM_L1, NORM_L2 };
    int norm = choice_attribute(node, "norm", CHOICES("MAX", "L1", "L2"));
    require_rank(input(node, 0), "the input", 1, 2);
    Tensor *x = in_type(node, TYPE_FLOAT, input(node, 0));
    Rows rows = rows_of(node, x->shape, 1U << (x->shape.rank - 1), true);
    Expression *term = load(x, rows.index);
    Expression *size = own_element(
        norm == NORM_MAX ? rows_reduce(&rows, OP_MAXIMUM, term)
                         : rows_reduce(&rows, OP_ADD, norm == NORM_L1 ? unary(OP_ABSOLUTE, term) : square(term)));
    Expression *divisor =
        choose(equal(size, like(size, 0)), like(size, 1), norm == NORM_L2 ? unary(OP_SQUARE_ROOT, size) : size);
    set_output(node, 0, step_map(node, x->shape, divide(own_element(x), per_row(&rows, divisor))));
}

static void build_imputer(Node *node) {
    Tensor *x = input(node, 0);
    Tensor *reals = listed(node, "imputed_value_floats", TYPE_FLOAT);
    Tensor *integers = listed(node, "imputed_value_int64s", TYPE_INT64);
    double real = real_attribute(node, "replaced_value_float", 0);
    Expression *whole = constant(TYPE_INT64, (Scalar){.integer = integer_attribute(node, "replaced_value_int64", 0)});
    bool is_real = type_is_real(x->type);
    const char *name = is_real ? "imputed_value_floats" : "imputed_value_int64s";
    if (is_real ? !reals || integers : !integers || reals)
        refuse("for an input of %s it needs %s, and no other imputed values", type_info[x->type].name, name);
    Expression *value = own_element(x);
    Expression *is_missing = !is_real      ? equal(cast(TYPE_INT64, value), whole)
                             : isnan(real) ? is_nan(value)
                                           : equal(value, like(value, real));
    if (is_real)
        announce_constant(node, x, ANY_COLUMN, real);
    Expression *imputed = cast(x->type, for_feature(node, is_real ? reals : integers, name));
    output_map(node, x->shape, choose(is_missing, imputed, value));
}

static Expression *binarized(Node *node, Expression *const *x) {
    Expression *value = as_real(x[0]);
    return choose(less(like(value, real_attribute(node, "threshold", 0)), value), like(x[0], 1), like(x[0], 0));
}

/* Each input is cut, or filled up with zeros, to its stated width. */
static void build_feature_vectorizer(Node *node) {
    Graph *graph = node->graph;
    const Attribute *widths = required_attribute(node, "inputdimensions", ATTRIBUTE_INTEGERS);
    if (widths->count != node->inputs.count)
        refuse("inputdimensions has %d values for %d inputs", widths->count, node->inputs.count);
    TensorList pieces = {0};
    Expression *rows = NULL, *zero = integer(0);
    FOR_EACH (Tensor, x, node->inputs) {
        bool has_rows = x->shape.rank > 1;
        Expression *own_rows = has_rows ? x->shape.at[0] : integer(1);
        rows = rows ? same_extent(node, rows, own_rows, "the numbers of rows") : own_rows;
        Expression *given = tuple_product(tuple_slice(x->shape, has_rows, x->shape.rank));
        Expression *width = integer(checked_size("an item of inputdimensions", widths->integers[pieces.count], 0));
        Tensor *flat = graph_reshape(graph, in_type(node, TYPE_FLOAT, x), TUPLE(own_rows, given));
        Tensor *cut = box_of(node, flat, TUPLE(zero, zero), TUPLE(rows, minimum(given, width)));
        PUSH(pieces, graph_pad(graph, cut, TUPLE(zero, zero), TUPLE(zero, subtract(width, cut->shape.at[1])), zero));
    }
    set_output(node, 0, graph_concat(graph, pieces, 1));
}

static void build_array_feature_extractor(Node *node) {
    Tensor *x = input(node, 0), *indices = input(node, 1);
    require_rank(x, "the data", 1, MAXIMUM_RANK);
    x = x->shape.rank == 1 ? insert_axes(node, x, 1) : x;
    indices = flattened(node->graph, indices);
    set_output(node, 0, output_of(with_integer(delegate(node, "Gather", TENSORS(x, indices)), "axis", -1)));
}

const Operator feature_operators[] = {
    {"ArrayFeatureExtractor", 1, "Ti", FEATURES | STRINGS, build_array_feature_extractor, CLASSICAL},
    {"Binarizer", 1, "T", FEATURES, build_elementwise, binarized, CLASSICAL},
    {"FeatureVectorizer", 1, "n*", 0, build_feature_vectorizer, CLASSICAL},
    {"Imputer", 1, "T", FEATURES, build_imputer, CLASSICAL},
    {"Normalizer", 1, "T", FEATURES, build_normalizer, CLASSICAL},
    {"Scaler", 1, "T", FEATURES, build_scaler, CLASSICAL},
    {0},
};
