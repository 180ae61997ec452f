/* The passes over the tensor graph, in the order in which they run. Each changes the graph in place. */
#pragma once

#include "ir/tensor.h"
#include "target/target.h"

typedef void Pass(Graph *graph, const Target *target);

/* Reduces the rows of sparse matrices over their entries alone. */
Pass skip_zeros;
/* Gives each forest the quickest of its forms, where speed is the goal. */
Pass choose_forests;
/* Keeps quantized values integers from one quantizer to the next. */
Pass keep_integers;
/* Merges tensors so that fewer values go through memory. */
Pass fuse;
/* Turns products with one-hot vectors into gathers. */
Pass look_up_rows;
/* Shrinks tensors to the part that is read. */
Pass crop_tensors;
/* Drops the channels that only meet integer weights of zero. */
Pass prune_channels;
/* Moves a constant scale after a product into its weights, which is how BatchNorm disappears. */
Pass fold_scales;
/* Chooses the order in which each tensor stores its axes. */
Pass choose_layouts;
/* Computes convolutions with fewer multiplications, where a cost model finds that faster. */
Pass apply_winograd;
/* Takes zero points out of integer products, and gives their data the type that the processor multiplies. */
Pass narrow_products;
/* Replaces each requantization by the quickest steps that give the same result. */
Pass lower_requantization;
/* Lets the pieces of a Concat or Pad, and the results of a region, be computed where they are wanted. */
Pass place_pieces;
/* Rewrites each reduction to walk its data in the order in which it is stored. */
Pass order_reductions;
/* Packs integer products for instructions that multiply several neighbours at once. */
Pass form_dots;
/* Keeps dequantized weights as bytes or parts of bytes, which kernels widen. */
Pass widen_weights;
/* Picks the products that --blas hands to the library. */
Pass choose_blas;
/* Evaluates what is constant, laid out in the order in which the kernels read it. */
Pass pack_weights;
/* Finds the chains of tensors that are best computed a strip at a time. */
Pass form_groups;
/* What that means on a GPU: chains that one warp computes a row of, and reductions that more threads should share. */
Pass form_row_groups, split_long_reductions;

/* For a product whose own layout has been chosen: spares its operands the pass that scales them. */
void move_factors(Graph *graph, const Target *target, Tensor *product);
/* Stores a part of the tensor's formulas in the order of its loops, in panels of so many columns, and reads it. */
Expression *stored_in_panels(Graph *graph, const Target *target, const Tensor *tensor, Expression *value,
                             int64_t panel);
/* Whether widen_weights will keep this factor of a product narrow, so that no earlier pass should make floats of it.
 */
bool is_narrow_weight(Expression *factor);
/* Lets one multiply-add apply a block's zero point and scale. It follows packing, which would store their product. */
void fuse_zero_point(Tensor *product);
/* Cuts a reduction axis into runs of a length that divides it. The place in a run becomes the last axis. */
void split_reduction(Tensor *tensor, int split, Expression *length);
