/* Memory without owners, since the graph is shared everywhere. What nothing points to any more is freed, but only in
   arena_collect, whose callers know that nothing hides a pointer there. */
#pragma once

#include <glib.h>
#include <stddef.h>

/* Zeroed, aligned for any scalar and never NULL. */
void *arena_allocate(size_t count, size_t size) G_GNUC_MALLOC __attribute__((returns_nonnull));
/* The same as a block of its own, which large allocations always are. */
void *arena_allocate_apart(size_t size) G_GNUC_MALLOC __attribute__((returns_nonnull));
/* Frees it at once if it is such a block. */
void arena_release(const void *memory);
/* If it is such a block, it need not be searched for pointers. */
void arena_holds_numbers(const void *memory);

/* Once there may be enough to gain, frees whatever cannot be reached from the stack, static variables or a watched
   table. Pointers in GLib's other containers are not seen. */
void arena_collect(void);
/* Before a long stage, whose frames would otherwise hold on to what the last one left in their unused words. */
void arena_clear_stack(void);

typedef enum Watch {
    WATCH_KEEPS = 1, /* its keys and values */
    WATCH_FORGETS,   /* each entry whose key is freed */
} Watch;

/* Returns the table. */
GHashTable *arena_watch(GHashTable *table, Watch watch);
void arena_destroy_watched(GHashTable *table);
