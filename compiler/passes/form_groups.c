/* A group grows backwards from its sink. A tensor joins if only the group reads it, if it is much larger than the
   sink, and if a strip of the sink's rows needs only a strip of its own. It then never leaves the cache. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "passes/strip_height.h"

enum { MOST_MEMBERS = 16 };

typedef struct Candidate {
    Group group;
    Strip strips[MOST_MEMBERS + 1];
} Candidate;

/* The outermost stored axis that can be cut into strips, or -1. */
static int strip_axis(const Tensor *tensor, int batch_axis) {
    for (int i = 0; i < tensor->shape.rank; i++) {
        int k = tensor->order[i];
        if (k != batch_axis && !is_value(tensor->shape.at[k], 1))
            return k;
    }
    return -1;
}

/* The only place of the index that uses the axis, or -1. */
static int place_using(Tuple index, int used) {
    int place = -1;
    for (int i = 0; i < index.rank; i++)
        if (uses_axis(index.at[i], used)) {
            if (place >= 0)
                return -1;
            place = i;
        }
    return place;
}

/* Widens `strip` by the rows that one access of a user needs. */
static bool cover(Strip *strip, const Tensor *user, Strip needed, Tuple index) {
    Tuple axes = axes_of(user->shape);
    int place = place_using(index, needed.axis);
    int batch = needed.batch_axis < 0 ? -1 : place_using(index, needed.batch_axis);
    if (place < 0 || (needed.batch_axis >= 0 && (batch < 0 || index.at[batch] != axes.at[needed.batch_axis])))
        return false;
    Blocking blocks = user->blocks[needed.axis];
    if (blocks.count && index.at[place] == block_number(blocks, axes.at[needed.axis])) {
        needed = (Strip){needed.batch_axis, needed.axis, blocks.spacing, .high = blocks.spacing - 1};
        index.at[place] = axes.at[needed.axis];
    }
    Expression *stride = stride_along(index.at[place], axes.at[needed.axis]);
    if (!stride || !is_constant(stride) || stride->value.integer < 1)
        return false;
    int64_t step = stride->value.integer;
    Expression *rest = subtract(index.at[place], times(axes.at[needed.axis], step));
    if (rest->uses & ~(unsigned)USES_AXIS || rest->maximum > UINT16_MAX || rest->minimum < -UINT16_MAX ||
        step * needed.scale > UINT16_MAX)
        return false;
    Strip own = {batch,
                 place,
                 step * needed.scale,
                 step * first_new_row(needed) + rest->minimum,
                 step * needed.high + rest->maximum,
                 step * needed.reach + rest->minimum};
    if (strip->scale && (strip->axis != place || strip->batch_axis != batch || strip->scale != own.scale))
        return false;
    if (strip->scale) {
        own.low = MIN(own.low, strip->low);
        own.high = MAX(own.high, strip->high);
        own.reach = MIN(own.reach, strip->reach);
    }
    *strip = own;
    return true;
}

static bool find_strip(const Candidate *candidate, Tensor *tensor, Strip *strip) {
    *strip = (Strip){0};
    FOR_EACH (Tensor, user, tensor->users) {
        int place = POSITION(candidate->group.members, user);
        if (place < 0)
            return false;
        if (user->kind == TENSOR_PAD) {
            Tuple index = axes_of(user->shape);
            for (int i = 0; i < index.rank; i++)
                index.at[i] = subtract(index.at[i], user->target.at[i]);
            if (!cover(strip, user, candidate->strips[place], index))
                return false;
        }
        ExpressionList loads = tensor_loads(user);
        FOR_EACH (Expression, access, loads)
            if (access->tensor == tensor && !cover(strip, user, candidate->strips[place], load_index(access)))
                return false;
    }
    /* A window slides as one run of memory, and only the sink's strips start where blocks do. */
    bool slides = first_new_row(*strip) > strip->low;
    return strip->scale && !tensor->blocks[strip->axis].count && strip->axis != innermost_axis(tensor) &&
           (!slides || strip->axis == strip_axis(tensor, strip->batch_axis));
}

/* Such a tensor's room is checked as a whole, before it is computed. */
static bool has_found_owner(Tensor *tensor) { return has_several_sizes(storage_owner(tensor, &(Tuple){0})->shape); }

static bool is_free(Tensor *tensor) {
    return tensor->kind == TENSOR_COMPUTE && !tensor->is_constant && !tensor->guard && !tensor->group &&
           !has_found_owner(tensor);
}

static bool join(Candidate *candidate, Tensor *tensor) {
    Group *group = &candidate->group;
    if (group->members.count >= MOST_MEMBERS ||
        !find_strip(candidate, tensor, &candidate->strips[group->members.count]))
        return false;
    PUSH(group->members, tensor);
    /* A Pad shrinks only together with the piece that is computed into it. */
    if (tensor->kind == TENSOR_PAD) {
        Tensor *piece = tensor->operands.items[0];
        if (!is_free(piece) || piece->users.count > 1 || !join(candidate, piece)) {
            group->members.count--;
            return false;
        }
    }
    return true;
}

/* The statistics of a large tensor's rows join too, or that tensor would have a user outside. */
static bool is_large(Tensor *tensor, int64_t threshold) {
    Expression *access = is_reduction(tensor) && !is_contraction(tensor) ? main_load(tensor->term) : NULL;
    return typical_bytes(tensor) >= threshold || (access && typical_bytes(access->tensor) >= threshold);
}

static void grow_group(Graph *graph, const Target *target, Tensor *sink) {
    int batch_axis = sink->shape.rank >= 3 && sink->order[0] == 0 && !is_value(sink->shape.at[0], 1) ? 0 : -1;
    Candidate candidate = {{sink, .by_batch = batch_axis == 0}, {{batch_axis, strip_axis(sink, batch_axis), 1}}};
    bool sums_rows = is_reduction(sink) && !is_contraction(sink);
    if (candidate.strips[0].axis < 0 || (candidate.strips[0].axis == innermost_axis(sink) && !sums_rows))
        return;
    candidate.strips[0].scale = block_span(sink->blocks[candidate.strips[0].axis]);
    candidate.strips[0].high = candidate.strips[0].scale - 1;
    Group *group = &candidate.group;
    PUSH(group->members, sink);
    int64_t threshold = CLAMP(typical_bytes(sink) / 2 * 3, target->first_cache, target->second_cache / 2);
    bool saves_memory = false;
    for (int i = 0; i < group->members.count; i++) {
        ExpressionList loads = tensor_loads(group->members.items[i]);
        FOR_EACH (Expression, access, loads) {
            Tensor *source = access->tensor;
            /* A copy that only adds margins is never worth storing whole. */
            int64_t least =
                source->kind == TENSOR_PAD && is_map(source->operands.items[0]) ? target->first_cache : threshold;
            if ((is_free(source) || (source->kind == TENSOR_PAD && !source->is_constant)) && !source->host &&
                !source->is_result && source->region == sink->region && !CONTAINS(group->members, source) &&
                is_large(source, least) && join(&candidate, source))
                saves_memory |= typical_bytes(source) >= least;
        }
    }
    for (int i = 0; i < group->members.count; i++) {
        Strip strip = candidate.strips[i];
        group->lead = MAX(group->lead, (first_new_row(strip) + strip.scale - 1) / strip.scale);
    }
    if (!saves_memory)
        return;
    group->rows = choose_strip_height(group, candidate.strips, target, graph->options->threads);
    if (graph->options->strip_rows)
        group->rows = MIN(graph->options->strip_rows,
                          MIN(sink->shape.at[candidate.strips[0].axis]->maximum, UINT16_MAX) + group->lead);

    if (!group->rows)
        return;

    /* Each member joined after all its users, so the reverse is a running order. */
    tally(group->lead ? "rewrite: group with sliding windows" : "rewrite: group");
    Group *formed = arena_copy(group, sizeof *group);
    formed->members = (TensorList){0};
    formed->strips = NEW_ARRAY(Strip, group->members.count);
    for (int i = group->members.count; i-- > 0;) {
        formed->strips[formed->members.count] = candidate.strips[i];
        group->members.items[i]->group = formed;
        PUSH(formed->members, group->members.items[i]);
    }
}

void form_groups(Graph *graph, const Target *target) {
    TensorList all = graph_tidy(graph);
    for (int i = all.count; i-- > 0;)
        if (is_free(all.items[i]))
            grow_group(graph, target, all.items[i]);
}
