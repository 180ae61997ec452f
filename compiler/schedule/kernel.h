/* The kernel that computes one tensor. */
#pragma once

#include "schedule/nest.h"

/* Adds the kernel for a box of the tensor, if it needs one. Scans and scatters are only ever computed whole. */
void schedule_kernel(Block *block, StorageMap *map, const Variant *variant, Tensor *tensor, Box box);
