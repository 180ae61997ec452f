/* The steps that every form of attention is made of. With heads split, a tensor is batch, head, token, feature; scores
   are batch, head, query, key. Steps keep the precision that their inputs are computed in. */
#pragma once

#include "ops/delegate.h"
#include "ops/views.h"

enum { BATCH, HEAD, TOKEN, FEATURE, SPLIT_RANK, QUERY_AXIS = TOKEN, KEY_AXIS = FEATURE };

/* A required attribute that counts heads. */
Expression *head_count(Node *node, const char *name);
/* From and to batch, token, and the features of all heads. */
Tensor *split_heads(Node *node, Tensor *tensor, const char *name, Expression *heads);
Tensor *merge_heads(Node *node, Tensor *tensor);
/* Neighbouring heads share one of `fewer`. This is the one for the head at axes_of(shape). */
Expression *shared_head(Node *node, Tuple shape, Expression *fewer);
/* The tokens of the past, which may be absent, and then the new ones. */
Tensor *after_past(Node *node, Tensor *past, const char *name, Tensor *fresh);

/* The attribute "scale". Absent or zero, it is one over the root of the number of features. */
Expression *attention_scale(Node *node, Type type, Expression *features);
Tensor *attention_scores(Node *node, Tensor *query, Tensor *key);
/* By the attribute "softcap". */
Tensor *capped_scores(Node *node, Tensor *scores);
/* Adds a tensor, which may be absent, that broadcasts to the scores. */
Tensor *biased_scores(Node *node, Tensor *scores, Tensor *bias);
/* Whether the key at axes_of(shape) lies at most `before` tokens before its query and `after` after it. Negative means
   any distance. The first query is token `offset` among the keys. */
Expression *is_in_window(Tuple shape, Expression *offset, int64_t before, int64_t after);
/* Minus infinity wherever the condition, at the scores' own axes, fails. */
Tensor *masked_scores(Node *node, Tensor *scores, Expression *is_seen);
/* Softmax over the keys. A query that sees none gets zeros. */
Tensor *attention_weights(Node *node, Tensor *scores);
Tensor *weighted_values(Node *node, Tensor *weights, Tensor *value);

/* Turns pairs of features by the angles of their token. The tables are batch (or 1), token, pair; features past the
   pairs stay as they are. */
Tensor *rotated_features(Node *node, Tensor *tensor, Tensor *cosines, Tensor *sines, bool is_interleaved);
/* The rows of such a table, which is position, pair, for positions that are batch, token. */
Tensor *rotary_rows(Node *node, Tensor *table, Tensor *positions);
/* Such positions, counted up from a start for each batch item. */
Tensor *consecutive_positions(Node *node, Tensor *starts, Expression *tokens);
