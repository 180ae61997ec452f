#include "ir/keys.h"

#include "ir/call.h"

#include <math.h>
#include <stdlib.h>

/* One vector of keys, which takes one comparison. */
enum { SEARCHED_AT_ONCE = 16 };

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

/* Each list is cut into runs. A search among their last integers finds the run, and a count finds the place in it. */
Expression *search_lists(Graph *graph, const Integers *lists, Tensor *keys) {
    int64_t count = keys->shape.at[1]->maximum;
    Integers all = {0}, firsts = {0}, *lasts = NEW_ARRAY(Integers, count);
    for (int64_t i = 0; i < count; i++) {
        PUSH(firsts, all.count);
        for (int j = 0; j <= lists[i].count || j % SEARCHED_AT_ONCE; j++) {
            PUSH(all, j < lists[i].count ? lists[i].items[j] : type_info[keys->type].maximum);
            if (j < lists[i].count && (j + 1) % SEARCHED_AT_ONCE == 0)
                PUSH(lasts[i], lists[i].items[j]);
        }
    }
    Tuple at = axes_of(keys->shape), extents = TUPLE(integer(SEARCHED_AT_ONCE));
    Expression *run = all.count > count * SEARCHED_AT_ONCE ? search_lists(graph, lasts, keys) : number(TYPE_INT32, 0);
    Expression *passed =
        load(graph_map(graph, TYPE_INT32, keys->shape, multiply(run, number(TYPE_INT32, SEARCHED_AT_ONCE))), at);
    Expression *first = add(cast(TYPE_INDEX, load(integer_table(graph, TYPE_INT32, firsts), TUPLE(at.at[1]))),
                            cast(TYPE_INDEX, passed));
    Expression *bound =
        load(integer_table(graph, keys->type, all), TUPLE(add(first, reduction_axes_of(extents).at[0])));
    Expression *is_below = cast(TYPE_INT32, less(bound, load(keys, at)));
    return add(load(graph_reduce(graph, TYPE_INT32, keys->shape, OP_ADD, extents, is_below), at), passed);
}
