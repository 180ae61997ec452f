/* Calls a model that picks from the table {10, 20, 30, 40}, and adds what it picked to a state. */
#include "model.h"

#include <assert.h>
#include <cuda.h>
#include <string.h>

static float *on_device(const void *data, size_t bytes) {
    CUdeviceptr address;
    assert(cuMemAlloc(&address, bytes) == 0 && cuMemcpyHtoD(address, data, bytes) == 0);
    /* The copy may still be under way, and a non-blocking stream would not wait for it. */
    assert(cuStreamSynchronize(NULL) == 0);
    return (float *)(uintptr_t)address;
}

static void assert_holds(const float *device, CUstream stream, float first, float second) {
    float values[2];
    assert(cuMemcpyDtoHAsync(values, (uintptr_t)device, sizeof values, stream) == 0);
    assert(cuStreamSynchronize(stream) == 0 && values[0] == first && values[1] == second);
}

int main(void) {
    model_gpu gpu;
    int64_t indices[64] = {1, 3}, wrong[2] = {0, 4};
    float state[1] = {0}, picked[64] = {0};
    assert(model_load(&gpu, 99, 2) == MODEL_ERROR_NO_GPU && strstr(model_error_text(&gpu), "cuDeviceGet"));
    assert(model_run(&gpu, NULL, 2, indices, state, picked) == MODEL_ERROR_NULL && model_unload(&gpu) == MODEL_OK);
    assert(model_load(&gpu, 0, 2000000000) == MODEL_ERROR_DIMENSION);

    assert(model_load(&gpu, 0, 2) == MODEL_OK);
    assert(model_run(&gpu, NULL, 2, indices, state, picked) == MODEL_OK);
    assert(picked[0] == 20 && picked[1] == 40 && state[0] == 60);
    assert(model_run(&gpu, NULL, 2, wrong, state, picked) == MODEL_ERROR_INDEX && state[0] == 60);
    assert(model_run(&gpu, NULL, 1, indices, state, picked) == MODEL_OK && state[0] == 80);
    assert(model_run(&gpu, NULL, 0, NULL, state, NULL) == MODEL_OK && state[0] == 80);
    assert(model_run(&gpu, NULL, 64, indices, state, picked) == MODEL_ERROR_WORKSPACE);
    assert(model_run(&gpu, NULL, 2, indices, state, NULL) == MODEL_ERROR_NULL);
    assert(model_run(&gpu, NULL, 2, indices, picked, picked) == MODEL_ERROR_OVERLAP);

    CUdevice device;
    CUcontext context;
    CUstream stream;
    assert(cuDeviceGet(&device, 0) == 0 && cuDevicePrimaryCtxRetain(&context, device) == 0);
    assert(cuCtxPushCurrent(context) == 0 && cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) == 0);
    const float zeros[2] = {0};
    float *kept = on_device(zeros, sizeof zeros),
          *results[] = {on_device(zeros, sizeof zeros), on_device(zeros, sizeof zeros)};
    for (int i = 0; i < 2; i++) {
        assert(model_run(&gpu, stream, 2, indices, kept, results[i]) == MODEL_OK);
        assert_holds(results[i], stream, 20, 40);
    }
    assert(model_run(&gpu, stream, 2, wrong, kept, results[1]) == MODEL_ERROR_INDEX);
    assert_holds(kept, stream, 120, 0);
    assert(model_unload(&gpu) == MODEL_OK && model_unload(&gpu) == MODEL_OK);
    assert(cuMemFree((uintptr_t)kept) == 0 && cuMemFree((uintptr_t)results[0]) == 0 &&
           cuMemFree((uintptr_t)results[1]) == 0);
    assert(cuStreamDestroy(stream) == 0 && cuCtxPopCurrent(&context) == 0 && cuDevicePrimaryCtxRelease(device) == 0);
    return 0;
}
