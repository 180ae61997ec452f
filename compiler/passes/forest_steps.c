/* A forest on a GPU, as plain tensors: a thread for each row and tree takes a fixed number of steps, and a sum follows.
 */
#include "base/tally.h"
#include "ir/walk.h"
#include "passes/forests.h"

enum { STEPS_PER_KERNEL = 16, DEEPEST = 1024 };

Tensor *forest_by_steps(Graph *graph, const Forest *forest) {
    Forest slots = forest_over_slots(graph, forest);
    int depth = greatest_depth(&slots);
    if (depth > DEEPEST)
        return NULL;
    tally("rewrite: step through a forest");
    Integers features = {0}, bounds = {0}, children = {0};
    for (int i = 0; i < slots.branches.count; i++) {
        PUSH(features, slots.branches.items[i].feature);
        PUSH(bounds, slots.branches.items[i].bound);
        for (int side = 0; side < 2; side++)
            PUSH(children, slots.branches.items[i].children[side]);
    }
    Tensor *feature_table = integer_table(graph, TYPE_INT32, features),
           *child_table = integer_table(graph, TYPE_INT32, children);
    Tensor *bound_table = integer_table(graph, slots.rows->type, bounds);
    Tuple shape = TUPLE(slots.rows->shape.at[0], integer(slots.roots.count)), at = axes_of(shape);
    Expression *zero = number(TYPE_INT32, 0),
               *place = load(integer_table(graph, TYPE_INT32, slots.roots), TUPLE(at.at[1]));
    for (int step = 1; step <= MAX(depth, 1); step++) {
        if (depth) {
            Expression *branch = cast(TYPE_INDEX, maximum(place, zero)),
                       *slot = cast(TYPE_INDEX, load(feature_table, TUPLE(branch)));
            Expression *key = load(slots.rows, TUPLE(at.at[0], slot)), *bound = load(bound_table, TUPLE(branch)),
                       *is_right = less(bound, key);
            if (slots.first_set < slots.rows->shape.at[1]->maximum)
                is_right =
                    choose(less(slot, integer(slots.first_set)), is_right, cast(TYPE_BOOL, binary(OP_AND, key, bound)));
            place = choose(less(place, zero), place,
                           load(child_table, TUPLE(add(times(branch, 2), cast(TYPE_INDEX, is_right)))));
        }
        if (step % STEPS_PER_KERNEL == 0 || step >= depth) {
            Tensor *places = graph_map(graph, TYPE_INT32, shape, place);
            places->is_kept = !places->is_constant;
            place = load(places, at);
        }
    }
    Tuple extents = TUPLE(shape.at[1]), tree = reduction_axes_of(extents),
          scores = TUPLE(shape.at[0], integer(slots.targets));
    Expression *target = axes_of(scores).at[1], *width = integer(slots.width);
    Expression *leaf = cast(TYPE_INDEX, unary(OP_NOT, expression_at(place, TUPLE(at.at[0], tree.at[0]), SCALAR_SHAPE)));
    Expression *value = load(slots.values, TUPLE(add(multiply(leaf, width), modulo(target, width))));
    Expression *none = identity_of(slots.combine, value->type);
    Expression *first = cast(TYPE_INDEX, load(integer_table(graph, TYPE_INT32, slots.first_targets), tree));
    Expression *counts =
        both(equal(first, floor_divide(target, width)), slots.combine == OP_ADD ? boolean(true) : equal(value, value));
    Tensor *totals = graph_reduce(graph, value->type, scores, slots.combine, extents, choose(counts, value, none));
    totals->keeps_order = slots.keeps_order;
    Expression *total = load(totals, axes_of(scores));
    return slots.combine == OP_ADD
               ? totals
               : graph_map(graph, total->type, scores, choose(equal(total, none), number(total->type, NAN), total));
}
