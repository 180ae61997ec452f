/* Interning, and what is known of a node from its operands: its range, what it uses and its hash. */
#include "ir/expression.h"

#include "base/refusal.h"
#include "ir/graph.h"
#include "runtime/scalar.h"

typedef struct Range {
    int64_t low, high;
} Range;

static bool is_unbounded(int64_t end) { return end == INT64_MIN || end == INT64_MAX; }

static int64_t add_ends(int64_t a, int64_t b, int64_t unbounded) {
    int64_t sum;
    return is_unbounded(a) || is_unbounded(b) || __builtin_add_overflow(a, b, &sum) ? unbounded : sum;
}

static int64_t multiply_ends(int64_t a, int64_t b) {
    int64_t product;
    if (a == 0 || b == 0)
        return 0;
    if (is_unbounded(a) || is_unbounded(b) || __builtin_mul_overflow(a, b, &product))
        return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
    return product;
}

static int64_t divide_ends(int64_t a, int64_t b) { return is_unbounded(a) ? a : onnxcc_floor_divide(a, b); }

static Range corners(Range a, Range b, int64_t (*combine)(int64_t, int64_t)) {
    int64_t p = combine(a.low, b.low), q = combine(a.low, b.high);
    int64_t r = combine(a.high, b.low), s = combine(a.high, b.high);
    return (Range){MIN(MIN(p, q), MIN(r, s)), MAX(MAX(p, q), MAX(r, s))};
}

static Range range_of(const Expression *e) { return (Range){e->minimum, e->maximum}; }

/* As if the type had no limits. */
static Range ideal_range(const Expression *e) {
    const Range anything = {INT64_MIN, INT64_MAX};
    if (e->count == 0 || type_is_real(e->operands[0]->type) || e->operands[0]->type == TYPE_UINT64)
        return anything;
    Range a = range_of(e->operands[0]), b = range_of(e->operands[e->count > 1]);
    switch (e->operation) {
    case OP_AXIS:
        return (Range){0, a.high == INT64_MAX ? a.high : MAX(a.high, 1) - 1};
    case OP_VARIABLE:
    case OP_LANE:
        /* These stand for a loop or a vector, so they must not fold to 0. */
        return (Range){0, a.high == INT64_MAX ? a.high : MAX(a.high, 2) - 1};
    case OP_SIZE:
        return (Range){0, MAX(a.high, 0)};
    case OP_CAST:
        return a;
    case OP_AND:
        return a.low < 0 && b.low < 0 ? anything
                                      : (Range){0, MIN(a.low < 0 ? b.high : a.high, b.low < 0 ? a.high : b.high)};
    case OP_SHIFT_RIGHT:
        return (Range){0, a.high >> MIN(b.low, 63)};
    case OP_SELECT:
        return (Range){MIN(b.low, e->operands[2]->minimum), MAX(b.high, e->operands[2]->maximum)};
    case OP_ADD:
        return (Range){add_ends(a.low, b.low, INT64_MIN), add_ends(a.high, b.high, INT64_MAX)};
    case OP_SUBTRACT:
        b = corners(b, (Range){-1, -1}, multiply_ends);
        return (Range){add_ends(a.low, b.low, INT64_MIN), add_ends(a.high, b.high, INT64_MAX)};
    case OP_MULTIPLY:
        return corners(a, b, multiply_ends);
    case OP_FLOOR_DIVIDE: {
        if (b.low < 0)
            return anything;
        Range quotient = corners(a, (Range){MAX(b.low, 1), MAX(b.high, 1)}, divide_ends);
        return b.low > 0 ? quotient : (Range){MIN(quotient.low, 0), MAX(quotient.high, 0)};
    }
    case OP_MODULO:
        return b.low < 0 ? anything : (Range){0, MIN(MAX(b.high, 1) - 1, a.low < 0 ? INT64_MAX : a.high)};
    case OP_MINIMUM:
        return (Range){MIN(a.low, b.low), MIN(a.high, b.high)};
    case OP_MAXIMUM:
        return (Range){MAX(a.low, b.low), MAX(a.high, b.high)};
    default:
        return anything;
    }
}

static Range derive_range(const Expression *e) {
    Range whole = {type_info[e->type].minimum, type_info[e->type].maximum};
    if (type_is_real(e->type) || e->type == TYPE_UINT64 || e->type == TYPE_STRING)
        return whole;
    if (e->operation == OP_CONSTANT)
        return (Range){e->value.integer, e->value.integer};
    if (e->operation == OP_DIMENSION || (e->operation == OP_VARIABLE && e->count == 0 && e->minimum < e->maximum))
        return range_of(e);
    if (e->operation == OP_LOAD && e->type == TYPE_INT16 && e->tensor->is_widened)
        return (Range){0, UINT8_MAX};
    if (e->type == TYPE_BOOL)
        return whole;
    Range range = ideal_range(e);
    bool is_arithmetic = e->operation >= OP_ADD && e->operation <= OP_MULTIPLY;
    bool may_wrap = e->type != TYPE_INDEX && is_arithmetic && (is_unbounded(range.low) || is_unbounded(range.high));
    return may_wrap || range.low < whole.low || range.high > whole.high ? whole : range;
}

static unsigned own_uses(const Expression *e) {
    switch (e->operation) {
    case OP_DIMENSION:
        return USES_DIMENSION;
    case OP_SIZE:
        return USES_SIZE;
    case OP_AXIS:
        return USES_AXIS;
    case OP_SEED:
        return USES_DATA;
    case OP_ACCUMULATOR:
        return USES_ACCUMULATOR;
    case OP_LOAD:
        return e->tensor->is_constant ? USES_WEIGHTS : USES_DATA;
    case OP_VARIABLE:
        return USES_VARIABLE | e->uses;
    case OP_LANE:
        return USES_VECTOR;
    case OP_READ:
        return USES_MEMORY;
    case OP_FLOOR_DIVIDE:
    case OP_MODULO:
        return e->type == TYPE_INDEX ? USES_DIVISION : 0;
    default:
        return 0;
    }
}

static void derive(Expression *e) {
    Range range = derive_range(e);
    e->minimum = range.low;
    e->maximum = range.high;
    e->uses = own_uses(e);
    e->has_typical = false;
    e->is_unsized = e->type == TYPE_INDEX && (e->operation == OP_CAST || is_constant(e)) &&
                    (e->minimum < -MAXIMUM_EXTENT / 2 || e->maximum > MAXIMUM_EXTENT / 2);
    e->axes = e->operation == OP_AXIS ? 1u << e->value.integer : 0;
    e->innermost = e->operation == OP_VARIABLE ? (int)e->value.integer : e->operation == OP_LANE ? INT32_MAX : 0;
    for (int i = 0; i < e->count && !is_leaf(e); i++) {
        const Expression *operand = e->operands[i];
        e->uses |= operand->uses;
        e->is_unsized |= e->type == TYPE_INDEX && operand->is_unsized;
        e->axes |= operand->axes;
        e->innermost = MAX(e->innermost, operand->innermost);
        e->depth = MAX(e->depth, operand->depth + 1);
    }
    if (e->operation == OP_ACROSS)
        e->uses &= ~(unsigned)USES_VECTOR;
}

uint64_t hash_mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return hash ^ hash >> 29;
}

static guint node_hash(gconstpointer node) { return (guint)((const Expression *)node)->hash; }

static gboolean node_equal(gconstpointer first, gconstpointer second) {
    const Expression *a = first, *b = second;
    return a->hash == b->hash && a->operation == b->operation && a->type == b->type && a->count == b->count &&
           a->value.integer == b->value.integer && a->tensor == b->tensor &&
           (a->count == 0 || memcmp(a->operands, b->operands, (size_t)a->count * sizeof(Expression *)) == 0);
}

Expression *expression_intern(Expression node) {
    static GHashTable *table;
    visit_formula();
    if (!table)
        table = arena_watch(g_hash_table_new(node_hash, node_equal), WATCH_FORGETS);
    bool is_text = node.operation == OP_CONSTANT && node.type == TYPE_STRING;
    node.hash = hash_mix(hash_mix(node.operation, node.type),
                         is_text ? g_str_hash(node.value.text) : (uint64_t)node.value.integer);
    for (int i = 0; i < node.count; i++)
        node.hash = hash_mix(node.hash, node.operands[i]->hash);
    if (node.operation == OP_LOAD || node.operation == OP_SIZE)
        node.hash = hash_mix(node.hash, node.tensor->hash);
    if (node.operation == OP_DIMENSION || node.operation == OP_VARIABLE)
        node.hash = hash_mix(hash_mix(hash_mix(node.hash, node.uses), (uint64_t)node.minimum), (uint64_t)node.maximum);

    Expression *found = g_hash_table_lookup(table, &node);
    if (!found) {
        found = memcpy(arena_allocate(1, sizeof node + (size_t)node.count * sizeof(Expression *)), &node, sizeof node);
        /* A pointer past its end would keep the next one alive. */
        found->operands = (Expression **)(found + (node.count > 0));
        for (int i = 0; i < node.count; i++)
            found->operands[i] = node.operands[i];
        derive(found);
        if (found->depth > DEEPEST_EXPRESSION)
            refuse("a formula would be nested more than %d deep", DEEPEST_EXPRESSION);
        g_hash_table_add(table, found);
    }
    if (found->minimum == found->maximum && !is_constant(found) && !is_unbounded(found->minimum))
        return constant(found->type, (Scalar){.integer = found->minimum});
    return found;
}

Expression *constant(Type type, Scalar value) {
    /* The sign of a computed NaN differs between processors. */
    if (type_is_real(type) && isnan(value.real))
        value.real = NAN;
    if (type == TYPE_STRING)
        value.text = g_intern_string(value.text);
    return expression_intern((Expression){.operation = OP_CONSTANT, .type = type, .value = value});
}

Expression *integer(int64_t value) { return constant(TYPE_INDEX, (Scalar){.integer = value}); }

Expression *text_constant(const char *text) { return constant(TYPE_STRING, (Scalar){.text = text}); }

Expression *number(Type type, double value) {
    if (type == TYPE_STRING)
        return text_constant("");
    return constant(type, scalar_convert(type, TYPE_DOUBLE, (Scalar){.real = value}));
}

Expression *boolean(bool value) { return constant(TYPE_BOOL, (Scalar){.integer = value}); }

Expression *dimension(int position, const char *name, int64_t minimum, int64_t maximum) {
    return expression_intern((Expression){.operation = OP_DIMENSION,
                                          .type = TYPE_INDEX,
                                          .value.integer = position,
                                          .name = g_intern_string(name),
                                          .minimum = minimum,
                                          .maximum = maximum});
}

Expression *axis(int position, Expression *extent) {
    return expression_intern((Expression){
        .operation = OP_AXIS, .type = TYPE_INDEX, .count = 1, .operands = &extent, .value.integer = position});
}

Expression *accumulator(Type type) {
    return expression_intern((Expression){.operation = OP_ACCUMULATOR, .type = type});
}
