/* Elements of fewer than 8 bits are packed from the lowest bit up outside the model, and take a byte each inside.
   The sizes are the number of elements, their bits, and whether they are signed integers. */
#pragma once

#include "prelude.h"

ONNXCC_INLINE int onnxcc_unpack_bits(ONNXCC_ROUTINE_PARAMETERS) {
    const uint8_t *from = (const uint8_t *)inputs[0];
    uint8_t *to = (uint8_t *)outputs[0];
    unsigned held = 0, bits = (unsigned)sizes[1], count = 0, sign = sizes[2] ? 1u << (bits - 1) : 0;
    for (ptrdiff_t i = 0; i < sizes[0]; i++, held >>= bits, count -= bits) {
        if (count < bits) {
            held |= (unsigned)*from++ << count;
            count += 8;
        }
        to[i] = (uint8_t)(((held & ((1u << bits) - 1)) ^ sign) - sign);
    }
    (void)heap;
    return ONNXCC_OK;
}

ONNXCC_INLINE int onnxcc_pack_bits(ONNXCC_ROUTINE_PARAMETERS) {
    const uint8_t *from = (const uint8_t *)inputs[0];
    uint8_t *to = (uint8_t *)outputs[0];
    unsigned held = 0, bits = (unsigned)sizes[1], count = 0;
    for (ptrdiff_t i = 0; i < sizes[0]; i++) {
        held |= (from[i] & ((1u << bits) - 1)) << count;
        count += bits;
        if (count >= 8) {
            *to++ = (uint8_t)held;
            held >>= 8;
            count -= 8;
        }
    }
    if (count > 0)
        *to = (uint8_t)held;
    (void)heap;
    return ONNXCC_OK;
}
