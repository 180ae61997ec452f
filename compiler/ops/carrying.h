/* Branches and loops as in ir/region.h, whose values may also be sequences and optionals. */
#pragma once

#include "ir/region.h"
#include "ops/container.h"

/* Gives no values, but says how, if the branches differ in a rank. Otherwise `conflict` is set to NULL. */
TensorList carrying_if(Graph *graph, Expression *condition, BranchBuilder *builder, void *context,
                       const char **conflict);
TensorList carrying_loop(Graph *graph, Expression *limit, Expression *start, TensorList carried, StepBuilder *builder,
                         void *context);

/* The graph in an attribute, which must have that many inputs and outputs. */
Body *body_attribute(Node *node, const char *name, int inputs, int outputs);
void set_outputs(Node *node, TensorList results);
static inline TensorList list_part(TensorList list, int from, int to) {
    TensorList part = {0};
    for (int i = from; i < to; i++)
        PUSH(part, list.items[i]);
    return part;
}
