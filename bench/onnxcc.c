/* Our contestant: model.so holds the generated C and a wrapper that passes it an array of buffers. */
#include "race.h"

#include <dlfcn.h>

static int (*run_model)(void *workspace, void *const *buffers);
static const char *(*status_text)(int status);
static void *workspace;
static void *buffers[MAX_TENSORS];

static void *loaded(void *address) {
    if (!address)
        fail("onnxcc", dlerror());
    return address;
}

static double open_model(const Course *course) {
    void *library = loaded(dlopen("./model.so", RTLD_NOW));
    run_model = loaded(dlsym(library, "run_on_buffers"));
    status_text = loaded(dlsym(library, "model_status_text"));
    workspace = allocate(*(const size_t *)loaded(dlsym(library, "workspace_bytes")));
    for (int index = 0; index < course->tensor_count; index++)
        buffers[index] = course->tensors[index].data;
    return 1;
}

static void run(void) {
    int status = run_model(workspace, buffers);
    if (status != 0)
        fail("onnxcc", status_text(status));
}

const Contestant onnxcc_contestant = {"onnxcc", open_model, run};
