/* The libFuzzer target: the whole command, run again and again in one process. The linker sends the compiler's exit
   and what it never frees through here. Each line of FUZZ_OPTIONS is a command line, and a file's size picks one. */
#include "base/arena.h"
#include "base/refusal.h"
#include "emit/nvrtc.h"
#include "mutate.h"

#include <getopt.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WRAPPED(result, name, parameters)                                                                              \
    result real_##name parameters __asm__("__real_" #name);                                                            \
    result wrap_##name parameters __asm__("__wrap_" #name);                                                            \
    result wrap_##name parameters

enum { MOST_BYTES = 512 << 20 };

int onnxcc_main(int count, char **words);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
extern volatile char data_start[] __asm__("__start_compiler_data"), data_end[] __asm__("__stop_compiler_data");
extern volatile char zeros_start[] __asm__("__start_compiler_zeros"), zeros_end[] __asm__("__stop_compiler_zeros");

static jmp_buf *running;
static GPtrArray *mappings;
static GHashTable *tables;
static size_t room_left;
static char **command_lines, *first_data, *model_path;

/* Each allocation stands alone, so that AddressSanitizer sees its ends. */
void *arena_allocate(size_t count, size_t size) {
    if (size && count > room_left / size)
        refuse("out of memory");
    room_left -= count * size;
    return arena_allocate_apart(count * size);
}

WRAPPED(void, exit, (int status)) {
    if (running)
        longjmp(*running, 1);
    real_exit(status);
}

/* The arena keeps its blocks in such a table. */
WRAPPED(GHashTable *, g_hash_table_new_full,
        (GHashFunc hash, GEqualFunc equal, GDestroyNotify key, GDestroyNotify value)) {
    GHashTable *table = real_g_hash_table_new_full(hash, equal, key, value);
    g_hash_table_add(tables, table);
    return table;
}

WRAPPED(GHashTable *, g_hash_table_new, (GHashFunc hash, GEqualFunc equal)) {
    return wrap_g_hash_table_new_full(hash, equal, NULL, NULL);
}

WRAPPED(void, g_hash_table_unref, (GHashTable * table)) {
    if (g_hash_table_remove(tables, table))
        real_g_hash_table_unref(table);
}

WRAPPED(void, g_hash_table_destroy, (GHashTable * table)) { wrap_g_hash_table_unref(table); }

WRAPPED(GMappedFile *, g_mapped_file_new, (const char *path, gboolean is_written, GError **error)) {
    GMappedFile *mapping = real_g_mapped_file_new(path, is_written, error);
    if (mapping)
        g_ptr_array_add(mappings, mapping);
    return mapping;
}

/* The kernels pass for their own PTX. */
WRAPPED(Image, nvrtc_compile,
        (const char *source, int architecture G_GNUC_UNUSED, bool is_machine_code G_GNUC_UNUSED)) {
    return (Image){source, strlen(source) + 1};
}

/* The sanitizer's gaps lie between the variables. Without a source it writes zeros. */
__attribute__((no_sanitize("address"))) static void copy_state(volatile char *to, volatile char *from, size_t size) {
    for (size_t i = 0; i < size; i++)
        to[i] = from ? from[i] : 0;
}

static void reset(void) {
    /* One table may free another. */
    g_list_free_full(g_hash_table_get_keys(tables), (GDestroyNotify)wrap_g_hash_table_unref);
    g_ptr_array_set_size(mappings, 0);
    copy_state(data_start, first_data, data_end - data_start);
    copy_state(zeros_start, NULL, zeros_end - zeros_start);
    room_left = MOST_BYTES;
    optind = 0;
}

int LLVMFuzzerInitialize(int *count G_GNUC_UNUSED, char ***words G_GNUC_UNUSED) {
    command_lines = g_strsplit(getenv("FUZZ_OPTIONS") ? getenv("FUZZ_OPTIONS") : "-o -", "\n", -1);
    model_path = g_strdup_printf("%s/%d.onnx", g_get_tmp_dir(), getpid());
    mappings = g_ptr_array_new_with_free_func((GDestroyNotify)g_mapped_file_unref);
    tables = real_g_hash_table_new(NULL, NULL);
    copy_state(first_data = g_malloc(data_end - data_start), data_start, data_end - data_start);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    reset();
    if (!g_file_set_contents_full(model_path, size ? (const char *)data : "", (gssize)size, G_FILE_SET_CONTENTS_NONE,
                                  0600, NULL))
        abort();
    const char *line = command_lines[size % g_strv_length(command_lines)];
    char **words = g_strsplit(
        arena_format("onnxcc\n%s\n%s", g_strdelimit((char *)arena_format("%s", line), " ", '\n'), model_path), "\n",
        -1);
    jmp_buf here;
    running = &here;
    if (setjmp(here) == 0)
        onnxcc_main((int)g_strv_length(words), words);
    running = NULL;
    g_strfreev(words);
    unlink(model_path);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    size_t mutated = seed % 8 ? mutate_model(data, size, room, seed) : 0;
    return mutated ? mutated : LLVMFuzzerMutate(data, size, room);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second, size_t second_size,
                                 uint8_t *out, size_t room, unsigned seed) {
    return join_models(first, first_size, second, second_size, out, room, seed);
}
