/* What other families and the importer need of text. */
#pragma once

#include "ops/calls.h"

/* From strings to numbers or bools, or back. Reals are written as by %.8g, and NaN and infinity as NaN and INF. A text
   that is no number, or an integer beyond 64 bits, ends the run with a status. */
Tensor *cast_text(Node *node, Tensor *tensor, Type type);
/* The same strings in the text heap, so that none points into the caller's inputs. */
Tensor *own_text(Graph *graph, Tensor *tensor);

/* Both refuse what is not UTF-8. An absent attribute is empty. */
const char *checked_text(const char *name, const char *text);
const char *text_attribute(Node *node, const char *name);

/* The pieces or tokens that the text capacity makes room for. */
static inline int64_t most_pieces(const Graph *graph) { return MIN(graph_text_capacity(graph) / 4, MAXIMUM_EXTENT); }
/* The greatest of the counts as a found size, with `marks` more unless it is 0. It is known not to pass `most`. */
Expression *longest_row(Graph *graph, Tensor *counts, int64_t marks, int64_t most);

/* The call of that routine whose result the element is a load from, or NULL. */
Tensor *call_behind(Expression *element, const Routine *routine);
/* Gives texts and a table of cases that together make these. The table is empty unless their case was just changed. */
Tensor *before_case_change(Graph *graph, Tensor *texts, Tensor **cases);
static inline Expression *case_rows(const Tensor *cases) { return integer(tensor_count(cases) / 3); }
