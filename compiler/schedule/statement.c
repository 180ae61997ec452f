#include "schedule/statement.h"

#include "ir/tensor.h"
#include "schedule/sharing.h"

static int next_variable = 1;

int renumber_variables(int next) {
    int previous = next_variable;
    next_variable = next;
    return previous;
}

static Expression *variable(Expression node) {
    node.operation = OP_VARIABLE;
    node.value.integer = next_variable++;
    return expression_intern(node);
}

Expression *new_counter(Expression *extent) {
    return variable((Expression){.type = TYPE_INDEX, .count = 1, .operands = &extent});
}

Expression *new_variable(Type type, bool is_vector) {
    return variable((Expression){.type = type, .uses = USES_MEMORY | (is_vector ? USES_VECTOR : 0)});
}

Expression *lane(Expression *in_use) {
    return expression_intern((Expression){.operation = OP_LANE, .type = TYPE_INDEX, .count = 1, .operands = &in_use});
}

Expression *size_variable(Tensor *scalar) { return size_from(scalar, integer(INT64_MAX)); }

Expression *read_buffer(Buffer *buffer, Expression *position) {
    buffer = stand_in_for(buffer);
    return expression_intern((Expression){.operation = OP_READ,
                                          .type = buffer->type,
                                          .count = 1,
                                          .operands = &position,
                                          .value.integer = buffer->number,
                                          .buffer = buffer});
}

Expression *across_lanes(Operation combine, Expression *vector) {
    return expression_intern((Expression){
        .operation = OP_ACROSS, .type = vector->type, .count = 1, .operands = &vector, .value.integer = combine});
}

Statement *block_add(Block *block, StatementKind kind, Expression *subject) {
    Statement *statement = NEW(Statement);
    statement->kind = kind;
    statement->subject = subject;
    PUSH(*block, statement);
    return statement;
}

Expression *block_loop(Block **block, Expression *extent) {
    if (is_value(extent, 1))
        return integer(0);
    Statement *loop = block_add(extent->maximum > 0 ? *block : NEW(Block), STATEMENT_FOR, new_counter(extent));
    *block = &loop->body;
    return loop->subject;
}

Block *block_when(Block *block, Expression *condition) {
    if (is_constant(condition))
        return is_true(condition) ? block : NEW(Block);
    return &block_add(block, STATEMENT_IF, condition)->body;
}

Expression *block_let(Block *block, Expression *index) {
    if (is_leaf(index))
        return index;
    Expression *name = variable((Expression){.type = TYPE_INDEX, .minimum = index->minimum, .maximum = index->maximum});
    block_assign(block, STATEMENT_DECLARE, name, index);
    return name;
}

Expression *block_variable(Block *block, Expression *count) {
    Expression *name = variable((Expression){.type = TYPE_INDEX, .minimum = 0, .maximum = MAX(count->maximum, 1)});
    block_assign(block, STATEMENT_DECLARE, name, count);
    return name;
}

void statement_pair(Statement *statement, Expression *target, Expression *value) {
    PUSH(statement->targets, target);
    PUSH(statement->values, value);
}

void block_assign(Block *block, StatementKind kind, Expression *target, Expression *value) {
    statement_pair(block_add(block, kind, NULL), target, value);
}

void block_copy(Block *block, Expression *to, Expression *from, Expression *count) {
    if (count->maximum > 0)
        statement_pair(block_add(block, STATEMENT_COPY, count), to, from);
}

void block_fail_unless(Block *block, Expression *condition, Status status) {
    block_add(block_when(block, opposite(condition)), STATEMENT_FAIL, NULL)->status = status;
}

ExpressionList statement_expressions(const Statement *statement) {
    ExpressionList all = {0};
    if (statement->subject)
        PUSH(all, statement->kind == STATEMENT_FOR ? statement->subject->operands[0] : statement->subject);
    FOR_EACH (Expression, target, statement->targets)
        PUSH(all, target);
    FOR_EACH (Expression, value, statement->values)
        PUSH(all, value);
    FOR_EACH (Expression, size, statement->sizes)
        PUSH(all, size);
    return all;
}
