/* Numbers, texts and elements, as they pass to and from the programs that verify builds. */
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

int wire_bits(Type type) { return type == TYPE_STRING ? 0 : (int)packed_size(type, 8); }
