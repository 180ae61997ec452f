/* Turns a fuzzer's bytes into numbers. Each takes two, a kind and a payload, so that a mutation changes one number and
   most numbers are small enough to pass for an index. fuzzing.py writes the same form. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* The low bits of a kind. Those not named give 0 to 7. */
enum { SIGNED_BYTE = 0, NEGATIVE = 5, EDGE = 6, NEAR_POWER = 7, KINDS = 8 };

typedef struct Code {
    uint8_t kind, payload;
} Code;

static inline int64_t integer_of(Code code) {
    static const int64_t edges[] = {INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX, UINT32_MAX, -INT64_MAX, 46341, -1};
    switch (code.kind % KINDS) {
    case SIGNED_BYTE:
        return (int8_t)code.payload;
    case NEGATIVE:
        return -(code.payload % 8);
    case EDGE:
        return edges[code.payload % 8];
    case NEAR_POWER: {
        uint64_t size = ((uint64_t)1 << code.payload % 64) + (uint64_t)(code.kind / KINDS % 3) - 1;
        return (int64_t)(code.payload & 64 ? 0 - size : size);
    }
    default:
        return code.payload % 8;
    }
}

static inline double real_of(Code code) {
    static const double edges[] = {NAN, INFINITY, -INFINITY, -0.0, FLT_MAX, -FLT_MAX, FLT_TRUE_MIN, DBL_MAX};
    if (code.kind % KINDS == EDGE)
        return edges[code.payload % 8];
    return ldexp((double)integer_of(code), code.kind % KINDS == NEAR_POWER ? 0 : -(code.kind / KINDS));
}

/* Integers wrap, bools and narrow floats take any bits, and packed types are drawn a byte at a time. */
static inline void write_element(void *to, const char *type, size_t size, Code code) {
    int64_t bits = size == 2 && strstr(type, "float") ? code.payload << 8 | code.kind : integer_of(code);
    if (strcmp(type, "float") == 0)
        *(float *)to = (float)real_of(code);
    else if (strcmp(type, "double") == 0)
        *(double *)to = real_of(code);
    else
        memcpy(to, &bits, size);
}
