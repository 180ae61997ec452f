/* The thresholds and categories that operators have announced, as values of the model's inputs. */
#pragma once

#include "ir/graph.h"

typedef LIST(Scalar) ScalarList;

/* Of one input, in its type: a list for each column, or a single one if their number is open. */
typedef struct Landmarks {
    int columns;
    ScalarList *values;
} Landmarks;

/* One for each input. */
Landmarks *find_landmarks(const Graph *compiled);
