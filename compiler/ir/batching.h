/* A loop whose steps are independent is one computation with a further axis. */
#pragma once

#include "ir/region.h"

/* What graph_loop returns, built in the current region from one step of `body`. `carried` holds the parameters that
   start as `initial`. Gives nothing if a step depends on another, or if that would take much more memory. */
TensorList batched_steps(Graph *graph, const Region *body, Expression *iteration, Expression *count, TensorList initial,
                         TensorList carried, LoopStep step);
