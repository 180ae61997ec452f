/* The types that a file declares for its values. */
#include "import/model.h"

/* Leaves `type` as it is unless the field is there. */
static bool enter(const Onnx__TypeProto **type, bool is_there, ProtobufCBinaryData field) {
    if (is_there) {
        const Onnx__TypeProto__Container *inner =
            unpack(&onnx__type_proto__container__descriptor, (Bytes){field.data, field.len});
        *type = inner ? inner->elem_type : NULL;
    }
    return is_there;
}

static Declared read_map(ProtobufCBinaryData field) {
    const Onnx__TypeProto__Map *map = unpack(&onnx__type_proto__map__descriptor, (Bytes){field.data, field.len});
    if (!map || !map->value_type || !map->value_type->tensor_type)
        refuse("the values of a map must be numbers or strings");
    Declared declared = {.type = element_type(map->value_type->tensor_type->elem_type, "a value"),
                         .key_type = element_type(map->key_type, "a key")};
    if (declared.key_type != TYPE_STRING && declared.key_type != TYPE_INT64)
        refuse("the keys of a map must be int64 or strings");
    return declared;
}

Declared read_declared(const Onnx__TypeProto *type) {
    if (type && type->has_map_type)
        return read_map(type->map_type);
    Declared declared = {0};
    declared.is_optional = type && enter(&type, type->has_optional_type, type->optional_type);
    declared.is_sequence = type && enter(&type, type->has_sequence_type, type->sequence_type);
    if (!type || !type->tensor_type) {
        const char *kind = !type                          ? NULL
                           : type->has_sequence_type      ? "a sequence"
                           : type->has_map_type           ? "a map"
                           : type->has_optional_type      ? "an optional"
                           : type->has_sparse_tensor_type ? "a sparse tensor"
                                                          : NULL;
        if (kind)
            refuse("it %s %s, which is not supported", declared.is_optional || declared.is_sequence ? "holds" : "is",
                   kind);
        refuse("the file does not declare it as a tensor");
    }
    declared.type = element_type(type->tensor_type->elem_type, "it");
    declared.shape = type->tensor_type->shape;
    return declared;
}
