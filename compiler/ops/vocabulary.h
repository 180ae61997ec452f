/* A set of texts or integers, hashed when the model is compiled. Words are numbered as they are first added. */
#pragma once

#include "ops/operator.h"

typedef struct Vocabulary {
    bool is_text;
    int count;
    uint32_t mask;
    int32_t *slots, *starts;
    LIST(char) letters;
    int64_t *integers;
} Vocabulary;

/* It has room for `most` words. */
Vocabulary *vocabulary_new(bool is_text, int most);
/* Returns the word's number. */
int vocabulary_add(Vocabulary *vocabulary, Scalar word);
/* The number of each token as an int32, or -1 where it is unknown. */
Tensor *vocabulary_numbers(Graph *graph, const Vocabulary *vocabulary, Tensor *tokens);
/* The same for texts whose case is changed by that table first. */
Tensor *vocabulary_numbers_in_case(Graph *graph, const Vocabulary *vocabulary, Tensor *texts, Tensor *cases);
