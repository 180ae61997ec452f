/* Names: of parameters, of variables, and of values that are needed more than once. */
#include "emit/printer.h"

#include "emit/signature.h"

#include <inttypes.h>
#include <string.h>

/* A longer formula is easier to read with a name. */
enum { LONGEST_NESTED_TEXT = 90 };

/* Past the variables that the schedules have made. */
enum { FIRST_PRINTER_VARIABLE = 1 << 28 };

static guint function_hash(gconstpointer function) { return g_str_hash(((const Function *)function)->rest); }

static gboolean function_equal(gconstpointer first, gconstpointer second) {
    const Function *a = first, *b = second;
    return g_str_equal(a->head, b->head) && g_str_equal(a->rest, b->rest);
}

static GHashTable *new_table(void) { return arena_watch(g_hash_table_new(NULL, NULL), WATCH_KEEPS); }

Unit unit_begin(const Program *program, const char *macro_prefix) {
    renumber_variables(FIRST_PRINTER_VARIABLE);
    return (Unit){program, macro_prefix, .function_by_text = g_hash_table_new(function_hash, function_equal),
                  .printed = new_table(), .weights = g_hash_table_new(NULL, NULL)};
}

void unit_end(Unit *unit) {
    g_hash_table_unref(unit->function_by_text);
    arena_destroy_watched(unit->printed);
    g_hash_table_unref(unit->weights);
}

void printer_begin(Printer *printer, Unit *unit, Printer *caller, int variant_number) {
    *printer =
        (Printer){unit, caller, variant_number, unit->program->target->variants[variant_number], g_string_new(NULL), 1};
    printer->variables = new_table();
    for (int i = 0; i < 2; i++)
        printer->values[i] = new_table();
}

const char *printer_end(Printer *printer) {
    arena_destroy_watched(printer->variables);
    for (int i = 0; i < 2; i++)
        arena_destroy_watched(printer->values[i]);
    return arena_take(printer->out);
}

void print_line(Printer *printer, const char *format, ...) {
    for (int i = 0; i < printer->indent; i++)
        g_string_append(printer->out, "    ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(printer->out, format, arguments);
    va_end(arguments);
    g_string_append_c(printer->out, '\n');
}

const char *fresh_name(Printer *printer, const char *stem) { return arena_format("%s%d", stem, printer->name_count++); }

static Parameter *parameter_for(Printer *printer, const void *source) {
    FOR_EACH (Parameter, parameter, printer->parameters)
        if (parameter->source == source)
            return parameter;
    Parameter *parameter = NEW(Parameter);
    parameter->source = source;
    PUSH(printer->parameters, parameter);
    return parameter;
}

const char *leaf_name(Printer *printer, Expression *leaf) {
    if (leaf->operation == OP_SIZE)
        leaf = size_variable(leaf->tensor);
    const char *name = g_hash_table_lookup(printer->variables, leaf);
    if (name)
        return name;
    if (!printer->caller) {
        g_assert(leaf->operation == OP_DIMENSION || leaf->operation == OP_SEED);
        return leaf->operation == OP_SEED ? "seed" : dimension_name(leaf);
    }
    Parameter *parameter = parameter_for(printer, leaf);
    if (!parameter->name)
        *parameter = (Parameter){leaf, type_info[leaf->type].spelling, fresh_name(printer, "n")};
    return parameter->name;
}

const char *buffer_pointer(Printer *printer, Buffer *buffer, bool is_written) {
    const char *type = type_info[buffer->type].spelling;
    if (buffer->kind == BUFFER_STACK || buffer->kind == BUFFER_VIEW)
        return g_hash_table_lookup(printer->variables, buffer);
    if (printer->caller && (!printer->is_part || buffer->kind == BUFFER_INPUT || buffer->kind == BUFFER_OUTPUT)) {
        Parameter *parameter = parameter_for(printer, buffer);
        if (!parameter->name) {
            const char *name = fresh_name(printer, buffer->kind == BUFFER_WEIGHTS ? "weights" : "data");
            *parameter = (Parameter){buffer, type, name, .is_pointer = true};
        }
        parameter->is_written |= is_written;
        return parameter->name;
    }
    if (buffer->kind == BUFFER_WEIGHTS) {
        g_hash_table_add(printer->unit->weights, buffer);
        return is_launching(printer) ? arena_format("weights + %" PRId64, printer->unit->device_offsets[buffer->number])
                                     : weights_pointer(buffer);
    }
    if (buffer->kind == BUFFER_WORKSPACE && is_launching(printer))
        return arena_format("workspace + %s%s", is_constant(buffer->offset) ? "" : "(uint64_t)",
                            operand_text(printer, buffer->offset));
    if (buffer->kind == BUFFER_WORKSPACE && printer->is_part)
        *parameter_for(printer, printer->unit) = (Parameter){printer->unit, "unsigned char", "*workspace", "workspace"};
    if (buffer->kind == BUFFER_WORKSPACE)
        return arena_format("((%s *)(workspace + %s))", type, operand_text(printer, buffer->offset));
    return argument_name(buffer);
}

const char *failure_pointer(Printer *printer) {
    *parameter_for(printer, printer->unit) = (Parameter){printer->unit, "int", "failure", "failure", true, true};
    return "failure";
}

const char *type_spelling(Printer *printer, Type type, bool is_vector) {
    if (!is_vector)
        return type_info[type].spelling;
    printer->uses_vectors = true;
    return arena_format("%s_%s", printer->variant->name,
                        type_is_real(type)  ? "float"
                        : type == TYPE_BOOL ? "mask"
                                            : "int");
}

static const char *declare(Printer *printer, Expression *value, bool is_splat, const char *text) {
    const char *name = fresh_name(printer, "t");
    if (printer->is_accumulating && value->operation == OP_READ && value->type == TYPE_FLOAT &&
        (is_splat ? GPOINTER_TO_INT(g_hash_table_lookup(printer->times_spread, value)) > 1 : value->uses & USES_VECTOR))
        text = arena_format("%s_held(%s)", printer->variant->name, text);
    Type type = is_wide_index(printer, value) ? TYPE_INT64 : value->type;
    print_line(printer, "const %s %s = %s;", type_spelling(printer, type, is_splat || value->uses & USES_VECTOR), name,
               text);
    g_hash_table_insert(printer->values[is_splat], value, (gpointer)name);
    PUSH(printer->named[is_splat], value);
    return name;
}

const char *name_under_key(Printer *printer, Expression *key, const char *type, const char *text) {
    const char *name = fresh_name(printer, "t");
    print_line(printer, "const %s %s = %s;", type, name, text);
    g_hash_table_insert(printer->values[1], key, (gpointer)name);
    PUSH(printer->named[1], key);
    return name;
}

static bool is_sum_or_product(const Expression *value) {
    return value->type == TYPE_INDEX && (value->operation == OP_ADD || value->operation == OP_MULTIPLY);
}

static const char *spell(Printer *printer, Expression *value, bool must_name) {
    if (is_constant(value))
        return literal_text(value->type, value->value);
    if (is_leaf(value))
        return leaf_name(printer, value);
    const char *text = g_hash_table_lookup(printer->values[0], value);
    if (text)
        return text;
    text = value->uses & USES_VECTOR || value->operation == OP_ACROSS ? spell_vector(printer, value)
                                                                      : spell_scalar(printer, value);
    bool is_shared = printer->times_needed && GPOINTER_TO_INT(g_hash_table_lookup(printer->times_needed, value)) > 1;
    if (value->type == TYPE_INDEX)
        is_shared = printer->checks_overflow || !is_sum_or_product(value);
    /* Every thread of a warp must take part, so it cannot lie in one side of a choice. */
    must_name |= value->operation == OP_EXCHANGE;
    return must_name || is_shared || strlen(text) > LONGEST_NESTED_TEXT ? declare(printer, value, false, text) : text;
}

const char *value_text(Printer *printer, Expression *value) { return spell(printer, value, false); }

static const char *enclosed(const char *text) {
    int depth = 0;
    for (const char *at = text; *at; at++) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (depth == 0 && strchr(" -!~", *at))
            return arena_format("(%s)", text);
    }
    return text;
}

const char *operand_text(Printer *printer, Expression *value) { return enclosed(spell(printer, value, false)); }

const char *atom_text(Printer *printer, Expression *value) { return enclosed(spell(printer, value, true)); }

const char *vector_text(Printer *printer, Expression *value) {
    if (value->uses & USES_VECTOR)
        return value_text(printer, value);
    const char *name = g_hash_table_lookup(printer->values[1], value);
    return name ? name : declare(printer, value, true, spell_splat(printer, value));
}

const char *address_text(Printer *printer, Expression *read, bool is_written) {
    const char *pointer = buffer_pointer(printer, read->buffer, is_written);
    if (is_value(read->operands[0], 0))
        return pointer;
    return arena_format("&%s[%s]", pointer, value_text(printer, read->operands[0]));
}
