/* Two threads run two models at once, on workspaces of every alignment that are full of rubbish. The file in the
   first argument holds each model's input and ONNX Runtime's output. */
#define _POSIX_C_SOURCE 200809L
#include "expect.h"
#include "linear.h"
#include "network.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

enum { THREADS = 2, ALIGNMENTS = 64 };

static struct {
    float image[NETWORK_IMAGE_COUNT], scores[NETWORK_SCORES_COUNT], x[LINEAR_X_COUNT], y[LINEAR_Y_COUNT];
} values;
static pthread_barrier_t start;

typedef int Run(void *workspace, size_t workspace_size, const float *input, float *output);

/* Each buffer ends where its allocation does, so AddressSanitizer sees the first byte past it. */
static void *misaligned(size_t size, size_t offset, int dirt) {
    void *block;
    EXPECT(posix_memalign(&block, ALIGNMENTS, offset + size) == 0);
    return (char *)memset(block, dirt, offset + size) + offset;
}

static void check(Run *run, size_t workspace_size, const float *input, size_t input_count, const float *expected,
                  size_t count, size_t offset) {
    size_t element_offset = offset / sizeof(float) * sizeof(float);
    char *workspace = misaligned(workspace_size, offset, offset % 2 ? 0xFF : 0x7B);
    float *copy = misaligned(input_count * sizeof(float), element_offset, 0);
    float *output = misaligned(count * sizeof(float), element_offset, 0xFF);
    memcpy(copy, input, input_count * sizeof(float));

    pthread_barrier_wait(&start);
    EXPECT(run(workspace, workspace_size, copy, output) == 0);

    float largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, fabsf(expected[i]));
    for (size_t i = 0; i < count; i++)
        EXPECT(fabsf(output[i] - expected[i]) <= 1e-4f * largest + 1e-6f);
    EXPECT(memcmp(copy, input, input_count * sizeof(float)) == 0);
    free(workspace - offset);
    free((char *)copy - element_offset);
    free((char *)output - element_offset);
}

static void *work(void *unused) {
    for (size_t offset = 0; offset < ALIGNMENTS; offset++) {
        check(network_run, NETWORK_WORKSPACE_SIZE, values.image, NETWORK_IMAGE_COUNT, values.scores,
              NETWORK_SCORES_COUNT, offset);
        check(linear_run, LINEAR_WORKSPACE_SIZE, values.x, LINEAR_X_COUNT, values.y, LINEAR_Y_COUNT, offset);
    }
    return unused;
}

int main(int count, char **words) {
    FILE *file = count == 2 ? fopen(words[1], "rb") : NULL;
    EXPECT(file && fread(&values, sizeof values, 1, file) == 1 && fgetc(file) == EOF);
    fclose(file);
    pthread_t threads[THREADS];
    EXPECT(pthread_barrier_init(&start, NULL, THREADS) == 0);
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_join(threads[i], NULL) == 0);
    return 0;
}
