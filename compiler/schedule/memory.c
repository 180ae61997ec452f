/* The memory planner. Buffers whose lifetimes do not meet share room. Those of fixed size are packed at the bottom of
   the workspace; those whose size depends on the dimensions take turns in slots above, so that the generated code
   has few offsets to compute. */
#include "ir/bounds.h"
#include "ir/walk.h"
#include "schedule/program.h"

#include <stdlib.h>

typedef struct Lifetime {
    Buffer *buffer;
    int first, last; /* statements, counted from 1 */
    int64_t bytes;   /* typical, where it is not fixed */
} Lifetime;
typedef LIST(Lifetime *) LifetimeList;

typedef struct Walk {
    Lifetime *lifetimes; /* by buffer number */
    LifetimeList loops;  /* inner ones first */
    int clock;
} Walk;

static void touch(Lifetime *lifetime, int first, int last) {
    lifetime->first = lifetime->first ? MIN(lifetime->first, first) : first;
    lifetime->last = MAX(lifetime->last, last);
}

static void find_lifetimes(Walk *walk, Block block, bool in_kernel) {
    FOR_EACH (Statement, statement, block) {
        /* Threads may be anywhere in a shared loop at once, so all of it is one moment. */
        int start = walk->clock += !in_kernel;
        ExpressionList expressions = statement_expressions(statement), reads = {0};
        FOR_EACH (Expression, expression, expressions)
            expression_collect(expression, OP_READ, &reads);
        FOR_EACH (Expression, read, reads)
            touch(&walk->lifetimes[read->buffer->number], start, start);
        find_lifetimes(walk, statement->body, in_kernel || statement->kind == STATEMENT_KERNEL || statement->is_shared);
        find_lifetimes(walk, statement->otherwise, in_kernel);
        if (!in_kernel && (statement->kind == STATEMENT_FOR || statement->kind == STATEMENT_WHILE))
            PUSH(walk->loops, arena_copy(&(Lifetime){NULL, start, walk->clock}, sizeof(Lifetime)));
    }
}

static bool meet(const Lifetime *a, const Lifetime *b) { return a->first <= b->last && b->first <= a->last; }

/* What enters or leaves a loop must last through every pass of it. */
static void span_loops(Lifetime *lifetime, LifetimeList loops) {
    FOR_EACH (Lifetime, loop, loops)
        if (meet(lifetime, loop) &&
            (lifetime->first <= loop->first || lifetime->last > loop->last || lifetime->buffer->outlives_step))
            touch(lifetime, loop->first, loop->last);
}

static int larger_first(const void *first, const void *second) {
    const Lifetime *a = *(Lifetime *const *)first, *b = *(Lifetime *const *)second;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes) : a->buffer->number - b->buffer->number;
}

static Expression *aligned(Expression *bytes, int64_t alignment) {
    return times(ceiling_divide(bytes, integer(alignment)), alignment);
}

static Expression *bytes_of(const Buffer *buffer) { return times(buffer->count, type_info[buffer->type].size); }

/* Takes the lowest gap that fits. `placed` is sorted by offset. */
static int64_t place_fixed(Lifetime *lifetime, LifetimeList *placed, int64_t alignment) {
    int64_t offset = 0;
    FOR_EACH (Lifetime, other, *placed) {
        int64_t start = other->buffer->offset->value.integer;
        if (meet(lifetime, other) && start < offset + lifetime->bytes)
            offset = MAX(offset, (start + other->bytes + alignment - 1) / alignment * alignment);
    }
    lifetime->buffer->offset = integer(offset);
    PUSH(*placed, lifetime);
    for (int i = placed->count - 1; i > 0 && placed->items[i - 1]->buffer->offset->value.integer > offset; i--) {
        placed->items[i] = placed->items[i - 1];
        placed->items[i - 1] = lifetime;
    }
    return offset + lifetime->bytes;
}

/* Fills one slot with as many of the waiting buffers as can take turns in it, and returns its size. */
static Expression *fill_slot(LifetimeList *waiting, Expression *offset) {
    LifetimeList members = {0}, rest = {0};
    ExpressionList sizes = {0};
    FOR_EACH (Lifetime, lifetime, *waiting) {
        bool is_free = true, is_covered = false;
        FOR_EACH (Lifetime, member, members)
            is_free = is_free && !meet(lifetime, member);
        if (!is_free) {
            PUSH(rest, lifetime);
            continue;
        }
        PUSH(members, lifetime);
        lifetime->buffer->offset = offset;
        FOR_EACH (Expression, size, sizes)
            is_covered = is_covered || proves_at_most(bytes_of(lifetime->buffer), size);
        if (!is_covered)
            PUSH(sizes, bytes_of(lifetime->buffer));
    }
    *waiting = rest;
    Expression *largest = integer(0);
    FOR_EACH (Expression, size, sizes)
        largest = maximum(largest, size);
    return largest;
}

BufferList program_weights(const Program *program) {
    BufferList weights = {0};
    for (int is_spare = 0; is_spare < 2; is_spare++)
        FOR_EACH (Buffer, buffer, program->buffers)
            if (buffer->kind == BUFFER_WEIGHTS && buffer->is_spare == is_spare)
                PUSH(weights, buffer);
    return weights;
}

static void place_in_weights_file(Program *program) {
    Expression *offset = integer(0);
    BufferList weights = program_weights(program);
    FOR_EACH (Buffer, buffer, weights)
        if (buffer->type != TYPE_STRING && buffer->type != TYPE_INDEX) {
            buffer->offset = offset;
            offset = aligned(add(offset, bytes_of(buffer)), WORKSPACE_ALIGNMENT);
        }
}

void plan_memory(Program *program) {
    if (program->graph->options->weights_in_file)
        place_in_weights_file(program);
    Walk walk = {NEW_ARRAY(Lifetime, program->buffers.count)};
    /* An empty buffer needs an address of its own too, or GCC warns that restrict pointers alias. */
    FOR_EACH (Buffer, buffer, program->buffers)
        walk.lifetimes[buffer->number] =
            (Lifetime){buffer, .bytes = typical_value(maximum(bytes_of(buffer), integer(1)))};
    /* Variants differ only inside their kernels, and the last one's are the shortest. */
    find_lifetimes(&walk, program->bodies[program->target->variant_count - 1], false);

    LifetimeList all = {0}, placed = {0}, waiting = {0};
    FOR_EACH (Buffer, buffer, program->buffers)
        if (buffer->kind == BUFFER_WORKSPACE) {
            span_loops(&walk.lifetimes[buffer->number], walk.loops);
            PUSH(all, &walk.lifetimes[buffer->number]);
        }
    if (all.count)
        qsort(all.items, (size_t)all.count, sizeof(Lifetime *), larger_first);
    int64_t alignment = program->alignment = program->is_vectorised ? WORKSPACE_ALIGNMENT : sizeof(double), top = 0;
    FOR_EACH (Lifetime, lifetime, all) {
        if (!is_constant(lifetime->buffer->count)) {
            PUSH(waiting, lifetime);
            continue;
        }
        int64_t end = place_fixed(lifetime, &placed, alignment);
        top = MAX(top, end);
    }
    Expression *size = aligned(integer(top), alignment);
    while (waiting.count)
        size = add(size, aligned(fill_slot(&waiting, size), alignment));
    program->workspace_size = is_value(size, 0) ? integer(1) : plus(size, alignment - 1);
}
