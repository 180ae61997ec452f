/* Requantization has one meaning, and a quick way to it wherever the scales are known to allow one. */
#include "base/tally.h"
#include "ir/evaluate.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

#include <float.h>
#include <math.h>

typedef struct Lowering {
    Graph *graph;
    const Target *target;
    Tensor *tensor;
} Lowering;

static Expression *lower(Expression *value, void *context);

static Expression *int32(int64_t value) { return whole_constant(TYPE_INT32, value); }

/* No value of an int32 formula is farther from 0. */
static double reach_in(const Lowering *lowering, Expression *value) {
    visit_formula();
    const Tensor *tensor = lowering->tensor;
    double reach = fmax(-(double)value->minimum, (double)value->maximum);
    if (value->operation == OP_ACCUMULATOR && tensor->combine == OP_ADD)
        return fmin(reach, (double)tuple_product(tensor->reduction)->maximum * reach_in(lowering, tensor->term));
    Tensor *table = is_foldable(value) && !(value->axes >> FIRST_REDUCTION_AXIS)
                        ? tabulated(lowering->graph, tensor->shape, value)
                        : NULL;
    if (table) {
        reach = 0;
        for (int64_t i = tensor_count(table); i-- > 0;)
            reach = fmax(reach, fabs((double)scalar_read(TYPE_INT32, tensor_data(table), i).integer));
    } else if (value->operation == OP_ADD) {
        reach = fmin(reach, reach_in(lowering, value->operands[0]) + reach_in(lowering, value->operands[1]));
    }
    return reach;
}

/* Where the sum may be near overflow, its fraction is rounded apart. */
static Expression *shifted_to_even(Expression *sum, int shift, double reach) {
    Expression *whole = binary(OP_SHIFT_SIGNED, sum, int32(shift)),
               *rest = binary(OP_AND, sum, int32((1 << shift) - 1));
    bool has_room = reach + ldexp(1, shift - 1) <= INT32_MAX;
    rest = add(add(has_room ? sum : rest, int32((1 << (shift - 1)) - 1)), binary(OP_AND, whole, int32(1)));
    return add(binary(OP_SHIFT_SIGNED, rest, int32(shift)), has_room ? int32(0) : whole);
}

/* The high half of a product, and a shift that rounds halves up. That is exact if no sum within the reach makes a tie
   within the limit. Scales of a quarter and more first enlarge the sum. */
static Expression *by_high_half(const Lowering *lowering, Expression *sum, Tensor *scales, double reach, double limit) {
    const float *values = tensor_data(scales);
    int64_t count = tensor_count(scales);
    int32_t *multipliers = NEW_ARRAY(int32_t, count);
    uint8_t *shifts = NEW_ARRAY(uint8_t, count);
    int raised = 0, exponent;
    for (int64_t i = 0; i < count; i++)
        raised = MAX(raised, ilogbf(values[i]) + 3);
    if (ldexp(reach, raised) > 0x1p31 - (raised > 0))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        multipliers[i] = (int32_t)ldexpf(frexpf(values[i], &exponent), 31);
        shifts[i] = (uint8_t)MIN(raised - exponent - 1, 31);
        double first_tie = (double)(multipliers[i] >> __builtin_ctz((unsigned)multipliers[i])) / 2;
        if (first_tie <= limit && first_tie <= reach * values[i])
            return NULL;
    }
    tally("rewrite: requantize by a high half");
    Tuple at = axes_of(lowering->tensor->shape);
    Expression *multiplier = load(graph_constant(lowering->graph, TYPE_INT32, scales->shape, multipliers), at);
    Expression *shift = load(graph_constant(lowering->graph, TYPE_UINT8, scales->shape, shifts), at);
    Expression *high = binary(OP_MULTIPLY_HIGH, multiply(sum, int32(INT64_C(1) << raised)), multiplier);
    return binary(OP_SHIFT_ROUNDING, high, cast(TYPE_INT32, shift));
}

/* Results beyond the limit are cut off afterwards. Returns NULL if there is no quick way. */
static Expression *quickly(const Lowering *lowering, Expression *value, double limit) {
    Expression *scale = value->operands[1];
    Tensor *scales = is_foldable(scale) && !(scale->axes >> FIRST_REDUCTION_AXIS)
                         ? tabulated(lowering->graph, lowering->tensor->shape, scale)
                         : NULL;
    if (!scales)
        return NULL;
    double least = INFINITY, most = 0;
    for (int64_t i = tensor_count(scales); i-- > 0;) {
        float each = ((const float *)tensor_data(scales))[i];
        if (!(each >= FLT_MIN && each < 0x1p20f))
            return NULL;
        least = fmin(least, each);
        most = fmax(most, each);
    }
    double reach = reach_in(lowering, value->operands[0]);
    Expression *sum = expression_rewrite(value->operands[0], lower, (void *)lowering);
    bool has_vector_floats = lowering->target->variants[0]->lanes > 1 && !lowering->target->core;
    if (has_vector_floats && reach * most < 0x1p22 && (reach <= 0x1p24 || least * 0x1p24 > limit + 1)) {
        tally("rewrite: requantize through floats");
        return binary(OP_REQUANTIZE_NEAR, sum, scale);
    }
    if (least == most && most == exp2(ilogb(most)) && most < 1 && most >= 0x1p-30)
        return shifted_to_even(sum, -ilogb(most), reach);
    return by_high_half(lowering, sum, scales, reach, limit);
}

static bool limits(const Expression *value) {
    return (value->operation == OP_MINIMUM || value->operation == OP_MAXIMUM) && is_constant(value->operands[1]);
}

/* A quick result is far from overflow, so its zero point can be added before it is cut off. Processors saturate to the
   ends of a byte in one step. */
static Expression *lower(Expression *value, void *context) {
    if (value->type != TYPE_INT32)
        return NULL;
    bool adds = value->operation == OP_ADD && is_constant(value->operands[1]) &&
                llabs(value->operands[1]->maximum) <= UINT16_MAX;
    Expression *limited = adds ? value->operands[0] : value, *inner = limited,
               *offset = adds ? value->operands[1] : int32(0);
    while (limits(inner))
        inner = inner->operands[0];
    double limit = fmax(-(double)limited->minimum, (double)limited->maximum);
    Expression *result = inner->operation == OP_REQUANTIZE ? quickly(context, inner, limit) : NULL;
    if (!result || limit > 0x1p29)
        return result ? expression_replace(value, inner, result) : NULL;
    return clamp(add(result, offset), int32(value->minimum), int32(value->maximum));
}

void lower_requantization(Graph *graph, const Target *target) {
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all) {
        if (tensor->is_constant || tensor->kind != TENSOR_COMPUTE)
            continue;
        graph_work_on(graph, tensor);
        tensor->body = expression_rewrite(tensor->body, lower, &(Lowering){graph, target, tensor});
    }
    graph_work_on(graph, NULL);
}
