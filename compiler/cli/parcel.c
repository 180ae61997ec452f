/* A sequence is its tensors' elements end to end, and a table with a row of extents for each, filled up with -1. An
   optional adds a flag. A map is its values and its keys, and a sequence of maps is a row of values for each. */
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
    *parcel = (Parcel){port->name, port->is_sequence, is_absent(port, arrays), port->is_map};
    if (port->is_map)
        PUSH(parcel->items, arrays[port->first + 1]);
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

static Array join_maps(const Parcel *parcel, const Tensor *listed) {
    const Array labels = {listed->type, 1, {tensor_count(listed)}, listed->data};
    int64_t rows = parcel->items.count / 2, width = labels.extents[0];
    float *scores = NEW_ARRAY(float, rows *width);
    for (int64_t row = 0; row < rows; row++) {
        const Array *keys = &parcel->items.items[2 * row], *values = keys + 1;
        /* Keys mostly come in the order of the labels, so each search starts at its own column. */
        for (int64_t column = 0, count = array_count(keys); column < width; column++) {
            int64_t step = keys->type == labels.type ? 0 : count;
            while (step < count && !is_same_element(keys, (column + step) % count, &labels, column))
                step++;
            if (step == count)
                refuse("map %d of '%s' lacks one of the model's labels", (int)row, parcel->name);
            scores[row * width + column] = (float)array_value(values, (column + step) % count);
        }
    }
    return (Array){TYPE_FLOAT, 2, {rows, width}, scores};
}

void parcel_spread(const Parcel *parcel, const Port *port, TensorList tensors, Array *arrays) {
    const Tensor *tensor = tensors.items[port->first];
    bool is_alike = parcel->is_sequence == (port->is_sequence || port->labels) &&
                    (!parcel->items.count || parcel->has_maps == (port->is_map || port->labels));
    if (parcel->is_absent ? !port->is_optional : !is_alike)
        refuse("'%s' is not the kind of value that the model has there", port->name);
    Array *first = &arrays[port->first];
    if (port->is_map)
        for (int i = 0; i < 2; i++) {
            first[i] = parcel->items.items[!i];
            /* A file does not say what an empty map would hold. */
            first[i].type = array_count(&first[i]) ? first[i].type : tensors.items[port->first + i]->type;
        }
    else if (port->labels)
        *first = join_maps(parcel, port->labels);
    else if (port->is_sequence)
        join_sequence(parcel, tensor->type, tensors.items[port->first + 1]->shape.at[1]->minimum, first, first + 1);
    else
        *first = parcel->is_absent ? array_of_zeros((Array){tensor->type}) : parcel->items.items[0];
    if (port->is_optional)
        first[port->count - 1] = (Array){TYPE_BOOL, .data = arena_copy(&(bool){!parcel->is_absent}, sizeof(bool))};
}

static void read_map(Files *files, Bytes bytes, const char *path, Parcel *parcel) {
    const Onnx__MapProto *map = unpack(&onnx__map_proto__descriptor, bytes);
    size_t count = map && map->values ? map->values->n_tensor_values : 0;
    if (!map || MAX(map->n_keys, map->n_string_keys) != count)
        refuse("%s does not hold an ONNX map", path);
    const char **texts = NEW_ARRAY(const char *, count);
    Parcel entries = {parcel->name};
    for (size_t i = 0; i < count; i++) {
        texts[i] = i < map->n_string_keys ? text_from(map->string_keys[i]) : "";
        PUSH(entries.items, read_array(files, map->values->tensor_values[i], path));
        if (array_count(&entries.items.items[i]) != 1)
            refuse("%s holds a map whose values are not single ones", path);
    }
    Array values, shapes;
    join_sequence(&entries, TYPE_FLOAT, 0, &values, &shapes);
    PUSH(parcel->items, (map->n_string_keys ? (Array){TYPE_STRING, 1, {(int64_t)count}, texts}
                                            : (Array){TYPE_INT64, 1, {(int64_t)count}, map->keys}));
    PUSH(parcel->items, values);
    parcel->has_maps = true;
}

Parcel *read_parcel_file(const char *path, const Port *port) {
    Parcel *parcel = NEW(Parcel);
    *parcel = (Parcel){port->name};
    if (!port->is_optional && !port->is_sequence && !port->is_map && !port->labels) {
        PUSH(parcel->items, import_tensor_file(path));
        return parcel;
    }
    Files files = {0};
    Bytes bytes = files_read(&files, path);
    if (port->is_map) {
        read_map(&files, bytes, path, parcel);
        return parcel;
    }
    const Onnx__OptionalProto *optional = port->is_optional ? unpack(&onnx__optional_proto__descriptor, bytes) : NULL;
    const Onnx__SequenceProto *sequence = optional            ? optional->sequence_value
                                          : port->is_optional ? NULL
                                                              : unpack(&onnx__sequence_proto__descriptor, bytes);
    if (!optional && !sequence)
        refuse("%s does not hold an ONNX %s", path, port->is_optional ? "optional" : "sequence");
    for (size_t i = 0; sequence && i < sequence->n_tensor_values; i++)
        PUSH(parcel->items, read_array(&files, sequence->tensor_values[i], path));
    for (size_t i = 0; sequence && !sequence->n_tensor_values && i < sequence->n_map_values; i++)
        read_map(&files, (Bytes){sequence->map_values[i].data, sequence->map_values[i].len}, path, parcel);
    if (!sequence && optional->tensor_value)
        PUSH(parcel->items, read_array(&files, optional->tensor_value, path));
    parcel->is_sequence = sequence;
    parcel->is_absent = !sequence && !parcel->items.count;
    return parcel;
}
