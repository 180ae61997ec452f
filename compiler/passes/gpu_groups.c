/* On a GPU a kernel's launch costs more than a row of work, so tensors that only need one row of each other share one.
 */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

#include <string.h>

enum { MOST_MEMBERS = 16, LONGEST_ROW = 8192 };

typedef struct Candidate {
    TensorList members; /* the sink first */
    int row_axes[MOST_MEMBERS][MAXIMUM_RANK];
    uint32_t rows;
    int64_t bytes; /* that one row keeps */
} Candidate;

/* A product with weights is better off in tiles, which use each weight for many rows. */
static bool suits_a_warp(Tensor *tensor) {
    return tensor->kind == TENSOR_COMPUTE && !tensor->is_constant && !tensor->guard && !tensor->group &&
           !tensor->keeps_order && !(is_contraction(tensor) && term_weight_bytes(tensor) > 0) &&
           !has_found_owner(tensor) && typical_count(tensor->reduction) <= LONGEST_ROW;
}

/* Which of the sink's axes each index of the access is. Returns false unless all of the row's are there, once each. */
static bool find_row_axes(const Candidate *candidate, int user, Expression *access, int *axes) {
    Tuple own = axes_of(candidate->members.items[user]->shape);
    uint32_t found = 0;
    for (int i = 0; i < access->count; i++) {
        int place = is_constant(access->operands[i]) ? -1 : pointer_position(own.at, own.rank, access->operands[i]);
        axes[i] = place < 0 ? -1 : candidate->row_axes[user][place];
        if (axes[i] >= 0 && (found >> axes[i] & 1 || access->tensor->shape.at[i] != own.at[place]->operands[0]))
            return false;
        found |= axes[i] < 0 ? 0 : 1u << axes[i];
    }
    return found == candidate->rows;
}

static bool join(Candidate *candidate, const Target *target, Tensor *tensor) {
    if (candidate->members.count == MOST_MEMBERS || !suits_a_warp(tensor) || tensor->host || tensor->is_result ||
        tensor->region != candidate->members.items[0]->region || CONTAINS(candidate->members, tensor))
        return false;
    int *axes = candidate->row_axes[candidate->members.count], own[MAXIMUM_RANK], seen = 0;
    FOR_EACH (Tensor, user, tensor->users) {
        ExpressionList loads = loads_from(user, tensor);
        int place = POSITION(candidate->members, user), before = seen;
        FOR_EACH (Expression, access, loads) {
            if (place < 0 || !find_row_axes(candidate, place, access, seen ? own : axes) ||
                (seen++ && memcmp(own, axes, (size_t)access->count * sizeof *own) != 0))
                return false;
        }
        if (seen == before)
            return false;
    }
    int64_t length = 1, free = 0;
    for (int i = 0; i < tensor->shape.rank; i++)
        if (axes[i] < 0 && !is_value(tensor->shape.at[i], 1)) {
            length = tensor->shape.at[i]->maximum;
            free++;
        }
    int64_t bytes = candidate->bytes + (MIN(length, MAXIMUM_EXTENT) * type_info[tensor->type].size + 15) / 16 * 16;
    if (free > 1 || bytes > target->first_cache)
        return false;
    candidate->bytes = bytes;
    PUSH(candidate->members, tensor);
    return true;
}

static void grow(const Target *target, Tensor *sink) {
    int along = innermost_axis(sink);
    if (along < 0 || !suits_a_warp(sink) || typical_value(sink->shape.at[along]) > LONGEST_ROW)
        return;
    Candidate candidate = {0};
    PUSH(candidate.members, sink);
    for (int i = 0; i < sink->shape.rank; i++) {
        candidate.row_axes[0][i] = i == along || is_constant(axes_of(sink->shape).at[i]) ? -1 : i;
        if (candidate.row_axes[0][i] < 0 && i != along && !is_value(sink->shape.at[i], 1))
            return;
        candidate.rows |= candidate.row_axes[0][i] < 0 ? 0 : 1u << i;
    }
    bool reduces_rows = false;
    for (int i = 0; i < candidate.members.count; i++) {
        ExpressionList loads = tensor_loads(candidate.members.items[i]);
        FOR_EACH (Expression, access, loads)
            if (join(&candidate, target, access->tensor))
                reduces_rows |=
                    is_reduction(access->tensor) && !is_contraction(access->tensor) &&
                    tuple_product(access->tensor->shape) == tuple_product(tuple_with(sink->shape, along, integer(1)));
    }
    /* With few rows, warps would leave most of a large result's threads idle. */
    if (!reduces_rows || (!candidate.rows && typical_steps(sink) > LONGEST_ROW))
        return;
    tally("rewrite: group by rows");
    /* Each member joined after all its users, so the reverse is a running order. */
    Group *group = arena_copy(&(Group){sink, .rows = CLAMP(target->first_cache / candidate.bytes, 1, WARPS_PER_BLOCK)},
                              sizeof(Group));
    group->row_axes = arena_allocate((size_t)candidate.members.count, sizeof *group->row_axes);
    TextList origins = {0};
    for (int i = candidate.members.count; i-- > 0;) {
        memcpy(group->row_axes[group->members.count], candidate.row_axes[i], sizeof *group->row_axes);
        candidate.members.items[i]->group = group;
        PUSH(group->members, candidate.members.items[i]);
        FOR_EACH (const char, origin, candidate.members.items[i]->origins)
            PUSH_UNIQUE(origins, origin);
    }
    sink->origins = origins;
}

void form_row_groups(Graph *graph, const Target *target) {
    TensorList all = graph_tidy(graph);
    for (int i = all.count; i-- > 0;)
        grow(target, all.items[i]);
}
