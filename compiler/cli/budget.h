/* --max-ram. */
#pragma once

#include "ir/graph.h"

/* Finishes compiling the graph, and returns the largest workspace that the program needs. */
typedef int64_t Finisher(Graph *graph, const void *context);

/* Sets the graph's aim so that the workspace fits, or refuses with the least that does. `keeps_default` prefers the
   plan that there would be without a budget. */
void meet_budget(Graph *graph, bool keeps_default, Finisher *finish, const void *context);
