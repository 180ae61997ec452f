/* Where a tensor's elements lie, once the passes have chosen orders and hosts. */
#pragma once

#include "ir/graph.h"

/* The outermost Concat, Pad or scatter that the tensor is a piece of, or itself. Moves `index` along. */
Tensor *storage_owner(Tensor *tensor, Tuple *index);
/* Its host, or the outermost of the Concats directly around it. */
static inline Tensor *outer_host(const Tensor *tensor) {
    return tensor->placement ? tensor->placement->whole : tensor->host;
}
/* Whether it is a copy of a tensor that is computed straight into its storage. */
bool is_computed_in_place(const Tensor *tensor);
/* The items in the order in which the tensor stores its axes. */
Tuple in_stored_order(const Tensor *tensor, Tuple items);
/* The position of a load's element within its owner. */
Expression *stored_position(Expression *access);
/* The stored axis that varies fastest, or -1 if every extent is 1. */
int innermost_axis(const Tensor *tensor);
void move_innermost(Tensor *tensor, int moved);
/* A copy that is stored like the tensor, but with this axis innermost. */
Tensor *transposed_copy(Graph *graph, Tensor *tensor, int innermost);
static inline bool has_blocks(const Tensor *tensor) { return tensor->blocks; }
static inline Blocking blocks_along(const Tensor *tensor, int along) {
    return tensor->blocks ? tensor->blocks[along] : (Blocking){0};
}
/* The positions that interleaved blocks fill between them. A box must start at a multiple of this. */
static inline int block_span(Blocking blocks) { return MAX(blocks.count * blocks.spacing, 1); }
/* Which block a position belongs to. */
Expression *block_number(Blocking blocks, Expression *position);
/* How far a position typically moves when the axis goes from 0 to 1. */
int64_t typical_step(Expression *position, Expression *leaf);
/* Whether the extents depend on more than one found size. */
bool has_several_sizes(Tuple extents);
/* The room of a tensor whose owner has several is checked as a whole, before it is computed. */
static inline bool has_found_owner(Tensor *tensor) {
    return has_several_sizes(storage_owner(tensor, &(Tuple){0})->shape);
}
