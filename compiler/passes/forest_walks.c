/* The tables of onnxcc_walk_abreast and vector_sweep_trees. */
#include "base/tally.h"
#include "ir/evaluate.h"
#include "passes/forests.h"
#include "runtime/forest.h"

static const Routine walk_abreast = ROUTINE("forest.h", onnxcc_walk_abreast);
static const Routine sweep_trees = {"runtime/forest.h", "onnxcc_walk_abreast", onnxcc_walk_abreast,
                                    "runtime/vector_forest.h", "sweep_trees"};

enum { NODE_FIELDS = 4, LIST_CUTS = 255, USUAL_STEPS = 4, MOST_STEPS = 8, FEWEST_TREES = 4 };
/* For a block of rows, and then for each row. */
static const double cycles_per_swept_branch = 9, cycles_per_swept_tree = 2, cycles_per_list = 10;

static int64_t word_of(const Forest *forest, int64_t leaf) {
    bool is_value = forest->width == 1 && forest->values->type == TYPE_FLOAT;
    return is_value ? scalar_read(TYPE_INT32, tensor_data(forest->values), leaf).integer : leaf;
}

/* Each ordered slot's bounds. */
static Integers *bounds_by_slot(const Forest *slots) {
    Integers *bounds = NEW_ARRAY(Integers, slots->rows->shape.at[1]->maximum);
    for (int i = 0; i < slots->branches.count; i++)
        if (slots->branches.items[i].feature < slots->first_set)
            PUSH(bounds[slots->branches.items[i].feature], slots->branches.items[i].bound);
    for (int i = 0; i < slots->first_set; i++)
        sort_distinct(&bounds[i]);
    return bounds;
}

/* A double's key is too wide for a node, so its rank among the slot's bounds takes its place. */
static void narrow_keys(Graph *graph, Forest *slots) {
    Integers *bounds = bounds_by_slot(slots);
    Tuple shape = slots->rows->shape, at = axes_of(shape);
    Expression *key = load(slots->rows, at), *last = integer(slots->first_set - 1);
    Expression *rank = search_lists(graph, bounds, slots->rows);
    rank = choose(less(at.at[1], integer(1)), number(TYPE_INT32, INT32_MIN), rank);
    slots->rows = graph_map(graph, TYPE_INT32, shape, choose(less(last, at.at[1]), cast(TYPE_INT32, key), rank));
    for (int i = 0; i < slots->branches.count; i++) {
        Branch *branch = &slots->branches.items[i];
        if (branch->feature < slots->first_set)
            branch->bound = count_below(bounds[branch->feature], branch->bound);
    }
}

typedef LIST(int16_t) Fields;

/* Each tree lies level by level, so that its top shares a few cache lines. Returns false if a distance is too long. */
static bool lay_out_nodes(const Forest *slots, Integers *roots, Fields *fields) {
    LIST(int) queue = {0};
    int *pairs = NEW_ARRAY(int, slots->branches.count), next = 0;
    PUSH(queue, ~0);
    for (int tree = 0; tree < slots->roots.count; tree++) {
        PUSH(*roots, (int64_t)NODE_FIELDS * queue.count);
        PUSH(queue, (int)slots->roots.items[tree]);
        for (; next < queue.count; next++) {
            int64_t own = queue.items[next];
            const Branch *branch = own < 0 ? NULL : &slots->branches.items[own];
            if (branch && !pairs[own]) {
                pairs[own] = queue.count;
                PUSH(queue, branch->children[0]);
                PUSH(queue, branch->children[1]);
            }
            int64_t distance = branch ? pairs[own] - next : 0, bound = branch ? branch->bound : word_of(slots, ~own);
            if (distance < INT16_MIN || distance > INT16_MAX)
                return false;
            const int64_t node[NODE_FIELDS] = {branch ? branch->feature : 0, distance, bound, bound >> 16};
            for (int i = 0; i < NODE_FIELDS; i++)
                PUSH(*fields, (int16_t)(uint16_t)node[i]);
        }
    }
    return true;
}

/* Returns the fewest rows for which a sweep pays, or 0 having added nothing. */
static int64_t add_sweep(Graph *graph, const Forest *slots, TensorList *tables, int64_t *list_count) {
    if (slots->first_set < slots->rows->shape.at[1]->maximum)
        return 0;
    Integers *bounds = bounds_by_slot(slots), cuts = {0}, sources = {0}, ends = {0}, lists = {0}, splits = {0},
             words = {0};
    int *first_lists = NEW_ARRAY(int, slots->first_set);
    for (int slot = 0; slot < slots->first_set; slot++) {
        first_lists[slot] = sources.count;
        for (int first = 0; first < bounds[slot].count; first += LIST_CUTS) {
            PUSH(sources, slot);
            for (int place = 1; place <= LIST_CUTS; place++) {
                int rank = first + ((2 * place + 1) << (CHAR_BIT - (int)g_bit_storage((gulong)place))) - LIST_CUTS - 2;
                PUSH(cuts, rank < bounds[slot].count ? bounds[slot].items[rank] : INT32_MAX);
            }
        }
    }
    for (int tree = 0; tree < slots->roots.count; tree++) {
        Spread spread = spread_tree(slots, slots->roots.items[tree]);
        if (!spread.leaves.count)
            return 0;
        for (int i = 0; i < spread.splits.count; i++) {
            Split split = spread.splits.items[i];
            int rank = count_below(bounds[split.branch->feature], split.branch->bound);
            PUSH(lists, first_lists[split.branch->feature] + rank / LIST_CUTS);
            PUSH(splits, split.first > INT8_MAX ? split.first - 256 : split.first);
            PUSH(splits, split.middle > INT8_MAX ? split.middle - 256 : split.middle);
            PUSH(splits, rank % LIST_CUTS + INT8_MIN);
        }
        for (int i = 0; i < spread.leaves.count; i++)
            PUSH(words, word_of(slots, spread.leaves.items[i]));
        PUSH(ends, lists.count);
        arena_collect();
    }
    double saving = walking_cycles(slots) - cycles_per_swept_tree * ends.count - cycles_per_list * sources.count;
    double fewest = MAX(ceil(cycles_per_swept_branch * lists.count / saving), 4);
    if (!lists.count || saving <= 0 || sources.count > INT16_MAX ||
        fewest > (double)MIN(slots->rows->shape.at[0]->maximum, ONNXCC_SWEPT_ROWS))
        return 0;
    const Integers all[] = {cuts, sources, ends, lists, splits, words};
    const Type types[] = {TYPE_INT32, TYPE_INT32, TYPE_INT32, TYPE_INT16, TYPE_INT8, TYPE_INT32};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        PUSH(*tables, integer_table(graph, types[i], all[i]));
    *list_count = sources.count;
    return (int64_t)fewest;
}

Tensor *forest_by_walks(Graph *graph, const Target *target, const Forest *forest) {
    if (forest->roots.count * forest->rows->shape.at[0]->maximum < FEWEST_TREES)
        return NULL;
    Forest slots = forest_over_slots(graph, forest);
    Integers roots = {0};
    Fields fields = {0};
    if (slots.rows->type == TYPE_INT64)
        narrow_keys(graph, &slots);
    if (slots.rows->shape.at[1]->maximum > UINT16_MAX || !lay_out_nodes(&slots, &roots, &fields))
        return NULL;
    TensorList tables = {0};
    PUSH(tables, integer_table(graph, TYPE_INT32, roots));
    PUSH(tables, table_of(graph, TYPE_INT16, fields.count, fields.items));
    int64_t lists = 0, fewest = target->variants[0]->lanes > 1 ? add_sweep(graph, &slots, &tables, &lists) : 0;
    tally(fewest ? "rewrite: sweep a forest" : "rewrite: walk a forest abreast");
    int depth = MAX(greatest_depth(&slots), 1);
    /* Leaves of one float lie in the nodes. */
    if (slots.width == 1 && slots.values->type == TYPE_FLOAT)
        slots.values = table_of(graph, TYPE_FLOAT, 1, tensor_data(slots.values));
    return call_forest(graph, fewest ? &sweep_trees : &walk_abreast, &slots, tables,
                       TUPLE(integer(depth <= MOST_STEPS ? depth : USUAL_STEPS), integer(lists), integer(fewest)),
                       MAX(3 * ONNXCC_WALK_ROOM, (lists + 1) * ONNXCC_SWEPT_ROWS / 4));
}
