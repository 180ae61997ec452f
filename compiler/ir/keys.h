/* Values as signed integers in the same order, which compare alike under any C compiler's flags. */
#pragma once

#include "ir/graph.h"

/* The two zeros are equal, neighbouring reals are 1 apart, and NaNs follow infinity. A text is its own key. */
Expression *sort_key(Expression *value);
/* The key of a float or a double. */
int64_t key_of(Type type, double value);

typedef LIST(int64_t) Integers;
/* Sorts them, and drops repeats. */
void sort_distinct(Integers *integers);
/* How many of the sorted integers are below the value. */
int count_below(Integers integers, int64_t value);
/* The integers as a vector of this type, or with TYPE_NONE of the narrowest signed one that holds them. */
Tensor *integer_table(Graph *graph, Type type, Integers integers);
/* count_below as an int32 formula without branches, for each element of a matrix of keys, in its column's list. */
Expression *search_lists(Graph *graph, const Integers *lists, Tensor *keys);
