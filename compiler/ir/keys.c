#include "ir/keys.h"

#include "ir/call.h"

#include <math.h>
#include <stdlib.h>

Expression *sort_key(Expression *value) {
    if (value->type == TYPE_STRING || value->type == TYPE_INT64)
        return value;
    if (value->type == TYPE_UINT64)
        return binary(OP_XOR, reinterpret(TYPE_INT64, value), whole_constant(TYPE_INT64, INT64_MIN));
    if (!type_is_real(value->type))
        return cast(value->type == TYPE_UINT32 ? TYPE_INT64 : TYPE_INT32, value);
    Type type = value->type == TYPE_DOUBLE ? TYPE_INT64 : TYPE_INT32;
    Expression *bits = reinterpret(type, value), *infinity = reinterpret(type, number(value->type, INFINITY));
    Expression *magnitude = binary(OP_AND, bits, whole_constant(type, type_info[type].maximum));
    /* A product, since a choice on the sign would be a branch that is wrong half of the time. */
    Expression *sign = subtract(number(type, 1), multiply(cast(type, less(bits, number(type, 0))), number(type, 2)));
    return choose(less(infinity, magnitude), add(infinity, number(type, 1)), multiply(magnitude, sign));
}

int64_t key_of(Type type, double value) {
    uint64_t bits;
    scalar_write(type, &bits, 0, (Scalar){.real = isnan(value) ? INFINITY : fabs(value)});
    int64_t magnitude = scalar_read(type == TYPE_DOUBLE ? TYPE_INT64 : TYPE_INT32, &bits, 0).integer;
    return value < 0 ? -magnitude : magnitude + (isnan(value) != 0);
}

static int rising(const void *first, const void *second) {
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

void sort_distinct(Integers *integers) {
    if (!integers->count)
        return;
    qsort(integers->items, (size_t)integers->count, sizeof(int64_t), rising);
    int kept = 1;
    for (int i = 1; i < integers->count; i++)
        if (integers->items[i] != integers->items[kept - 1])
            integers->items[kept++] = integers->items[i];
    integers->count = kept;
}

int count_below(Integers integers, int64_t value) {
    int low = 0;
    for (int high = integers.count; low < high;) {
        int middle = low + (high - low) / 2;
        if (integers.items[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Tensor *integer_table(Graph *graph, Type type, Integers integers) {
    Type narrowest = TYPE_INT8;
    for (int i = 0; i < integers.count; i++)
        while (integers.items[i] < type_info[narrowest].minimum || integers.items[i] > type_info[narrowest].maximum)
            narrowest++;
    type = type ? type : narrowest;
    void *items = arena_allocate((size_t)integers.count, (size_t)type_info[type].size);
    for (int i = 0; i < integers.count; i++)
        scalar_write(type, items, i, (Scalar){.integer = integers.items[i]});
    return table_of(graph, type, integers.count, items);
}

/* A binary search without branches. Each list ends with the greatest key, where probes past its end land. */
Expression *search_lists(Graph *graph, const Integers *lists, int count, Expression *which, Expression *key,
                         bool counts_on) {
    Integers all = {0}, firsts = {0}, lasts = {0};
    int longest = 0;
    for (int i = 0; i < count; i++) {
        PUSH(firsts, all.count);
        for (int j = 0; j < lists[i].count; j++)
            PUSH(all, lists[i].items[j]);
        PUSH(lasts, all.count);
        PUSH(all, type_info[key->type].maximum);
        longest = MAX(longest, lists[i].count);
    }
    Tensor *table = integer_table(graph, key->type, all);
    Expression *first = load(integer_table(graph, TYPE_INT32, firsts), TUPLE(which));
    Expression *last = load(integer_table(graph, TYPE_INT32, lasts), TUPLE(which));
    /* As int32 of unknown range, so that the steps are not gathered into one long polynomial. */
    Expression *place = first;
    for (int step = (1 << g_bit_storage((gulong)longest)) / 2; step > 0; step /= 2) {
        Expression *probe = minimum(add(place, number(TYPE_INT32, step - 1)), last);
        Expression *is_past = cast(TYPE_INT32, less(load(table, TUPLE(cast(TYPE_INDEX, probe))), key));
        place = add(place, multiply(is_past, number(TYPE_INT32, step)));
    }
    return counts_on ? place : subtract(place, first);
}
