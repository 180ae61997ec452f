/* For the subcommands that choose example sizes for open dimensions. */
#pragma once

#include "ir/graph.h"

/* Whether it looks like a batch, which is usually small. */
bool is_batch(const Graph *graph, const Expression *open);
/* Such as "batch=2, length=19", safe on a terminal. */
const char *dimensions_text(const Graph *graph, const int64_t *dimensions);
/* Sizes to report or to time at: the bound where there is one. */
const int64_t *usual_dimensions(const Graph *graph);
