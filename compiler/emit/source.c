/* Puts the source file together: declarations, the runtime that is used, weights, kernels and the entry. */
#include "base/embedded.h"
#include "base/text.h"
#include "emit/emit.h"
#include "emit/parts.h"

#include <inttypes.h>
#include <string.h>

static void add_variant_function(Unit *unit, const Signature *signature, int number) {
    Printer printer;
    printer_begin(&printer, unit, NULL, number);
    print_line(&printer, "(void)workspace;");
    FOR_EACH (Argument, argument, signature->arguments)
        print_line(&printer, "(void)%s;", argument->internal);
    print_block(&printer, unit->program->bodies[number]);
    print_line(&printer, "return %s_OK;", unit->macro_prefix);
    const char *text = arena_format("ONNXCC_KERNEL int onnxcc_variant_%d(%s) {\n%s}\n", number,
                                    variant_parameters(signature), printer_end(&printer));
    PUSH(unit->functions, arena_copy(&(Function){.text = text, .variants = 1u << number}, sizeof(Function)));
}

/* A variant is built if it is forced, or if none is and the C compiler's flags promise no better one. */
static void emit_variant_choice(FILE *out, const Target *target) {
    const char *none_forced = "1", *none_certain = "";
    for (int i = 0; i < target->variant_count; i++)
        none_forced =
            arena_format("%s && !defined(%s)", none_forced, variant_macro("ONNXCC_FORCE_", target->variants[i]));
    for (int i = 0; i < target->variant_count; i++) {
        const Variant *variant = target->variants[i];
        const char *has = variant_macro("ONNXCC_HAS_", variant);
        fprintf(out, "#if %s && \\\n    (defined(%s) || (%s%s))\n#define %s 1\n#else\n#define %s 0\n#endif\n",
                variant->possible, variant_macro("ONNXCC_FORCE_", variant), none_forced + strlen("1 && "), none_certain,
                has, has);
        none_certain = arena_format("%s && \\\n     !(%s && %s)", none_certain, has, variant->certain);
    }
    fputs("#if 1", out);
    for (int i = 0; i < target->variant_count; i++)
        fprintf(out, " && !%s", variant_macro("ONNXCC_HAS_", target->variants[i]));
    fputs("\n#error \"this C compiler cannot build the chosen instruction set; use --target auto or "
          "portable\"\n#endif\n\n",
          out);
}

static const char *variants_condition(const Target *target, unsigned variants) {
    TextList macros = {0};
    for (int i = 0; i < target->variant_count; i++)
        if (variants >> i & 1)
            PUSH(macros, variant_macro("ONNXCC_HAS_", target->variants[i]));
    return text_joined(macros, " || ");
}

TextList function_texts(const Unit *unit) {
    const Target *target = unit->program->target;
    unsigned all = unit->program->is_vectorised ? (1u << target->variant_count) - 1 : 1, open = all;
    TextList texts = {0};
    FOR_EACH (Function, function, unit->functions) {
        if (function->variants != open && open != all)
            PUSH(texts, "#endif\n\n");
        if (function->variants != open && function->variants != all)
            PUSH(texts, arena_format("#if %s\n\n", variants_condition(target, function->variants)));
        open = function->variants;
        PUSH(texts, function->text);
        PUSH(texts, "\n");
    }
    PUSH(texts, open != all ? "#endif\n\n" : "");
    return texts;
}

static const char *vector_runtime_text(const Unit *unit, const char *code) {
    const Target *target = unit->program->target;
    TextList files = {0};
    FOR_EACH (const char, file, unit->vector_files)
        PUSH(files, file);
    /* Each may use those that follow. */
    PUSH(files, "runtime/vector_short_floats.h");
    PUSH(files, "runtime/vector_angles.h");
    PUSH(files, "runtime/vector_logarithms.h");
    PUSH(files, "runtime/vector_math.h");
    PUSH(files, "runtime/vector_integers.h");
    GString *out = g_string_new(NULL);
    for (int i = 0; i < target->variant_count; i++) {
        const Variant *variant = target->variants[i];
        const char *text = "";
        for (int j = 0; variant->runtime && j <= files.count; j++) {
            const char *file = j < files.count ? files.items[j] : variant->runtime;
            text = arena_format("%s%s", runtime_text(file, variant, arena_format("%s%s", text, code)), text);
        }
        if (variant->features)
            text = arena_format("#define %s_FEATURES \"%s\"\n%s", variant_macro("", variant), variant->features, text);
        if (variant->runtime)
            g_string_append_printf(out, "#if %s\n%s#endif\n\n", variant_macro("ONNXCC_HAS_", variant), text);
    }
    return arena_take(out);
}

void emit_source(FILE *out, const Program *program) {
    if (program->target->is_gpu) {
        emit_cuda_source(out, program);
        return;
    }
    Signature signature = signature_of(program);
    Unit unit = unit_begin(program, signature.macro_prefix);
    int variant_count = program->is_vectorised ? program->target->variant_count : 1;
    for (int i = 0; i < variant_count; i++)
        add_variant_function(&unit, &signature, i);
    TextList code = function_texts(&unit);
    PUSH(code, entry_text(&unit, &signature, variant_count));
    PUSH(code, self_test_text(&unit, &signature));
    const char *calls = calls_in(code);

    emit_header(out, program);
    fputs(preamble_text(program->alignment), out);
    if (largest_object(program) > INT32_MAX)
        fprintf(out, "#if PTRDIFF_MAX < %" PRId64 "\n#error \"this model's buffers need 64-bit addresses\"\n#endif\n\n",
                largest_object(program));
    if (program->graph->options->threads > 1)
        fputs(embedded_file("templates/threads.c.in"), out);
    if (program->kernels.count)
        fputs(program->target->core || is_webassembly(program->target)
                  ? "void onnxcc_probe(int kernel, uint64_t steps);\n\n"
                  : embedded_file("templates/probe.c.in"),
              out);
    if (unit.tests_for_nan)
        fputs("#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__\n"
              "#error \"this model tests for NaN or infinity, which -ffast-math would break\"\n#endif\n\n",
              out);
    const char *vectors = program->is_vectorised ? vector_runtime_text(&unit, calls) : "";
    fputs(
        routines_text(unit.routine_files, arena_format("%s%s", vectors, calls), program->graph->options->links_runtime),
        out);
    if (program->is_vectorised)
        emit_variant_choice(out, program->target);
    fputs(vectors, out);
    emit_weights(out, program, unit.weights);
    FOR_EACH (const char, text, code)
        fputs(text, out);
    emit_described(out, &signature);
    unit_end(&unit);
}
