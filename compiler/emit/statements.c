/* Statements in C. A kernel becomes a function of whatever it uses, and kernels with equal text share one. */
#include "base/text.h"
#include "emit/printer.h"
#include "ir/call.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { COMMENT_WIDTH = 100 };
/* A C compiler takes more than linear time over one function, so a block of more kernels is cut into parts. */
enum { MOST_KERNELS = 1024, PART_KERNELS = 128, FEWEST_PART_KERNELS = 4 };

static const char *origins_comment(TextList origins, int indent) {
    GString *out = g_string_new("/*");
    size_t line_start = 0;
    for (int i = 0; i < origins.count; i++) {
        if (out->len - line_start > COMMENT_WIDTH) {
            line_start = out->len;
            g_string_append_printf(out, "\n%*s", 4 * indent + 2, "");
        }
        g_string_append_printf(out, " %s%s", text_in_comment(origins.items[i]), i + 1 < origins.count ? "," : "");
    }
    g_string_append(out, origins.count ? " */" : " A copy. */");
    return arena_take(out);
}

/* Forgets the values named since the marks: all of them, or those that a store may have changed. */
static void forget(Printer *printer, const int marks[2], bool all) {
    for (int kind = 0; kind < 2; kind++) {
        ExpressionList *named = &printer->named[kind];
        int kept = marks[kind];
        for (int i = kept; i < named->count; i++)
            if (all || named->items[i]->uses & USES_MEMORY)
                g_hash_table_remove(printer->values[kind], named->items[i]);
            else
                named->items[kept++] = named->items[i];
        named->count = kept;
    }
}

static void print_nested(Printer *printer, Block block) {
    int marks[] = {printer->named[0].count, printer->named[1].count};
    printer->indent++;
    print_block(printer, block);
    printer->indent--;
    forget(printer, marks, true);
}

static const char *function_head(const Printer *kernel, const Statement *statement) {
    if (is_on_device(kernel))
        return arena_format("extern \"C\" __global__ void __launch_bounds__(%d)", statement->threads);
    const char *variant = text_in_capitals(kernel->variant->name);
    return arena_format("ONNXCC_KERNEL %s%s", kernel->uses_vectors ? arena_format("%s_TARGET ", variant) : "",
                        kernel->may_fail ? "int" : "void");
}

static const Function *function_for(Printer *kernel, const Statement *statement) {
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH (Parameter, parameter, kernel->parameters)
        g_string_append_printf(text, "%s%s%s %s%s", text->len ? ", " : "",
                               parameter->is_pointer && !parameter->is_written ? "const " : "", parameter->type,
                               parameter->is_pointer ? "*restrict " : "", parameter->name);
    g_string_append_printf(text, "%s) {\n%s}\n", text->len ? "" : "void", kernel->out->str);
    Unit *unit = kernel->unit;
    Function wanted = {.head = function_head(kernel, statement), .rest = text->str};
    Function *function = g_hash_table_lookup(unit->function_by_text, &wanted);
    if (!function) {
        function = arena_copy(&wanted, sizeof wanted);
        function->number = unit->functions.count;
        function->name = arena_format(
            "%s_kernel_%d", is_on_device(kernel) ? unit->program->graph->options->name : "onnxcc", function->number);
        const char *comment =
            statement->is_part ? "/* Some steps of a long run. */" : origins_comment(statement->origins, 0);
        function->text = arena_format("%s\n%s %s(%s", comment, wanted.head, function->name, wanted.rest);
        function->rest = function->text + strlen(function->text) - text->len;
        g_hash_table_add(unit->function_by_text, function);
        PUSH(unit->functions, function);
    }
    function->variants |= 1u << kernel->variant_number;
    return function;
}

static void print_failure(Printer *printer, const char *status) {
    printer->may_fail = true;
    if (is_on_device(printer))
        print_line(printer, "{ *%s = %s; return; }", failure_pointer(printer), status);
    else
        print_line(printer, "return %s;", status);
}

static void print_status_check(Printer *printer, const char *call) {
    const char *status = fresh_name(printer, "status");
    print_line(printer, "const int %s = %s;", status, call);
    print_line(printer, "if (%s != %s_OK)", status, printer->unit->macro_prefix);
    printer->indent++;
    print_failure(printer, status);
    printer->indent--;
}

static const Printer *printed_kernel(Printer *printer, const Statement *statement) {
    const Printer *known = g_hash_table_lookup(printer->unit->printed, statement->body.items);
    if (known && known->variant_number == printer->variant_number)
        return known;
    Printer kernel;
    printer_begin(&kernel, printer->unit, printer, printer->variant_number);
    kernel.is_part = statement->is_part;
    if (printer->unit->may_fail) {
        print_line(&kernel, "if (*%s)", failure_pointer(&kernel));
        print_line(&kernel, "    return;");
    }
    print_block(&kernel, statement->body);
    if (kernel.may_fail && !is_on_device(&kernel))
        print_line(&kernel, "return %s_OK;", printer->unit->macro_prefix);
    kernel.function = function_for(&kernel, statement);
    g_string_truncate(kernel.out, 0);
    printer_end(&kernel);
    known = arena_copy(&kernel, sizeof kernel);
    if (statement->buffers.count)
        g_hash_table_insert(printer->unit->printed, statement->body.items, (gpointer)known);
    return known;
}

static void print_kernel(Printer *printer, const Statement *statement) {
    for (int i = 0; i < statement->targets.count; i++)
        g_hash_table_insert(printer->variables, statement->targets.items[i],
                            (gpointer)value_text(printer, statement->values.items[i]));
    const Printer *kernel = printed_kernel(printer, statement);
    FOR_EACH (Parameter, parameter, kernel->parameters) {
        void *source = (void *)parameter->source;
        if (source != printer->unit)
            parameter->argument = parameter->is_pointer
                                      ? buffer_pointer(printer, actual_buffer(statement, source), parameter->is_written)
                                      : leaf_name(printer, source);
    }
    if (is_on_device(kernel)) {
        printer->unit->may_fail |= kernel->may_fail;
        print_launch(printer, statement, kernel, kernel->function->number);
        return;
    }
    GString *arguments = g_string_new(NULL);
    FOR_EACH (Parameter, parameter, kernel->parameters)
        g_string_append_printf(arguments, "%s%s", arguments->len ? ", " : "", parameter->argument);
    const char *call = arena_format("%s(%s)", kernel->function->name, arena_take(arguments));
    if (kernel->may_fail)
        print_status_check(printer, call);
    else
        print_line(printer, "%s;", call);
}

static void print_declaration(Printer *printer, Expression *target, Expression *value) {
    bool is_vector = target->uses & USES_VECTOR, is_assigned = target->uses & USES_MEMORY;
    const char *text = is_vector ? vector_text(printer, value) : value_text(printer, value);
    const char *name = fresh_name(printer, is_assigned ? "total" : "n");
    g_hash_table_insert(printer->variables, target, (gpointer)name);
    print_line(printer, "%s%s %s = %s;", is_assigned ? "" : "const ", type_spelling(printer, target->type, is_vector),
               name, text);
    /* What uses an index may have been simplified away. */
    if (!is_assigned)
        print_line(printer, "(void)%s;", name);
}

static void print_assignment(Printer *printer, Expression *target, Expression *value) {
    if (target->operation == OP_READ && target->uses & USES_VECTOR) {
        print_vector_store(printer, target, value);
        return;
    }
    const char *text = target->uses & USES_VECTOR ? vector_text(printer, value) : value_text(printer, value);
    if (target->operation == OP_READ)
        buffer_pointer(printer, target->buffer, true);
    print_line(printer, "%s = %s;", is_leaf(target) ? leaf_name(printer, target) : spell_scalar(printer, target), text);
}

static void print_copy(Printer *printer, const Statement *statement) {
    if (is_launching(printer)) {
        print_device_copy(printer, statement);
        return;
    }
    Expression *to = statement->targets.items[0];
    const char *count = atom_text(printer, statement->subject);
    const char *target = address_text(printer, to, true),
               *source = address_text(printer, statement->values.items[0], false);
    print_line(printer, "memcpy(%s, %s, (size_t)%s * sizeof(%s));", target, source, count,
               type_info[to->type].spelling);
}

static const char *array_text(Printer *printer, const char *type, TextList items) {
    if (!items.count)
        return "NULL";
    /* C++ has no compound literals. */
    const char *name = fresh_name(printer, "list");
    print_line(printer, "%s %s[] = {%s};", type, name, text_joined(items, ", "));
    return name;
}

static void print_call(Printer *printer, const Statement *statement) {
    TextList inputs = {0}, outputs = {0}, sizes = {0};
    FOR_EACH (Expression, input, statement->values)
        PUSH(inputs, address_text(printer, input, false));
    FOR_EACH (Expression, output, statement->targets)
        PUSH(outputs, address_text(printer, output, true));
    FOR_EACH (Expression, size, statement->sizes)
        PUSH(sizes, arena_format("%s%s", is_constant(size) ? "" : "(ptrdiff_t)", operand_text(printer, size)));
    const char *heap = statement->subject ? address_text(printer, statement->subject, true) : "NULL";
    PUSH_UNIQUE(printer->unit->routine_files, g_intern_string(statement->routine->file));
    const char *name = statement->routine->name;
    if (statement->routine->vector_name && printer->variant->lanes > 1) {
        PUSH_UNIQUE(printer->unit->vector_files, g_intern_string(statement->routine->vector_file));
        name = arena_format("%s_%s", printer->variant->name, statement->routine->vector_name);
        printer->uses_vectors = true;
    }
    const char *read = array_text(printer, "const void *const", inputs);
    const char *written = array_text(printer, "void *const", outputs);
    print_status_check(printer, arena_format("%s(%s, %s, %s, %s)", name, read, written,
                                             array_text(printer, "const ptrdiff_t", sizes), heap));
}

static void print_compound(Printer *printer, const Statement *statement) {
    Expression *subject = statement->subject;
    if (statement->kind == STATEMENT_FOR) {
        const char *extent = atom_text(printer, subject->operands[0]), *name = fresh_name(printer, "i");
        g_hash_table_insert(printer->variables, subject, (gpointer)name);
        if (statement->is_shared)
            print_line(printer, "ONNXCC_OPENMP(omp for schedule(static)%s)", statement->needs_no_wait ? " nowait" : "");
        if (statement->is_unrolled && is_on_device(printer))
            print_line(printer, "#pragma unroll");
        print_line(printer, "for (ptrdiff_t %s = 0; %s < %s; %s++) {", name, name, extent, name);
    } else if (statement->kind == STATEMENT_WHILE && is_launching(printer)) {
        print_line(printer, "for (;;) {");
        printer->indent++;
        print_line(printer, "if (!%s)", spell_scalar(printer, subject));
        print_line(printer, "    break;");
        printer->indent--;
    } else {
        /* A loop's condition is one read, which must be spelled in place. */
        const char *condition =
            statement->kind == STATEMENT_WHILE ? spell_scalar(printer, subject) : value_text(printer, subject);
        print_line(printer, "%s (%s) {", statement->kind == STATEMENT_WHILE ? "while" : "if", condition);
    }
    print_nested(printer, statement->body);
    if (statement->otherwise.count) {
        print_line(printer, "} else {");
        print_nested(printer, statement->otherwise);
    }
    print_line(printer, "}");
}

/* The first thread works alone, since what the kernels before left in a cache is in its own. */
static void print_team(Printer *printer, const Statement *statement) {
    if (statement->kind == STATEMENT_TEAM)
        print_line(printer, "ONNXCC_OPENMP(omp parallel num_threads(%s))", value_text(printer, statement->subject));
    else
        print_line(printer, "ONNXCC_FIRST_THREAD");
    print_line(printer, "{");
    print_nested(printer, statement->body);
    print_line(printer, "}");
    if (statement->kind == STATEMENT_ALONE)
        print_line(printer, "ONNXCC_OPENMP(omp barrier)");
}

static void print_statement(Printer *printer, const Statement *statement) {
    if (statement->origins.count)
        print_line(printer, "%s", origins_comment(statement->origins, printer->indent));

    switch (statement->kind) {
    case STATEMENT_FOR:
    case STATEMENT_WHILE:
    case STATEMENT_IF:
        print_compound(printer, statement);
        break;
    case STATEMENT_TEAM:
    case STATEMENT_ALONE:
        print_team(printer, statement);
        break;
    case STATEMENT_DECLARE:
    case STATEMENT_ASSIGN:
        for (int i = 0; i < statement->targets.count; i++)
            (statement->kind == STATEMENT_DECLARE ? print_declaration : print_assignment)(
                printer, statement->targets.items[i], statement->values.items[i]);
        break;
    case STATEMENT_ARRAY: {
        Buffer *buffer = statement->subject->buffer;
        const char *name = fresh_name(printer, "tile");
        g_hash_table_insert(printer->variables, buffer, (gpointer)name);
        print_line(printer, "%s%s %s[%" PRId64 "]%s;", buffer->is_shared ? "__shared__ ONNXCC_ALIGNED " : "",
                   type_info[buffer->type].spelling, name, buffer->count->maximum,
                   buffer->is_shared ? "" : " ONNXCC_ALIGNED");
        break;
    }
    case STATEMENT_VIEW: {
        const char *start = address_text(printer, statement->values.items[0], false),
                   *name = fresh_name(printer, "view");
        g_hash_table_insert(printer->variables, statement->subject->buffer, (gpointer)name);
        print_line(printer, "const %s *%s = onnxcc_opaque(%s);", type_info[statement->subject->type].spelling, name,
                   start);
        break;
    }
    case STATEMENT_RELEASE:
        print_line(printer, "%s_release_registers();", printer->variant->name);
        break;
    case STATEMENT_COPY:
        print_copy(printer, statement);
        break;
    case STATEMENT_PREFETCH:
    case STATEMENT_PREFETCH_NEAR: {
        const char *pointer = buffer_pointer(printer, statement->subject->buffer, false);
        print_line(printer, "__builtin_prefetch((const void *)((uintptr_t)%s + (size_t)%s * sizeof *%s), 0, %d);",
                   pointer, operand_text(printer, statement->subject->operands[0]), pointer,
                   statement->kind == STATEMENT_PREFETCH ? 2 : 3);
        break;
    }
    case STATEMENT_CALL:
        print_call(printer, statement);
        break;
    case STATEMENT_PROBE:
        print_line(printer, "onnxcc_probe(%s, (uint64_t)%s);", value_text(printer, statement->subject),
                   operand_text(printer, statement->values.items[0]));
        break;
    case STATEMENT_FAIL:
        print_failure(printer, arena_format("%s_%s", printer->unit->macro_prefix, status_info[statement->status].name));
        break;
    case STATEMENT_POSITION:
        for (int i = 0; i < statement->targets.count; i++) {
            const char *name = fresh_name(printer, i ? "thread" : "block");
            g_hash_table_insert(printer->variables, statement->targets.items[i], (gpointer)name);
            print_line(printer, "const ptrdiff_t %s = (ptrdiff_t)%s.x;", name, i ? "threadIdx" : "blockIdx");
        }
        break;
    case STATEMENT_BARRIER:
        print_line(printer, statement->threads == WARP ? "__syncwarp();" : "__syncthreads();");
        break;
    case STATEMENT_KERNEL:
        print_kernel(printer, statement);
        break;
    }
}

static bool is_infinite(const Expression *e) { return is_constant(e) && type_is_real(e->type) && isinf(e->value.real); }

/* Returns the count before. */
static int count_use(GHashTable *counts, Expression *e) {
    int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, e));
    g_hash_table_insert(counts, e, GINT_TO_POINTER(count + 1));
    return count;
}

static void count_needs(Printer *printer, Expression *e) {
    if (count_use(printer->times_needed, e) || is_leaf(e) || !(e->uses & USES_MEMORY))
        return;
    if (e->operation >= OP_LESS && e->operation <= OP_EQUAL)
        printer->unit->tests_for_nan |=
            e->operands[0] == e->operands[1] || is_infinite(e->operands[0]) || is_infinite(e->operands[1]);
    for (int i = 0; i < e->count; i++) {
        /* A scalar in a vector operation is spread once, and that vector is what is shared. */
        bool is_spread = e->uses & USES_VECTOR && !(e->operands[i]->uses & USES_VECTOR);
        if (is_spread)
            count_use(printer->times_spread, e->operands[i]);
        if (!is_spread || !g_hash_table_contains(printer->times_needed, e->operands[i]))
            count_needs(printer, e->operands[i]);
    }
}

static int kernels_in(Block block) {
    int count = 0;
    FOR_EACH (Statement, statement, block)
        count +=
            statement->kind == STATEMENT_KERNEL ? 1 : kernels_in(statement->body) + kernels_in(statement->otherwise);
    return count;
}

/* Declarations stay, since later parts may need them. So does a statement that is long by itself. */
static Block in_parts(Block block) {
    Block parts = {0};
    for (int first = 0, end; first < block.count; first = end) {
        int kernels = 0;
        for (end = first; end < block.count && block.items[end]->kind != STATEMENT_DECLARE && kernels < PART_KERNELS;
             end++) {
            int own = kernels_in((Block){block.items + end, 1});
            if (own > MOST_KERNELS)
                break;
            kernels += own;
        }
        end = MAX(end, first + 1);
        Block *place = &parts;
        if (kernels >= FEWEST_PART_KERNELS) {
            Statement *part = block_add(&parts, STATEMENT_KERNEL, NULL);
            part->is_part = true;
            place = &part->body;
        }
        for (int i = first; i < end; i++)
            PUSH(*place, block.items[i]);
    }
    return parts;
}

/* A check, or the store of an integer, that no loop over elements repeats. */
static bool is_sizing(const Statement *statement) {
    const Expression *target = statement->kind == STATEMENT_ASSIGN ? statement->targets.items[0] : NULL;
    bool fails = statement->kind == STATEMENT_IF && statement->body.count == 1 &&
                 statement->body.items[0]->kind == STATEMENT_FAIL;
    if (!fails && !(target && (target->type == TYPE_INDEX || target->type == TYPE_INT64)))
        return false;
    unsigned uses = fails ? statement->subject->uses : target->uses | statement->values.items[0]->uses;
    return !(uses & (USES_VARIABLE | USES_VECTOR));
}

void print_block(Printer *printer, Block block) {
    if (!printer->caller && !is_launching(printer) && kernels_in(block) > MOST_KERNELS)
        block = in_parts(block);
    const Printer outer = *printer;
    g_autoptr(GHashTable) times_needed = printer->times_needed = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) times_spread = printer->times_spread = g_hash_table_new(NULL, NULL);
    FOR_EACH (Statement, statement, block) {
        int marks[] = {printer->named[0].count, printer->named[1].count};
        g_hash_table_remove_all(times_needed);
        g_hash_table_remove_all(times_spread);
        printer->is_accumulating = statement->kind == STATEMENT_ASSIGN && is_leaf(statement->targets.items[0]);
        printer->is_sizing = is_sizing(statement);
        FOR_EACH (Expression, value, statement->values)
            count_needs(printer, value);
        if (statement->kind == STATEMENT_IF)
            count_needs(printer, statement->subject);
        print_statement(printer, statement);
        forget(printer, marks, false);
        arena_collect();
    }
    printer->times_needed = outer.times_needed;
    printer->times_spread = outer.times_spread;
    printer->is_accumulating = outer.is_accumulating;
    printer->is_sizing = outer.is_sizing;
}
