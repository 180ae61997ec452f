#include "base/embedded.h"
#include "emit/emit.h"
#include "emit/parts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A row stays within the length that C promises for a literal. */
enum { MOST_NUMBERS = 64, NUMBERS_PER_LINE = 8, ROW_BYTES = 2048, LINE_BYTES = 512 };
/* GCC walks through all members of an object each time that one is passed to a function. */
enum { MOST_MEMBERS = 1024 };

static bool is_readable(const Buffer *buffer) {
    int64_t count = buffer->count->maximum;
    for (int64_t i = 0; i < count && count <= MOST_NUMBERS && type_is_real(buffer->type); i++)
        if (!isfinite(scalar_read(buffer->type, buffer->tensor->data, i).real))
            return false;
    /* The bytes of these differ between targets. */
    return count <= MOST_NUMBERS || buffer->type == TYPE_STRING || buffer->type == TYPE_INDEX;
}

static void emit_numbers(FILE *out, const Buffer *buffer) {
    fputs(buffer->count->maximum ? "" : "0", out);
    for (int64_t i = 0; i < buffer->count->maximum; i++)
        fprintf(out, "%s%s,", i % NUMBERS_PER_LINE ? " " : "\n    ",
                literal_text(buffer->type, scalar_read(buffer->type, buffer->tensor->data, i)));
}

typedef struct Escape {
    char text[7];
    unsigned char length;
} Escape;

/* Octal escapes are always three digits long, so that what follows cannot extend them. */
static void emit_literal(FILE *out, const unsigned char *bytes, int64_t count) {
    static Escape escapes[256];
    for (int byte = 0; byte < 256 && !escapes[255].length; byte++) {
        bool is_plain = is_plain_in_literal(byte);
        escapes[byte].length =
            (unsigned char)snprintf(escapes[byte].text, sizeof escapes[byte].text, is_plain ? "%c" : "\\%03o", byte);
    }
    char line[4 * LINE_BYTES + 16] = "\n\"";
    for (int64_t start = 0; start < count; start += LINE_BYTES) {
        char *end = line + 2;
        for (int64_t i = start; i < MIN(start + LINE_BYTES, count); i++) {
            memcpy(end, escapes[bytes[i]].text, 4);
            end += escapes[bytes[i]].length;
        }
        *end++ = '"';
        fwrite(line, 1, (size_t)(end - line), out);
    }
    fputc(',', out);
}

static const char *values_member(const Buffer *buffer, Type type) {
    return arena_format("%s values[%" PRId64 "];", type_info[type].spelling, MAX(buffer->count->maximum, 1));
}

static int64_t size_of(const Buffer *buffer) { return buffer->count->maximum * type_info[buffer->type].size; }

static int64_t whole_rows(int64_t size) { return (size - 1) / ROW_BYTES; }

static const char *rows_type(int64_t size) {
    int64_t rows = whole_rows(size);
    return arena_format("struct { unsigned char %slast[%" PRId64 "]; }",
                        rows ? arena_format("rows[%" PRId64 "][%d], ", rows, ROW_BYTES) : "", size - rows * ROW_BYTES);
}

static void emit_rows(FILE *out, const unsigned char *bytes, int64_t size) {
    int64_t rows = whole_rows(size);
    fputs(rows ? "{{" : "{", out);
    for (int64_t row = 0; row < rows; row++)
        emit_literal(out, bytes + row * ROW_BYTES, ROW_BYTES);
    fputs(rows ? "}," : "", out);
    emit_literal(out, bytes + rows * ROW_BYTES, size - rows * ROW_BYTES);
    fputc('}', out);
}

void emit_bytes(FILE *out, const char *name, const void *bytes, int64_t count) {
    fprintf(out, "static const %s %s ONNXCC_ALIGNED = ", rows_type(count), name);
    emit_rows(out, bytes, count);
    fputs(";\n\n", out);
}

static const char *object_name(const Buffer *buffer) {
    int object = buffer->number / MOST_MEMBERS;
    return object ? arena_format("onnxcc_weights_%d", object) : "onnxcc_weights";
}

const char *weights_pointer(const Buffer *buffer) {
    if (is_in_weights_file(buffer))
        return arena_format("((const %s *)(onnxcc_weights_file() + %" PRId64 "))", type_info[buffer->type].spelling,
                            buffer->offset->value.integer);
    return arena_format("%s%ctensor_%d.values", is_readable(buffer) ? "onnxcc_weights" : object_name(buffer),
                        is_readable(buffer) ? '_' : '.', buffer->number);
}

/* One object keeps them in the order of their use, which the kernels rely on to fetch ahead. */
static void emit_large_tensors(FILE *out, BufferList buffers) {
    fputs("static const struct {\n", out);
    FOR_EACH (Buffer, buffer, buffers)
        fprintf(out, "    union { %s bytes; %s } tensor_%d ONNXCC_ALIGNED;\n", rows_type(size_of(buffer)),
                values_member(buffer, buffer->type), buffer->number);
    fprintf(out, "} %s ONNXCC_PLACED = {", object_name(buffers.items[0]));
    FOR_EACH (Buffer, buffer, buffers) {
        fputs("\n{", out);
        emit_rows(out, buffer->tensor->data, size_of(buffer));
        fputs("},", out);
    }
    fputs("\n};\n\n", out);
}

typedef void ByteWriter(FILE *out, const void *bytes, int64_t count);

/* Returns the size of the file, which is all that happens without a writer. */
static int64_t walk_weights_file(FILE *out, const Program *program, ByteWriter *write) {
    static const unsigned char padding[WORKSPACE_ALIGNMENT];
    int64_t size = 0;
    BufferList weights = program_weights(program);
    FOR_EACH (Buffer, buffer, weights) {
        if (!is_in_weights_file(buffer))
            continue;
        if (write) {
            write(out, padding, buffer->offset->value.integer - size);
            write(out, buffer->tensor->data, size_of(buffer));
        }
        size = buffer->offset->value.integer + size_of(buffer);
    }
    return size;
}

static void write_raw(FILE *out, const void *bytes, int64_t count) { fwrite(bytes, 1, (size_t)count, out); }

static void write_llvm_text(FILE *out, const void *bytes, int64_t count) {
    for (const unsigned char *at = bytes; count-- > 0; at++)
        if (is_plain_in_literal(*at)) {
            putc_unlocked(*at, out);
        } else {
            putc_unlocked('\\', out);
            for (int shift = 4; shift >= 0; shift -= 4)
                putc_unlocked("0123456789ABCDEF"[*at >> shift & 15], out);
        }
}

void emit_weights_file(FILE *out, const Program *program) { walk_weights_file(out, program, write_raw); }

void emit_llvm_with_weights(FILE *out, const char *module, const Program *program) {
    static const char name[] = "\n@onnxcc_weights_start = ";
    const char *line = strstr(module, name), *type = line ? strchr(line, '[') : NULL;
    if (type) {
        fprintf(out, "%.*s%sinternal constant %.*s] c\"", (int)(line - module), module, name, (int)strcspn(type, "]"),
                type);
        walk_weights_file(out, program, write_llvm_text);
        fputc('"', out);
    }
    fputs(type ? type + strcspn(type, "]") + 1 : module, out);
}

/* It only tells files apart, and SHA-256 would take longer than all the rest of a compilation. */
static uint64_t hash_bytes(uint64_t hash, const unsigned char *bytes, int64_t count) {
    uint64_t word;
    for (; count >= (int64_t)sizeof word; count -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_mix(hash, word);
    }
    while (count-- > 0)
        hash = hash_mix(hash, *bytes++);
    return hash;
}

const char *weights_file_name(const Program *program) {
    uint64_t hash = 0;
    bool is_used = false;
    FOR_EACH (Buffer, buffer, program->buffers)
        if (is_in_weights_file(buffer)) {
            is_used = true;
            hash = hash_bytes(hash_mix(hash, buffer->offset->hash), buffer->tensor->data, size_of(buffer));
        }
    return is_used ? arena_format("%s-%016" PRIx64 ".weights", program->graph->options->name, hash) : NULL;
}

void emit_weights(FILE *out, const Program *program, GHashTable *used) {
    const char *file = weights_file_name(program);
    BufferList all = program_weights(program),
               *large = NEW_ARRAY(BufferList, program->buffers.count / MOST_MEMBERS + 1);
    bool has_large = false;
    FOR_EACH (Buffer, buffer, all) {
        if (!g_hash_table_contains(used, buffer) || is_in_weights_file(buffer))
            continue;
        if (!is_readable(buffer)) {
            PUSH(large[buffer->number / MOST_MEMBERS], buffer);
            has_large = true;
            continue;
        }
        /* Pointers may need relocating, and so cannot share a section with plain constants. */
        fprintf(out, "static const struct { %s } onnxcc_weights_tensor_%d ONNXCC_ALIGNED%s = {{",
                values_member(buffer, program->target->is_gpu ? type_on_device(buffer->type) : buffer->type),
                buffer->number, buffer->type == TYPE_STRING ? "" : " ONNXCC_PLACED");
        emit_numbers(out, buffer);
        fputs("\n}};\n\n", out);
    }
    if (has_large || program->target->is_gpu || (file && g_hash_table_size(used)))
        fputs(embedded_file("templates/bytes.c.in"), out);
    if (file && program->has_weights_in_llvm)
        fputs(embedded_template("templates/weights_llvm.c.in", "size",
                                arena_format("%" PRId64, walk_weights_file(NULL, program, NULL)), NULL),
              out);
    else if (file)
        fputs(embedded_template("templates/weights_file.c.in", "name", program->graph->options->name, "file", file,
                                "at", "@", NULL),
              out);
    for (int i = 0; i <= program->buffers.count / MOST_MEMBERS; i++)
        if (large[i].count)
            emit_large_tensors(out, large[i]);
}
