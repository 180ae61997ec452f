/* ONNX Runtime through its C interface.
 *
 * Its wheel has the library and no header. The interface is a table of functions to which releases only append, so
 * the few that we call are declared here by their places in version 1 of that table. */
#include "race.h"

#include <stdlib.h>

enum { INTERFACE_VERSION = 1, LOG_ERRORS = 3, OPTIMIZE_ALL = 99, DEVICE_ALLOCATOR = 0, DEFAULT_MEMORY = 0 };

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
    AT(49, Status *(*wrap_tensor)(void *memory, void *data, size_t bytes, const int64_t *shape, size_t rank,
                                  int onnx_type, void **value));
    AT(69, Status *(*describe_memory)(int allocator, int memory_type, void **memory));
} Interface;

typedef struct {
    const Interface *(*interface)(uint32_t version);
} InterfaceBase;

const InterfaceBase *OrtGetApiBase(void);

static const Interface *interface;
static void *session;
static const char *names[MAX_TENSORS];
static void *values[MAX_TENSORS];
static size_t input_count, output_count;

static void check(const Status *status) {
    if (status)
        fail("onnxruntime", interface->error_message(status));
}

static double open_model(const Course *course) {
    void *environment, *options, *memory;
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    interface = OrtGetApiBase()->interface(INTERFACE_VERSION);
    check(interface->create_environment(LOG_ERRORS, "race", &environment));
    check(interface->create_options(&options));
    check(interface->set_optimization_level(options, OPTIMIZE_ALL));
    check(interface->set_threads(options, course->threads));
    check(interface->create_session(environment, "peer.onnx", options, &session));
    check(interface->describe_memory(DEVICE_ALLOCATOR, DEFAULT_MEMORY, &memory));
    for (int index = 0; index < course->tensor_count; index++) {
        const Tensor *tensor = &course->tensors[index];
        names[index] = tensor->name;
        check(interface->wrap_tensor(memory, tensor->data, tensor->bytes, tensor->shape, tensor->rank,
                                     tensor->onnx_type, &values[index]));
    }
    input_count = course->input_count;
    output_count = course->tensor_count - course->input_count;
    return 1;
}

static void run(void) {
    check(interface->run(session, NULL, names, values, input_count, names + input_count, output_count,
                         values + input_count));
}

const Contestant onnxruntime_contestant = {"onnxruntime", open_model, run};
