/* Provokes every status. It runs under AddressSanitizer, so a bad call that touches foreign memory fails too. */
#include "doubling.h"
#include "expect.h"
#include "lookup.h"

#include <stdint.h>
#include <string.h>

static float table[6] = {0, 1, 2, 3, 4, 5}, picked[4];
static int64_t indices[2] = {2, -3};

static void check_arguments(unsigned char *workspace, size_t size) {
    EXPECT(lookup_run(workspace, size - 1, 6, 2, table, indices, picked) == LOOKUP_ERROR_WORKSPACE);
    EXPECT(lookup_run(workspace, 0, 6, 2, table, indices, picked) == LOOKUP_ERROR_WORKSPACE);

    EXPECT(lookup_run(workspace, size, 6, 0, table, indices, picked) == LOOKUP_ERROR_DIMENSION);
    EXPECT(lookup_run(workspace, size, 6, 5, table, indices, picked) == LOOKUP_ERROR_DIMENSION);
    EXPECT(lookup_run(workspace, size, SIZE_MAX, 2, table, indices, picked) == LOOKUP_ERROR_DIMENSION);
    EXPECT(lookup_run(workspace, size, 5, 2, table, indices, picked) == LOOKUP_ERROR_SHAPE);

    EXPECT(lookup_run(NULL, size, 6, 2, table, indices, picked) == LOOKUP_ERROR_NULL);
    EXPECT(lookup_run(workspace, size, 6, 2, NULL, indices, picked) == LOOKUP_ERROR_NULL);
    EXPECT(lookup_run(workspace, size, 6, 2, table, indices, NULL) == LOOKUP_ERROR_NULL);
}

static void check_overlaps(unsigned char *workspace, size_t size) {
    float *block = calloc(10 + size, sizeof(float));
    EXPECT(lookup_run(workspace, size, 6, 2, block, indices, block + 5) == LOOKUP_ERROR_OVERLAP);
    EXPECT(lookup_run(workspace, size, 6, 2, block + 3, indices, block) == LOOKUP_ERROR_OVERLAP);
    EXPECT(lookup_run(block + 5, size, 6, 2, block, indices, picked) == LOOKUP_ERROR_OVERLAP);
    EXPECT(lookup_run(block + 3, size, 6, 2, table, indices, block) == LOOKUP_ERROR_OVERLAP);
    /* Neighbours do not overlap, and two inputs may be the same memory. */
    EXPECT(lookup_run(block + 10, size, 6, 2, block, indices, block + 6) == LOOKUP_OK);
    EXPECT(lookup_run(workspace, size, 6, 2, block, (const int64_t *)block, picked) == LOOKUP_OK);
    free(block);
}

static void check_indices(unsigned char *workspace, size_t size) {
    const int64_t outside[] = {3, -4, INT64_MAX, INT64_MIN, INT64_C(1) << 32, INT64_C(1) << 62};
    for (size_t i = 0; i < sizeof outside / sizeof *outside; i++) {
        const int64_t pair[2] = {0, outside[i]};
        EXPECT(lookup_run(workspace, size, 6, 2, table, pair, picked) == LOOKUP_ERROR_INDEX);
    }
    EXPECT(lookup_run(workspace, size, 0, 2, table, indices, picked) != LOOKUP_OK);
    EXPECT(lookup_run(workspace, size, 6, 2, table, indices, picked) == LOOKUP_OK);
    EXPECT(picked[0] == 4 && picked[1] == 5 && picked[2] == 0 && picked[3] == 1);
}

static void check_capacity(void) {
    static unsigned char workspace[DOUBLING_WORKSPACE_SIZE];
    float x[3] = {1, 2, 3}, last[3], history[DOUBLING_HISTORY_CAPACITY];
    EXPECT(DOUBLING_HISTORY_CAPACITY == 5 * 3);
    size_t found = 0;
    int64_t steps = 5;
    EXPECT(doubling_run(workspace, sizeof workspace, &steps, x, last, history, &found) == DOUBLING_OK);
    EXPECT(found == 5 && last[2] == 96 && history[0] == 2 && history[14] == 96);
    EXPECT(doubling_run(workspace, sizeof workspace, &steps, x, last, history, NULL) == DOUBLING_ERROR_NULL);
    steps = 6;
    EXPECT(doubling_run(workspace, sizeof workspace, &steps, x, last, history, &found) == DOUBLING_ERROR_CAPACITY);
}

static void check_texts(void) {
    const int statuses[] = {LOOKUP_OK,          LOOKUP_ERROR_WORKSPACE, LOOKUP_ERROR_DIMENSION,
                            LOOKUP_ERROR_SHAPE, LOOKUP_ERROR_NULL,      LOOKUP_ERROR_OVERLAP,
                            LOOKUP_ERROR_INDEX, LOOKUP_ERROR_CAPACITY,  -1};
    EXPECT(LOOKUP_OK == 0);
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            EXPECT(strcmp(lookup_status_text(statuses[i]), lookup_status_text(statuses[earlier])) != 0);
    EXPECT(strstr(lookup_status_text(LOOKUP_ERROR_WORKSPACE), "workspace"));
    EXPECT(strlen(lookup_status_text(1000)) > 0);
}

int main(void) {
    size_t size = lookup_workspace_size(6, 2);
    unsigned char *workspace = malloc(size);
    check_arguments(workspace, size);
    check_overlaps(workspace, size);
    check_indices(workspace, size);
    free(workspace);
    check_capacity();
    check_texts();
    return 0;
}
