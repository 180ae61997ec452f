/* The kernel that computes one tensor. */
#pragma once

#include "schedule/nest.h"

enum { FIRST_KERNEL_VARIABLE = 1 << 24 };

/* Adds the kernel for a box of the tensor, if it needs one. Scans and scatters are only ever computed whole. */
void schedule_kernel(Block *block, StorageMap *map, const Variant *variant, Tensor *tensor, Box box);
/* Picks the schedule for a nest that does the tensor's work, or a part of it. */
void schedule_compute(Block *block, Nest nest, Tensor *tensor);
/* The same for a nest that only stores one value. */
void schedule_fill(Block *block, Nest nest);
void schedule_scan(Block *block, StorageMap *map, Tensor *scan);
void schedule_scatter(Block *block, StorageMap *map, Tensor *scatter, int lanes);
/* Returns false, having added nothing, unless the nest has rows and columns. Fills the three buffers as it needs. */
bool schedule_with_blas(Block *block, Nest nest, Tensor *tensor, Buffer **buffers);
void add_kernel(Block *block, Program *program, Tensor *tensor, Block body, Expression *steps);
/* Adds a kernel that calls the routine. The buffers are read from and written at their starts. */
void schedule_call(Block *block, Statement call, const Tensor *tensor);
/* Under onnxcc bench, reports the kernel that comes next. */
void schedule_probe(Block *block, Program *program, Tensor *tensor, Expression *steps);
