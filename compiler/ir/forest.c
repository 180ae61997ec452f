#include "ir/forest.h"

#include "ir/tensor.h"
#include "runtime/forest.h"

static const Routine walk_trees = ROUTINE("forest.h", onnxcc_walk_trees);

enum { SET_BITS = 31 };

/* An ordered slot is a feature, and whether its missing values count as high. A slot of a set is some of the members
   that a feature is compared with. */
typedef struct Slots {
    Integers ordered;
    Integers sets; /* the features that have members */
    Integers *members;
    int *first_slots;
} Slots;

static int64_t ordered_slot(const Branch *branch) { return 2 * (int64_t)branch->feature + branch->missing_goes_right; }

static Slots find_slots(const Forest *forest) {
    Slots slots = {0};
    /* It has the least key. */
    PUSH(slots.ordered, -1);
    for (int i = 0; i < forest->branches.count; i++) {
        const Branch *branch = &forest->branches.items[i];
        Integers *list = branch->members.count ? &slots.sets : &slots.ordered;
        PUSH(*list, branch->members.count ? branch->feature : ordered_slot(branch));
    }
    sort_distinct(&slots.ordered);
    sort_distinct(&slots.sets);
    slots.members = NEW_ARRAY(Integers, slots.sets.count);
    for (int i = 0; i < forest->branches.count; i++) {
        const Branch *branch = &forest->branches.items[i];
        Integers *all = &slots.members[count_below(slots.sets, branch->feature)];
        for (int j = 0; j < branch->members.count; j++)
            PUSH(*all, branch->members.items[j]);
    }
    slots.first_slots = NEW_ARRAY(int, slots.sets.count + 1);
    slots.first_slots[0] = slots.ordered.count;
    for (int i = 0; i < slots.sets.count; i++) {
        PUSH(slots.members[i], key_of(forest->rows->type, NAN));
        sort_distinct(&slots.members[i]);
        slots.first_slots[i + 1] = slots.first_slots[i] + (slots.members[i].count + SET_BITS - 1) / SET_BITS;
    }
    return slots;
}

static Expression *key_in(Graph *graph, const Forest *forest, Integers features, Tuple at) {
    Expression *feature = cast(TYPE_INDEX, load(integer_table(graph, TYPE_NONE, features), TUPLE(at.at[1])));
    return sort_key(load(forest->rows, TUPLE(at.at[0], feature)));
}

static Tensor *ordered_keys(Graph *graph, const Forest *forest, Integers ordered) {
    Integers features = {0}, missing = {0};
    int64_t not_a_number = key_of(forest->rows->type, NAN);
    for (int i = 0; i < ordered.count; i++) {
        PUSH(features, MAX(ordered.items[i], 0) / 2);
        PUSH(missing, ordered.items[i] % 2 ? 1 : -1);
    }
    Tuple shape = TUPLE(forest->rows->shape.at[0], integer(ordered.count)), at = axes_of(shape);
    Expression *key = key_in(graph, forest, features, at);
    Expression *side = cast(key->type, load(integer_table(graph, TYPE_NONE, missing), TUPLE(at.at[1])));
    key = choose(equal(key, whole_constant(key->type, not_a_number)), multiply(key, side), key);
    return graph_map(graph, key->type, shape, choose(less(at.at[1], integer(1)), number(key->type, -INFINITY), key));
}

static Tensor *set_keys(Graph *graph, const Forest *forest, const Slots *slots) {
    Integers features = {0}, members = {0}, bits = {0};
    for (int i = 0; i < slots->sets.count; i++)
        for (int j = 0; j < SET_BITS * (slots->first_slots[i + 1] - slots->first_slots[i]); j++) {
            if (j % SET_BITS == 0)
                PUSH(features, slots->sets.items[i]);
            PUSH(members, slots->members[i].items[MIN(j, slots->members[i].count - 1)]);
        }
    for (int i = 0; i < SET_BITS; i++)
        PUSH(bits, INT64_C(1) << i);
    Tuple shape = TUPLE(forest->rows->shape.at[0], integer(features.count)), at = axes_of(shape);
    Tuple extents = TUPLE(integer(SET_BITS)), bit = reduction_axes_of(extents);
    Expression *key = key_in(graph, forest, features, at);
    key = load(graph_map(graph, key->type, shape, key), at);
    Expression *member =
        load(integer_table(graph, key->type, members), TUPLE(add(times(at.at[1], SET_BITS), bit.at[0])));
    Expression *term = multiply(cast(key->type, equal(key, member)), load(integer_table(graph, key->type, bits), bit));
    return graph_reduce(graph, key->type, shape, OP_OR, extents, term);
}

/* A set that spans several slots becomes a chain of branches. */
static void add_set(Forest *result, const Forest *forest, const Slots *slots, const Branch *branch) {
    int set = count_below(slots->sets, branch->feature), first = result->branches.count;
    for (int i = 0; i < branch->members.count + branch->missing_goes_right; i++) {
        int64_t key = i < branch->members.count ? branch->members.items[i] : key_of(forest->rows->type, NAN);
        int place = count_below(slots->members[set], key), slot = slots->first_slots[set] + place / SET_BITS;
        if (result->branches.count == first || result->branches.items[result->branches.count - 1].feature != slot)
            PUSH(result->branches, ((Branch){slot}));
        result->branches.items[result->branches.count - 1].bound |= INT64_C(1) << place % SET_BITS;
    }
}

Forest forest_over_slots(Graph *graph, const Forest *forest) {
    Slots slots = find_slots(forest);
    Forest result = *forest;
    TensorList keys = {0};
    PUSH(keys, ordered_keys(graph, forest, slots.ordered));
    if (slots.sets.count)
        PUSH(keys, set_keys(graph, forest, &slots));
    result.rows = graph_concat(graph, keys, 1);
    result.first_set = slots.ordered.count;
    result.branches.items = NULL;
    result.branches.count = 0;
    int count = forest->branches.count, *places = NEW_ARRAY(int, count + 1);
    for (int i = 0; i < count; i++) {
        const Branch *branch = &forest->branches.items[i];
        if (branch->members.count)
            add_set(&result, forest, &slots, branch);
        else
            PUSH(result.branches, ((Branch){count_below(slots.ordered, ordered_slot(branch)), .bound = branch->bound}));
        places[i + 1] = result.branches.count;
    }
    g_assert(!count || result.branches.items);
    arena_collect();
    for (int i = 0; i < count; i++)
        for (int j = places[i]; j < places[i + 1]; j++)
            for (int side = 0; side < 2; side++) {
                int child = forest->branches.items[i].children[side];
                result.branches.items[j].children[side] = !side && j + 1 < places[i + 1] ? j + 1
                                                          : child < 0                    ? child
                                                                                         : places[child];
            }
    result.roots = (Integers){0};
    for (int i = 0; i < forest->roots.count; i++)
        PUSH(result.roots, forest->roots.items[i] < 0 ? forest->roots.items[i] : places[forest->roots.items[i]]);
    return result;
}

Tensor *call_forest(Graph *graph, const Routine *routine, const Forest *slots, TensorList inputs, Tuple sizes,
                    int64_t scratch_words) {
    TensorList all = {0};
    PUSH(all, slots->rows);
    PUSH(all, slots->values);
    PUSH(all, integer_table(graph, scratch_words ? TYPE_INT32 : TYPE_NONE, slots->first_targets));
    FOR_EACH (Tensor, input, inputs)
        PUSH(all, input);
    int combine = slots->combine == OP_ADD ? ONNXCC_FOREST_ADD : ONNXCC_FOREST_LEAST + (slots->combine == OP_MAXIMUM);
    Tuple shape = TUPLE(slots->rows->shape.at[0], integer(slots->targets));
    Tuple first =
        TUPLE(shape.at[0], integer(slots->roots.count), slots->rows->shape.at[1], integer(slots->first_set),
              shape.at[1], integer(slots->width), integer(combine), integer(slots->values->type == TYPE_DOUBLE));
    int64_t format = 0;
    for (int i = 0; i < all.count; i++)
        format |= (int64_t)__builtin_ctz((unsigned)type_info[all.items[i]->type].size) << 2 * i;
    Room rooms[] = {{slots->values->type, shape}, {TYPE_INT32, TUPLE(integer(scratch_words))}};
    sizes = tuple_join(first, sizes.rank ? sizes : TUPLE(integer(format)));
    return graph_call(graph, routine, all, sizes, scratch_words ? 2 : 1, rooms).items[0];
}

Tensor *graph_forest(Graph *graph, const Forest *forest) {
    Forest slots = forest_over_slots(graph, forest);
    Integers roots = {0}, first_leaves = {0}, features = {0}, bounds = {0}, children = {0};
    /* Trees that share a branch must count their leaves alike, and so must those that share leaves. */
    int count = slots.branches.count, *least = NEW_ARRAY(int, count), *owners = NEW_ARRAY(int, count);
    bool is_shared = false;
    g_assert(slots.roots.count > 0);
    for (int i = count; i-- > 0;) {
        const int *pair = slots.branches.items[i].children;
        least[i] = MIN(pair[0] < 0 ? ~pair[0] : least[pair[0]], pair[1] < 0 ? ~pair[1] : least[pair[1]]);
    }
    for (int i = 0; i < slots.roots.count; i++) {
        int root = (int)slots.roots.items[i];
        PUSH(first_leaves, root < 0 ? ~root : least[root]);
        PUSH(roots, MAX(root, -1));
        if (root >= 0) {
            is_shared = is_shared || owners[root];
            owners[root] = i + 1;
        }
    }
    for (int i = 0; i < 2 * count; i++) {
        int child = slots.branches.items[i / 2].children[i % 2];
        if (child >= 0) {
            is_shared = is_shared || (owners[child] && owners[child] != owners[i / 2]);
            owners[child] = owners[i / 2];
        }
    }
    for (int i = 0; i < roots.count && is_shared; i++)
        first_leaves.items[i] = roots.items[i] < 0 ? first_leaves.items[i] : 0;
    for (int i = 0; i < count; i++) {
        const Branch *branch = &slots.branches.items[i];
        PUSH(features, branch->feature);
        PUSH(bounds, branch->bound);
        for (int side = 0; side < 2; side++) {
            int child = branch->children[side];
            PUSH(children, child < 0 ? child + first_leaves.items[owners[i] - 1] : child - i);
        }
    }
    TensorList tables = {0};
    const Integers lists[] = {roots, first_leaves, features, bounds, children};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        Integers list = lists[i].count ? lists[i] : roots;
        PUSH(tables, integer_table(graph, TYPE_NONE, list));
    }
    Tensor *scores = call_forest(graph, &walk_trees, &slots, tables, SCALAR_SHAPE, 0);
    if (scores->is_constant)
        return scores;
    scores = graph_copy(graph, scores, graph->current);
    scores->forest = forest;
    return scores;
}
