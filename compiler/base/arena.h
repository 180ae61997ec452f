/* Copies, texts and lists in the memory of base/heap.h. */
#pragma once

#include "base/heap.h"

#include <stdbool.h>
#include <stdint.h>

void *arena_copy(const void *source, size_t size) __attribute__((returns_nonnull));
char *arena_format(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Moves the text into the arena and frees the builder. */
char *arena_take(GString *text);

#define NEW(type) ((type *)arena_allocate(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)arena_allocate((size_t)(count), sizeof(type)))

/* A growing array. All zeros is the empty list. */
#define LIST(type)                                                                                                     \
    struct {                                                                                                           \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                                          \
        int count;                                                                                                     \
    }
#define PUSH(list, item)                                                                                               \
    do {                                                                                                               \
        (list).items = arena_grow((list).items, (list).count, sizeof *(list).items);                                   \
        (list).items[(list).count] = (item);                                                                           \
        (list).count++;                                                                                                \
    } while (0)
/* For lists of pointers. */
#define POSITION(list, item) pointer_position((list).items, (list).count, (item))
#define CONTAINS(list, item) (POSITION(list, item) >= 0)
/* The same in constant time, for a list in the arena that only grows, or whose maker calls index_changed. */
#define INDEXED_POSITION(list, item) indexed_position((list).items, (list).count, (item))
#define PUSH_UNIQUE(list, item)                                                                                        \
    do {                                                                                                               \
        if (INDEXED_POSITION(list, item) < 0)                                                                          \
            PUSH(list, item);                                                                                          \
    } while (0)
/* Visits a list of pointers, which must not grow meanwhile. */
#define FOR_EACH(type, item, list)                                                                                     \
    for (type *item = NULL, **item##_cursor = NULL; /* NOLINT(bugprone-macro-parentheses) */                           \
         (item##_cursor = item##_cursor ? item##_cursor + 1 : (list).items) &&                                         \
         item##_cursor < (list).items + (list).count && ((item) = *item##_cursor, true);)

typedef LIST(const char *) TextList;

void *arena_grow(void *items, int count, size_t size) __attribute__((returns_nonnull));
int pointer_position(const void *items, int count, const void *item);
int indexed_position(const void *items, int count, const void *item);
void index_changed(const void *items, int position);
