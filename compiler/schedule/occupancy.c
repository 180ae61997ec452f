/* A binary tree over time. Each period keeps the room that is taken as sorted ranges, joined where they touch. */
#include "schedule/occupancy.h"

typedef struct Range {
    int64_t start, end;
} Range;

struct Period {
    GArray *throughout; /* by the lifetimes that cover it, but not the period above */
    GArray *sometime;   /* by those, and by all that cover a part of it */
};

/* A lifetime meets at most four periods on each level. */
typedef struct Records {
    GArray **at[8 * 32];
    int count;
} Records;

Occupancy occupancy_begin(int end) { return (Occupancy){g_new0(Period, 2 * (size_t)end + 1), end}; }

void occupancy_end(Occupancy occupancy) {
    for (int i = 0; i <= 2 * occupancy.end; i++) {
        g_clear_pointer(&occupancy.periods[i].throughout, g_array_unref);
        g_clear_pointer(&occupancy.periods[i].sometime, g_array_unref);
    }
    g_free(occupancy.periods);
}

/* The records that a lifetime has to enter, or else those that hold all the lifetimes that it meets. */
static void find_records(Period *period, int first, int last, const Lifetime *lifetime, bool enters, Records *found) {
    if (lifetime->last < first || last < lifetime->first)
        return;
    bool is_covered = lifetime->first <= first && last <= lifetime->last;
    if (is_covered || enters)
        found->at[found->count++] = &period->sometime;
    if (is_covered == enters && first < last)
        found->at[found->count++] = &period->throughout;
    if (is_covered)
        return;
    int middle = first + (last - first) / 2;
    find_records(period + 1, first, middle, lifetime, enters, found);
    find_records(period + 2 * (ptrdiff_t)(middle - first + 1), middle + 1, last, lifetime, enters, found);
}

static guint first_past(const GArray *ranges, int64_t offset) {
    guint low = 0;
    for (guint high = ranges->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(ranges, Range, middle).end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t lowest_gap(Occupancy occupancy, const Lifetime *lifetime, int64_t offset, int64_t size) {
    Records records = {0};
    find_records(occupancy.periods, 0, occupancy.end, lifetime, false, &records);
    for (int i = 0, content = 0; content < records.count; i = (i + 1) % records.count, content++) {
        const GArray *ranges = *records.at[i];
        for (guint k = ranges ? first_past(ranges, offset) : 0;
             ranges && k < ranges->len && g_array_index(ranges, Range, k).start < offset + size; k++) {
            offset = g_array_index(ranges, Range, k).end;
            content = 0;
        }
    }
    return offset;
}

void occupy(Occupancy occupancy, const Lifetime *lifetime, int64_t offset, int64_t size) {
    Records records = {0};
    find_records(occupancy.periods, 0, occupancy.end, lifetime, true, &records);
    for (int i = 0; i < records.count; i++) {
        GArray *ranges = *records.at[i] = *records.at[i] ? *records.at[i] : g_array_new(FALSE, FALSE, sizeof(Range));
        Range joined = {offset, offset + size};
        guint first = first_past(ranges, offset - 1), end = first;
        for (; end < ranges->len && g_array_index(ranges, Range, end).start <= joined.end; end++) {
            Range other = g_array_index(ranges, Range, end);
            joined = (Range){MIN(joined.start, other.start), MAX(joined.end, other.end)};
        }
        g_array_insert_val(g_array_remove_range(ranges, first, end - first), first, joined);
    }
}
