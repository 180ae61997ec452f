#include "schedule/lifetimes.h"

#include "ir/evaluate.h"
#include "ir/walk.h"

typedef struct Circuit Circuit;
struct Circuit {
    int first, last;
    const Circuit *outer;
};

typedef struct Walk {
    Lifetime *lifetimes;         /* by buffer number */
    LIST(const Circuit *) loops; /* by the clock: the innermost that runs then, or NULL */
    MomentList kernels;
    int clock;
} Walk;

static void touch(Lifetime *lifetime, int first, int last) {
    lifetime->first = lifetime->first ? MIN(lifetime->first, first) : first;
    lifetime->last = MAX(lifetime->last, last);
}

static void visit(Walk *walk, Block block, bool in_kernel, const Circuit *around) {
    FOR_EACH (Statement, statement, block) {
        /* Threads may be anywhere in a shared loop at once, so all of it is one moment. */
        int start = walk->clock += !in_kernel;
        bool is_loop = !in_kernel && (statement->kind == STATEMENT_FOR || statement->kind == STATEMENT_WHILE);
        Circuit *loop = is_loop ? arena_copy(&(Circuit){start, .outer = around}, sizeof *loop) : NULL;
        const Circuit *inner = loop ? loop : around;
        if (!in_kernel)
            PUSH(walk->loops, inner);
        if (statement->kind == STATEMENT_KERNEL)
            PUSH(walk->kernels, ((Moment){statement, start}));
        const Statement *kernel = walk->kernels.count ? walk->kernels.items[walk->kernels.count - 1].kernel : statement;
        ExpressionList expressions = statement_expressions(statement);
        FOR_EACH (Expression, expression, expressions) {
            ExpressionList parts = passing_parts(expression, false);
            FOR_EACH (Expression, part, parts)
                if (part->operation == OP_READ)
                    touch(&walk->lifetimes[actual_buffer(kernel, part->buffer)->number], start, start);
        }
        visit(walk, statement->body, in_kernel || statement->kind == STATEMENT_KERNEL || statement->is_shared, inner);
        visit(walk, statement->otherwise, in_kernel, inner);
        if (loop)
            loop->last = walk->clock;
    }
}

/* What enters or leaves a loop must last through every pass of it. */
static void span_loops(Lifetime *lifetime, const Circuit *loop) {
    for (; loop; loop = loop->outer)
        if (lifetime->first <= loop->first || lifetime->last > loop->last || lifetime->buffer->outlives_step)
            touch(lifetime, loop->first, loop->last);
}

static LifetimeList walk_program(Walk *walk, const Program *program) {
    *walk = (Walk){NEW_ARRAY(Lifetime, program->buffers.count)};
    PUSH(walk->loops, NULL);
    /* Variants differ only inside their kernels, and the last one's are the shortest. */
    visit(walk, program->bodies[program->target->variant_count - 1], false, NULL);
    LifetimeList all = {0};
    FOR_EACH (Buffer, buffer, program->buffers)
        if (buffer->kind == BUFFER_WORKSPACE) {
            Lifetime *lifetime = &walk->lifetimes[buffer->number];
            lifetime->buffer = buffer;
            span_loops(lifetime, walk->loops.items[lifetime->first]);
            span_loops(lifetime, walk->loops.items[lifetime->last]);
            PUSH(all, lifetime);
        }
    return all;
}

LifetimeList find_lifetimes(const Program *program) { return walk_program(&(Walk){0}, program); }

Timeline find_timeline(const Program *program, const int64_t *dimensions) {
    Walk walk;
    LifetimeList all = walk_program(&walk, program);
    int64_t *changes = NEW_ARRAY(int64_t, walk.clock + 2);
    FOR_EACH (Lifetime, lifetime, all) {
        const Buffer *buffer = lifetime->buffer;
        /* While it overwrites another, it lies within that one. */
        int first = buffer->overwrites ? walk.lifetimes[buffer->overwrites->number].last + 1 : lifetime->first;
        int64_t bytes = first <= lifetime->last ? evaluate_index(bytes_of(buffer), dimensions) : 0;
        changes[first] += bytes;
        changes[lifetime->last + 1] -= bytes;
    }
    for (int i = 0; i < walk.clock; i++)
        changes[i + 1] += changes[i];
    for (int i = 0; i < walk.kernels.count; i++)
        walk.kernels.items[i].bytes = changes[walk.kernels.items[i].clock];
    return (Timeline){all, walk.kernels};
}

Peak find_peak(const Program *program, const int64_t *dimensions) {
    MomentList kernels = find_timeline(program, dimensions).kernels;
    Peak peak = {0};
    for (int i = 0; i < kernels.count; i++) {
        Moment moment = kernels.items[i];
        if (moment.bytes > peak.bytes)
            peak = (Peak){moment.bytes, i + 1, moment.kernel->origins};
    }
    return peak;
}
