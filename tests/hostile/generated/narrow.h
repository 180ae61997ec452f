/* Put ahead of a model's source, this gives it the indices of a 32-bit processor, where the sanitizers still work. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#undef PTRDIFF_MAX
#define PTRDIFF_MAX INT32_MAX
#define ptrdiff_t int32_t
