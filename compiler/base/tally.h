/* Counts how often each rewrite and schedule is used, so that a test can show what it has covered. */
#pragma once

#include <glib.h>

/* The name must be a literal. */
void tally(const char *name);
void tally_dump(GString *out);
