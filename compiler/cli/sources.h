/* The temporary files that a C compiler is given. Each function returns the path. */
#pragma once

#include "schedule/program.h"

#include <stdio.h>

const char *write_source(const char *folder, const char *name, void (*emit)(FILE *, const Program *),
                         const Program *program);
/* model.c, and the file of its weights if it has one. */
const char *write_model_source(const char *folder, const Program *program);
/* An embedded file, as it is. */
const char *copy_template(const char *folder, const char *source, const char *name);
