/* A thread draws the line, so that the seconds go on while one step takes long. */
#include "base/progress.h"

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Without wrapping, a narrow terminal keeps it on one row. The cursor goes back, so a tool's output overwrites it. */
#define LINE_FORMAT "\r\033[K\033[?7lonnxcc: %d s: %.*s\033[?7h\r"
enum { TICKS_PER_SECOND = 5 };

static pid_t owner; /* A forked child has no such thread, and may have inherited a held lock. */
static GMutex lock;
static const char *step;
static bool is_drawn;

static void *draw(void *unused) {
    for (gint64 start = g_get_monotonic_time();; g_usleep(G_USEC_PER_SEC / TICKS_PER_SECOND)) {
        int seconds = (int)((g_get_monotonic_time() - start) / G_USEC_PER_SEC);
        pid_t foreground = tcgetpgrp(STDERR_FILENO);
        g_mutex_lock(&lock);
        if (step && seconds && (foreground < 0 || foreground == getpgrp())) {
            const char *aside = strstr(step, " (");
            fprintf(stderr, LINE_FORMAT, seconds, (int)(aside ? (size_t)(aside - step) : strlen(step)), step);
            is_drawn = true;
        }
        g_mutex_unlock(&lock);
    }
    return unused;
}

static void start_drawing(void) {
    /* The thread inherits this mask, so signals that the main thread holds back stay held. */
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    g_thread_unref(g_thread_new("progress", draw, NULL));
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    atexit(progress_pause);
}

const char *progress_step(const char *text) {
    if (!owner && text) {
        owner = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0 ? getpid() : -1;
        if (owner > 0)
            start_drawing();
    }
    if (owner != getpid())
        return NULL;
    g_mutex_lock(&lock);
    const char *previous = step;
    step = text;
    if (!text && is_drawn) {
        fputs("\033[K", stderr);
        is_drawn = false;
    }
    g_mutex_unlock(&lock);
    return previous;
}

void progress_pause(void) { progress_step(NULL); }
