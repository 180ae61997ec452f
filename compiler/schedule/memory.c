/* The memory planner. Buffers whose lifetimes do not meet share room. Those of fixed size are packed at the bottom of
   the workspace; those whose size depends on the dimensions take turns in slots above, so that the generated code
   has few offsets to compute. */
#include "ir/bounds.h"
#include "schedule/occupancy.h"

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

static Occupancy occupancy_for(ChainList chains) {
    int end = 0;
    FOR_EACH (Chain, chain, chains)
        FOR_EACH (Lifetime, link, chain->links)
            end = MAX(end, link->last);
    return occupancy_begin(end);
}

/* Returns the end of the highest. */
static int64_t place_fixed(ChainList chains, Order order, int64_t alignment) {
    sort_chains(chains, order);
    Occupancy taken = occupancy_for(chains);
    int64_t top = 0;
    FOR_EACH (Chain, chain, chains) {
        int64_t offset = 0;
        for (int i = 0, content = 0; content < chain->links.count; i = (i + 1) % chain->links.count) {
            int64_t gap = lowest_gap(taken, chain->links.items[i], offset, chain->links.items[i]->bytes);
            content = gap == offset ? content + 1 : 1;
            offset = gap;
        }
        FOR_EACH (Lifetime, link, chain->links) {
            link->buffer->offset = integer(offset);
            occupy(taken, link, offset, (link->bytes + alignment - 1) / alignment * alignment);
        }
        top = MAX(top, offset + chain->whole.bytes);
    }
    occupancy_end(taken);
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

/* Returns the size of the slot. */
static Expression *fill_slot(BufferList members, Expression *offset) {
    ExpressionList sizes = {0};
    FOR_EACH (Buffer, buffer, members) {
        bool is_covered = false;
        buffer->offset = offset;
        FOR_EACH (Expression, size, sizes)
            is_covered = is_covered || proves_at_most(bytes_of(buffer), size);
        if (!is_covered)
            PUSH(sizes, bytes_of(buffer));
    }
    Expression *largest = integer(0);
    FOR_EACH (Expression, size, sizes)
        largest = maximum(largest, size);
    return largest;
}

/* Each buffer takes the first slot that is free while it lives. Returns the end of the last. */
static Expression *place_in_slots(ChainList chains, Expression *offset, int64_t alignment) {
    Occupancy taken = occupancy_for(chains);
    BufferList *slots = NEW_ARRAY(BufferList, chains.count + 1);
    FOR_EACH (Chain, chain, chains) {
        int64_t slot = lowest_gap(taken, &chain->whole, 0, 1);
        occupy(taken, &chain->whole, slot, 1);
        PUSH(slots[slot], chain->whole.buffer);
    }
    occupancy_end(taken);
    for (; slots->count; slots++)
        offset = add(offset, aligned(fill_slot(*slots, offset), alignment));
    return offset;
}

BufferList program_weights(const Program *program) {
    BufferList weights = {0};
    for (int is_spare = 0; is_spare < 2; is_spare++)
        FOR_EACH (Buffer, buffer, program->buffers)
            if (buffer->kind == BUFFER_WEIGHTS && buffer->is_spare == is_spare)
                PUSH(weights, buffer);
    return weights;
}

void place_in_weights_file(const Program *program) {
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
    ChainList chains = find_chains(program), fixed = {0}, open = {0};
    sort_chains(chains, LARGEST_FIRST);
    FOR_EACH (Chain, chain, chains)
        if (is_fixed(program, chain->whole.buffer))
            PUSH(fixed, chain);
        else
            PUSH(open, chain);
    int64_t alignment = program->alignment =
        program->is_vectorised ? vector_alignment(program->target) : (int)sizeof(double);
    int64_t top =
        program->graph->ram_estimate ? place_tightly(fixed, alignment) : place_fixed(fixed, LARGEST_FIRST, alignment);
    Expression *size = place_in_slots(open, aligned(integer(top), alignment), alignment);
    program->workspace_size = is_value(size, 0) ? integer(1) : plus(size, alignment - 1);
}
