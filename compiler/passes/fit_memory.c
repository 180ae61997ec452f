/* Cuts the running order into stretches, by dynamic programming: first for the lowest peak of RAM, and then for the
   least time within a limit. Nothing is ever computed twice. */
#include "passes/fit_memory.h"

#include "base/tally.h"
#include "ir/layout.h"
#include "passes/stretches.h"

#include <math.h>
#include <string.h>

/* Without an aim, the plan with the least product of RAM and time wins. Small amounts of RAM count alike. */
static const double negligible_bytes = 1024, limit_growth = 1.07;
enum { LIMITS_TRIED = 12, HEIGHTS_TRIED = 8 };
/* What a height that does not divide the sink's adds, for kernels that do not know their count of rows. */
static const double uneven_share = 1.5;

/* The best way to run everything up to some position. */
typedef struct Choice {
    const Stretch *stretch; /* the last one */
    int64_t rows;
    double cycles, peak;
} Choice;

static double bytes_at(const Stretch *stretch, int64_t rows) {
    return stretch->fixed_bytes + stretch->bytes_per_row * (double)rows;
}

static double least_peak(const Survey *survey) {
    double *peaks = NEW_ARRAY(double, survey->tensors.count + 1);
    for (int i = 1; i <= survey->tensors.count; i++)
        peaks[i] = INFINITY;
    FOR_EACH (Stretch, stretch, survey->stretches)
        peaks[stretch->last + 1] = MIN(peaks[stretch->last + 1], MAX(peaks[stretch->first], bytes_at(stretch, 1)));
    return peaks[survey->tensors.count];
}

static Choice quickest_height(const Stretch *stretch, double limit) {
    if (!stretch->members)
        return (Choice){stretch, 1, stretch->fixed_cycles};
    Choice best = {stretch, 1, INFINITY};
    int64_t height = stretch->height;
    int64_t most =
        (int64_t)CLAMP((limit - stretch->fixed_bytes) / MAX(stretch->bytes_per_row, 1), 1, MIN(height, UINT16_MAX));
    for (int64_t fewest = (height + most - 1) / most, parts = fewest; parts < fewest + HEIGHTS_TRIED; parts++) {
        int64_t rows = (height + parts - 1) / parts, steps = (height + stretch->lead + rows - 1) / rows;
        double cycles = stretch->items * (double)steps * stretch->cycles_per_step * (height % rows ? uneven_share : 1);
        if (stretch->fixed_cycles + cycles < best.cycles)
            best = (Choice){stretch, rows, stretch->fixed_cycles + cycles};
    }
    return best;
}

/* One choice for each position, and one for the end. */
static Choice *quickest_plan(const Survey *survey, double limit) {
    Choice *plan = NEW_ARRAY(Choice, survey->tensors.count + 1);
    FOR_EACH (Stretch, stretch, survey->stretches) {
        Choice before = plan[stretch->first], *best = &plan[stretch->last + 1];
        if (bytes_at(stretch, 1) > limit || (stretch->first && !before.stretch))
            continue;
        Choice choice = quickest_height(stretch, limit);
        choice.cycles += before.cycles;
        choice.peak = MAX(before.peak, bytes_at(stretch, choice.rows));
        if (!best->stretch || choice.cycles < best->cycles)
            *best = choice;
    }
    return plan;
}

static Choice *balanced_plan(const Survey *survey, double least) {
    Choice *best = NULL;
    double lowest = INFINITY;
    for (int i = 0; i < LIMITS_TRIED; i++) {
        Choice *plan = quickest_plan(survey, least + (least + negligible_bytes) * (pow(limit_growth, i) - 1));
        Choice whole = plan[survey->tensors.count];
        double score = (whole.peak + negligible_bytes) * (survey->cycles + whole.cycles);
        if (!best || score < lowest) {
            lowest = score;
            best = plan;
        }
    }
    return best;
}

/* Whether a cut before this piece of a Pad is as good as one after it. */
static bool only_converts(Tensor *piece) {
    if (!is_map(piece))
        return false;
    double bytes = 0;
    ExpressionList loads = tensor_loads(piece);
    FOR_EACH (Expression, access, loads)
        bytes += room_of(access->tensor);
    return only_moves(piece->body) || !(piece->body->uses & USES_DATA) ||
           (piece->users.count == 1 && bytes <= room_of(piece));
}

/* Gives Pads copies of their pieces, so that a stretch can end on the tensor without its margins. */
static void copy_pieces(Graph *graph, GHashTable *copies) {
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, pad, all) {
        if (pad->kind != TENSOR_PAD || pad->is_constant || pad->host || pad->is_result ||
            tuple_product(pad->shape)->uses & USES_SIZE || only_converts(pad->operands.items[0]))
            continue;
        Tensor *piece = pad->operands.items[0], *copy = graph_copy(graph, piece, pad->region);
        memcpy(copy->order, pad->order, sizeof copy->order);
        piece->host = NULL;
        copy->host = pad;
        pad->operands.items[0] = copy;
        g_hash_table_insert(copies, copy, piece);
    }
}

static bool is_window(const Tensor *tensor) { return tensor->group && tensor->group->sink != tensor; }

static bool shares_room(const Tensor *tensor, GHashTable *overwritten) {
    return tensor->overwrites || g_hash_table_contains(overwritten, tensor);
}

static void leave_group(Tensor *tensor) {
    Group *group = tensor->group;
    for (int i = POSITION(group->members, tensor) + 1; i < group->members.count; i++) {
        group->members.items[i - 1] = group->members.items[i];
        group->strips[i - 1] = group->strips[i];
    }
    group->members.count--;
}

/* Where the piece and its Pad are both whole, or both windows, the piece is computed into the Pad again. */
static void drop_copies(const Survey *survey, GHashTable *copies, GHashTable *overwritten) {
    FOR_EACH (Tensor, copy, survey->tensors) {
        Tensor *piece = copied_by(copies, copy);
        if (!piece)
            continue;
        bool are_whole = !copy->group && !is_window(piece) && !shares_room(piece, overwritten);
        if (!are_whole && !(is_window(copy) && is_window(piece) && piece->users.count == 1)) {
            tally("rewrite: pad a window");
            continue;
        }
        if (copy->group)
            leave_group(copy);
        piece->host = copy->host;
        piece->host->operands.items[0] = piece;
    }
}

static void apply_plan(Graph *graph, const Survey *survey, const Choice *plan, GHashTable *copies) {
    g_autoptr(GHashTable) overwritten = g_hash_table_new(NULL, NULL);
    for (int end = survey->tensors.count; end > 0; end = plan[end].stretch->first) {
        const Stretch *stretch = plan[end].stretch;
        if (stretch->members) {
            Candidate candidate = candidate_of(survey, stretch, copies);
            candidate.group.rows = plan[end].rows;
            Group *group = candidate_form(&candidate, graph->options);
            /* The sink's strips then start at its first row. */
            if (stretch->height % group->rows == 0)
                group->lead = (group->lead + group->rows - 1) / group->rows * group->rows;
        }
        if (stretch->overwritten) {
            tally(stretch->members ? "rewrite: a group in place" : "rewrite: a map in place");
            survey->tensors.items[stretch->last]->overwrites = stretch->overwritten;
            g_hash_table_add(overwritten, stretch->overwritten);
        }
    }
    drop_copies(survey, copies, overwritten);
}

/* Of the tensors that one reads, the one whose own peak exceeds its result by most should run first. */
static void set_urgencies(TensorList tensors) {
    g_autoptr(GHashTable) sources = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH (Tensor, tensor, tensors)
        g_hash_table_insert(sources, tensor, g_ptr_array_new());
    FOR_EACH (Tensor, tensor, tensors) {
        GPtrArray *own = g_hash_table_lookup(sources, tensor);
        g_ptr_array_sort_with_data(own, more_urgent_first, NULL);
        double held = 0, peak = 0;
        for (guint i = 0; i < own->len; i++) {
            const Tensor *source = own->pdata[i];
            held += room_of(source);
            peak = MAX(peak, held + (double)source->urgency);
        }
        tensor->urgency = (int64_t)MIN(MAX(peak - room_of(tensor), held), 0x1p60);
        FOR_EACH (Tensor, user, tensor->users)
            g_ptr_array_add(g_hash_table_lookup(sources, user), tensor);
    }
}

/* That rule is exact for trees only, so the order that it gives has to prove itself. */
static Survey survey_best_order(Graph *graph, const Target *target, GHashTable *copies) {
    Survey plain = survey_stretches(graph, target, copies);
    set_urgencies(plain.tensors);
    TensorList all = graph_tidy(graph);
    bool differs = false;
    for (int i = 1; i < plain.tensors.count; i++)
        differs |= plain.tensors.items[i]->number < plain.tensors.items[i - 1]->number;
    if (differs) {
        Survey sorted = survey_stretches(graph, target, copies);
        if (least_peak(&sorted) < least_peak(&plain)) {
            tally("rewrite: reorder for a lower peak");
            return sorted;
        }
    }
    FOR_EACH (Tensor, tensor, all)
        tensor->urgency = 0;
    graph_tidy(graph);
    return plain;
}

void fit_memory(Graph *graph, const Target *target) {
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    copy_pieces(graph, copies);
    Survey survey = survey_best_order(graph, target, copies);
    double least = least_peak(&survey);
    const Choice *plan =
        graph->ram_aim ? quickest_plan(&survey, MAX((double)graph->ram_aim, least)) : balanced_plan(&survey, least);
    graph->ram_estimate = (int64_t)MIN(plan[survey.tensors.count].peak, 0x1p60);
    apply_plan(graph, &survey, plan, copies);
}
