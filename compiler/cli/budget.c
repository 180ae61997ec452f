/* The groups are chosen by an estimate, and only the planner knows the gaps between buffers. So each aim is tried out,
   in a child, because the passes change the graph for good. */
#include "cli/budget.h"

#include "base/progress.h"
#include "base/refusal.h"
#include "base/text.h"
#include "cli/child.h"
#include "cli/wire.h"

#include <inttypes.h>

enum { MOST_TRIES = 6 };

typedef struct Attempt {
    Graph *graph;
    Finisher *finish;
    const void *context;
    bool spares_ram;
    int64_t aim, estimate, workspace;
} Attempt;

static void adopt(Attempt attempt) {
    attempt.graph->ram_aim = attempt.aim;
    attempt.graph->spares_ram = attempt.spares_ram;
}

static void try_in_child(FILE *questions G_GNUC_UNUSED, FILE *answers, const void *context) {
    const Attempt *attempt = context;
    adopt(*attempt);
    write_number(answers, attempt->finish(attempt->graph, attempt->context));
    write_number(answers, attempt->graph->ram_estimate);
}

static Attempt tried(Attempt attempt, int64_t aim) {
    attempt.aim = aim;
    Child child = child_start(try_in_child, &attempt);
    attempt.workspace = (int64_t)read_number(child.answers);
    attempt.estimate = (int64_t)read_number(child.answers);
    child_finish(child);
    if (!attempt.workspace)
        refuse("--max-ram: planning the memory failed");
    return attempt;
}

static Attempt smaller(Attempt a, Attempt b) { return b.workspace < a.workspace ? b : a; }

/* It does not depend on the budget, so the figure in a refusal is accepted, and none below it. Where the lowest aim
   leaves wide gaps, a higher one may end up smaller. */
static Attempt smallest(Attempt attempt) {
    Attempt best = tried(attempt, 1);
    int64_t estimate = best.estimate, gaps = best.workspace - estimate;
    for (int i = 1; i < MOST_TRIES / 2 && gaps > estimate / 50 + 128; i++)
        best = smaller(best, tried(attempt, estimate + gaps / (MOST_TRIES / 2) * i));
    return best;
}

static Attempt quickest(Attempt least, int64_t budget) {
    int64_t aim = budget;
    for (int i = 0; i < MOST_TRIES && aim > least.estimate; i++) {
        Attempt attempt = tried(least, aim);
        if (attempt.workspace <= budget)
            return attempt;
        aim = MIN(aim, attempt.estimate) - MAX((attempt.workspace - budget) / 2, 1);
    }
    return least;
}

void meet_budget(Graph *graph, bool keeps_default, Finisher *finish, const void *context) {
    progress_step("fit the workspace into --max-ram");
    const Expression *open = unbounded_dimension(graph);
    int64_t budget = graph->options->most_ram;
    Attempt attempt = {graph, finish, context}, best = tried(attempt, 0);
    if (open && best.workspace > budget)
        refuse("--max-ram needs a bound for the open dimension \"%s\"; pin it with --dim %s=N, or bound it with "
               "--dim %s=MIN..MAX",
               text_printable(open->name), text_printable(open->name), text_printable(open->name));
    if (best.workspace <= budget && (keeps_default || open))
        return;
    for (int spares_ram = 0; spares_ram <= keeps_default; spares_ram++) {
        attempt.spares_ram = spares_ram;
        Attempt least = smallest(attempt);
        if (least.workspace <= budget) {
            adopt(quickest(least, budget));
            return;
        }
        best = smaller(best, least);
    }
    if (best.workspace > budget)
        refuse("the workspace does not fit --max-ram %" PRId64 "; the least that it can take is %" PRId64 " bytes",
               budget, best.workspace);
}
