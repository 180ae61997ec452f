/* A sequence is its tensors' elements end to end, and a table with a row of extents for each, filled up with -1. An
   optional adds a flag. */
#include "cli/parcel.h"

#include "base/refusal.h"
#include "import/import.h"
#include "import/tensor.h"

#include <string.h>

static bool is_absent(const Port *port, const Array *arrays) {
    const Array *flag = &arrays[port->first + port->count - 1];
    return port->is_optional && flag->type == TYPE_BOOL && array_count(flag) == 1 && array_value(flag, 0) == 0;
}

bool is_placeholder(PortList ports, const Array *arrays, int position) {
    FOR_EACH (Port, port, ports)
        if (position >= port->first && position < port->first + port->count - 1)
            return is_absent(port, arrays);
    return false;
}

static void split_sequence(const Array *elements, const Array *table, Parcel *parcel) {
    const int64_t *extents = table->data;
    int64_t width = table->extents[1], used = 0;
    for (int64_t row = 0; row < table->extents[0]; row++) {
        Array item = {elements->type};
        double count = 1;
        for (; item.rank < MIN(width, MAXIMUM_RANK) && extents[row * width + item.rank] >= 0; item.rank++) {
            item.extents[item.rank] = extents[row * width + item.rank];
            count *= (double)item.extents[item.rank];
        }
        if (count > (double)(array_count(elements) - used))
            refuse("the shapes of the sequence '%s' need more elements than it has", parcel->name);
        item.data = count > 0 ? (const char *)elements->data + used * type_info[item.type].size : NULL;
        used += (int64_t)count;
        PUSH(parcel->items, item);
    }
}

Parcel *parcel_from(const Port *port, const Array *arrays) {
    Parcel *parcel = NEW(Parcel);
    *parcel = (Parcel){port->name, port->is_sequence, is_absent(port, arrays)};
    if (!parcel->is_absent && parcel->is_sequence)
        split_sequence(&arrays[port->first], &arrays[port->first + 1], parcel);
    else if (!parcel->is_absent)
        PUSH(parcel->items, arrays[port->first]);
    return parcel;
}

static void join_sequence(const Parcel *parcel, Type type, int64_t width, Array *elements, Array *table) {
    *elements = (Array){parcel->items.count ? parcel->items.items[0].type : type, 1};
    for (int i = 0; i < parcel->items.count; i++) {
        const Array *item = &parcel->items.items[i];
        if (item->type != elements->type)
            refuse("the sequence '%s' holds tensors of different types", parcel->name);
        elements->extents[0] += array_count(item);
        width = MAX(width, item->rank);
    }
    char *bytes = arena_allocate(array_bytes(elements), 1);
    int64_t *extents = NEW_ARRAY(int64_t, parcel->items.count * width);
    elements->data = bytes;
    *table = (Array){TYPE_INT64, 2, {parcel->items.count, width}, extents};
    for (int i = 0; i < parcel->items.count; i++) {
        const Array *item = &parcel->items.items[i];
        if (array_count(item))
            memcpy(bytes, item->data, array_bytes(item));
        bytes += array_bytes(item);
        for (int place = 0; place < width; place++)
            *extents++ = place < item->rank ? item->extents[place] : -1;
    }
}

void parcel_spread(const Parcel *parcel, const Port *port, TensorList tensors, Array *arrays) {
    const Tensor *tensor = tensors.items[port->first];
    if (parcel->is_absent ? !port->is_optional : parcel->is_sequence != port->is_sequence)
        refuse("'%s' is not the kind of value that the model has there", port->name);
    Array *first = &arrays[port->first];
    if (port->is_sequence)
        join_sequence(parcel, tensor->type, tensors.items[port->first + 1]->shape.at[1]->minimum, first, first + 1);
    else
        *first = parcel->is_absent ? array_of_zeros((Array){tensor->type}) : parcel->items.items[0];
    if (port->is_optional)
        first[port->count - 1] = (Array){TYPE_BOOL, .data = arena_copy(&(bool){!parcel->is_absent}, sizeof(bool))};
}

Parcel *read_parcel_file(const char *path, const Port *port) {
    Parcel *parcel = NEW(Parcel);
    *parcel = (Parcel){port->name};
    if (!port->is_optional && !port->is_sequence) {
        PUSH(parcel->items, import_tensor_file(path));
        return parcel;
    }
    Files files = {0};
    Bytes bytes = files_read(&files, path);
    const Onnx__OptionalProto *optional = port->is_optional ? unpack(&onnx__optional_proto__descriptor, bytes) : NULL;
    const Onnx__SequenceProto *sequence = optional            ? optional->sequence_value
                                          : port->is_optional ? NULL
                                                              : unpack(&onnx__sequence_proto__descriptor, bytes);
    if (!optional && !sequence)
        refuse("%s does not hold an ONNX %s", path, port->is_optional ? "optional" : "sequence");
    for (size_t i = 0; sequence && i < sequence->n_tensor_values; i++)
        PUSH(parcel->items, read_array(&files, sequence->tensor_values[i], path));
    if (!sequence && optional->tensor_value)
        PUSH(parcel->items, read_array(&files, optional->tensor_value, path));
    parcel->is_sequence = sequence;
    parcel->is_absent = !sequence && !parcel->items.count;
    return parcel;
}
