/* Finds trials without --data. Nothing says which sizes a model accepts, so this climbs a ladder of sizes and keeps
   those for which the reference gives an answer. */
#include "cli/trial.h"

#include "base/refusal.h"
#include "cli/dimensions.h"
#include "cli/draw.h"
#include "passes/statistics.h"

#include <string.h>

/* Odd sizes reach the edges of tiles, and multiples of 32 suit networks that halve an image several times. */
static const int64_t ladder[] = {1, 5, 19, 32, 70, 128, 224, 256, 512, 1024, 4096, 16000};

/* Ways to give the dimensions sizes on one rung, in the order in which they are tried. */
typedef enum Spread { SPREAD_UNEQUAL, SPREAD_EQUAL, SPREAD_BATCH_OF_ONE, SPREAD_BATCH_TOO, SPREAD_COUNT } Spread;

enum { FEWEST_TRIALS = 2, ENOUGH_DRAWS = 3, ENOUGH_SIZES = 5, MOST_REDRAWS = 16, MOST_INPUT_ELEMENTS = 1 << 24 };
/* The evaluator is slow, so beyond this many operations only the fewest trials are made. */
static const double work_budget = 1e9;

typedef struct Search {
    Reference *reference;
    const Graph *graph;
    Palette *palettes;
    GRand *generator;
    TrialList tried, kept;
    int telling; /* kept trials whose outputs are not all empty */
    double work;
    const int64_t *best_sizes; /* the last that worked, or else the last tried */
    Status rejection;
} Search;

static const int64_t *spread_sizes(const Graph *graph, int rung, Spread spread) {
    int64_t *sizes = NEW_ARRAY(int64_t, graph->dimensions.count);
    int64_t next = ladder[rung];
    for (int i = 0; i < graph->dimensions.count; i++) {
        const Expression *open = graph->dimensions.items[i];
        int64_t size = next;
        if (is_batch(graph, open) && spread != SPREAD_BATCH_TOO)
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
    trial->label = arena_format(*sizes ? "draw %d (%s)" : "draw %d%s", search->kept.count, sizes);
    bool tells = false;
    for (int i = 0; i < search->graph->output_names.count; i++)
        tells |= array_count(&trial->expected[i]) > 0;
    search->telling += tells;
    if (search->kept.count == 1)
        widen_palettes(search->palettes, trial, search->reference);
}

static bool try_sizes(Search *search, const int64_t *sizes) {
    const Graph *graph = search->graph;
    if (is_too_large(graph, sizes))
        return false;
    double work = search->work + (double)evaluate_index(graph_operations(graph), sizes);
    if (search->telling >= FEWEST_TRIALS && work > work_budget)
        return false;

    Trial *trial = trial_new(graph);
    memcpy(trial->dimensions, sizes, graph->dimensions.count * sizeof *sizes);
    for (int i = 0; i < graph->input_names.count; i++) {
        trial->inputs[i] = array_like(graph->main->parameters.items[i], sizes);
        draw_values(&trial->inputs[i], &search->palettes[i], search->tried.count, search->generator);
    }
    PUSH(search->tried, trial);
    Status status = trial_answer(trial, search->reference);
    if (status == STATUS_OK || !search->kept.count)
        search->best_sizes = sizes;
    if (status != STATUS_OK) {
        search->rejection = status;
        return false;
    }
    search->work = work;
    keep(search, trial);
    return true;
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
    for (int draw = 0; graph->input_names.count && draw < MOST_REDRAWS && search.kept.count < ENOUGH_DRAWS; draw++)
        try_sizes(&search, search.best_sizes);
    if (!search.kept.count)
        refuse("the reference accepted none of %d seeded inputs (the last: %s); give real inputs with --data%s",
               search.tried.count, status_info[search.rejection].text,
               graph->dimensions.count ? ", or sizes that the model accepts with --dim or --shape" : "");
    return search.kept;
}
