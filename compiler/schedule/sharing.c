#include "schedule/sharing.h"

#include <string.h>

static GHashTable *known; /* bodies and stand-ins, by their bytes */
static bool is_open;
static BufferList buffers, stand_ins;

void sharing_begin(void) {
    known = arena_watch(g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
                        WATCH_KEEPS);
}

void sharing_end(void) { g_clear_pointer(&known, arena_destroy_watched); }

void sharing_open_kernel(void) {
    is_open = known;
    buffers = stand_ins = (BufferList){0};
}

/* The first thing that was described so, which may be this one. */
static void *first_alike(const void *description, size_t size, void *thing) {
    g_autoptr(GBytes) key = g_bytes_new(description, size);
    void *first = g_hash_table_lookup(known, key);
    if (!first)
        g_hash_table_insert(known, g_bytes_ref(key), thing);
    return first ? first : thing;
}

static Buffer *bare_stand_in(Buffer *buffer) {
    if (!CONTAINS(buffers, buffer)) {
        Buffer *copy = arena_copy(buffer, sizeof *copy);
        copy->is_stand_in = true;
        copy->number = buffers.count;
        copy->tensor = NULL;
        copy->overwrites = NULL;
        PUSH(stand_ins, first_alike(copy, sizeof *copy, copy));
        PUSH(buffers, buffer);
    }
    return stand_ins.items[POSITION(buffers, buffer)];
}

Buffer *stand_in_for(Buffer *buffer) {
    if (!is_open || buffer->is_stand_in)
        return buffer;
    Buffer *stand_in = bare_stand_in(buffer);
    /* The schedules look at these, so they are right for the open kernel. */
    stand_in->tensor = buffer->tensor;
    stand_in->overwrites = buffer->overwrites ? bare_stand_in(buffer->overwrites) : NULL;
    return stand_in;
}

static void describe(GByteArray *description, Block block) {
    FOR_EACH (Statement, statement, block) {
        Statement bare;
        memcpy(&bare, statement, sizeof bare);
        bare.targets.items = bare.values.items = bare.sizes.items = NULL;
        bare.body.items = bare.otherwise.items = NULL;
        g_byte_array_append(description, (const guint8 *)&bare, sizeof bare);
        const ExpressionList lists[] = {statement->targets, statement->values, statement->sizes};
        for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
            FOR_EACH (Expression, item, lists[i])
                g_byte_array_append(description, (const guint8 *)&item, sizeof(Expression *));
        describe(description, statement->body);
        describe(description, statement->otherwise);
    }
}

BufferList sharing_close_kernel(Block *body) {
    if (is_open && body->count) {
        g_autoptr(GByteArray) description = g_byte_array_new();
        describe(description, *body);
        body->items = first_alike(description->data, description->len, body->items);
    }
    is_open = false;
    return buffers;
}
