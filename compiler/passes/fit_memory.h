#pragma once

#include "passes/passes.h"

/* Chooses the running order, the groups and what is computed in place, so that the workspace meets the graph's aim.
   Every dimension must be bounded. */
Pass fit_memory;
