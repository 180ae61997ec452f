/* Passes through to the NVRTC that CUDA_STAND_IN_NVRTC names. Without one, the "PTX" is only the source's hash. */
#include "images.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <unistd.h>

struct _nvrtcProgram { // NOLINT(bugprone-reserved-identifier): the header's name.
    nvrtcProgram real;
    char *source, token[32];
};

static void *library;

#define REAL(function) ((__typeof__(&(function)))dlsym(library, #function))

static void __attribute__((constructor)) open_library(void) {
    const char *path = getenv("CUDA_STAND_IN_NVRTC");
    if (path && !(library = dlopen(path, RTLD_LAZY))) {
        fprintf(stderr, "stand-in: %s\n", dlerror());
        abort();
    }
}

static nvrtcResult keep(nvrtcResult result, nvrtcProgram program, const char *image) {
    if (result != NVRTC_SUCCESS)
        return result;
    char path[PATH_MAX], partial[PATH_MAX + 16];
    source_path(image, path);
    snprintf(partial, sizeof partial, "%s.%d", path, gettid());
    FILE *file = fopen(partial, "w");
    if (!file)
        return NVRTC_ERROR_INTERNAL_ERROR;
    fputs(program->source, file);
    return fclose(file) || rename(partial, path) ? NVRTC_ERROR_INTERNAL_ERROR : NVRTC_SUCCESS;
}

static nvrtcResult give_size(const char *text, size_t *size) {
    *size = strlen(text) + 1;
    return NVRTC_SUCCESS;
}

static nvrtcResult give(const char *text, char *room) {
    memcpy(room, text, strlen(text) + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name, int count,
                               const char *const *headers, const char *const *names) {
    nvrtcProgram made = *program = calloc(1, sizeof **program);
    made->source = strdup(source);
    snprintf(made->token, sizeof made->token, "// %016llx\n", hash_bytes(source, strlen(source)));
    return library ? REAL(nvrtcCreateProgram)(&made->real, source, name, count, headers, names) : NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    nvrtcResult result = library ? REAL(nvrtcDestroyProgram)(&(*program)->real) : NVRTC_SUCCESS;
    free((*program)->source);
    free(*program);
    *program = NULL;
    return result;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
    const char *all[count + 1];
    int total = 0;
    all[total++] = "--no-cache"; /* The cache lives in private parts of the real driver. */
    for (int index = 0; index < count; index++)
        if (!strstr(options[index], "-no-cache"))
            all[total++] = options[index];
    return library ? REAL(nvrtcCompileProgram)(program->real, total, all) : NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
    return library ? REAL(nvrtcGetProgramLogSize)(program->real, size) : give_size("", size);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    return library ? REAL(nvrtcGetProgramLog)(program->real, log) : give("", log);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *size) {
    return library ? REAL(nvrtcGetPTXSize)(program->real, size) : give_size(program->token, size);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *image) {
    return keep(library ? REAL(nvrtcGetPTX)(program->real, image) : give(program->token, image), program, image);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
    return library ? REAL(nvrtcGetCUBINSize)(program->real, size) : give_size(program->token, size);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *image) {
    return keep(library ? REAL(nvrtcGetCUBIN)(program->real, image) : give(program->token, image), program, image);
}

const char *nvrtcGetErrorString(nvrtcResult result) { return library ? REAL(nvrtcGetErrorString)(result) : "an error"; }

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = 13;
    *minor = 0;
    return library ? REAL(nvrtcVersion)(major, minor) : NVRTC_SUCCESS;
}
