/* Groups for the sake of the caches. A tensor joins if it is much larger than the sink, and then never leaves the
   cache. Where RAM matters more, fit_memory chooses the groups instead. */
#include "ir/work.h"
#include "passes/fit_memory.h"
#include "passes/strip_height.h"
#include "passes/strips.h"

/* The statistics of a large tensor's rows join too, or that tensor would have a user outside. */
static bool is_large(Tensor *tensor, int64_t threshold) {
    Expression *access = is_reduction(tensor) && !is_contraction(tensor) ? main_load(tensor->term) : NULL;
    return typical_bytes(tensor) >= threshold || (access && typical_bytes(access->tensor) >= threshold);
}

static void grow_group(Graph *graph, const Target *target, Tensor *sink) {
    Candidate candidate;
    if (!candidate_begin(&candidate, sink, false))
        return;
    Group *group = &candidate.group;
    int64_t threshold = CLAMP(typical_bytes(sink) / 2 * 3, target->first_cache, target->second_cache / 2);
    bool saves_memory = false;
    for (int i = 0; i < group->members.count; i++) {
        ExpressionList loads = tensor_loads(group->members.items[i]);
        FOR_EACH (Expression, access, loads) {
            Tensor *source = access->tensor;
            /* A copy that only adds margins is never worth storing whole. */
            int64_t least =
                source->kind == TENSOR_PAD && is_map(source->operands.items[0]) ? target->first_cache : threshold;
            if (is_large(source, least) && candidate_join(&candidate, source))
                saves_memory |= typical_bytes(source) >= least;
        }
    }
    if (!saves_memory)
        return;
    group->rows = choose_strip_height(group, candidate.strips, target, graph->options->threads);
    if (group->rows || graph->options->strip_rows)
        candidate_form(&candidate, graph->options);
}

void form_groups(Graph *graph, const Target *target) {
    if (target->is_gpu) {
        form_row_groups(graph, target);
        split_long_reductions(graph, target);
        return;
    }
    if ((graph->ram_aim || target->goal == GOAL_SIZE) && !unbounded_dimension(graph)) {
        fit_memory(graph, target);
        return;
    }
    TensorList all = graph_tidy(graph);
    for (int i = all.count; i-- > 0;)
        grow_group(graph, target, all.items[i]);
}
