/* A reduction along the rows of a sparse matrix visits only its entries, if the zeros between them add nothing. It sees
   through the maps and Concats in between, so the dense matrix is never made unless something else reads it. */
#include "base/tally.h"
#include "ir/evaluate.h"
#include "ir/pieces.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

/* Longer formulas cost the C compiler more than they save. */
enum { MOST_DEPTH = 120 };
/* Formulas share their parts, so walking one as a tree needs a limit. */
enum { MOST_VISITS = 1 << 12 };

typedef struct Rewrite {
    Graph *graph;
    bool is_for_speed;
    GHashTable *derived; /* the sparse matrices, and the maps and Concats of them */
    Tensor *tensor;      /* the reduction */
    Expression *step;    /* its axis, over the columns at hand */
    int visits;
    bool has_gained;
} Rewrite;

static bool walks_derived(const Rewrite *rewrite, const Expression *e) {
    return e->operation == OP_LOAD && e->axes & rewrite->step->axes &&
           g_hash_table_contains(rewrite->derived, e->tensor);
}

static Expression *open_map(Expression *e, void *context) {
    return walks_derived(context, e) && is_map(e->tensor) ? expression_at(e->tensor->body, load_index(e), SCALAR_SHAPE)
                                                          : NULL;
}

/* Whether a condition on constants holds at every position. */
static bool always_holds(Graph *graph, Expression *condition) {
    ExpressionList axes = {0};
    expression_collect(condition, OP_AXIS, &axes);
    Tuple extents = {0};
    FOR_EACH (Expression, leaf, axes)
        tuple_push(&extents, leaf->operands[0]);
    if (!is_foldable(condition) || !tuple_is_constant(extents))
        return false;
    condition = expression_replace_all(condition, axes.count, axes.items, reduction_axes_of(extents).at);
    return is_true(tensor_element(graph_reduce(graph, TYPE_BOOL, SCALAR_SHAPE, OP_AND, extents, condition), 0));
}

/* If the value is zero or NaN, and the same in every column but for its sign, gives it without the column. */
static Expression *blank(Rewrite *rewrite, Expression *e) {
    if (++rewrite->visits > MOST_VISITS)
        return NULL;
    Expression *zero = number(e->type, 0), **operands = e->operands;
    if (is_foldable(e))
        return always_holds(rewrite->graph, equal(e, zero)) ? zero : NULL;
    Expression *first =
        e->count && type_is_real(operands[0]->type) && e->operation != OP_LOAD ? blank(rewrite, operands[0]) : NULL;
    switch (e->operation) {
    case OP_CAST:
    case OP_NEGATE:
    case OP_ABSOLUTE:
    case OP_SQUARE_ROOT:
        return first && type_is_real(e->type) ? expression_rebuild(e, &first) : NULL;
    case OP_SELECT: {
        Expression *sides[] = {blank(rewrite, operands[1]), blank(rewrite, operands[2])};
        return sides[0] && sides[1] && !(operands[0]->axes & rewrite->step->axes)
                   ? choose(operands[0], sides[0], sides[1])
                   : NULL;
    }
    case OP_MULTIPLY:
    case OP_DIVIDE: {
        Expression *second = blank(rewrite, operands[1]), *other = operands[first != NULL];
        if (first && second)
            return binary(e->operation, first, second);
        first = first || e->operation == OP_DIVIDE ? first : second;
        if (first && !(other->axes & rewrite->step->axes))
            return binary(e->operation, first, other);
        return first && always_holds(rewrite->graph, equal(binary(e->operation, zero, other), zero)) ? first : NULL;
    }
    default:
        return NULL;
    }
}

/* Stores each column's weights side by side, since an entry reads them all. */
static Expression *weights_by_column(Expression *e, void *context) {
    const Rewrite *rewrite = context;
    if (e->operation != OP_LOAD || !is_foldable(e) || !(e->axes & rewrite->step->axes) ||
        e->axes == rewrite->step->axes)
        return NULL;
    Tuple shape = tuple_join(TUPLE(rewrite->step->operands[0]), rewrite->tensor->shape);
    Tuple from = tuple_join(TUPLE(rewrite->step), axes_of(rewrite->tensor->shape));
    Tensor *table = tabulated(rewrite->graph, shape, expression_replace_all(e, from.rank, from.at, axes_of(shape).at));
    return table ? load(table, from) : e;
}

/* Stores what depends on the entry alone, which would otherwise be computed for each column of the result. */
static Expression *once_per_entry(Expression *e, void *context) {
    const Rewrite *rewrite = context;
    if (e->axes != rewrite->step->axes || !type_is_real(e->type))
        return e->operation == OP_LOAD ? e : NULL;
    Tuple entries = TUPLE(rewrite->step->operands[0]);
    Expression *value = expression_replace(e, rewrite->step, axes_of(entries).at[0]);
    return expression_cost(e) ? load(graph_map(rewrite->graph, e->type, entries, value), TUPLE(rewrite->step)) : e;
}

/* The reduction of a term that reads one row of a sparse matrix, as a scatter of its entries. NULL if it cannot be. */
static Tensor *reduce_entries(Rewrite *rewrite, Expression *term, Expression *access) {
    Graph *graph = rewrite->graph;
    Tensor *matrix = access->tensor, *tensor = rewrite->tensor;
    Expression *row = access->operands[0], *entry_row = matrix->target.at[0], *width = matrix->shape.at[1];
    Tuple at = axes_of(tensor->shape), entries = matrix->reduction;
    int row_axis = row->operation == OP_AXIS ? (int)row->value.integer : -1;
    bool is_whole_row = access->operands[1] == rewrite->step && rewrite->step->operands[0] == width &&
                        (is_constant(row) || (row_axis >= 0 && row_axis < at.rank));
    rewrite->visits = 0;
    Expression *gap = is_whole_row ? blank(rewrite, expression_replace(term, access, number(access->type, 0))) : NULL;
    if (!gap)
        return NULL;
    tally("rewrite: skip the zeros of a sparse row");
    rewrite->has_gained = true;

    /* The zeros still count once, since they are NaN where an empty row is divided by its norm. */
    Tensor *lengths = graph_map(graph, TYPE_INT32, TUPLE(matrix->shape.at[0]), integer(0));
    lengths = graph_scatter(graph, lengths, OP_ADD, entries, TUPLE(entry_row), integer(1), NULL);
    Expression *identity = identity_of(tensor->combine, term->type);
    Expression *start = choose(less(load(lengths, TUPLE(row)), cast(TYPE_INT32, width)), gap, identity);
    Tensor *base = graph_map(graph, term->type, tensor->shape, start);

    /* The result may hold only some of the matrix's rows. */
    Expression *rows = row_axis < 0 ? NULL : tensor->shape.at[row_axis];
    Tuple extents =
        tuple_join(entries, rows ? tuple_with(tensor->shape, row_axis, minimum(rows, integer(1))) : tensor->shape);
    Tuple target = tuple_slice(reduction_axes_of(extents), 1, extents.rank);
    bool has_all = rows ? rows == matrix->shape.at[0] : is_value(matrix->shape.at[0], 1);
    Expression *mask = has_all ? NULL : rows ? less(entry_row, rows) : equal(entry_row, row);
    if (rows)
        target.at[row_axis] = has_all ? entry_row : minimum(entry_row, maximum(plus(rows, -1), integer(0)));
    if (rewrite->is_for_speed)
        term = expression_rewrite(term, weights_by_column, rewrite);
    Tuple from = tuple_join(TUPLE(access, rewrite->step), at),
          to = tuple_join(TUPLE(matrix->term, matrix->target.at[1]), target);
    term = expression_replace_all(term, from.rank, from.at, to.at);
    if (term->axes >> (FIRST_REDUCTION_AXIS + 1) && reduction_axes_of(entries).at[0]->operation == OP_AXIS)
        term = expression_rewrite(term, once_per_entry, &(Rewrite){graph, .step = reduction_axes_of(entries).at[0]});
    return graph_scatter(graph, base, tensor->combine, extents, target, term, mask);
}

static Expression *reduce_columns(Rewrite *rewrite, Expression *term, Expression *count);

static Expression *reduce_pieces(Rewrite *rewrite, Expression *term, Expression *access) {
    Tensor *whole = access->tensor;
    Expression *step = rewrite->step, *total = NULL;
    Tuple offset = {0};
    for (int i = 0; i < whole->operands.count; i++) {
        offset = next_piece_offset(whole, i, offset);
        Tensor *piece = whole->operands.items[i];
        Expression *count = piece->shape.at[whole->axis], *inside = reduction_axes_of(TUPLE(count)).at[0];
        Expression *from[] = {access, step}, *to[] = {load(piece, tuple_with(load_index(access), whole->axis, inside)),
                                                      add(inside, offset.at[whole->axis])};
        to[0] = cast(access->type, to[0]);
        Expression *part = reduce_columns(rewrite, expression_replace_all(term, 2, from, to), count);
        total = total ? binary(rewrite->tensor->combine, total, part) : part;
    }
    return total;
}

static bool spans_pieces(const Rewrite *rewrite, const Expression *access) {
    const Tensor *whole = access->tensor;
    int walking = 0;
    for (int i = 0; i < access->count; i++)
        walking += (access->operands[i]->axes & rewrite->step->axes) != 0;
    return whole->kind == TENSOR_CONCAT && shows_pieces(whole) && walking == 1 &&
           access->operands[whole->axis] == rewrite->step && whole->shape.at[whole->axis] == rewrite->step->operands[0];
}

/* The term's reduction over so many columns, at a position of the result. */
static Expression *reduce_columns(Rewrite *rewrite, Expression *term, Expression *count) {
    rewrite->step = reduction_axes_of(TUPLE(count)).at[0];
    Expression *opened = term, *before;
    do {
        before = opened;
        opened = expression_rewrite(before, open_map, rewrite);
    } while (opened != before && opened->depth <= MOST_DEPTH);
    ExpressionList loads = {0};
    expression_collect(opened, OP_LOAD, &loads);
    Tensor *total = NULL, *tensor = rewrite->tensor;
    FOR_EACH (Expression, access, loads) {
        if (total || !walks_derived(rewrite, access))
            continue;
        if (spans_pieces(rewrite, access))
            return reduce_pieces(rewrite, opened, access);
        total = access->tensor->is_sparse ? reduce_entries(rewrite, opened, access) : NULL;
    }
    if (!total)
        total = graph_reduce(rewrite->graph, term->type, tensor->shape, tensor->combine, TUPLE(count), term);
    return load(total, axes_of(tensor->shape));
}

static bool reads_derived(GHashTable *derived, Tensor *tensor) {
    ExpressionList loads = tensor_loads(tensor);
    FOR_EACH (Expression, access, loads)
        if (g_hash_table_contains(derived, access->tensor))
            return true;
    FOR_EACH (Tensor, operand, tensor->operands)
        if (g_hash_table_contains(derived, operand))
            return true;
    return false;
}

void skip_zeros(Graph *graph, const Target *target) {
    g_autoptr(GHashTable) derived = g_hash_table_new(NULL, NULL);
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all) {
        if (tensor->is_constant || tensor->guard ||
            !(tensor->is_sparse || (g_hash_table_size(derived) && reads_derived(derived, tensor))))
            continue;
        if (tensor->is_sparse || tensor->kind == TENSOR_CONCAT || (is_map(tensor) && !tensor->is_kept))
            g_hash_table_add(derived, tensor);
        bool ignores_repeats =
            tensor->combine == OP_ADD || tensor->combine == OP_MAXIMUM || tensor->combine == OP_MINIMUM;
        if (!is_reduction(tensor) || !ignores_repeats || !type_is_real(tensor->term->type) ||
            tensor->reduction.rank != 1 || tensor->shape.rank + 2 > MAXIMUM_RANK)
            continue;
        graph_work_on(graph, tensor);
        Rewrite rewrite = {graph, target->goal == GOAL_SPEED, derived, tensor};
        Expression *total = reduce_columns(&rewrite, tensor->term, tensor->reduction.at[0]);
        if (!rewrite.has_gained)
            continue;
        replace_reduction(tensor, total);
    }
    graph_work_on(graph, NULL);
}
