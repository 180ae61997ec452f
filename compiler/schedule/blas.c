/* Products through cblas_sgemm. A factor or a result that lies in memory as a matrix is handed over in place. Any
   other, such as a convolution's windows, passes through a buffer of bounded size, a block at a time. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/call.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "schedule/kernel.h"

/* A block holds at most SHORT by LONG floats. Where there is no buffer, it only has to fit an int. */
enum { SHORT = 256, LONG = 1024, WHOLE = 1 << 30, ROWS_WORTH_A_CALL = 32 };

static const Routine sgemm = {"runtime/blas.h", "onnxcc_sgemm"};

/* The rows, the columns or the terms. */
typedef struct Span {
    Tuple counters;
    Tuple starts, counts; /* of the current block */
    int64_t most;         /* positions in a block */
} Span;

typedef struct Matrix {
    Expression *element;
    Span *spans[2];
    Expression *steps[2]; /* along them, or NULL while it is no matrix in memory */
} Matrix;

static bool moves_with(Expression *formula, Tuple counters) {
    for (int i = 0; i < counters.rank; i++)
        if (expression_contains(formula, counters.at[i]))
            return true;
    return false;
}

/* Whether the element is a read with one step along each of these. One step must be 1, and the other clear that run. */
static bool find_steps(Matrix *matrix, Tuple first, Tuple second) {
    if (matrix->element->operation != OP_READ || matrix->element->type != TYPE_FLOAT)
        return false;
    Tuple counters[] = {first, second}, all = tuple_join(first, second);
    Expression *rest = matrix->element->operands[0], *steps[2];
    for (int i = 0; i < 2; i++) {
        if (!(steps[i] = stride_along(rest, last_of(counters[i]))) || moves_with(steps[i], all))
            return false;
        rest = subtract(rest, multiply(steps[i], flatten_index(counters[i], extents_of(counters[i]))));
    }
    int run = is_value(steps[1], 1);
    if (moves_with(rest, all) || !is_value(steps[run], 1) ||
        !proves_at_most(tuple_product(extents_of(counters[run])), steps[!run]))
        return false;
    matrix->steps[0] = steps[0];
    matrix->steps[1] = steps[1];
    return true;
}

/* A factor that is a matrix for each item of a batch, though not as a whole, takes a call for each. */
static void place_factor(Matrix *factor, int side, Tuple *batch) {
    Tuple *own = &factor->spans[side]->counters, terms = factor->spans[!side]->counters;
    for (int first = 0; first < own->rank; first++) {
        Tuple kept = tuple_slice(*own, first, own->rank);
        if ((!first || typical_count(extents_of(kept)) >= ROWS_WORTH_A_CALL) &&
            find_steps(factor, side ? terms : kept, side ? kept : terms)) {
            *batch = tuple_join(*batch, tuple_slice(*own, 0, first));
            *own = kept;
            return;
        }
    }
}

/* Opens the loops over blocks. A counter takes several positions only if those inside it are whole, so a block is one
   run of the span. An empty span has one empty block, since a sum of no terms must be written too. */
static void open_blocks(Block **block, Span *span, int64_t limit) {
    Tuple extents = extents_of(span->counters), steps = extents;
    Expression *room = integer(limit);
    span->most = 1;
    for (int i = extents.rank; i-- > 0;) {
        Expression *extent = maximum(extents.at[i], integer(1));
        span->most = MIN(span->most * MIN(extent->maximum, limit), limit);
        steps.at[i] = minimum(extent, room);
        room = maximum(floor_divide(room, steps.at[i]), integer(1));
        /* Equal blocks, where that is known now. */
        if (is_constant(extent) && is_constant(steps.at[i]))
            steps.at[i] = ceiling_divide(extent, ceiling_divide(extent, steps.at[i]));
        steps.at[i] = block_let(*block, steps.at[i]);
    }
    if (tuple_is_constant(steps))
        span->most = tuple_product(steps)->maximum;
    span->starts = span->counts = extents;
    for (int i = 0; i < extents.rank; i++) {
        Expression *extent = extents.at[i], *step = steps.at[i];
        span->starts.at[i] = multiply(block_loop(block, maximum(ceiling_divide(extent, step), integer(1))), step);
        bool is_even = extent->minimum > 0 && is_value(modulo(extent, step), 0);
        span->counts.at[i] =
            is_even ? step : block_let(*block, clamp(subtract(extent, span->starts.at[i]), integer(0), step));
    }
}

static Expression *count_of(const Span *span) { return tuple_product(span->counts); }

/* Adds the current block of the span to the nest's loops, and returns the position within that block. */
static Expression *enter_block(Nest *nest, const Span *span) {
    Tuple within = span->counts;
    for (int i = 0; i < within.rank; i++) {
        within.at[i] = nest_count(&nest->outer, span->counts.at[i]);
        *nest = nest_with(*nest, span->counters.at[i], add(span->starts.at[i], within.at[i]));
    }
    return flatten_index(within, span->counts);
}

/* The same for a matrix, with this span innermost. Returns the element of a buffer that holds the block densely. */
static Expression *enter_matrix(Nest *nest, const Matrix *matrix, int inner, Buffer *buffer) {
    Expression *line = multiply(enter_block(nest, matrix->spans[!inner]), count_of(matrix->spans[inner]));
    Expression *position = add(line, enter_block(nest, matrix->spans[inner]));
    return buffer ? read_buffer(buffer, position) : nest->target;
}

/* The buffer is made once, since all variants share the workspace's plan. */
static Buffer *stage(Matrix *matrix, int inner, Buffer **buffer, Program *program) {
    if (!*buffer)
        *buffer =
            new_buffer(program, BUFFER_WORKSPACE, TYPE_FLOAT, integer(matrix->spans[0]->most * matrix->spans[1]->most));
    matrix->element = read_buffer(*buffer, integer(0));
    matrix->steps[inner] = integer(1);
    matrix->steps[!inner] = count_of(matrix->spans[inner]);
    return *buffer;
}

static void gather(Block *block, Nest nest, Tensor *tensor, Matrix *factor, int side, Buffer **buffer) {
    tally("schedule: a factor unfolded for the BLAS");
    ExpressionList reads = {0};
    expression_collect(nest.body = factor->element, OP_READ, &reads);
    bool runs_along_side =
        reads.count && stride_along(reads.items[0]->operands[0], last_of(factor->spans[side]->counters)) == integer(1);
    int inner = runs_along_side ? side : !side;
    Expression *element = enter_matrix(&nest, factor, inner, stage(factor, inner, buffer, nest.program));
    nest.target = element;
    schedule_compute(block, nest, tensor);
}

static void call_library(Block *block, const Matrix *matrices, const Span *spans) {
    Statement *call = block_add(block, STATEMENT_CALL, NULL);
    call->routine = &sgemm;
    for (int i = 0; i < 3; i++)
        PUSH(call->sizes, count_of(&spans[i]));
    for (int i = 0; i < 3; i++) {
        Expression *start = matrices[i].element;
        for (int j = 0; j < 2; j++) {
            const Span *span = matrices[i].spans[j];
            start = expression_replace_all(start, span->counters.rank, span->counters.at, span->starts.at);
            PUSH(call->sizes, matrices[i].steps[j]);
        }
        PUSH(*(i < 2 ? &call->values : &call->targets), start);
    }
    Expression *earlier = integer(0);
    for (int i = 0; i < spans[2].starts.rank; i++)
        earlier = maximum(earlier, spans[2].starts.at[i]);
    PUSH(call->sizes, earlier);
}

bool schedule_with_blas(Block *block, Nest nest, Tensor *tensor, Buffer **buffers) {
    if (nest.term->operation != OP_MULTIPLY || !nest.outer.rank || !nest.inner.rank)
        return false;
    Sides sides = nest_sides(&nest, columns_per_element(tensor));
    if (!sides.counters[0].rank || !sides.counters[1].rank)
        return false;
    tally("schedule: BLAS");
    Span spans[] = {{sides.counters[0]}, {sides.counters[1]}, {nest.inner}}, *rows = spans, *columns = spans + 1,
         *terms = spans + 2;
    Matrix matrices[] = {
        {sides.factors[0], {rows, terms}}, {sides.factors[1], {terms, columns}}, {nest.target, {rows, columns}}};
    Matrix *result = &matrices[2];
    for (int side = 0; side < 2; side++)
        place_factor(&matrices[side], side, &sides.batch);
    bool is_staged[] = {!matrices[0].steps[0], !matrices[1].steps[0],
                        !find_steps(result, rows->counters, columns->counters) || !is_value(result->steps[1], 1)};

    block = open_loops(block, sides.batch);
    open_blocks(&block, rows, is_staged[0] || is_staged[2] ? SHORT : WHOLE);
    open_blocks(&block, columns, is_staged[1] ? SHORT : is_staged[2] ? LONG : WHOLE);
    Buffer *sums = is_staged[2] ? stage(result, 1, &buffers[2], nest.program) : NULL;
    Block *inside = block;
    open_blocks(&inside, terms, is_staged[0] || is_staged[1] ? LONG : WHOLE);
    Nest map = {.target = nest.target, .body = nest.body, .program = nest.program, .variant = nest.variant};
    for (int side = 0; side < 2; side++)
        if (is_staged[side])
            gather(inside, map, tensor, &matrices[side], side, &buffers[side]);
    call_library(inside, matrices, spans);

    Expression *sum = enter_matrix(&map, result, 1, sums);
    map.body = nest_finish(&nest, map.body, sum);
    if (map.body != map.target)
        schedule_compute(block, map, tensor);
    return true;
}
