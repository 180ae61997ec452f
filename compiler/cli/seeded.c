/* Finds trials without --data. Nothing says which sizes a model accepts, so this climbs a ladder of sizes and keeps
   those for which the reference gives an answer. */
#include "cli/trial.h"
#include "ir/work.h"

#include "base/refusal.h"
#include "cli/dimensions.h"
#include "cli/draw.h"
#include "cli/reference.h"

#include <string.h>

/* Odd sizes reach the edges of tiles, and multiples of 32 suit networks that halve an image several times. */
static const int64_t ladder[] = {1, 5, 19, 32, 70, 128, 224, 256, 512, 1024, 4096, 16000};

/* Ways to give the dimensions sizes on one rung, in the order in which they are tried. */
typedef enum Spread { SPREAD_UNEQUAL, SPREAD_EQUAL, SPREAD_BATCH_OF_ONE, SPREAD_BATCH_TOO, SPREAD_COUNT } Spread;

enum {
    FEWEST_TRIALS = 2,
    ENOUGH_DRAWS = 3,
    ENOUGH_SIZES = 5,
    MOST_REDRAWS = 16,
    STEPS = 4,
    MOST_INPUT_ELEMENTS = 1 << 24
};
/* The evaluator is slow, so beyond this many operations only the fewest trials are made. */
static const double work_budget = 1e9;

typedef struct Search {
    Reference *reference;
    const Graph *graph;
    Palette *palettes;
    GRand *generator;
    TrialList tried, kept;
    int draws, step;
    int telling; /* kept trials whose outputs are not all empty */
    double work;
    const int64_t *best_sizes; /* the last that worked, or else the last tried */
    const char *rejection;
} Search;

static bool is_growing(const Graph *graph, const Expression *open) {
    FOR_EACH (Tensor, input, graph->main->parameters)
        for (int i = 0; input->held && i < input->held->rank; i++)
            if (input->shape.at[i] == open && input->held->at[i] != open)
                return true;
    return false;
}

static const int64_t *spread_sizes(const Graph *graph, int rung, Spread spread) {
    int64_t *sizes = NEW_ARRAY(int64_t, graph->dimensions.count);
    int64_t next = ladder[rung];
    for (int i = 0; i < graph->dimensions.count; i++) {
        const Expression *open = graph->dimensions.items[i];
        int64_t size = next;
        if (is_growing(graph, open))
            size = 0;
        else if (is_batch(graph, open) && spread != SPREAD_BATCH_TOO)
            size = spread == SPREAD_BATCH_OF_ONE ? 1 : 1 + rung % 3;
        else if (spread == SPREAD_UNEQUAL)
            next++;
        sizes[i] = CLAMP(size, open->minimum, open->maximum);
    }
    return sizes;
}

static bool was_tried(const Search *search, const int64_t *sizes) {
    FOR_EACH (Trial, trial, search->tried)
        if (memcmp(trial->dimensions, sizes, search->graph->dimensions.count * sizeof *sizes) == 0)
            return true;
    return false;
}

/* Fixed shapes count as nothing, since they cannot be made smaller. */
static bool is_too_large(const Graph *graph, const int64_t *sizes) {
    FOR_EACH (Tensor, input, graph->main->parameters) {
        double elements = 1;
        bool could_shrink = false;
        for (int i = 0; i < input->shape.rank; i++) {
            int64_t extent = evaluate_index(input->shape.at[i], sizes);
            elements *= (double)extent;
            could_shrink |= extent > MAX(1, input->shape.at[i]->minimum);
        }
        if (could_shrink && elements > MOST_INPUT_ELEMENTS)
            return true;
    }
    return false;
}

static void keep(Search *search, Trial *trial) {
    PUSH(search->kept, trial);
    const char *sizes = dimensions_text(search->graph, trial->dimensions);
    search->draws += !trial->continues;
    search->step = trial->continues ? search->step + 1 : 1;
    trial->label = arena_format("draw %d", search->draws);
    if (search->graph->options->states.count)
        trial->label = arena_format("%s, step %d", trial->label, search->step);
    if (*sizes)
        trial->label = arena_format("%s (%s)", trial->label, sizes);
    bool tells = false;
    for (int i = 0; i < search->graph->output_names.count; i++)
        tells |= array_count(&trial->expected[i]) > 0;
    search->telling += tells && !trial->continues;
    if (search->kept.count == 1)
        widen_palettes(search->palettes, trial, search->reference);
}

/* Draws the inputs that it does not have yet, and keeps it if the reference gives an answer. */
static bool try_trial(Search *search, Trial *trial) {
    const Graph *graph = search->graph;
    if (!draw_inputs(trial, graph, search->palettes, search->tried.count, search->generator))
        return false;
    if (graph->takes_seed)
        trial->seed = g_rand_int(search->generator) * (uint64_t)UINT32_MAX;
    PUSH(search->tried, trial);
    search->rejection = reference_answer(search->reference, trial);
    if (search->rejection)
        return false;
    search->work += (double)evaluate_index(graph_operations(graph), trial->dimensions);
    keep(search, trial);
    return true;
}

/* Another dimension may have to grow with the state, as that of an attention mask does. Each gets a turn. */
static bool try_next_step(Search *search) {
    const Graph *graph = search->graph;
    const Trial *before = search->kept.items[search->kept.count - 1];
    for (int follower = -1; follower < graph->dimensions.count; follower++) {
        Trial *trial = trial_at(graph, before->dimensions);
        trial_continue(trial, before, graph);
        int64_t growth = 0;
        for (int i = 0; i < graph->dimensions.count; i++)
            growth = MAX(growth, trial->dimensions[i] - before->dimensions[i]);
        if (follower >= 0 && (!growth || is_growing(graph, graph->dimensions.items[follower])))
            continue;
        if (follower >= 0)
            trial->dimensions[follower] += growth;
        if (try_trial(search, trial))
            return true;
    }
    return false;
}

static bool try_sizes(Search *search, const int64_t *sizes) {
    const Graph *graph = search->graph;
    if (is_too_large(graph, sizes))
        return false;
    double work = search->work + (double)evaluate_index(graph_operations(graph), sizes);
    int fewest = search->reference->wants_one_trial ? 1 : FEWEST_TRIALS;
    if (search->telling >= fewest && work > work_budget)
        return false;
    bool works = try_trial(search, trial_at(graph, sizes));
    if (works || !search->kept.count)
        search->best_sizes = sizes;
    while (works && graph->options->states.count && search->step < STEPS && try_next_step(search))
        continue;
    return works;
}

TrialList draw_trials(Reference *reference, uint32_t seed) {
    g_autoptr(GRand) generator = g_rand_new_with_seed(seed);
    const Graph *graph = reference->compiled;
    Search search = {.reference = reference, .graph = graph, .palettes = palettes_for(graph), .generator = generator};
    search.best_sizes = spread_sizes(graph, 0, SPREAD_EQUAL);
    for (int rung = 0; rung < (int)G_N_ELEMENTS(ladder) && search.telling < ENOUGH_SIZES; rung++)
        for (Spread spread = 0; spread < SPREAD_COUNT; spread++) {
            const int64_t *sizes = spread_sizes(graph, rung, spread);
            if (!was_tried(&search, sizes) && try_sizes(&search, sizes))
                break;
        }

    /* Few sizes, or one: other values at the same size. */
    for (int draw = 0;
         (graph->input_names.count || graph->takes_seed) && draw < MOST_REDRAWS && search.draws < ENOUGH_DRAWS; draw++)
        try_sizes(&search, search.best_sizes);
    if (!search.kept.count)
        refuse("the reference accepted none of %d seeded inputs (the last: %s); give real inputs with %s%s",
               search.tried.count, search.rejection ? search.rejection : "none fits its dimensions",
               reference->wants_one_trial ? "--bind" : "--data",
               graph->dimensions.count ? ", or sizes that the model accepts with --dim or --shape" : "");
    return search.kept;
}
