#include "base/arena.h"

#include "base/refusal.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 1 << 20, ALIGNMENT = 16, FIRST_CAPACITY = 4, LONGEST_SEARCHED = 256 };

/* Keeps every block reachable, so that leak checkers report only real leaks. */
static GHashTable *blocks;

void *arena_allocate_apart(size_t size) {
    void *block = g_try_malloc0(MAX(size, 1));
    if (!block)
        refuse("out of memory: %zu more bytes are needed", size);
    blocks = blocks ? blocks : g_hash_table_new_full(NULL, NULL, g_free, NULL);
    g_hash_table_add(blocks, block);
    return block;
}

void arena_release(const void *memory) { g_hash_table_remove(blocks, memory); }

void *arena_allocate(size_t count, size_t size) {
    static unsigned char *next;
    static size_t room;
    size_t bytes;
    if (!g_size_checked_mul(&bytes, count, size) || bytes > PTRDIFF_MAX)
        refuse("out of memory: %zu items of %zu bytes are needed", count, size);
    bytes = (MAX(bytes, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > BLOCK_SIZE / 16)
        return arena_allocate_apart(bytes);
    if (!next || bytes > room) {
        /* No item has the block's own address, or releasing that one would free them all. */
        next = (unsigned char *)arena_allocate_apart(ALIGNMENT + BLOCK_SIZE) + ALIGNMENT;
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

typedef struct Index {
    GHashTable *positions; /* counted from 1 */
    int count;
} Index;

/* By the address of the items. A list that has shrunk moves before it grows long again. */
static GHashTable *indexes;

static void *pointer_at(const void *items, int position) {
    void *item;
    memcpy(&item, (const char *)items + (size_t)position * sizeof item, sizeof item);
    return item;
}

void index_changed(const void *items, int position) {
    Index *index = indexes ? g_hash_table_lookup(indexes, items) : NULL;
    if (index)
        g_hash_table_insert(index->positions, pointer_at(items, position), GINT_TO_POINTER(position + 1));
}

int indexed_position(const void *items, int count, const void *item) {
    if (count <= LONGEST_SEARCHED)
        return pointer_position(items, count, item);
    indexes = indexes ? indexes : g_hash_table_new(NULL, NULL);
    Index *index = g_hash_table_lookup(indexes, items);
    if (!index) {
        index = arena_copy(&(Index){g_hash_table_new(NULL, NULL)}, sizeof *index);
        g_hash_table_insert(indexes, (void *)items, index);
    }
    for (index->count = MIN(index->count, count); index->count < count; index->count++)
        index_changed(items, index->count);
    int position = GPOINTER_TO_INT(g_hash_table_lookup(index->positions, item)) - 1;
    return position >= 0 && position < count && pointer_at(items, position) == item ? position : -1;
}
