#include "passes/strips.h"

#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/walk.h"
#include "ir/work.h"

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
    Blocking blocks = blocks_along(user, needed.axis);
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

/* The rows of the tensor that the members read. Returns false if they are no strip. */
static bool find_rows(const Candidate *candidate, const Tensor *tensor, Strip *strip) {
    *strip = (Strip){0};
    FOR_EACH (Tensor, user, tensor->users) {
        int place = POSITION(candidate->group.members, user);
        if (place < 0)
            continue;
        if (CONTAINS(user->operands, tensor)) {
            Tuple index = axes_of(user->shape), offset = piece_offset(user, POSITION(user->operands, tensor));
            for (int i = 0; i < index.rank; i++)
                index.at[i] = subtract(index.at[i], offset.at[i]);
            if (!cover(strip, user, candidate->strips[place], index))
                return false;
        }
        ExpressionList loads = loads_from(user, tensor);
        FOR_EACH (Expression, access, loads)
            if (!cover(strip, user, candidate->strips[place], load_index(access)))
                return false;
    }
    return strip->scale;
}

static bool find_strip(const Candidate *candidate, Tensor *tensor, Strip *strip) {
    FOR_EACH (Tensor, user, tensor->users)
        if (!CONTAINS(candidate->group.members, user))
            return false;
    if (!find_rows(candidate, tensor, strip))
        return false;
    /* A window slides quickest as one run of memory, and only the sink's strips start where blocks do. */
    bool slides = first_new_row(*strip) > strip->low;
    return !blocks_along(tensor, strip->axis).count && strip->axis != innermost_axis(tensor) &&
           (!slides || candidate->group.saves_ram || strip->axis == strip_axis(tensor, strip->batch_axis));
}

static bool is_free(Tensor *tensor) {
    return tensor->kind == TENSOR_COMPUTE && !tensor->is_constant && !tensor->guard && !tensor->group &&
           !tensor->uses_blas && !has_found_owner(tensor);
}

static bool join(Candidate *candidate, Tensor *tensor) {
    Group *group = &candidate->group;
    if (group->members.count >= (group->saves_ram ? MOST_MEMBERS : MOST_CACHED_MEMBERS) ||
        !find_strip(candidate, tensor, &candidate->strips[group->members.count]))
        return false;
    int known = group->members.count;
    Strip strip = candidate->strips[known];
    if (tensor->kind == TENSOR_CONCAT && (tensor->axis == strip.axis || tensor->axis == strip.batch_axis))
        return false;
    PUSH(group->members, tensor);
    /* A Pad or Concat shrinks only together with the pieces that are computed into it. */
    FOR_EACH (Tensor, piece, tensor->operands)
        if (!is_free(piece) || piece->users.count > 1 || !join(candidate, piece)) {
            group->members.count = known;
            return false;
        }
    return true;
}

bool candidate_begin(Candidate *candidate, Tensor *sink, bool saves_ram) {
    int batch_axis = sink->shape.rank >= 3 && sink->order[0] == 0 && !is_value(sink->shape.at[0], 1) ? 0 : -1;
    int along = strip_axis(sink, batch_axis);
    bool sums_rows = is_reduction(sink) && !is_contraction(sink);
    if (!is_free(sink) || along < 0 || (along == innermost_axis(sink) && !sums_rows))
        return false;
    int span = block_span(blocks_along(sink, along));
    *candidate = (Candidate){{sink, .by_batch = batch_axis == 0, .saves_ram = saves_ram},
                             {{batch_axis, along, span, .high = span - 1}}};
    PUSH(candidate->group.members, sink);
    return true;
}

bool candidate_join(Candidate *candidate, Tensor *tensor) {
    Group *group = &candidate->group;
    int first = group->members.count;
    bool has_pieces = tensor->kind == TENSOR_PAD || (tensor->kind == TENSOR_CONCAT && group->saves_ram);
    if (!(is_free(tensor) || (has_pieces && !tensor->is_constant)) || tensor->host || tensor->is_result ||
        tensor->region != group->sink->region || CONTAINS(group->members, tensor) || !join(candidate, tensor))
        return false;
    for (int i = first; i < group->members.count; i++) {
        Strip strip = candidate->strips[i];
        group->lead = MAX(group->lead, (first_new_row(strip) + strip.scale - 1) / strip.scale);
    }
    return true;
}

static int64_t row_bytes(const Tensor *tensor, Strip strip) {
    int64_t items = strip.batch_axis < 0 ? 1 : tensor->shape.at[strip.batch_axis]->maximum;
    return typical_bytes(tensor) / items / tensor->shape.at[strip.axis]->maximum;
}

bool candidate_may_overwrite(const Candidate *candidate, Tensor *source) {
    Tensor *sink = candidate->group.sink;
    Strip read, written = candidate->strips[0];
    /* The sink itself must not read it, since a kernel may compute a position twice. */
    if (tensor_count(source) < 1 || tensor_count(sink) < 1 || CONTAINS(source->users, sink) ||
        !find_rows(candidate, source, &read) || read.axis != strip_axis(source, read.batch_axis))
        return false;
    if (read.batch_axis >= 0 &&
        (read.batch_axis != source->order[0] || source->shape.at[read.batch_axis] != sink->shape.at[0]))
        return false;
    return read.low >= 0 && typical_bytes(sink) <= typical_bytes(source) &&
           written.scale * row_bytes(sink, written) <= read.scale * row_bytes(source, read);
}

Group *candidate_form(const Candidate *candidate, const Options *options) {
    const Group *group = &candidate->group;
    tally(group->lead ? "rewrite: group with sliding windows" : "rewrite: group");
    Group *formed = arena_copy(group, sizeof *group);
    int64_t height = group->sink->shape.at[candidate->strips[0].axis]->maximum;
    if (options->strip_rows)
        formed->rows = MIN(options->strip_rows, MIN(height, UINT16_MAX) + group->lead);
    formed->members = (TensorList){0};
    formed->strips = NEW_ARRAY(Strip, group->members.count);
    for (int i = group->members.count; i-- > 0;) {
        formed->strips[formed->members.count] = candidate->strips[i];
        group->members.items[i]->group = formed;
        PUSH(formed->members, group->members.items[i]);
    }
    return formed;
}
