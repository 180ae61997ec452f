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

Declared read_declared(const Onnx__TypeProto *type) {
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
