/* Finds a stored tensor's elements: raw in the model, in another file, or as a list of numbers. */
#include "import/tensor.h"

#include "ops/operator.h"

#include <inttypes.h>
#include <string.h>

enum { LOCATION_EXTERNAL = 1 };

/* Returns the number of elements. */
static size_t read_shape(const int64_t *extents, size_t rank, const char *what, Array *array) {
    if (rank > MAXIMUM_RANK)
        refuse("%s has rank %zu, but at most %d is supported", what, rank, MAXIMUM_RANK);
    size_t count = 1;
    bool is_empty = false;
    for (; array->rank < (int)rank; array->rank++) {
        int64_t extent = extents[array->rank];
        if (extent < 0 || extent > MAXIMUM_EXTENT)
            refuse("%s has the invalid extent %" PRId64, what, extent);
        if (!g_size_checked_mul(&count, count, (size_t)MAX(extent, 1)) || count > PTRDIFF_MAX / sizeof(double))
            refuse("%s has too many elements", what);
        is_empty |= extent == 0;
        array->extents[array->rank] = extent;
    }
    return is_empty ? 0 : count;
}

static const char *external_entry(const Onnx__TensorProto *stored, const char *key) {
    for (size_t i = 0; i < stored->n_external_data; i++)
        if (g_str_equal(text_of(stored->external_data[i]->key), key))
            return text_of(stored->external_data[i]->value);
    return NULL;
}

static size_t external_number(const Onnx__TensorProto *stored, const char *key, size_t otherwise, const char *what) {
    const char *text = external_entry(stored, key);
    guint64 value = otherwise;
    if (text && !g_ascii_string_to_unsigned(text, 10, 0, PTRDIFF_MAX, &value, NULL))
        refuse("the external data of %s has the invalid %s \"%s\"", what, key, text);
    return value;
}

static Bytes external_bytes(Files *files, const Onnx__TensorProto *stored, size_t needed, const char *what) {
    const char *location = external_entry(stored, "location");
    if (!location || !location[0])
        refuse("%s has external data, but names no file", what);
    Bytes file = files_read_external(files, location);
    size_t offset = external_number(stored, "offset", 0, what),
           length = external_number(stored, "length", needed, what);
    if (offset > file.size || length > file.size - offset)
        refuse("the external data file %s is cut off: it has %zu bytes, but %s needs %zu from offset %zu", location,
               file.size, what, length, offset);
    return (Bytes){file.data + offset, length};
}

/* Narrow integers, and the bits of narrow floats, are each listed as a wider integer. */
static Bytes narrowed(Type type, Type listed_as, const void *listed, size_t count) {
    size_t size = (size_t)type_info[type].size;
    unsigned char *data = arena_allocate(count, size);
    for (size_t i = 0; i < count; i++) {
        Type bits = size == 1 && type != TYPE_BOOL ? TYPE_UINT8 : type_is_real(type) ? TYPE_UINT16 : type;
        scalar_write(bits, data, (int64_t)i,
                     scalar_convert(bits, listed_as, scalar_read(listed_as, listed, (int64_t)i)));
    }
    return (Bytes){data, count * size};
}

const char *text_from(ProtobufCBinaryData stored) {
    if (stored.len && !g_utf8_validate_len((const char *)stored.data, stored.len, NULL))
        refuse("a text is not UTF-8, or holds a NUL");
    return stored.len ? arena_format("%.*s", (int)stored.len, (const char *)stored.data) : "";
}

static Bytes listed_bytes(const Onnx__TensorProto *stored, Type type) {
    switch (type) {
    case TYPE_FLOAT:
        return (Bytes){(const void *)stored->float_data, stored->n_float_data * sizeof(float)};
    case TYPE_DOUBLE:
        return (Bytes){(const void *)stored->double_data, stored->n_double_data * sizeof(double)};
    case TYPE_INT64:
        return (Bytes){(const void *)stored->int64_data, stored->n_int64_data * sizeof(int64_t)};
    case TYPE_STRING: {
        const char **texts = NEW_ARRAY(const char *, stored->n_string_data);
        for (size_t i = 0; i < stored->n_string_data; i++)
            texts[i] = text_from(stored->string_data[i]);
        return (Bytes){(const void *)texts, stored->n_string_data * sizeof *texts};
    }
    case TYPE_UINT32:
    case TYPE_UINT64:
        return narrowed(type, TYPE_UINT64, stored->uint64_data, stored->n_uint64_data);
    case TYPE_FLOAT6E2M3:
    case TYPE_FLOAT6E3M2: {
        /* Unlike the other types below a byte, these are listed one by one. */
        Bytes codes = narrowed(type, TYPE_INT32, stored->int32_data, stored->n_int32_data);
        return (Bytes){packed_elements(type, codes.data, codes.size), packed_size(type, codes.size)};
    }
    default:
        return narrowed(type, TYPE_INT32, stored->int32_data, stored->n_int32_data);
    }
}

Array read_array(Files *files, const Onnx__TensorProto *stored, const char *what) {
    Array array = {element_type(stored->data_type, what)};
    size_t count = read_shape(stored->dims, stored->n_dims, what, &array), size = (size_t)type_info[array.type].size;
    Bytes bytes = array.type == TYPE_STRING ? listed_bytes(stored, array.type)
                  : stored->data_location == LOCATION_EXTERNAL
                      ? external_bytes(files, stored, packed_size(array.type, count), what)
                  : stored->raw_data.len ? (Bytes){stored->raw_data.data, stored->raw_data.len}
                                         : listed_bytes(stored, array.type);
    if (bytes.size != packed_size(array.type, count))
        refuse("%s holds %zu bytes of data, but its shape needs %zu", what, bytes.size, packed_size(array.type, count));
    bytes = (Bytes){unpacked_elements(array.type, bytes.data, count), count * size};
    /* Any byte but 0 is true in a file, whereas C knows only 1. */
    if (array.type == TYPE_BOOL)
        bytes = narrowed(TYPE_BOOL, TYPE_UINT8, bytes.data, count);
    array.data = !bytes.data || (uintptr_t)bytes.data & (size - 1) ? arena_copy(bytes.data, bytes.size) : bytes.data;
    return array;
}

/* The indices are either row-major positions, or a row of coordinates for each value. */
static int64_t sparse_position(const Array *indices, const Array *dense, int64_t item, const char *what) {
    int64_t position = 0, width = indices->rank == 1 ? 1 : dense->rank;
    for (int i = 0; i < width; i++) {
        int64_t extent = indices->rank == 1 ? array_count(dense) : dense->extents[i];
        int64_t index = scalar_read(TYPE_INT64, indices->data, item * width + i).integer;
        if (index < 0 || index >= extent)
            refuse("%s has the index %" PRId64 ", which is out of range", what, index);
        position = position * extent + index;
    }
    return position;
}

Array read_sparse_array(Files *files, const Onnx__SparseTensorProto *stored, const char *what) {
    if (!stored->values)
        refuse("%s has no values", what);
    Array values = read_array(files, stored->values, what), dense = {values.type};
    Array indices = stored->indices ? read_array(files, stored->indices, what) : (Array){TYPE_INT64, 1};
    size_t count = read_shape(stored->dims, stored->n_dims, what, &dense), size = (size_t)type_info[dense.type].size;
    if (count > MAXIMUM_EXTENT)
        refuse("%s has too many elements to be stored densely", what);
    if (indices.type != TYPE_INT64 || values.rank != 1 || indices.extents[0] != values.extents[0] ||
        (indices.rank != 1 && (indices.rank != 2 || indices.extents[1] != dense.rank)))
        refuse("%s needs an int64 position, or a row of coordinates, for each of its values", what);
    spend_on_storing((double)count * (double)size);
    char *data = arena_allocate(count, size);
    for (size_t i = 0; dense.type == TYPE_STRING && i < count; i++)
        scalar_write(TYPE_STRING, data, (int64_t)i, (Scalar){.text = ""});
    for (int64_t i = 0; i < values.extents[0]; i++)
        memcpy(data + sparse_position(&indices, &dense, i, what) * size, (const char *)values.data + i * size, size);
    dense.data = data;
    return dense;
}

Tensor *constant_from(Graph *graph, Array array) {
    return graph_constant(graph, array.type, array_shape(&array), array.data);
}
