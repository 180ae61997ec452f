/* ONNX's element types, by the numbers and names that files use. */
#include "ops/operator.h"

#include <inttypes.h>

static const struct {
    const char *name;
    Type type;
} element_types[] = {
    {"undefined"},
    {"float", TYPE_FLOAT},
    {"uint8", TYPE_UINT8},
    {"int8", TYPE_INT8},
    {"uint16", TYPE_UINT16},
    {"int16", TYPE_INT16},
    {"int32", TYPE_INT32},
    {"int64", TYPE_INT64},
    {"string", TYPE_STRING},
    {"bool", TYPE_BOOL},
    {"float16", TYPE_FLOAT16},
    {"double", TYPE_DOUBLE},
    {"uint32", TYPE_UINT32},
    {"uint64", TYPE_UINT64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", TYPE_BFLOAT16},
    {"float8e4m3fn", TYPE_FLOAT8E4M3FN},
    {"float8e4m3fnuz", TYPE_FLOAT8E4M3FNUZ},
    {"float8e5m2", TYPE_FLOAT8E5M2},
    {"float8e5m2fnuz", TYPE_FLOAT8E5M2FNUZ},
    {"uint4", TYPE_UINT4},
    {"int4", TYPE_INT4},
    {"float4e2m1", TYPE_FLOAT4E2M1},
    {"float8e8m0", TYPE_FLOAT8E8M0},
    {"uint2", TYPE_UINT2},
    {"int2", TYPE_INT2},
    {"float6e2m3", TYPE_FLOAT6E2M3},
    {"float6e3m2", TYPE_FLOAT6E3M2},
};

Type element_type(int64_t code, const char *what) {
    if (code < 0 || code >= (int64_t)G_N_ELEMENTS(element_types))
        refuse("%s has the unknown element type %" PRId64, what, code);
    if (!element_types[code].type)
        refuse("%s has the element type %s, which is not supported", what, element_types[code].name);
    return element_types[code].type;
}

int element_type_code(Type type) {
    for (int code = 0; code < (int)G_N_ELEMENTS(element_types); code++)
        if (element_types[code].type == type)
            return code;
    return 0;
}

Type element_type_named(const char *name, const char *what) {
    for (size_t code = 0; code < G_N_ELEMENTS(element_types); code++)
        if (g_ascii_strcasecmp(element_types[code].name, name) == 0)
            return element_type((int64_t)code, what);
    refuse("%s has the unknown element type \"%s\"", what, name);
}
