/* The calls of libcuda that generated code makes. Work waits in a queue until something waits for it, so a missing
   synchronization shows. Misuse ends the process, and so does whatever is left unreleased at its end.

   CUDA_STAND_IN_FAIL=N      the Nth call fails
   CUDA_STAND_IN_NO_GPU=1    there is a driver, and no device
   CUDA_STAND_IN_FOREIGN=1   the caller's device memory is another GPU's
   CUDA_STAND_IN_TRACE=1     names each call on standard error */
#include "images.h"
#include "memory.h"
#include "stand_in.h"

#include <cuda.h>
#include <dlfcn.h>
#include <glib.h>
#include <unistd.h>

enum { FAULT_STATUS = 97, MOST_PARAMETER_BYTES = 4096 };

typedef struct {
    enum { COPY, FILL, LAUNCH, RECORD } kind;
    CUstream stream;
    void *to;
    const void *from;
    size_t size;
    unsigned value, blocks, threads;
    const StandInKernel *kernel;
    GPtrArray *owned; /* A kernel's parameters, or what was staged for a copy. */
} Work;

struct CUstream_st {
    bool independent;
    GArray *captured;
};

struct CUevent_st {
    CUstream stream;
    gint64 time;
    bool recorded, timed;
};

static GMutex lock;
static GHashTable *live; /* From each handle to the name of its kind. */
static GArray *queue;
static struct CUstream_st default_stream;
static char context;
static bool initialized;
static long calls, retained;
static _Thread_local int pushed, capturing;

void stand_in_fault(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "stand-in: %s\n", g_strdup_vprintf(format, arguments));
    va_end(arguments);
    _exit(FAULT_STATUS);
}

#define REQUIRE(condition) ((condition) ? (void)0 : stand_in_fault("%s requires %s", __func__, #condition))

typedef enum { ANY_TIME, AFTER_INIT, IN_CONTEXT, OUTSIDE_CAPTURE } Needs;

static bool fails(const char *call, Needs needs) {
    if (getenv("CUDA_STAND_IN_TRACE"))
        fprintf(stderr, "call %s\n", call);
    if (needs >= AFTER_INIT && !initialized)
        stand_in_fault("%s before cuInit", call);
    if (needs >= IN_CONTEXT && !(pushed && retained))
        stand_in_fault("%s without a current context", call);
    if (needs >= OUTSIDE_CAPTURE && capturing)
        stand_in_fault("%s during a capture", call);
    const char *failing = getenv("CUDA_STAND_IN_FAIL");
    return ++calls == (failing ? strtol(failing, NULL, 10) : 0);
}

/* A call that releases something does so even as it fails, since its caller can do no more. */
#define ENTER_RELEASING(needs)                                                                                         \
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);                                                        \
    CUresult result = fails(__func__, needs) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS

#define ENTER(needs)                                                                                                   \
    ENTER_RELEASING(needs);                                                                                            \
    if (result)                                                                                                        \
    return result

static void *made(void *handle, const char *kind) {
    g_hash_table_insert(live, handle, (void *)kind);
    return handle;
}

static void *known(void *handle, const char *kind) {
    if (g_strcmp0(g_hash_table_lookup(live, handle), kind))
        stand_in_fault("%p is not a live %s", handle, kind);
    return handle;
}

static void *released(void *handle, const char *kind) {
    g_hash_table_remove(live, known(handle, kind));
    return handle;
}

static void __attribute__((destructor)) check_leaks(void) {
    GList *kinds = live ? g_hash_table_get_values(live) : NULL;
    if (kinds || retained || pushed) {
        fflush(NULL);
        stand_in_fault("leak of a %s", kinds ? (const char *)kinds->data : "context");
    }
}

static void *address(CUdeviceptr pointer) { return (void *)pointer; } // NOLINT(performance-no-int-to-ptr)

static void clear_work(void *work) { g_clear_pointer(&((Work *)work)->owned, g_ptr_array_unref); }

static GArray *new_list(void) {
    GArray *list = g_array_new(false, false, sizeof(Work));
    g_array_set_clear_func(list, clear_work);
    return list;
}

static void append_all(GArray *list, const GArray *more, CUstream stream) {
    for (unsigned index = 0; index < more->len; index++) {
        Work work = g_array_index(more, Work, index);
        work.stream = stream;
        work.owned = work.owned ? g_ptr_array_ref(work.owned) : NULL;
        g_array_append_val(list, work);
    }
}

static void perform(const Work *work) {
    switch (work->kind) {
    case COPY:
        memcpy(work->to, work->from, work->size);
        break;
    case FILL:
        for (size_t index = 0; index < work->size; index++)
            ((unsigned *)work->to)[index] = work->value;
        break;
    case LAUNCH:
        stand_in_run_grid(work->kernel, work->blocks, work->threads, work->owned->pdata);
        memory_report_loads(work->kernel->name);
        break;
    case RECORD:
        ((CUevent)work->to)->time = g_get_monotonic_time();
        break;
    }
}

/* Does the work that a stream waits for, or all of it. */
static void finish(CUstream stream) {
    g_autoptr(GArray) waiting = g_steal_pointer(&queue);
    queue = new_list();
    memory_open(true);
    for (unsigned index = 0; index < waiting->len; index++) {
        Work *work = &g_array_index(waiting, Work, index);
        if (!stream || work->stream == stream || !(stream->independent || work->stream->independent)) {
            perform(work);
        } else {
            g_array_append_val(queue, *work);
            work->owned = NULL;
        }
    }
    memory_open(false);
}

static CUstream resolve(CUstream stream) {
    return !stream || stream == CU_STREAM_LEGACY ? &default_stream : known(stream, "stream");
}

static CUresult submit(Work work, CUstream stream) {
    work.stream = resolve(stream);
    g_array_append_val(work.stream->captured ? work.stream->captured : queue, work);
    return CUDA_SUCCESS;
}

/* Pageable memory is read at once, and written before the call returns. */
static CUresult copy(void *to, const void *from, size_t size, CUstream stream) {
    Work work = {.kind = COPY, .to = to, .from = from, .size = size};
    bool to_pageable = memory_space(to, size) == PAGEABLE, from_pageable = memory_space(from, size) == PAGEABLE;
    if (!size)
        return CUDA_SUCCESS;
    if (resolve(stream)->captured && (to_pageable || from_pageable))
        stand_in_fault("a copy of pageable memory is captured");
    if (from_pageable) {
        work.owned = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(work.owned, g_memdup2(from, size));
        work.from = work.owned->pdata[0];
    }
    submit(work, stream);
    if (to_pageable)
        finish(resolve(stream));
    return CUDA_SUCCESS;
}

static void *on_device(CUdeviceptr pointer, size_t size) {
    if (size && memory_space(address(pointer), size) == PAGEABLE)
        stand_in_fault("%p is not device memory", address(pointer));
    return address(pointer);
}

static void *on_host(const void *pointer) {
    if (memory_space(pointer, 0) == DEVICE)
        stand_in_fault("%p is not host memory", pointer);
    return (void *)pointer;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    *text = error == CUDA_ERROR_NO_DEVICE       ? "no CUDA-capable device is detected"
            : error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory"
            : error == CUDA_ERROR_UNKNOWN       ? "unknown error"
                                                : "invalid argument";
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
    ENTER(ANY_TIME);
    REQUIRE(!flags);
    if (getenv("CUDA_STAND_IN_NO_GPU"))
        return CUDA_ERROR_NO_DEVICE;
    if (!initialized) {
        live = g_hash_table_new(NULL, NULL);
        queue = new_list();
        memory_free(memory_allocate(1, DEVICE), DEVICE); /* Brings in the sanitizer before any kernel. */
    }
    initialized = true;
    return result;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER(AFTER_INIT);
    *device = 0;
    return ordinal ? CUDA_ERROR_INVALID_DEVICE : result;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    ENTER(AFTER_INIT);
    REQUIRE(!device);
    switch (attribute) { /* Those of an A100. */
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *value = 8;
        return result;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        *value = 0;
        return result;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        *value = 108;
        return result;
    default:
        stand_in_fault("device attribute %d is not modelled", attribute);
    }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *primary, CUdevice device) {
    ENTER(AFTER_INIT);
    REQUIRE(!device);
    retained++;
    *primary = (CUcontext)&context;
    return result;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    ENTER_RELEASING(AFTER_INIT);
    REQUIRE(!device && retained);
    retained--;
    return result;
}

CUresult cuCtxPushCurrent(CUcontext primary) {
    ENTER(AFTER_INIT);
    REQUIRE(primary == (CUcontext)&context && retained);
    pushed++;
    return result;
}

CUresult cuCtxPopCurrent(CUcontext *popped) {
    ENTER_RELEASING(IN_CONTEXT);
    pushed--;
    if (popped)
        *popped = (CUcontext)&context;
    return result;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    ENTER(OUTSIDE_CAPTURE);
    char source[PATH_MAX];
    source_path(image, source);
    g_autofree char *command = g_strdup_printf("%s '%s'", getenv("CUDA_STAND_IN_BUILD"), source), *path = NULL;
    int status;
    if (!g_spawn_command_line_sync(command, &path, NULL, &status, NULL) || status)
        stand_in_fault("cannot build %s", source);
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        stand_in_fault("%s", dlerror());
    *module = made(g_memdup2((void *)&library, sizeof library), "module");
    return result;
}

CUresult cuModuleUnload(CUmodule module) {
    ENTER_RELEASING(OUTSIDE_CAPTURE);
    finish(NULL);
    dlclose(*(void **)released(module, "module"));
    g_free(module);
    return result;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    ENTER(IN_CONTEXT);
    g_autofree char *symbol = g_strconcat("stand_in_kernel_", name, NULL);
    *function = dlsym(*(void **)known(module, "module"), symbol);
    return *function ? result : CUDA_ERROR_NOT_FOUND;
}

static CUresult allocate(void **pointer, size_t size, Space space) {
    REQUIRE(size);
    *pointer = memory_allocate(size, space);
    return *pointer && made(*pointer, "buffer") ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static void release(void *pointer, Space space) {
    finish(NULL);
    if (pointer)
        memory_free(released(pointer, "buffer"), space);
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t size) {
    ENTER(OUTSIDE_CAPTURE);
    void *start;
    result = allocate(&start, size, DEVICE);
    *pointer = (CUdeviceptr)start;
    return result;
}

CUresult cuMemAllocHost(void **pointer, size_t size) {
    ENTER(OUTSIDE_CAPTURE);
    return allocate(pointer, size, PINNED);
}

CUresult cuMemFree(CUdeviceptr pointer) {
    ENTER_RELEASING(OUTSIDE_CAPTURE);
    release(address(pointer), DEVICE);
    return result;
}

CUresult cuMemFreeHost(void *pointer) {
    ENTER_RELEASING(OUTSIDE_CAPTURE);
    release(pointer, PINNED);
    return result;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr pointer) {
    ENTER(AFTER_INIT);
    Space space = memory_space(address(pointer), 0);
    if (space == PAGEABLE)
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER) {
        REQUIRE(pushed);
        *(CUdeviceptr *)value = pointer;
        return getenv("CUDA_STAND_IN_FOREIGN") ? CUDA_ERROR_INVALID_VALUE : result;
    }
    REQUIRE(attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    *(unsigned *)value = space == DEVICE ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    return result;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    ENTER(IN_CONTEXT);
    return copy(address(to), address(from), size, stream);
}

/* From pageable memory, the real call too may return before the bytes arrive. */
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
    ENTER(OUTSIDE_CAPTURE);
    copy(on_device(to, size), on_host(from), size, NULL);
    if (memory_space(from, size) == PINNED)
        finish(&default_stream);
    return result;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    ENTER(IN_CONTEXT);
    return copy(on_device(to, size), on_host(from), size, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    ENTER(IN_CONTEXT);
    return copy(on_host(to), on_device(from, size), size, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    ENTER(IN_CONTEXT);
    return copy(on_device(to, size), on_device(from, size), size, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    ENTER(IN_CONTEXT);
    REQUIRE(to % sizeof value == 0);
    return submit((Work){.kind = FILL, .to = on_device(to, count * sizeof value), .size = count, .value = value},
                  stream);
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                        unsigned threads_y, unsigned threads_z, unsigned shared, CUstream stream, void **parameters,
                        void **extra) {
    ENTER(IN_CONTEXT);
    const StandInKernel *kernel = (const StandInKernel *)function;
    REQUIRE(kernel && blocks_y == 1 && blocks_z == 1 && threads_y == 1 && threads_z == 1 && !shared && !extra);
    REQUIRE(blocks && blocks <= INT_MAX);
    REQUIRE(threads && threads <= kernel->most_threads && threads <= STAND_IN_MOST_THREADS);
    Work work = {.kind = LAUNCH, .kernel = kernel, .blocks = blocks, .threads = threads};
    work.owned = g_ptr_array_new_with_free_func(g_free);
    unsigned bytes = 0;
    for (const unsigned *size = kernel->sizes; *size; bytes += *size++)
        g_ptr_array_add(work.owned, g_memdup2(*parameters++, *size));
    REQUIRE(bytes <= MOST_PARAMETER_BYTES);
    return submit(work, stream);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER(IN_CONTEXT);
    *stream = made(g_new0(struct CUstream_st, 1), "stream");
    (*stream)->independent = flags & CU_STREAM_NON_BLOCKING;
    return result;
}

CUresult cuStreamDestroy(CUstream stream) {
    ENTER_RELEASING(IN_CONTEXT);
    finish(released(stream, "stream"));
    REQUIRE(!stream->captured);
    g_free(stream);
    return result;
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER_RELEASING(IN_CONTEXT);
    REQUIRE(!resolve(stream)->captured);
    finish(resolve(stream));
    return result;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    ENTER(IN_CONTEXT);
    REQUIRE(resolve(stream) != &default_stream && !stream->captured && mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    stream->captured = new_list();
    capturing++;
    return result;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    ENTER_RELEASING(IN_CONTEXT);
    REQUIRE(resolve(stream)->captured && capturing);
    capturing--;
    g_autoptr(GArray) captured = g_steal_pointer(&stream->captured);
    *graph = result ? NULL : made(g_array_ref(captured), "graph");
    return result;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    ENTER(OUTSIDE_CAPTURE);
    REQUIRE(!flags);
    GArray *list = new_list();
    append_all(list, known(graph, "graph"), NULL);
    *executable = made(list, "executable graph");
    return result;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    ENTER(IN_CONTEXT);
    REQUIRE(!resolve(stream)->captured);
    append_all(queue, known(executable, "executable graph"), resolve(stream));
    return result;
}

CUresult cuGraphDestroy(CUgraph graph) {
    ENTER_RELEASING(IN_CONTEXT);
    g_array_unref(released(graph, "graph"));
    return result;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    ENTER_RELEASING(IN_CONTEXT);
    g_array_unref(released(executable, "executable graph"));
    return result;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    ENTER(IN_CONTEXT);
    *event = made(g_new0(struct CUevent_st, 1), "event");
    (*event)->timed = !(flags & CU_EVENT_DISABLE_TIMING);
    return result;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER(IN_CONTEXT);
    known(event, "event");
    REQUIRE(!resolve(stream)->captured);
    *event = (struct CUevent_st){.stream = resolve(stream), .recorded = true, .timed = event->timed};
    return submit((Work){.kind = RECORD, .to = event}, stream);
}

CUresult cuEventSynchronize(CUevent event) {
    ENTER(OUTSIDE_CAPTURE);
    known(event, "event");
    if (event->recorded && !event->time)
        finish(event->stream);
    return result;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    ENTER(IN_CONTEXT);
    REQUIRE(known(start, "event") && known(end, "event") && start->timed && end->timed && start->time && end->time);
    *milliseconds = (float)(end->time - start->time) / G_TIME_SPAN_MILLISECOND;
    return result;
}

CUresult cuEventDestroy(CUevent event) {
    ENTER_RELEASING(IN_CONTEXT);
    finish(NULL);
    g_free(released(event, "event"));
    return result;
}

/* Drivers export the first version too, which the header hides. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *, CUevent, CUevent) __attribute__((alias("cuEventElapsedTime_v2")));
