/* Element types, and single values of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum Type {
    TYPE_NONE,
    TYPE_BOOL,
    TYPE_INT8,
    TYPE_INT16,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_UINT8,
    TYPE_UINT16,
    TYPE_UINT32,
    TYPE_UINT64,
    TYPE_FLOAT16,
    TYPE_BFLOAT16,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_INDEX, /* sizes and positions: never overflows, so it obeys ordinary algebra */
    TYPE_COUNT
} Type;

typedef struct TypeInfo {
    const char *name;
    const char *spelling; /* in C */
    int size;             /* bytes; for TYPE_INDEX the most that any target needs */
    bool is_real;
    Type computed_as;         /* narrow floats widen on load and round on store */
    int64_t minimum, maximum; /* integers only; uint64 spans everything, since it is held as its bits */
} TypeInfo;

extern const TypeInfo type_info[TYPE_COUNT];

/* `real` for every floating type, already rounded to it; `integer` for the rest. */
typedef union Scalar {
    double real;
    int64_t integer;
} Scalar;

static inline bool type_is_real(Type type) { return type_info[type].is_real; }
static inline bool type_is_unsigned(Type type) { return type >= TYPE_UINT8 && type <= TYPE_UINT64; }

Scalar scalar_read(Type type, const void *data, int64_t position);
void scalar_write(Type type, void *data, int64_t position, Scalar value);
/* Integers wrap; reals become integers by truncating and saturating, and NaN becomes 0. */
Scalar scalar_convert(Type to, Type from, Scalar value);
