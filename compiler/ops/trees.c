/* The three tree-ensemble operators: their lists of nodes, and what follows the leaves. */
#include "ir/evaluate.h"
#include "ops/formulas.h"
#include "ops/shapes.h"
#include "ops/tree_nodes.h"

#include <inttypes.h>
#include <stdlib.h>

/* Numbered as in TreeEnsemble. */
typedef enum Aggregate { AGGREGATE_AVERAGE, AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX } Aggregate;

/* An attribute's numbers as doubles, from a list of floats or a tensor. Integers are left to the next function. */
typedef struct Reals {
    const double *items;
    int count;
} Reals;

static Reals reals_in(Node *node, Tensor *tensor) {
    if (tensor && !(NUMBERS >> tensor->type & 1))
        refuse("an attribute has the type %s, but needs numbers", type_info[tensor->type].name);
    return tensor && tensor_count(tensor)
               ? (Reals){tensor_data(in_type(node, TYPE_DOUBLE, tensor)), (int)tensor_count(tensor)}
               : (Reals){0};
}

static Reals tensor_reals(Node *node, const char *name) {
    const Attribute *found = attribute(node, name, ATTRIBUTE_TENSOR);
    return reals_in(node, found ? found->tensor : NULL);
}

static Reals listed_reals(Node *node, const char *name) {
    Reals floats = reals_in(node, listed(node, name, TYPE_FLOAT));
    Reals wider = tensor_reals(node, arena_format("%s_as_tensor", name));
    if (floats.count && wider.count)
        refuse("it has both %s and %s_as_tensor", name, name);
    return floats.count ? floats : wider;
}

/* The lists of a family, whose first one sets the length. */
typedef struct Lists {
    Node *node;
    const char *first;
    int count;
    const int64_t *trees, *numbers; /* that name each entry, where the file has them */
} Lists;

static void check_length(const Lists *lists, const char *name, int count) {
    if (count == lists->count)
        return;
    const char *message = arena_format("%s has %d values, but %s has %d", name, count, lists->first, lists->count);
    int place = MIN(count, lists->count - 1);
    if (lists->numbers && place >= 0)
        refuse_tree_node(&(TreeNode){lists->trees[place], lists->numbers[place]}, "%s", message);
    refuse("%s", message);
}

/* An optional list that is absent is all zeros. */
static const int64_t *integers_of(Lists *lists, const char *name, bool is_optional) {
    const Attribute *found = attribute(lists->node, name, ATTRIBUTE_INTEGERS);
    int count = found ? found->count : 0;
    if (!lists->first)
        *lists = (Lists){lists->node, name, count};
    if (count || !is_optional)
        check_length(lists, name, count);
    return count ? found->integers : NEW_ARRAY(int64_t, lists->count);
}

static const double *checked_reals(const Lists *lists, const char *name, Reals reals) {
    check_length(lists, name, reals.count);
    return reals.items;
}

static void add_vote(TreeNode *leaf, int64_t target, double weight, int targets) {
    if (target < 0 || target >= targets)
        refuse_tree_node(leaf, "it votes for target %" PRId64 ", but there are %d", target, targets);
    leaf->votes = arena_copy(&(Vote){(int)target, weight, leaf->votes}, sizeof(Vote));
}

static int compare_names(const void *first, const void *second) {
    const TreeNode *a = *(TreeNode *const *)first, *b = *(TreeNode *const *)second;
    return a->tree != b->tree ? (a->tree > b->tree) - (a->tree < b->tree)
                              : (a->number > b->number) - (a->number < b->number);
}

static TreeNode **sorted_by_name(TreeNodes nodes) {
    TreeNode **sorted = NEW_ARRAY(TreeNode *, nodes.count);
    bool is_sorted = true;
    for (int i = 0; i < nodes.count; i++) {
        sorted[i] = &nodes.items[i];
        is_sorted = is_sorted && (i == 0 || compare_names(&sorted[i - 1], &sorted[i]) < 0);
    }
    if (!is_sorted)
        qsort(sorted, (size_t)nodes.count, sizeof(TreeNode *), compare_names);
    for (int i = 1; i < nodes.count && !is_sorted; i++)
        if (compare_names(&sorted[i - 1], &sorted[i]) == 0)
            refuse_tree_node(sorted[i], "it is listed twice");
    return sorted;
}

/* NULL if there is none. Most trees count their nodes from 0, so `start`, where the last one's tree began, leads to it.
 */
static TreeNode *node_named(TreeNode **sorted, int count, const TreeNode *name, uint64_t *start) {
    uint64_t guess = *start + (uint64_t)name->number;
    TreeNode **found = guess < (uint64_t)count && compare_names(&sorted[guess], &name) == 0
                           ? &sorted[guess]
                           : bsearch(&name, sorted, (size_t)count, sizeof(TreeNode *), compare_names);
    *start = found ? (uint64_t)(found - sorted) - (uint64_t)name->number : 0;
    return found ? *found : NULL;
}

/* Before TreeEnsemble, nodes are named by tree and number. A tree starts at the first of its nodes in the list. */
static TreeNodes read_named_nodes(Node *node, const char *votes, int targets) {
    Lists lists = {node};
    const int64_t *trees = integers_of(&lists, "nodes_treeids", false);
    lists.numbers = integers_of(&lists, "nodes_nodeids", false);
    lists.trees = trees;
    const int64_t *features = integers_of(&lists, "nodes_featureids", false), *children[2];
    children[0] = integers_of(&lists, "nodes_falsenodeids", false);
    children[1] = integers_of(&lists, "nodes_truenodeids", false);
    const int64_t *missing = integers_of(&lists, "nodes_missing_value_tracks_true", true);
    const double *values = checked_reals(&lists, "nodes_values", listed_reals(node, "nodes_values"));
    const Attribute *modes = required_attribute(node, "nodes_modes", ATTRIBUTE_TEXTS);
    check_length(&lists, "nodes_modes", modes->count);

    const char *const *names = CHOICES("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ",
                                       "BRANCH_MEMBER", "LEAF");
    TreeNodes nodes = {NEW_ARRAY(TreeNode, lists.count), lists.count};
    g_autoptr(GHashTable) started = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (int i = 0; i < nodes.count; i++) {
        TreeNode *own = &nodes.items[i];
        *own = (TreeNode){trees[i], lists.numbers[i], features[i], &values[i], 1, MODE_LEQ, missing[i] != 0};
        while (names[own->mode] && !g_str_equal(names[own->mode], modes->texts[i]))
            own->mode++;
        if (!names[own->mode])
            refuse_tree_node(own, "there is no mode \"%s\"", modes->texts[i]);
        if (g_hash_table_add(started, &own->tree))
            PUSH(nodes.roots, i);
    }
    TreeNode **sorted = sorted_by_name(nodes);
    uint64_t start = 0;
    for (int i = 0; i < 2 * nodes.count; i++) {
        TreeNode *own = &nodes.items[i / 2];
        TreeNode *child = own->mode == MODE_LEAF
                              ? own
                              : node_named(sorted, nodes.count, &(TreeNode){own->tree, children[i % 2][i / 2]}, &start);
        if (!child)
            refuse_tree_node(own, "its child %" PRId64 " is missing", children[i % 2][i / 2]);
        own->children[i % 2] = (int)(child - nodes.items);
    }

    release_lists(node, "nodes_");
    lists = (Lists){node};
    trees = integers_of(&lists, arena_format("%s_treeids", votes), false);
    const int64_t *leaves = integers_of(&lists, arena_format("%s_nodeids", votes), false);
    lists.numbers = leaves;
    lists.trees = trees;
    const int64_t *chosen = integers_of(&lists, arena_format("%s_ids", votes), false);
    const char *weights_name = arena_format("%s_weights", votes);
    const double *weights = checked_reals(&lists, weights_name, listed_reals(node, weights_name));
    for (int i = 0; i < lists.count; i++) {
        TreeNode wanted = {trees[i], leaves[i]}, *leaf = node_named(sorted, nodes.count, &wanted, &start);
        if (!leaf)
            refuse_tree_node(&wanted, "it has a weight, but is missing");
        /* Older converters also gave weights to branches, where they mean nothing. */
        add_vote(leaf, chosen[i], weights[i], targets);
    }
    release_lists(node, arena_format("%s_", votes));
    arena_release(sorted);
    return nodes;
}

/* In TreeEnsemble, branches and leaves have a list each. Here the leaves follow the branches. */
static TreeNodes read_listed_nodes(Node *node, int targets) {
    Lists lists = {node}, leaves = {node};
    const int64_t *features = integers_of(&lists, "nodes_featureids", false), *children[2], *are_leaves[2];
    for (int side = 0; side < 2; side++) {
        children[side] = integers_of(&lists, side ? "nodes_truenodeids" : "nodes_falsenodeids", false);
        are_leaves[side] = integers_of(&lists, side ? "nodes_trueleafs" : "nodes_falseleafs", false);
    }
    const int64_t *missing = integers_of(&lists, "nodes_missing_value_tracks_true", true);
    const double *splits = checked_reals(&lists, "nodes_splits", tensor_reals(node, "nodes_splits"));
    const double *modes = checked_reals(&lists, "nodes_modes", tensor_reals(node, "nodes_modes"));
    const int64_t *chosen = integers_of(&leaves, "leaf_targetids", false);
    const double *weights = checked_reals(&leaves, "leaf_weights", tensor_reals(node, "leaf_weights"));
    Reals members = tensor_reals(node, "membership_values");
    TreeNodes nodes = {NEW_ARRAY(TreeNode, lists.count + leaves.count), lists.count + leaves.count};

    const Attribute *roots = required_attribute(node, "tree_roots", ATTRIBUTE_INTEGERS);
    for (int i = 0; i < roots->count; i++) {
        if (roots->integers[i] < 0 || roots->integers[i] >= lists.count)
            refuse_tree_node(&(TreeNode){i, roots->integers[i]}, "the root is missing");
        PUSH(nodes.roots, roots->integers[i]);
        nodes.items[roots->integers[i]].tree = i + 1;
    }
    /* For messages, a node counts as part of the tree whose root it follows. */
    for (int i = 0, tree = 0; i < lists.count; i++) {
        TreeNode *own = &nodes.items[i];
        tree = own->tree ? (int)own->tree - 1 : tree;
        *own = (TreeNode){tree, i, features[i], &splits[i], 1, MODE_LEQ, missing[i] != 0};
        if (!(modes[i] >= MODE_LEQ && modes[i] <= MODE_MEMBER))
            refuse_tree_node(own, "there is no mode %g", modes[i]);
        own->mode = (Mode)modes[i];
        if (own->mode == MODE_MEMBER) {
            if (!members.count)
                refuse_tree_node(own, "membership_values has no set for it");
            own->values = members.items;
            for (own->value_count = 0; own->value_count < members.count && !isnan(own->values[own->value_count]);)
                own->value_count++;
            int used = MIN(own->value_count + 1, members.count);
            members = (Reals){members.items + used, members.count - used};
        }
        for (int side = 0; side < 2; side++) {
            int64_t child = children[side][i];
            if (child < 0 || child >= (are_leaves[side][i] ? leaves.count : lists.count))
                refuse_tree_node(own, "its %s %" PRId64 " is missing", are_leaves[side][i] ? "leaf" : "child", child);
            own->children[side] = (int)child + (are_leaves[side][i] ? lists.count : 0);
            nodes.items[own->children[side]].tree = are_leaves[side][i] ? tree : nodes.items[own->children[side]].tree;
        }
    }
    for (int i = 0; i < leaves.count; i++) {
        TreeNode *leaf = &nodes.items[lists.count + i];
        *leaf = (TreeNode){leaf->tree, i, .mode = MODE_LEAF};
        add_vote(leaf, chosen[i], weights[i], targets);
    }
    return nodes;
}

static Tensor *aggregated(Node *node, TreeNodes nodes, int targets, Aggregate aggregate, bool counts_votes) {
    ignore_attribute(node, "nodes_hitrates");
    ignore_attribute(node, "nodes_hitrates_as_tensor");
    Forest *forest = NEW(Forest);
    *forest = (Forest){feature_rows(node, node->type == TYPE_DOUBLE ? TYPE_DOUBLE : TYPE_FLOAT), .targets = targets,
                       .combine = aggregate == AGGREGATE_MIN   ? OP_MINIMUM
                                  : aggregate == AGGREGATE_MAX ? OP_MAXIMUM
                                                               : OP_ADD,
                       .keeps_order = counts_votes};
    arena_collect();
    plant_forest(node, nodes, forest);
    arena_release(nodes.items);
    arena_collect();
    Tensor *scores = graph_forest(node->graph, forest);
    Expression *score = own_element(scores);
    if (aggregate == AGGREGATE_AVERAGE)
        score = divide(score, like(score, nodes.roots.count));
    return step_map(node, scores->shape,
                    forest->combine == OP_ADD ? score : choose(is_nan(score), like(score, 0), score));
}

static Tensor *with_base(Node *node, Tensor *scores, Reals base) {
    if (!base.count)
        return scores;
    if (base.count != scores->shape.at[1]->maximum)
        refuse("base_values has %d values, but needs %" PRId64, base.count, scores->shape.at[1]->maximum);
    return APPLY(node, "Add", scores,
                 in_type(node, scores->type, table_of(node->graph, TYPE_DOUBLE, base.count, base.items)));
}

static int target_count(Node *node) { return (int)checked_size("n_targets", required_integer(node, "n_targets"), 1); }

static void build_ensemble(Node *node) {
    int64_t aggregate = integer_attribute(node, "aggregate_function", AGGREGATE_SUM);
    int64_t transform = integer_attribute(node, "post_transform", TRANSFORM_NONE);
    if (aggregate < 0 || aggregate > AGGREGATE_MAX || transform < 0 || transform > TRANSFORM_PROBIT)
        refuse("aggregate_function must be 0 to 3, and post_transform 0 to 4");
    int targets = target_count(node);
    Tensor *scores = aggregated(node, read_listed_nodes(node, targets), targets, (Aggregate)aggregate, false);
    set_output(node, 0, in_type(node, node->type, post_transformed(node, scores, (PostTransform)transform)));
}

static void build_regressor(Node *node) {
    int targets = target_count(node);
    const Aggregate choices[] = {AGGREGATE_SUM, AGGREGATE_AVERAGE, AGGREGATE_MIN, AGGREGATE_MAX};
    Aggregate aggregate =
        choices[choice_attribute(node, "aggregate_function", CHOICES("SUM", "AVERAGE", "MIN", "MAX"))];
    Tensor *scores = aggregated(node, read_named_nodes(node, "target", targets), targets, aggregate, false);
    scores = with_base(node, scores, listed_reals(node, "base_values"));
    set_output(node, 0, in_type(node, TYPE_FLOAT, post_transformed(node, scores, post_transform_of(node))));
}

/* With two classes and weights for one, converters mean the second class's score, whichever they name. It is a
   probability if nothing transforms it and no weight is negative, and otherwise a margin. */
static void build_classifier(Node *node) {
    Tensor *labels = class_labels(node, "classlabels_int64s");
    int classes = (int)tensor_count(labels), voted = 0;
    TreeNodes nodes = read_named_nodes(node, "class", classes);
    PostTransform transform = post_transform_of(node);
    bool are_votes = transform == TRANSFORM_NONE;
    for (int i = 0; i < nodes.count; i++)
        for (const Vote *vote = nodes.items[i].votes; vote; vote = vote->next) {
            voted |= 1 << MIN(vote->target, 1);
            are_votes = are_votes && vote->weight >= 0;
        }
    bool has_one_score = classes == 2 && voted != 3;
    for (int i = 0; i < nodes.count && has_one_score; i++)
        for (Vote *vote = nodes.items[i].votes; vote; vote = vote->next)
            vote->target = 0;
    Reals base = listed_reals(node, "base_values");
    if (has_one_score && base.count == 2)
        base = (Reals){base.items + (voted == 2), 1};
    Tensor *scores =
        with_base(node, aggregated(node, nodes, has_one_score ? 1 : classes, AGGREGATE_SUM, are_votes), base);
    if (has_one_score)
        scores = both_classes(node, scores, are_votes || transform == TRANSFORM_PROBIT);
    set_output(node, 0, best_labels(node, scores, labels));
    set_output(node, 1, in_type(node, TYPE_FLOAT, post_transformed(node, scores, transform)));
}

const Operator tree_operators[] = {
    {"TreeEnsemble", 5, "T", REALS & ~(1 << TYPE_BFLOAT16), build_ensemble, CLASSICAL},
    {"TreeEnsembleClassifier", 1, "T", FEATURES, build_classifier, .outputs = 2, CLASSICAL},
    {"TreeEnsembleRegressor", 1, "T", FEATURES, build_regressor, CLASSICAL},
    {0},
};
