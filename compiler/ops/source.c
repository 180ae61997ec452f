/* Operators that make a tensor from attributes, shapes or a few scalars. */
#include "ops/formulas.h"
#include "ops/shapes.h"

static void build_constant(Node *node) {
    static const struct {
        const char *name;
        AttributeKind kind;
    } forms[] = {{"value", ATTRIBUTE_TENSOR},        {"value_float", ATTRIBUTE_REAL},
                 {"value_floats", ATTRIBUTE_REALS},  {"value_int", ATTRIBUTE_INTEGER},
                 {"value_ints", ATTRIBUTE_INTEGERS}, {"value_string", ATTRIBUTE_TEXT},
                 {"value_strings", ATTRIBUTE_TEXTS}, {"sparse_value", ATTRIBUTE_TENSOR}};
    if (node->attributes.count != 1)
        refuse("it needs exactly one attribute, but has %d", node->attributes.count);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        const Attribute *value = attribute(node, forms[i].name, forms[i].kind);
        if (!value)
            continue;
        Tuple shape = value->kind >= ATTRIBUTE_REALS ? TUPLE(integer(value->count)) : SCALAR_SHAPE;
        if (value->kind == ATTRIBUTE_TENSOR)
            set_output(node, 0, value->tensor);
        else if (value->kind == ATTRIBUTE_REAL || value->kind == ATTRIBUTE_REALS)
            set_output(node, 0, graph_constant(node->graph, TYPE_FLOAT, shape, value->reals));
        else if (value->kind == ATTRIBUTE_TEXT || value->kind == ATTRIBUTE_TEXTS)
            set_output(node, 0, graph_constant(node->graph, TYPE_STRING, shape, value->texts));
        else
            set_output(node, 0, graph_constant(node->graph, TYPE_INT64, shape, value->integers));
    }
}

static void build_constant_of_shape(Node *node) {
    const Attribute *value = attribute(node, "value", ATTRIBUTE_TENSOR);
    Expression *fill = value ? scalar_of(node, value->tensor, "value") : number(TYPE_FLOAT, 0);
    fix_length_by_rank(node, 0, 0, 1);
    Tuple shape = shape_argument(node, "shape", 0);
    set_output(node, 0, graph_map(node->graph, value ? value->tensor->type : TYPE_FLOAT, shape, fill));
}

static int clamped_axis(int64_t value, int rank) { return (int)CLAMP(value < 0 ? value + rank : value, 0, rank); }

static void build_shape(Node *node) {
    Tuple shape = input(node, 0)->shape;
    int start = clamped_axis(integer_attribute(node, "start", 0), shape.rank);
    int end = clamped_axis(integer_attribute(node, "end", shape.rank), shape.rank);
    shape = tuple_slice(shape, start, MAX(start, end));
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = cast(TYPE_INT64, shape.at[i]);
    set_output(node, 0, graph_vector(node->graph, TYPE_INT64, shape.rank, shape.at));
}

static void build_size(Node *node) {
    set_output(node, 0, graph_map(node->graph, TYPE_INT64, SCALAR_SHAPE, tuple_product(input(node, 0)->shape)));
}

/* The difference of two such values cannot overflow. */
static bool is_moderate(const Expression *e) {
    bool is_size = e->operation == OP_CAST && e->operands[0]->type == TYPE_INDEX;
    return is_size || (e->minimum > INT64_MIN / 2 && e->maximum < INT64_MAX / 2);
}

static Expression *unsigned_distance(Expression *a, Expression *b) {
    return subtract(cast(TYPE_UINT64, maximum(a, b)), cast(TYPE_UINT64, minimum(a, b)));
}

static Expression *long_range_length(Expression *start, Expression *limit, Expression *delta) {
    Expression *distance = unsigned_distance(start, limit), *one = like(distance, 1);
    Expression *steps = divide(subtract(distance, one), unsigned_distance(delta, like(delta, 0)));
    Expression *falls = is_below_zero(delta);
    Expression *has_any = either(both(falls, less(limit, start)), both(opposite(falls), less(start, limit)));
    return choose(has_any, add(minimum(steps, like(steps, MAXIMUM_EXTENT)), one), like(steps, 0));
}

static Expression *range_length(Expression *start, Expression *limit, Expression *delta) {
    if (type_is_real(start->type))
        return unary(OP_CEIL, divide(cast(TYPE_DOUBLE, subtract(limit, start)), cast(TYPE_DOUBLE, delta)));
    if (!(is_moderate(start) && is_moderate(limit)) && !(is_value(start, 0) && is_value(delta, 1)))
        return long_range_length(start, limit, delta);
    Expression *distance = subtract(cast(TYPE_INT64, limit), cast(TYPE_INT64, start));
    return is_value(delta, 1) ? distance : negative(floor_divide(negative(distance), cast(TYPE_INT64, delta)));
}

static void build_range(Node *node) {
    Type stash = type_attribute(node, "stash_type", TYPE_FLOAT, REALS), type = computed_type(node->type);
    if (type != node->type)
        type = computed_type(stash);
    Expression *start = cast(type, scalar_of(node, input(node, 0), "start"));
    Expression *limit = cast(type, scalar_of(node, input(node, 1), "limit"));
    Expression *delta = cast(type, scalar_of(node, input(node, 2), "delta"));
    graph_require(node->graph, opposite(equal(delta, like(delta, 0))), STATUS_SHAPE, "delta is 0");
    Tuple shape = TUPLE(checked_extent(node, rectified(index_from(range_length(start, limit, delta))), NULL));
    output_map(node, shape, add(start, multiply(cast(start->type, axes_of(shape).at[0]), delta)));
}

static void build_eye_like(Node *node) {
    Tensor *x = input(node, 0);
    require_rank(x, "the input", 2, 2);
    Type type = type_attribute(node, "dtype", x->type, NUMBERS | BOOLS);
    Expression *diagonal = index_from(constant(TYPE_INT64, (Scalar){.integer = integer_attribute(node, "k", 0)}));
    Tuple at = axes_of(x->shape);
    set_output(node, 0, graph_map(node->graph, type, x->shape, equal(subtract(at.at[1], at.at[0]), diagonal)));
}

const Operator source_operators[] = {
    {"Constant", 1, "", 0, build_constant},
    {"ConstantOfShape", 9, "i", 0, build_constant_of_shape},
    {"EyeLike", 9, "T", ALL_TYPES, build_eye_like},
    {"Range", 11, "TTT", REALS | INDICES | 1 << TYPE_INT16, build_range},
    {"Shape", 1, "T", ALL_TYPES, build_shape},
    {"Size", 1, "T", ALL_TYPES, build_size},
    {0},
};
