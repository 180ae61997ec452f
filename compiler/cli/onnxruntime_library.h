/* ONNX Runtime's C interface, loaded at run time.

   Its wheel has the library and no header. The interface is a table of functions to which releases only append, so
   those that verify calls are declared by their places. Each that returns a pointer returns NULL or a failure. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define AT(place, member)                                                                                              \
    struct {                                                                                                           \
        void *before_##place[place];                                                                                   \
        member;                                                                                                        \
    }

typedef union RuntimeFunctions {
    AT(2, const char *(*failure_text)(void *failure));
    AT(3, void *(*create_environment)(int log_level, const char *log_name, void **environment));
    AT(6, void *(*disable_telemetry)(void *environment));
    AT(8, void *(*create_session)(void *environment, const void *model, size_t size, void *options, void **session));
    AT(9, void *(*run)(void *session, void *options, const char *const *input_names, void *const *inputs,
                       size_t input_count, const char *const *output_names, size_t output_count, void **outputs));
    AT(10, void *(*create_options)(void **options));
    AT(23, void *(*set_optimization_level)(void *options, int level));
    AT(24, void *(*set_threads)(void *options, int threads));
    AT(48, void *(*create_tensor)(void *allocator, const int64_t *shape, size_t rank, int type, void **value));
    AT(51, void *(*tensor_bytes)(void *value, void **bytes));
    AT(52, void *(*fill_texts)(void *value, const char *const *texts, size_t count));
    AT(60, void *(*element_type)(void *description, int *type));
    AT(61, void *(*rank)(void *description, size_t *rank));
    AT(62, void *(*extents)(void *description, int64_t *extents, size_t rank));
    AT(65, void *(*describe_tensor)(void *value, void **description));
    AT(67, void *(*kind)(void *value, int *kind));
    AT(78, void *(*default_allocator)(void **allocator));
    AT(80, void *(*item)(void *sequence, int position, void *allocator, void **item));
    AT(81, void *(*item_count)(void *sequence, size_t *count));
    AT(82, void *(*create_container)(void *const *items, size_t count, int kind, void **value));
    AT(96, void (*release_value)(void *value));
    AT(127, void *(*text_length)(void *value, size_t position, size_t *length));
    AT(128, void *(*copy_text)(void *value, size_t length, size_t position, void *text));
    AT(130, void *(*set_option)(void *options, const char *key, const char *value));
    AT(192, void *(*has_value)(void *value, int *answer));
} RuntimeFunctions;

#undef AT

/* Loads the library with its telemetry off, and sets `text` to its version. Otherwise returns NULL, and `text` says
   why. */
const RuntimeFunctions *load_onnxruntime(const char **text);
