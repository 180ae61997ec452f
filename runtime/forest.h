/* Walks down decision trees. Features come as integer keys in the order of their values, a row of slots for each
   sample, so nothing here compares reals. The sizes are constants in generated code, so the choices on them cost
   nothing. */
#pragma once

#include "prelude.h"

/* The sizes of both routines. A leaf holds WIDTH values, for the targets from its tree's first on. Slots from FIRST_SET
   on have a bit for each of some values; a branch goes right if it shares one, or else if the key is above its bound.
 */
enum {
    ONNXCC_FOREST_ROWS,
    ONNXCC_FOREST_TREES,
    ONNXCC_FOREST_SLOTS,
    ONNXCC_FOREST_FIRST_SET,
    ONNXCC_FOREST_TARGETS,
    ONNXCC_FOREST_WIDTH,
    ONNXCC_FOREST_COMBINE,
    ONNXCC_FOREST_IN_DOUBLES,
    ONNXCC_FOREST_FORMAT
};
enum { ONNXCC_FOREST_ADD, ONNXCC_FOREST_LEAST, ONNXCC_FOREST_GREATEST };
/* The inputs that both start with. */
enum {
    ONNXCC_FOREST_KEYS,
    ONNXCC_FOREST_VALUES,
    ONNXCC_FOREST_FIRST_TARGETS,
    ONNXCC_FOREST_ROOTS,
    ONNXCC_FOREST_NODES
};
/* So many walks are under way, on at most so many rows, and so many of them step together. */
enum {
    ONNXCC_WALKS = 512,
    ONNXCC_WALKED_ROWS = 64,
    ONNXCC_ABREAST = 16,
    ONNXCC_WALK_ROOM = ONNXCC_WALKS + ONNXCC_ABREAST
};
/* What runtime/vector_forest.h adds: inputs, sizes, and the most rows that it takes at once. */
enum {
    ONNXCC_SWEEP_CUTS = ONNXCC_FOREST_NODES + 1,
    ONNXCC_SWEEP_SLOTS,
    ONNXCC_SWEEP_ENDS,
    ONNXCC_SWEEP_LISTS,
    ONNXCC_SWEEP_SPLITS,
    ONNXCC_SWEEP_WORDS
};
enum { ONNXCC_SWEEP_LIST_COUNT = ONNXCC_FOREST_FORMAT + 1, ONNXCC_SWEEP_FEWEST_ROWS, ONNXCC_SWEPT_ROWS = 256 };

/* NaN stands for no value where the least or the greatest is wanted. */
#define ONNXCC_COMBINED(combine, score, value)                                                                         \
    ((combine) == ONNXCC_FOREST_ADD ? (score) + (value)                                                                \
     : (score) != (score) || ((combine) == ONNXCC_FOREST_LEAST ? (value) < (score) : (value) > (score)) ? (value)      \
                                                                                                        : (score))

ONNXCC_INLINE void onnxcc_clear_scores(void *scores, const ptrdiff_t *sizes) {
    float start = sizes[ONNXCC_FOREST_COMBINE] == ONNXCC_FOREST_ADD ? 0 : NAN;
    for (ptrdiff_t i = 0; i < sizes[ONNXCC_FOREST_ROWS] * sizes[ONNXCC_FOREST_TARGETS]; i++)
        if (sizes[ONNXCC_FOREST_IN_DOUBLES])
            ((double *)scores)[i] = (double)start;
        else
            ((float *)scores)[i] = start;
}

ONNXCC_INLINE void onnxcc_add_leaf(void *scores, ptrdiff_t first, const void *values, ptrdiff_t leaf,
                                   const ptrdiff_t *sizes) {
    ptrdiff_t width = sizes[ONNXCC_FOREST_WIDTH], combine = sizes[ONNXCC_FOREST_COMBINE];
    for (ptrdiff_t i = 0; i < width; i++)
        if (sizes[ONNXCC_FOREST_IN_DOUBLES]) {
            double *score = (double *)scores + first + i, value = ((const double *)values)[leaf * width + i];
            *score = ONNXCC_COMBINED(combine, *score, value);
        } else {
            float *score = (float *)scores + first + i, value = ((const float *)values)[leaf * width + i];
            *score = ONNXCC_COMBINED(combine, *score, value);
        }
}

/* An integer of an input. Each input has two bits of the format: the power of two that is its elements' size. */
ONNXCC_INLINE int64_t onnxcc_item(const void *const *inputs, const ptrdiff_t *sizes, int input, ptrdiff_t position) {
    ptrdiff_t power = sizes[ONNXCC_FOREST_FORMAT] >> 2 * input & 3;
    return power == 0   ? ((const int8_t *)inputs[input])[position]
           : power == 1 ? ((const int16_t *)inputs[input])[position]
           : power == 2 ? ((const int32_t *)inputs[input])[position]
                        : ((const int64_t *)inputs[input])[position];
}

/* One walk at a time, over the least data. More inputs: each tree's first leaf, and each branch's slot, bound and two
   children. A child is the distance to a later branch, or the complement of a leaf counted from the tree's first. */
ONNXCC_INLINE int onnxcc_walk_trees(ONNXCC_ROUTINE_PARAMETERS) {
    enum { FIRST_LEAVES = ONNXCC_FOREST_NODES, SLOTS, BOUNDS, CHILDREN };
    (void)heap;
    onnxcc_clear_scores(outputs[0], sizes);
    for (ptrdiff_t row = 0; row < sizes[ONNXCC_FOREST_ROWS]; row++)
        for (ptrdiff_t tree = 0; tree < sizes[ONNXCC_FOREST_TREES]; tree++) {
            ptrdiff_t branch = 0, child = (ptrdiff_t)onnxcc_item(inputs, sizes, ONNXCC_FOREST_ROOTS, tree);
            while (child >= 0) {
                branch += child;
                ptrdiff_t slot = (ptrdiff_t)onnxcc_item(inputs, sizes, SLOTS, branch);
                int64_t key = onnxcc_item(inputs, sizes, ONNXCC_FOREST_KEYS, row * sizes[ONNXCC_FOREST_SLOTS] + slot);
                int64_t bound = onnxcc_item(inputs, sizes, BOUNDS, branch);
                bool goes_right = slot < sizes[ONNXCC_FOREST_FIRST_SET] ? key > bound : (key & bound) != 0;
                child = (ptrdiff_t)onnxcc_item(inputs, sizes, CHILDREN, 2 * branch + goes_right);
            }
            ptrdiff_t target = (ptrdiff_t)onnxcc_item(inputs, sizes, ONNXCC_FOREST_FIRST_TARGETS, tree);
            onnxcc_add_leaf(outputs[0], row * sizes[ONNXCC_FOREST_TARGETS] + target, inputs[ONNXCC_FOREST_VALUES],
                            (ptrdiff_t)onnxcc_item(inputs, sizes, FIRST_LEAVES, tree) + ~child, sizes);
        }
    return ONNXCC_OK;
}

/* `word` is a leaf's number, or where a leaf is one float, that float. */
ONNXCC_INLINE void onnxcc_add_word(void *scores, ptrdiff_t first, const void *values, int32_t word,
                                   const ptrdiff_t *sizes) {
    float value;
    memcpy(&value, &word, sizeof value);
    bool is_value = sizes[ONNXCC_FOREST_WIDTH] == 1 && !sizes[ONNXCC_FOREST_IN_DOUBLES];
    onnxcc_add_leaf(scores, first, is_value ? &value : values, is_value ? 0 : word, sizes);
}

/* A node is four int16: its slot, the distance to its left child, which the right one follows, and the halves of its
   bound. A leaf stays where it is, since slot 0 has the least key, and holds a word in place of a bound. */
ONNXCC_INLINE int32_t onnxcc_bound_of(const int16_t *node) {
    return (int32_t)((uint32_t)(uint16_t)node[2] | (uint32_t)(uint16_t)node[3] << 16);
}

ONNXCC_INLINE const int16_t *onnxcc_step(const int16_t *node, const int32_t *keys, const ptrdiff_t *sizes) {
    int32_t key = keys[(uint16_t)node[0]], bound = onnxcc_bound_of(node);
    ptrdiff_t is_set = sizes[ONNXCC_FOREST_FIRST_SET] < sizes[ONNXCC_FOREST_SLOTS] &&
                       (uint16_t)node[0] >= sizes[ONNXCC_FOREST_FIRST_SET];
    return node + 4 * (node[1] + ((is_set & ((key & bound) != 0)) | (!is_set & (key > bound))));
}

/* Takes the walks to their leaves, a few steps at a time, and drops those that have arrived. Nothing branches on the
   data, and neighbours in the list hide each other's waits. An owner is a walk's number, and above 16 bits its row. */
ONNXCC_INLINE void onnxcc_finish_walks(const int16_t *nodes, const int32_t *keys, bool has_one_row, ptrdiff_t count,
                                       int32_t *restrict places, const ptrdiff_t *sizes) {
    int32_t *owners = places + ONNXCC_WALK_ROOM, *words = owners + ONNXCC_WALK_ROOM;
    for (ptrdiff_t kept = 0; count > 0; count = kept, kept = 0) {
        /* The first node is a leaf, for walks that only fill the last batch. */
        for (int j = 0; j < ONNXCC_ABREAST; j++) {
            places[count + j] = 0;
            owners[count + j] = ONNXCC_WALKS;
        }
        for (ptrdiff_t i = 0; i < count; i += ONNXCC_ABREAST) {
            const int16_t *at[ONNXCC_ABREAST];
            const int32_t *row[ONNXCC_ABREAST];
            ONNXCC_UNROLLED for (int j = 0; j < ONNXCC_ABREAST; j++) {
                at[j] = nodes + places[i + j];
                row[j] = has_one_row ? keys : keys + (owners[i + j] >> 16) * sizes[ONNXCC_FOREST_SLOTS];
            }
            for (ptrdiff_t step = 0; step < sizes[ONNXCC_FOREST_FORMAT]; step++)
                ONNXCC_UNROLLED for (int j = 0; j < ONNXCC_ABREAST; j++) at[j] = onnxcc_step(at[j], row[j], sizes);
            ONNXCC_UNROLLED for (int j = 0; j < ONNXCC_ABREAST; j++) {
                int32_t owner = owners[i + j];
                words[owner & 0xffff] = onnxcc_bound_of(at[j]);
                places[kept] = (int32_t)(at[j] - nodes);
                owners[kept] = owner;
                kept += at[j][0] != 0;
            }
        }
    }
}

/* Adds the leaves of some rows to their scores, tree by tree. */
ONNXCC_INLINE void onnxcc_walk_rows(const void *const *inputs, void *const *outputs, const ptrdiff_t *sizes,
                                    ptrdiff_t first_row, ptrdiff_t rows, bool has_one_row) {
    const int32_t *keys = (const int32_t *)inputs[ONNXCC_FOREST_KEYS],
                  *roots = (const int32_t *)inputs[ONNXCC_FOREST_ROOTS];
    const int32_t *targets = (const int32_t *)inputs[ONNXCC_FOREST_FIRST_TARGETS];
    int32_t *places = (int32_t *)outputs[1], *owners = places + ONNXCC_WALK_ROOM, *words = owners + ONNXCC_WALK_ROOM;
    for (ptrdiff_t first = 0, end; first < sizes[ONNXCC_FOREST_TREES]; first = end) {
        ptrdiff_t count = 0;
        for (end = first; end < sizes[ONNXCC_FOREST_TREES] && count + rows <= ONNXCC_WALKS; end++)
            for (ptrdiff_t row = 0; row < rows; row++, count++) {
                places[count] = roots[end];
                owners[count] = (int32_t)(row << 16 | count);
            }
        onnxcc_finish_walks((const int16_t *)inputs[ONNXCC_FOREST_NODES], keys + first_row * sizes[ONNXCC_FOREST_SLOTS],
                            has_one_row, count, places, sizes);
        for (ptrdiff_t tree = first; tree < end; tree++) {
            ptrdiff_t target = sizes[ONNXCC_FOREST_WIDTH] == sizes[ONNXCC_FOREST_TARGETS] ? 0 : targets[tree];
            for (ptrdiff_t row = 0; row < rows; row++)
                onnxcc_add_word(outputs[0], (first_row + row) * sizes[ONNXCC_FOREST_TARGETS] + target,
                                inputs[ONNXCC_FOREST_VALUES], words[(tree - first) * rows + row], sizes);
        }
    }
}

ONNXCC_INLINE void onnxcc_walk_from(const void *const *inputs, void *const *outputs, const ptrdiff_t *sizes,
                                    ptrdiff_t row) {
    for (ptrdiff_t rest; (rest = sizes[ONNXCC_FOREST_ROWS] - row) > 0; row += ONNXCC_WALKED_ROWS)
        if (rest == 1)
            onnxcc_walk_rows(inputs, outputs, sizes, row, 1, true);
        else
            onnxcc_walk_rows(inputs, outputs, sizes, row, rest < ONNXCC_WALKED_ROWS ? rest : ONNXCC_WALKED_ROWS, false);
}

/* Many walks at once. All integers are int32, and the format is the number of steps between two looks for leaves. The
   second output is room for three lists of walks. */
ONNXCC_INLINE int onnxcc_walk_abreast(ONNXCC_ROUTINE_PARAMETERS) {
    (void)heap;
    onnxcc_clear_scores(outputs[0], sizes);
    onnxcc_walk_from(inputs, outputs, sizes, 0);
    return ONNXCC_OK;
}
