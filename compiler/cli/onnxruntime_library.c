/* Finds ONNX Runtime: where the user says, else in the pip package that python3 sees, else among the libraries. */
#include "cli/onnxruntime_library.h"

#include "base/arena.h"

#include <dlfcn.h>

/* The first with every function that we call. */
enum { INTERFACE_VERSION = 10 };

typedef struct RuntimeBase {
    const RuntimeFunctions *(*functions)(uint32_t version);
    const char *(*version)(void);
} RuntimeBase;

/* It does not import the package, and nothing from the current folder. */
static const char pip_script[] = "import sys\n"
                                 "sys.path = [folder for folder in sys.path if folder]\n"
                                 "import glob, importlib.util\n"
                                 "folder = importlib.util.find_spec('onnxruntime').submodule_search_locations[0]\n"
                                 "print(glob.glob(glob.escape(folder) + '/capi/libonnxruntime.*')[0], end='')\n";

static void *open_library(const char *path) { return dlopen(path, RTLD_NOW | RTLD_LOCAL); }

static void *find_library(void) {
    const char *command[] = {"python3", "-c", pip_script, NULL};
    g_autofree char *path = NULL;
    g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &path,
                 NULL, NULL, NULL);
    const char *places[] = {path, "libonnxruntime.so.1", "libonnxruntime.so", "libonnxruntime.dylib"};
    void *library = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(places) && !library; i++)
        if (places[i] && *places[i])
            library = open_library(places[i]);
    return library;
}

const RuntimeFunctions *load_onnxruntime(const char **text) {
    /* It reads this as it loads. */
    g_setenv("ORT_DISABLE_TELEMETRY", "1", TRUE);
    const char *named = g_getenv("ONNXCC_ONNXRUNTIME");
    bool is_named = named && *named;
    void *library = is_named ? open_library(named) : find_library();
    union {
        void *address;
        const RuntimeBase *(*call)(void);
    } base = {library ? dlsym(library, "OrtGetApiBase") : NULL};
    if (!base.address) {
        *text = is_named ? arena_format("ONNXCC_ONNXRUNTIME does not name ONNX Runtime's library: %s", dlerror())
                         : "ONNX Runtime is not installed";
        return NULL;
    }
    const RuntimeFunctions *functions = base.call()->functions(INTERFACE_VERSION);
    *text = arena_format("ONNX Runtime %s%s", base.call()->version(), functions ? "" : " is too old");
    return functions;
}
