/* Pruning and dead units leave integer weights that are zero for a whole input channel. Such a channel need not be
   computed: not by the depthwise layers and maps on the way, and not by the product that it starts in. */
#include "base/tally.h"
#include "ir/evaluate.h"
#include "ir/keys.h"
#include "ir/walk.h"
#include "ir/work.h"
#include "passes/passes.h"

enum { LONGEST_CHAIN = 8 };

typedef struct Selection {
    Graph *graph;
    Tensor *channels;   /* those that stay */
    Expression *before; /* the axis that counts all of them */
    Expression *after;
    int depth;
    bool has_failed;
    TensorList *copies; /* each has the number of the tensor that it stands for */
} Selection;

static Tensor *selected(Selection selection, Tensor *tensor, int along);

static Expression *select_in(Expression *value, void *context) {
    Selection *selection = context;
    if (!(value->axes & selection->before->axes))
        return value;
    if (value == selection->before)
        return cast(TYPE_INDEX, load(selection->channels, TUPLE(selection->after)));
    if (value->operation != OP_LOAD || value->tensor->is_constant)
        return NULL;
    Tuple index = load_index(value);
    int place = pointer_position(index.at, index.rank, selection->before);
    for (int i = 0; i < index.rank; i++)
        place = i != place && index.at[i]->axes & selection->before->axes ? -1 : place;
    Tensor *source = place < 0 ? NULL : selected(*selection, value->tensor, place);
    selection->has_failed |= !source;
    return source ? cast(value->type, load(source, tuple_with(index, place, selection->after))) : value;
}

/* The tensor with only those channels, or NULL if it is needed whole. */
static Tensor *selected(Selection selection, Tensor *tensor, int along) {
    if (tensor->users.count != 1 || tensor->is_kept || tensor->guard || tensor->region != selection.graph->current ||
        tensor->shape.at[along] != selection.before->operands[0] || ++selection.depth > LONGEST_CHAIN)
        return NULL;
    if (tensor->kind == TENSOR_PAD) {
        Tensor *piece = selected(selection, tensor->operands.items[0], along);
        Tensor *pad =
            piece ? graph_pad(selection.graph, piece, tensor->target, margins_after(tensor), tensor->body) : NULL;
        if (pad && pad != piece)
            pad->users = tensor->users;
        return pad;
    }
    if (tensor->kind != TENSOR_COMPUTE)
        return NULL;
    Tensor fields = *tensor;
    fields.shape.at[along] = selection.channels->shape.at[0];
    fields.hash = hash_mix(fields.hash, selection.channels->hash);
    selection.before = axes_of(tensor->shape).at[along];
    selection.after = axes_of(fields.shape).at[along];
    Formulas formulas = tensor_formulas(&fields);
    for (int i = 0; i < formulas.count; i++)
        *formulas.at[i] = expression_rewrite(*formulas.at[i], select_in, &selection);
    if (selection.has_failed)
        return NULL;
    Tensor *copy = tensor_new(selection.graph, fields);
    PUSH(*selection.copies, copy);
    return copy;
}

/* The channels along a reduction axis that some weight is not zero for, filled up to whole vectors. */
static Integers used_channels(Graph *graph, const Target *target, const Tensor *product, Expression *weight,
                              Expression *channel) {
    Tuple others = axes_among(product, weight->axes & ~channel->axes), extents = extents_of(others);
    Tuple shape = TUPLE(channel->operands[0]), to = tuple_join(reduction_axes_of(extents), axes_of(shape));
    tuple_push(&others, channel);
    const int32_t *bits = tensor_data(graph_reduce(graph, TYPE_INT32, shape, OP_OR, extents,
                                                   expression_replace_all(weight, to.rank, others.at, to.at)));
    const Dots *dots = target->variants[0]->dots;
    int count = 0, unit = MAX(panel_columns(target), dots ? dots->width : 1);
    for (int i = 0; i < shape.at[0]->maximum; i++)
        count += bits[i] != 0;
    Integers used = {0};
    for (int i = 0, spare = count ? -count & (unit - 1) : unit; i < shape.at[0]->maximum; i++)
        if (bits[i] || spare-- > 0)
            PUSH(used, i);
    return used;
}

static void prune(Graph *graph, const Target *target, Tensor *product, TensorList all) {
    Expression *weight = product->term->operands[1], *channel = reduction_axes_of(product->reduction).at[0];
    if (!is_foldable(weight) || !(weight->axes & channel->axes) || !tuple_is_constant(product->reduction) ||
        product->shape.rank + product->reduction.rank >= MAXIMUM_RANK || channel->maximum < panel_columns(target))
        return;
    for (int i = 0; i < product->shape.rank; i++)
        if (uses_axis(weight, i) && !is_constant(product->shape.at[i]))
            return;
    Integers used = used_channels(graph, target, product, weight, channel);
    if (used.count > channel->maximum)
        return;
    TensorList copies = {0};
    Selection selection = {graph, integer_table(graph, TYPE_INT32, used), channel,
                           axis(FIRST_REDUCTION_AXIS, integer(used.count)), .copies = &copies};
    Expression *term = expression_rewrite(product->term, select_in, &selection);
    if (selection.has_failed)
        return;
    tally("rewrite: prune channels");
    product->term = term;
    product->reduction.at[0] = integer(used.count);
    FOR_EACH (Tensor, copy, copies)
        all.items[copy->number] = copy;
}

void prune_channels(Graph *graph, const Target *target) {
    /* From the end, since a product that has lost columns may need fewer channels itself. */
    TensorList all = graph_tidy(graph);
    for (int i = all.count; i-- > 0;) {
        Tensor *tensor = all.items[i];
        if (!is_contraction_of(tensor, TYPE_INT32))
            continue;
        graph_work_on(graph, tensor);
        prune(graph, target, tensor, all);
    }
    graph_work_on(graph, NULL);
}
