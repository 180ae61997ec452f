/* Readies integer products for the processor. Zero points leave the terms for the epilogue, the data takes the sign
   that the target's instructions want, and on a core that multiplies halves it is widened once rather than at each use.
 */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/pieces.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

enum { USES_WORTH_WIDENING = 24 };

/* A factor: bytes less a zero point that is the same in all terms. */
typedef struct Factor {
    Expression *byte, *zero_point;
} Factor;

static Factor factor_of(Expression *value) {
    Factor factor = {.zero_point = number(TYPE_INT32, 0)};
    while ((value->operation == OP_SUBTRACT || value->operation == OP_ADD) &&
           !(value->operands[1]->axes >> FIRST_REDUCTION_AXIS)) {
        factor.zero_point = (value->operation == OP_ADD ? subtract : add)(factor.zero_point, value->operands[1]);
        value = value->operands[0];
    }
    Expression *byte = value->operation == OP_CAST ? value->operands[0] : value;
    factor.byte = byte->operation == OP_LOAD && (type_is_byte(byte->type) || byte->type == TYPE_INT16) ? byte : NULL;
    return factor;
}

static Expression *gather_constants(Expression *value, void *context) {
    if (value->type != TYPE_INT32 || (value->operation != OP_ADD && value->operation != OP_SUBTRACT) ||
        !is_foldable(value->operands[1]) || is_foldable(value))
        return NULL;
    Expression *first = expression_rewrite(value->operands[0], gather_constants, context), *second = value->operands[1];
    second = value->operation == OP_ADD ? second : unary(OP_NEGATE, second);
    if (first->operation == OP_ADD && is_foldable(first->operands[1]))
        return add(first->operands[0], add(first->operands[1], second));
    return add(first, second);
}

/* Sums wrap, so their constants may be added up beforehand. */
static Expression *gathered(Expression *formula) { return expression_rewrite(formula, gather_constants, NULL); }

static bool may_retype(const Tensor *tensor) {
    return (shows_pieces(tensor) || tensor->kind == TENSOR_COMPUTE) && !tensor->is_result && !tensor->is_constant;
}

static Expression *moved(Type type, Expression *value, int offset) {
    return cast(type, gathered(add(cast(TYPE_INT32, value), number(TYPE_INT32, offset))));
}

static Tensor *moved_copy(Graph *graph, Tensor *tensor, Type type, int offset) {
    Tensor *copy = transposed_copy(graph, tensor, MAX(innermost_axis(tensor), 0));
    copy->type = type;
    copy->is_widened = type == TYPE_INT16;
    copy->body = moved(type, copy->body, offset);
    copy->hash = hash_mix(copy->hash, type);
    return copy;
}

/* Stores the tensor as another type, with an offset, and lets its users take that off again. */
static void retype(Graph *graph, Tensor *tensor, Type type, int offset) {
    Type old = tensor->type;
    tensor->type = type;
    tensor->is_widened = type == TYPE_INT16;
    if (tensor->body)
        tensor->body = moved(type, tensor->body, offset);
    for (int i = 0; i < tensor->operands.count; i++) {
        Tensor *piece = tensor->operands.items[i];
        bool is_alone = piece->type == old && may_retype(piece);
        FOR_EACH (Tensor, user, piece->users)
            is_alone = is_alone && (user == tensor || !CONTAINS(user->operands, piece));
        if (is_alone && type != TYPE_INT16) {
            retype(graph, piece, type, offset);
            continue;
        }
        /* The bytes stay, as the place where a group may end. */
        Tensor *copy = tensor->operands.items[i] = moved_copy(graph, piece, type, offset);
        PUSH(piece->users, copy);
        PUSH(copy->users, tensor);
        if (is_alone && offset)
            retype(graph, piece, TYPE_UINT8, offset);
    }
    FOR_EACH (Tensor, user, tensor->users) {
        ExpressionList loads = tensor_loads(user);
        for (int i = loads.count; i-- > 0;) {
            Expression *access = loads.items[i];
            if (access->tensor != tensor || access->type != old)
                continue;
            /* Its place in a Pad would have the old type. */
            Expression fields = *access;
            fields.type = type;
            fields.depth = 0;
            tensor_replace(user, access, moved(old, expression_intern(fields), -offset));
        }
        Formulas formulas = tensor_formulas(user);
        for (int i = 0; i < formulas.count; i++)
            *formulas.at[i] = gathered(*formulas.at[i]);
    }
}

static bool is_operand(const Tensor *tensor) {
    FOR_EACH (Tensor, user, tensor->users)
        if (is_operand_of(tensor, user))
            return true;
    return false;
}

/* Gives the product its data in that type: by changing the tensor, or else from a copy if that is allowed. */
static void convert_data(Graph *graph, Tensor *product, Expression *byte, Type type, int offset, bool may_copy) {
    Tensor *data = byte->tensor;
    if (may_retype(data) && !is_operand(data) && (type != TYPE_INT16 || data->users.count == 1)) {
        retype(graph, data, type, offset);
    } else if (may_copy) {
        Tensor *copy = moved_copy(graph, data, type, offset);
        PUSH(data->users, copy);
        PUSH(copy->users, product);
        tensor_replace(product, byte, moved(byte->type, load(copy, load_index(byte)), -offset));
    }
}

/* The side of the term that has the weights, or else the columns. */
static int weights_side(const Tensor *product) {
    Expression *const *factors = product->term->operands;
    int along = innermost_axis(product);
    return is_foldable(factors[0]) || is_foldable(factors[1]) ? is_foldable(factors[1])
                                                              : along >= 0 && uses_axis(factors[1], along);
}

static bool has_columns(const Target *target, const Tensor *product) {
    int along = innermost_axis(product);
    return target->variants[0]->dots && along >= 0 &&
           (!uses_axis(product->term->operands[!weights_side(product)], along) || columns_per_element(product) > 1);
}

static void take_out_zero_points(Graph *graph, const Target *target, Tensor *product) {
    int side = weights_side(product);
    Factor data = factor_of(product->term->operands[!side]), weights = factor_of(product->term->operands[side]);
    if (!data.byte || !weights.byte || !type_is_byte(weights.byte->type) || data.byte->tensor->is_constant)
        return;
    Expression *value = cast(TYPE_INT32, data.byte), *weight = product->term->operands[side];
    Expression *correction = number(TYPE_INT32, 0),
               *centre = number(TYPE_INT32, weights.byte->type == TYPE_UINT8 ? 128 : 0);
    tally("rewrite: take zero points out of a product");
    if (has_columns(target, product) && weights.zero_point != centre) {
        Expression *count = cast(TYPE_INT32, tuple_product(product->reduction));
        Expression *sum = subtract(sum_of_factor(graph, product, value), multiply(count, data.zero_point));
        correction = multiply(sum, subtract(weights.zero_point, centre));
        weight = subtract(cast(TYPE_INT32, weights.byte), centre);
    }
    Expression *total = accumulator(TYPE_INT32);
    if (!is_value(data.zero_point, 0))
        total = subtract(total, multiply(sum_of_factor(graph, product, weight), data.zero_point));
    product->body = gathered(expression_replace(product->body, accumulator(TYPE_INT32), subtract(total, correction)));
    product->term = multiply(value, weight);
}

static void choose_data_type(Graph *graph, const Target *target, Tensor *product) {
    const Dots *dots = target->variants[0]->dots;
    Expression *byte = factor_of(product->term->operands[!weights_side(product)]).byte;
    if (!byte || byte->tensor->is_constant || !type_is_byte(byte->type))
        return;
    bool is_reused = typical_steps(product) >= USES_WORTH_WIDENING * typical_count(byte->tensor->shape) &&
                     typical_count(product->shape) >= 2 * (double)columns_per_element(product);
    Type sign = dots ? dots->data : TYPE_UINT8;
    if (has_columns(target, product) && dots->takes_halves)
        convert_data(graph, product, byte, TYPE_INT16, byte->type == TYPE_INT8 ? 128 : 0, is_reused);
    else if (byte->type != sign)
        convert_data(graph, product, byte, sign, sign == TYPE_UINT8 ? 128 : -128, has_columns(target, product));
}

void narrow_products(Graph *graph, const Target *target) {
    TensorList all = graph_tidy(graph), products = {0};
    FOR_EACH (Tensor, tensor, all)
        if (is_contraction_of(tensor, TYPE_INT32))
            PUSH(products, tensor);
    /* All types first, since a change of type moves the zero point for every user. */
    for (int round = 0; round < 2; round++)
        FOR_EACH (Tensor, product, products) {
            graph_work_on(graph, product);
            if (is_contraction(product))
                (round ? take_out_zero_points : choose_data_type)(graph, target, product);
        }
    graph_work_on(graph, NULL);
}
