/* One kernel's work on a box of its output, as counters and formulas over buffers. The schedules turn it into loops,
   and know nothing of tensors, layouts or groups. */
#pragma once

#include "schedule/storage.h"

typedef struct Box {
    Tuple start, count;
} Box;

typedef struct Nest {
    Tuple outer, inner; /* counters of the output in stored order, and of the reduction */
    Tuple block;        /* counters within a block, which `outer` then steps over */
    Expression *target, *body, *term, *guard;
    Expression *iteration; /* of the model's loop that repeats this work, or NULL */
    Operation combine;
    Status status;
    bool is_product;
    int dot_width;     /* how many products a term holds, where it is a dot */
    bool lacks_offset; /* the dots are centred, and the body does not make up for it, since the weights vary */
    Program *program;
    const Variant *variant;
} Nest;

/* A product as matrices: first the factor and the counters of the rows, then those of the columns. */
typedef struct Sides {
    Expression *factors[2];
    Tuple counters[2];
    Tuple batch; /* the counters that both factors use */
} Sides;

Box whole_box(Tuple shape);
/* The tensor's formulas over the box. Axes that can be walked as one are merged. */
Nest nest_of(StorageMap *map, Tensor *tensor, Box box);
/* The same for a variant, with dots for terms where the tensor and the variant have them. */
Nest nest_for(StorageMap *map, const Variant *variant, Tensor *tensor, Box box);
/* The same in the tensor's blocks, with its shortcut as the term. The box starts where a block does. */
Nest nest_in_blocks(StorageMap *map, Tensor *tensor, Box box);
/* The same work with a counter replaced by a formula. */
Nest nest_with(Nest nest, Expression *counter, Expression *value);
/* Adds a counter to the list and returns it. An extent of 1 needs none, and gives 0. */
Expression *nest_count(Tuple *counters, Expression *extent);
/* Of a nest whose term is a product. The groups of a convolution, of so many columns, become items of the batch. */
Sides nest_sides(Nest *nest, int64_t group_width);
Expression *nest_identity(const Nest *nest);
/* The total with one more term. */
Expression *nest_accumulate(const Nest *nest, Expression *total, Expression *term);
/* The body, given the finished reduction. */
Expression *nest_finish(const Nest *nest, Expression *body, Expression *total);
/* Opens a loop for each counter, and returns the innermost block. */
Block *open_loops(Block *block, Tuple counters);

static inline Expression *last_of(Tuple tuple) { return tuple.at[tuple.rank - 1]; }

/* Scalar loops that accept any nest. */
void schedule_naive(Block *block, Nest nest);
/* The same, with the last loop cut into runs of a fixed length, since GCC at -O2 vectorises only such loops. */
enum { RUN_LENGTH = 16 };
void schedule_runs(Block *block, Nest nest);
/* Vectors along the last output counter, in register tiles. */
void schedule_tiles(Block *block, Nest nest);
/* Tiles that skip the zeros of a product's only row. Returns the place for the other cases, or NULL if none is left. */
Block *schedule_sparse_row(Block *block, Nest nest);
/* Square blocks of a map whose one scattered read lies along another counter. Returns like the one before. */
Block *schedule_transposition(Block *block, Nest nest);
/* Vectors along the last reduction counter. */
void schedule_rows(Block *block, Nest nest);
/* Vectors along the last output counter, for a whole block at once. After a shortcut, returns the place for the
   work that is needed if it did not come out finite. */
Block *schedule_blocks(Block *block, Nest nest);
/* Like schedule_tiles, in the least code. */
void schedule_small_tiles(Block *block, Nest nest);
/* Tiles of one column and so many rows, with the columns' loop innermost. */
void schedule_neighbours(Block *block, Nest nest, int rows, int unrolled_counters);
