/* What a GPU or a small processor cannot run is refused before anything is written. */
#include "base/refusal.h"
#include "base/text.h"
#include "emit/emit.h"
#include "emit/parts.h"
#include "ir/walk.h"

#include <inttypes.h>

static bool handles_text(const Statement *statement) {
    ExpressionList expressions = statement_expressions(statement);
    FOR_EACH (Expression, expression, expressions) {
        ExpressionList parts = expression_parts(expression);
        FOR_EACH (Expression, part, parts)
            if (part->type == TYPE_STRING)
                return true;
    }
    return false;
}

static void find_text(Block block, TextList origins, TextList *culprits) {
    FOR_EACH (Statement, statement, block) {
        TextList nodes = statement->origins.count ? statement->origins : origins;
        for (int i = 0; i < nodes.count && handles_text(statement); i++)
            PUSH_UNIQUE(*culprits, g_intern_string(nodes.items[i]));
        find_text(statement->body, nodes, culprits);
        find_text(statement->otherwise, nodes, culprits);
    }
}

static void check_gpu_limits(const Program *program) {
    const Graph *graph = program->graph;
    TextList culprits = {0};
    find_text(program->bodies[0], (TextList){0}, &culprits);
    FOR_EACH (Buffer, buffer, program->buffers) {
        if (buffer->type == TYPE_STRING && (buffer->kind == BUFFER_INPUT || buffer->kind == BUFFER_OUTPUT))
            PUSH(culprits, buffer->kind == BUFFER_INPUT
                               ? arena_format("input \"%s\"", graph->input_names.items[buffer->argument])
                               : arena_format("output \"%s\"", graph->output_names.items[buffer->argument]));
        if (buffer->count->minimum > MOST_DEVICE_ELEMENTS)
            refuse("a tensor%s%s has more than the %d elements that --target cuda can index",
                   buffer->tensor && buffer->tensor->origins.count ? " of " : "",
                   buffer->tensor ? text_joined(buffer->tensor->origins, ", ") : "", MOST_DEVICE_ELEMENTS);
    }
    if (culprits.count)
        refuse("strings cannot be used with --target cuda, but these need them: %s. Leave them out with --output, or "
               "compile for the CPU",
               text_joined(culprits, ", "));
}

int64_t largest_object(const Program *program) {
    int64_t bytes = program->workspace_size->minimum;
    FOR_EACH (Buffer, buffer, program->buffers)
        bytes = MAX(bytes, CLAMP(buffer->count->minimum, 0, INT64_MAX / 8) * type_info[buffer->type].size);
    return bytes;
}

void check_device_limits(const Program *program) {
    const Target *target = program->target;
    if (target->is_gpu)
        check_gpu_limits(program);
    if ((target->core || is_webassembly(target)) && largest_object(program) > INT32_MAX)
        refuse("a buffer needs %" PRId64 " bytes, but --target %s can index only 2 GiB", largest_object(program),
               target->name);
}
