/* What lets TfIdfVectorizer take a Tokenizer's work over, so that the tokens are never stored. */
#pragma once

#include "ops/calls.h"

/* The arguments of onnxcc_start_search. */
typedef struct Search {
    TensorList inputs;
    Tuple sizes;
    Room scratch;
    TextList fillers; /* the padding and the marks, which rows hold besides the matches */
} Search;

/* NULL unless each row along the last axis holds the tokens of one text. The search has a text for each row. */
Search *search_behind(Graph *graph, Tensor *tokens);
