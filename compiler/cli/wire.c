/* Numbers, texts and elements, as they pass to and from child processes and the programs that verify builds. */
#include "cli/wire.h"

#include <string.h>

void write_number(FILE *file, uint64_t value) { fwrite(&value, sizeof value, 1, file); }

void write_text(FILE *file, const char *text) {
    write_number(file, strlen(text));
    fputs(text, file);
}

void write_elements(FILE *file, const Array *array) {
    int64_t count = array_count(array);
    if (array->type != TYPE_STRING && count)
        fwrite(packed_elements(array->type, array->data, count), 1, packed_size(array->type, count), file);
    for (int64_t i = 0; array->type == TYPE_STRING && i < count; i++)
        write_text(file, scalar_read(TYPE_STRING, array->data, i).text);
}

void write_parcels(FILE *file, ParcelList parcels) {
    write_number(file, parcels.count);
    FOR_EACH (Parcel, parcel, parcels) {
        write_text(file, parcel->name);
        write_number(file, parcel->is_sequence);
        write_number(file, parcel->is_absent);
        write_number(file, parcel->has_maps);
        write_number(file, parcel->items.count);
        for (int i = 0; i < parcel->items.count; i++) {
            const Array *item = &parcel->items.items[i];
            write_number(file, item->type);
            write_number(file, item->rank);
            for (int place = 0; place < item->rank; place++)
                write_number(file, item->extents[place]);
            write_elements(file, item);
        }
    }
}

/* A zero follows them. */
static void *read_bytes(FILE *file, size_t count) {
    char *bytes = arena_allocate(count + 1, 1);
    bytes[fread(bytes, 1, count, file)] = '\0';
    return bytes;
}

uint64_t read_number(FILE *file) {
    uint64_t number;
    return fread(&number, sizeof number, 1, file) == 1 ? number : 0;
}

const char *read_text(FILE *file) { return read_bytes(file, read_number(file)); }

void read_elements(FILE *file, Array *array) {
    int64_t count = array_count(array);
    if (array->type != TYPE_STRING) {
        array->data = unpacked_elements(array->type, read_bytes(file, packed_size(array->type, count)), count);
        return;
    }
    const char **texts = NEW_ARRAY(const char *, count);
    for (int64_t i = 0; i < count; i++)
        texts[i] = read_text(file);
    array->data = texts;
}

static Array read_described_array(FILE *file) {
    Array array = {(Type)read_number(file)};
    array.rank = (int)read_number(file);
    for (int place = 0; place < array.rank; place++)
        array.extents[place] = (int64_t)read_number(file);
    read_elements(file, &array);
    return array;
}

ParcelList read_parcels(FILE *file) {
    ParcelList parcels = {0};
    for (uint64_t parcels_left = read_number(file); parcels_left > 0; parcels_left--) {
        Parcel *parcel = NEW(Parcel);
        parcel->name = read_text(file);
        parcel->is_sequence = read_number(file);
        parcel->is_absent = read_number(file);
        parcel->has_maps = read_number(file);
        for (uint64_t left = read_number(file); left > 0; left--)
            PUSH(parcel->items, read_described_array(file));
        PUSH(parcels, parcel);
    }
    return parcels;
}

int wire_bits(Type type) { return type == TYPE_STRING ? 0 : type_bits(type); }
