/* The processor's limits, measured as more contestants so that they see the same clock speed as the models.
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
static volatile Words integer_result;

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

/* The quickest exact way to add products of bytes to 32-bit lanes. Without a dot product, they are widened first. */
#if defined(__AVX512VNNI__)
enum { PRODUCTS_PER_LANE = 4 };
#define ADD_PRODUCTS(sum, factor) __asm__("vpdpbusd %1, %1, %0" : "+v"(sum) : "v"(factor))
#elif defined(__AVXVNNI__)
enum { PRODUCTS_PER_LANE = 4 };
#define ADD_PRODUCTS(sum, factor) __asm__("%{vex%} vpdpbusd %1, %1, %0" : "+x"(sum) : "x"(factor))
#elif defined(__ARM_FEATURE_DOTPROD)
enum { PRODUCTS_PER_LANE = 4 };
#define ADD_PRODUCTS(sum, factor) __asm__("sdot %0.4s, %1.16b, %1.16b" : "+w"(sum) : "w"(factor))
#elif defined(__AVX2__)
enum { PRODUCTS_PER_LANE = 2 };
#define ADD_PRODUCTS(sum, factor)                                                                                      \
    __asm__("vpmaddwd %2, %2, %1; vpaddd %1, %0, %0" : "+v"(sum), "=&v"((Words){0}) : "v"(factor))
#else
enum { PRODUCTS_PER_LANE = 1 };
#define ADD_PRODUCTS(sum, factor) ((sum) += (sum) * (factor))
#endif

static double open_bytes(const Course *course) { return PRODUCTS_PER_LANE * open_arithmetic(course); }

static void multiply_bytes(size_t feed) {
    (void)feed;
    Words factor = integer_result, sums[CHAINS];
#pragma GCC unroll 24
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = integer_result;
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 24
        for (int chain = 0; chain < CHAINS; chain++)
            ADD_PRODUCTS(sums[chain], factor);
    }
#pragma GCC unroll 24
    for (int chain = 0; chain < CHAINS; chain++)
        integer_result = sums[chain];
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
        integer_result = sums[read];
}

const Contestant arithmetic_contestant = {"arithmetic", open_arithmetic, multiply_and_add, NULL};
const Contestant bytes_contestant = {"bytes", open_bytes, multiply_bytes, NULL};
const Contestant memory_contestant = {"memory", open_memory, read_weights, NULL};
