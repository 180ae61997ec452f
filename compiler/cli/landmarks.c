/* Follows each landmark back through selections, casts, imputing and scaling. */
#include "cli/landmarks.h"

#include "import/import.h"
#include "ir/tensor.h"
#include "ir/walk.h"

enum { MOST_COLUMNS = 1 << 16, MOST_FOLLOWED = 1 << 16 };

static int columns_of(const Tensor *tensor) {
    const Expression *extent = tensor->shape.rank ? tensor->shape.at[tensor->shape.rank - 1] : integer(1);
    return is_constant(extent) && extent->minimum <= MOST_COLUMNS ? (int)MAX(extent->minimum, 1) : 1;
}

/* The operand that the value comes from, or NULL. Changes the landmark to what that operand must be. */
static Expression *step_back(Expression *value, Landmark *mark) {
    Operation operation = value->operation;
    if (operation == OP_LOAD)
        return is_map(value->tensor) ? expression_at(value->tensor->body, load_index(value), SCALAR_SHAPE) : NULL;
    if (operation == OP_CAST || operation == OP_SELECT)
        return value->operands[operation == OP_CAST ? 0 : value->operands[2]->uses & USES_DATA ? 2 : 1];
    bool is_linear =
        operation == OP_ADD || operation == OP_SUBTRACT || operation == OP_MULTIPLY || operation == OP_DIVIDE;
    if (!is_linear || !is_constant(value->operands[1]))
        return NULL;
    double other = cast(TYPE_DOUBLE, value->operands[1])->value.real;
    double result = scalar_convert(TYPE_DOUBLE, mark->type, mark->value).real;
    mark->type = TYPE_DOUBLE;
    mark->value.real = operation == OP_ADD        ? result - other
                       : operation == OP_SUBTRACT ? result + other
                       : operation == OP_MULTIPLY ? result / other
                                                  : result * other;
    return value->operands[0];
}

static void follow(const Graph *graph, Landmark mark, Landmarks *found) {
    Tuple at = axes_of(mark.tensor->shape);
    if (at.rank && is_constant(mark.tensor->shape.at[at.rank - 1]))
        at.at[at.rank - 1] = integer(MIN(mark.column, columns_of(mark.tensor) - 1));
    for (Expression *value = load(mark.tensor, at); value; value = step_back(value, &mark)) {
        int input = value->operation == OP_LOAD ? POSITION(graph->main->parameters, value->tensor) : -1;
        if (input < 0)
            continue;
        Scalar own = mark.type == TYPE_STRING ? mark.value : scalar_convert(value->type, mark.type, mark.value);
        const Expression *place = value->count ? value->operands[value->count - 1] : integer(0);
        if (is_constant(place) || found[input].columns == 1)
            PUSH(found[input].values[is_constant(place) ? place->minimum % found[input].columns : 0], own);
    }
}

Landmarks *find_landmarks(const Graph *compiled) {
    /* The passes have rewritten the tensors that these landmarks are in. */
    const Graph *graph = compiled->landmarks.count ? import_model(compiled->options) : compiled;
    Landmarks *found = NEW_ARRAY(Landmarks, graph->main->parameters.count);
    for (int i = 0; i < graph->main->parameters.count; i++) {
        int columns = columns_of(graph->main->parameters.items[i]);
        found[i] = (Landmarks){columns, NEW_ARRAY(ScalarList, columns)};
    }
    for (int i = 0; i < graph->landmarks.count; i += 1 + graph->landmarks.count / MOST_FOLLOWED) {
        Landmark mark = graph->landmarks.items[i];
        int end = mark.column == ANY_COLUMN ? columns_of(mark.tensor) : mark.column + 1;
        for (mark.column = MAX(mark.column, 0); mark.column < end; mark.column++)
            follow(graph, mark, found);
    }
    return found;
}
