/* ONNX Runtime through its C interface.
 *
 * Its wheel has the library and no header. The interface is a table of functions to which releases only append, so
 * the few that we call are declared here by their places in version 5 of that table. */
#include "race.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { INTERFACE_VERSION = 5, LOG_ERRORS = 3, OPTIMIZE_ALL = 99, DEVICE_ALLOCATOR = 0, DEFAULT_MEMORY = 0 };
enum { MAP_VALUES = 1 };

typedef struct Status Status;

#define AT(place, member)                                                                                              \
    struct {                                                                                                           \
        void *before_##place[place];                                                                                   \
        member;                                                                                                        \
    }

typedef union {
    AT(2, const char *(*error_message)(const Status *status));
    AT(3, Status *(*create_environment)(int log_level, const char *log_name, void **environment));
    AT(7, Status *(*create_session)(void *environment, const char *path, void *options, void **session));
    AT(9, Status *(*run)(void *session, void *options, const char *const *input_names, void *const *inputs,
                         size_t input_count, const char *const *output_names, size_t output_count, void **outputs));
    AT(10, Status *(*create_options)(void **options));
    AT(23, Status *(*set_optimization_level)(void *options, int level));
    AT(24, Status *(*set_threads)(void *options, int threads));
    AT(48, Status *(*create_tensor)(void *allocator, const int64_t *shape, size_t rank, int onnx_type, void **value));
    AT(49, Status *(*wrap_tensor)(void *memory, void *data, size_t bytes, const int64_t *shape, size_t rank,
                                  int onnx_type, void **value));
    AT(51, Status *(*tensor_data)(void *value, void **data));
    AT(52, Status *(*fill_strings)(void *value, const void *texts, size_t count));
    AT(69, Status *(*describe_memory)(int allocator, int memory_type, void **memory));
    AT(78, Status *(*default_allocator)(void **allocator));
    AT(80, Status *(*item)(void *value, int index, void *allocator, void **item));
    AT(96, void (*release_value)(void *value));
    AT(130, Status *(*set_entry)(void *options, const char *key, const char *value));
} Interface;

typedef struct {
    const Interface *(*interface)(uint32_t version);
} InterfaceBase;

const InterfaceBase *OrtGetApiBase(void);

static const Interface *interface;
static const Course *course;
static void *default_session, *signed_session, *memory, *allocator;
static const char *names[MAX_TENSORS];
static void **inputs; /* feed by feed */
static void *outputs[MAX_TENSORS];
static size_t input_count, output_count;

static void check(const Status *status) {
    if (status)
        fail("onnxruntime", interface->error_message(status));
}

/* Maps cannot be allocated beforehand, and some operators append to the texts that they find. */
static bool is_made_in_each_call(const Tensor *output) {
    return output->onnx_type == TYPE_MAPS || output->onnx_type == TYPE_STRING;
}

/* Strings are copied here, outside the timing. */
static void *make_value(const Tensor *tensor, size_t feed) {
    void *value = NULL, *data = feed_data(tensor, feed);
    if (tensor->onnx_type == TYPE_STRING) {
        check(interface->create_tensor(allocator, tensor->shape, tensor->rank, TYPE_STRING, &value));
        check(interface->fill_strings(value, data, tensor->bytes / sizeof(char *)));
    } else {
        check(interface->wrap_tensor(memory, data, tensor->bytes, tensor->shape, tensor->rank, tensor->onnx_type,
                                     &value));
    }
    return value;
}

static void open_session(const Course *given, void **session, bool keeps_signed) {
    void *environment, *options;
    course = given;
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    interface = OrtGetApiBase()->interface(INTERFACE_VERSION);
    check(interface->create_environment(LOG_ERRORS, "race", &environment));
    check(interface->create_options(&options));
    check(interface->set_optimization_level(options, OPTIMIZE_ALL));
    check(interface->set_threads(options, course->threads));
    if (keeps_signed)
        check(interface->set_entry(options, "session.qdqisint8allowed", "1"));
    check(interface->create_session(environment, "peer.onnx", options, session));
    check(interface->describe_memory(DEVICE_ALLOCATOR, DEFAULT_MEMORY, &memory));
    check(interface->default_allocator(&allocator));
    input_count = course->input_count;
    output_count = course->tensor_count - course->input_count;
    for (int index = 0; index < course->tensor_count; index++)
        names[index] = course->tensors[index].name;
    inputs = (void **)allocate(course->feed_count * input_count * sizeof *inputs);
    for (size_t index = 0; index < course->feed_count * input_count; index++)
        inputs[index] = make_value(&course->tensors[index % input_count], index / input_count);
    for (size_t index = 0; index < output_count; index++)
        if (!is_made_in_each_call(&course->tensors[input_count + index]))
            outputs[index] = make_value(&course->tensors[input_count + index], 0);
}

static void run(void *session, size_t feed) {
    for (size_t index = 0; index < output_count; index++)
        if (is_made_in_each_call(&course->tensors[input_count + index])) {
            interface->release_value(outputs[index]);
            outputs[index] = NULL;
        }
    check(interface->run(session, NULL, names, inputs + feed * input_count, input_count, names + input_count,
                         output_count, outputs));
}

static void copy_maps(void *maps, const Tensor *tensor) {
    size_t row_bytes = tensor->shape[1] * sizeof(float);
    for (int row = 0; row < tensor->shape[0]; row++) {
        void *map, *values, *data;
        check(interface->item(maps, row, allocator, &map));
        check(interface->item(map, MAP_VALUES, allocator, &values));
        check(interface->tensor_data(values, &data));
        memcpy((char *)tensor->data + row * row_bytes, data, row_bytes);
        interface->release_value(values);
        interface->release_value(map);
    }
}

static void collect(void) {
    for (size_t index = 0; index < output_count; index++)
        if (course->tensors[input_count + index].onnx_type == TYPE_MAPS)
            copy_maps(outputs[index], &course->tensors[input_count + index]);
}

static double open_default(const Course *given) {
    open_session(given, &default_session, false);
    return 1;
}

/* By default it turns signed activations into unsigned ones, and leaves in floats the layers where it cannot. */
static double open_signed(const Course *given) {
    open_session(given, &signed_session, true);
    return 1;
}

static void run_default(size_t feed) { run(default_session, feed); }
static void run_signed(size_t feed) { run(signed_session, feed); }

const Contestant onnxruntime_contestant = {"onnxruntime", open_default, run_default, collect};
const Contestant onnxruntime_signed_contestant = {"ort_signed", open_signed, run_signed, collect};
