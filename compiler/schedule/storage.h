/* Gives every tensor a buffer, and turns loads into reads of it. */
#pragma once

#include "schedule/program.h"

typedef struct Storage {
    Buffer *buffer;
    Tuple extents;     /* what is held: the shape, or a group's window of it */
    Tuple origin;      /* the index of the first element held; rank 0 if that is all zeros */
    Expression *start; /* of this thread's share of the buffer */
    bool is_shared;
    Buffer *blocks[3]; /* of its factors and its sums, on their way to and from the BLAS */
} Storage;

typedef struct StorageMap {
    Program *program;
    GHashTable *by_tensor;
    Expression *most_elements; /* of a tensor with several found sizes */
    Expression *iteration;     /* of the innermost loop around the kernel at hand, or NULL */
    Buffer *text_heap;         /* NULL unless a routine makes text */
} StorageMap;

/* Makes the buffers that regions and the caller share. The others are made when first asked for. */
void storage_begin(StorageMap *map, Program *program, TensorList all);
Storage *storage_of(StorageMap *map, Tensor *tensor);
/* Gives each pass of a shared loop, whose counter is `part`, a copy of its own. */
void storage_share(Storage *storage, Expression *part);
Buffer *new_buffer(Program *program, BufferKind kind, Type type, Expression *count);
/* Ends the run if the shape, whose found sizes are each within their bounds, is too large as a whole. */
void check_room(StorageMap *map, Block *block, Tuple shape);
/* In the buffer, given an index into what is held, in stored order. */
Expression *storage_position(const Tensor *tensor, const Storage *storage, Tuple index);
/* The read of one element. The index holds no loads. */
Expression *storage_element(StorageMap *map, Tensor *tensor, Tuple index);
/* The formula with reads in place of loads. */
Expression *storage_lower(StorageMap *map, Expression *formula);
/* The rows of a group's member that are held at one time. */
int64_t window_rows(const Group *group, Strip strip);
