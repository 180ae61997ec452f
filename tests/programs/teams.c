/* Calls a model with one input and one output from threads and teams of every kind. All must give the same bits. */
#include "model.h"

#include <assert.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { CALLERS = 3 };
static float input[INPUTS], expected[OUTPUTS];

static void *call(void *answer) {
    void *workspace = memset(malloc(MODEL_WORKSPACE_SIZE), -1, MODEL_WORKSPACE_SIZE);
    float *output = answer ? answer : calloc(1, sizeof expected);
    assert(model_run(workspace, MODEL_WORKSPACE_SIZE, input, output) == MODEL_OK);
    assert(memcmp(output, expected, sizeof expected) == 0);
    free(workspace);
    return NULL;
}

int main(void) {
    for (int i = 0; i < INPUTS; i++)
        input[i] = (float)(i % 17) / 8 - 1;
    /* No region is active, so this is the answer of one thread. */
    omp_set_max_active_levels(0);
    call(expected);
    for (int levels = 1; levels <= 2; levels++) {
        omp_set_max_active_levels(levels);
#pragma omp parallel num_threads(CALLERS)
        {
            /* An uneven share, which a barrier of the wrong team would not survive. */
#pragma omp for schedule(dynamic)
            for (int i = 0; i <= CALLERS; i++)
                call(NULL);
#pragma omp single
            call(NULL);
        }
    }
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        assert(pthread_create(&threads[i], NULL, call, NULL) == 0);
    for (int i = 0; i < CALLERS; i++)
        assert(pthread_join(threads[i], NULL) == 0);
    return 0;
}
