/* Each thread takes a range of the sink's rows, or of its batch, and has windows of its own. */
#include "schedule/group.h"

#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/layout.h"
#include "schedule/threads.h"

/* One step of one thread. Rows count in the sink's blocks. */
typedef struct Step {
    Expression *item;         /* of the batch, or NULL */
    Expression *first;        /* row of the sink */
    Expression *top, *bottom; /* the thread's range, or NULL for all */
} Step;

/* Keeps the rows that the next strip needs again, by moving them to the top of the window. */
static void slide_window(Block *block, const Storage *storage, const Group *group, Strip strip) {
    int64_t advance = strip.scale * group->rows, kept = window_rows(group, strip) - advance;
    storage->buffer->outlives_step = true;
    const Tensor *tensor = storage->buffer->tensor;
    Tuple stored = in_stored_order(tensor, storage->extents);
    int place = 0;
    while (tensor->order[place] != strip.axis)
        place++;
    Expression *size = tuple_product(tuple_slice(stored, place + 1, stored.rank));
    Tuple index = whole_box(stored).start;
    for (int i = 0; i <= place; i++)
        index.at[i] = block_loop(&block, i < place ? stored.at[i] : integer(kept));
    Expression *to = storage_position(tensor, storage, index);
    block_copy(block, read_buffer(storage->buffer, to), read_buffer(storage->buffer, add(to, times(size, advance))),
               size);
}

/* Leaves out the steps in which the member has no rows. If all others have as many, the count is a constant. */
static Expression *count_of_rows(Block **block, const Tensor *member, Strip strip, Expression *count, bool is_cut) {
    const Group *group = member->group;
    Expression *extent = member->shape.at[strip.axis];
    int64_t advance = strip.scale * group->rows, most = count->maximum;
    bool is_even = !is_cut && is_value(modulo(extent, integer(advance)), 0) && most == advance &&
                   first_new_row(strip) == strip.high - strip.scale + 1 &&
                   (first_new_row(strip) - strip.scale * group->lead) % advance == 0;
    count = block_let(*block, count);
    *block = block_when(*block, less(integer(0), count));
    /* Without a loop over its innermost axis, a kernel might add up in another order. */
    if (most == 1 && strip.axis == innermost_axis(member))
        return block_variable(*block, count);
    return is_even || most == 1 ? integer(most) : block_let(*block, maximum(count, integer(1)));
}

static Box box_of_step(Block **place, const Tensor *member, Strip strip, Step step) {
    Block *block = *place;
    Expression *start = plus(times(step.first, strip.scale), first_new_row(strip));
    Expression *end = plus(times(plus(step.first, member->group->rows - 1), strip.scale), strip.high + 1);
    Expression *most = subtract(end, start);
    Box box = whole_box(member->shape);
    if (step.item) {
        box.start.at[strip.batch_axis] = step.item;
        box.count.at[strip.batch_axis] = integer(1);
    }
    if (step.top) {
        start = maximum(start, plus(times(step.top, strip.scale), strip.reach));
        end = minimum(end, plus(times(plus(step.bottom, -1), strip.scale), strip.high + 1));
    }
    start = maximum(start, integer(0));
    int size = block_span(blocks_along(member, strip.axis));
    box.start.at[strip.axis] = times(block_let(block, floor_divide(start, integer(size))), size);
    end = minimum(end, member->shape.at[strip.axis]);
    Expression *count = clamp(subtract(end, start), integer(0), most);
    if (member->group->saves_ram)
        box.count.at[strip.axis] = count_of_rows(place, member, strip, count, step.top);
    else
        box.count.at[strip.axis] = is_value(count, 1) ? block_variable(block, count) : block_let(block, count);
    return box;
}

/* A range that starts in the middle needs the rows above it, too. */
static int64_t lead_within(const Group *group) {
    int64_t lead = group->lead;
    for (int i = 0; i < group->members.count; i++) {
        Strip strip = group->strips[i];
        lead = MAX(lead, (first_new_row(strip) - strip.reach + strip.scale - 1) / strip.scale);
    }
    return lead;
}

static void place_windows(Block *block, StorageMap *map, const Group *group, Step step, Expression *part,
                          Expression *number) {
    for (int i = 0; i < group->members.count - 1; i++) {
        Tensor *member = group->members.items[i];
        Strip strip = group->strips[i];
        if (member->host)
            continue;
        Storage *storage = storage_of(map, member);
        storage_share(storage, part);
        storage->origin = whole_box(member->shape).start;
        storage->origin.at[strip.axis] = plus(times(step.first, strip.scale), strip.low);
        if (step.item)
            storage->origin.at[strip.batch_axis] = step.item;
        if (!is_constant(number) && first_new_row(strip) > strip.low)
            slide_window(block_when(block, less(integer(0), number)), storage, group, strip);
    }
}

void schedule_group(Block *block, StorageMap *map, const Variant *variant, const Group *group, int parts) {
    Strip own = group->strips[group->members.count - 1];
    Expression *items = group->by_batch ? group->sink->shape.at[own.batch_axis] : integer(1);
    Expression *height = ceiling_divide(group->sink->shape.at[own.axis], integer(own.scale));
    Expression *part = parts > 1 ? shared_loop(&block, parts) : integer(0);
    Step step = {0};
    int64_t lead = group->lead;
    if (parts > 1)
        tally("schedule: a group's parts for threads");
    if (parts > 1 && is_constant(items) && items->maximum % parts == 0) {
        step.item = add(times(part, items->maximum / parts), block_loop(&block, integer(items->maximum / parts)));
    } else {
        if (parts > 1) {
            Expression *all = height;
            group->sink->cut_axis = own.axis + 1;
            height = ceiling_divide(all, integer(parts));
            step.top = block_let(block, multiply(part, height));
            step.bottom = block_let(block, minimum(add(step.top, height), all));
            lead = lead_within(group);
        }
        step.item = group->by_batch ? block_loop(&block, items) : NULL;
    }
    Expression *number = block_loop(&block, ceiling_divide(plus(height, lead), integer(group->rows)));
    step.first = plus(add(times(number, group->rows), step.top ? step.top : integer(0)), -lead);
    place_windows(block, map, group, step, part, number);
    for (int i = 0; i < group->members.count; i++) {
        Tensor *member = group->members.items[i];
        Block *place = block;
        Box box = box_of_step(&place, member, group->strips[i], step);
        schedule_kernel(place, map, variant, member, box);
    }
}
