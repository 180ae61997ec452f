/* A collector that moves nothing, and takes any word that points into a cell for a pointer. Small cells of one size
   share a block. An allocation takes the next cell that the last collection left unmarked. */
#include "base/heap.h"

#include "base/refusal.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* Garbage may grow to a part of what is alive, or to this many bytes. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { LEAST_GARBAGE = 256 << 10 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { LEAST_GARBAGE = 8 << 20 };
#endif
/* Numbers count for less, since they do not make a collection longer. */
enum { LIVE_PER_GARBAGE = 2, NUMBERS_DISCOUNT = 4 };
enum { SHARED_BLOCK = 64 << 10, LARGEST_CELL = 4096, WORD = 8, SIZES_PER_DOUBLING = 16 };
enum { RECENT_BLOCKS = 1 << 16, RECENT_SPAN = 4096, CLEARED_WORDS = 2048 };

/* The sanitizer would move local variables off the stack. */
const char *sanitizer_options(void) __asm__("__asan_default_options");
const char *sanitizer_options(void) { return "detect_stack_use_after_return=0"; }

extern const char first_static[] __asm__("__data_start"), end_of_statics[] __asm__("_end");

typedef struct Block Block;
struct Block {
    char *start;
    size_t size, cell_size;
    Block *next; /* with cells of the same size */
    int cells, passed;
    bool holds_numbers;
    bool is_marked[];
};

static GHashTable *blocks, *watched; /* by their starts, and with their kinds */
static Block *with_room[LARGEST_CELL / WORD + 1];
static size_t live_bytes, new_bytes;

static Block *new_block(int cells, size_t cell_size) {
    size_t size = (size_t)cells * cell_size;
    char *start = cells > 1 ? g_try_malloc(size) : g_try_malloc0(size);
    if (!start)
        refuse("out of memory: %zu more bytes are needed", size);
    Block *block = g_malloc0(sizeof(Block) + (size_t)cells);
    *block = (Block){start, size, cell_size, .cells = cells};
    blocks = blocks ? blocks : g_hash_table_new_full(NULL, NULL, g_free, g_free);
    g_hash_table_insert(blocks, start, block);
    return block;
}

void *arena_allocate_apart(size_t size) {
    new_bytes += size;
    return new_block(1, MAX(size, 1))->start;
}

void *arena_allocate(size_t count, size_t size) {
    size_t bytes;
    if (!g_size_checked_mul(&bytes, count, size) || bytes > PTRDIFF_MAX)
        refuse("out of memory: %zu items of %zu bytes are needed", count, size);
    if (bytes > LARGEST_CELL)
        return arena_allocate_apart(bytes);
    size_t step = MAX(((size_t)1 << g_bit_storage(bytes)) / SIZES_PER_DOUBLING / 2, WORD);
    bytes = (MAX(bytes, 1) + step - 1) & ~(step - 1);
    new_bytes += bytes;
    for (Block **first = &with_room[bytes / WORD];; *first = (*first)->next) {
        Block *block = *first = *first ? *first : new_block((int)(SHARED_BLOCK / bytes), bytes);
        while (block->passed < block->cells)
            if (!block->is_marked[block->passed++]) {
                char *cell = block->start + (size_t)(block->passed - 1) * bytes;
                ASAN_UNPOISON_MEMORY_REGION(cell, bytes);
                return memset(cell, 0, bytes);
            }
    }
}

static Block *own_block(const void *memory) {
    Block *block = blocks ? g_hash_table_lookup(blocks, memory) : NULL;
    return block && block->cells == 1 ? block : NULL;
}

void arena_release(const void *memory) {
    const Block *block = own_block(memory);
    if (block) {
        new_bytes -= MIN(block->size, new_bytes);
        g_hash_table_remove(blocks, memory);
    }
}

void arena_holds_numbers(const void *memory) {
    Block *block = own_block(memory);
    if (block)
        block->holds_numbers = true;
}

GHashTable *arena_watch(GHashTable *table, Watch watch) {
    watched = watched ? watched : g_hash_table_new(NULL, NULL);
    g_hash_table_insert(watched, table, GINT_TO_POINTER(watch));
    return table;
}

void arena_destroy_watched(GHashTable *table) {
    g_hash_table_remove(watched, table);
    g_hash_table_unref(table);
}

typedef struct Span {
    const char *start, *end;
} Span;

typedef struct Search {
    Block **sorted, **recent; /* by their addresses, and by a few bits of one within them */
    size_t count;
    uintptr_t lowest, range;
    Span *waiting;
    size_t waiting_count, room;
} Search;

static bool lies_in(const Block *block, uintptr_t address) { return address - (uintptr_t)block->start < block->size; }

static Block *block_around(const Search *search, uintptr_t address) {
    if (address - search->lowest >= search->range)
        return NULL;
    Block **recent = &search->recent[address / RECENT_SPAN % RECENT_BLOCKS], **first = search->sorted;
    if (*recent && lies_in(*recent, address))
        return *recent;
    for (size_t count = search->count; count > 1; count -= count / 2)
        first += (uintptr_t)first[count / 2]->start <= address ? count / 2 : 0;
    return lies_in(*first, address) ? *recent = *first : NULL;
}

static size_t cell_at(const Block *block, uintptr_t address) {
    return block->cells > 1 ? (uint32_t)(address - (uintptr_t)block->start) / (uint32_t)block->cell_size : 0;
}

static void mark(Search *search, uintptr_t address) {
    Block *block = block_around(search, address);
    size_t cell = block ? cell_at(block, address) : 0;
    if (!block || block->is_marked[cell])
        return;
    block->is_marked[cell] = true;
    if (block->holds_numbers)
        return;
    if (search->waiting_count == search->room)
        search->waiting = g_renew(Span, search->waiting, search->room = 2 * search->room + 1024);
    const char *start = block->start + cell * block->cell_size;
    __builtin_prefetch(start);
    search->waiting[search->waiting_count++] = (Span){start, start + block->cell_size};
}

/* Also what that leads to, and what is waiting. */
__attribute__((no_sanitize("address", "undefined"))) static void mark_from(Search *search, Span span) {
    typedef uintptr_t __attribute__((may_alias)) Word;
    const uintptr_t lowest = search->lowest, range = search->range;
    for (;; span = search->waiting[--search->waiting_count]) {
        for (const Word *word = (const Word *)span.start; (uintptr_t)(word + 1) <= (uintptr_t)span.end; word++)
            if (*word - lowest < range)
                mark(search, *word);
        if (!search->waiting_count)
            return;
    }
}

/* The kernel leaves its random bytes above the first frame. */
__attribute__((noinline)) static void mark_from_stack(Search *search) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    mark_from(search, (Span){__builtin_frame_address(0), (const char *)getauxval(AT_RANDOM)});
}

static void mark_entry(void *key, void *value, void *search) {
    mark(search, (uintptr_t)key);
    mark(search, (uintptr_t)value);
    mark_from(search, (Span){key, key});
}

static gboolean is_garbage(void *key, void *value G_GNUC_UNUSED, void *search) {
    const Block *block = block_around(search, (uintptr_t)key);
    return block && !block->is_marked[cell_at(block, (uintptr_t)key)];
}

static void keep_entries(void *table, void *watch, void *search) {
    if (GPOINTER_TO_INT(watch) == WATCH_KEEPS)
        g_hash_table_foreach(table, mark_entry, search);
}

static void forget_entries(void *table, void *watch, void *search) {
    if (GPOINTER_TO_INT(watch) == WATCH_FORGETS)
        g_hash_table_foreach_remove(table, is_garbage, search);
}

static int lower_first(const void *first, const void *second) {
    uintptr_t a = (uintptr_t)(*(Block *const *)first)->start, b = (uintptr_t)(*(Block *const *)second)->start;
    return (a > b) - (a < b);
}

static Search begin_search(void) {
    Search search = {g_new(Block *, g_hash_table_size(blocks)), g_new0(Block *, RECENT_BLOCKS)};
    GHashTableIter each;
    g_hash_table_iter_init(&each, blocks);
    for (void *entry; g_hash_table_iter_next(&each, NULL, &entry);) {
        Block *block = search.sorted[search.count++] = entry;
        memset(block->is_marked, 0, (size_t)block->cells);
    }
    qsort(search.sorted, search.count, sizeof(Block *), lower_first);
    if (search.count) {
        const Block *highest = search.sorted[search.count - 1];
        search.lowest = (uintptr_t)search.sorted[0]->start;
        search.range = (uintptr_t)highest->start + highest->size - search.lowest;
    }
    return search;
}

static void sweep(Block *block) {
    int live = 0;
    for (int i = 0; i < block->cells; i++) {
        live += block->is_marked[i];
        if (!block->is_marked[i])
            ASAN_POISON_MEMORY_REGION(block->start + (size_t)i * block->cell_size, block->cell_size);
    }
    live_bytes += (size_t)live * block->cell_size / (block->holds_numbers ? NUMBERS_DISCOUNT : 1);
    if (!live) {
        g_hash_table_remove(blocks, block->start);
    } else if (live < block->cells) {
        block->passed = 0;
        block->next = with_room[block->cell_size / WORD];
        with_room[block->cell_size / WORD] = block;
    }
}

void arena_collect(void) {
    if (new_bytes < MAX(live_bytes / LIVE_PER_GARBAGE, LEAST_GARBAGE))
        return;
    /* It puts the registers on the stack. */
    __builtin_unwind_init();
    Search search = begin_search();
    mark_from_stack(&search);
    mark_from(&search, (Span){first_static, end_of_statics});
    if (watched) {
        g_hash_table_foreach(watched, keep_entries, &search);
        g_hash_table_foreach(watched, forget_entries, &search);
    }
    live_bytes = new_bytes = 0;
    memset(with_room, 0, sizeof with_room);
    for (size_t i = search.count; i-- > 0;)
        sweep(search.sorted[i]);
    g_free(search.sorted);
    g_free(search.recent);
    g_free(search.waiting);
}

__attribute__((no_sanitize("address"))) void arena_clear_stack(void) {
    volatile uintptr_t below[CLEARED_WORDS];
    for (size_t i = 0; i < G_N_ELEMENTS(below); i++)
        below[i] = 0;
}
