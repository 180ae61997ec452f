/* A libFuzzer target for any model: the library in $MODEL_LIBRARY, made with --describe and the prefix "model".

   An input holds the alignments, a number for each dimension and the seed, a few for each input, which its elements
   repeat, and then texts with NULs between them. Every buffer has its exact size. The sanitizers cannot see a stray
   access within the workspace, so each call is made twice, on different contents, and must give the same answer. */
#include "draw.h"

#include <dlfcn.h>
#include <jansson.h>
#include <sanitizer/asan_interface.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_ARGUMENTS = 256, MOST_SIZES = 18 * MOST_ARGUMENTS, MOST_CODES = 32, MOST_TEXTS = 64, ALIGNMENTS = 64 };
/* Calls take time in proportion. */
enum { MOST_OPEN_ELEMENTS = 1024 };
enum { OK, SHORT_WORKSPACE, BAD_DIMENSION, LAST_STATUS = 9, NULL_TEXT = -1, TEXT_IN_WORKSPACE = -2 };

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

typedef enum Role { DIMENSION, SEED, INPUT, STATE, OUTPUT, FOUND_SIZE } Role;

typedef struct Argument {
    Role role;
    const char *type;
    const json_t *shape;
    size_t bits, size; /* of an element, and of what its count counts */
    size_t codes;
    size_t place; /* of its count among the sizes; its extents follow */
} Argument;

typedef struct Block {
    unsigned char *base, *start;
    size_t size;
} Block;

typedef struct Call {
    Block workspace, blocks[MOST_ARGUMENTS], texts[MOST_TEXTS];
    uintptr_t words[MOST_ARGUMENTS]; /* laid out as model_arguments is */
    size_t text_count;
    bool must_fail;
} Call;

typedef struct Reader {
    const uint8_t *at, *end;
} Reader;

static int (*find_sizes)(const size_t *dimensions, size_t *sizes);
static int (*run_model)(void *workspace, size_t size, const uintptr_t *arguments);
static Argument arguments[MOST_ARGUMENTS];
static size_t argument_count, code_count = 1, most_bytes, sizes[MOST_SIZES], status_counts[LAST_STATUS + 1];

static _Noreturn void fail(const char *condition) {
    fprintf(stderr, "this does not hold: %s\n", condition);
    abort();
}

static bool is_tensor(const Argument *argument) { return argument->role >= INPUT && argument->role <= OUTPUT; }

static bool is_text(const Argument *argument) { return is_tensor(argument) && strcmp(argument->type, "string") == 0; }

static size_t bits_of(const char *type) {
    const char *digits = strpbrk(type, "123456789");
    return digits ? strtoul(digits, NULL, 10) : strcmp(type, "bool") == 0 ? 8 : strcmp(type, "float") == 0 ? 32 : 64;
}

static Argument argument_of(const json_t *given, size_t *place) {
    static const char *const roles[] = {"dimension", "seed", "input", "state", "output", "found_size"};
    Argument argument = {.type = json_string_value(json_object_get(given, "type")), .place = *place};
    while (strcmp(roles[argument.role], json_string_value(json_object_get(given, "role"))) != 0)
        argument.role++;
    argument.codes = argument.role <= SEED;
    if (!is_tensor(&argument))
        return argument;
    const json_t *count = json_object_get(given, "count"), *layout = json_object_get(given, "layout");
    argument.shape = layout ? layout : json_object_get(given, "shape");
    argument.bits = bits_of(argument.type);
    argument.size = (argument.bits + 7) / 8;
    if (argument.role != OUTPUT)
        argument.codes = json_is_integer(count) && json_integer_value(count) < MOST_CODES
                             ? (size_t)json_integer_value(count)
                             : MOST_CODES;
    ++*place;
    for (size_t i = 0; i < json_array_size(argument.shape); i++)
        *place += !json_is_null(json_array_get(argument.shape, i));
    return argument;
}

static void print_statuses(void) {
    for (int i = 0; i <= LAST_STATUS; i++)
        printf("%zu ", status_counts[i]);
}

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count, (void)words;
    const char *path = getenv("MODEL_LIBRARY"), *limit = getenv("MOST_BYTES");
    REQUIRE(path && limit);
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        fail(dlerror());
    const char *(*describe)(void) = dlsym(library, "model_description");
    find_sizes = dlsym(library, "model_sizes");
    run_model = dlsym(library, "model_run_named");
    most_bytes = strtoul(limit, NULL, 10);
    const json_t *listed = json_object_get(json_loads(describe(), 0, NULL), "arguments");
    argument_count = json_array_size(listed);
    REQUIRE(argument_count <= MOST_ARGUMENTS);
    for (size_t i = 0, place = 1; i < argument_count; i++) {
        arguments[i] = argument_of(json_array_get(listed, i), &place);
        code_count += arguments[i].codes;
    }
    return atexit(print_statuses);
}

static Code code_at(Reader input, size_t position) {
    bool is_there = 2 * position + 1 < (size_t)(input.end - input.at);
    return is_there ? (Code){input.at[2 * position], input.at[2 * position + 1]} : (Code){0};
}

/* It ends where the allocation does, and what lies before it is poisoned. */
static Block new_block(size_t size, size_t offset, int fill) {
    void *base;
    REQUIRE(posix_memalign(&base, ALIGNMENTS, ALIGNMENTS + offset + size) == 0);
    ASAN_POISON_MEMORY_REGION(base, ALIGNMENTS + offset);
    return (Block){base, memset((unsigned char *)base + ALIGNMENTS + offset, fill, size), size};
}

static void read_texts(Call *call, Reader input) {
    const uint8_t *at = 2 * code_count < (size_t)(input.end - input.at) ? input.at + 2 * code_count : input.end;
    do {
        size_t length = strnlen((const char *)at, (size_t)(input.end - at));
        call->texts[call->text_count] = new_block(length + 1, 0, 0);
        memcpy(call->texts[call->text_count++].start, at, length);
        at += length + (at + length < input.end);
    } while (at < input.end && call->text_count < MOST_TEXTS);
}

static const void *text_for(Call *call, Code code) {
    int64_t choice = integer_of(code);
    if (choice != NULL_TEXT && choice != TEXT_IN_WORKSPACE)
        return call->texts[(uint64_t)choice % call->text_count].start;
    call->must_fail = true;
    call->workspace.start[0] = 0;
    return choice == NULL_TEXT ? NULL : call->workspace.start;
}

static void prepare(Call *call, Reader input, size_t offset, int fill) {
    *call = (Call){.workspace = new_block(sizes[0], offset % ALIGNMENTS, fill)};
    read_texts(call, input);
    for (size_t i = 0, first = 1; i < argument_count; first += arguments[i++].codes) {
        const Argument *argument = &arguments[i];
        size_t count = is_tensor(argument) ? sizes[argument->place] : 0, size = argument->size;
        if (is_tensor(argument))
            call->blocks[i] = new_block(count * size, (offset + i) * size % ALIGNMENTS, fill);
        else if (argument->role == FOUND_SIZE)
            call->blocks[i] = new_block(sizeof(size_t), 0, 0);
        unsigned char *to = call->blocks[i].start;
        call->words[i] = to ? (uintptr_t)to : (uintptr_t)integer_of(code_at(input, first));
        for (size_t k = 0; argument->codes && k < count; k++) {
            Code code = code_at(input, first + (k + k / argument->codes) % argument->codes);
            if (k >= argument->codes * argument->codes)
                memcpy(to + k * size, to + (k - argument->codes * argument->codes) * size, size);
            else if (is_text(argument))
                ((const void **)to)[k] = text_for(call, code);
            else
                write_element(to + k * size, argument->type, size, code);
        }
    }
}

static void release(Call *call) {
    free(call->workspace.base);
    for (size_t i = 0; i < argument_count; i++)
        free(call->blocks[i].base);
    for (size_t i = 0; i < call->text_count; i++)
        free(call->texts[i].base);
}

/* Whether the call is small enough to make. No size may have wrapped, nor the other extents of an empty input. */
static bool check_sizes(void) {
    double bytes = (double)sizes[0], most_open = 1;
    for (const Argument *argument = arguments; argument < arguments + argument_count; argument++) {
        if (!is_tensor(argument))
            continue;
        double count = 1, open = 1;
        bool is_found = false;
        for (size_t i = 0, place = argument->place + 1; i < json_array_size(argument->shape); i++) {
            const json_t *extent = json_array_get(argument->shape, i);
            double value = json_is_null(extent) ? 1 : (double)sizes[place++];
            is_found |= json_is_null(extent);
            count *= value;
            open *= json_is_string(extent) && argument->role == INPUT ? fmax(value, 1) : 1;
        }
        double given = (double)sizes[argument->place],
               needed = argument->bits < 8 ? ceil(count * argument->bits / 8) : count;
        REQUIRE(is_found || fabs(given - needed) <= needed * 1e-12);
        REQUIRE(open < 0x1p63 && given * (double)argument->size < 0x1p63);
        bytes += given * (double)argument->size;
        most_open = fmax(most_open, open);
    }
    return bytes <= (double)most_bytes && most_open <= MOST_OPEN_ELEMENTS;
}

static void compare_answers(const Call *first, const Call *second) {
    size_t found = 0;
    while (found < argument_count && arguments[found].role != FOUND_SIZE)
        found++;
    for (size_t i = 0; i < argument_count; i++) {
        const Argument *argument = &arguments[i];
        const Block *a = &first->blocks[i], *b = &second->blocks[i];
        size_t count = 1;
        for (size_t k = 0, place = argument->place + 1; k < json_array_size(argument->shape); k++)
            count *= json_is_null(json_array_get(argument->shape, k)) ? *(size_t *)first->blocks[found++].start
                                                                      : sizes[place++];
        size_t used = is_tensor(argument) ? (count * argument->bits + 7) / 8 : a->size;
        REQUIRE(used <= a->size);
        for (size_t k = 0; is_text(argument) && k < count; k++)
            REQUIRE(strcmp(((char **)a->start)[k], ((char **)b->start)[k]) == 0);
        REQUIRE(is_text(argument) || used == 0 || memcmp(a->start, b->start, used) == 0);
    }
}

static int try_call(Reader input) {
    static Call calls[2];
    Code offsets = code_at(input, 0);
    prepare(&calls[0], input, offsets.kind, 0xff);
    prepare(&calls[1], input, offsets.payload, 0x01);
    REQUIRE(run_model(calls[0].workspace.start, sizes[0] - 1, calls[0].words) == SHORT_WORKSPACE);
    int status = run_model(calls[0].workspace.start, sizes[0], calls[0].words);
    REQUIRE(status == OK ? !calls[0].must_fail : status > BAD_DIMENSION && status <= LAST_STATUS);
    for (size_t i = 0; i < argument_count; i++)
        if ((arguments[i].role == INPUT && !is_text(&arguments[i])) || (arguments[i].role == STATE && status != OK))
            REQUIRE(memcmp(calls[0].blocks[i].start, calls[1].blocks[i].start, calls[0].blocks[i].size) == 0);
    REQUIRE(run_model(calls[1].workspace.start, sizes[0], calls[1].words) == status);
    if (status == OK)
        compare_answers(&calls[0], &calls[1]);
    release(&calls[0]);
    release(&calls[1]);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* libFuzzer always starts with an empty input, which would blur the counts. */
    if (size == 0)
        return 0;
    Reader input = {data, data + size};
    size_t words[MOST_ARGUMENTS] = {0};
    for (size_t i = 0; i < argument_count && arguments[i].role == DIMENSION; i++)
        words[i] = (size_t)integer_of(code_at(input, 1 + i));
    int status = find_sizes(words, sizes);
    if (status != OK)
        REQUIRE(run_model(NULL, SIZE_MAX, words) == status);
    else if (check_sizes())
        status = try_call(input);
    else
        return 0;
    status_counts[status]++;
    return 0;
}
