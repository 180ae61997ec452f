/* Sorting, and the work that rests on it. Numbers arrive as integer keys in the same order, so NaN needs no care. */
#pragma once

#include "prelude.h"

enum { ONNXCC_KEYS_32, ONNXCC_KEYS_64, ONNXCC_KEYS_TEXT };

/* The items to order, each a row of `width` keys. */
typedef struct {
    const void *keys;
    ptrdiff_t kind, width;
    bool is_reversed;
} onnxcc_items;

ONNXCC_INLINE int onnxcc_compare_keys(onnxcc_items items, ptrdiff_t a, ptrdiff_t b) {
    if (items.kind == ONNXCC_KEYS_32) {
        const int32_t *keys = (const int32_t *)items.keys;
        return keys[a] < keys[b] ? -1 : keys[a] > keys[b];
    }
    if (items.kind == ONNXCC_KEYS_64) {
        const int64_t *keys = (const int64_t *)items.keys;
        return keys[a] < keys[b] ? -1 : keys[a] > keys[b];
    }
    const char *first = ((const onnxcc_text *)items.keys)[a], *second = ((const onnxcc_text *)items.keys)[b];
    for (; *first && *first == *second; first++)
        second++;
    return (unsigned char)*first - (unsigned char)*second;
}

ONNXCC_INLINE int onnxcc_compare_items(onnxcc_items items, ptrdiff_t a, ptrdiff_t b) {
    int order = 0;
    for (ptrdiff_t i = 0; i < items.width && order == 0; i++)
        order = onnxcc_compare_keys(items, a * items.width + i, b * items.width + i);
    return order;
}

/* Position breaks ties, which makes the sort stable. */
ONNXCC_INLINE bool onnxcc_comes_before(onnxcc_items items, ptrdiff_t a, ptrdiff_t b) {
    int order = onnxcc_compare_items(items, a, b);
    return (order < 0 || (order == 0 && a < b)) != items.is_reversed;
}

/* Puts an item at or below `place` in a binary heap whose root is the item that comes last. */
ONNXCC_INLINE void onnxcc_sift(onnxcc_items items, ptrdiff_t *order, ptrdiff_t count, ptrdiff_t place, ptrdiff_t item) {
    for (ptrdiff_t child = 2 * place + 1; child < count; child = 2 * place + 1) {
        child += child + 1 < count && onnxcc_comes_before(items, order[child], order[child + 1]);
        if (!onnxcc_comes_before(items, item, order[child]))
            break;
        order[place] = order[child];
        place = child;
    }
    order[place] = item;
}

ONNXCC_INLINE void onnxcc_make_heap(onnxcc_items items, ptrdiff_t *order, ptrdiff_t count) {
    for (ptrdiff_t i = count / 2; i-- > 0;)
        onnxcc_sift(items, order, count, i, order[i]);
}

/* Removes the root of a heap, which leaves `count` items. */
ONNXCC_INLINE ptrdiff_t onnxcc_take_root(onnxcc_items items, ptrdiff_t *order, ptrdiff_t count) {
    ptrdiff_t root = order[0];
    onnxcc_sift(items, order, count, 0, order[count]);
    return root;
}

/* The positions of the least items of each list. Sizes: the kind of key, lists, their length, and
   how many items to take from each. */
ONNXCC_INLINE int onnxcc_least_items(ONNXCC_ROUTINE_PARAMETERS) {
    const onnxcc_items items = {inputs[0], sizes[0], 1, false};
    const ptrdiff_t lists = sizes[1], length = sizes[2], taken = sizes[3];
    for (ptrdiff_t list = 0; list < lists; list++) {
        ptrdiff_t *order = (ptrdiff_t *)outputs[0] + list * taken, start = list * length;
        for (ptrdiff_t i = 0; i < taken; i++)
            order[i] = start + i;
        onnxcc_make_heap(items, order, taken);
        for (ptrdiff_t item = start + taken; item < start + length && taken > 0; item++)
            if (onnxcc_compare_items(items, item, order[0]) < 0)
                onnxcc_sift(items, order, taken, 0, item);
        for (ptrdiff_t i = taken; i-- > 0;) {
            ptrdiff_t item = onnxcc_take_root(items, order, i);
            order[i] = item - start;
        }
    }
    (void)heap;
    return ONNXCC_OK;
}

/* Merges two sorted lists of items, which `next` links and -1 ends. An item of the later list that equals one of the
   earlier is left out, and names that one in `twins`. */
ONNXCC_INLINE ptrdiff_t onnxcc_merge_lists(onnxcc_items items, ptrdiff_t *next, ptrdiff_t *twins, ptrdiff_t earlier,
                                           ptrdiff_t later) {
    ptrdiff_t head, *tail = &head;
    while (earlier >= 0 && later >= 0) {
        int order = onnxcc_compare_items(items, earlier, later);
        ptrdiff_t least = order <= 0 ? earlier : later;
        twins[later] = order == 0 ? earlier : later;
        earlier = order <= 0 ? next[earlier] : earlier;
        later = order >= 0 ? next[later] : later;
        *tail = least;
        tail = next + least;
    }
    *tail = earlier >= 0 ? earlier : later;
    return head;
}

/* Groups equal items, by a merge sort that drops repeats as it goes. Outputs: the number of groups, the first item of
   each, the group of each item and the size of each group. Sizes: the kind of key, keys to an item, items, and whether
   groups are numbered in sorted order rather than as they first occur. */
ONNXCC_INLINE int onnxcc_group_items(ONNXCC_ROUTINE_PARAMETERS) {
    const onnxcc_items items = {inputs[0], sizes[0], sizes[1], false};
    const ptrdiff_t count = sizes[2];
    ptrdiff_t *firsts = (ptrdiff_t *)outputs[1], *groups = (ptrdiff_t *)outputs[2], *members = (ptrdiff_t *)outputs[3];
    /* Until their turn, `firsts` is a stack of lists, one for each bit of the count so far, and `members` their links.
     */
    ptrdiff_t lists = 0, list = -1, found = 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        list = groups[i] = i;
        members[i] = -1;
        for (ptrdiff_t bits = i; i + 1 < count ? bits & 1 : lists > 0; bits >>= 1)
            list = onnxcc_merge_lists(items, members, groups, firsts[--lists], list);
        firsts[lists++] = list;
    }
    for (; sizes[3] && list >= 0; list = members[list])
        groups[list] = ~found++;
    for (ptrdiff_t i = 0; i < count; i++) {
        const ptrdiff_t twin = groups[i], group = twin < 0 ? ~twin : twin == i ? found++ : groups[twin];
        if (twin < 0 || twin == i) {
            firsts[group] = i;
            members[group] = 0;
        }
        members[groups[i] = group]++;
    }
    *(ptrdiff_t *)outputs[0] = found;
    (void)heap;
    return ONNXCC_OK;
}

/* Whether intersection over union exceeds the threshold. A box is its least corner, then its greatest. */
ONNXCC_INLINE bool onnxcc_boxes_overlap(const float *a, const float *b, float threshold) {
    float height = (a[2] < b[2] ? a[2] : b[2]) - (a[0] > b[0] ? a[0] : b[0]);
    float width = (a[3] < b[3] ? a[3] : b[3]) - (a[1] > b[1] ? a[1] : b[1]);
    if ((height < width ? height : width) <= 0)
        return false;
    float shared = height * width, both = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]);
    return shared > 0 && shared / (both - shared) > threshold;
}

/* Keeps each box that no better one of its class overlaps. Inputs: a key for each score, which is INT32_MAX to leave it
   out, the boxes and the threshold. Outputs: how many were kept, the positions of their scores, and scratch for a
   class's order and kept boxes. Sizes: images, classes, boxes, and the most to keep of a class. */
ONNXCC_INLINE int onnxcc_suppress_boxes(ONNXCC_ROUTINE_PARAMETERS) {
    const ptrdiff_t lists = sizes[0] * sizes[1], length = sizes[2], most = sizes[3];
    const float threshold = *(const float *)inputs[2];
    ptrdiff_t *chosen = (ptrdiff_t *)outputs[1], *order = (ptrdiff_t *)outputs[2], found = 0;
    float *winners = (float *)outputs[3];
    for (ptrdiff_t list = 0; list < lists; list++) {
        const int32_t *keys = (const int32_t *)inputs[0] + list * length;
        const float *boxes = (const float *)inputs[1] + list / sizes[1] * length * 4;
        /* The best box is the root, so that those after the last one kept are never sorted. */
        const onnxcc_items items = {keys, ONNXCC_KEYS_32, 1, true};
        ptrdiff_t count = 0, kept = 0;
        for (ptrdiff_t i = 0; i < length; i++)
            if (keys[i] != INT32_MAX)
                order[count++] = i;
        onnxcc_make_heap(items, order, count);
        while (count > 0 && kept < most) {
            ptrdiff_t box = onnxcc_take_root(items, order, --count), rival = 0;
            while (rival < kept && !onnxcc_boxes_overlap(boxes + 4 * box, winners + 4 * rival, threshold))
                rival++;
            if (rival == kept) {
                memcpy(winners + 4 * kept++, boxes + 4 * box, 4 * sizeof *boxes);
                chosen[found++] = list * length + box;
            }
        }
    }
    *(ptrdiff_t *)outputs[0] = found;
    (void)heap;
    return ONNXCC_OK;
}
