#include "ir/type.h"

#include "base/arena.h"
#include "runtime/packing.h"
#include "runtime/scalar.h"

#define SMALL_FLOAT(name, bits, ...)                                                                                   \
    {                                                                                                                  \
        name, "uint8_t", 1, true, TYPE_FLOAT, INT64_MIN, INT64_MAX, (bits) % 8, { bits, __VA_ARGS__ }                  \
    }
#define FORMAT(type)                                                                                                   \
    type_info[type].format.bits, type_info[type].format.mantissa_bits, type_info[type].format.bias,                    \
        type_info[type].format.style

const TypeInfo type_info[TYPE_COUNT] = {
    [TYPE_NONE] = {"none", "void", 1, false, TYPE_NONE, 0, 0},
    [TYPE_BOOL] = {"bool", "bool", 1, false, TYPE_BOOL, 0, 1},
    [TYPE_INT8] = {"int8", "int8_t", 1, false, TYPE_INT8, INT8_MIN, INT8_MAX},
    [TYPE_INT16] = {"int16", "int16_t", 2, false, TYPE_INT16, INT16_MIN, INT16_MAX},
    [TYPE_INT32] = {"int32", "int32_t", 4, false, TYPE_INT32, INT32_MIN, INT32_MAX},
    [TYPE_INT64] = {"int64", "int64_t", 8, false, TYPE_INT64, INT64_MIN, INT64_MAX},
    [TYPE_UINT8] = {"uint8", "uint8_t", 1, false, TYPE_UINT8, 0, UINT8_MAX},
    [TYPE_UINT16] = {"uint16", "uint16_t", 2, false, TYPE_UINT16, 0, UINT16_MAX},
    [TYPE_UINT32] = {"uint32", "uint32_t", 4, false, TYPE_UINT32, 0, UINT32_MAX},
    [TYPE_UINT64] = {"uint64", "uint64_t", 8, false, TYPE_UINT64, INT64_MIN, INT64_MAX},
    [TYPE_FLOAT16] = {"float16", "uint16_t", 2, true, TYPE_FLOAT, INT64_MIN, INT64_MAX},
    [TYPE_BFLOAT16] = {"bfloat16", "uint16_t", 2, true, TYPE_FLOAT, INT64_MIN, INT64_MAX},
    [TYPE_FLOAT] = {"float", "float", 4, true, TYPE_FLOAT, INT64_MIN, INT64_MAX},
    [TYPE_DOUBLE] = {"double", "double", 8, true, TYPE_DOUBLE, INT64_MIN, INT64_MAX},
    [TYPE_FLOAT8E4M3FN] = SMALL_FLOAT("float8e4m3fn", 8, 3, 7, 1),
    [TYPE_FLOAT8E4M3FNUZ] = SMALL_FLOAT("float8e4m3fnuz", 8, 3, 8, 3),
    [TYPE_FLOAT8E5M2] = SMALL_FLOAT("float8e5m2", 8, 2, 15, 2),
    [TYPE_FLOAT8E5M2FNUZ] = SMALL_FLOAT("float8e5m2fnuz", 8, 2, 16, 3),
    [TYPE_FLOAT8E8M0] = SMALL_FLOAT("float8e8m0", 8, 0, 127, 4),
    [TYPE_FLOAT6E2M3] = SMALL_FLOAT("float6e2m3", 6, 3, 1, 0),
    [TYPE_FLOAT6E3M2] = SMALL_FLOAT("float6e3m2", 6, 2, 3, 0),
    [TYPE_FLOAT4E2M1] = SMALL_FLOAT("float4e2m1", 4, 1, 1, 0),
    [TYPE_INT4] = {"int4", "int8_t", 1, false, TYPE_INT32, -8, 7, 4},
    [TYPE_UINT4] = {"uint4", "uint8_t", 1, false, TYPE_INT32, 0, 15, 4},
    [TYPE_INT2] = {"int2", "int8_t", 1, false, TYPE_INT32, -2, 1, 2},
    [TYPE_UINT2] = {"uint2", "uint8_t", 1, false, TYPE_INT32, 0, 3, 2},
    [TYPE_STRING] = {"string", "onnxcc_text", 8, false, TYPE_STRING, INT64_MIN, INT64_MAX},
    [TYPE_INDEX] = {"index", "ptrdiff_t", 8, false, TYPE_INDEX, INT64_MIN, INT64_MAX},
};

double type_largest(Type type) {
    double largest = 0;
    for (int code = 0; code < (type_info[type].size == 1 ? 0xff : 0x7fff); code++) {
        double value =
            scalar_read(type,
                        type_info[type].size == 1 ? (void *)&(uint8_t){(uint8_t)code} : &(uint16_t){(uint16_t)code}, 0)
                .real;
        largest = isfinite(value) ? fmax(largest, value) : largest;
    }
    return largest;
}

size_t packed_size(Type type, size_t count) {
    size_t bits = (size_t)type_info[type].packed_bits;
    return bits ? (count * bits + 7) / 8 : count * (size_t)type_info[type].size;
}

static const void *repack(int (*routine)(ONNXCC_ROUTINE_PARAMETERS), Type type, const void *data, size_t count) {
    const TypeInfo *info = &type_info[type];
    if (!info->packed_bits)
        return data;
    void *result = arena_allocate(count, 1);
    routine(&data, &result, (ptrdiff_t[]){(ptrdiff_t)count, info->packed_bits, !info->is_real && info->minimum < 0},
            NULL);
    return result;
}

const void *packed_elements(Type type, const void *data, size_t count) {
    return repack(onnxcc_pack_bits, type, data, count);
}

const void *unpacked_elements(Type type, const void *data, size_t count) {
    return repack(onnxcc_unpack_bits, type, data, count);
}

Scalar scalar_read(Type type, const void *data, int64_t position) {
    if (type_info[type].format.bits)
        return (Scalar){.real = onnxcc_widen_small(((const uint8_t *)data)[position], FORMAT(type))};
    switch (type) {
    case TYPE_FLOAT:
        return (Scalar){.real = ((const float *)data)[position]};
    case TYPE_DOUBLE:
        return (Scalar){.real = ((const double *)data)[position]};
    case TYPE_STRING: {
        /* A routine may leave part of its room unset. */
        const char *text = ((const char *const *)data)[position];
        return (Scalar){.text = text ? text : ""};
    }
    case TYPE_FLOAT16:
        return (Scalar){.real = onnxcc_widen_float16(((const uint16_t *)data)[position])};
    case TYPE_BFLOAT16:
        return (Scalar){.real = onnxcc_widen_bfloat16(((const uint16_t *)data)[position])};
    default:
        break;
    }
    Scalar bits;
    switch (type_info[type].size) {
    case 1:
        bits.integer = ((const uint8_t *)data)[position];
        break;
    case 2:
        bits.integer = ((const uint16_t *)data)[position];
        break;
    case 4:
        bits.integer = ((const uint32_t *)data)[position];
        break;
    default:
        bits.integer = ((const int64_t *)data)[position];
    }
    return scalar_convert(type, TYPE_INT64, bits);
}

void scalar_write(Type type, void *data, int64_t position, Scalar value) {
    if (type == TYPE_FLOAT)
        ((float *)data)[position] = (float)value.real;
    else if (type == TYPE_DOUBLE)
        ((double *)data)[position] = value.real;
    else if (type == TYPE_STRING)
        ((const char **)data)[position] = value.text;
    else if (type_info[type].format.bits)
        ((uint8_t *)data)[position] = onnxcc_narrow_small((float)value.real, FORMAT(type));
    else if (type == TYPE_FLOAT16)
        ((uint16_t *)data)[position] = onnxcc_narrow_float16((float)value.real);
    else if (type == TYPE_BFLOAT16)
        ((uint16_t *)data)[position] = onnxcc_narrow_bfloat16((float)value.real);
    else if (type_info[type].size == 1)
        ((uint8_t *)data)[position] = (uint8_t)value.integer;
    else if (type_info[type].size == 2)
        ((uint16_t *)data)[position] = (uint16_t)value.integer;
    else if (type_info[type].size == 4)
        ((uint32_t *)data)[position] = (uint32_t)value.integer;
    else
        ((int64_t *)data)[position] = value.integer;
}

static double to_real(Type to, Type from, Scalar value) {
    if (to == TYPE_DOUBLE)
        return type_is_real(from)    ? value.real
               : from == TYPE_UINT64 ? (double)(uint64_t)value.integer
                                     : (double)value.integer;
    float single = type_is_real(from)    ? (float)value.real
                   : from == TYPE_UINT64 ? (float)(uint64_t)value.integer
                                         : (float)value.integer;
    if (type_info[to].format.bits)
        return onnxcc_widen_small(onnxcc_narrow_small(single, FORMAT(to)), FORMAT(to));
    if (to == TYPE_FLOAT16)
        return onnxcc_widen_float16(onnxcc_narrow_float16(single));
    return to == TYPE_BFLOAT16 ? onnxcc_widen_bfloat16(onnxcc_narrow_bfloat16(single)) : single;
}

static int64_t saturate(Type to, double value) {
    if (to == TYPE_UINT64)
        return !(value > 0) ? 0 : value >= 0x1p64 ? -1 : (int64_t)(uint64_t)value;
    const TypeInfo *info = &type_info[to];
    if (isnan(value))
        return 0;
    return value <= (double)info->minimum   ? info->minimum
           : value >= (double)info->maximum ? info->maximum
                                            : (int64_t)value;
}

Scalar scalar_convert(Type to, Type from, Scalar value) {
    if (type_is_real(to))
        return (Scalar){.real = to_real(to, from, value)};
    if (to == TYPE_BOOL)
        return (Scalar){.integer = type_is_real(from) ? value.real != 0 : value.integer != 0};
    if (type_is_real(from))
        return (Scalar){.integer = saturate(to, value.real)};
    if (type_info[to].size == 8)
        return value;
    uint64_t least = (uint64_t)type_info[to].minimum, mask = (uint64_t)type_info[to].maximum - least;
    return (Scalar){.integer = (int64_t)((((uint64_t)value.integer - least) & mask) + least)};
}
