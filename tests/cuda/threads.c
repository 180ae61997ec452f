/* Runs a grid on one processor. Each warp runs as far ahead as it may, and each of its threads does too, so that a
   missing barrier changes the answer. Blocks go from last to first, and the order of threads turns with each. */
#include "stand_in.h"

#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 1 << 20, PAGE = 4096, MOST_SHARED = 48 << 10, JUMP_WORDS = 5, CACHE_LINE = 64 };

typedef enum { ENDED, AT_BARRIER, AT_EXCHANGE } Stop;

typedef struct {
    void *jump[JUMP_WORDS];
    bool made;
    Stop stop;
    int line;
    unsigned lane;
    unsigned long given, taken;
} Fiber;

StandInPlace stand_in_place;

static Fiber fibers[STAND_IN_MOST_THREADS], scheduler, *running;
static const StandInKernel *kernel;
static void **parameters;
static unsigned long shared_bytes;

static void __attribute__((noinline)) jump_to(Fiber *fiber) { __builtin_longjmp(fiber->jump, 1); }

/* Unlike swapcontext, these builtins make no system call. */
static void __attribute__((noinline)) pass(Fiber *from, Fiber *to) {
    if (!__builtin_setjmp(from->jump))
        jump_to(to);
}

static void stop(Stop kind, int line) {
    if (!running)
        stand_in_fault("%s: not all threads reach line %d", kernel->name, line);
    running->stop = kind;
    running->line = line;
    pass(running, &scheduler);
}

static void serve(void) {
    for (;;) {
        kernel->run(parameters);
        stop(ENDED, 0);
    }
}

static void __attribute__((noinline)) begin(unsigned thread) {
    static ucontext_t context;
    getcontext(&context);
    char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED)
        stand_in_fault("no room for a stack");
    mprotect(stack, PAGE, PROT_NONE);
    /* Staggered, or the tops of all stacks would share a few sets of the cache. */
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE - (size_t)thread * 5 * CACHE_LINE};
    makecontext(&context, serve, 0);
    fibers[thread].made = true;
    setcontext(&context);
}

static void __attribute__((noinline)) begin_and_wait(unsigned thread) {
    if (!__builtin_setjmp(scheduler.jump))
        begin(thread);
}

static void resume(unsigned thread) {
    stand_in_place.thread.x = thread;
    running = &fibers[thread];
    if (running->made)
        pass(&scheduler, running);
    else
        begin_and_wait(thread);
    running = NULL;
}

static void require_together(const Fiber *one, const Fiber *other) {
    if (one->stop != other->stop || one->line != other->line)
        stand_in_fault("%s: not all threads reach line %d", kernel->name, one->line ? one->line : other->line);
}

static unsigned in_order(unsigned step, unsigned count) {
    return stand_in_place.blocks_begun % 2 ? step : count - 1 - step;
}

/* Runs a warp to its next barrier or its end, and returns one of its threads. */
static const Fiber *run_warp(unsigned first, unsigned count, bool fresh) {
    const Fiber *leader = &fibers[first + in_order(0, count)];
    for (;; fresh = false) {
        resume(first + in_order(0, count));
        for (unsigned step = 1; step < count; step++) {
            unsigned thread = first + in_order(step, count);
            if (fresh && leader->stop == ENDED) { /* The leader never waited, so the others may not. */
                stand_in_place.thread.x = thread;
                kernel->run(parameters);
            } else {
                resume(thread);
                require_together(leader, &fibers[thread]);
            }
        }
        if (leader->stop != AT_EXCHANGE)
            return leader;
        for (Fiber *fiber = fibers + first; fiber < fibers + first + count; fiber++) {
            if (fiber->lane >= count)
                stand_in_fault("%s: line %d reads a lane that the warp lacks", kernel->name, fiber->line);
            fiber->taken = fibers[first + fiber->lane].given;
        }
    }
}

static void run_block(unsigned threads) {
    unsigned warps = (threads + STAND_IN_WARP - 1) / STAND_IN_WARP;
    const Fiber *leader = NULL;
    stand_in_place.blocks_begun++;
    shared_bytes = 0;
    for (bool fresh = true; fresh || (leader && leader->stop != ENDED); fresh = false)
        for (unsigned step = 0; step < warps; step++) {
            unsigned first = in_order(step, warps) * STAND_IN_WARP, left = threads - first;
            const Fiber *fiber = run_warp(first, left < STAND_IN_WARP ? left : STAND_IN_WARP, fresh);
            leader = step ? leader : fiber;
            require_together(leader, fiber);
        }
}

void stand_in_run_grid(const StandInKernel *launched, unsigned blocks, unsigned threads, void **given) {
    kernel = launched;
    parameters = given;
    stand_in_place.blocks = (StandInIndex){blocks, 1, 1};
    stand_in_place.threads = (StandInIndex){threads, 1, 1};
    kernel->check(parameters);
    while (blocks--) {
        stand_in_place.block.x = blocks;
        run_block(threads);
    }
}

void stand_in_barrier(int line) { stop(AT_BARRIER, line); }

unsigned long stand_in_exchange(unsigned mask, unsigned long value, unsigned lane, int line) {
    if (mask != ~0U || !running)
        stand_in_fault("%s: not all threads reach line %d", kernel->name, line);
    running->given = value;
    running->lane = lane;
    stop(AT_EXCHANGE, line);
    return running->taken;
}

void stand_in_share(void *array, unsigned long size, unsigned long *last_block) {
    if (*last_block == stand_in_place.blocks_begun)
        return;
    *last_block = stand_in_place.blocks_begun;
    memset(array, -1, size); /* NaN, in every format. */
    shared_bytes += size;
    if (shared_bytes > MOST_SHARED)
        stand_in_fault("%s: more than 48 KiB of shared memory", kernel->name);
}
