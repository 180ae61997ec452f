/* Reads what steers an operator: its attributes, and the small inputs that hold shapes, axes and bounds. */
#pragma once

#include "ops/operator.h"

/* NULL when absent. Refuses one of another kind. */
const Attribute *attribute(Node *node, const char *name, AttributeKind kind);
const Attribute *required_attribute(Node *node, const char *name, AttributeKind kind);
/* For an attribute that cannot change the results. */
void ignore_attribute(Node *node, const char *name);
/* Frees the lists of integers and texts whose names start so, unless the node will be built again. */
void release_lists(Node *node, const char *prefix);

int64_t integer_attribute(Node *node, const char *name, int64_t otherwise);
int64_t required_integer(Node *node, const char *name);
double real_attribute(Node *node, const char *name, double otherwise);
static inline bool flag_attribute(Node *node, const char *name) { return integer_attribute(node, name, 0) != 0; }
/* The position of the text among the choices, which end with NULL. */
int text_choice(const char *name, const char *text, const char *const *choices);
/* The same for an attribute, whose default is the first choice. */
int choice_attribute(Node *node, const char *name, const char *const *choices);
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
/* The element type that an attribute numbers. Refuses one outside the set, even if it is the default. */
Type type_attribute(Node *node, const char *name, Type otherwise, unsigned allowed);
/* Refuses a value below `least`, or too large to be an extent. */
int64_t checked_size(const char *name, int64_t value, int64_t least);

/* The only element of an input. */
Expression *scalar_of(Node *node, Tensor *tensor, const char *name);
/* Int64 values that older opsets hold in an attribute and newer ones in an input. Empty when both are absent. */
ExpressionList list_argument(Node *node, const char *name, int position);
/* Refuses a value that is not known when the model is compiled. */
int64_t known_integer(Expression *value, const char *name);
/* An integer as an index. Values far beyond any extent are clamped, so that arithmetic on them cannot overflow. */
Expression *index_from(Expression *value);

/* A set of axes, a bit for each. */
typedef uint32_t AxisSet;
static inline AxisSet axis_range(int from, int to) { return (1U << to) - (1U << from); }
static inline bool has_axis(AxisSet set, int position) { return set >> position & 1; }

/* Counts a negative axis from the end, and refuses one out of range. */
int checked_axis(int64_t value, int rank);
/* The list "axes" of an operator that takes it as a set: a constant that repeats an earlier axis is left out. */
ExpressionList axes_argument(Node *node, int position, int rank);
/* Checks a list, in which no axis may come twice. `order` receives them, unless it is NULL. */
AxisSet checked_axes(ExpressionList values, int rank, int *order);
