/* MurmurHash3 of 32 bits, which scikit-learn's FeatureHasher uses. */
#pragma once

#include "prelude.h"

ONNXCC_INLINE uint32_t onnxcc_rotate(uint32_t word, int bits) { return word << bits | word >> (32 - bits); }

ONNXCC_INLINE uint32_t onnxcc_murmur_word(uint32_t hash, uint32_t word, bool is_whole) {
    hash ^= onnxcc_rotate(word * 0xcc9e2d51u, 15) * 0x1b873593u;
    return is_whole ? onnxcc_rotate(hash, 13) * 5 + 0xe6546b64u : hash;
}

/* Inputs: the keys, which are texts or the bits of numbers in a uint64, and the seed. Sizes: keys, and the bytes of a
   number or 0 for texts. */
ONNXCC_INLINE int onnxcc_murmur_keys(ONNXCC_ROUTINE_PARAMETERS) {
    for (ptrdiff_t i = 0; i < sizes[0]; i++) {
        uint32_t hash = *(const uint32_t *)inputs[1], length = 0, word = 0;
        for (; length < (uint32_t)sizes[1]; length += 4)
            hash = onnxcc_murmur_word(hash, (uint32_t)(((const uint64_t *)inputs[0])[i] >> 8 * length), true);
        const unsigned char *at = (const unsigned char *)(sizes[1] ? "" : ((const onnxcc_text *)inputs[0])[i]);
        for (; at[0] && at[1] && at[2] && at[3]; at += 4, length += 4)
            hash = onnxcc_murmur_word(
                hash, at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24, true);
        for (; *at; at++)
            word |= (uint32_t)*at << 8 * (length++ % 4);
        hash = onnxcc_murmur_word(hash, word, false) ^ length;
        hash = (hash ^ hash >> 16) * 0x85ebca6bu;
        hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
        ((uint32_t *)outputs[0])[i] = hash ^ hash >> 16;
    }
    (void)heap;
    return ONNXCC_OK;
}
