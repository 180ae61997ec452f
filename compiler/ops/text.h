/* What other families and the importer need of text. */
#pragma once

#include "ops/operator.h"

/* From strings to numbers or bools, or back. Reals are written as by %.8g, and NaN and infinity as NaN and INF. A text
   that is no number, or an integer beyond 64 bits, ends the run with a status. */
Tensor *cast_text(Node *node, Tensor *tensor, Type type);
/* The same strings in the text heap, so that none points into the caller's inputs. */
Tensor *own_text(Graph *graph, Tensor *tensor);
