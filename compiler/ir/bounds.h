/* What can be proved about index expressions without knowing the dimensions. */
#pragma once

#include "ir/expression.h"

bool proves_nonnegative(Expression *index);
static inline bool proves_at_most(Expression *a, Expression *b) { return proves_nonnegative(subtract(b, a)); }

/* Bounds that no longer use what the USES_* mask names. */
Expression *upper_bound(Expression *index, unsigned without);
Expression *lower_bound(Expression *index, unsigned without);
/* The room to reserve for an extent or count: it depends on the model's dimensions alone. */
Expression *capacity_of(Expression *index);

/* The step of `index` when `leaf` grows by one, or NULL where that depends on the leaf. */
Expression *stride_along(Expression *index, Expression *leaf);
/* A plausible value, for cost models only. */
int64_t typical_value(Expression *index);
/* The same for a product. An open extent counts as at least 1, however small the typical dimensions make it. */
double typical_count(Tuple extents);
