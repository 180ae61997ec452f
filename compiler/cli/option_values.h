/* The values that options take. Each of these stops with a usage error on a malformed one. */
#pragma once

#include "base/options.h"

int64_t parse_integer(const char *text, int64_t least, int64_t most);
/* A count that may end in K, M or G. */
int64_t parse_bytes(const char *text);
double parse_amount(const char *text);
/* Splits as a shell would, but expands nothing. */
TextList parse_words(const char *text);
DimensionOption *parse_dimension(const char *text);
ShapeOption *parse_shape(const char *text);
CapacityOption *parse_capacity(const char *text);
PairOption *parse_pair(const char *text, const char *form);
/* The number in a name such as sm_80. */
int parse_architecture(const char *text);
/* Adds a list of them, with commas between, to the options. */
void parse_machine_codes(const char *text, Options *options);
/* Whether it is the second of the two words. */
bool parse_choice(const char *text, const char *first, const char *second);

/* Unchanged if it is a C identifier already. */
const char *make_identifier(const char *text);
