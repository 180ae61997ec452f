/* The collector frees what is out of reach, and nothing else. */
#include "ir/expression.h"
#include "suite.h"

enum { COUNT = 1000, ENOUGH_GARBAGE = 64 << 20 };

static void collect(void) {
    arena_holds_numbers(arena_allocate_apart(ENOUGH_GARBAGE));
    arena_collect();
    /* These take the place of whatever was freed. */
    for (int i = 0; i < 100 * COUNT; i++)
        arena_allocate(1, (size_t)i % 128);
}

START_TEST(what_can_be_reached_survives) {
    static const char *in_static;
    in_static = arena_format("static");
    const char *inside = arena_format("on the stack") + 7;
    GHashTable *table = arena_watch(g_hash_table_new(g_str_hash, g_str_equal), WATCH_KEEPS);
    TextList list = {0};
    for (int i = 0; i < COUNT; i++) {
        PUSH(list, arena_format("%d", i));
        g_hash_table_insert(table, arena_format("%d", i), arena_format("value %d", i));
    }
    collect();
    ck_assert_str_eq(in_static, "static");
    ck_assert_str_eq(inside, "stack");
    for (int i = 0; i < COUNT; i++)
        ck_assert_str_eq(g_hash_table_lookup(table, list.items[i]), arena_format("value %d", i));
    arena_destroy_watched(table);
}

/* A few may stay, since any word on the stack counts as a pointer. */
START_TEST(a_table_forgets_cycles_that_are_out_of_reach) {
    GHashTable *table = arena_watch(g_hash_table_new(NULL, NULL), WATCH_FORGETS);
    void **cycle = NULL;
    for (int i = 0; i < COUNT; i++) {
        cycle = NEW(void *);
        *cycle = cycle;
        g_hash_table_add(table, cycle);
    }
    collect();
    ck_assert(g_hash_table_contains(table, cycle) && *cycle == cycle);
    ck_assert_uint_lt(g_hash_table_size(table), COUNT / 10);
    arena_destroy_watched(table);
}

START_TEST(equal_expressions_stay_one) {
    Expression *kept = plus(times(axis(0, integer(77)), 3), 5);
    collect();
    ck_assert_ptr_eq(plus(times(axis(0, integer(77)), 3), 5), kept);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, what_can_be_reached_survives);
    tcase_add_test(tests, a_table_forgets_cycles_that_are_out_of_reach);
    tcase_add_test(tests, equal_expressions_stay_one);
}
