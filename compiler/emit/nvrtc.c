#include "emit/nvrtc.h"

#include "base/refusal.h"

#include <dlfcn.h>
#include <string.h>

typedef struct Nvrtc {
    int (*create)(void **program, const char *source, const char *name, int header_count, const char *const *headers,
                  const char *const *header_names);
    int (*compile)(void *program, int option_count, const char *const *options);
    int (*destroy)(void **program);
    const char *(*error_text)(int result);
} Nvrtc;

static void *open_library(void) {
    const char *home = g_getenv("CUDA_HOME");
    const char *const folders[] = {"", arena_format("%s/lib64/", home ? home : "/usr/local/cuda")};
    const char *const names[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(names); j++) {
            void *library = dlopen(arena_format("%s%s", folders[i], names[j]), RTLD_NOW | RTLD_LOCAL);
            if (library)
                return library;
        }
    refuse("--target cuda needs NVRTC (libnvrtc.so.13 or .12) to make PTX, and it was not found; install the CUDA "
           "toolkit, or name its place in LD_LIBRARY_PATH or CUDA_HOME. -o model.cu works without it");
}

/* `function` is the address of a pointer to a function. */
static void find(void *function, const char *name) {
    static void *library;
    library = library ? library : open_library();
    void *address = dlsym(library, name);
    if (!address)
        refuse("this NVRTC is too old to have %s", name);
    memcpy(function, &address, sizeof address);
}

/* Empty if the program has no such part. */
static Image part_of(void *program, const char *part) {
    int (*get_size)(void *, size_t *), (*get)(void *, char *);
    find(&get_size, arena_format("nvrtcGet%sSize", part));
    find(&get, arena_format("nvrtcGet%s", part));
    size_t size = 0;
    if (get_size(program, &size) != 0)
        return (Image){"", 0};
    char *bytes = arena_allocate(size + 1, 1);
    return get(program, bytes) == 0 ? (Image){bytes, size} : (Image){"", 0};
}

Image nvrtc_compile(const char *source, int architecture, bool is_machine_code) {
    Nvrtc nvrtc;
    find(&nvrtc.create, "nvrtcCreateProgram");
    find(&nvrtc.compile, "nvrtcCompileProgram");
    find(&nvrtc.destroy, "nvrtcDestroyProgram");
    find(&nvrtc.error_text, "nvrtcGetErrorString");
    const char *name = arena_format("%s_%d", is_machine_code ? "sm" : "compute", architecture);
    const char *const options[] = {arena_format("--gpu-architecture=%s", name), "--fmad=false", "--std=c++17", "-w"};
    void *program = NULL;
    int result = nvrtc.create(&program, source, "model.cu", 0, NULL, NULL);
    result = result ? result : nvrtc.compile(program, G_N_ELEMENTS(options), options);
    Image image = result ? (Image){0} : part_of(program, is_machine_code ? "CUBIN" : "PTX");
    if (!image.size)
        refuse("NVRTC made no code for %s (%s):\n%s", name, nvrtc.error_text(result),
               program ? part_of(program, "ProgramLog").bytes : "");
    nvrtc.destroy(&program);
    return image;
}
