#include "schedule/threads.h"

#include "base/tally.h"
#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/tensor.h"
#include "ir/walk.h"
#include "ir/work.h"

/* Sleeping threads take tens of microseconds to wake, and a barrier takes a fraction of one. */
enum { CYCLES_PER_TEAM = 600000, CYCLES_PER_PART = 500 };
/* Columns are cut at whole panels, and where that is fair at whole tiles. */
enum { PANEL_COLUMNS = 16, TILE_COLUMNS = 64 };
static const double terms_per_cycle = 28, elements_per_cycle = 3, most_unfairness = 1.13,
                    most_inherited_unfairness = 1.25;

double typical_cycles(const Tensor *tensor) {
    double elements = typical_count(tensor->shape);
    if (tensor->kind != TENSOR_COMPUTE || tensor->is_constant)
        return 0;
    if (has_blocks(tensor))
        return elements / elements_per_cycle * (tensor->shortcut ? 2 : 1);
    double terms = tensor->term ? typical_steps(tensor) / (is_contraction(tensor) ? terms_per_cycle : 8) : 0;
    return MAX(terms, term_weight_bytes(tensor) / NEAR_BANDWIDTH) +
           elements * (1 / elements_per_cycle + expression_cost(tensor->body) / 32.0);
}

bool suits_a_team(Tensor *tensor) {
    if (tensor->is_constant || tensor->kind == TENSOR_PARAMETER)
        return tensor->type != TYPE_INDEX || tensor->is_constant;
    return tensor->kind >= TENSOR_COMPUTE && tensor->kind <= TENSOR_PAD && !tensor->guard && !tensor->uses_blas &&
           (tensor->type != TYPE_INDEX || tensor->shape.rank) && !has_found_owner(tensor);
}

bool is_worth_a_team(double cycles) { return cycles >= CYCLES_PER_TEAM; }

int thread_count(const Program *program, double cycles) {
    return (int)CLAMP(cycles / CYCLES_PER_PART, 1, MAX(program->graph->options->threads, 1));
}

Expression *shared_loop(Block **block, int parts) {
    Statement *loop = block_add(*block, STATEMENT_FOR, new_counter(integer(parts)));
    loop->is_shared = true;
    *block = &loop->body;
    return loop->subject;
}

typedef struct Cut {
    int axis, parts;
    int64_t unit;      /* parts are multiples of this */
    double unfairness; /* the largest part over an even share */
} Cut;

static Cut cut_along(const Tensor *tensor, int along, int64_t unit, int threads) {
    int64_t extent = MAX(typical_value(tensor->shape.at[along]), 1), units = (extent + unit - 1) / unit;
    int64_t each = (units + threads - 1) / threads;
    /* An open batch often holds one item, so any fair cut elsewhere is better. */
    double risk = along == 0 && !is_constant(tensor->shape.at[0]) ? most_inherited_unfairness + 0.01 : 1;
    return (Cut){along, (int)((units + each - 1) / each), unit,
                 risk * (double)MIN(each * unit, extent) * threads / (double)extent};
}

/* Tries these axes from the outermost on, until one is fair enough. */
static Cut fairer_cut(Cut best, const Tensor *tensor, uint32_t axes, int64_t column_unit, int threads) {
    for (int i = 0; i < tensor->shape.rank && best.unfairness > most_unfairness; i++) {
        int along = tensor->order[i];
        int64_t unit = along == innermost_axis(tensor) ? column_unit : block_span(blocks_along(tensor, along));
        Cut cut = cut_along(tensor, along, unit, threads);
        if (axes >> along & 1 && cut.unfairness < best.unfairness - 0.01)
            best = cut;
    }
    return best;
}

/* The axis that runs along the one at which the threads shared the main input, or -1. */
static int inherited_axis(const Tensor *tensor) {
    if (tensor->kind == TENSOR_PAD)
        return tensor->operands.items[0]->cut_axis - 1;
    Expression *access = main_load(tensor->shortcut ? tensor->shortcut : tensor->term ? tensor->term : tensor->body);
    uint32_t axes = access && access->tensor->cut_axis ? access->operands[access->tensor->cut_axis - 1]->axes : 0;
    return axes & ((1u << MAXIMUM_RANK) - 1) ? __builtin_ctz(axes) : -1;
}

/* What another core wrote is slow to read, so each thread keeps to the elements that it computed in the layer before.
   Failing that it takes rows. Weights that are larger than the data are better cut instead, so that each is read once.
 */
static Cut choose_cut(const Tensor *tensor, int threads) {
    double weights = term_weight_bytes(tensor);
    Expression *data = weights > 0 && tensor->term && is_contraction(tensor) ? main_load(tensor->term) : NULL;
    bool cuts_weights = data && weights > 4 * (double)typical_bytes(data->tensor);
    uint32_t of_weights = data ? tensor->term->operands[is_foldable(tensor->term->operands[1])]->axes : 0;
    int inherited = cuts_weights ? -1 : inherited_axis(tensor), along = innermost_axis(tensor);
    uint32_t same = inherited < 0 ? 0 : 1u << inherited, columns = along < 0 ? 0 : 1u << along;
    uint32_t preferred = cuts_weights ? of_weights : ~(of_weights | columns);
    Cut best = {.parts = 1, .unfairness = threads};
    best = fairer_cut(best, tensor, same, TILE_COLUMNS, threads);
    best = fairer_cut(best, tensor, same, PANEL_COLUMNS, threads);
    if (best.parts > 1 && best.unfairness <= most_inherited_unfairness)
        return best;
    best = fairer_cut(best, tensor, preferred, TILE_COLUMNS, threads);
    best = fairer_cut(best, tensor, preferred, PANEL_COLUMNS, threads);
    return fairer_cut(best, tensor, UINT32_MAX, PANEL_COLUMNS, threads);
}

bool schedule_in_parts(Block *block, StorageMap *map, const Variant *variant, Tensor *tensor) {
    const Tensor *work = tensor->kind == TENSOR_PAD && !tensor->is_constant ? tensor->operands.items[0] : tensor;
    int threads = thread_count(map->program, typical_cycles(work));
    Cut cut = threads > 1 ? choose_cut(tensor, threads) : (Cut){0};
    if (cut.parts < 2 || is_computed_in_place(tensor))
        return false;
    tensor->cut_axis = cut.axis + 1;
    tally("schedule: parts for threads");
    Expression *extent = tensor->shape.at[cut.axis], *part = shared_loop(&block, cut.parts);
    Expression *units = ceiling_divide(ceiling_divide(extent, integer(cut.unit)), integer(cut.parts));
    units = block_let(block, units);
    Expression *each = times(units, cut.unit), *rest = subtract(extent, times(each, cut.parts - 1));
    Box box = whole_box(tensor->shape);
    box.start.at[cut.axis] = times(block_let(block, multiply(part, units)), cut.unit);
    /* A kernel that knows its count is quicker. One of a single position would lose that loop, and might then add up
       in another order. */
    if (!is_constant(each) || is_value(each, 1) || is_value(rest, 1)) {
        Expression *count = clamp(subtract(extent, box.start.at[cut.axis]), integer(0), each);
        box.count.at[cut.axis] = block_variable(block, count);
        schedule_kernel(block, map, variant, tensor, box);
        return true;
    }
    Expression *is_last = each == rest ? boolean(false) : equal(part, integer(cut.parts - 1));
    box.count.at[cut.axis] = each;
    schedule_kernel(block_when(block, opposite(is_last)), map, variant, tensor, box);
    box.count.at[cut.axis] = rest;
    if (each != rest)
        schedule_kernel(block_when(block, is_last), map, variant, tensor, box);
    return true;
}
