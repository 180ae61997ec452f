/* How much work a graph is. */
#pragma once

#include "ir/graph.h"

/* Two for each multiply-add of the products and convolutions, with the larger branch and one pass of each loop. It
   depends on the model's dimensions alone. The graph must be tidy, as it is after compile_graph. */
Expression *graph_operations(const Graph *graph);
