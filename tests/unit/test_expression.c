/* The simplifier against plain C arithmetic, on seeded random formulas. */
#include "ir/bounds.h"
#include "ir/walk.h"
#include "suite.h"

#include <math.h>

enum { DIMENSIONS = 2, AXES = 3, LEAVES = DIMENSIONS + AXES, POINTS = 24, FORMULAS = 400 };

/* A formula, with its value at each point as C computes it. */
typedef struct Sample {
    Expression *formula;
    int64_t values[POINTS];
} Sample;

typedef struct World {
    GRand *random;
    Sample leaves[LEAVES];
} World;

static int draw(World *world, int low, int high) { return g_rand_int_range(world->random, low, high + 1); }

static Sample sample_constant(int64_t value) {
    Sample sample = {integer(value)};
    for (int p = 0; p < POINTS; p++)
        sample.values[p] = value;
    return sample;
}

static Sample combine(Operation operation, Sample a, Sample b) {
    Sample result = {binary(operation, a.formula, b.formula)};
    for (int p = 0; p < POINTS; p++) {
        int64_t x = a.values[p], y = b.values[p], quotient = y ? (int64_t)floor((double)x / (double)y) : 0;
        result.values[p] = (int64_t[OP_COUNT]){[OP_ADD] = x + y,
                                               [OP_SUBTRACT] = x - y,
                                               [OP_MULTIPLY] = x * y,
                                               [OP_FLOOR_DIVIDE] = quotient,
                                               [OP_MODULO] = x - quotient * y,
                                               [OP_MINIMUM] = MIN(x, y),
                                               [OP_MAXIMUM] = MAX(x, y)}[operation];
    }
    return result;
}

static void make_world(World *world) {
    for (int i = 0; i < LEAVES; i++) {
        Sample *leaf = &world->leaves[i];
        Sample extent =
            i == LEAVES - 1 || i < DIMENSIONS ? sample_constant(draw(world, 2, 12)) : world->leaves[i % DIMENSIONS];
        leaf->formula =
            i < DIMENSIONS ? dimension(i, "n", 0, draw(world, 0, 1) ? 12 : MAXIMUM_EXTENT) : axis(i, extent.formula);
        for (int p = 0; p < POINTS; p++)
            leaf->values[p] = draw(world, 0, (int)extent.values[p] - 1) + (i < DIMENSIONS);
    }
}

static Sample random_divisor(World *world) {
    Sample divisor = sample_constant((int[]){1, 2, 3, 4, 6, 8, 12, -3}[draw(world, 0, 7)]);
    while (draw(world, 0, 2) == 0 && divisor.formula->depth < 2)
        divisor = combine(OP_MULTIPLY, divisor, world->leaves[draw(world, 0, DIMENSIONS - 1)]);
    return divisor;
}

static Sample random_sample(World *world, int depth) {
    if (depth == 0)
        return draw(world, 0, 3) ? world->leaves[draw(world, 0, LEAVES - 1)] : sample_constant(draw(world, -9, 9));
    Sample first = random_sample(world, depth - 1);
    Operation operation =
        (Operation[]){OP_ADD,      OP_ADD,          OP_ADD,    OP_SUBTRACT, OP_MULTIPLY,
                      OP_MULTIPLY, OP_FLOOR_DIVIDE, OP_MODULO, OP_MINIMUM,  OP_MAXIMUM}[draw(world, 0, 9)];
    bool scales = operation >= OP_MULTIPLY && operation <= OP_MODULO;
    return combine(operation, first, scales ? random_divisor(world) : random_sample(world, draw(world, 0, depth - 1)));
}

static int64_t value_at(const World *world, const Expression *e, int point) {
    for (int i = 0; i < LEAVES; i++)
        if (world->leaves[i].formula == e)
            return world->leaves[i].values[point];
    Scalar operands[3] = {{0}};
    for (int i = 0; i < e->count; i++)
        operands[i].integer = value_at(world, e->operands[i], point);
    return e->count ? operation_apply(e->operation, e->type, e->operands[0]->type, operands).integer : e->value.integer;
}

START_TEST(simplifying_keeps_values_and_bounds_hold) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    World world = {random};
    make_world(&world);
    for (int i = 0; i < FORMULAS; i++) {
        Sample sample = random_sample(&world, draw(&world, 1, 5));
        Expression *formula = sample.formula, *above = upper_bound(formula, USES_AXIS),
                   *below = lower_bound(formula, USES_AXIS);
        bool is_nonnegative = proves_nonnegative(formula), holds = true;
        for (int p = 0; p < POINTS; p++) {
            int64_t value = sample.values[p];
            holds = holds && value_at(&world, formula, p) == value && formula->minimum <= value &&
                    value <= formula->maximum && value_at(&world, below, p) <= value &&
                    value <= value_at(&world, above, p) && (value >= 0 || !is_nonnegative);
        }
        ck_assert_msg(holds, "formula %d: %s", i, expression_text(formula));
    }
}
END_TEST

START_TEST(reshapes_cancel) {
    Expression *n = dimension(0, "n", 0, MAXIMUM_EXTENT), *m = dimension(1, "m", 0, MAXIMUM_EXTENT);
    Tuple shapes[] = {TUPLE(integer(5), integer(3), integer(4)), TUPLE(n, integer(12), integer(32)),
                      TUPLE(n, m, integer(7)), TUPLE(integer(3), n, m)};
    Tuple shape = shapes[_i], index = axes_of(shape);
    ck_assert(tuple_equal(unflatten_index(flatten_index(index, shape), shape), index));
    Expression *flat = axis(0, tuple_product(shape));
    ck_assert_ptr_eq(flatten_index(unflatten_index(flat, shape), shape), flat);
}
END_TEST

START_TEST(shape_arithmetic_in_int64_becomes_index_arithmetic) {
    Expression *n = dimension(0, "n", 0, MAXIMUM_EXTENT), *wide = cast(TYPE_INT64, n);
    Expression *halved = divide(multiply(wide, number(TYPE_INT64, 6)), number(TYPE_INT64, 2));
    ck_assert_ptr_eq(cast(TYPE_INDEX, halved), times(n, 3));
    ck_assert_ptr_eq(minimum(wide, constant(TYPE_INT64, (Scalar){.integer = INT64_MAX})), wide);
    ck_assert(is_false(equal(wide, number(TYPE_INT64, -1))));
}
END_TEST

START_TEST(real_arithmetic_is_not_simplified_past_nan_or_signed_zero) {
    Expression *x = accumulator(TYPE_FLOAT), *zero = number(TYPE_FLOAT, 0);
    ck_assert(!is_constant(equal(x, x)) && !is_constant(subtract(x, x)) && !is_constant(multiply(x, zero)));
    ck_assert_ptr_ne(add(x, zero), x);
    ck_assert_ptr_eq(add(x, number(TYPE_FLOAT, -0.0)), x);
    ck_assert_ptr_ne(cast(TYPE_FLOAT, cast(TYPE_FLOAT16, x)), x);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, simplifying_keeps_values_and_bounds_hold, 0, 40);
    tcase_add_loop_test(tests, reshapes_cancel, 0, 4);
    tcase_add_test(tests, shape_arithmetic_in_int64_becomes_index_arithmetic);
    tcase_add_test(tests, real_arithmetic_is_not_simplified_past_nan_or_signed_zero);
}
