/* Cutting texts into tokens, and finding those in a vocabulary, one text at a time. */
#pragma once

#include "text.h"
#include "vocabulary.h"

/* Searches a copy of a text. An attempt may read far past its match, or find none, and the next would read all that
   again. So at each multiple of `spacing`, a power of two that is at least the number of states, a bit notes each state
   that has been there: it led to no later match, and the attempt can stop. That keeps the time linear. */
typedef struct {
    onnxcc_pattern pattern;
    char *text;
    unsigned char *visited;
    ptrdiff_t length, spacing;
    ptrdiff_t least; /* characters in a match */
    ptrdiff_t at;
    int32_t before; /* the byte that was before `at` */
} onnxcc_search;

/* The end of the longest match that starts at `at`, or -1. */
ONNXCC_INLINE ptrdiff_t onnxcc_longest_match(const onnxcc_search *search) {
    const ptrdiff_t within = search->spacing - 1;
    /* A match that is too short is read again from its second character, so it must leave no note. */
    ptrdiff_t end = -1, unchecked = (search->at + 4 * search->least) | within;
    /* Assertions tell no other character from DEL. */
    size_t state = onnxcc_move(&search->pattern, 1, search->before < 0x80 ? search->before : 0x7f) >> 1;
    for (const char *at = search->text + search->at; state;) {
        const ptrdiff_t here = at - search->text;
        if (here > unchecked) {
            size_t bit = (size_t)(here & ~within) + state;
            if (search->visited[bit / 8] >> bit % 8 & 1)
                break;
            search->visited[bit / 8] |= (unsigned char)(1 << bit % 8);
            unchecked = here | within;
        }
        size_t move = onnxcc_move(&search->pattern, state, onnxcc_next_character(&at));
        end = move & 1 ? here : end;
        state = move >> 1;
    }
    return end;
}

/* Returns the start of the next match, or -1, and moves to its end. An empty one takes the next character with it. */
ONNXCC_INLINE ptrdiff_t onnxcc_next_match(onnxcc_search *search) {
    while (search->at < search->length) {
        const ptrdiff_t start = search->at, end = onnxcc_longest_match(search);
        const char *at = search->text + start;
        ptrdiff_t count = 0;
        for (; count < search->least && at - search->text < end; count++)
            onnxcc_next_character(&at);
        const bool is_match = end >= 0 && count == search->least;
        at = search->text + start;
        onnxcc_next_character(&at);
        search->at = is_match && end > start ? end : at - search->text;
        search->before = (unsigned char)search->text[search->at - 1];
        if (is_match)
            return start;
    }
    return -1;
}

/* Copies one of the texts into `scratch`, and readies the search for its tokens, which match the last pattern. Matches
   of each earlier one first become NULs, which patterns take for the ends of a text. Inputs: the texts, their cases,
   for each pattern where its ranges and moves start and how many ranges and classes it has, and all the ranges and
   moves. Sizes: texts, rows of cases, patterns, the spacing, the least characters in a token, and the room for a text,
   which the notes follow. */
ONNXCC_INLINE bool onnxcc_start_search(onnxcc_search *search, const void *const *inputs, const ptrdiff_t *sizes,
                                       ptrdiff_t number, char *scratch) {
    const ptrdiff_t length =
        onnxcc_copy_in_case(scratch, sizes[5], ((const onnxcc_text *)inputs[0])[number], inputs[1], sizes[1]);
    if (length < 0)
        return false;
    for (ptrdiff_t i = 0;; i++) {
        const int32_t *row = (const int32_t *)inputs[2] + 4 * i;
        const onnxcc_pattern pattern = {(const int32_t *)inputs[3] + row[0], (const uint16_t *)inputs[4] + row[1],
                                        row[2], row[3]};
        *search = (onnxcc_search){pattern, scratch, (unsigned char *)scratch + sizes[5], length, sizes[3], 0, 0, 0};
        memset(search->visited, 0, (size_t)(length + sizes[3]) / 8);
        if (i + 1 == sizes[2])
            break;
        for (ptrdiff_t start; (start = onnxcc_next_match(search)) >= 0;)
            memset(scratch + start, 0, (size_t)(search->at - start));
    }
    search->least = sizes[4];
    return true;
}

/* Without a heap it gives the number of tokens of each text; with one, rows of tokens. After the arguments of a search
   come the padding's bytes, and two sizes: the length of a row, and whether marks go around the tokens. The second
   output is scratch. */
ONNXCC_INLINE int onnxcc_tokenize(ONNXCC_ROUTINE_PARAMETERS) {
    for (ptrdiff_t i = 0; i < sizes[0] && (!heap || sizes[6]); i++) {
        onnxcc_search search;
        if (!onnxcc_start_search(&search, inputs, sizes, i, outputs[1]))
            return ONNXCC_NO_ROOM;
        onnxcc_text *row = heap ? (onnxcc_text *)outputs[0] + i * sizes[6] : NULL;
        ptrdiff_t count = 0;
        if (heap && sizes[7])
            row[count++] = "\2";
        for (ptrdiff_t start; (start = onnxcc_next_match(&search)) >= 0; count++) {
            if (!heap)
                continue;
            row[count] = onnxcc_text_room(heap, 0);
            if (!onnxcc_append_text(heap, search.text + start, search.text + search.at) || !onnxcc_end_text(heap))
                return ONNXCC_NO_ROOM;
        }
        if (!heap)
            ((ptrdiff_t *)outputs[0])[i] = count;
        if (heap && sizes[7])
            row[count++] = "\3";
        for (; heap && count < sizes[6]; count++)
            row[count] = inputs[5];
    }
    return ONNXCC_OK;
}

/* Counts the n-grams of texts without storing their tokens. The inputs and sizes are those of a search; then the slots,
   words and starts of a vocabulary, its mask and the room for one text's tokens; then those of onnxcc_count_row. After
   its outputs comes scratch for the search and for the tokens. */
ONNXCC_INLINE int onnxcc_count_tokens(ONNXCC_ROUTINE_PARAMETERS) {
    const onnxcc_vocabulary known = {inputs[5], inputs[6], inputs[7], (uint32_t)sizes[6]};
    int32_t *tokens = outputs[6];
    *(ptrdiff_t *)outputs[0] = 0;
    for (ptrdiff_t row = 0; row < sizes[0]; row++) {
        onnxcc_search search;
        if (!onnxcc_start_search(&search, inputs, sizes, row, outputs[5]))
            return ONNXCC_NO_ROOM;
        ptrdiff_t length = 0;
        for (ptrdiff_t start; (start = onnxcc_next_match(&search)) >= 0;) {
            if (length == sizes[7])
                return ONNXCC_NO_ROOM;
            const char after = search.text[search.at];
            search.text[search.at] = 0;
            tokens[length++] = known.slots[onnxcc_slot_of_text(&known, search.text + start)];
            search.text[search.at] = after;
        }
        if (!onnxcc_count_row(inputs + 8, outputs, sizes + 8, row, tokens, length))
            return ONNXCC_NO_ROOM;
    }
    (void)heap;
    return ONNXCC_OK;
}

/* The number of each text in a vocabulary once its case is changed, or -1. Inputs: the texts, their cases, and the
   slots, words and starts. Sizes: texts, rows of cases, the mask, and the bytes of the second output, which is scratch
   that any of the words fits into. */
ONNXCC_INLINE int onnxcc_find_in_case(ONNXCC_ROUTINE_PARAMETERS) {
    const onnxcc_vocabulary known = {inputs[2], inputs[3], inputs[4], (uint32_t)sizes[2]};
    for (ptrdiff_t i = 0; i < sizes[0]; i++) {
        bool fits =
            onnxcc_copy_in_case(outputs[1], sizes[3], ((const onnxcc_text *)inputs[0])[i], inputs[1], sizes[1]) >= 0;
        ((int32_t *)outputs[0])[i] = fits ? known.slots[onnxcc_slot_of_text(&known, outputs[1])] : -1;
    }
    (void)heap;
    return ONNXCC_OK;
}
