/* The whole compiler as one list of calls. */
#pragma once

#include "ir/graph.h"
#include "target/target.h"

typedef struct Program Program;

/* What --dump-after takes. */
const char *pass_names(const char *separator);
/* Optimises the graph in place, schedules it and plans its memory. */
Program *compile_graph(Graph *graph, const Target *target);
