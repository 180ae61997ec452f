#include "base/limits.h"

#include "base/refusal.h"

#include <inttypes.h>
#include <sys/resource.h>

static double allowed_steps = FREE_STEPS, spent_steps;
static int64_t allowed_visits = FREE_VISITS, visits;
static bool is_counting;

void allow_for_file(size_t bytes) {
    allowed_steps += (double)bytes * STEPS_PER_BYTE_READ;
    allowed_visits += (int64_t)bytes * VISITS_PER_BYTE_READ;
}

void allow_for_nodes(int count) { allowed_visits += (int64_t)count * VISITS_PER_NODE; }

void spend_on_folding(double steps) {
    spent_steps += steps;
    if (spent_steps > allowed_steps)
        refuse("computing the model's constants would take %.3g steps, and the limit for files of this size is %.3g",
               spent_steps, allowed_steps);
}

void count_visits(bool is_on) { is_counting = is_on; }

void visit_formula(void) {
    if ((visits += is_counting) > allowed_visits)
        refuse("the model's shapes and indices are too involved: they pass the limit of %" PRId64 " steps",
               allowed_visits);
    static uintptr_t lowest;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (!lowest) {
        struct rlimit stack;
        getrlimit(RLIMIT_STACK, &stack);
        lowest = here - MIN(stack.rlim_cur, here) / 4 * 3;
    }
    if (here < lowest)
        refuse("the model's tensors lie too deep within each other for the stack; ulimit -s raises its limit");
}
