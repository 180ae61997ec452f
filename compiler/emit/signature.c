#include "emit/signature.h"

#include "base/text.h"
#include "ir/bounds.h"

#include <string.h>

/* Words of C and C++, and macros that their standard headers or compilers define. */
static const char reserved_pattern[] =
    "^(alignas|alignof|and|and_eq|asm|assert|auto|bitand|bitor|bool|break|case|catch|char|class|co_await|co_return|"
    "co_yield|compl|complex|concept|const|const_cast|consteval|constexpr|constinit|continue|decltype|default|delete|do|"
    "double|dynamic_cast|else|enum|errno|explicit|export|extern|false|far|float|for|friend|goto|i386|if|imaginary|"
    "inline|int|interface|linux|long|math_errhandling|mutable|namespace|near|new|noexcept|noreturn|not|not_eq|nullptr|"
    "operator|or|or_eq|private|protected|public|register|reinterpret_cast|requires|restrict|return|short|signed|"
    "sizeof|static|static_assert|static_cast|stderr|stdin|stdout|struct|switch|template|this|thread_local|throw|true|"
    "try|typedef|typeid|typename|typeof|typeof_unqual|union|unix|unsigned|using|virtual|void|volatile|while|workspace|"
    "workspace_size|xor|xor_eq|(u?int\\w*|size|ptrdiff|w?char\\d*)_t|I|NULL|NAN|INFINITY|EOF|BUFSIZ|MAXFLOAT|"
    "(BIG|LITTLE|PDP)_ENDIAN|BYTE_ORDER|NFDBITS|(M|FP|FD|HUGE|MATH|EXIT|ONNXCC|AVX512|AVX2|NEON)_[A-Z0-9_]+|"
    "(avx512|avx2|neon)_\\w+|[A-Z0-9_]+_(MIN|MAX|WIDTH))$";

typedef struct Namer {
    GRegex *reserved;
    GHashTable *taken;   /* in capitals, since macros would not tell the cases apart */
    GHashTable *numbers; /* the last that each name was given */
    const char *macro_prefix;
} Namer;

/* Each run of other characters becomes one underscore. */
static const char *plain_identifier(const char *name) {
    GString *out = g_string_new(NULL);
    for (const char *at = name; *at; at++)
        if (g_ascii_isalnum(*at))
            g_string_append_c(out, *at);
        else if (out->len && out->str[out->len - 1] != '_')
            g_string_append_c(out, '_');
    if (out->len && out->str[out->len - 1] == '_')
        g_string_truncate(out, out->len - 1);
    if (!g_ascii_isalpha(out->str[0]))
        g_string_prepend(out, out->len ? "tensor_" : "tensor");
    return arena_take(out);
}

static const char *claim(Namer *namer, const char *name) {
    const char *plain = plain_identifier(name);
    if (g_regex_match(namer->reserved, plain, 0, NULL) || g_str_has_prefix(plain, namer->macro_prefix))
        plain = arena_format("%s_value", plain);
    const char *identifier = plain;
    int number = MAX(GPOINTER_TO_INT(g_hash_table_lookup(namer->numbers, plain)), 1);
    while (!g_hash_table_add(namer->taken, (gpointer)text_in_capitals(identifier)))
        identifier = arena_format("%s_%d", plain, ++number);
    g_hash_table_insert(namer->numbers, (gpointer)plain, GINT_TO_POINTER(number));
    return identifier;
}

/* Names that need no change are claimed first, so that `a.b` never takes the name of `a_b`. */
static void name_arguments(Signature *signature, TextList names) {
    g_autoptr(GRegex) reserved = g_regex_new(reserved_pattern, 0, 0, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    Namer namer = {reserved, taken, numbers, arena_format("%s_", signature->macro_prefix)};
    static const char *const gpu_parameters[] = {"GPU", "DEVICE", "STREAM"};
    for (size_t i = 0; signature->program->target->is_gpu && i < G_N_ELEMENTS(gpu_parameters); i++)
        g_hash_table_add(taken, (gpointer)gpu_parameters[i]);
    /* Its capacity would be the macro of a status. */
    FOR_EACH (Argument, argument, signature->arguments)
        if (argument->role == ROLE_FOUND_SIZE &&
            g_ascii_strcasecmp(plain_identifier(names.items[argument->count]), "error") == 0)
            g_hash_table_add(taken, "ERROR");
    for (int changed = 0; changed < 2; changed++)
        for (int i = 0; i < names.count; i++)
            if ((strcmp(plain_identifier(names.items[i]), names.items[i]) != 0) == changed)
                signature->arguments.items[i]->identifier = claim(&namer, names.items[i]);
    for (int i = names.count; i < signature->arguments.count; i++) {
        Argument *found = signature->arguments.items[i];
        const Argument *output = signature->arguments.items[found->count];
        found->identifier = claim(&namer, arena_format("%s_%s", output->identifier, found->identifier));
    }
}

const char *dimension_name(const Expression *dimension) {
    return arena_format("dimension%d", (int)dimension->value.integer);
}

const char *argument_name(const Buffer *buffer) {
    return arena_format("%s%d", buffer->kind == BUFFER_INPUT ? "input" : "output", buffer->argument);
}

static Argument *add_argument(Signature *signature, Argument argument) {
    /* The others come role by role. */
    const Argument *last =
        signature->arguments.count ? signature->arguments.items[signature->arguments.count - 1] : NULL;
    argument.slot = is_tensor(&argument)                  ? signature->tensor_count
                    : last && last->role == argument.role ? last->slot + 1
                                                          : 0;
    signature->tensor_count += is_tensor(&argument);
    PUSH(signature->arguments, arena_copy(&argument, sizeof argument));
    return signature->arguments.items[signature->arguments.count - 1];
}

static void add_size(Signature *signature, const char *name, Expression *value) {
    PUSH(signature->sizes, arena_copy(&(Size){name, value}, sizeof(Size)));
}

static const char *shape_text(Tuple shape) {
    TextList extents = {0};
    for (int i = 0; i < shape.rank; i++)
        PUSH(extents, is_found_size(shape.at[i]) ? "found" : expression_text(shape.at[i]));
    return text_joined(extents, ", ");
}

static void add_tensor(Signature *signature, Buffer *buffer, const char *name) {
    const Tensor *tensor = buffer->tensor;
    Role role = buffer->kind == BUFFER_OUTPUT                                ? ROLE_OUTPUT
                : INDEXED_POSITION(signature->program->outputs, buffer) >= 0 ? ROLE_STATE
                                                                             : ROLE_INPUT;
    const char *description = arena_format("%s \"%s\": %s[%s]",
                                           role == ROLE_INPUT   ? "input"
                                           : role == ROLE_STATE ? "state"
                                                                : "output",
                                           name, type_info[tensor->type].name, shape_text(tensor->shape));
    if (tensor->held)
        description = arena_format("%s, laid out as [%s]", description, shape_text(*tensor->held));
    if (type_info[tensor->type].packed_bits)
        description = arena_format("%s, packed; its count is in bytes", description);
    const char *type = arena_format("%s%s *", role == ROLE_INPUT ? "const " : "", type_info[buffer->type].spelling);
    if (buffer->type == TYPE_STRING)
        type = role == ROLE_INPUT ? "const char *const *" : "const char **";
    add_argument(signature,
                 (Argument){role, NULL, argument_name(buffer), type, text_in_comment(description), .buffer = buffer});
}

static void add_tensor_sizes(Signature *signature, Argument *argument) {
    const Tensor *tensor = argument->buffer->tensor;
    Tuple shape = held_shape(tensor);
    bool is_found = is_found_size(tuple_product(shape));
    argument->count = signature->sizes.count;
    add_size(signature, arena_format("%s_%s", argument->identifier, is_found ? "capacity" : "count"),
             argument->buffer->count);
    for (int i = 0; i < shape.rank; i++)
        if (!is_found_size(shape.at[i]))
            add_size(signature, arena_format("%s_dim%d", argument->identifier, i), shape.at[i]);
}

Signature signature_of(const Program *program) {
    const Graph *graph = program->graph;
    Signature signature = {program, graph->options->name, text_in_capitals(graph->options->name)};
    TextList names = {0};
    FOR_EACH (Expression, dimension, graph->dimensions) {
        const char *description = arena_format("dimension \"%s\": %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT,
                                               dimension->name, dimension->minimum, dimension->maximum);
        add_argument(&signature, (Argument){ROLE_DIMENSION, NULL, dimension_name(dimension), "size_t ",
                                            text_in_comment(description), dimension});
        PUSH(names, dimension->name);
    }
    if (graph->takes_seed) {
        add_argument(&signature,
                     (Argument){ROLE_SEED, NULL, "seed", "uint64_t ", "the same seed draws the same numbers"});
        PUSH(names, "seed");
    }
    int first_tensor = names.count;
    FOR_EACH (Buffer, input, program->inputs) {
        PUSH(names, graph->input_names.items[input->argument]);
        add_tensor(&signature, input, names.items[names.count - 1]);
    }
    Tensor **labels = NEW_ARRAY(Tensor *, program->outputs.count);
    FOR_EACH (Port, port, graph->output_ports)
        labels[port->first] = port->labels;
    FOR_EACH (Buffer, output, program->outputs)
        if (output->kind == BUFFER_OUTPUT) {
            PUSH(names, graph->output_names.items[output->argument]);
            add_tensor(&signature, output, names.items[names.count - 1]);
            signature.arguments.items[names.count - 1]->labels = labels[output->argument];
        }
    BufferList found_buffers = {0};
    FOR_EACH (Buffer, buffer, program->buffers)
        if (holds_found_size(buffer))
            PUSH(found_buffers, buffer);
    /* Until it is named, a found size holds the place of its output in `count`. */
    for (int i = first_tensor, found = 0; i < names.count; i++) {
        Tuple shape = signature.arguments.items[i]->buffer->tensor->shape;
        for (int k = 0; k < shape.rank && found < found_buffers.count; k++)
            if (is_found_size(shape.at[k])) {
                Buffer *buffer = found_buffers.items[found++];
                const char *description = arena_format("receives extent %d of \"%s\"", k, names.items[i]);
                add_argument(&signature,
                             (Argument){ROLE_FOUND_SIZE, arena_format("dim%d", k), argument_name(buffer), "size_t *",
                                        text_in_comment(description), .buffer = buffer, .count = i});
            }
    }
    name_arguments(&signature, names);
    add_size(&signature, "workspace_size", program->workspace_size);
    for (int i = first_tensor; i < names.count; i++)
        add_tensor_sizes(&signature, signature.arguments.items[i]);
    return signature;
}

const char *labels_declarator(const Signature *signature, const Argument *argument) {
    return arena_format("const %s %s_%s_labels[%d]", argument->labels->type == TYPE_STRING ? "char *const" : "int64_t",
                        signature->prefix, argument->identifier, (int)tensor_count(argument->labels));
}

const char *macro_name(const Signature *signature, const char *name) {
    return arena_format("%s_%s", signature->macro_prefix, text_in_capitals(name));
}

static const char *parameters(const Signature *signature, Role last, bool internal, const char *separator) {
    GString *out = g_string_new(NULL);
    FOR_EACH (Argument, argument, signature->arguments) {
        if (argument->role > last)
            break;
        g_string_append_printf(out, "%s%s%s", out->len ? separator : "", argument->type,
                               internal ? argument->internal : argument->identifier);
    }
    return arena_take(out);
}

const char *dimension_parameters(const Signature *signature, bool internal) {
    return signature->program->graph->dimensions.count ? parameters(signature, ROLE_DIMENSION, internal, ", ") : "void";
}

const char *leading_parameters(const Signature *signature) {
    return signature->program->target->is_gpu ? arena_format("%s_gpu *gpu, void *stream", signature->prefix)
                                              : "void *workspace, size_t workspace_size";
}

const char *load_parameters(const Signature *signature, bool internal) {
    const char *text = parameters(signature, ROLE_DIMENSION, internal, ", ");
    return arena_format("%s%s", *text ? ", " : "", text);
}

const char *run_parameters(const Signature *signature, bool internal) {
    const char *separator = signature->arguments.count > 3 ? ",\n    " : ", ";
    return arena_format("%s%s%s", leading_parameters(signature), separator,
                        parameters(signature, ROLE_FOUND_SIZE, internal, separator));
}
