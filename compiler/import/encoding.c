/* Reads protobuf. It first walks the bytes, for what protobuf-c would misread or take too long over. */
#include "base/limits.h"
#include "base/refusal.h"
#include "import/file.h"
#include "onnx.pb-c.h"

#include <string.h>

enum { MOST_FIELDS = 32, NUMBER_SHIFT = 3, DIGIT_BITS = 7 };

typedef struct Walk {
    int64_t nodes;
    int depth;
    const char *fault; /* the first */
} Walk;

#define NOTE(walk, ...) ((walk)->fault = (walk)->fault ? (walk)->fault : arena_format(__VA_ARGS__))

static bool take_number(Bytes *rest, uint64_t *number) {
    *number = 0;
    for (int shift = 0; shift < 64 && rest->size; shift += DIGIT_BITS) {
        rest->size--;
        *number |= (uint64_t)(*rest->data & INT8_MAX) << shift;
        if (*rest->data++ <= INT8_MAX)
            return true;
    }
    return false;
}

/* `content` stays empty for a number. */
static bool take_field(Bytes *rest, uint64_t *key, Bytes *content) {
    if (!take_number(rest, key) || *key > UINT32_MAX || !(*key >> NUMBER_SHIFT))
        return false;
    ProtobufCWireType wire = *key % (1 << NUMBER_SHIFT);
    uint64_t size = wire == PROTOBUF_C_WIRE_TYPE_32BIT ? 4 : wire == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 0;
    if (wire == PROTOBUF_C_WIRE_TYPE_VARINT)
        return take_number(rest, &size);
    bool has_length = wire == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    if ((has_length ? !take_number(rest, &size) : !size) || size > rest->size)
        return false;
    *content = (Bytes){rest->data, has_length ? size : 0};
    *rest = (Bytes){rest->data + size, rest->size - size};
    return true;
}

/* The pieces of one message are copied at each merge, and these lists are searched for each node. */
static int64_t most_occurrences(const ProtobufCFieldDescriptor *field) {
    static const char *const searched[] = {"attribute", "attribute_proto", "external_data", "opset_import", NULL};
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return MOST_MERGES;
    return field->type == PROTOBUF_C_TYPE_MESSAGE && g_strv_contains(searched, field->name) ? MOST_SETTINGS : INT64_MAX;
}

static bool walk_message(Walk *walk, const ProtobufCMessageDescriptor *descriptor, Bytes rest, bool is_prose);

static bool walk_field(Walk *walk, const ProtobufCFieldDescriptor *field, Bytes content, bool is_prose) {
    static const char *const prose[] = {"doc_string", "metadata_props", "producer_name", NULL};
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return walk_message(walk, field->descriptor, content,
                            field->descriptor == &onnx__string_string_entry_proto__descriptor &&
                                g_strv_contains(prose, field->name));
    /* protobuf-c would end it there, and so make it equal to other names. */
    if (field->type == PROTOBUF_C_TYPE_STRING && content.size && memchr(content.data, '\0', content.size) &&
        !is_prose && !g_strv_contains(prose, field->name))
        NOTE(walk, "a name holds a NUL, after \"%s\"", (const char *)content.data);
    if (field->type == PROTOBUF_C_TYPE_BYTES && g_str_equal(field->name, "g")) {
        /* A damaged graph is refused where it is needed. */
        if (++walk->depth > DEEPEST_NESTING)
            NOTE(walk, "graphs are nested more than %d deep", DEEPEST_NESTING);
        else
            walk_message(walk, &onnx__graph_proto__descriptor, content, false);
        walk->depth--;
    }
    return true;
}

static bool walk_message(Walk *walk, const ProtobufCMessageDescriptor *descriptor, Bytes rest, bool is_prose) {
    int64_t counts[MOST_FIELDS] = {0};
    if (descriptor == &onnx__node_proto__descriptor && ++walk->nodes > MOST_NODES)
        NOTE(walk, "the model has more than %d nodes", MOST_NODES);
    while (rest.size) {
        uint64_t key;
        Bytes content = {0};
        if (!take_field(&rest, &key, &content))
            return false;
        const ProtobufCFieldDescriptor *field =
            walk->fault ? NULL : protobuf_c_message_descriptor_get_field(descriptor, key >> NUMBER_SHIFT);
        if (!field)
            continue;
        int64_t count = ++counts[field - descriptor->fields];
        if (count > MOST_MERGES && count > most_occurrences(field))
            NOTE(walk, "the field \"%s\" of one %s is given more than %d times", field->name, descriptor->short_name,
                 (int)count - 1);
        if (!walk_field(walk, field, content, is_prose))
            return false;
    }
    return true;
}

static void *allocate(void *context G_GNUC_UNUSED, size_t size) { return arena_allocate(size, 1); }

static void release(void *context G_GNUC_UNUSED, void *memory) { arena_release(memory); }

void *unpack(const ProtobufCMessageDescriptor *descriptor, Bytes bytes) {
    Walk walk = {0};
    if (!walk_message(&walk, descriptor, bytes, false))
        return NULL;
    if (walk.fault)
        refuse("%s", walk.fault);
    ProtobufCAllocator allocator = {allocate, release};
    return protobuf_c_message_unpack(descriptor, &allocator, bytes.size, bytes.data);
}
