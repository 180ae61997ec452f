#include "ops/tree_nodes.h"

#include "ops/shapes.h"

#include <inttypes.h>

/* Converters write a set of categories as a chain of equalities. Joining a longer one could take quadratic time. */
enum { LONGEST_CHAIN = 1024, UNSEEN = 0, OPEN, DONE };
enum { MOST_LEAF_VALUES = 1 << 28 };

void refuse_tree_node(const TreeNode *own, const char *format, ...) {
    GString *message = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_vprintf(message, format, arguments);
    va_end(arguments);
    refuse("tree %" PRId64 ", node %" PRId64 ": %s", own->tree, own->number, arena_take(message));
}

static bool tests_members(const TreeNode *own) { return own->mode == MODE_EQ || own->mode == MODE_MEMBER; }

/* The greatest key of a value that is at most the threshold, or with `is_strict` below it. */
static int64_t bound_at(Type type, double threshold, bool is_strict) {
    double nearest = scalar_convert(type, TYPE_DOUBLE, (Scalar){.real = threshold}).real;
    return key_of(type, nearest) - (nearest > threshold || (nearest == threshold && is_strict));
}

/* Its children are still places in the list. */
static Branch branch_of(Type type, const TreeNodes *nodes, const TreeNode *own) {
    bool true_is_right = own->mode == MODE_GTE || own->mode == MODE_GT || tests_members(own);
    bool missing_is_true = own->missing_is_true || own->mode == MODE_NEQ;
    Branch branch = {(int)own->feature, missing_is_true == true_is_right, key_of(type, INFINITY),
                     .children = {own->children[!true_is_right], own->children[true_is_right]}};
    if (own->mode < MODE_EQ) {
        double threshold = own->values[0];
        /* No comparison with NaN holds. */
        branch.bound = isnan(threshold) ? (true_is_right ? branch.bound : -branch.bound - 1)
                                        : bound_at(type, threshold, own->mode == MODE_LT || own->mode == MODE_GTE);
        return branch;
    }
    for (int length = 1;; length++) {
        for (int i = 0; i < own->value_count; i++)
            if (scalar_convert(type, TYPE_DOUBLE, (Scalar){.real = own->values[i]}).real == own->values[i])
                PUSH(branch.members, key_of(type, own->values[i]));
        const TreeNode *next = &nodes->items[own->children[0]];
        if (length == LONGEST_CHAIN || !tests_members(own) || !tests_members(next) || next->feature != own->feature ||
            next->children[1] != own->children[1])
            break;
        own = next;
        branch.children[0] = own->children[0];
        branch.missing_goes_right |= own->missing_is_true;
    }
    sort_distinct(&branch.members);
    return branch;
}

typedef struct Planter {
    Node *node;
    TreeNodes nodes;
    Forest *forest;
    char *states;
    int *numbers;     /* of each listed node, as a child */
    int *places;      /* in the list, of each branch */
    LIST(int) leaves; /* the same of each leaf */
} Planter;

static void check_feature(const Planter *planter, const TreeNode *own) {
    int64_t most = MIN(planter->forest->rows->shape.at[1]->maximum, MAXIMUM_EXTENT / 2);
    if (own->feature < 0 || own->feature >= most)
        refuse_tree_node(own, "feature %" PRId64 " is out of range for an input of shape %s", own->feature,
                         tuple_text(planter->forest->rows->shape));
}

typedef struct Visit {
    int place;
    Branch branch;
} Visit;

/* Depth first, with a stack of its own since trees may be very deep. A finished branch goes before all others, so
   parents come before their children. */
static void visit_tree(Planter *planter, int root) {
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(Visit));
    g_array_append_vals(stack, &(Visit){root}, 1);
    while (stack->len) {
        Visit *top = &g_array_index(stack, Visit, stack->len - 1);
        int place = top->place;
        const TreeNode *own = &planter->nodes.items[place];
        if (planter->states[place] == UNSEEN && own->mode != MODE_LEAF) {
            planter->states[place] = OPEN;
            check_feature(planter, own);
            Branch branch = top->branch = branch_of(planter->forest->rows->type, &planter->nodes, own);
            for (int side = 0; side < 2; side++) {
                if (planter->states[branch.children[side]] == OPEN)
                    refuse_tree_node(own, "it leads back to node %" PRId64 ", which makes a cycle",
                                     planter->nodes.items[branch.children[side]].number);
                g_array_append_vals(stack, &(Visit){branch.children[side]}, 1);
            }
            continue;
        }
        if (planter->states[place] == UNSEEN)
            PUSH(planter->leaves, place);
        if (planter->states[place] == OPEN) {
            *--planter->forest->branches.items = top->branch;
            *--planter->places = place;
            planter->forest->branches.count++;
        }
        planter->states[place] = DONE;
        g_array_set_size(stack, stack->len - 1);
    }
}

/* The one target that the leaves under a node vote for. */
enum { NO_TARGET = -1, SEVERAL_TARGETS = -2 };
static int joint_target(int first, int second) {
    return first == NO_TARGET || first == second ? second : second == NO_TARGET ? first : SEVERAL_TARGETS;
}

static void choose_width(const Planter *planter) {
    Forest *forest = planter->forest;
    int *targets = NEW_ARRAY(int, planter->nodes.count);
    for (int i = 0; i < planter->leaves.count; i++) {
        int *target = &targets[planter->leaves.items[i]];
        *target = NO_TARGET;
        for (const Vote *vote = planter->nodes.items[planter->leaves.items[i]].votes; vote; vote = vote->next)
            *target = joint_target(*target, vote->target);
    }
    for (int i = forest->branches.count; i-- > 0;) {
        const int *pair = forest->branches.items[i].children;
        targets[planter->places[i]] = joint_target(targets[pair[0]], targets[pair[1]]);
    }
    forest->width = 1;
    for (int i = 0; i < planter->nodes.roots.count; i++)
        forest->width = targets[planter->nodes.roots.items[i]] == SEVERAL_TARGETS ? forest->targets : forest->width;
    for (int i = 0; i < planter->nodes.roots.count; i++)
        PUSH(forest->first_targets, forest->width > 1 ? 0 : MAX(targets[planter->nodes.roots.items[i]], 0));
}

/* Most leaves of a classifier's trees are pure, so equal rows of values are kept once. */
static void add_leaves(Planter *planter, Type type) {
    Forest *forest = planter->forest;
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GByteArray) values = g_byte_array_new();
    size_t size = (size_t)forest->width * (size_t)type_info[type].size;
    spend_on_folding((double)size * planter->leaves.count);
    void *row = arena_allocate(size, 1);
    for (int i = 0, count = 0; i < planter->leaves.count; i++) {
        const TreeNode *own = &planter->nodes.items[planter->leaves.items[i]];
        for (int j = 0; j < forest->width; j++)
            scalar_write(type, row, j, (Scalar){.real = forest->combine == OP_ADD ? 0 : NAN});
        for (const Vote *vote = own->votes; vote; vote = vote->next) {
            int place = forest->width > 1 ? vote->target : 0;
            Scalar pair[] = {scalar_read(type, row, place), {.real = vote->weight}};
            bool is_first = forest->combine != OP_ADD && isnan(pair[0].real);
            scalar_write(type, row, place, is_first ? pair[1] : operation_apply(forest->combine, type, type, pair));
        }
        g_autoptr(GBytes) bytes = forest->width > 1 ? g_bytes_new(row, size) : NULL;
        int number = bytes ? GPOINTER_TO_INT(g_hash_table_lookup(known, bytes)) : 0;
        if (!number) {
            if ((int64_t)count * forest->width > MOST_LEAF_VALUES)
                refuse_tree_node(own, "the leaves hold more than the limit of 2^28 values");
            number = ~count++;
            g_byte_array_append(values, row, (guint)size);
            if (bytes)
                g_hash_table_insert(known, g_steal_pointer(&bytes), GINT_TO_POINTER(number));
        }
        planter->numbers[planter->leaves.items[i]] = number;
    }
    forest->values = table_of(planter->node->graph, type, values->len / (guint)type_info[type].size,
                              arena_copy(values->data, values->len));
}

void plant_forest(Node *node, TreeNodes nodes, Forest *forest) {
    Planter planter = {node, nodes, forest, NEW_ARRAY(char, nodes.count), NEW_ARRAY(int, nodes.count)};
    if (!nodes.roots.count)
        refuse("it has no trees");
    int most = 0;
    for (int i = 0; i < nodes.count; i++)
        most += nodes.items[i].mode != MODE_LEAF;
    forest->branches.items = NEW_ARRAY(Branch, most + 1) + most;
    planter.places = NEW_ARRAY(int, most + 1) + most;
    for (int i = nodes.roots.count; i-- > 0;)
        visit_tree(&planter, (int)nodes.roots.items[i]);
    choose_width(&planter);
    add_leaves(&planter, forest->rows->type);
    for (int i = 0; i < forest->branches.count; i++)
        planter.numbers[planter.places[i]] = i;
    int features = 1;
    for (int i = 0; i < forest->branches.count; i++) {
        const TreeNode *own = &nodes.items[planter.places[i]];
        Branch *branch = &forest->branches.items[i];
        for (int side = 0; side < 2; side++)
            branch->children[side] = planter.numbers[branch->children[side]];
        features = MAX(features, branch->feature + 1);
        for (int j = 0; j < own->value_count; j++)
            announce_constant(node, input(node, 0), branch->feature, own->values[j]);
    }
    for (int i = 0; i < nodes.roots.count; i++)
        PUSH(forest->roots, planter.numbers[nodes.roots.items[i]]);
    require_at_most(node, integer(features), forest->rows->shape.at[1], "the input has too few features");
}
