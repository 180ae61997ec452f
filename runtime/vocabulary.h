/* Finding words and n-grams in hash tables that the compiler fills. The tables hold no pointer, so they need no
   relocation and stay in read-only memory. */
#pragma once

#include "scalar.h"

/* `slots` has the numbers of words, and at least one -1. A word is one of the int64 `words`, or if there are `starts`,
   the text that starts so many bytes into them. `mask` is one less than the number of slots, a power of two. */
typedef struct {
    const int32_t *slots;
    const void *words;
    const int32_t *starts;
    uint32_t mask;
} onnxcc_vocabulary;

ONNXCC_INLINE uint32_t onnxcc_stir(uint32_t hash, uint32_t value) {
    hash = (hash ^ value) * 0x9e3779b1u;
    return hash ^ hash >> 15;
}

/* The slot that holds the integer, or else the empty one where it belongs. */
ONNXCC_INLINE uint32_t onnxcc_slot_of_integer(const onnxcc_vocabulary *known, int64_t word) {
    uint32_t slot = onnxcc_stir(onnxcc_stir(0, (uint32_t)word), (uint32_t)((uint64_t)word >> 32)) & known->mask;
    while (known->slots[slot] >= 0 && ((const int64_t *)known->words)[known->slots[slot]] != word)
        slot = (slot + 1) & known->mask;
    return slot;
}

/* The same for a text. */
ONNXCC_INLINE uint32_t onnxcc_slot_of_text(const onnxcc_vocabulary *known, const char *word) {
    uint32_t slot = 0;
    for (const char *at = word; *at; at++)
        slot = (slot << 7 | slot >> 25) + (unsigned char)*at;
    for (slot = onnxcc_stir(onnxcc_stir(0, slot), 0) & known->mask; known->slots[slot] >= 0;
         slot = (slot + 1) & known->mask)
        if (onnxcc_same_text((const char *)known->words + known->starts[known->slots[slot]], word))
            break;
    return slot;
}

/* The number of each token in a vocabulary, or -1. Inputs: the tokens, slots and words. Sizes: tokens, and the mask. */
ONNXCC_INLINE int onnxcc_find_integers(ONNXCC_ROUTINE_PARAMETERS) {
    const onnxcc_vocabulary known = {(const int32_t *)inputs[1], inputs[2], NULL, (uint32_t)sizes[1]};
    for (ptrdiff_t i = 0; i < sizes[0]; i++)
        ((int32_t *)outputs[0])[i] = known.slots[onnxcc_slot_of_integer(&known, ((const int64_t *)inputs[0])[i])];
    (void)heap;
    return ONNXCC_OK;
}

/* The same for texts, with the starts as a further input. */
ONNXCC_INLINE int onnxcc_find_texts(ONNXCC_ROUTINE_PARAMETERS) {
    const onnxcc_vocabulary known = {(const int32_t *)inputs[1], inputs[2], (const int32_t *)inputs[3],
                                     (uint32_t)sizes[1]};
    for (ptrdiff_t i = 0; i < sizes[0]; i++)
        ((int32_t *)outputs[0])[i] = known.slots[onnxcc_slot_of_text(&known, ((const onnxcc_text *)inputs[0])[i])];
    (void)heap;
    return ONNXCC_OK;
}

/* N-grams form a tree. Its first nodes are the words. Each other node is a branch, which is known by the node that it
   extends and the word that it adds. */
ONNXCC_INLINE int64_t onnxcc_branch(int32_t node, int32_t word) { return (int64_t)node << 32 | (uint32_t)word; }

/* Appends an entry for each column that the n-grams of a row fall into. Their weights add up, or else the last holds.
   Inputs: the slots and words of the branches, and each node's column (or -1) and weight. Outputs: the number of
   entries so far, their rows, columns and values, and scratch with the columns rounded up to a power of two. Sizes:
   columns, words, the branches' mask, the most tokens to skip, whether weights add up, the most n-grams that start at
   one token, and the room for entries. */
ONNXCC_INLINE bool onnxcc_count_row(const void *const *inputs, void *const *outputs, const ptrdiff_t *sizes,
                                    ptrdiff_t row, const int32_t *tokens, ptrdiff_t length) {
    const onnxcc_vocabulary branches = {(const int32_t *)inputs[0], inputs[1], NULL, (uint32_t)sizes[2]};
    const int32_t *node_columns = (const int32_t *)inputs[2];
    int32_t *rows = (int32_t *)outputs[1], *columns = (int32_t *)outputs[2], *entries = (int32_t *)outputs[4];
    float *values = (float *)outputs[3];
    ptrdiff_t count = *(ptrdiff_t *)outputs[0];
    /* The entries are hashed by column, in a table that suits the row. Where it has a slot for each, none collide. */
    uint32_t mask = 0;
    while (mask < (uint32_t)sizes[0] - 1 && mask / 4 < (int64_t)length * sizes[5])
        mask = 2 * mask + 1;
    memset(entries, -1, ((size_t)mask + 1) * sizeof *entries);
    for (ptrdiff_t start = 0; start < length; start++)
        for (ptrdiff_t skip = 0; tokens[start] >= 0 && skip <= sizes[3] && skip < length - start; skip++)
            for (ptrdiff_t at = start, node = tokens[start];; node += sizes[1]) {
                const int32_t column = node_columns[node];
                /* A single word is the same at every skip, and counts once. */
                if (column >= 0 && (at > start || skip == 0)) {
                    uint32_t slot = (uint32_t)column * 0x9e3779b1u & mask;
                    while (entries[slot] >= 0 && columns[entries[slot]] != column)
                        slot = (slot + 1) & mask;
                    float value = ((const float *)inputs[3])[node];
                    if (entries[slot] >= 0) {
                        value += sizes[4] ? values[entries[slot]] : 0;
                    } else if (count < sizes[6]) {
                        rows[count] = (int32_t)row;
                        columns[count] = column;
                        entries[slot] = (int32_t)count++;
                    } else {
                        return false;
                    }
                    values[entries[slot]] = value;
                }
                if (sizes[5] == 1 || skip + 1 >= length - at || tokens[at += skip + 1] < 0)
                    break;
                node = branches.slots[onnxcc_slot_of_integer(&branches, onnxcc_branch((int32_t)node, tokens[at]))];
                if (node < 0)
                    break;
            }
    *(ptrdiff_t *)outputs[0] = count;
    return true;
}

/* The same for all rows. Before its arguments come the tokens as numbers of words, and two sizes: rows, and tokens to a
   row. */
ONNXCC_INLINE int onnxcc_count_grams(ONNXCC_ROUTINE_PARAMETERS) {
    *(ptrdiff_t *)outputs[0] = 0;
    for (ptrdiff_t row = 0; row < sizes[0]; row++)
        if (!onnxcc_count_row(inputs + 1, outputs, sizes + 2, row, (const int32_t *)inputs[0] + row * sizes[1],
                              sizes[1]))
            return ONNXCC_NO_ROOM;
    (void)heap;
    return ONNXCC_OK;
}
