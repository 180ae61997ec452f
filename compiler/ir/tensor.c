/* Single tensors: making them, reading their elements and reaching their formulas. */
#include "ir/tensor.h"

#include "base/refusal.h"
#include "ir/bounds.h"
#include "ir/evaluate.h"
#include "ir/pieces.h"
#include "ir/walk.h"

/* Tensors this small may hold shapes, so their elements are followed through any arithmetic. */
enum { SHAPE_LIKE_COUNT = 2 * MAXIMUM_RANK, DEEPEST_INLINED = 200, CHEAP_FORMULA = 6 };

int64_t tensor_count(const Tensor *tensor) {
    Expression *count = tuple_product(tensor->shape);
    return tuple_is_constant(tensor->shape) || is_value(count, 0) ? count->value.integer : -1;
}

int64_t typical_bytes(const Tensor *tensor) {
    return (int64_t)typical_count(tensor->shape) * type_info[tensor->type].size;
}

int64_t constant_bytes(TensorList tensors) {
    int64_t bytes = 0;
    FOR_EACH (Tensor, tensor, tensors)
        bytes += tensor->is_constant ? typical_bytes(tensor) : 0;
    return bytes;
}

Formulas tensor_formulas(Tensor *tensor) {
    Formulas formulas = {0};
    Expression **places[] = {&tensor->term, &tensor->body, &tensor->guard, &tensor->mask, &tensor->shortcut};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        if (*places[i])
            formulas.at[formulas.count++] = places[i];
    for (int i = 0; i < tensor->target.rank; i++)
        formulas.at[formulas.count++] = &tensor->target.at[i];
    return formulas;
}

ExpressionList tensor_loads(Tensor *tensor) {
    ExpressionList loads = {0};
    Formulas formulas = tensor_formulas(tensor);
    for (int i = 0; i < formulas.count; i++)
        if ((*formulas.at[i])->uses & (USES_DATA | USES_WEIGHTS))
            expression_collect(*formulas.at[i], OP_LOAD, &loads);
    return loads;
}

ExpressionList loads_from(Tensor *user, const Tensor *source) {
    ExpressionList all = tensor_loads(user), found = {0};
    FOR_EACH (Expression, access, all)
        if (access->tensor == source)
            PUSH(found, access);
    return found;
}

void replace_reduction(Tensor *tensor, Expression *total) {
    tensor->body = expression_replace(tensor->body, accumulator(tensor->term->type), total);
    tensor->term = NULL;
    tensor->reduction = SCALAR_SHAPE;
}

void tensor_replace(Tensor *tensor, Expression *from, Expression *to) {
    Formulas formulas = tensor_formulas(tensor);
    for (int i = 0; i < formulas.count; i++)
        *formulas.at[i] = expression_replace(*formulas.at[i], from, to);
}

void tensor_add_origins(Tensor *tensor, TextList origins) {
    TextList merged = {0};
    FOR_EACH (const char, origin, origins)
        PUSH(merged, origin);
    FOR_EACH (const char, origin, tensor->origins)
        PUSH_UNIQUE(merged, origin);
    tensor->origins = merged;
}

Tensor *tensor_new(Graph *graph, Tensor fields) {
    Tensor *tensor = arena_copy(&fields, sizeof fields);
    tensor->nesting = nesting_of(tensor);
    if (!tensor->region)
        tensor->region = tensor->is_constant ? graph->main : graph->current;
    if (graph->origin && !tensor->origins.count)
        PUSH(tensor->origins, graph->origin);
    for (int i = 0; i < tensor->shape.rank; i++) {
        tensor->order[i] = i;
        if (tensor->shape.at[i]->maximum < 0)
            refuse_shapes("a tensor would have the negative shape %s", tuple_text(tensor->shape));
    }
    if (tuple_product(tensor->shape)->minimum > INT64_C(1) << ELEMENT_COUNT_BITS)
        refuse_shapes("a tensor of shape %s is past the limit of 2^%d elements", tuple_text(tensor->shape),
                      ELEMENT_COUNT_BITS);
    return tensor;
}

/* Such as that of a reflection, which turns back at the edges. */
static bool is_bent(const Expression *index) {
    visit_formula();
    bool bends = index->operation == OP_MINIMUM || index->operation == OP_MAXIMUM || index->operation == OP_SELECT;
    for (int i = 0; i < index->count && index->axes && !is_leaf(index) && !bends; i++)
        bends = is_bent(index->operands[i]);
    return bends && index->axes;
}

enum { MOST_NESTED_DIVISIONS = 4 };

/* Reshapes that do not cancel nest their divisions, and the coefficients grow by a factor with each. */
static bool nests_divisions(const Expression *index, int levels) {
    levels -= index->operation == OP_FLOOR_DIVIDE || index->operation == OP_MODULO;
    bool nests = levels == 0;
    for (int i = 0; i < index->count && index->uses & USES_DIVISION && index->axes && !is_leaf(index) && !nests; i++)
        nests = nests_divisions(index->operands[i], levels);
    return nests;
}

bool is_tangled(const Expression *formula) { return nests_divisions(formula, MOST_NESTED_DIVISIONS); }

bool only_moves(const Expression *body) {
    for (int i = 0; i < body->count && body->operation == OP_LOAD; i++)
        if (body->operands[i]->uses & USES_DATA || (body->uses & USES_DATA && is_bent(body->operands[i])))
            return false;
    return body->operation == OP_LOAD && !is_tangled(body);
}

static bool dissolves(const Tensor *tensor, Tuple index) {
    if (!is_map(tensor) || tensor->guard || tensor->is_kept)
        return false;
    Expression *body = tensor->body;
    if (body->depth > DEEPEST_INLINED)
        return false;
    if (only_moves(body))
        return true;
    int64_t count = tensor_count(tensor);
    bool is_small = count >= 0 && count <= SHAPE_LIKE_COUNT;
    if (body->uses & USES_DATA)
        return is_small && body->type == TYPE_INT64 && tensor->shape.rank > 0 && tuple_is_constant(index);
    if (tensor->is_constant && (body->uses & USES_WEIGHTS))
        return false;
    return is_small || (!(body->uses & USES_WEIGHTS) && expression_cost(body) <= CHEAP_FORMULA);
}

static bool is_inside(Tuple index, Tuple shape) {
    for (int i = 0; i < index.rank; i++)
        if (index.at[i]->minimum < 0 || index.at[i]->maximum >= shape.at[i]->minimum)
            return false;
    return true;
}

static Expression *stored_element(Tensor *tensor, Tuple index) {
    if (tensor_count(tensor) == 0)
        return number(tensor->type, 0);
    if (tensor->kind == TENSOR_CONSTANT && tensor->body)
        return expression_at(tensor->body, index, SCALAR_SHAPE);
    for (int i = 0; i < index.rank; i++)
        if (is_value(tensor->shape.at[i], 1))
            index.at[i] = integer(0);
    if (dissolves(tensor, index))
        return expression_at(tensor->body, index, SCALAR_SHAPE);
    Expression *element = shows_pieces(tensor) ? element_in_piece(tensor, index) : NULL;
    if (element)
        return element;
    if (tensor->is_constant && tuple_is_constant(index) && is_inside(index, tensor->shape)) {
        int64_t position = flatten_index(index, tensor->shape)->value.integer;
        return constant(tensor->type, scalar_read(tensor->type, tensor_data(tensor), position));
    }
    return expression_intern((Expression){
        .operation = OP_LOAD, .type = tensor->type, .count = index.rank, .operands = index.at, .tensor = tensor});
}

Expression *load(Tensor *tensor, Tuple index) {
    g_assert(index.rank == tensor->shape.rank);
    return cast(type_info[tensor->type].computed_as, stored_element(tensor, index));
}

Expression *unfolded_element(Expression *access) {
    Expression *formula = is_map(access->tensor) ? access->tensor->body : access->tensor->unfolded;
    return formula ? expression_at(formula, load_index(access), SCALAR_SHAPE) : NULL;
}

Expression *tensor_element(Tensor *tensor, int64_t position) {
    return load(tensor, unflatten_index(integer(position), tensor->shape));
}

Expression *size_from(Tensor *scalar, Expression *bound) {
    return expression_intern(
        (Expression){.operation = OP_SIZE, .type = TYPE_INDEX, .count = 1, .operands = &bound, .tensor = scalar});
}

Tuple piece_offset(const Tensor *whole, int position) {
    if (whole->kind == TENSOR_PAD)
        return whole->target;
    Tuple offset = tuple_filled(whole->shape.rank, 0);
    for (int i = 1; i <= position; i++)
        offset = next_piece_offset(whole, i, offset);
    return offset;
}

Tuple next_piece_offset(const Tensor *whole, int position, Tuple before) {
    if (position == 0)
        return piece_offset(whole, 0);
    Expression *length = whole->operands.items[position - 1]->shape.at[whole->axis];
    return tuple_with(before, whole->axis, add(before.at[whole->axis], length));
}

Tuple margins_after(const Tensor *pad) {
    Tuple after = pad->shape;
    for (int i = 0; i < after.rank; i++)
        after.at[i] = subtract(subtract(after.at[i], pad->operands.items[0]->shape.at[i]), pad->target.at[i]);
    return after;
}
