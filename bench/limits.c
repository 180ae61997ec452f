/* The processor's limits, measured as two more contestants so that they see the same clock speed as the models.
 * Build with -march=native. */
#include "race.h"

#include <string.h>

/* Enough independent chains to fill every multiply-add unit, and few enough to stay in registers. */
#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, CHAINS = 24 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32, CHAINS = 12 };
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, CHAINS = 24 };
#else
enum { VECTOR_BYTES = 16, CHAINS = 12 };
#endif
enum { LANES = VECTOR_BYTES / sizeof(float), STEPS = 10000, READS_PER_STEP = 8 };

typedef float Floats __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t Words __attribute__((vector_size(VECTOR_BYTES)));

/* Volatile, so that the compiler can neither foresee nor discard the work. */
static volatile float seed = 0.001f;
static volatile Floats arithmetic_result;
static volatile Words memory_result;

static const Words *weights;
static size_t read_steps;

static double open_arithmetic(const Course *course) {
    (void)course;
    return 2.0 * LANES * CHAINS * STEPS;
}

static void multiply_and_add(size_t feed) {
    (void)feed;
    Floats factor = (Floats){0} + seed, sums[CHAINS];
#pragma GCC unroll 24
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = factor + seed;
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 24
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] -= sums[chain] * factor;
    }
#pragma GCC unroll 24
    for (int chain = 0; chain < CHAINS; chain++)
        arithmetic_result = sums[chain];
}

/* The buffer is as large as the weights, so it is read from the same level of cache as they are. */
static double open_memory(const Course *course) {
    read_steps = course->weight_bytes / (READS_PER_STEP * sizeof(Words)) + 1;
    size_t bytes = read_steps * READS_PER_STEP * sizeof(Words);
    weights = memset(allocate(bytes), 1, bytes);
    return (double)bytes;
}

static void read_weights(size_t feed) {
    (void)feed;
    Words sums[READS_PER_STEP] = {0};
    for (size_t step = 0; step < read_steps; step++) {
#pragma GCC unroll 8
        for (int read = 0; read < READS_PER_STEP; read++)
            sums[read] += weights[step * READS_PER_STEP + read];
    }
#pragma GCC unroll 8
    for (int read = 0; read < READS_PER_STEP; read++)
        memory_result = sums[read];
}

const Contestant arithmetic_contestant = {"arithmetic", open_arithmetic, multiply_and_add, NULL};
const Contestant memory_contestant = {"memory", open_memory, read_weights, NULL};
