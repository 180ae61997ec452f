/* A .npy file is a magic string, a version, a header's length, the header as a Python literal, and the elements. */
#include "import/npy.h"

#include "base/refusal.h"
#include "base/text.h"

#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { VERSION_AT = sizeof magic - 1, LENGTH_AT = VERSION_AT + 2 };

static const char *const type_codes[TYPE_COUNT] = {
    [TYPE_BOOL] = "b1",   [TYPE_INT8] = "i1",    [TYPE_INT16] = "i2",  [TYPE_INT32] = "i4",
    [TYPE_INT64] = "i8",  [TYPE_UINT8] = "u1",   [TYPE_UINT16] = "u2", [TYPE_UINT32] = "u4",
    [TYPE_UINT64] = "u8", [TYPE_FLOAT16] = "f2", [TYPE_FLOAT] = "f4",  [TYPE_DOUBLE] = "f8",
};

/* What the group in `pattern` matches in the value of the key. */
static const char *header_field(const char *header, const char *key, const char *pattern) {
    g_autoptr(GRegex) expression = g_regex_new(arena_format("'%s': *%s", key, pattern), G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(expression, header, 0, &match))
        refuse("its header has no %s that onnxcc can read", key);
    return text_kept(g_match_info_fetch(match, 1));
}

static Type read_type(const char *header) {
    const char *code = header_field(header, "descr", "'([^']+)'");
    for (Type type = 0; type < TYPE_COUNT; type++)
        if (strchr("<|", code[0]) && g_strcmp0(type_codes[type], code + 1) == 0)
            return type;
    refuse("its elements are '%s', which is not a little-endian number type", code);
}

/* Returns the size of the elements in bytes. */
static size_t read_shape(const char *header, Array *array) {
    size_t bytes = type_info[array->type].size;
    g_auto(GStrv) places = g_strsplit(header_field(header, "shape", "\\(([0-9, ]*)\\)"), ",", -1);
    for (char **place = places; *place && *g_strstrip(*place); place++) {
        gint64 extent;
        if (array->rank == MAXIMUM_RANK || !g_ascii_string_to_signed(*place, 10, 0, MAXIMUM_EXTENT, &extent, NULL) ||
            !g_size_checked_mul(&bytes, bytes, extent))
            refuse("its shape is too large");
        array->extents[array->rank++] = extent;
    }
    return bytes;
}

/* NumPy saves a transposed array as it lies in memory, with the first axis changing fastest. */
static void *from_column_major(const Array *array, const char *elements, size_t bytes) {
    size_t size = type_info[array->type].size;
    char *data = arena_allocate(bytes, 1);
    for (size_t position = 0; position < bytes / size; position++) {
        size_t rest = position, source = 0;
        for (int i = array->rank - 1; i >= 0; i--) {
            source = source * array->extents[i] + rest % array->extents[i];
            rest /= array->extents[i];
        }
        memcpy(data + position * size, elements + source * size, size);
    }
    return data;
}

Array read_npy(const char *path) {
    const char *outer_place = refusal_set_place(path);
    g_autofree char *content = NULL;
    gsize size;
    GError *error = NULL;
    if (!g_file_get_contents(path, &content, &size, &error))
        refuse("%s", error->message);
    if (size < LENGTH_AT + sizeof(uint32_t) || !g_str_has_prefix(content, magic))
        refuse("it is not a .npy file");

    size_t header_at = LENGTH_AT + (content[VERSION_AT] == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
    size_t header_length = 0;
    for (size_t at = header_at; at > LENGTH_AT; at--)
        header_length = header_length << 8 | (unsigned char)content[at - 1];
    if (header_length > size - header_at)
        refuse("it is cut off within its header");
    const char *header = arena_take(g_string_new_len(content + header_at, (gssize)header_length));

    Array array = {.type = read_type(header)};
    size_t bytes = read_shape(header, &array);
    size_t elements_at = header_at + header_length;
    if (bytes != size - elements_at)
        refuse("its shape needs %zu bytes of elements, but it holds %zu", bytes, size - elements_at);
    bool is_column_major = strcmp(header_field(header, "fortran_order", "(True|False)"), "True") == 0;
    array.data = is_column_major ? from_column_major(&array, content + elements_at, bytes)
                                 : arena_copy(content + elements_at, bytes);
    refusal_set_place(outer_place);
    return array;
}
