#include "passes/stretches.h"

#include "ir/bounds.h"
#include "ir/layout.h"
#include "ir/work.h"

#include <math.h>

/* So many tensors that cannot join end the search backwards from a sink. */
enum { MOST_PASSED_OVER = 6 };
/* A cycle is what one term of a product takes in each lane. */
static const double kernel_cycles = 60, cycles_per_copy = 2, bytes_per_cycle = 2;

/* When a tensor that owns its storage is in use, by positions in the running order. */
typedef struct Span {
    int first, last;
    double bytes;
    bool is_private; /* it holds nothing else, and only its own region reads it */
} Span;

typedef struct Surveyor {
    Survey survey;
    GHashTable *copies;
    int *positions;  /* by tensor number */
    Span *spans;     /* by position */
    double *entered; /* by position: the bytes of all spans that begin before it */
    double *ended;   /* the same for those that end before it */
    int threads, lanes, alignment;
} Surveyor;

static double largest_extent(Expression *extent) { return (double)MIN(capacity_of(extent)->maximum, MAXIMUM_EXTENT); }

double room_of(const Tensor *tensor) {
    bool is_callers = !tensor->region->parent && !tensor->updates && !type_info[tensor->type].packed_bits &&
                      (tensor->kind == TENSOR_PARAMETER || INDEXED_POSITION(tensor->region->results, tensor) >= 0);
    if (is_callers || tensor->is_constant || tensor->regions[0] || tensor->kind == TENSOR_CALL)
        return 0;
    double count = 1;
    for (int i = 0; i < tensor->shape.rank; i++)
        count = MIN(count * largest_extent(tensor->shape.at[i]), 0x1p40);
    return count * type_info[tensor->type].size;
}

static double rounded(const Surveyor *surveyor, double bytes) {
    return ceil(bytes / surveyor->alignment) * surveyor->alignment;
}

static Span *span_of(const Surveyor *surveyor, const Tensor *tensor) {
    while (tensor->host)
        tensor = outer_host(tensor);
    return &surveyor->spans[surveyor->positions[tensor->number]];
}

static void find_spans(Surveyor *surveyor) {
    TensorList tensors = surveyor->survey.tensors;
    for (int i = 0; i < tensors.count; i++) {
        const Tensor *tensor = tensors.items[i];
        surveyor->spans[i] =
            (Span){i, tensor->updates ? tensors.count - 1 : i, tensor->host ? 0 : rounded(surveyor, room_of(tensor)),
                   tensor->kind == TENSOR_COMPUTE && !tensor->is_result && tensor->shape.rank &&
                       !has_several_sizes(tensor->shape)};
    }
    for (int i = 0; i < tensors.count; i++) {
        const Tensor *tensor = tensors.items[i];
        Span *span = span_of(surveyor, tensor);
        span->first = MIN(span->first, i);
        span->is_private &= !tensor->host;
        FOR_EACH (Tensor, user, tensor->users) {
            span->last = MAX(span->last, surveyor->positions[user->number]);
            span->is_private &= user->region == tensor->region;
        }
    }
    for (int i = 0; i < tensors.count; i++) {
        surveyor->entered[surveyor->spans[i].first + 1] += surveyor->spans[i].bytes;
        surveyor->ended[surveyor->spans[i].last + 1] += surveyor->spans[i].bytes;
    }
    for (int i = 0; i < tensors.count; i++) {
        surveyor->entered[i + 1] += surveyor->entered[i];
        surveyor->ended[i + 1] += surveyor->ended[i];
    }
}

static Stretch *add_stretch(Surveyor *surveyor, Stretch stretch) {
    stretch.fixed_bytes += surveyor->entered[stretch.last + 1] - surveyor->ended[stretch.first];
    Stretch *added = arena_copy(&stretch, sizeof stretch);
    PUSH(surveyor->survey.stretches, added);
    return added;
}

/* Whether the source is of no more use after the sink, and both have a buffer of their own. */
static bool may_share(const Surveyor *surveyor, const Tensor *sink, const Tensor *source) {
    return !source->is_constant && span_of(surveyor, sink)->is_private && span_of(surveyor, source)->is_private &&
           span_of(surveyor, source)->last <= surveyor->positions[sink->number];
}

static void overwrite(const Surveyor *surveyor, Stretch *stretch, const Tensor *sink, Tensor *source) {
    stretch->overwritten = source;
    stretch->fixed_bytes -= span_of(surveyor, sink)->bytes;
}

static bool reads_in_step(Tensor *map, const Tensor *source) {
    Expression *position = flatten_index(in_stored_order(map, axes_of(map->shape)), in_stored_order(map, map->shape));
    ExpressionList loads = loads_from(map, source);
    FOR_EACH (Expression, access, loads)
        if (stored_position(access) != position)
            return false;
    return source->type == map->type && tuple_product(source->shape) == tuple_product(map->shape);
}

static double copying_cycles(const Surveyor *surveyor, const Tensor *tensor) {
    return copied_by(surveyor->copies, tensor) ? typical_count(tensor->shape) * cycles_per_copy / surveyor->lanes : 0;
}

static void add_single(Surveyor *surveyor, int position) {
    Tensor *tensor = surveyor->survey.tensors.items[position];
    Stretch *stretch =
        add_stretch(surveyor, (Stretch){position, position, .fixed_cycles = copying_cycles(surveyor, tensor)});
    if (!is_map(tensor) || tensor->guard || has_blocks(tensor))
        return;
    ExpressionList loads = tensor_loads(tensor);
    FOR_EACH (Expression, access, loads)
        if (!stretch->overwritten && may_share(surveyor, tensor, access->tensor) &&
            reads_in_step(tensor, access->tensor))
            overwrite(surveyor, stretch, tensor, access->tensor);
}

/* A copy that ends a stretch is dropped, if nothing else reads what it copies. */
static Tensor *sink_at(const Survey *survey, int position, GHashTable *copies) {
    Tensor *tensor = survey->tensors.items[position], *source = copied_by(copies, tensor);
    return source && source->users.count == 1 && source == survey->tensors.items[position - 1] ? source : tensor;
}

static void add_member(const Surveyor *surveyor, Stretch *stretch, const Tensor *member, Strip strip, bool is_sink) {
    double rows = MAX(largest_extent(member->shape.at[strip.axis]), 1);
    double row = room_of(member) / stretch->items / rows, kept = (double)(strip.high - strip.low + 1 - strip.scale);
    stretch->cycles_per_step += kernel_cycles;
    /* The last tile of a step is seldom full. */
    if (is_contraction(member))
        stretch->cycles_per_step += term_weight_bytes(member) / type_info[member->type].size / 2 / surveyor->lanes;
    stretch->fixed_cycles += copying_cycles(surveyor, member);
    if (is_sink || member->host)
        return;
    stretch->fixed_bytes -= span_of(surveyor, member)->bytes;
    Tensor *user = member->users.items[0];
    if (member->users.count == 1 && copied_by(surveyor->copies, user) &&
        user != surveyor->survey.tensors.items[stretch->last]) {
        stretch->fixed_cycles -= copying_cycles(surveyor, user);
        stretch->cycles_per_step -= kernel_cycles;
        return;
    }
    stretch->fixed_bytes += rounded(surveyor, row * kept) * surveyor->threads;
    stretch->bytes_per_row += rounded(surveyor, row * (double)strip.scale) * surveyor->threads;
    stretch->cycles_per_step += MAX(row * kept, 0) / bytes_per_cycle / surveyor->lanes;
}

static void add_group(Surveyor *surveyor, Stretch stretch, const Candidate *candidate, TensorList sources) {
    const Group *group = &candidate->group;
    stretch.members = group->members.count;
    stretch.lead = group->lead;
    Stretch *added = add_stretch(surveyor, stretch);
    /* Threads take their rows side by side, so one would overwrite what another has yet to read. */
    FOR_EACH (Tensor, source, sources)
        if (!added->overwritten && surveyor->threads == 1 && !CONTAINS(group->members, source) &&
            candidate_may_overwrite(candidate, source))
            overwrite(surveyor, added, group->sink, source);
}

static void add_sources(const Surveyor *surveyor, Tensor *member, const Tensor *sink, TensorList *sources) {
    ExpressionList loads = tensor_loads(member);
    FOR_EACH (Expression, access, loads)
        if (may_share(surveyor, sink, access->tensor) &&
            span_of(surveyor, access->tensor)->bytes >= span_of(surveyor, sink)->bytes)
            PUSH_UNIQUE(*sources, access->tensor);
}

static void add_groups(Surveyor *surveyor, int last) {
    const Survey *survey = &surveyor->survey;
    Tensor *sink = sink_at(survey, last, surveyor->copies);
    Stretch stretch = {surveyor->positions[sink->number], last};
    if (stretch.first < last) {
        stretch.fixed_bytes = -span_of(surveyor, sink)->bytes;
        add_stretch(surveyor, stretch);
    }
    Candidate candidate;
    if (!candidate_begin(&candidate, sink, true))
        return;
    Strip own = candidate.strips[0];
    stretch.items = candidate.group.by_batch ? MAX(largest_extent(sink->shape.at[0]), 1) : 1;
    stretch.height = (int64_t)MAX(ceil(largest_extent(sink->shape.at[own.axis]) / (double)own.scale), 1);
    add_member(surveyor, &stretch, sink, own, true);
    TensorList sources = {0};
    const TensorList *members = &candidate.group.members;
    for (int passed_over = 0, earliest = stretch.first; passed_over < MOST_PASSED_OVER && stretch.first-- > 0;) {
        Tensor *tensor = survey->tensors.items[stretch.first];
        if (tensor->region != sink->region || tensor->regions[0])
            return;
        int known = members->count;
        if (!candidate_join(&candidate, tensor) && !CONTAINS(*members, tensor)) {
            stretch.fixed_cycles += copying_cycles(surveyor, tensor);
            passed_over++;
            continue;
        }
        for (int i = known; i < members->count; i++) {
            add_member(surveyor, &stretch, members->items[i], candidate.strips[i], false);
            add_sources(surveyor, members->items[i], sink, &sources);
            earliest = MIN(earliest, surveyor->positions[members->items[i]->number]);
        }
        if (earliest == stretch.first)
            add_group(surveyor, stretch, &candidate, sink == survey->tensors.items[last] ? sources : (TensorList){0});
    }
}

Candidate candidate_of(const Survey *survey, const Stretch *stretch, GHashTable *copies) {
    Candidate candidate;
    candidate_begin(&candidate, sink_at(survey, stretch->last, copies), true);
    for (int i = stretch->last; i-- > stretch->first;)
        candidate_join(&candidate, survey->tensors.items[i]);
    return candidate;
}

Survey survey_stretches(Graph *graph, const Target *target, GHashTable *copies) {
    TensorList all = graph_tidy(graph);
    Surveyor surveyor = {.copies = copies,
                         .positions = NEW_ARRAY(int, all.count),
                         .spans = NEW_ARRAY(Span, all.count),
                         .entered = NEW_ARRAY(double, all.count + 1),
                         .ended = NEW_ARRAY(double, all.count + 1),
                         .threads = MAX(graph->options->threads, 1),
                         .lanes = target->variants[0]->lanes,
                         .alignment = vector_alignment(target)};
    Survey *survey = &surveyor.survey;
    FOR_EACH (Tensor, tensor, all) {
        if (tensor->is_constant)
            continue;
        surveyor.positions[tensor->number] = survey->tensors.count;
        PUSH(survey->tensors, tensor);
        survey->cycles += tensor->kind == TENSOR_COMPUTE ? kernel_cycles + typical_steps(tensor) / surveyor.lanes : 0;
    }
    find_spans(&surveyor);
    for (int i = 0; i < survey->tensors.count; i++) {
        add_single(&surveyor, i);
        add_groups(&surveyor, i);
    }
    return *survey;
}
