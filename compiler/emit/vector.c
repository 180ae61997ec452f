/* Vector operations, as calls of the primitives in runtime/. Whatever has no primitive is computed lane by lane, so
   any formula can be put in a vector loop. */
#include "emit/printer.h"
#include "ir/tensor.h"
#include "ir/walk.h"

/* A longer position is computed in a loop, rather than written out for each lane. */
enum { DEEPEST_GATHER = 9 };

static const char *primitive(Printer *printer, const char *name, Type type) {
    printer->uses_vectors = true;
    return arena_format("%s_%s%s", printer->variant->name, fits_lanes(type) ? "int_" : "", name);
}

/* Narrow types have primitives of their own, which widen or narrow. Returns NULL for a type that has none. */
static const char *memory_primitive(Printer *printer, const char *name, Type type, bool is_part) {
    name = arena_format("%s%s", name, is_part ? "_part" : "");
    if (type_is_short_float(type))
        return primitive(printer, arena_format("short_%s", name), TYPE_FLOAT);
    if (type_is_byte(type) || type == TYPE_BOOL)
        return primitive(printer, arena_format("%sint8_%s", type == TYPE_INT8 ? "" : "u", name), TYPE_FLOAT);
    return type == TYPE_FLOAT || type == TYPE_INT32 ? primitive(printer, name, type) : NULL;
}

/* The two floats of 16 bits share their primitives, whose last argument tells them apart. */
static const char *format_argument(Type type) {
    return type == TYPE_FLOAT16 ? ", false" : type == TYPE_BFLOAT16 ? ", true" : "";
}

/* The lane with the fewest in use is the one that limits the formula. */
static ExpressionList lanes_in(ExpressionList formulas, Expression **in_use) {
    ExpressionList lanes = {0};
    FOR_EACH (Expression, formula, formulas)
        expression_collect(formula, OP_LANE, &lanes);
    *in_use = lanes.items[0]->operands[0];
    FOR_EACH (Expression, other, lanes)
        *in_use = minimum(*in_use, other->operands[0]);
    return lanes;
}

/* A whole vector's worth of elements on the stack. Its number only spreads the hashes. */
static Expression *new_lanes(Printer *printer, Type type) {
    Buffer *lanes = arena_copy(&(Buffer){BUFFER_STACK, type, .number = -1 - (int)g_hash_table_size(printer->variables)},
                               sizeof(Buffer));
    const char *name = fresh_name(printer, "lanes");
    g_hash_table_insert(printer->variables, lanes, (gpointer)name);
    print_line(printer, "%s %s[%d] = {0};", type_info[type].spelling, name, printer->variant->lanes);
    return read_buffer(lanes, lane(integer(printer->variant->lanes)));
}

static void print_lane_by_lane(Printer *printer, Expression *target, Expression *value) {
    ExpressionList variables = {0};
    expression_collect(value, OP_VARIABLE, &variables);
    FOR_EACH (Expression, variable, variables)
        if (variable->uses & USES_VECTOR) {
            Expression *saved = new_lanes(printer, fits_lanes(variable->type) ? TYPE_INT32 : TYPE_FLOAT);
            print_vector_store(printer, saved, variable);
            value = expression_replace(value, variable, cast(variable->type, saved));
        }
    Expression *in_use;
    ExpressionList lanes = lanes_in((ExpressionList){(Expression *[]){target, value}, 2}, &in_use), counters = {0};
    Block block = {0}, *loop = &block;
    Expression *counter = block_loop(&loop, in_use);
    for (int i = 0; i < lanes.count; i++)
        PUSH(counters, counter);
    target = expression_replace_all(target, lanes.count, lanes.items, counters.items);
    block_assign(loop, STATEMENT_ASSIGN, target,
                 expression_replace_all(value, lanes.count, lanes.items, counters.items));
    print_block(printer, block);
}

static const char *spell_lane_by_lane(Printer *printer, Expression *value) {
    Type type = fits_lanes(value->type) ? TYPE_INT32 : TYPE_FLOAT;
    Expression *all = new_lanes(printer, type);
    print_lane_by_lane(printer, all, cast(type, value));
    return spell_vector(printer, value->type == TYPE_BOOL ? less(number(type, 0), all) : all);
}

/* A read of neighbouring elements. */
typedef struct Run {
    Expression *first; /* NULL if the elements are not neighbours */
    Expression *count; /* NULL if it is a whole vector */
} Run;

static Run run_of(const Printer *printer, Expression *read, bool is_written) {
    Expression *position = read->operands[0], *in_use;
    int lanes = printer->variant->lanes;
    position = subtract(position, lanes_in((ExpressionList){&position, 1}, &in_use).items[0]);
    if (position->uses & USES_VECTOR)
        return (Run){0};
    /* Panels of weights are padded, so reading on is harmless and spares the inner loop a mask. */
    bool may_read_on = !is_written && read->buffer->kind == BUFFER_WEIGHTS && position->minimum >= 0 &&
                       position->maximum <= read->buffer->count->minimum - lanes;
    return (Run){read_buffer(read->buffer, position), is_value(in_use, lanes) || may_read_on ? NULL : in_use};
}

/* The address, and the count if it is not a whole vector. */
static const char *run_text(Printer *printer, Run run, bool is_written) {
    const char *text = address_text(printer, run.first, is_written);
    if (run.first->type == TYPE_BOOL)
        text = arena_format("(%suint8_t *)%s", is_written ? "" : "const ", text);
    return run.count ? arena_format("%s, %s", text, atom_text(printer, run.count)) : text;
}

static const char *spell_look_up(Printer *printer, Expression *read) {
    Expression *place = read->operands[0], *offset = place->operation == OP_ADD ? place->operands[1] : integer(0);
    place = add(cast(TYPE_INT32, subtract(place, offset)->operands[0]), cast(TYPE_INT32, offset));
    const char *places = vector_text(printer, place);
    return arena_format("%s(%s, %s)", memory_primitive(printer, "look_up", read->type, false),
                        buffer_pointer(printer, read->buffer, false), places);
}

static const char *spell_read(Printer *printer, Expression *read) {
    if (is_byte_look_up(read))
        return is_value(read->buffer->count, UINT8_MAX + 1) ? spell_look_up(printer, read) : NULL;
    Run run = run_of(printer, read, false);
    Expression *in_use;
    ExpressionList lanes = lanes_in((ExpressionList){&read, 1}, &in_use);
    if (!run.first && read->type == TYPE_FLOAT && read->operands[0]->depth <= DEEPEST_GATHER)
        return spell_gather(printer, read, lanes, in_use);
    const char *name = run.first ? memory_primitive(printer, "load", read->type, run.count) : NULL;
    if (!name)
        return NULL;
    const char *text = arena_format("%s(%s%s)", name, run_text(printer, run, false), format_argument(read->type));
    if (read->type != TYPE_BOOL)
        return text;
    return arena_format("%s(%s, %s)", primitive(printer, "less", TYPE_INT32),
                        vector_text(printer, number(TYPE_INT32, 0)), text);
}

void print_vector_store(Printer *printer, Expression *target, Expression *value) {
    Run run = run_of(printer, target, true);
    const char *name = run.first ? memory_primitive(printer, "store", target->type, run.count) : NULL;
    /* A float of 16 bits that is only moved must keep its bits, even those of a signalling NaN. */
    if (!name || (type_is_short_float(target->type) && value->operation != OP_CAST)) {
        print_lane_by_lane(printer, target, value);
        return;
    }
    Expression *limited = value->operation == OP_CAST ? value->operands[0] : value;
    if (!run.count && target->type == TYPE_UINT8 && limited->type == TYPE_INT32 && limited->operation == OP_MINIMUM &&
        limited->minimum >= 0 && is_value(limited->operands[1], UINT8_MAX)) {
        name = arena_format("%s_saturated", name);
        value = limited->operands[0];
    }
    if (target->type == TYPE_BOOL)
        value = cast(TYPE_UINT8, value);
    const char *text = vector_text(printer, type_is_short_float(target->type) ? limited : value);
    print_line(printer, "%s(%s, %s%s);", name, run_text(printer, run, true), text, format_argument(target->type));
}

const char *call_primitive(Printer *printer, const char *name, Type type, Tuple operands) {
    const char *texts[MAXIMUM_RANK + 1] = {0};
    for (int i = 0; i < operands.rank; i++)
        texts[i] = vector_text(printer, operands.at[i]);
    g_autofree char *arguments = g_strjoinv(", ", (char **)texts);
    return arena_format("%s(%s)", primitive(printer, name, type), arguments);
}

static const char *call(Printer *printer, const char *name, const Expression *e) {
    return call_primitive(printer, name, e->type, load_index(e));
}

static const char *spell_across(Printer *printer, Expression *e) {
    Expression *lanes = e->operands[0];
    if (e->value.integer == OP_ADD && lanes->operation == OP_CAST && lanes->operands[0]->type == TYPE_BOOL)
        return call_primitive(printer, "count", TYPE_BOOL, load_index(lanes));
    const char *total = fresh_name(printer, "total"), *swap = primitive(printer, "swap", e->type);
    print_line(printer, "%s %s = %s;", type_spelling(printer, e->type, true), total,
               vector_text(printer, e->operands[0]));
    for (int distance = printer->variant->lanes / 2; distance > 0; distance /= 2)
        print_line(printer, "%s = %s(%s, %s(%s, %d));", total,
                   primitive(printer, operation_info[e->value.integer].name, e->type), total, swap, total, distance);
    return arena_format("(%s)%s(%s)", type_info[e->type].spelling, primitive(printer, "first", e->type), total);
}

static const char *spell_multiply_add(Printer *printer, Expression *e) {
    for (int side = 0; side < 2; side++) {
        const char *shared = lane_text(printer, e->operands[side]);
        if (shared) {
            const char *other = vector_text(printer, e->operands[!side]);
            return arena_format("%s(%s, %s, %s)", primitive(printer, "multiply_add_lane", e->type), shared, other,
                                vector_text(printer, e->operands[2]));
        }
    }
    return call(printer, "multiply_add", e);
}

static bool is_logistic_divisor(const Expression *e) {
    return e->operation == OP_ADD && e->type == TYPE_FLOAT && is_value(e->operands[1], 1) &&
           e->operands[0]->operation == OP_EXP && e->operands[0]->operands[0]->operation == OP_NEGATE;
}

static const char *spell_cast(Printer *printer, Expression *e) {
    Expression *operand = e->operands[0];
    if (operand->type == TYPE_BOOL)
        return spell_vector(printer, choose(operand, number(e->type, 1), number(e->type, 0)));
    if (e->type == TYPE_BOOL && (operand->type == TYPE_FLOAT || has_signed_lanes(operand)))
        return vector_text(printer, opposite(equal(operand, number(operand->type, 0))));
    if (type_is_short_float(operand->type))
        return vector_text(printer, operand);
    if (type_is_short_float(e->type))
        return arena_format("%s(%s%s)", primitive(printer, "short_rounded", e->type), vector_text(printer, operand),
                            format_argument(e->type));
    return e->type == TYPE_FLOAT && has_signed_lanes(operand) ? call(printer, "of_int", e) : NULL;
}

static bool is_small_index(const Expression *e) {
    return e->type == TYPE_INDEX && !(e->uses & (USES_MEMORY | USES_DIVISION)) && e->minimum >= INT32_MIN &&
           e->maximum <= INT32_MAX;
}

static const char *spell_comparison(Printer *printer, Expression *e) {
    Expression *first = e->operands[0], *second = e->operands[1];
    if (e->operation == OP_LESS && first->operation == OP_LANE && !(second->uses & USES_VECTOR)) {
        Expression *count = clamp(second, integer(0), integer(printer->variant->lanes));
        return arena_format("%s(%s)", primitive(printer, "first_lanes", TYPE_BOOL), atom_text(printer, count));
    }
    if (e->operation == OP_EQUAL && is_small_index(first) && is_small_index(second))
        return call_primitive(printer, "equal", TYPE_INT32, TUPLE(cast(TYPE_INT32, first), cast(TYPE_INT32, second)));
    bool are_integers = has_signed_lanes(first) && has_signed_lanes(second);
    if (are_integers && e->operation == OP_LESS_EQUAL)
        return vector_text(printer, opposite(less(second, first)));
    if (first->type == TYPE_BOOL && e->operation == OP_EQUAL)
        return vector_text(printer, opposite(binary(OP_XOR, first, second)));
    const char *name = operation_info[e->operation].name;
    return are_integers || first->type == TYPE_FLOAT ? call_primitive(printer, name, first->type, load_index(e)) : NULL;
}

static const char *spell_with_primitive(Printer *printer, Expression *e) {
    Expression *first = e->operands[0];
    if (is_logistic_divisor(e))
        return call(printer, "logistic_divisor", first->operands[0]);
    const char *name = operation_info[e->operation].name;
    if (e->operation == OP_ACROSS || e->operation == OP_READ)
        return (e->operation == OP_READ ? spell_read : spell_across)(printer, e);
    if (fits_lanes(e->type))
        return spell_integer_vector(printer, e);
    switch (e->operation) {
    case OP_CAST:
        return spell_cast(printer, e);
    case OP_WEAVE:
        return spell_weave(printer, e);
    case OP_REINTERPRET:
        return e->type == TYPE_FLOAT ? call(printer, "of_bits", e) : NULL;
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
        return e->type == TYPE_BOOL ? NULL : call(printer, name, e);
    case OP_MINIMUM:
    case OP_MAXIMUM:
        if (is_constant(e->operands[1]))
            name = e->operation == OP_MINIMUM ? "at_most" : "at_least";
        return e->type == TYPE_FLOAT ? call(printer, name, e) : NULL;
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_EQUAL:
        return spell_comparison(printer, e);
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_NOT:
        return e->type == TYPE_BOOL ? call(printer, name, e) : NULL;
    case OP_MULTIPLY_ADD:
        return e->type == TYPE_FLOAT ? spell_multiply_add(printer, e) : NULL;
    case OP_SELECT:
        if (e->type == TYPE_BOOL)
            return vector_text(printer, either(both(first, e->operands[1]), both(opposite(first), e->operands[2])));
        return e->type == TYPE_FLOAT || type_is_short_float(e->type) ? call(printer, name, e) : NULL;
    case OP_DIVIDE:
    case OP_NEGATE:
    case OP_ABSOLUTE:
        return e->type == TYPE_FLOAT ? call(printer, name, e) : NULL;
    default:
        return e->type == TYPE_FLOAT && e->operation >= OP_POWER ? call(printer, name, e) : NULL;
    }
}

const char *spell_vector(Printer *printer, Expression *value) {
    const char *text = spell_with_primitive(printer, value);
    return text ? text : spell_lane_by_lane(printer, value);
}

const char *spell_splat(Printer *printer, Expression *value) {
    if (value->type == TYPE_BOOL)
        return arena_format("%s(%s ? %d : 0)", primitive(printer, "first_lanes", TYPE_BOOL),
                            operand_text(printer, value), printer->variant->lanes);
    const char *text = value_text(printer, type_is_short_float(value->type) ? cast(TYPE_FLOAT, value) : value);
    return arena_format(value->type == TYPE_UINT32 ? "%s((int32_t)(%s))" : "%s(%s)",
                        primitive(printer, "splat", value->type), text);
}
