/* Work on UTF-8 text, by tables that the compiler builds, so that no locale takes part. */
#pragma once

#include "scalar.h"

/* Reads one character and moves past it. It never skips a NUL, even in malformed text. */
ONNXCC_INLINE int32_t onnxcc_next_character(const char **at) {
    int32_t code = (unsigned char)*(*at)++;
    if (code < 0x80)
        return code;
    int more = code < 0xc0 ? 0 : code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;
    for (code &= more ? 0x3f >> more : 0xff; more > 0 && (**at & 0xc0) == 0x80; more--)
        code = code << 6 | (*(*at)++ & 0x3f);
    return code;
}

ONNXCC_INLINE bool onnxcc_end_text(ptrdiff_t *heap) {
    char *to = onnxcc_text_room(heap, 1);
    if (to)
        *to = 0;
    return to != NULL;
}

/* Appends a text up to `end`, or if that is NULL up to its NUL. */
ONNXCC_INLINE bool onnxcc_append_text(ptrdiff_t *heap, const char *at, const char *end) {
    if (!end) {
        /* A loop over single bytes would become a call of strlen. */
        for (end = at; end[0] && end[1] && end[2] && end[3];)
            end += 4;
        end += !end[0] ? 0 : !end[1] ? 1 : !end[2] ? 2 : 3;
    }
    char *to = onnxcc_text_room(heap, end - at);
    if (to)
        memcpy(to, at, (size_t)(end - at));
    return to != NULL;
}

/* The row that covers a character. Rows are sorted and start with their first character; ASCII has one for each. */
ONNXCC_INLINE const int32_t *onnxcc_row_of(const int32_t *rows, ptrdiff_t count, ptrdiff_t width, int32_t code) {
    if (code < 0x80)
        return rows + code * width;
    for (; count > 1; count -= count / 2)
        rows += rows[count / 2 * width] <= code ? count / 2 * width : 0;
    return rows;
}

/* Joins two lists of texts, pair by pair. The size is their length. */
ONNXCC_INLINE int onnxcc_join_texts(ONNXCC_ROUTINE_PARAMETERS) {
    const onnxcc_text *first = inputs[0], *second = inputs[1];
    for (ptrdiff_t i = 0; i < sizes[0]; i++) {
        ((onnxcc_text *)outputs[0])[i] = onnxcc_text_room(heap, 0);
        if (!onnxcc_append_text(heap, first[i], NULL) || !onnxcc_append_text(heap, second[i], NULL) ||
            !onnxcc_end_text(heap))
            return ONNXCC_NO_ROOM;
    }
    return ONNXCC_OK;
}

/* Copies a text and its NUL, and returns its length, or -1 if it does not fit. `cases` has rows of a first character,
   what to add to it and to every other one after it, and what to add to those between. It may have no rows. */
ONNXCC_INLINE ptrdiff_t onnxcc_copy_in_case(char *to, ptrdiff_t room, const char *at, const int32_t *cases,
                                            ptrdiff_t rows) {
    for (ptrdiff_t length = 0; length < room;) {
        int32_t code = onnxcc_next_character(&at);
        if (rows) {
            const int32_t *row = onnxcc_row_of(cases, rows, 3, code);
            code += row[code < 0x80 ? 1 : 1 + ((code - row[0]) & 1)];
        }
        if (code < 0x80) {
            to[length] = (char)code;
            if (!code)
                return length;
            length++;
            continue;
        }
        int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        if (more >= room - length)
            break;
        for (int i = more; i > 0; i--, code >>= 6)
            to[length + i] = (char)(0x80 | (code & 0x3f));
        to[length] = (char)(0xff80u >> more | (unsigned)code);
        length += more + 1;
    }
    return -1;
}

/* Inputs: the texts and the cases. Sizes: texts and rows of cases. */
ONNXCC_INLINE int onnxcc_change_case(ONNXCC_ROUTINE_PARAMETERS) {
    for (ptrdiff_t i = 0; i < sizes[0]; i++) {
        char *to = onnxcc_text_room(heap, 0);
        ptrdiff_t length =
            onnxcc_copy_in_case(to, heap[1] - heap[0], ((const onnxcc_text *)inputs[0])[i], inputs[1], sizes[1]);
        if (length < 0)
            return ONNXCC_NO_ROOM;
        ((onnxcc_text *)outputs[0])[i] = onnxcc_text_room(heap, length + 1);
    }
    return ONNXCC_OK;
}

ONNXCC_INLINE bool onnxcc_is_space(int32_t code) {
    if (code < 0x80)
        return (code >= '\t' && code <= '\r') || (code >= 0x1c && code <= ' ');
    return code == 0x85 || code == 0xa0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200a) || code == 0x2028 ||
           code == 0x2029 || code == 0x202f || code == 0x205f || code == 0x3000;
}

/* Finds the next word, or with `is_last` all that remain. Returns where it starts, and moves to its end. */
ONNXCC_INLINE const char *onnxcc_next_word(const char **rest, bool is_last) {
    const char *start = NULL;
    for (const char *at = *rest; *at;) {
        const char *here = at;
        if (!onnxcc_is_space(onnxcc_next_character(&at))) {
            start = start ? start : here;
            *rest = at;
        } else if (start && !is_last) {
            break;
        }
    }
    return start;
}

/* Moves past the next delimiter, or to NULL if there is none or `is_last` is set. Returns where the field ends. */
ONNXCC_INLINE const char *onnxcc_next_field(const char **rest, const char *delimiter, bool is_last) {
    const char *at = *rest;
    for (*rest = NULL; *at; at++) {
        ptrdiff_t length = 0;
        while (delimiter[length] && delimiter[length] == at[length])
            length++;
        if (!delimiter[length] && !is_last) {
            *rest = at + length;
            break;
        }
    }
    return at;
}

/* Splits texts at the bytes of the second input, or at white space if that is empty. Without a heap it gives the number
   of pieces of each; with one, rows of pieces that are padded with empty texts. Sizes: texts, and the most pieces of
   one. */
ONNXCC_INLINE int onnxcc_split_texts(ONNXCC_ROUTINE_PARAMETERS) {
    const char *delimiter = inputs[1];
    const ptrdiff_t most = sizes[1];
    for (ptrdiff_t i = 0; i < sizes[0]; i++) {
        ptrdiff_t count = 0;
        for (const char *rest = ((const onnxcc_text *)inputs[0])[i]; rest && count < most; count++) {
            const char *start = *delimiter ? rest : onnxcc_next_word(&rest, count + 1 == most);
            const char *end = *delimiter ? onnxcc_next_field(&rest, delimiter, count + 1 == most) : rest;
            if (!start)
                break;
            if (!heap)
                continue;
            ((onnxcc_text *)outputs[0])[i * most + count] = onnxcc_text_room(heap, 0);
            if (!onnxcc_append_text(heap, start, end) || !onnxcc_end_text(heap))
                return ONNXCC_NO_ROOM;
        }
        if (!heap)
            ((ptrdiff_t *)outputs[0])[i] = count;
        for (; heap && count < most; count++)
            ((onnxcc_text *)outputs[0])[i * most + count] = "";
    }
    return ONNXCC_OK;
}

/* A deterministic automaton. `ranges` has rows of a first character and its class; NUL's class stands for either end
   of the text. `moves` has a row for each state, and in it for each class twice the next state, plus 1 if a match ends
   before that character. State 0 is failure, and state 1 reads the character before a match. */
typedef struct {
    const int32_t *ranges;
    const uint16_t *moves;
    ptrdiff_t range_count, class_count;
} onnxcc_pattern;

ONNXCC_INLINE size_t onnxcc_move(const onnxcc_pattern *pattern, size_t state, int32_t code) {
    return pattern->moves[state * (size_t)pattern->class_count +
                          (size_t)onnxcc_row_of(pattern->ranges, pattern->range_count, 2, code)[1]];
}

/* Whether each text matches as a whole. Inputs: the texts, ranges and moves. Sizes: texts, ranges and classes. */
ONNXCC_INLINE int onnxcc_match_texts(ONNXCC_ROUTINE_PARAMETERS) {
    const onnxcc_pattern pattern = {inputs[1], inputs[2], sizes[1], sizes[2]};
    for (ptrdiff_t i = 0; i < sizes[0]; i++) {
        const char *at = ((const onnxcc_text *)inputs[0])[i];
        size_t move = onnxcc_move(&pattern, 1, 0);
        while (*at && move > 1)
            move = onnxcc_move(&pattern, move >> 1, onnxcc_next_character(&at));
        ((bool *)outputs[0])[i] = onnxcc_move(&pattern, move >> 1, 0) & 1;
    }
    (void)heap;
    return ONNXCC_OK;
}
