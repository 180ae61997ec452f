/* Vectors of integers. Each lane has 32 bits, whatever the type, and holds the value itself. */
#include "emit/printer.h"
#include "ir/bounds.h"
#include "ir/tensor.h"
#include "ir/walk.h"

static const char *call(Printer *printer, const char *name, Tuple operands) {
    return call_primitive(printer, name, TYPE_INT32, operands);
}

static const char *shifted(Printer *printer, const char *name, const char *value, int64_t count) {
    return arena_format("%s_int_%s(%s, %d)", printer->variant->name, name, value, (int)count);
}

/* An index that grows evenly from lane to lane. */
static const char *spell_counting(Printer *printer, Expression *index) {
    ExpressionList lanes = {0};
    expression_collect(index, OP_LANE, &lanes);
    Expression *step = lanes.count == 1 ? stride_along(index, lanes.items[0]) : NULL;
    if (!step)
        return NULL;
    const char *first = vector_text(printer, cast(TYPE_INT32, expression_replace(index, lanes.items[0], integer(0))));
    return arena_format("%s_int_counting(%s, %s)", printer->variant->name, first,
                        vector_text(printer, cast(TYPE_INT32, step)));
}

/* No float holds the largest int32, so that one is put in afterwards. */
static const char *spell_truncation(Printer *printer, Expression *real, double low, double high) {
    double held = MIN(high, 0x1p31 - 128);
    Expression *inside = clamp(real, number(TYPE_FLOAT, low), number(TYPE_FLOAT, held));
    const char *text = call(printer, "truncated", TUPLE(choose(equal(real, real), inside, number(TYPE_FLOAT, 0))));
    if (held == high)
        return text;
    const char *overflows = vector_text(printer, less(number(TYPE_FLOAT, held), real));
    return arena_format("%s_int_select(%s, %s, %s)", printer->variant->name, overflows,
                        vector_text(printer, number(TYPE_INT32, high)), text);
}

static const char *spell_cast(Printer *printer, Expression *e) {
    Expression *operand = e->operands[0];
    const TypeInfo *info = &type_info[e->type];
    if (operand->type == TYPE_BOOL)
        return vector_text(printer, choose(operand, number(e->type, 1), number(e->type, 0)));
    if (operand->type == TYPE_FLOAT && e->type != TYPE_UINT32)
        return spell_truncation(printer, operand, (double)info->minimum, (double)info->maximum);
    if (operand->type == TYPE_INDEX && e->type == TYPE_INT32)
        return spell_counting(printer, operand);
    if (!fits_lanes(operand->type))
        return NULL;
    const char *text = vector_text(printer, operand);
    if (info->size == 4 || (operand->minimum >= info->minimum && operand->maximum <= info->maximum))
        return text;
    int spare = 32 - 8 * info->size;
    return shifted(printer, info->minimum ? "shift_signed" : "shift_right", shifted(printer, "shift_left", text, spare),
                   spare);
}

/* The data of a dot, in every lane. */
static const char *word_text(Printer *printer, Expression *data) {
    Expression *key = cast(TYPE_UINT64, data);
    const char *name = printer->variant->name, *text = g_hash_table_lookup(printer->values[1], key);
    if (text)
        return text;
    text = data->operation == OP_READ ? arena_format("%s_word(%s)", name, address_text(printer, data, false))
                                      : vector_text(printer, data);
    if (!printer->variant->dots->is_centred)
        return text;
    return name_under_key(printer, key, type_spelling(printer, TYPE_INT32, true),
                          arena_format("%s_centred(%s)", name, text));
}

/* Each lane has a word of weights, and all share one of data. */
static const char *spell_dot(Printer *printer, Expression *total, Expression *dot) {
    ExpressionList lanes = {0};
    expression_collect(dot->operands[1], OP_LANE, &lanes);
    Expression *in_use = lanes.items[0]->operands[0],
               *weights = expression_replace(dot->operands[1], lanes.items[0], integer(0));
    Expression *shared = dot->operands[0];
    const char *before = vector_text(printer, total);
    bool is_centred = printer->variant->dots->is_centred;
    const char *in_lane = is_centred ? lane_text(printer, shared) : NULL;
    const char *data = in_lane ? in_lane : word_text(printer, shared);
    const char *name = printer->variant->name, *words = address_text(printer, weights, false);
    bool is_whole = is_value(in_use, printer->variant->lanes) || printer->unit->program->target->goal == GOAL_SPEED;
    words = is_whole ? arena_format("%s_words(%s)", name, words)
                     : arena_format("%s_int_load_part((const void *)%s, %s)", name, words, atom_text(printer, in_use));
    return arena_format("%s_dot_%s(%s, %s, %s)", name,
                        in_lane      ? "lane"
                        : is_centred ? "centred"
                                     : "uint8",
                        before, data, words);
}

/* A sum that puts neighbouring bytes above those that the lanes have so far. NULL for any other. */
static const char *spell_stacking(Printer *printer, Expression *below, Expression *above) {
    if (above->operation != OP_MULTIPLY || above->operands[0]->operation != OP_CAST || !is_constant(above->operands[1]))
        return NULL;
    Expression *read = above->operands[0]->operands[0], *whole = lane(integer(printer->variant->lanes));
    int64_t unit = above->operands[1]->maximum;
    if (read->operation != OP_READ || read->type != TYPE_UINT8 || (unit != 1 << 8 && unit != 1 << 16) ||
        below->minimum < 0 || below->maximum >= unit || subtract(read->operands[0], whole)->uses & USES_VECTOR)
        return NULL;
    const char *word = vector_text(printer, below),
               *address = address_text(printer, expression_replace(read, whole, integer(0)), false);
    return arena_format("%s_stacked(%s, %s, %d)", printer->variant->name, word, address, unit == 1 << 8 ? 1 : 2);
}

/* One factor is a half, and the other has nothing in its upper half. */
static bool multiplies_halves(const Printer *printer, const Expression *e) {
    return printer->variant->dots && e->operation == OP_MULTIPLY && e->type == TYPE_INT32 &&
           e->operands[0]->minimum >= 0 && e->operands[0]->maximum <= INT16_MAX &&
           e->operands[1]->minimum >= INT16_MIN && e->operands[1]->maximum <= INT16_MAX;
}

const char *spell_integer_vector(Printer *printer, Expression *e) {
    const char *name = operation_info[e->operation].name;
    Expression *first = e->operands[0], *second = e->operands[e->count > 1];
    bool is_wide = type_info[e->type].size == 4;
    switch (e->operation) {
    case OP_CAST:
        return spell_cast(printer, e);
    case OP_REINTERPRET:
        return first->type == TYPE_FLOAT ? call(printer, "bits", TUPLE(first)) : spell_cast(printer, e);
    case OP_ADD: {
        const char *stacked = e->type == TYPE_INT32 ? spell_stacking(printer, first, second) : NULL;
        if (stacked)
            return stacked;
        return second->operation == OP_DOT ? spell_dot(printer, first, second)
               : multiplies_halves(printer, first)
                   ? call(printer, "multiply_add_halves", TUPLE(first->operands[0], first->operands[1], second))
               : is_wide ? call(printer, name, load_index(e))
                         : NULL;
    }
    case OP_REQUANTIZE_NEAR:
    case OP_MULTIPLY_HIGH:
    case OP_SHIFT_ROUNDING:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
        return is_wide ? call(printer, name, load_index(e)) : NULL;
    case OP_MINIMUM:
    case OP_MAXIMUM:
        return has_signed_lanes(first) && has_signed_lanes(second) ? call(printer, name, load_index(e)) : NULL;
    case OP_SELECT:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
        return call(printer, name, load_index(e));
    case OP_SHIFT_SIGNED:
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
        return is_constant(second) && second->maximum < 32 && (is_wide || e->operation == OP_SHIFT_RIGHT)
                   ? shifted(printer, name, vector_text(printer, first), second->maximum)
                   : NULL;
    default:
        return NULL;
    }
}
