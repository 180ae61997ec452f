/* How the compiler stops: one message on standard error, then the exit status that the manual promises. Nothing is
   written before the whole output exists, so stopping anywhere is safe. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { EXIT_REFUSED = 1, EXIT_USAGE = 2, EXIT_NOT_COMPARED = 3 };

/* What refusals name as their place, such as a node with its operator and shapes. Returns the previous place. */
const char *refusal_set_place(const char *place);

_Noreturn void stop(int exit_status, const char *format, ...) G_GNUC_PRINTF(2, 3);
_Noreturn void refuse(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* From now on. GLib would abort. */
void refuse_when_memory_ends(void);
/* The exit status of refusals from now on. It starts as EXIT_REFUSED. */
void refusal_set_status(int exit_status);

/* Refuses sizes or indices that do not fit. Unlike other refusals it can be caught: in a branch that may never be
   taken, it becomes a status at run time. */
_Noreturn void refuse_shapes(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Runs the action. Returns NULL, or the message with which it called refuse_shapes. */
const char *catch_shape_refusal(void (*action)(void *context), void *context);
