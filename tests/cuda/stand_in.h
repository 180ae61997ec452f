/* What the parts of the stand-in share. Kernels include it too, so it needs no system header. */
#pragma once

enum { STAND_IN_WARP = 32, STAND_IN_MOST_THREADS = 1024 };

typedef struct {
    unsigned x, y, z;
} StandInIndex;

typedef struct {
    StandInIndex thread, block, threads, blocks;
    unsigned long blocks_begun;
} StandInPlace;

typedef struct {
    const char *name;
    unsigned most_threads;
    const unsigned *sizes; /* Of the parameters, then 0. */
    void (*check)(void **parameters);
    void (*run)(void **parameters);
} StandInKernel;

extern StandInPlace stand_in_place;

/* Ends the process, so that no code under test can swallow the fault. */
__attribute__((noreturn, format(printf, 1, 2))) void stand_in_fault(const char *format, ...);

void stand_in_run_grid(const StandInKernel *kernel, unsigned blocks, unsigned threads, void **parameters);
void stand_in_barrier(int line);
unsigned long stand_in_exchange(unsigned mask, unsigned long value, unsigned lane, int line);
void stand_in_share(void *array, unsigned long size, unsigned long *last_block);
void stand_in_check_pointer(const void *pointer);
void stand_in_count_load(const void *start, unsigned long size);
