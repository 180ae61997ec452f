/* What every other runtime file relies on.

   The files of this folder are valid C, and are also cut into generated code. A blank line separates two
   definitions, so none may hold one; each is named by its first word that starts with onnxcc_ or vector_, and is
   copied only where that name is used. A file that is written in ONNXCC_PRECISION, with names that start with
   onnxcc_real_, is cut once for float and once for double. */
#pragma once

/* CUDA C++ has a prelude of its own, so the routines that need no text are valid C++ too. */
#if !defined(ONNXCC_INLINE)
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#if defined(__GNUC__)
#define ONNXCC_INLINE static inline __attribute__((always_inline, unused))
#define ONNXCC_UNROLLED _Pragma("GCC unroll 16")
#else
#define ONNXCC_UNROLLED
#define ONNXCC_INLINE static inline
#endif
#endif

typedef const char *onnxcc_text;

/* What a routine returns. These are the model's statuses. */
enum { ONNXCC_OK = 0, ONNXCC_BAD_SHAPE = 3, ONNXCC_BAD_INDEX = 6, ONNXCC_NO_ROOM = 7, ONNXCC_BAD_TEXT = 8 };

/* The parameters of every routine: dense row-major tensors, plain numbers, and the heap for onnxcc_text_room. */
#define ONNXCC_ROUTINE_PARAMETERS                                                                                      \
    const void *const *inputs, void *const *outputs, const ptrdiff_t *sizes, ptrdiff_t *heap
