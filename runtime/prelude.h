/* What every other runtime file relies on.

   The files of this folder are valid C, and are also cut into generated code. A blank line separates two
   definitions, so none may hold one; each is named by its first word that starts with onnxcc_ or vector_, and is
   copied only where that name is used. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__GNUC__)
#define ONNXCC_INLINE static inline __attribute__((always_inline, unused))
#else
#define ONNXCC_INLINE static inline
#endif
