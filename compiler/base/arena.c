#include "base/arena.h"

#include <string.h>

enum { FIRST_CAPACITY = 2, LONGEST_SEARCHED = 256 };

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

static void free_index(void *index) {
    g_hash_table_unref(((Index *)index)->positions);
    g_free(index);
}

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
    indexes = indexes ? indexes : arena_watch(g_hash_table_new_full(NULL, NULL, NULL, free_index), WATCH_FORGETS);
    Index *index = g_hash_table_lookup(indexes, items);
    if (!index) {
        index = g_memdup2(&(Index){g_hash_table_new(NULL, NULL)}, sizeof *index);
        g_hash_table_insert(indexes, (void *)items, index);
    }
    for (index->count = MIN(index->count, count); index->count < count; index->count++)
        index_changed(items, index->count);
    int position = GPOINTER_TO_INT(g_hash_table_lookup(index->positions, item)) - 1;
    return position >= 0 && position < count && pointer_at(items, position) == item ? position : -1;
}
