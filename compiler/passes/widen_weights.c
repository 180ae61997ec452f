/* Weights that the model dequantizes stay bytes, or parts of bytes, and are widened where they are read. Up to here
   they have been constants like any other, which nothing has evaluated yet. */
#include "base/tally.h"
#include "ir/evaluate.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

/* The weight is (code - zero) * inner * outer, in floats. Only `inner` changes along the sum. */
typedef struct Narrow {
    Expression *code, *zero, *inner, *outer;
} Narrow;

static bool is_narrow(Type type) { return !type_is_real(type) && type != TYPE_BOOL && type_info[type].size == 1; }

static Expression *code_behind(Expression *value) {
    while (value->operation == OP_CAST && (value->type == TYPE_FLOAT || value->type == TYPE_INT32))
        value = value->operands[0];
    return value->operation == OP_LOAD && value->tensor->is_constant && is_narrow(value->type) ? value : NULL;
}

static bool is_unfolded(const Expression *value) {
    return value->operation == OP_LOAD && value->tensor->is_constant && is_map(value->tensor);
}

static bool find_narrow(Expression *value, Narrow *narrow) {
    if (is_unfolded(value))
        return find_narrow(unfolded_element(value), narrow);
    for (int side = 0; side < 2 && value->operation == OP_MULTIPLY; side++)
        if (find_narrow(value->operands[side], narrow)) {
            Expression *factor = value->operands[!side];
            Expression **place = factor->axes >> FIRST_REDUCTION_AXIS ? &narrow->inner : &narrow->outer;
            *place = multiply(*place, factor);
            return true;
        }
    if (value->operation == OP_CAST && value->operands[0]->type == TYPE_INT32)
        value = value->operands[0];
    bool has_zero = value->operation == OP_SUBTRACT;
    *narrow = (Narrow){code_behind(has_zero ? value->operands[0] : value),
                       has_zero ? cast(TYPE_FLOAT, value->operands[1]) : number(TYPE_FLOAT, 0), number(TYPE_FLOAT, 1),
                       number(TYPE_FLOAT, 1)};
    return narrow->code != NULL;
}

/* A product of 16-bit floats does without rounding each weight, since it rounds its result as coarsely. */
static bool find_factor(Expression *factor, Narrow *narrow) {
    if (factor->operation == OP_CAST && type_info[factor->operands[0]->type].size == 2 &&
        is_unfolded(factor->operands[0])) {
        Expression *rounded = unfolded_element(factor->operands[0]);
        factor = rounded->operation == OP_CAST ? rounded->operands[0] : factor;
    }
    return factor->type == TYPE_FLOAT && is_foldable(factor) && find_narrow(factor, narrow);
}

static Narrow narrow_of(Expression *factor) {
    Narrow narrow;
    bool is_found = find_factor(factor, &narrow);
    g_assert(is_found);
    return narrow;
}

bool is_narrow_weight(Expression *factor) { return find_factor(factor, &(Narrow){0}); }

/* The bytes of a tensor of this shape. `code` is of a narrow type, and its first reduction axis is the place in a
   byte. Codes are stored less their least value, so that none has a sign. */
static Tensor *packed_codes(Graph *graph, Tuple shape, Expression *code) {
    const TypeInfo *info = &type_info[code->type];
    Tuple places = TUPLE(integer(8 / info->packed_bits));
    Expression *shift = cast(TYPE_UINT32, times(reduction_axes_of(places).at[0], info->packed_bits));
    code = cast(TYPE_UINT32, subtract(cast(TYPE_INT32, code), whole_constant(TYPE_INT32, info->minimum)));
    Tensor *bytes = graph_reduce(graph, TYPE_UINT8, shape, OP_ADD, places, binary(OP_SHIFT_LEFT, code, shift));
    return graph_constant(graph, TYPE_UINT8, shape, tensor_data(bytes));
}

static Expression *stored_code(Expression *byte, int bits, Expression *place) {
    Expression *shifted = binary(OP_SHIFT_RIGHT, cast(TYPE_UINT32, byte), cast(TYPE_UINT32, times(place, bits)));
    return choose(equal(place, integer(8 / bits - 1)), shifted,
                  both(shifted, whole_constant(TYPE_UINT32, (1 << bits) - 1)));
}

/* Rows that the data picks are read in place. */
static Expression *widen_rows(Expression *value, void *context) {
    Graph *graph = context;
    if (value->operation != OP_LOAD || !value->tensor->is_constant || !(value->uses & USES_DATA))
        return value->uses & USES_WEIGHTS ? NULL : value;
    Tensor *table = value->tensor;
    if (type_is_real(table->type) && is_narrow_weight(load(table, axes_of(table->shape))))
        return expression_rewrite(unfolded_element(value), widen_rows, graph);
    const TypeInfo *info = &type_info[table->type];
    if (!is_narrow(table->type) || !info->packed_bits)
        return NULL;
    tally("rewrite: pack narrow rows");
    Expression *per_byte = integer(8 / info->packed_bits), *count = tuple_product(table->shape);
    Tuple shape = TUPLE(ceiling_divide(count, per_byte));
    Expression *source = add(multiply(axes_of(shape).at[0], per_byte), reduction_axes_of(TUPLE(per_byte)).at[0]);
    Expression *code = load(table, unflatten_index(minimum(source, plus(count, -1)), table->shape));
    Tensor *bytes = packed_codes(graph, shape, cast(table->type, code));
    Expression *at = flatten_index(load_index(value), table->shape);
    code = stored_code(load(bytes, TUPLE(floor_divide(at, per_byte))), info->packed_bits, modulo(at, per_byte));
    return cast(table->type, add(cast(TYPE_INT32, code), whole_constant(TYPE_INT32, info->minimum)));
}

/* A block gets a loop of its own, so that its scale is read once. */
static void split_blocks(Tensor *product, Expression *scale) {
    Tuple axes = reduction_axes_of(product->reduction);
    ExpressionList divisions = {0};
    expression_collect(scale, OP_FLOOR_DIVIDE, &divisions);
    FOR_EACH (Expression, division, divisions) {
        int split = pointer_position(axes.at, axes.rank, division->operands[0]);
        if (split < 0)
            continue;
        int64_t length = division->operands[1]->maximum;
        while (length > 1 && product->reduction.at[split]->maximum % length)
            length = length % 2 ? 1 : length / 2;
        if (length > 1)
            split_reduction(product, split, integer(length));
        return;
    }
}

/* The codes of one byte meet the same column, so the last axis becomes the place in a byte. */
static bool split_bytes(Tensor *product, const Expression *code) {
    int bits = type_info[code->type].packed_bits, along = innermost_axis(product);
    for (int i = product->reduction.rank; bits && along >= 0 && uses_axis(code, along) && i-- > 0;)
        if (uses_axis(code, FIRST_REDUCTION_AXIS + i) && product->reduction.at[i]->maximum % (8 / bits) == 0) {
            split_reduction(product, i, integer(8 / bits));
            return true;
        }
    return false;
}

static Expression *packed_code(Graph *graph, const Tensor *product, Expression *code) {
    Expression *place = reduction_axes_of(product->reduction).at[product->reduction.rank - 1];
    Tuple index = axes_among(product, code->axes & ~place->axes), shape = extents_of(index);
    Tuple from = tuple_join(index, TUPLE(place));
    Tuple to = tuple_join(axes_of(shape), reduction_axes_of(TUPLE(place->operands[0])));
    Tensor *bytes = packed_codes(graph, shape, expression_replace_all(code, from.rank, from.at, to.at));
    return stored_code(load(bytes, index), type_info[code->type].packed_bits, place);
}

typedef struct Columns {
    Graph *graph;
    int axis;
} Columns;

static Type byte_type(Type type) { return !is_narrow(type) ? type : type_info[type].minimum ? TYPE_INT8 : TYPE_UINT8; }

/* Stores a constant in a form that vectors can read even where it gets no panels: columns last, and whole bytes. */
static Expression *by_columns(Expression *value, void *context) {
    const Columns *columns = context;
    Expression *access = value->operation == OP_CAST ? value->operands[0] : value;
    if (access->operation != OP_LOAD)
        return NULL;
    Tensor *source = access->tensor;
    Tuple index = load_index(access), shape = source->shape;
    int last = index.rank - 1, moved = last;
    for (int i = 0; i < index.rank && columns->axis >= 0; i++)
        moved = uses_axis(index.at[i], columns->axis) ? i : moved;
    index = tuple_with(tuple_with(index, moved, index.at[last]), last, index.at[moved]);
    shape = tuple_with(tuple_with(shape, moved, shape.at[last]), last, shape.at[moved]);
    Tuple places = axes_of(shape);
    places = tuple_with(tuple_with(places, moved, places.at[last]), last, places.at[moved]);
    Type type = byte_type(source->type);
    const void *data = tensor_data(graph_map(columns->graph, type, shape, load(source, places)));
    return cast(value->type, load(graph_constant(columns->graph, type, shape, data), index));
}

static Expression *as_float(Columns *columns, Expression *value) {
    return expression_rewrite(cast(TYPE_FLOAT, value), by_columns, columns);
}

static void widen_in_product(Graph *graph, Tensor *product, int side) {
    Narrow narrow;
    if (!find_factor(product->term->operands[side], &narrow) || !tuple_is_constant(product->reduction) ||
        product->shape.rank + product->reduction.rank + 2 >= MAXIMUM_RANK)
        return;
    for (int i = 0; i < product->shape.rank; i++)
        if (uses_axis(narrow.code, i) && !is_constant(product->shape.at[i]))
            return;
    tally("rewrite: widen weights in the kernel");
    split_blocks(product, narrow.inner);
    narrow = narrow_of(product->term->operands[side]);
    bool is_packed = split_bytes(product, narrow.code);
    narrow = narrow_of(product->term->operands[side]);

    Columns columns = {graph, innermost_axis(product)};
    Expression *zero = as_float(&columns, narrow.zero), *steps;
    if (is_packed) {
        steps = cast(TYPE_FLOAT, packed_code(graph, product, narrow.code));
        zero = subtract(zero, number(TYPE_FLOAT, (double)type_info[narrow.code->type].minimum));
    } else {
        steps = as_float(&columns, narrow.code);
    }
    Expression *weight = multiply(subtract(steps, zero), as_float(&columns, narrow.inner));
    Expression *sum = accumulator(TYPE_FLOAT);
    product->term = multiply(product->term->operands[!side], weight);
    product->body = expression_replace(product->body, sum, multiply(sum, narrow.outer));
}

void widen_weights(Graph *graph, const Target *target G_GNUC_UNUSED) {
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all) {
        if (tensor->is_constant || tensor->kind != TENSOR_COMPUTE)
            continue;
        if (is_contraction_of(tensor, TYPE_FLOAT) && !tensor->shortcut)
            widen_in_product(graph, tensor, is_foldable(tensor->term->operands[1]));
        Formulas formulas = tensor_formulas(tensor);
        for (int i = 0; i < formulas.count; i++)
            *formulas.at[i] = expression_rewrite(*formulas.at[i], widen_rows, graph);
    }
}

/* The product with a power of two is exact, so the one rounding that is left is the model's own. */
void fuse_zero_point(Tensor *product) {
    Expression *weight = is_contraction(product) ? product->term->operands[1] : NULL;
    if (!weight || weight->operation != OP_MULTIPLY || weight->type != TYPE_FLOAT || !is_foldable(weight))
        return;
    Expression *steps = weight->operands[0], *scale = weight->operands[1];
    Expression *zero = steps->operation == OP_SUBTRACT ? steps->operands[1] : NULL;
    if (zero && (is_value(zero, 2) || is_value(zero, 8) || is_value(zero, 128)))
        product->term = multiply(product->term->operands[0],
                                 multiply_add(steps->operands[0], scale, multiply(scale, unary(OP_NEGATE, zero))));
}
