/* The function of --self-test. Its arguments lie in the caller's workspace, below the model's own. */
#include "emit/self_test.h"

#include "base/embedded.h"
#include "emit/parts.h"
#include "runtime/self_test.h"

#include <inttypes.h>

enum { ARGUMENT_ALIGNMENT = 8, MOST_COMPARED_REALS = 1024, NUMBERS_PER_LINE = 8 };

/* Of the argument at this position; past the last one, of the model's workspace. */
static int64_t offset_of(const Signature *signature, int position) {
    int64_t offset = 0;
    for (int i = 0; i < position; i++) {
        const Buffer *buffer = signature->arguments.items[i]->buffer;
        int64_t count = buffer ? MAX(evaluate_index(buffer->count, signature->program->self_test->dimensions), 0) : 0;
        int64_t bytes = buffer ? count * type_info[buffer->type].size : 0;
        offset += (bytes + ARGUMENT_ALIGNMENT - 1) / ARGUMENT_ALIGNMENT * ARGUMENT_ALIGNMENT;
    }
    return offset;
}

static int64_t model_workspace_size(const Program *program) {
    return evaluate_index(program->workspace_size, program->self_test->dimensions);
}

const char *self_test_declarations(const Signature *signature) {
    if (!signature->program->self_test)
        return "";
    int64_t size = offset_of(signature, signature->arguments.count) + model_workspace_size(signature->program);
    return embedded_template("templates/self_test.h.in", "name", signature->prefix, "NAME", signature->macro_prefix,
                             "size", arena_format("%" PRId64, size + ARGUMENT_ALIGNMENT - 1), NULL);
}

static const char *pointer_to(const Signature *signature, const Argument *argument) {
    return arena_format("(%s *)(void *)(room + %" PRId64 ")",
                        argument->role == ROLE_FOUND_SIZE ? "size_t" : type_info[argument->buffer->type].spelling,
                        offset_of(signature, POSITION(signature->arguments, argument)));
}

/* The array's element number `at`. A growing state is laid out at its bounds. */
static const char *element_text(const Signature *signature, const Argument *argument, const Array *array) {
    Tuple held = argument->buffer->tensor->held ? *argument->buffer->tensor->held : SCALAR_SHAPE;
    const char *place = held.rank ? "0" : "at";
    int64_t stride = 1, held_stride = 1;
    for (int i = held.rank; i-- > 0;) {
        place = arena_format("at / %" PRId64 " %% %" PRId64 " * %" PRId64 " + %s", stride, array->extents[i],
                             held_stride, place);
        stride *= array->extents[i];
        held_stride *= evaluate_index(held.at[i], signature->program->self_test->dimensions);
    }
    return arena_format("(%s)[%s]", pointer_to(signature, argument), place);
}

/* Opens a block with a table of `count` elements, which lie `step` apart around the array. */
static void open_with_table(GString *out, Type type, const Array *array, int64_t count, int64_t step) {
    g_string_append_printf(out, "    {\n        static const %s table[] = {", type_info[type].spelling);
    for (int64_t i = 0; i < count; i++)
        g_string_append_printf(
            out, "%s%s,", i % NUMBERS_PER_LINE ? " " : "\n            ",
            literal_text(type, scalar_read(array->type, array->data, i * step % array_count(array))));
    g_string_append(out, "\n        };\n");
}

static void fill_input(GString *out, const Signature *signature, const Argument *argument) {
    const TestInput *input = &signature->program->self_test->inputs[argument->buffer->argument];
    int64_t stock = array_count(&input->stock);
    if (!stock)
        return;
    open_with_table(out, input->stock.type, &input->stock, stock, 1);
    const char *source = !input->columns
                             ? "at"
                             : arena_format("onnxcc_stock_place(%d, at, %" PRId64 ", %" PRId64 ")",
                                            argument->buffer->argument, stock / input->columns, input->columns);
    g_string_append_printf(out,
                           "        for (size_t at = 0; at < %" PRId64 "; at++)\n            %s = table[%s];\n    }\n",
                           array_count(&input->array), element_text(signature, argument, &input->array), source);
}

static void fail_if(GString *out, int indent, const Signature *signature, const char *condition) {
    g_string_append_printf(out, "%*sif (%s)\n%*s    return %s_ERROR_SELF_TEST;\n", indent, "", condition, indent, "",
                           signature->macro_prefix);
}

/* Elements that must be equal need no table. */
static void check_digest(GString *out, const Signature *signature, const Argument *argument, Array array) {
    size_t count = (size_t)array_count(&array);
    Type type = type_is_real(array.type) ? TYPE_UINT8 : argument->buffer->type;
    const void *data = packed_elements(array.type, array.data, count);
    count = type_info[array.type].packed_bits ? packed_size(array.type, count) : count;
    uint32_t digest = 1;
    for (size_t i = 0; i < count; i++) {
        Scalar value = scalar_read(type, data, (int64_t)i);
        digest = type == TYPE_STRING ? onnxcc_digest_text(digest, value.text)
                                     : onnxcc_digest_integer(digest, (uint64_t)value.integer);
    }
    g_string_append_printf(out,
                           "    {\n        uint32_t digest = 1;\n        for (size_t at = 0; at < %zu; at++)\n"
                           "            digest = onnxcc_digest_%s%s);\n",
                           count, type == TYPE_STRING ? "text(digest, " : "integer(digest, (uint64_t)",
                           element_text(signature, argument, &array));
    fail_if(out, 8, signature, arena_format("digest != %" PRIu32 "u", digest));
    g_string_append(out, "    }\n");
}

static bool has_common_factor(int64_t a, int64_t b) { return b ? has_common_factor(b, a % b) : a > 1; }

static void check_reals(GString *out, const Signature *signature, const Argument *argument, const TestOutput *output) {
    Type stored = output->array.type, type = type_info[stored].computed_as;
    int64_t all = array_count(&output->array), count = MIN(all, MOST_COMPARED_REALS), step = (all - 1) / count + 1;
    /* So that the sample does not keep to a few columns. */
    while (has_common_factor(all, step))
        step++;
    open_with_table(out, type, &output->array, count, step);
    const char *ours = element_text(signature, argument, &output->array);
    const char *allowed = literal_text(type, number(type, output->allowed)->value);
    g_string_append_printf(out,
                           "        for (size_t i = 0, at = 0; i < %" PRId64 "; i++, at = (at + %" PRId64
                           ") %% %" PRId64 ") {\n            const %s ours = %s, error = ours - table[i];\n",
                           count, step, all, type_info[type].spelling,
                           stored == type ? ours : arena_format("onnxcc_widen_%s(%s)", type_info[stored].name, ours));
    fail_if(out, 12, signature,
            arena_format("!(error <= %s && -error <= %s) && ours != table[i] && !(isnan(ours) && isnan(table[i]))",
                         allowed, allowed));
    g_string_append(out, "        }\n    }\n");
}

static void check_outputs(GString *out, const Signature *signature) {
    const Program *program = signature->program;
    int found = signature->arguments.count - program->found_sizes.count;
    for (int i = 0; i < program->outputs.count; i++) {
        const TestOutput *output = &program->self_test->outputs[i];
        Tuple shape = program->graph->main->results.items[i]->shape;
        for (int k = 0; k < shape.rank; k++)
            if (is_found_size(shape.at[k]))
                fail_if(out, 4, signature,
                        arena_format("*%s != %" PRId64, pointer_to(signature, signature->arguments.items[found++]),
                                     output->array.extents[k]));
        FOR_EACH (Argument, argument, signature->arguments) {
            if (!argument->buffer || argument->buffer != program->outputs.items[i] || !array_count(&output->array))
                continue;
            if (type_is_real(output->array.type) && type_info[output->array.type].size > 1)
                check_reals(out, signature, argument, output);
            else
                check_digest(out, signature, argument, output->array);
        }
    }
}

const char *self_test_text(Unit *unit, const Signature *signature) {
    const SelfTest *test = signature->program->self_test;
    if (!test)
        return "";
    PUSH_UNIQUE(unit->routine_files, g_intern_string("runtime/self_test.h"));
    GString *inputs = g_string_new(NULL), *arguments = g_string_new(NULL), *checks = g_string_new(NULL);
    g_string_printf(arguments, "room + %" PRId64 ", %" PRId64, offset_of(signature, signature->arguments.count),
                    model_workspace_size(signature->program));
    FOR_EACH (Argument, argument, signature->arguments) {
        if (argument->buffer && argument->buffer->kind == BUFFER_INPUT)
            fill_input(inputs, signature, argument);
        g_string_append_printf(arguments, ",\n        %s",
                               argument->buffer ? pointer_to(signature, argument)
                               : argument->dimension
                                   ? arena_format("%" PRId64, evaluate_index(argument->dimension, test->dimensions))
                                   : arena_format("%" PRIu64 "u", test->seed));
    }
    check_outputs(checks, signature);
    return embedded_template("templates/self_test.c.in", "name", signature->prefix, "NAME", signature->macro_prefix,
                             "alignment", arena_format("%d", ARGUMENT_ALIGNMENT), "inputs", arena_take(inputs),
                             "arguments", arena_take(arguments), "checks", arena_take(checks), NULL);
}
