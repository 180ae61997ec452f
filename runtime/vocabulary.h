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
        slot = onnxcc_stir(slot, (unsigned char)*at);
    for (slot &= known->mask; known->slots[slot] >= 0; slot = (slot + 1) & known->mask)
        if (onnxcc_same_text((const char *)known->words + known->starts[known->slots[slot]], word))
            break;
    return slot;
}

/* The number of each token in a vocabulary, or -1. Inputs: the tokens, slots and words. Sizes: tokens, and the mask. */
ONNXCC_INLINE int onnxcc_find_integers(ONNXCC_ROUTINE_PARAMETERS) {
    const onnxcc_vocabulary known = {inputs[1], inputs[2], NULL, (uint32_t)sizes[1]};
    for (ptrdiff_t i = 0; i < sizes[0]; i++)
        ((int32_t *)outputs[0])[i] = known.slots[onnxcc_slot_of_integer(&known, ((const int64_t *)inputs[0])[i])];
    (void)heap;
    return ONNXCC_OK;
}

/* The same for texts, with the starts as a further input. */
ONNXCC_INLINE int onnxcc_find_texts(ONNXCC_ROUTINE_PARAMETERS) {
    const onnxcc_vocabulary known = {inputs[1], inputs[2], inputs[3], (uint32_t)sizes[1]};
    for (ptrdiff_t i = 0; i < sizes[0]; i++)
        ((int32_t *)outputs[0])[i] = known.slots[onnxcc_slot_of_text(&known, ((const onnxcc_text *)inputs[0])[i])];
    (void)heap;
    return ONNXCC_OK;
}

/* N-grams form a tree. Its first nodes are the words. Each other node is a branch, which is known by the node that it
   extends and the word that it adds. */
ONNXCC_INLINE int64_t onnxcc_branch(int32_t node, int32_t word) { return (int64_t)node << 32 | (uint32_t)word; }

/* Adds the weight of each n-gram of a row to its column, or else only sets it. Inputs: the tokens as numbers of words,
   the slots and words of the branches, and each node's column (or -1) and weight. Sizes: rows, tokens to a row,
   columns, words, the branches' mask, the most tokens to skip, and whether weights add up. */
ONNXCC_INLINE int onnxcc_count_grams(ONNXCC_ROUTINE_PARAMETERS) {
    const onnxcc_vocabulary branches = {inputs[1], inputs[2], NULL, (uint32_t)sizes[4]};
    const int32_t *columns = inputs[3];
    const float *weights = inputs[4];
    const ptrdiff_t length = sizes[1], width = sizes[2];
    for (ptrdiff_t row = 0; row < sizes[0]; row++) {
        const int32_t *tokens = (const int32_t *)inputs[0] + row * length;
        float *counts = (float *)outputs[0] + row * width;
        memset(counts, 0, (size_t)width * sizeof *counts);
        for (ptrdiff_t start = 0; start < length; start++)
            for (ptrdiff_t skip = 0; tokens[start] >= 0 && skip <= sizes[5] && skip < length - start; skip++)
                for (ptrdiff_t at = start, node = tokens[start];;) {
                    /* A single word is the same at every skip, and counts once. */
                    if (columns[node] >= 0 && (at > start || skip == 0))
                        counts[columns[node]] = weights[node] + (sizes[6] ? counts[columns[node]] : 0);
                    if (skip + 1 >= length - at)
                        break;
                    at += skip + 1;
                    node = branches.slots[onnxcc_slot_of_integer(&branches, onnxcc_branch((int32_t)node, tokens[at]))];
                    if (node < 0)
                        break;
                    node += sizes[3];
                }
    }
    (void)heap;
    return ONNXCC_OK;
}
