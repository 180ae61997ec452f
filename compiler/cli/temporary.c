/* Keeps a list of paths, which an exit handler and the handlers of the terminating signals remove. */
#include "cli/temporary.h"

#include "base/arena.h"
#include "base/refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const int terminating_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGABRT};

/* Changes only while signals are held. */
static TextList doomed;
static sigset_t usual_mask;

void forget_temporaries(void) { doomed = (TextList){0}; }

void remove_temporaries(void) {
    for (int i = doomed.count - 1; i >= 0; i--)
        if (unlink(doomed.items[i]) != 0)
            rmdir(doomed.items[i]);
}

static void end_by_signal(int number) {
    remove_temporaries();
    signal(number, SIG_DFL);
    raise(number);
}

static void install_handlers(void) {
    atexit(remove_temporaries);
    /* A file size limit then shows as a failed write. */
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < G_N_ELEMENTS(terminating_signals); i++) {
        struct sigaction previous, action = {.sa_handler = end_by_signal};
        sigfillset(&action.sa_mask);
        sigaction(terminating_signals[i], NULL, &previous);
        if (previous.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(terminating_signals[i], &action, NULL);
    }
}

void hold_signals(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual_mask);
}

void release_signals(void) { sigprocmask(SIG_SETMASK, &usual_mask, NULL); }

/* Signals are held from before the path is created until here, so that none falls in between. */
static const char *doom_and_release(const char *path) {
    if (!doomed.count)
        install_handlers();
    PUSH(doomed, path);
    release_signals();
    return path;
}

FILE *temporary_file_beside(const char *path, const char **temporary_path) {
    g_autofree char *folder = g_path_get_dirname(path);
    char *pattern = arena_format("%s/.onnxcc-XXXXXX", folder);
    hold_signals();
    int descriptor = g_mkstemp_full(pattern, O_WRONLY, 0666);
    if (descriptor < 0)
        refuse_writing(path);
    *temporary_path = doom_and_release(pattern);
    FILE *file = fdopen(descriptor, "wb");
    if (!file)
        refuse_writing(path);
    return file;
}

const char *temporary_folder(void) {
    char *pattern = arena_format("%s/onnxcc-XXXXXX", g_get_tmp_dir());
    hold_signals();
    if (!g_mkdtemp(pattern))
        refuse_writing(g_get_tmp_dir());
    return doom_and_release(pattern);
}

const char *temporary_path_in(const char *folder, const char *name) {
    hold_signals();
    return doom_and_release(arena_format("%s/%s", folder, name));
}

FILE *create_file(const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file)
        refuse_writing(path);
    return file;
}

void close_written(FILE *file, const char *name) {
    bool failed = ferror(file);
    if (fclose(file) != 0 || failed)
        refuse_writing(name);
}

void refuse_writing(const char *name) { refuse("cannot write %s: %s", name, g_strerror(errno)); }
