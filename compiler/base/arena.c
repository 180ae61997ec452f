#include "base/arena.h"

#include "base/refusal.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 1 << 20, ALIGNMENT = 16, FIRST_CAPACITY = 4 };

/* Keeps every block reachable, so that leak checkers report only real leaks. */
static GSList *blocks;

static unsigned char *new_block(size_t size) {
    unsigned char *block = g_try_malloc0(size);
    if (!block)
        refuse("out of memory: %zu more bytes are needed", size);
    blocks = g_slist_prepend(blocks, block);
    return block;
}

void *arena_allocate(size_t count, size_t size) {
    static unsigned char *next;
    static size_t room;
    size_t bytes;
    if (!g_size_checked_mul(&bytes, count, size) || bytes > PTRDIFF_MAX)
        refuse("out of memory: %zu items of %zu bytes are needed", count, size);
    bytes = (MAX(bytes, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > BLOCK_SIZE / 16)
        return new_block(bytes);
    if (!next || bytes > room) {
        next = new_block(BLOCK_SIZE);
        room = BLOCK_SIZE;
    }
    next += bytes;
    room -= bytes;
    return next - bytes;
}

void *arena_copy(const void *source, size_t size) {
    void *copy = arena_allocate(size, 1);
    return size ? memcpy(copy, source, size) : copy;
}

char *arena_take(GString *text) {
    char *copy = arena_copy(text->str, text->len + 1);
    g_string_free(text, TRUE);
    return copy;
}

char *arena_format(const char *format, ...) {
    GString *text = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
    return arena_take(text);
}

/* The capacity is implied: the least power of two that holds the items. */
void *arena_grow(void *items, int count, size_t size) {
    if (items && (count < FIRST_CAPACITY || (count & (count - 1))))
        return items;
    void *grown = arena_allocate(MAX(FIRST_CAPACITY, (size_t)count * 2), size);
    return items ? memcpy(grown, items, (size_t)count * size) : grown;
}

int pointer_position(const void *items, int count, const void *item) {
    for (int i = 0; i < count; i++)
        if (memcmp((const char *)items + (size_t)i * sizeof item, &item, sizeof item) == 0)
            return i;
    return -1;
}
