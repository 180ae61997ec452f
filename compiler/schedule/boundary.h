/* What runs before the model's tensors are computed, and after nothing can fail any more. */
#pragma once

#include "schedule/storage.h"

Block schedule_prologue(StorageMap *map);
Block schedule_epilogue(StorageMap *map);
