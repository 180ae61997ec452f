/* The builders of tensors. They share equal tensors, and mark what is constant so that it folds on demand. */
#include "base/refusal.h"
#include "ir/bounds.h"
#include "ir/evaluate.h"
#include "ir/pieces.h"
#include "ir/tensor.h"
#include "ir/walk.h"

#include <string.h>

enum {
    FOLDED_AT_ONCE = 64,   /* elements; such constants are likely to be shapes or scalars */
    FOLDED_GROWTH = 4096,  /* elements by which folding may enlarge the weights */
    HASHED_BYTES = 1024,   /* of a constant's data */
    UNROLLED_TERMS = 4,    /* a reduction this short is better off as plain arithmetic */
    USABLE_BOUND = 1 << 24 /* a derived bound above this says only that the value is an integer */
};

static size_t data_size(const Tensor *tensor) { return (size_t)tensor_count(tensor) * type_info[tensor->type].size; }

static uint64_t hash_tuple(uint64_t hash, Tuple tuple) {
    for (int i = 0; i < tuple.rank; i++)
        hash = hash_mix(hash, tuple.at[i]->hash);
    return hash_mix(hash, (uint64_t)tuple.rank);
}

static uint64_t structure_hash(Tensor *tensor) {
    uint64_t hash = hash_mix(hash_mix(hash_mix(tensor->kind, tensor->type), tensor->combine), (uint64_t)tensor->axis);
    hash = hash_tuple(hash_tuple(hash, tensor->shape), tensor->reduction);
    Formulas formulas = tensor_formulas(tensor);
    for (int i = 0; i < formulas.count; i++)
        hash = hash_mix(hash, (*formulas.at[i])->hash);
    FOR_EACH (Tensor, operand, tensor->operands)
        hash = hash_mix(hash, operand->hash);
    size_t hashed = tensor->kind == TENSOR_CONSTANT ? MIN(data_size(tensor), HASHED_BYTES) : 0;
    for (size_t i = 0; i < hashed; i += tensor->type == TYPE_STRING ? sizeof(char *) : 1)
        hash =
            hash_mix(hash, tensor->type == TYPE_STRING
                               ? g_str_hash(scalar_read(TYPE_STRING, tensor->data, (int64_t)(i / sizeof(char *))).text)
                               : ((const unsigned char *)tensor->data)[i]);
    return hash;
}

static guint tensor_hash(gconstpointer tensor) { return (guint)((const Tensor *)tensor)->hash; }

static gboolean tensor_equal(gconstpointer first, gconstpointer second) {
    const Tensor *a = first, *b = second;
    if (a->hash != b->hash || a->kind != b->kind || a->type != b->type || !tuple_equal(a->shape, b->shape))
        return false;
    if (a->kind == TENSOR_CONSTANT)
        return data_size(a) == 0 || memcmp(a->data, b->data, data_size(a)) == 0;
    for (int i = 0; i < a->operands.count; i++)
        if (a->operands.count != b->operands.count || a->operands.items[i] != b->operands.items[i])
            return false;
    return a->body == b->body && a->term == b->term && a->guard == b->guard && a->mask == b->mask &&
           a->combine == b->combine && a->status == b->status && a->axis == b->axis &&
           tuple_equal(a->reduction, b->reduction) && tuple_equal(a->target, b->target);
}

static Tensor *share(Graph *graph, Tensor fields) {
    if (!graph->known)
        graph->known = arena_watch(g_hash_table_new(tensor_hash, tensor_equal), WATCH_KEEPS);
    fields.hash = structure_hash(&fields);
    Tensor *known = g_hash_table_lookup(graph->known, &fields);
    for (Region *region = graph->current; known && region; region = region->parent)
        if (known->region == region)
            return known;
    Tensor *tensor = tensor_new(graph, fields);
    g_hash_table_add(graph->known, tensor);
    return tensor;
}

/* The elements of the constants that it is made from, or -1 if it also depends on something else. */
static int64_t constant_sources(Tensor *tensor) {
    if (!tuple_is_constant(tensor->shape) || !tuple_is_constant(tensor->reduction))
        return -1;
    Formulas formulas = tensor_formulas(tensor);
    for (int i = 0; i < formulas.count; i++)
        if ((*formulas.at[i])->uses & (USES_DATA | USES_DIMENSION | USES_SIZE))
            return -1;
    int64_t count = 0;
    FOR_EACH (Tensor, operand, tensor->operands) {
        if (!operand->is_constant)
            return -1;
        count += tensor_count(operand);
    }
    ExpressionList loads = tensor_loads(tensor);
    FOR_EACH (Expression, access, loads)
        count += tensor_count(access->tensor);
    return count;
}

static Tensor *build(Graph *graph, Tensor fields) {
    if (tensor_count(&fields) == 0 && !fields.guard)
        fields = (Tensor){TENSOR_COMPUTE, fields.type, fields.shape, .body = number(fields.type, 0)};
    /* An axis carries its extent, and the builder may have used another formula for the same one. */
    Formulas formulas = tensor_formulas(&fields);
    for (int i = 0; i < formulas.count; i++)
        *formulas.at[i] = expression_at(*formulas.at[i], axes_of(fields.shape), reduction_axes_of(fields.reduction));

    int64_t sources = constant_sources(&fields), count = tensor_count(&fields);
    if (sources >= 0 && fields.guard) {
        if (!constant_guard_holds(&fields))
            refuse_shapes(fields.status == STATUS_INDEX      ? "a constant index is out of range"
                          : fields.status == STATUS_CATEGORY ? "a constant is not among the categories"
                                                             : "a constant does not suit the shapes");
        fields.guard = NULL;
    }
    fields.is_constant = sources >= 0 && count <= sources + FOLDED_GROWTH;
    /* Without weights it is a formula of its position, which says more than its values would. */
    if (fields.is_constant && (count <= FOLDED_AT_ONCE || fields.type == TYPE_INDEX) &&
        (sources > 0 || !is_map(&fields))) {
        Tensor *folded = graph_constant(graph, fields.type, fields.shape, tensor_data(&fields));
        Expression *formula = is_map(&fields) ? fields.body : NULL;
        if (formula && formula->operation == OP_LOAD)
            formula = unfolded_element(formula);
        folded->unfolded = formula ? formula : folded->unfolded;
        return folded;
    }
    return share(graph, fields);
}

Tensor *graph_constant(Graph *graph, Type type, Tuple shape, const void *data) {
    Tensor fields = {TENSOR_CONSTANT, type, shape, .is_constant = true, .data = data};
    size_t size = data_size(&fields), element = (size_t)type_info[type].size;
    /* Equal texts must be equal pointers, wherever they were read from. */
    if (type == TYPE_STRING) {
        const char **texts = arena_allocate(size, 1);
        for (size_t i = 0; i < size / element; i++)
            texts[i] = g_intern_string(scalar_read(type, data, (int64_t)i).text);
        fields.data = data = texts;
    }
    arena_holds_numbers(data);
    if (size && memcmp(data, (const char *)data + element, size - element) == 0)
        fields.body = constant(type, scalar_read(type, data, 0));
    else
        fields.body = counting_formula(type, shape, data);
    return share(graph, fields);
}

Tensor *graph_guarded_map(Graph *graph, Type type, Tuple shape, Expression *body, Expression *guard, Status status) {
    Tensor fields = {TENSOR_COMPUTE, type, shape, .body = cast(type, body)};
    if (guard && !is_true(guard) && tensor_count(&fields) != 0) {
        fields.guard = guard;
        fields.status = status;
    }
    /* A plain copy is the tensor itself. */
    if (!fields.guard && fields.body->operation == OP_LOAD && tuple_equal(fields.body->tensor->shape, shape) &&
        tuple_equal(load_index(fields.body), axes_of(shape)))
        return fields.body->tensor;
    return build(graph, fields);
}

Tensor *graph_map(Graph *graph, Type type, Tuple shape, Expression *body) {
    return graph_guarded_map(graph, type, shape, body, NULL, STATUS_OK);
}

Tensor *graph_reduce(Graph *graph, Type type, Tuple shape, Operation combine, Tuple extents, Expression *term) {
    Expression *count = tuple_product(extents);
    int64_t unrolled = !(term->uses & USES_DATA) ? MAXIMUM_RANK : term->operation == OP_MULTIPLY ? 1 : UNROLLED_TERMS;
    if (!is_constant(count) || count->value.integer > unrolled)
        return build(graph, (Tensor){TENSOR_COMPUTE, type, shape, .body = cast(type, accumulator(term->type)),
                                     .term = term, .reduction = extents, .combine = combine});
    Expression *total = identity_of(combine, term->type);
    for (int64_t i = 0; i < count->value.integer; i++) {
        Expression *next = expression_at(term, SCALAR_SHAPE, unflatten_index(integer(i), extents));
        total = i ? binary(combine, total, next) : next;
    }
    return graph_map(graph, type, shape, total);
}

Expression *sum_of_factor(Graph *graph, const Tensor *product, Expression *value) {
    Tuple shape = product->shape;
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = uses_axis(value, i) ? shape.at[i] : integer(1);
    return load(graph_reduce(graph, TYPE_INT32, shape, OP_ADD, product->reduction, value), axes_of(product->shape));
}

Tensor *graph_scan(Graph *graph, Type type, Tuple shape, Operation combine, int along, Expression *body) {
    Type summed = type_info[type].computed_as;
    Tensor *scan = build(
        graph, (Tensor){TENSOR_SCAN, summed, shape, .body = cast(summed, body), .combine = combine, .axis = along});
    return graph_map(graph, type, shape, load(scan, axes_of(shape)));
}

Tensor *graph_scatter(Graph *graph, Tensor *base, Operation combine, Tuple extents, Tuple target, Expression *value,
                      Expression *mask) {
    Tensor *pieces = combine == OP_CONSTANT && (!mask || is_true(mask))
                         ? scatter_as_pieces(graph, base, extents, target, value)
                         : NULL;
    if (pieces)
        return pieces;
    Tensor fields = {TENSOR_SCATTER,       base->type,         base->shape,      .term = cast(base->type, value),
                     .reduction = extents, .combine = combine, .target = target, .mask = mask ? mask : boolean(true)};
    PUSH(fields.operands, base);
    return build(graph, fields);
}

/* Shapes are joined as a formula, so that their elements can be followed. */
static Tensor *concat_as_formula(Graph *graph, TensorList pieces, Tuple shape) {
    Expression *position = axis(0, shape.at[0]), *start = integer(0), *body = NULL;
    FOR_EACH (Tensor, piece, pieces) {
        Expression *inside = clamp(subtract(position, start), integer(0), plus(piece->shape.at[0], -1));
        Expression *value = load(piece, TUPLE(inside));
        body = body ? choose(less(position, start), body, value) : value;
        start = add(start, piece->shape.at[0]);
    }
    return graph_map(graph, pieces.items[0]->type, shape, body);
}

Tensor *graph_concat(Graph *graph, TensorList pieces, int along) {
    Tensor fields = {TENSOR_CONCAT, pieces.items[0]->type, pieces.items[0]->shape, .axis = along};
    Expression *length = integer(0);
    bool reads_data = false;
    FOR_EACH (Tensor, piece, pieces) {
        length = add(length, piece->shape.at[along]);
        if (!is_value(piece->shape.at[along], 0))
            PUSH(fields.operands, piece);
        reads_data = reads_data || (fields.shape.rank == 1 && (tensor_element(piece, 0)->uses & USES_DATA));
    }
    if (fields.operands.count <= 1)
        return fields.operands.count ? fields.operands.items[0] : pieces.items[0];
    fields.shape.at[along] = length;
    if (fields.shape.rank == 1 && is_constant(length) && length->value.integer <= 2 * MAXIMUM_RANK &&
        (!type_is_real(fields.type) || !reads_data))
        return concat_as_formula(graph, fields.operands, fields.shape);
    return build(graph, fields);
}

Tensor *graph_pad(Graph *graph, Tensor *tensor, Tuple before, Tuple after, Expression *fill) {
    Tensor fields = {TENSOR_PAD, tensor->type, tensor->shape, .body = cast(tensor->type, fill), .target = before};
    for (int i = 0; i < before.rank; i++)
        fields.shape.at[i] = add(add(before.at[i], tensor->shape.at[i]), after.at[i]);
    if (tuple_equal(fields.shape, tensor->shape))
        return tensor;
    if (tensor_count(tensor) == 0)
        return graph_map(graph, fields.type, fields.shape, fields.body);
    PUSH(fields.operands, tensor);
    return build(graph, fields);
}

Tensor *graph_vector(Graph *graph, Type type, int count, Expression *const *values) {
    Tuple shape = TUPLE(integer(count));
    void *data = arena_allocate((size_t)count, (size_t)type_info[type].size);
    int known = 0;
    for (; known < count && is_constant(values[known]); known++)
        scalar_write(type, data, known, cast(type, values[known])->value);
    if (known == count)
        return graph_constant(graph, type, shape, data);
    Type computed = type_info[type].computed_as;
    Expression *body = cast(computed, values[0]);
    for (int i = 1; i < count; i++)
        body = choose(less(axis(0, shape.at[0]), integer(i)), body, cast(computed, values[i]));
    return graph_map(graph, type, shape, body);
}

Tensor *graph_every_value(Graph *graph, Type type) {
    int64_t count = type_info[type].maximum - type_info[type].minimum + 1;
    void *values = arena_allocate((size_t)count, (size_t)type_info[type].size);
    for (int64_t i = 0; i < count; i++)
        scalar_write(type, values, i, (Scalar){.integer = i + type_info[type].minimum});
    return graph_constant(graph, type, TUPLE(integer(count)), values);
}

/* Runs of axes with equal products are reshaped apart, which keeps the divisions few and small. */
Tensor *graph_reshape(Graph *graph, Tensor *tensor, Tuple shape) {
    Tuple from = tensor->shape, at = axes_of(shape), index = {0};
    for (int old = 0, new = 0; old < from.rank;) {
        int old_end = from.rank, new_end = shape.rank;
        for (int i = from.rank - 1; i > old; i--)
            for (int j = shape.rank; j >= new; j--)
                if (tuple_product(tuple_slice(from, old, i)) == tuple_product(tuple_slice(shape, new, j))) {
                    old_end = i;
                    new_end = j;
                }
        Expression *flat = flatten_index(tuple_slice(at, new, new_end), tuple_slice(shape, new, new_end));
        index = tuple_join(index, unflatten_index(flat, tuple_slice(from, old, old_end)));
        old = old_end;
        new = new_end;
    }
    return graph_map(graph, tensor->type, shape, load(tensor, index));
}

void graph_require(Graph *graph, Expression *condition, Status status, const char *format, ...) {
    if (is_false(condition)) {
        GString *message = g_string_new(NULL);
        va_list arguments;
        va_start(arguments, format);
        g_string_vprintf(message, format, arguments);
        va_end(arguments);
        refuse_shapes("%s", arena_take(message));
    }
    if (!is_true(condition)) {
        Tensor *check = graph_guarded_map(graph, TYPE_BOOL, SCALAR_SHAPE, boolean(true), condition, status);
        if (check->region == graph->current)
            PUSH_UNIQUE(graph->current->checks, check);
    }
}

Expression *graph_bound(const Graph *graph, Expression *value) {
    Expression *derived = capacity_of(value);
    return typical_value(derived) <= USABLE_BOUND ? derived : integer(graph->capacity);
}

Expression *graph_extent(Graph *graph, Expression *value, Expression *bound) {
    if (!(value->uses & (USES_DATA | USES_WEIGHTS)) &&
        (!(value->uses & USES_SIZE) || graph_bound(graph, value) == capacity_of(value)))
        return value;
    graph_require(graph, less_equal(integer(0), value), STATUS_SHAPE, "an extent is negative");
    bound = bound ? capacity_of(bound) : graph_bound(graph, value);
    Tensor fields = {TENSOR_COMPUTE,  TYPE_INDEX,
                     .body = value,   .guard = less_equal(value, bound),
                     .is_kept = true, .status = STATUS_CAPACITY};
    return size_from(share(graph, fields), bound);
}
