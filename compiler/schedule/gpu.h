/* The schedules of a GPU. Most kernels are the plain loops, whose outer ones plan_launches hands to the threads. */
#pragma once

#include "schedule/kernel.h"

/* Begins a kernel that shares out its work by itself. The counters are those of the block and of the thread. */
Tuple gpu_position(Block *block, Expression *blocks, int threads);
Buffer *shared_array(Block *block, Program *program, Type type, int64_t count);
/* The nest with counters replaced by the place that a flat number has among them. */
Nest nest_at(Nest nest, Tuple counters, Expression *flat);

/* `runs_along_terms` says that neighbouring terms lie together, where neighbouring results do not. */
void schedule_on_gpu(Block *block, Nest nest, const Tensor *tensor, bool runs_along_terms);
/* Returns false, having added nothing, unless the nest is a product with enough rows and columns. */
bool schedule_shared_tiles(Block *block, Nest nest, const Tensor *tensor);
/* The threads of a warp share the reduction, and each ends up with the body's value. */
Expression *reduce_in_warp(Block *block, Nest nest, Expression *thread);
void schedule_row_group(Block *block, StorageMap *map, const Group *group);

/* Gives each kernel in the block its blocks and threads. */
void plan_launches(Block block);
