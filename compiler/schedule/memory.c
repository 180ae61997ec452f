/* The memory planner. Buffers whose lifetimes do not meet share room. Those of fixed size are packed at the bottom of
   the workspace; those whose size depends on the dimensions take turns in slots above, so that the generated code
   has few offsets to compute. */
#include "ir/bounds.h"
#include "schedule/lifetimes.h"

#include <stdlib.h>

/* Buffers that start at one offset, because each overwrites the one before. Most are alone. */
typedef struct Chain {
    LifetimeList links;
    Lifetime whole; /* its first buffer, which is the largest, until the last one ends */
    double rank;
} Chain;
typedef LIST(Chain *) ChainList;

/* No one order of placing leaves the fewest gaps in every model. */
typedef enum Order { LARGEST_FIRST, EARLIEST_FIRST, LATEST_FIRST, WIDEST_FIRST, ORDER_COUNT } Order;

static int compare_chains(const void *first, const void *second) {
    const Chain *a = *(Chain *const *)first, *b = *(Chain *const *)second;
    return a->rank != b->rank ? (a->rank < b->rank) - (a->rank > b->rank)
                              : a->whole.buffer->number - b->whole.buffer->number;
}

static void sort_chains(ChainList chains, Order order) {
    FOR_EACH (Chain, chain, chains) {
        Lifetime whole = chain->whole;
        double bytes = (double)whole.bytes, tie = bytes / (bytes + 1);
        chain->rank =
            (double[]){bytes, tie - whole.first, tie + whole.last, bytes * (whole.last - whole.first + 1)}[order];
    }
    if (chains.count)
        qsort(chains.items, (size_t)chains.count, sizeof(Chain *), compare_chains);
}

static Expression *aligned(Expression *bytes, int64_t alignment) {
    return times(ceiling_divide(bytes, integer(alignment)), alignment);
}

static int64_t offset_of(const Lifetime *lifetime) { return lifetime->buffer->offset->value.integer; }

/* The lowest gap that fits, from this offset on. `placed` is sorted by offset. */
static int64_t lowest_gap(const Lifetime *lifetime, LifetimeList placed, int64_t offset, int64_t alignment) {
    FOR_EACH (Lifetime, other, placed)
        if (meet(lifetime, other) && offset_of(other) < offset + lifetime->bytes)
            offset = MAX(offset, (offset_of(other) + other->bytes + alignment - 1) / alignment * alignment);
    return offset;
}

/* Returns the end of the highest. */
static int64_t place_fixed(ChainList chains, Order order, int64_t alignment) {
    sort_chains(chains, order);
    LifetimeList placed = {0};
    int64_t top = 0;
    FOR_EACH (Chain, chain, chains) {
        int64_t offset = 0;
        for (int i = 0, content = 0; content < chain->links.count; i = (i + 1) % chain->links.count) {
            int64_t gap = lowest_gap(chain->links.items[i], placed, offset, alignment);
            content = gap == offset ? content + 1 : 1;
            offset = gap;
        }
        FOR_EACH (Lifetime, link, chain->links) {
            link->buffer->offset = integer(offset);
            PUSH(placed, link);
            for (int i = placed.count - 1; i > 0 && offset_of(placed.items[i - 1]) > offset; i--) {
                placed.items[i] = placed.items[i - 1];
                placed.items[i - 1] = link;
            }
        }
        top = MAX(top, offset + chain->whole.bytes);
    }
    return top;
}

static int64_t place_tightly(ChainList chains, int64_t alignment) {
    Order best = LARGEST_FIRST;
    int64_t least = INT64_MAX;
    for (Order order = LARGEST_FIRST; order < ORDER_COUNT; order++) {
        int64_t top = place_fixed(chains, order, alignment);
        best = top < least ? order : best;
        least = MIN(least, top);
    }
    return place_fixed(chains, best, alignment);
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

/* Under an aim, room is reserved at the bounds of the dimensions, which packs more tightly than slots do. */
static bool is_fixed(const Program *program, const Buffer *buffer) {
    return is_constant(buffer->count) || (program->graph->ram_aim && bytes_of(buffer)->maximum < INT64_C(1) << 48);
}

static ChainList find_chains(const Program *program) {
    ChainList chains = {0};
    Chain **by_buffer = NEW_ARRAY(Chain *, program->buffers.count);
    LifetimeList all = find_lifetimes(program);
    FOR_EACH (Lifetime, lifetime, all) {
        const Buffer *buffer = lifetime->buffer;
        /* An empty buffer needs an address of its own too, or GCC warns that restrict pointers alias. */
        Expression *bytes = maximum(bytes_of(buffer), integer(1));
        lifetime->bytes = is_fixed(program, buffer) ? bytes->maximum : typical_value(bytes);
        Chain *chain = buffer->overwrites ? by_buffer[buffer->overwrites->number] : NULL;
        if (!chain) {
            chain = arena_copy(&(Chain){.whole = *lifetime}, sizeof *chain);
            PUSH(chains, chain);
        }
        chain->whole.last = lifetime->last;
        PUSH(chain->links, lifetime);
        by_buffer[buffer->number] = chain;
    }
    return chains;
}

void plan_memory(Program *program) {
    if (program->graph->options->weights_in_file)
        place_in_weights_file(program);
    ChainList chains = find_chains(program), fixed = {0};
    LifetimeList waiting = {0};
    sort_chains(chains, LARGEST_FIRST);
    FOR_EACH (Chain, chain, chains)
        if (is_fixed(program, chain->whole.buffer))
            PUSH(fixed, chain);
        else
            PUSH(waiting, &chain->whole);
    int64_t alignment = program->alignment =
        program->is_vectorised ? vector_alignment(program->target) : (int)sizeof(double);
    int64_t top =
        program->graph->ram_estimate ? place_tightly(fixed, alignment) : place_fixed(fixed, LARGEST_FIRST, alignment);
    Expression *size = aligned(integer(top), alignment);
    while (waiting.count)
        size = add(size, aligned(fill_slot(&waiting, size), alignment));
    program->workspace_size = is_value(size, 0) ? integer(1) : plus(size, alignment - 1);
}
