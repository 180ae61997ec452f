#include "passes/forests.h"

#include "passes/passes.h"

static bool spread_from(const Forest *forest, int child, Spread *spread) {
    if (child < 0) {
        PUSH(spread->leaves, ~child);
        return true;
    }
    int place = spread->splits.count;
    const Branch *branch = &forest->branches.items[child];
    PUSH(spread->splits, ((Split){branch, spread->leaves.count}));
    if (spread->splits.count == MOST_SPREAD_LEAVES || !spread_from(forest, branch->children[0], spread))
        return false;
    spread->splits.items[place].middle = spread->leaves.count;
    bool fits = spread_from(forest, branch->children[1], spread);
    spread->splits.items[place].end = spread->leaves.count;
    return fits;
}

Spread spread_tree(const Forest *forest, int64_t root) {
    Spread spread = {0};
    return spread_from(forest, (int)root, &spread) ? spread : (Spread){0};
}

int greatest_depth(const Forest *forest) {
    int *depths = NEW_ARRAY(int, forest->branches.count), deepest = 0;
    for (int i = forest->branches.count; i-- > 0;) {
        const int *pair = forest->branches.items[i].children;
        depths[i] = 1 + MAX(pair[0] < 0 ? 0 : depths[pair[0]], pair[1] < 0 ? 0 : depths[pair[1]]);
        deepest = MAX(deepest, depths[i]);
    }
    return deepest;
}

double walking_cycles(const Forest *forest) {
    return forest->roots.count * (12 + 3.5 * log2(1 + (double)forest->branches.count / forest->roots.count));
}

void choose_forests(Graph *graph, const Target *target) {
    TensorList all = graph_tidy(graph);
    FOR_EACH (Tensor, tensor, all) {
        if (!tensor->forest)
            continue;
        graph_work_on(graph, tensor);
        bool hurries = target->goal == GOAL_SPEED && !graph->spares_ram;
        Tensor *scores = target->is_gpu ? forest_by_steps(graph, tensor->forest)
                         : hurries      ? forest_by_masks(graph, target, tensor->forest)
                                        : NULL;
        scores = scores || !hurries || target->is_gpu ? scores : forest_by_walks(graph, target, tensor->forest);
        if (scores)
            tensor->body = load(scores, axes_of(tensor->shape));
        tensor->is_kept = false;
    }
    graph_work_on(graph, NULL);
}
