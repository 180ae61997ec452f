#pragma once

#include "schedule/kernel.h"

/* The loop over a group's strips. With several parts, it must stand inside a team of threads. */
void schedule_group(Block *block, StorageMap *map, const Variant *variant, const Group *group, int parts);
