/* Any field of any message may change, by way of protobuf-c's descriptors. Most such changes are refused at once, so a
   few others keep the model whole: they change a size or a type everywhere, or make an input a constant. */
#include "mutate.h"

#include "onnx.pb-c.h"
#include "ops/operator.h"

#include <math.h>
#include <string.h>

#define PICK(array) ((array)[below(G_N_ELEMENTS(array))])

enum { LONGEST_CONSTANT = 256, TYPE_CODES = 29, FLOAT_CODE = 1, INT64_CODE = 7 };

static GRand *chance;
static GPtrArray *owned;

static size_t below(size_t count) { return count ? (size_t)g_rand_int_range(chance, 0, (gint32)count) : 0; }

static void *allocate(void *context G_GNUC_UNUSED, size_t size) {
    g_ptr_array_add(owned, g_malloc0(size + 1));
    return owned->pdata[owned->len - 1];
}

static void keep(void *context G_GNUC_UNUSED, void *memory G_GNUC_UNUSED) {}

static void *unpacked(const ProtobufCMessageDescriptor *descriptor, const void *data, size_t size) {
    return protobuf_c_message_unpack(descriptor, &(ProtobufCAllocator){allocate, keep}, size, data);
}

static ProtobufCBinaryData packed(const void *message) {
    uint8_t *data = allocate(NULL, protobuf_c_message_get_packed_size(message));
    return (ProtobufCBinaryData){protobuf_c_message_pack(message, data), data};
}

static void *copied(const ProtobufCMessage *message) {
    ProtobufCBinaryData bytes = packed(message);
    return unpacked(message->descriptor, bytes.data, bytes.len);
}

/* Lengthens a repeated field, and returns the new item. */
static void *appended(void *field, size_t *count, size_t size) {
    char *items = allocate(NULL, (*count + 1) * size);
    if (*count)
        memcpy(items, *(void **)field, *count * size);
    *(void **)field = items;
    return items + (*count)++ * size;
}

#define APPEND(message, field, item)                                                                                   \
    (*(void **)appended(&(message)->field, &(message)->n_##field, sizeof(void *)) = (item))

static int64_t other_integer(int64_t value) {
    static const int64_t edges[] = {15,       16,       17,       33,       64,        65,        255,
                                    1000,     4097,     65536,    1 << 24,  1 << 30,   INT32_MAX, INT32_MIN,
                                    1L << 31, 1L << 32, 1L << 40, 1L << 62, INT64_MAX, INT64_MIN};
    return below(4) == 0 ? PICK(edges) : (int64_t)((below(2) ? (uint64_t)value : 2) + below(9) - 4);
}

static float other_real(void) {
    static const float edges[] = {0,      -0.0F, 1,    -1,    0.5F,     2,         3,  100,
                                  1e-45F, 1e-9F, 1e9F, 3e38F, INFINITY, -INFINITY, NAN};
    return PICK(edges);
}

static const char *any_operator(void) {
    size_t families = 0, rows = 0;
    while (operator_families[families])
        families++;
    const Operator *family = operator_families[below(families)];
    while (family[rows].name)
        rows++;
    return family[below(rows)].name;
}

/* One field of one message. */
typedef struct Slot {
    const ProtobufCFieldDescriptor *field;
    char *message;
} Slot;

static bool is_repeated(Slot slot) { return slot.field->label == PROTOBUF_C_LABEL_REPEATED; }
static bool is_pointer(Slot slot) {
    return slot.field->type == PROTOBUF_C_TYPE_STRING || slot.field->type == PROTOBUF_C_TYPE_MESSAGE;
}
static void *place_of(Slot slot) { return slot.message + slot.field->offset; }
static void *quantifier_of(Slot slot) { return slot.message + slot.field->quantifier_offset; }

static size_t item_size(Slot slot) {
    ProtobufCType type = slot.field->type;
    return type == PROTOBUF_C_TYPE_BYTES                                    ? sizeof(ProtobufCBinaryData)
           : type == PROTOBUF_C_TYPE_INT32 || type == PROTOBUF_C_TYPE_FLOAT ? 4
           : is_pointer(slot)                                               ? sizeof(void *)
                                                                            : 8;
}

static size_t count_of(Slot slot) {
    return is_repeated(slot)  ? *(size_t *)quantifier_of(slot)
           : is_pointer(slot) ? *(void **)place_of(slot) != NULL
                              : *(protobuf_c_boolean *)quantifier_of(slot) != 0;
}

static void *item_of(Slot slot, size_t position) {
    return is_repeated(slot) ? *(char **)place_of(slot) + position * item_size(slot) : place_of(slot);
}

static void list_slots(ProtobufCMessage *message, GArray *slots) {
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        Slot slot = {&message->descriptor->fields[i], (char *)message};
        g_array_append_val(slots, slot);
        for (size_t k = 0; slot.field->type == PROTOBUF_C_TYPE_MESSAGE && k < count_of(slot); k++)
            list_slots(*(ProtobufCMessage **)item_of(slot, k), slots);
    }
}

static bool is_named(Slot slot, const char *name) { return g_str_equal(slot.field->name, name); }

/* An item of a field of the same type, or NULL. */
static void *any_like(GArray *slots, Slot slot) {
    for (guint tries = 0; tries < 4 * slots->len; tries++) {
        Slot other = g_array_index(slots, Slot, below(slots->len));
        if (other.field->type == slot.field->type && other.field->descriptor == slot.field->descriptor &&
            count_of(other))
            return item_of(other, below(count_of(other)));
    }
    return NULL;
}

static void mutate_graph(Onnx__GraphProto *graph, ProtobufCMessage *whole);

static void mutate_bytes(Slot slot, ProtobufCBinaryData *bytes) {
    Onnx__GraphProto *body =
        is_named(slot, "g") ? unpacked(&onnx__graph_proto__descriptor, bytes->data, bytes->len) : NULL;
    bool is_integer = below(2);
    size_t size = is_integer ? sizeof(int64_t) : sizeof(float);
    if (body) {
        mutate_graph(body, &body->base);
        *bytes = packed(body);
    } else if (is_named(slot, "raw_data") && bytes->len >= size) {
        memcpy(bytes->data + below(bytes->len / size) * size,
               is_integer ? (void *)&(int64_t){other_integer(0)} : &(float){other_real()}, size);
    } else if (bytes->len) {
        bytes->data[below(bytes->len)] = below(2) ? (uint8_t)PICK("\\\"*/?().,[]|+{}->ab") : below(256);
    }
}

static void mutate_item(GArray *slots, Slot slot, void *item) {
    static const char *const names[] = {"",     "n",    "m",    "error", "*/",  "\\",        "\"",
                                        "?\?/", "a\nb", "\xff", "%n",    "int", "ai.onnx.ml"};
    void *other = any_like(slots, slot);
    switch (slot.field->type) {
    case PROTOBUF_C_TYPE_STRING:
        *(const char **)item = is_named(slot, "op_type") ? any_operator()
                               : other && below(4)       ? *(char **)other
                                                         : PICK(names);
        break;
    case PROTOBUF_C_TYPE_MESSAGE:
        *(void **)item = other ? copied(*(void **)other) : unpacked(slot.field->descriptor, "", 0);
        break;
    case PROTOBUF_C_TYPE_BYTES:
        mutate_bytes(slot, item);
        break;
    case PROTOBUF_C_TYPE_INT32:
        *(int32_t *)item = (int32_t)(below(2) ? (int64_t)below(TYPE_CODES) : other_integer(*(int32_t *)item));
        break;
    case PROTOBUF_C_TYPE_FLOAT:
        *(float *)item = other_real();
        break;
    case PROTOBUF_C_TYPE_DOUBLE:
        *(double *)item = other_real();
        break;
    default:
        *(int64_t *)item =
            is_named(slot, "version") ? (int64_t)below(NEWEST_OPSET + 1) : other_integer(*(int64_t *)item);
    }
}

static void mutate_field(GArray *slots) {
    Slot slot;
    /* Mostly one that is there, and a number or bytes rather than a name. */
    do
        slot = g_array_index(slots, Slot, below(slots->len));
    while (below(!count_of(slot) ? 64 : is_pointer(slot) ? 4 : is_named(slot, "type") ? 16 : 1));
    size_t count = count_of(slot), position = below(count);
    if (count && below(6) == 0) {
        if (is_repeated(slot))
            memmove(item_of(slot, position), item_of(slot, position + 1),
                    (--*(size_t *)quantifier_of(slot) - position) * item_size(slot));
        else if (is_pointer(slot))
            *(void **)place_of(slot) = NULL;
        else
            *(protobuf_c_boolean *)quantifier_of(slot) = false;
    } else if (is_repeated(slot) && (!count || below(5) == 0)) {
        uint64_t item[2] = {0};
        mutate_item(slots, slot, item);
        memcpy(appended(place_of(slot), quantifier_of(slot), item_size(slot)), item, item_size(slot));
    } else {
        mutate_item(slots, slot, item_of(slot, position));
        if (!is_repeated(slot) && !is_pointer(slot))
            *(protobuf_c_boolean *)quantifier_of(slot) = true;
    }
}

static Onnx__TypeProto__Tensor *tensor_type_of(Onnx__ValueInfoProto *value) {
    return value->type && value->type->tensor_type && value->type->tensor_type->shape ? value->type->tensor_type : NULL;
}

/* In every input that has the same one. An extent may also become open. */
static void change_extent(Onnx__GraphProto *graph, int64_t old) {
    int64_t extent = other_integer(old);
    char *name = below(3) ? NULL : below(2) ? "n" : "m";
    for (size_t i = 0; i < graph->n_input; i++) {
        Onnx__TypeProto__Tensor *type = tensor_type_of(graph->input[i]);
        for (size_t k = 0; type && k < type->shape->n_dim; k++) {
            Onnx__TensorShapeProto__Dimension *place = type->shape->dim[k];
            if (place->dim_value == old)
                *place = (Onnx__TensorShapeProto__Dimension){place->base, !name, extent, name};
        }
    }
}

static void change_type(Onnx__GraphProto *graph, int32_t old) {
    int32_t code = (int32_t)below(TYPE_CODES);
    for (size_t i = 0; i < graph->n_input; i++)
        if (tensor_type_of(graph->input[i]) && tensor_type_of(graph->input[i])->elem_type == old)
            tensor_type_of(graph->input[i])->elem_type = code;
}

/* The other types are mostly listed as int32. */
static void make_constant(Onnx__GraphProto *graph, Onnx__ValueInfoProto *input) {
    Onnx__TypeProto__Tensor *type = tensor_type_of(input);
    Onnx__TensorProto *tensor = unpacked(&onnx__tensor_proto__descriptor, "", 0);
    size_t count = 1;
    for (size_t i = 0; i < type->shape->n_dim; i++) {
        int64_t extent = type->shape->dim[i]->dim_value;
        if (extent < 0 || extent > LONGEST_CONSTANT || (count *= extent) > LONGEST_CONSTANT)
            return;
        *(int64_t *)appended(&tensor->dims, &tensor->n_dims, sizeof(int64_t)) = extent;
    }
    for (size_t i = 0; i < count; i++)
        if (type->elem_type == FLOAT_CODE)
            *(float *)appended(&tensor->float_data, &tensor->n_float_data, sizeof(float)) =
                below(8) ? (float)below(9) / 4 : other_real();
        else if (type->elem_type == INT64_CODE)
            *(int64_t *)appended(&tensor->int64_data, &tensor->n_int64_data, sizeof(int64_t)) =
                below(2) ? (int64_t)below(3) : other_integer(0);
        else
            *(int32_t *)appended(&tensor->int32_data, &tensor->n_int32_data, sizeof(int32_t)) =
                (int32_t)other_integer(0);
    tensor->name = input->name;
    tensor->has_data_type = true;
    tensor->data_type = type->elem_type;
    APPEND(graph, initializer, tensor);
}

static void mutate_graph(Onnx__GraphProto *graph, ProtobufCMessage *whole) {
    Onnx__ValueInfoProto *input = graph && graph->n_input ? graph->input[below(graph->n_input)] : NULL;
    Onnx__TypeProto__Tensor *type = input ? tensor_type_of(input) : NULL;
    size_t choice = type ? below(10) : SIZE_MAX;
    if (choice < 3 && type->shape->n_dim) {
        change_extent(graph, type->shape->dim[below(type->shape->n_dim)]->dim_value);
    } else if (choice == 3) {
        change_type(graph, type->elem_type);
    } else if (choice == 4) {
        make_constant(graph, input);
    } else {
        g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(Slot));
        list_slots(whole, slots);
        mutate_field(slots);
    }
}

static void begin(unsigned seed) {
    chance = g_rand_new_with_seed(seed);
    owned = g_ptr_array_new_with_free_func(g_free);
}

static size_t end(const Onnx__ModelProto *model, uint8_t *out, size_t room) {
    size_t size = model && onnx__model_proto__get_packed_size(model) <= room ? onnx__model_proto__pack(model, out) : 0;
    g_rand_free(chance);
    g_ptr_array_unref(owned);
    return size;
}

size_t mutate_model(uint8_t *data, size_t size, size_t room, unsigned seed) {
    begin(seed);
    Onnx__ModelProto *model = unpacked(&onnx__model_proto__descriptor, data, size);
    if (model)
        mutate_graph(model->graph, &model->base);
    return end(model, data, room);
}

/* Gives the tensors new names, but for one input. */
static void rename_tensors(Onnx__GraphProto *graph, const char *input, char *replacement) {
    g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(Slot));
    list_slots(&graph->base, slots);
    char mark = (char)('a' + below(26));
    for (guint i = 0; i < slots->len; i++) {
        Slot slot = g_array_index(slots, Slot, i);
        bool is_name = is_named(slot, "name") &&
                       ((ProtobufCMessage *)slot.message)->descriptor != &onnx__attribute_proto__descriptor;
        if (slot.field->type != PROTOBUF_C_TYPE_STRING || !(is_name || is_repeated(slot)))
            continue;
        for (size_t k = 0; k < count_of(slot); k++) {
            char **name = item_of(slot, k), *longer = allocate(NULL, strlen(*name) + 1);
            *g_stpcpy(longer, *name) = **name ? mark : '\0';
            *name = g_strcmp0(*name, input) == 0 ? replacement : longer;
        }
    }
}

size_t join_models(const uint8_t *first, size_t first_size, const uint8_t *second, size_t second_size, uint8_t *out,
                   size_t room, unsigned seed) {
    begin(seed);
    Onnx__ModelProto *model = unpacked(&onnx__model_proto__descriptor, first, first_size);
    Onnx__ModelProto *other = unpacked(&onnx__model_proto__descriptor, second, second_size);
    Onnx__GraphProto *graph = model ? model->graph : NULL, *next = other ? other->graph : NULL;
    if (!graph || !next || !graph->n_output || !next->n_input)
        return end(NULL, out, room);
    size_t joint = below(4) ? 0 : below(next->n_input);
    char *source = graph->output[below(graph->n_output)]->name;
    rename_tensors(next, next->input[joint]->name, source ? source : "");
    for (size_t i = 0; i < next->n_input; i++)
        if (i != joint)
            APPEND(graph, input, next->input[i]);
    for (size_t i = 0; i < next->n_node; i++)
        APPEND(graph, node, next->node[i]);
    for (size_t i = 0; i < next->n_initializer; i++)
        APPEND(graph, initializer, next->initializer[i]);
    for (size_t i = 0; i < other->n_opset_import; i++)
        APPEND(model, opset_import, other->opset_import[i]);
    graph->output = next->output;
    graph->n_output = next->n_output;
    return end(model, out, room);
}
