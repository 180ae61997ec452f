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
    TYPE_FLOAT8E4M3FN,
    TYPE_FLOAT8E4M3FNUZ,
    TYPE_FLOAT8E5M2,
    TYPE_FLOAT8E5M2FNUZ,
    TYPE_FLOAT8E8M0,
    TYPE_FLOAT6E2M3,
    TYPE_FLOAT6E3M2,
    TYPE_FLOAT4E2M1,
    TYPE_INT4,
    TYPE_UINT4,
    TYPE_INT2,
    TYPE_UINT2,
    TYPE_STRING, /* a pointer to UTF-8 that ends with NUL; it can only be moved, chosen and tested for equality */
    TYPE_INDEX,  /* sizes and positions: never overflows, so it obeys ordinary algebra */
    TYPE_COUNT
} Type;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the table reads best in this order */
typedef struct TypeInfo {
    const char *name;
    const char *spelling; /* in C */
    int size;             /* bytes; for TYPE_INDEX the most that any target needs */
    bool is_real;
    Type computed_as;         /* narrow types widen on load, and round or wrap on store */
    int64_t minimum, maximum; /* integers only; uint64 spans everything, since it is held as its bits */
    int packed_bits;          /* where they are fewer than 8: in files and at the model's boundary */
    struct {
        int bits, mantissa_bits, bias, style;
    } format; /* of floats of at most 8 bits, as onnxcc_widen_small takes it */
} TypeInfo;

extern const TypeInfo type_info[TYPE_COUNT];

/* `real` for every floating type, already rounded to it; `integer` for the rest but strings. */
typedef union Scalar {
    double real;
    int64_t integer;
    const char *text;
} Scalar;

static inline bool type_is_real(Type type) { return type_info[type].is_real; }
static inline bool type_is_byte(Type type) { return type == TYPE_INT8 || type == TYPE_UINT8; }
static inline bool type_is_short_float(Type type) { return type == TYPE_FLOAT16 || type == TYPE_BFLOAT16; }
static inline bool type_is_unsigned(Type type) { return type >= TYPE_UINT8 && type <= TYPE_UINT64; }

/* The largest finite value of a narrow float. */
double type_largest(Type type);
static inline int type_bits(Type type) {
    return type_info[type].packed_bits ? type_info[type].packed_bits : 8 * type_info[type].size;
}
/* The bytes that so many elements take in a file or at the model's boundary. */
size_t packed_size(Type type, size_t count);
/* Between that form and one element to a byte. Other types come back as they are. */
const void *packed_elements(Type type, const void *data, size_t count);
const void *unpacked_elements(Type type, const void *data, size_t count);

Scalar scalar_read(Type type, const void *data, int64_t position);
void scalar_write(Type type, void *data, int64_t position, Scalar value);
/* Integers wrap; reals become integers by truncating and saturating, and NaN becomes 0. */
Scalar scalar_convert(Type to, Type from, Scalar value);
