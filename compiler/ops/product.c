/* Matrix products. */
#include "ops/product.h"

#include "ops/formulas.h"
#include "ops/quantization.h"
#include "ops/views.h"

Tensor *swap_last_axes(Node *node, Tensor *tensor) {
    int last = tensor->shape.rank - 1;
    if (last < 1)
        return tensor;
    AxisSet before_last = 1U << (last - 1);
    Tuple shape = tuple_join(tuple_pick(tensor->shape, ~before_last), TUPLE(tensor->shape.at[last - 1]));
    Tuple at = axes_of(shape);
    Tuple index = tuple_join(tuple_pick(at, ~before_last), TUPLE(at.at[last - 1]));
    return graph_map(node->graph, tensor->type, shape, load(tensor, index));
}

static Tuple batch_of(const Tensor *tensor) { return tuple_slice(tensor->shape, 0, MAX(tensor->shape.rank - 2, 0)); }

/* A product's result, and the position in each factor that its terms read. */
typedef struct Product {
    Tuple shape, depth;
    Tuple left, right;
} Product;

static Product product_of(Node *node, const Tensor *left, const Tensor *right) {
    require_rank(left, "the first factor", 1, MAXIMUM_RANK);
    require_rank(right, "the second factor", 1, MAXIMUM_RANK);
    Tuple left_batch = batch_of(left), right_batch = batch_of(right);
    Tuple rows = tuple_slice(left->shape, left_batch.rank, left->shape.rank - 1);
    Tuple columns = tuple_slice(right->shape, right_batch.rank + 1, right->shape.rank);
    Tuple depth = TUPLE(same_extent(node, left->shape.at[left->shape.rank - 1], right->shape.at[right_batch.rank],
                                    "the inner extents"));
    Tuple batch = broadcast_shapes(node, left_batch, right_batch), shape = tuple_join(batch, tuple_join(rows, columns));

    Tuple at = axes_of(shape), k = reduction_axes_of(depth);
    Tuple row = tuple_slice(at, batch.rank, batch.rank + rows.rank);
    Tuple column = tuple_slice(at, batch.rank + rows.rank, at.rank);
    return (Product){shape, depth, tuple_join(broadcast_index(left_batch, batch, at), tuple_join(row, k)),
                     tuple_join(broadcast_index(right_batch, batch, at), tuple_join(k, column))};
}

static Tensor *sum_of_products(Node *node, const Product *product, Expression *left, Expression *right) {
    return graph_reduce(node->graph, left->type, product->shape, OP_ADD, product->depth, multiply(left, right));
}

Tensor *matrix_product(Node *node, Tensor *left, Tensor *right) {
    Product product = product_of(node, left, right);
    return sum_of_products(node, &product, load(left, product.left), load(right, product.right));
}

Tensor *squared_distances(Node *node, Tensor *left, Tensor *right) {
    right = swap_last_axes(node, right);
    Product product = product_of(node, left, right);
    Expression *difference = subtract(load(left, product.left), load(right, product.right));
    return sum_of_products(node, &product, difference, difference);
}

/* A term's view of a quantized factor. */
typedef struct Side {
    QuantizedFactor factor;
    Tuple index;
    int summed; /* the axis */
} Side;

static Expression *parameter_at(Node *node, const Side *side, Tensor *parameter, const char *name) {
    if (tensor_count(parameter) == 1)
        return scalar_of(node, parameter, name);
    Tuple shape = tuple_with(side->factor.values->shape, side->summed, integer(1));
    if (parameter->shape.rank == 1 && shape.rank > 1 && side->summed == shape.rank - 1)
        parameter = insert_axes(node, parameter, 1U << 1);
    require_broadcast(node, parameter->shape, shape);
    return load(parameter, broadcast_index(parameter->shape, shape, tuple_with(side->index, side->summed, integer(0))));
}

static Expression *centred_value(Node *node, const Side *side, Type type) {
    Tensor *zero_point = side->factor.zero_point;
    require_zero_point_type(zero_point, side->factor.values);
    Expression *value = cast(type, load(side->factor.values, side->index));
    return zero_point ? subtract(value, cast(type, parameter_at(node, side, zero_point, "a zero point"))) : value;
}

static Expression *scale_of(Node *node, const Side *side) {
    Tensor *scale = side->factor.scale, *zero_point = side->factor.zero_point;
    Expression *value = scale ? cast(TYPE_FLOAT, parameter_at(node, side, scale, "a scale")) : number(TYPE_FLOAT, 1);
    if (scale && zero_point && tensor_count(zero_point) == 1 && !type_is_real(zero_point->type))
        note_quantization(side->factor.values, value, tensor_element(zero_point, 0));
    return value;
}

QuantizedProduct quantized_product(Node *node, QuantizedFactor left, QuantizedFactor right) {
    Product product = product_of(node, left.values, right.values);
    Side first = {left, product.left, product.left.rank - 1},
         second = {right, product.right, batch_of(right.values).rank};
    Type type = type_is_real(left.values->type) || type_is_real(right.values->type) ? TYPE_FLOAT : TYPE_INT32;
    Expression *left_value = centred_value(node, &first, type), *right_value = centred_value(node, &second, type);
    Expression *left_scale = scale_of(node, &first), *right_scale = scale_of(node, &second);
    return (QuantizedProduct){sum_of_products(node, &product, left_value, right_value),
                              multiply(left_scale, right_scale)};
}

static void build_integer_matmul(Node *node) {
    Tensor **factors = node->inputs.items;
    QuantizedFactor left = {factors[0], NULL, input(node, 2)}, right = {factors[1], NULL, input(node, 3)};
    set_output(node, 0, quantized_product(node, left, right).sums);
}

static void build_quantized_matmul(Node *node) {
    enum {
        A,
        A_SCALE,
        A_ZERO,
        B,
        B_SCALE,
        B_ZERO,
        Y_SCALE,
        Y_ZERO,
        EIGHT_BIT_REALS = (1 << TYPE_FLOAT8E8M0) - (1 << TYPE_FLOAT8E4M3FN)
    };
    Type type = input(node, Y_ZERO)->type;
    if ((1U << input(node, A)->type | 1U << input(node, B)->type | 1U << type) & ~(unsigned)(BYTES | EIGHT_BIT_REALS))
        refuse("the factors and the result must be integers or floats of 8 bits");
    QuantizedFactor left = {input(node, A), input(node, A_SCALE), input(node, A_ZERO)};
    QuantizedFactor right = {input(node, B), input(node, B_SCALE), input(node, B_ZERO)};
    QuantizedProduct product = quantized_product(node, left, right);
    Expression *y_scale = cast(TYPE_FLOAT, scalar_of(node, input(node, Y_SCALE), "the result's scale"));
    Expression *zero = scalar_of(node, input(node, Y_ZERO), "the result's zero point");
    Expression *sum = own_element(product.sums), *scale = divide(product.scale, y_scale), *value;
    Expression *steps = multiply(cast(TYPE_FLOAT, sum), scale);
    if (type_is_real(type)) {
        value = clamp(add(steps, zero), like(zero, -type_largest(type)), like(zero, type_largest(type)));
    } else {
        steps = type_is_real(sum->type) ? unary(OP_ROUND, steps) : binary(OP_REQUANTIZE, sum, scale);
        value = saturated(type, steps, cast(steps->type, zero));
    }
    Tensor *result = graph_map(node->graph, type, product.sums->shape, value);
    if (!type_is_real(type))
        note_quantization(result, y_scale, zero);
    set_output(node, 0, result);
}

static void build_matmul(Node *node) {
    Tensor *product = matrix_product(node, input(node, 0), input(node, 1));
    output_map(node, product->shape, own_element(product));
}

static Expression *scaled(Expression *value, double factor, bool is_needed) {
    return is_needed ? multiply(as_real(value), like(as_real(value), factor)) : value;
}

static void build_gemm(Node *node) {
    Tensor *left = input(node, 0), *right = input(node, 1), *addend = input(node, 2);
    ignore_attribute(node, "broadcast");
    require_rank(left, "the first factor", node->opset < 29 ? 2 : 1, node->opset < 29 ? 2 : MAXIMUM_RANK);
    require_rank(right, "the second factor", 2, 2);
    left = flag_attribute(node, "transA") ? swap_last_axes(node, left) : left;
    right = flag_attribute(node, "transB") ? swap_last_axes(node, right) : right;
    Tensor *product = matrix_product(node, left, right);

    double alpha = real_attribute(node, "alpha", 1), beta = real_attribute(node, "beta", 1);
    bool is_scaled = alpha != 1 || beta != 1;
    Expression *value = scaled(own_element(product), alpha, is_scaled);
    if (addend && beta != 0) {
        require_broadcast(node, addend->shape, product->shape);
        value = add(value, scaled(broadcast_element(addend, product->shape), beta, is_scaled));
    }
    output_map(node, product->shape, value);
}

const Operator product_operators[] = {
    {"Gemm", 1, "TT|T", NUMBERS, build_gemm},
    {"MatMul", 1, "TT", NUMBERS, build_matmul},
    {"MatMulInteger", 10, "qq|qq", 0, build_integer_matmul},
    {"QLinearMatMul", 10, "aTaaTaTa", REALS, build_quantized_matmul},
    {0},
};
