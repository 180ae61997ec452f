/* Describes, compares and moves the elements of arrays. */
#include "cli/arrays.h"

#include "ir/bounds.h"

#include <string.h>

/* Huge in every type, so that reading it cannot go unnoticed. */
enum { DIRT = 0x7B };

Array array_like(Type type, Tuple shape, const int64_t *dimensions) {
    Array array = {.type = type, .rank = shape.rank};
    for (int i = 0; i < array.rank; i++)
        array.extents[i] = MAX(evaluate_index(capacity_of(shape.at[i]), dimensions), 0);
    return array;
}

Array array_of_zeros(Array like) {
    void *data = arena_allocate(array_bytes(&like), 1);
    for (int64_t position = 0; like.type == TYPE_STRING && position < array_count(&like); position++)
        scalar_write(TYPE_STRING, data, position, (Scalar){.text = ""});
    like.data = data;
    return like;
}

const char *array_text(const Array *array) {
    return arena_format("%s %s", type_info[array->type].name, tuple_text(array_shape(array)));
}

double array_value(const Array *array, int64_t position) {
    if (array->type == TYPE_STRING)
        return 0;
    return scalar_convert(TYPE_DOUBLE, array->type, scalar_read(array->type, array->data, position)).real;
}

bool is_same_element(const Array *first, int64_t first_position, const Array *second, int64_t second_position) {
    if (first->type == TYPE_STRING)
        return g_str_equal(scalar_read(TYPE_STRING, first->data, first_position).text,
                           scalar_read(TYPE_STRING, second->data, second_position).text);
    size_t size = type_info[first->type].size;
    return memcmp((const char *)first->data + first_position * size,
                  (const char *)second->data + second_position * size, size) == 0;
}

Array array_resized(const Array *array, Array like) {
    size_t size = type_info[array->type].size;
    char *data = memset(arena_allocate(array_bytes(&like), 1), DIRT, array_bytes(&like));
    for (int64_t position = array_count(&like) - 1; position >= 0; position--) {
        int64_t rest = position, source = 0, stride = 1;
        bool is_inside = true;
        for (int i = like.rank - 1; i >= 0; i--) {
            is_inside &= rest % like.extents[i] < array->extents[i];
            source += rest % like.extents[i] * stride;
            stride *= array->extents[i];
            rest /= like.extents[i];
        }
        if (is_inside)
            memcpy(data + position * size, (const char *)array->data + source * size, size);
    }
    like.data = data;
    return like;
}
