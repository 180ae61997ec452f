#include "base/refusal.h"

#include "base/arena.h"
#include "base/progress.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_stopping;

#ifdef __SANITIZE_ADDRESS__
/* What a builder holds as it refuses is no leak. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void) { return is_stopping; }
#endif

static const char *current_place;
static int refusal_status = EXIT_REFUSED;
static jmp_buf *catcher;
static const char *caught_message;

const char *refusal_set_place(const char *place) {
    const char *previous = current_place;
    current_place = place;
    return previous;
}

/* Only a format breaks lines, so that a name cannot pass for a message of its own. */
static GString *placed_message(const char *format, va_list arguments) {
    GString *message = g_string_new(NULL);
    text_append_printable(message, current_place ? current_place : "", false);
    if (current_place)
        g_string_append(message, ": ");
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    text_append_printable(message, text, strchr(format, '\n'));
    return message;
}

static _Noreturn void report(int exit_status, GString *message) {
    progress_pause();
    fprintf(stderr, "onnxcc: %s\n", message->str);
    g_string_free(message, TRUE);
    is_stopping = true;
    exit(exit_status);
}

void stop(int exit_status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    GString *message = placed_message(format, arguments);
    va_end(arguments);
    report(exit_status, message);
}

void refusal_set_status(int exit_status) { refusal_status = exit_status; }

void refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    GString *message = placed_message(format, arguments);
    va_end(arguments);
    report(refusal_status, message);
}

static void log_or_refuse(const char *domain, GLogLevelFlags level, const char *message, void *context) {
    const char *cause = strstr(message, "failed to allocate");
    if (cause)
        refuse("out of memory: %s", cause);
    g_log_default_handler(domain, level, message, context);
}

void refuse_when_memory_ends(void) { g_log_set_default_handler(log_or_refuse, NULL); }

void refuse_shapes(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    GString *message = placed_message(format, arguments);
    va_end(arguments);
    if (!catcher)
        report(refusal_status, message);
    caught_message = arena_take(message);
    longjmp(*catcher, 1);
}

const char *catch_shape_refusal(void (*action)(void *context), void *context) {
    jmp_buf here;
    jmp_buf *const outer = catcher;
    const char *const place = current_place;
    catcher = &here;
    if (setjmp(here) == 0) {
        action(context);
        caught_message = NULL;
    }
    catcher = outer;
    current_place = place;
    return caught_message;
}
