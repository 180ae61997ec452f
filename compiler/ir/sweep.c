#include "ir/sweep.h"

#include "ir/bounds.h"
#include "ir/tensor.h"
#include "ir/walk.h"

#include <string.h>

typedef struct Instruction Instruction;
struct Instruction {
    Expression *expression;
    Instruction *operands[3];
    const void *data; /* of a load, whose operands are its position, or its first position and its stride */
    bool varies;      /* along the strip; otherwise only the first value is set */
    bool is_ramp;     /* the first operand plus the second for each step along the strip */
    Scalar values[STRIP_LENGTH];
};

typedef struct Machine {
    const Environment *environment;
    Expression *strip_axis;
    int64_t position[AXIS_COUNT], strip_start;
    GHashTable *compiled;
    GPtrArray *instructions;
} Machine;

const void *tensor_elements(const Environment *environment, Tensor *tensor) {
    if (tensor->is_constant)
        return tensor_data(tensor);
    return ((const Array *)g_hash_table_lookup(environment->arrays, tensor))->data;
}

static Instruction *compile(Machine *machine, Expression *expression);

static bool compile_ramp(Machine *machine, Instruction *instruction, Expression *index) {
    Expression *stride = stride_along(index, machine->strip_axis);
    if (stride) {
        instruction->is_ramp = true;
        instruction->operands[0] = compile(machine, subtract(index, multiply(stride, machine->strip_axis)));
        instruction->operands[1] = compile(machine, stride);
    }
    return stride;
}

static Instruction *compile(Machine *machine, Expression *expression) {
    Instruction *instruction = g_hash_table_lookup(machine->compiled, expression);
    if (instruction)
        return instruction;
    instruction = g_new0(Instruction, 1);
    instruction->expression = expression;
    Expression *position = NULL;
    if (expression->operation == OP_LOAD || expression->operation == OP_SIZE) {
        Tensor *tensor = expression->tensor;
        instruction->data = tensor_elements(machine->environment, tensor);
        position = tensor->shape.rank ? flatten_index(load_index(expression), tensor->shape) : integer(0);
    } else if (expression->operation == OP_ACCUMULATOR) {
        instruction->data = machine->environment->accumulators;
        position = machine->environment->accumulator_position;
    }
    Expression *index = position ? position : expression;
    instruction->varies = machine->strip_axis && expression_contains(index, machine->strip_axis);
    if (!(instruction->varies && index->type == TYPE_INDEX && compile_ramp(machine, instruction, index))) {
        if (position)
            instruction->operands[0] = compile(machine, position);
        for (int i = 0; i < expression->count && !position && !is_leaf(expression); i++)
            instruction->operands[i] = compile(machine, expression->operands[i]);
    }
    for (int i = 0; i < 3; i++)
        instruction->varies |= instruction->operands[i] && instruction->operands[i]->varies;
    g_hash_table_insert(machine->compiled, expression, instruction);
    g_ptr_array_add(machine->instructions, instruction);
    return instruction;
}

static Scalar fetch(const Instruction *instruction, int64_t position) {
    if (instruction->expression->operation == OP_ACCUMULATOR)
        return scalar_convert(instruction->expression->type, instruction->expression->type,
                              ((const Scalar *)instruction->data)[position]);
    return scalar_read(instruction->expression->type, instruction->data, position);
}

static void run_ramp(const Machine *machine, Instruction *instruction, int length) {
    int64_t stride = instruction->operands[1]->values[0].integer;
    int64_t first = instruction->operands[0]->values[0].integer + stride * machine->strip_start;
    Scalar *values = instruction->values;
    if (instruction->expression->operation == OP_LOAD && instruction->expression->type == TYPE_FLOAT)
        for (int i = 0; i < length; i++)
            values[i].real = ((const float *)instruction->data)[first + i * stride];
    else if (instruction->data)
        for (int i = 0; i < length; i++)
            values[i] = fetch(instruction, first + i * stride);
    else
        for (int i = 0; i < length; i++)
            values[i].integer = first + i * stride;
}

static Scalar operand_value(const Instruction *operand, int i) {
    return operand ? operand->values[operand->varies ? i : 0] : (Scalar){0};
}

static void run(const Machine *machine, Instruction *instruction, int length) {
    const Expression *e = instruction->expression;
    Instruction *const *operands = instruction->operands;
    Scalar *values = instruction->values;
    length = instruction->varies ? length : 1;
    if (instruction->is_ramp) {
        run_ramp(machine, instruction, length);
    } else if (instruction->data) {
        for (int i = 0; i < length; i++)
            values[i] = fetch(instruction, operands[0]->values[i].integer);
    } else if (is_leaf(e)) {
        values[0] = e->value;
        if (e->operation == OP_AXIS)
            values[0].integer = machine->position[e->value.integer];
        else if (e->operation == OP_SEED)
            values[0].integer = (int64_t)machine->environment->seed;
        else if (e->operation == OP_DIMENSION)
            values[0].integer = machine->environment->dimensions[e->value.integer];
    } else if (e->operation == OP_MULTIPLY && e->type == TYPE_FLOAT) {
        /* Nearly all the time goes here. */
        ptrdiff_t left = operands[0]->varies, right = operands[1]->varies;
        for (int i = 0; i < length; i++)
            values[i].real = (float)(operands[0]->values[i * left].real * operands[1]->values[i * right].real);
    } else {
        for (int i = 0; i < length; i++) {
            Scalar given[] = {operand_value(operands[0], i), operand_value(operands[1], i),
                              operand_value(operands[2], i)};
            values[i] = operation_apply(e->operation, e->type, e->operands[0]->type, given);
        }
    }
}

static void keep_first(void *context, int length, Scalar *const *values) {
    (void)length;
    *(Scalar *)context = values[0][0];
}

Scalar evaluate_scalar(const Environment *environment, Expression *expression) {
    Scalar value = expression->value;
    if (!is_constant(expression))
        sweep(environment, (ExpressionList){0}, true, (ExpressionList){&expression, 1}, keep_first, &value);
    return value;
}

/* Steps like an odometer, the strip's axis a strip at a time. Returns false after the last position. */
static bool advance(Machine *machine, ExpressionList axes, const int64_t *extents) {
    for (int i = axes.count; i-- > 0;) {
        int64_t *position = &machine->position[axes.items[i]->value.integer];
        *position += axes.items[i] == machine->strip_axis ? STRIP_LENGTH : 1;
        if (*position < extents[i])
            return true;
        *position = 0;
    }
    return false;
}

void sweep(const Environment *environment, ExpressionList axes, bool in_order, ExpressionList formulas,
           StripVisitor *visitor, void *context) {
    Expression *leaves[AXIS_COUNT];
    ExpressionList moving = {leaves, 0};
    int64_t extents[AXIS_COUNT], strip_extent = 1;
    Machine machine = {environment};
    FOR_EACH (Expression, leaf, axes) {
        if (is_constant(leaf))
            continue;
        int64_t extent = extents[moving.count] = evaluate_scalar(environment, leaf->operands[0]).integer;
        leaves[moving.count++] = leaf;
        if (extent <= 0)
            return;
        if (in_order || MIN(extent, STRIP_LENGTH / 4) >= MIN(strip_extent, STRIP_LENGTH / 4)) {
            machine.strip_axis = leaf;
            strip_extent = extent;
        }
    }
    g_autoptr(GHashTable) compiled = machine.compiled = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) instructions = machine.instructions = g_ptr_array_new_with_free_func(g_free);
    Instruction *outputs[4];
    Scalar *values[G_N_ELEMENTS(outputs)];
    for (int f = 0; f < formulas.count; f++)
        values[f] = (outputs[f] = compile(&machine, formulas.items[f]))->values;
    (void)compiled;
    do {
        machine.strip_start = machine.strip_axis ? machine.position[machine.strip_axis->value.integer] : 0;
        int length = (int)MIN(STRIP_LENGTH, strip_extent - machine.strip_start);
        for (guint i = 0; i < instructions->len; i++)
            run(&machine, instructions->pdata[i], length);
        for (int f = 0; f < formulas.count; f++)
            for (int i = 1; i < length && !outputs[f]->varies; i++)
                values[f][i] = values[f][0];
        visitor(context, length, values);
    } while (advance(&machine, moving, extents));
}
