/* Small trees on many rows, with a byte for each row in place of a walk. The byte is the leftmost leaf that the row may
   still reach. Branches come parents first, and each moves the rows that stand at its own leftmost leaf and go right to
   the first leaf on its right. That visits every branch, but for a whole vector of rows at once. */
#pragma once

#include "forest.h"

/* A list is up to 255 of a slot's bounds, and a row's byte for it is how many of those lie below its key, less 128. */
VECTOR_INLINE void vector_rank_rows(const void *const *inputs, const ptrdiff_t *sizes, ptrdiff_t first_row,
                                    ptrdiff_t rows, int8_t *restrict ranks) {
    for (ptrdiff_t list = 0; list < sizes[ONNXCC_SWEEP_LIST_COUNT]; list++) {
        const int32_t *cuts = (const int32_t *)inputs[ONNXCC_SWEEP_CUTS] + 255 * list;
        const int32_t *keys =
            (const int32_t *)inputs[ONNXCC_FOREST_KEYS] + ((const int32_t *)inputs[ONNXCC_SWEEP_SLOTS])[list];
        for (ptrdiff_t first = 0; first < rows; first += 8) {
            /* The cuts lie as a heap does, so that a step of the search only doubles its place. */
            int32_t key[8];
            size_t place[8];
            ONNXCC_UNROLLED for (int j = 0; j < 8; j++) {
                key[j] = keys[(first_row + (first + j < rows ? first + j : first)) * sizes[ONNXCC_FOREST_SLOTS]];
                place[j] = 1;
            }
            for (int step = 0; step < 8; step++)
                ONNXCC_UNROLLED for (int j = 0; j < 8; j++) place[j] += place[j] + (cuts[place[j] - 1] < key[j]);
            ONNXCC_UNROLLED for (int j = 0; j < 8; j++) ranks[list * ONNXCC_SWEPT_ROWS + first + j] =
                (int8_t)((int)place[j] - 384);
        }
    }
}

/* The inputs of onnxcc_walk_abreast, which takes the rows that are too few, and then: each list's cuts and slot; where
   each tree's branches end; each branch's list, and its leftmost leaf, first right leaf and bound as bytes; and each
   leaf's word. The room holds the lists' bytes and the rows' own. */
VECTOR_INLINE int vector_sweep_trees(ONNXCC_ROUTINE_PARAMETERS) {
    enum { CHAINS = 4, BLOCK = CHAINS * 4 * VECTOR_LANES };
    const int32_t *ends = inputs[ONNXCC_SWEEP_ENDS], *targets = inputs[ONNXCC_FOREST_FIRST_TARGETS];
    int32_t *leaves = outputs[1], *ranks = leaves + ONNXCC_SWEPT_ROWS / 4;
    ptrdiff_t row = 0;
    (void)heap;
    onnxcc_clear_scores(outputs[0], sizes);
    while (sizes[ONNXCC_FOREST_ROWS] - row >= sizes[ONNXCC_SWEEP_FEWEST_ROWS] &&
           BLOCK >= sizes[ONNXCC_SWEEP_FEWEST_ROWS]) {
        ptrdiff_t rows = sizes[ONNXCC_FOREST_ROWS] - row < BLOCK ? sizes[ONNXCC_FOREST_ROWS] - row : BLOCK;
        vector_rank_rows(inputs, sizes, row, rows, (int8_t *)ranks);
        for (ptrdiff_t tree = 0, branch = 0; tree < sizes[ONNXCC_FOREST_TREES]; tree++) {
            const int32_t *words = (const int32_t *)inputs[ONNXCC_SWEEP_WORDS] + branch + tree;
            vector_int at[CHAINS];
            ONNXCC_UNROLLED for (int j = 0; j < CHAINS; j++) at[j] = vector_int_splat(0);
            for (; branch < ends[tree]; branch++) {
                const int8_t *split = (const int8_t *)inputs[ONNXCC_SWEEP_SPLITS] + 3 * branch;
                const int32_t *own =
                    ranks + ((const int16_t *)inputs[ONNXCC_SWEEP_LISTS])[branch] * (ONNXCC_SWEPT_ROWS / 4);
                vector_int from = vector_bytes_splat(split[0]), to = vector_bytes_splat(split[1]),
                           bound = vector_bytes_splat(split[2]);
                ONNXCC_UNROLLED for (int j = 0; j < CHAINS; j++) at[j] =
                    vector_bytes_replace(at[j], from, to, vector_int_load(own + j * VECTOR_LANES), bound);
            }
            ONNXCC_UNROLLED for (int j = 0; j < CHAINS; j++) vector_int_store(leaves + j * VECTOR_LANES, at[j]);
            ptrdiff_t first = row * sizes[ONNXCC_FOREST_TARGETS] + targets[tree];
            _Pragma("GCC unroll 4") for (ptrdiff_t i = 0; i < rows; i++)
                onnxcc_add_word(outputs[0], first + i * sizes[ONNXCC_FOREST_TARGETS], inputs[ONNXCC_FOREST_VALUES],
                                words[((const uint8_t *)leaves)[i]], sizes);
        }
        row += rows;
    }
    onnxcc_walk_from(inputs, outputs, sizes, row);
    return ONNXCC_OK;
}
