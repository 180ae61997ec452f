/* What a self-test and the compiler that prepares it must compute alike. */
#pragma once

#include "prelude.h"

ONNXCC_INLINE uint32_t onnxcc_digest(uint32_t digest, uint32_t word) {
    digest = (digest ^ word) * 0x9e3779b1u;
    return digest ^ digest >> 15;
}

ONNXCC_INLINE uint32_t onnxcc_digest_integer(uint32_t digest, uint64_t value) {
    return onnxcc_digest(onnxcc_digest(digest, (uint32_t)value), (uint32_t)(value >> 32));
}

ONNXCC_INLINE uint32_t onnxcc_digest_text(uint32_t digest, const char *text) {
    do
        digest = onnxcc_digest(digest, (unsigned char)*text);
    while (*text++);
    return digest;
}

/* Which element of a stock an input has at this position. */
ONNXCC_INLINE size_t onnxcc_stock_place(uint32_t input, size_t position, size_t rows, size_t columns) {
    return onnxcc_digest_integer(onnxcc_digest(1, input), position) % rows * columns + position % columns;
}
