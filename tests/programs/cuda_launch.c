/* Launches the kernel "test" of the source in argv[1] on two blocks of 64 threads, and prints its 128 floats. A second
   argument names a way to misuse the driver. */
#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **arguments) {
    static char image[1 << 20];
    const char *misuse = count > 2 ? arguments[2] : "";
    nvrtcProgram program;
    nvrtcCreateProgram(&program, arguments[1], "test.cu", 0, NULL, NULL);
    if (nvrtcCompileProgram(program, 0, NULL) || nvrtcGetPTX(program, image))
        return 1;
    CUcontext context;
    CUmodule module;
    CUfunction function;
    CUstream stream;
    CUdeviceptr buffer;
    float values[128];
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    if (strcmp(misuse, "context"))
        cuCtxPushCurrent(context);
    cuModuleLoadData(&module, image);
    cuModuleGetFunction(&function, module, "test");
    cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    if (!strcmp(misuse, "capture"))
        cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    cuMemAlloc(&buffer, sizeof values);
    void *pointer = strcmp(misuse, "pageable") ? (void *)buffer : values;
    cuLaunchKernel(function, 2, 1, 1, strcmp(misuse, "bounds") ? 64 : 96, 1, 1, 0, stream, (void *[]){&pointer}, NULL);
    cuMemcpyDtoHAsync(values, buffer, sizeof values, strcmp(misuse, "stream") ? stream : NULL);
    for (int index = 0; index < 128; index++)
        printf("%g\n", (strcmp(misuse, "touch") ? values : (float *)buffer)[index]);
    if (strcmp(misuse, "leak"))
        cuMemFree(buffer);
    cuStreamDestroy(stream);
    cuModuleUnload(module);
    cuCtxPopCurrent(NULL);
    return cuDevicePrimaryCtxRelease(0);
}
