/* Calls a model that picks three of the floats 10, 20, 30 and 40 by index. Marks each call on standard error, and
   prints what it gave. Each argument is the last index of one run. */
#include "model.h"

#include <stdio.h>
#include <stdlib.h>

#if defined(ON_DEVICE)
#include <cuda.h>
#endif

static model_gpu gpu;

static int report(const char *call, int status) {
    fprintf(stderr, "end of %s\n", call);
    if (status != MODEL_OK)
        printf("%s: %s. %s\n", call, model_status_text(status), model_error_text(&gpu));
    return status;
}

static int run(const float *x, const int64_t *places, float *y) {
#if defined(ON_DEVICE)
    CUcontext context;
    CUstream stream;
    CUdeviceptr start;
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxPushCurrent(context);
    cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    cuMemAlloc(&start, 256);
    cuMemcpyHtoDAsync(start, x, 4 * sizeof *x, stream);
    cuMemcpyHtoDAsync(start + 64, places, 3 * sizeof *places, stream);
    int status = model_run(&gpu, stream, (float *)start, (int64_t *)(start + 64), (float *)(start + 128));
    cuMemcpyDtoHAsync(y, start + 128, 3 * sizeof *y, stream);
    cuMemFree(start);
    cuStreamDestroy(stream);
    cuCtxPopCurrent(&context);
    cuDevicePrimaryCtxRelease(0);
    return status;
#else
    return model_run(&gpu, NULL, x, places, y);
#endif
}

int main(int count, char **indices) {
    if (report("load", model_load(&gpu, 0)))
        return 0;
    for (int i = 1; i < count; i++) {
        float y[3];
        if (!report("run", run((float[]){10, 20, 30, 40}, (int64_t[]){2, 0, atoll(indices[i])}, y)))
            printf("%g %g %g\n", y[0], y[1], y[2]);
    }
    report("unload", model_unload(&gpu));
    return 0;
}
