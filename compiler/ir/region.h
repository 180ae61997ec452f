/* Building branches and loops. The callbacks build tensors as usual, and may read any tensor from outside. A callback
   can run more than once, or not at all. */
#pragma once

#include "ir/graph.h"

typedef TensorList BranchBuilder(Graph *graph, bool taken, void *context);

/* A constant if a branch around the current region has decided it, else the same condition. */
Expression *graph_condition(const Graph *graph, Expression *condition);
/* A known condition builds one branch only. Otherwise a branch that calls refuse_shapes becomes a status. */
TensorList graph_if(Graph *graph, Expression *condition, BranchBuilder *builder, void *context);

typedef struct LoopStep {
    Expression *go_on; /* NULL means always */
    TensorList carried;
    TensorList collected; /* each is stacked along a new first axis */
} LoopStep;

typedef LoopStep StepBuilder(Graph *graph, Expression *iteration, TensorList carried, void *context);

/* Runs at most `limit` steps (an index; NULL for no limit), and none unless `start` holds. Carried values may change
   their extents. Returns the last carried values, then the collected ones. */
TensorList graph_loop(Graph *graph, Expression *limit, Expression *start, TensorList carried, StepBuilder *builder,
                      void *context);

/* Whether the extent uses a size that only this region knows. */
bool is_found_in(Expression *extent, const Region *region);

/* In a loop's region, these parameters come before the carried values. */
enum { LOOP_GO_ON, LOOP_ITERATION };
