/* Fusion replaces a load by the formula of what it loads. A map moves into its user where that repeats no work, and
   a reduction moves into the map that follows it, which so becomes its epilogue. */
#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

/* Longer formulas cost the C compiler more than they save. */
enum { MOST_FUSED_COST = 300, MOST_FUSED_DEPTH = 120 };

static bool is_fusable(const Tensor *tensor) {
    return tensor->kind == TENSOR_COMPUTE && !tensor->is_constant && !tensor->is_kept && !tensor->guard;
}

/* Keeps the lists of users true once `user` has taken in the formulas of `source`. */
static void inherit_sources(Tensor *user, Tensor *source, bool source_is_gone) {
    ExpressionList loads = tensor_loads(source);
    FOR_EACH (Expression, access, loads) {
        TensorList *users = &access->tensor->users;
        int place = INDEXED_POSITION(*users, source);
        if (source_is_gone && place >= 0) {
            users->items[place] = users->items[--users->count];
            index_changed(users->items, place);
        }
        PUSH_UNIQUE(*users, user);
    }
    tensor_add_origins(user, source->origins);
    if (source_is_gone)
        source->users.count = 0;
}

static bool may_inline(Tensor *map, Tensor *user) {
    if (user->region != map->region || is_operand_of(map, user) || !user->body ||
        expression_cost(user->body) + expression_cost(map->body) > MOST_FUSED_COST ||
        MAX(user->body->depth, user->term ? user->term->depth : 0) + map->body->depth > MOST_FUSED_DEPTH)
        return false;
    double evaluations = 0;
    ExpressionList loads = loads_from(user, map);
    FOR_EACH (Expression, access, loads)
        evaluations +=
            user->term && expression_contains(user->term, access) ? typical_steps(user) : typical_count(user->shape);
    return loads.count > 0 && evaluations <= typical_steps(map);
}

/* One operation on one full-sized tensor costs less to repeat than to store and load. */
static bool is_trivial(Tensor *map) {
    int full_sized = 0;
    ExpressionList loads = tensor_loads(map);
    FOR_EACH (Expression, access, loads)
        full_sized += typical_bytes(access->tensor) >= typical_bytes(map);
    return expression_cost(map->body) <= 1 && full_sized <= 1;
}

static bool is_read_through_a_tangle(Tensor *map, Tensor *user) {
    ExpressionList loads = loads_from(user, map);
    FOR_EACH (Expression, access, loads)
        if (is_tangled(access))
            return true;
    return false;
}

static bool inline_map(Tensor *map, bool is_last_round) {
    if (!is_fusable(map) || map->term || map->users.count == 0 || is_tangled(map->body))
        return false;
    bool is_movement = only_moves(map->body) && !(map->body->uses & USES_WEIGHTS);
    if (!is_movement && map->users.count > 1 && !(is_last_round && is_trivial(map)))
        return false;
    FOR_EACH (Tensor, user, map->users)
        if (is_read_through_a_tangle(map, user) ||
            (is_movement ? is_operand_of(map, user) : (user->term && !is_last_round) || !may_inline(map, user)))
            return false;
    tally("rewrite: inline a map");
    arena_collect();
    TensorList users = map->users;
    for (int i = 0; i < users.count; i++) {
        ExpressionList loads = loads_from(users.items[i], map);
        /* From the outside in, since one load may be in the index of another. */
        for (int j = loads.count; j-- > 0;)
            tensor_replace(users.items[i], loads.items[j],
                           expression_at(map->body, load_index(loads.items[j]), SCALAR_SHAPE));
        inherit_sources(users.items[i], map, i == users.count - 1);
    }
    return true;
}

static bool only_permutes(const Expression *access) {
    for (int i = 0; i < access->count; i++)
        if (!is_leaf(access->operands[i]))
            return false;
    return true;
}

/* Computes the reduction at the positions of the map. */
static void pull_reduction(Tensor *map, Expression *access) {
    Tensor *source = access->tensor;
    Tuple index = load_index(access);
    map->body = expression_replace(map->body, access, expression_at(source->body, index, SCALAR_SHAPE));
    tally("rewrite: pull a reduction into its epilogue");
    map->term = expression_at(source->term, index, SCALAR_SHAPE);
    map->reduction = source->reduction;
    map->combine = source->combine;
    map->keeps_order = source->keeps_order;
    inherit_sources(map, source, true);
}

/* Applies the map's function inside the reduction, which keeps its shape; the map is left to move elements. */
static void push_function(Tensor *map, Expression *access) {
    Tensor *source = access->tensor;
    source->body = expression_replace(map->body, access, source->body);
    tally("rewrite: push a function into a reduction");
    source->type = map->type;
    map->body = cast(map->type, load(source, load_index(access)));
    TextList origins = source->origins;
    source->origins = map->origins;
    tensor_add_origins(source, origins);
}

static bool take_reduction(Tensor *map) {
    if (!is_map(map) || map->is_constant || map->guard || (map->users.count == 0 && !map->is_result))
        return false;
    ExpressionList loads = tensor_loads(map), values = expression_values(map->body);
    FOR_EACH (Expression, access, loads) {
        Tensor *source = access->tensor;
        if (!is_fusable(source) || !source->term || source->users.count != 1 || source->region != map->region ||
            !CONTAINS(values, access) || loads_from(map, source).count != 1 ||
            expression_cost(map->body) + expression_cost(source->body) > MOST_FUSED_COST)
            continue;
        bool is_one_to_one = tuple_product(map->shape) == tuple_product(source->shape) &&
                             access->axes == flatten_index(axes_of(map->shape), map->shape)->axes;
        for (int i = 0; i < access->count; i++)
            is_one_to_one = is_one_to_one && !(access->operands[i]->uses & (USES_DIVISION | USES_DATA | USES_WEIGHTS));
        bool is_function = is_function_of(map->body, access);
        if (is_one_to_one && (only_permutes(access) || !is_function || map->is_result))
            pull_reduction(map, access);
        else if (is_function && map->body != access && loads.count == 1)
            push_function(map, access);
        else
            continue;
        return true;
    }
    return false;
}

static bool fuse_once(Graph *graph, bool is_last_round) {
    TensorList all = graph_tidy(graph);
    bool changed = false;
    FOR_EACH (Tensor, tensor, all)
        changed |= take_reduction(tensor);
    for (int i = all.count; i-- > 0;)
        changed |= inline_map(all.items[i], is_last_round);
    return changed;
}

void fuse(Graph *graph, const Target *target G_GNUC_UNUSED) {
    /* A map is better off as an epilogue than as part of a term, so terms are filled last. */
    for (int round = 0; round < 2; round++)
        while (fuse_once(graph, round == 1))
            continue;
}
