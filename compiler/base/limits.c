#include "base/limits.h"

#include "base/refusal.h"

#include <inttypes.h>
#include <sys/resource.h>

static double allowed_steps = FREE_STEPS, spent_steps;
static int64_t allowed_visits = FREE_VISITS, end_of_node = INT64_MAX, visits;
static bool is_counting;

void allow_for_file(size_t bytes) { allowed_steps += (double)bytes * STEPS_PER_BYTE_READ; }

void allow_for_node(int64_t inputs, int64_t outputs) {
    allowed_visits += inputs * VISITS_PER_INPUT + outputs * VISITS_PER_NODE;
}

void limit_visits_of_node(int64_t tensors) {
    end_of_node = tensors < 0 ? INT64_MAX : visits + FREE_VISITS_OF_NODE + tensors * VISITS_PER_INPUT;
}

void spend_on_folding(double steps) {
    spent_steps += steps;
    if (spent_steps > allowed_steps)
        refuse("computing the model's constants would take %.3g steps, and the limit for files of this size is %.3g",
               spent_steps, allowed_steps);
}

void count_visits(bool is_on) {
    is_counting = is_on;
    limit_visits_of_node(-1);
}

void visit_formula(void) {
    if ((visits += is_counting) > MIN(allowed_visits, end_of_node))
        refuse("the model's shapes and indices are too involved: they pass the limit after %" PRId64 " steps", visits);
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
