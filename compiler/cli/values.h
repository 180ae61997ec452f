/* The values that options take. Each of these stops with a usage error on a malformed one. */
#pragma once

#include "base/options.h"

int64_t parse_integer(const char *text, int64_t least, int64_t most);
double parse_tolerance(const char *text);
/* Splits as a shell would, but expands nothing. */
TextList parse_words(const char *text);
DimensionOption *parse_dimension(const char *text);
ShapeOption *parse_shape(const char *text);
CapacityOption *parse_capacity(const char *text);
Goal parse_goal(const char *text);

/* Unchanged if it is a C identifier already. */
const char *make_identifier(const char *text);
