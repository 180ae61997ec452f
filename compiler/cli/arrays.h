/* Small things that verify does with arrays of any element type. */
#pragma once

#include "ir/evaluate.h"

/* Of that type and shape at these dimensions, without data. A found size counts as its capacity. */
Array array_like(Type type, Tuple shape, const int64_t *dimensions);
/* With the type and extents of `like`. Texts are empty. */
Array array_of_zeros(Array like);
/* Such as "float [2, 3]". */
const char *array_text(const Array *array);
/* A text counts as 0. */
double array_value(const Array *array, int64_t position);
/* By the bytes, since large integers that differ can be one double, and a bool can be garbage. */
bool is_same_element(const Array *first, int64_t first_position, const Array *second, int64_t second_position);
/* The elements at the same indices within the extents of `like`. Places that the array lacks are filled with dirt. */
Array array_resized(const Array *array, Array like);
