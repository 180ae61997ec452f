/* What support vector machines share with the linear models. */
#pragma once

#include "ops/classical.h"

/* The attribute as a matrix with so many rows. */
Tensor *matrix_attribute(Node *node, const char *name, int64_t rows);
/* The samples, which must be as long as the rows of `weights`. */
Tensor *samples_for(Node *node, const Tensor *weights);
/* `weights` has a row for each score. `offsets` may be NULL. */
Tensor *linear_scores(Node *node, Tensor *weights, Tensor *offsets);
