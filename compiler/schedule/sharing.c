#include "schedule/sharing.h"

#include "ir/walk.h"

#include <string.h>

enum { FEWEST_TENSORS = 1024 };

typedef struct Sharer {
    GHashTable *known; /* bodies and stand-ins, by their bytes */
    BufferList buffers;
    BufferList stand_ins; /* of those */
    GByteArray *description;
    bool is_unfit;
    Rewriting rewriting;
} Sharer;

void sharing_begin(Program *program, int tensor_count) {
    if (tensor_count >= FEWEST_TENSORS && !program->target->is_gpu && !program->graph->options->dump_after)
        program->sharing = arena_watch(
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL), WATCH_KEEPS);
}

void sharing_end(Program *program) { g_clear_pointer(&program->sharing, arena_destroy_watched); }

/* The first thing that was described so, which may be this one. */
static void *first_alike(GHashTable *known, const void *description, size_t size, void *thing) {
    g_autoptr(GBytes) key = g_bytes_new(description, size);
    void *first = g_hash_table_lookup(known, key);
    if (!first)
        g_hash_table_insert(known, g_bytes_ref(key), thing);
    return first ? first : thing;
}

static Buffer *stand_in_for(Sharer *sharer, Buffer *buffer) {
    if (buffer->is_stand_in)
        return buffer;
    if (!CONTAINS(sharer->buffers, buffer)) {
        Buffer *copy = memcpy(NEW(Buffer), buffer, sizeof *copy);
        copy->is_stand_in = true;
        copy->number = sharer->buffers.count;
        copy->tensor = NULL;
        copy->overwrites = NULL;
        PUSH(sharer->stand_ins, first_alike(sharer->known, copy, sizeof *copy, copy));
        PUSH(sharer->buffers, buffer);
    }
    return sharer->stand_ins.items[POSITION(sharer->buffers, buffer)];
}

/* Nothing is simplified again. The terms of an index are in an order that their buffers' numbers may decide. */
static Expression *with_stand_ins(Expression *expression, void *context) {
    Sharer *sharer = context;
    const Expression *index = is_leaf(expression) && expression->count ? expression->operands[0] : expression;
    sharer->is_unfit |= index->type == TYPE_INDEX && index->uses & USES_MEMORY;
    if (sharer->is_unfit || is_leaf(expression) || !(expression->uses & USES_MEMORY))
        return expression;
    Expression node = *expression, *operands[MAXIMUM_RANK];
    for (int i = 0; i < node.count; i++)
        operands[i] = rewrite_apply(&sharer->rewriting, node.operands[i]);
    if (node.operation == OP_READ)
        return read_buffer(stand_in_for(sharer, node.buffer), operands[0]);
    node.operands = operands;
    node.depth = 0;
    return expression_intern(node);
}

/* Without a description to add to, the stand-ins go into the statements. */
static void visit_expressions(Sharer *sharer, Expression **items, int count) {
    for (int i = 0; i < count; i++) {
        Expression *changed = rewrite_apply(&sharer->rewriting, items[i]);
        if (sharer->description)
            g_byte_array_append(sharer->description, (const guint8 *)&changed, sizeof(Expression *));
        else
            items[i] = changed;
    }
}

static void visit_block(Sharer *sharer, Block block) {
    FOR_EACH (Statement, statement, block) {
        Statement bare;
        memcpy(&bare, statement, sizeof bare);
        bare.subject = statement->subject ? boolean(true) : NULL;
        bare.targets.items = bare.values.items = bare.sizes.items = NULL;
        bare.body.items = bare.otherwise.items = NULL;
        if (sharer->description)
            g_byte_array_append(sharer->description, (const guint8 *)&bare, sizeof bare);
        visit_expressions(sharer, &statement->subject, statement->subject != NULL);
        visit_expressions(sharer, statement->targets.items, statement->targets.count);
        visit_expressions(sharer, statement->values.items, statement->values.count);
        visit_expressions(sharer, statement->sizes.items, statement->sizes.count);
        visit_block(sharer, statement->body);
        visit_block(sharer, statement->otherwise);
    }
}

void share_body(Program *program, Statement *kernel) {
    if (!program->sharing)
        return;
    g_autoptr(GByteArray) description = g_byte_array_new();
    Sharer sharer = {program->sharing, .description = description, .rewriting = {with_stand_ins, &sharer}};
    visit_block(&sharer, kernel->body);
    if (sharer.is_unfit)
        return;
    Statement **first = first_alike(sharer.known, description->data, description->len, kernel->body.items);
    sharer.description = NULL;
    if (first == kernel->body.items)
        visit_block(&sharer, kernel->body);
    kernel->body.items = first;
    kernel->buffers = sharer.buffers;
}
