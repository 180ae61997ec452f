/* Searching and rewriting expressions. Shared parts are visited once. */
#pragma once

#include "ir/expression.h"

/* Returns the replacement, or NULL to go on into the operands. A replacement is not searched again. */
typedef Expression *Rewriter(Expression *expression, void *context);

Expression *expression_rewrite(Expression *expression, Rewriter *rewriter, void *context);

typedef struct Rewriting {
    Rewriter *rewriter;
    void *context;
    GHashTable *done;
} Rewriting;

/* The same, for a rewriter that calls this again on the operands of what it replaces. All calls share one memory. */
Expression *rewrite_apply(Rewriting *state, Expression *expression);
/* The same operation on other operands, simplified. */
Expression *expression_rebuild(Expression *expression, Expression **operands);
/* Replaces all at once, so the new may mention the old. */
Expression *expression_replace_all(Expression *expression, int count, Expression *const *from, Expression *const *to);
Expression *expression_replace(Expression *expression, Expression *from, Expression *to);
/* Evaluates a tensor's formula at a position. Axes past either tuple stay. */
Expression *expression_at(Expression *expression, Tuple index, Tuple reduction_index);

/* Every distinct part, operands first. The list has no room to grow. */
ExpressionList expression_parts(Expression *expression);
/* The same, without what only serves as an address. */
ExpressionList expression_values(Expression *expression);
/* Either of these in no memory of its own: it lasts until the next search of any expression. */
ExpressionList passing_parts(Expression *expression, bool values_only);
/* Whether a load or a read looks a byte up in a table of at most 256, by an integer of the data. That counts as a
 * value. */
bool is_byte_look_up(const Expression *access);
/* Appends the parts with this operation that the list does not hold yet. */
void expression_collect(Expression *expression, Operation operation, ExpressionList *found);
bool expression_contains(Expression *expression, Expression *part);
/* The cost of the arithmetic on values. Loads and their addresses are free. */
int expression_cost(Expression *expression);
