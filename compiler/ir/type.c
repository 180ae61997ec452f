#include "ir/type.h"

#include "runtime/scalar.h"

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
    [TYPE_INDEX] = {"index", "ptrdiff_t", 8, false, TYPE_INDEX, INT64_MIN, INT64_MAX},
};

Scalar scalar_read(Type type, const void *data, int64_t position) {
    switch (type) {
    case TYPE_FLOAT:
        return (Scalar){.real = ((const float *)data)[position]};
    case TYPE_DOUBLE:
        return (Scalar){.real = ((const double *)data)[position]};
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
