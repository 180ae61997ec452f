/* The kernels and their buffers, for the report of onnxcc info. */
#include "cli/report.h"

#include "cli/profile.h"
#include "ir/bounds.h"
#include "ir/evaluate.h"
#include "ir/keys.h"
#include "ir/tensor.h"
#include "ir/walk.h"
#include "schedule/lifetimes.h"

#include <string.h>

typedef struct Use {
    BufferList reads, writes;
} Use;

/* By tensor. */
typedef struct Link {
    TensorList sources;
    int kernel;  /* the first that computes it, counted from 1; or 0 */
    int visitor; /* the latest kernel whose sources were sought through it */
} Link;

typedef struct Lister {
    const Program *program;
    const int64_t *dimensions;
    Timeline timeline;
    Link *links;
    int *places;  /* of the buffers in their list, by number */
    int *writers; /* the latest kernel that wrote it, counted from 1, by number */
    LIST(Group *) groups;
} Lister;

static int64_t amount(const Lister *lister, Expression *size) {
    return MAX(evaluate_index(capacity_of(size), lister->dimensions), 0);
}

static double count_at(const Lister *lister, Tuple extents) {
    double count = 1;
    for (int i = 0; i < extents.rank; i++)
        count *= (double)amount(lister, extents.at[i]);
    return count;
}

static const Tensor *result_of_kernel(const Tensor *tensor) {
    return tensor->kind == TENSOR_CALL ? tensor->outputs.items[0] : tensor;
}

static double work_of(const Lister *lister, const Tensor *tensor) {
    double elements = count_at(lister, result_of_kernel(tensor)->shape),
           terms = tensor->shortcut ? 1 : count_at(lister, tensor->reduction);
    if (tensor->kind == TENSOR_PAD)
        return MAX(elements - count_at(lister, tensor->operands.items[0]->shape), 0);
    double work = tensor->kind == TENSOR_SCATTER ? terms : elements * terms * (kernel_multiplies(tensor) ? 2 : 1);
    for (int i = 0; tensor->group && tensor->group->row_axes && tensor == tensor->group->sink &&
                    i < tensor->group->members.count - 1;
         i++)
        work += work_of(lister, tensor->group->members.items[i]);
    return work;
}

static bool is_listed(const Buffer *buffer) { return buffer->kind != BUFFER_STACK && buffer->kind != BUFFER_VIEW; }

static void find_use(const Statement *kernel, Block block, Use *use) {
    FOR_EACH (Statement, statement, block) {
        ExpressionList expressions = statement_expressions(statement), reads = {0};
        FOR_EACH (Expression, expression, expressions)
            expression_collect(expression, OP_READ, &reads);
        FOR_EACH (Expression, read, reads) {
            BufferList *list = CONTAINS(statement->targets, read) ? &use->writes : &use->reads;
            if (is_listed(read->buffer))
                PUSH_UNIQUE(*list, actual_buffer(kernel, read->buffer));
        }
        find_use(kernel, statement->body, use);
        find_use(kernel, statement->otherwise, use);
    }
}

/* A value that enters or leaves a region comes from its own counterpart, and not from all that the region needs. */
static Link *link_tensors(Graph *graph) {
    TensorList all = graph_tidy(graph);
    Link *links = NEW_ARRAY(Link, all.count);
    FOR_EACH (Tensor, tensor, all) {
        FOR_EACH (Tensor, user, tensor->users) {
            if (!user->regions[0] ||
                (user->kind == TENSOR_IF && tensor->region != user->regions[0] && tensor->region != user->regions[1]))
                PUSH(links[user->number].sources, tensor);
            for (int side = 0; side < 2 && tensor->regions[side] && user->kind == TENSOR_RESULT; side++)
                PUSH(links[user->number].sources, tensor->regions[side]->results.items[user->axis]);
        }
        for (int i = 0; tensor->regions[0] && i < tensor->operands.count; i++)
            PUSH(links[tensor->regions[0]->parameters.items[i]->number].sources, tensor->operands.items[i]);
    }
    return links;
}

/* Marks the kernels that make the tensor's sources. A Pad's kernel only writes the margins. */
static void mark_sources(Lister *lister, const Tensor *tensor, int kernel, Integers *marks) {
    FOR_EACH (Tensor, source, lister->links[tensor->number].sources) {
        Link *link = &lister->links[source->number];
        if (link->visitor == kernel)
            continue;
        link->visitor = kernel;
        PUSH(*marks, link->kernel);
        if (!link->kernel || source->kind == TENSOR_PAD)
            mark_sources(lister, source, kernel, marks);
    }
}

static json_t *sources_json(Lister *lister, const Tensor *tensor, int kernel, Use use) {
    Integers marks = {0};
    if (tensor && tensor->kind != TENSOR_PAD)
        mark_sources(lister, tensor, kernel, &marks);
    /* Copies at the boundary have no tensor. */
    FOR_EACH (Buffer, buffer, use.reads) {
        int writer = lister->writers[buffer->number];
        if (writer && (!tensor || !lister->timeline.kernels.items[writer - 1].kernel->tensor))
            PUSH(marks, writer);
    }
    FOR_EACH (Buffer, buffer, use.writes)
        lister->writers[buffer->number] = kernel;
    json_t *list = json_array();
    const Moment *kernels = lister->timeline.kernels.items;
    sort_distinct(&marks);
    for (int64_t k = 0, next = 0; k < marks.count; k++)
        for (int64_t i = marks.items[k] - 1; i >= next && i + 1 < kernel; next = ++i) {
            /* Threads may share a tensor between two kernels. */
            if (i >= marks.items[k] &&
                (!kernels[i].kernel->tensor || kernels[i].kernel->tensor != kernels[i - 1].kernel->tensor))
                break;
            json_array_append_new(list, json_integer(i));
        }
    return list;
}

static json_t *places_json(const Lister *lister, BufferList buffers) {
    json_t *list = json_array();
    FOR_EACH (Buffer, buffer, buffers)
        json_array_append_new(list, json_integer(lister->places[buffer->number]));
    return list;
}

static json_t *tensor_json(const Tensor *tensor) {
    return json_text(tensor ? arena_format("%s%s", type_info[tensor->type].name, tuple_text(tensor->shape)) : NULL);
}

static json_t *kernel_json(Lister *lister, int place, GHashTable *nodes_by_origin) {
    Moment moment = lister->timeline.kernels.items[place];
    const Tensor *tensor = moment.kernel->tensor;
    Use use = {0};
    find_use(moment.kernel, moment.kernel->body, &use);
    json_int_t weights = 0;
    FOR_EACH (Buffer, buffer, use.reads)
        weights += buffer->kind == BUFFER_WEIGHTS ? amount(lister, bytes_of(buffer)) : 0;
    json_t *nodes = json_array(), *sources = sources_json(lister, tensor, place + 1, use);
    gpointer node;
    FOR_EACH (const char, origin, moment.kernel->origins)
        if (g_hash_table_lookup_extended(nodes_by_origin, origin, NULL, &node))
            json_array_append_new(nodes, json_integer(GPOINTER_TO_INT(node)));
    bool is_first = tensor && !lister->links[tensor->number].kernel;
    if (is_first)
        lister->links[tensor->number].kernel = place + 1;
    Group *group = tensor && tensor->group && !tensor->group->row_axes ? tensor->group : NULL;
    if (group)
        PUSH_UNIQUE(lister->groups, group);
    return json_pack("{ss so so sI sI sI so so so so}", "kind", tensor ? kernel_kind(tensor) : "copy", "result",
                     tensor_json(tensor ? result_of_kernel(tensor) : NULL), "nodes", nodes, "work",
                     (json_int_t)(is_first ? MIN(work_of(lister, tensor), 0x1p62) : 0), "weights", weights, "in_use",
                     (json_int_t)moment.bytes, "reads", places_json(lister, use.reads), "writes",
                     places_json(lister, use.writes), "sources", sources, "group",
                     group ? json_integer(INDEXED_POSITION(lister->groups, group)) : json_null());
}

static json_t *buffer_json(const Lister *lister, const Buffer *buffer) {
    static const char *const roles[] = {"input", "output", "weights", "workspace"};
    const Graph *graph = lister->program->graph;
    TextList names = buffer->kind == BUFFER_INPUT ? graph->input_names : graph->output_names;
    int named = buffer->kind == BUFFER_INPUT    ? buffer->argument
                : buffer->kind == BUFFER_OUTPUT ? INDEXED_POSITION(lister->program->outputs, buffer)
                                                : -1;
    return json_pack("{ss so so sI}", "role", holds_found_size(buffer) ? "found_size" : roles[buffer->kind], "name",
                     json_text(named < 0 ? NULL : names.items[named]), "holds", tensor_json(buffer->tensor), "bytes",
                     (json_int_t)amount(lister, bytes_of(buffer)));
}

static json_t *lifetime_json(const Lister *lister, const Lifetime *lifetime) {
    int first = 0, end = 0;
    for (int i = 0; i < lister->timeline.kernels.count; i++) {
        first += lister->timeline.kernels.items[i].clock < lifetime->first;
        end += lister->timeline.kernels.items[i].clock <= lifetime->last;
    }
    const Buffer *buffer = lifetime->buffer;
    return json_pack("{sI so so}", "offset", (json_int_t)amount(lister, buffer->offset), "lifetime",
                     first < end ? json_pack("[ii]", first, end - 1) : json_null(), "overwrites",
                     buffer->overwrites ? json_integer(lister->places[buffer->overwrites->number]) : json_null());
}

void add_kernels(json_t *report, const Program *program, GHashTable *nodes_by_origin, const int64_t *dimensions) {
    Lister lister = {program,
                     dimensions,
                     find_timeline(program, dimensions),
                     link_tensors(program->graph),
                     .places = NEW_ARRAY(int, program->buffers.count),
                     .writers = NEW_ARRAY(int, program->buffers.count)};
    json_t *kernels = json_array(), *buffers = json_array();
    FOR_EACH (Buffer, buffer, program->buffers)
        if (is_listed(buffer)) {
            lister.places[buffer->number] = (int)json_array_size(buffers);
            json_array_append_new(buffers, buffer_json(&lister, buffer));
        }
    FOR_EACH (Lifetime, lifetime, lister.timeline.lifetimes)
        json_object_update_new(json_array_get(buffers, (size_t)lister.places[lifetime->buffer->number]),
                               lifetime_json(&lister, lifetime));
    for (int i = 0; i < lister.timeline.kernels.count; i++)
        json_array_append_new(kernels, kernel_json(&lister, i, nodes_by_origin));
    json_object_update_new(report, json_pack("{so so}", "schedule", kernels, "buffers", buffers));
}
