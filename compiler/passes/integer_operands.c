/* Writes a real formula out down to the integers that it reads, through margins and interpolations. */
#include "ir/evaluate.h"
#include "ir/pieces.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/keep_integers.h"

#include <math.h>

/* Enlarging by a power of two needs few bits for its weights. Any other ratio gets about as many as a float has. */
static const double coarse_steps = 0x1p8, fine_steps = 0x1p20;

typedef struct Reader {
    Graph *graph;
    const Tensor *tensor; /* whose formula it is */
} Reader;

static Expression *read_integers(Expression *value, void *context);

static Tensor *real_pad(const Expression *value) {
    Tensor *pad = value->operation == OP_LOAD ? value->tensor : NULL;
    return pad && pad->kind == TENSOR_PAD && shows_pieces(pad) && pad->type == TYPE_FLOAT && !pad->is_constant &&
                   is_constant(pad->body)
               ? pad
               : NULL;
}

/* Pads the integers in place of the reals. An infinite margin becomes the end of their range. */
static Expression *padded(Reader *reader, Expression *access) {
    Tensor *pad = access->tensor, *piece = pad->operands.items[0];
    Expression *real = integer_operands(reader->graph, piece, load(piece, axes_of(piece->shape))), *whole, *factor;
    int64_t fill;
    bool is_rising = find_scaled(real, &whole, &factor) && is_constant(factor) && factor->value.real > 0;
    Expression *steps = is_rising ? steps_of(whole, &fill) : NULL;
    if (!steps || steps->tensor->is_constant)
        return access;
    fill = is_value(pad->body, 0) ? fill : pad->body->value.real < 0 ? steps->minimum : steps->maximum;
    if (fill < steps->minimum || fill > steps->maximum)
        return access;
    Tensor *stored = graph_map(reader->graph, steps->type, piece->shape, steps);
    stored = graph_pad(reader->graph, stored, pad->target, margins_after(pad), whole_constant(steps->type, fill));
    return expression_replace(real, steps, load(stored, load_index(access)));
}

static bool passes_over(Operation combine, const Tensor *pad) {
    return pad && pad->body->value.real == (combine == OP_MAXIMUM ? -INFINITY : INFINITY);
}

/* Whether a window from one position to another is too wide to lie within the margins. */
static bool spans_margins(const Tensor *pad, Tuple first, Tuple last) {
    for (int i = 0; i < pad->shape.rank; i++)
        if (maximum(pad->target.at[i], margins_after(pad).at[i])->maximum > subtract(last.at[i], first.at[i])->minimum)
            return false;
    return true;
}

static bool reduces_padded_window(const Tensor *tensor, Expression *term) {
    if (!passes_over(tensor->combine, real_pad(term)))
        return false;
    Tuple end = tensor->reduction, start = tuple_filled(end.rank, 0), first = load_index(term), last = first;
    for (int i = 0; i < end.rank; i++)
        end.at[i] = plus(end.at[i], -1);
    for (int i = 0; i < first.rank; i++) {
        first.at[i] = expression_at(first.at[i], SCALAR_SHAPE, start);
        last.at[i] = expression_at(last.at[i], SCALAR_SHAPE, end);
    }
    return spans_margins(term->tensor, first, last);
}

static Expression *pad_window(Expression *value, void *context) {
    return real_pad(value) ? padded(context, value) : NULL;
}

static bool have_equal_ranges(Expression *first, Expression *second) {
    Expression *wholes[2], *factors[2];
    return find_scaled(first, &wholes[0], &factors[0]) && find_scaled(second, &wholes[1], &factors[1]) &&
           factors[0] == factors[1] && wholes[0]->minimum == wholes[1]->minimum &&
           wholes[0]->maximum == wholes[1]->maximum;
}

/* A short window is a chain of comparisons. Taps that never meet a margin read the piece itself. */
static bool is_padded_window(Reader *reader, Expression *chain) {
    Expression *first = NULL, *last = NULL, *inside = NULL;
    for (Expression *rest = chain; rest;) {
        bool goes_on = rest->operation == chain->operation;
        Expression *tap = goes_on ? rest->operands[1] : rest;
        rest = goes_on ? rest->operands[0] : NULL;
        if (have_equal_ranges(tap, inside ? inside : tap)) {
            inside = tap;
            continue;
        }
        if (!passes_over(chain->operation, real_pad(tap)) || (last && tap->tensor != last->tensor))
            return false;
        first = tap;
        last = last ? last : tap;
    }
    return last && (inside ? have_equal_ranges(inside, padded(reader, last))
                           : spans_margins(last->tensor, load_index(first), load_index(last)));
}

/* The weights of a chain of taps, in all, where they vary along one axis. NULL for any other sum. */
static Expression *total_weight(Expression *chain, ExpressionList *taps) {
    bool goes_on = chain->operation == OP_ADD;
    Expression *tap = goes_on ? chain->operands[1] : chain;
    if (tap->operation != OP_MULTIPLY || !is_foldable(tap->operands[1]))
        return NULL;
    PUSH(*taps, tap);
    Expression *rest = goes_on ? total_weight(chain->operands[0], taps) : number(TYPE_DOUBLE, 0);
    Expression *total = rest ? add(rest, cast(TYPE_DOUBLE, tap->operands[1])) : NULL;
    return total && __builtin_popcount(total->axes) <= 1 && !(total->axes >> FIRST_REDUCTION_AXIS) ? total : NULL;
}

/* The weights become integers too. As factors, those of all axes would be multiplied out into tables as large as the
   image. */
static Expression *interpolated(Reader *reader, Expression *chain) {
    Rounder rounder = {reader->graph, reader->tensor->shape};
    ExpressionList taps = {0};
    Expression *total = total_weight(chain, &taps), *one = number(TYPE_DOUBLE, coarse_steps), *sum = NULL;
    if (!total || !total->axes || largest(rounder, subtract(total, number(TYPE_DOUBLE, 1))) > 1e-5)
        return NULL;
    FOR_EACH (Expression, tap, taps)
        if (largest(rounder, fraction_of(multiply(cast(TYPE_DOUBLE, tap->operands[1]), one))) > 0)
            one = number(TYPE_DOUBLE, fine_steps);
    FOR_EACH (Expression, tap, taps) {
        Expression *whole, *factor, *weight = unary(OP_ROUND, multiply(cast(TYPE_DOUBLE, tap->operands[1]), one));
        if (!find_scaled(expression_rewrite(tap->operands[0], read_integers, reader), &whole, &factor) ||
            largest(rounder, weight) > INT32_MAX ||
            !(whole = exactly(OP_MULTIPLY, whole, stored_as(rounder, TYPE_INT32, weight))))
            return NULL;
        Expression *term = multiply(cast(TYPE_DOUBLE, whole), divide(factor, one));
        sum = sum ? add(sum, term) : term;
    }
    return cast(chain->type, sum);
}

static Expression *read_integers(Expression *value, void *context) {
    if (!(value->uses & USES_DATA))
        return value;
    if (value->operation == OP_LOAD)
        return real_pad(value) && is_value(value->tensor->body, 0) ? padded(context, value) : value;
    if (!type_is_real(value->type))
        return NULL;
    if ((value->operation == OP_MAXIMUM || value->operation == OP_MINIMUM) && is_padded_window(context, value))
        return expression_rewrite(value, pad_window, context);
    return value->operation == OP_ADD ? interpolated(context, value) : NULL;
}

static Expression *look_up_position(Expression *value, void *context) {
    const Reader *reader = context;
    if (value->type != TYPE_INDEX || !is_foldable(value) || __builtin_popcount(value->axes) != 1 ||
        value->axes >> FIRST_REDUCTION_AXIS)
        return NULL;
    ExpressionList parts = expression_parts(value);
    FOR_EACH (Expression, part, parts)
        if (type_is_real(part->type)) {
            Tensor *table = tabulated(reader->graph, reader->tensor->shape, value);
            return table ? load(table, axes_of(reader->tensor->shape)) : value;
        }
    return value;
}

Expression *with_integer_positions(Graph *graph, const Tensor *tensor, Expression *formula) {
    return expression_rewrite(formula, look_up_position, &(Reader){graph, tensor});
}

Expression *integer_operands(Graph *graph, const Tensor *tensor, Expression *formula) {
    Reader reader = {graph, tensor};
    bool is_extreme = formula == tensor->term && tensor->combine != OP_ADD;
    formula = with_integer_positions(graph, tensor, written_out(formula));
    return is_extreme && reduces_padded_window(tensor, formula) ? padded(&reader, formula)
                                                                : expression_rewrite(formula, read_integers, &reader);
}
