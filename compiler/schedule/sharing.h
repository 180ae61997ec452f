/* In a long program, kernels that differ only in their buffers share one body, which reads stand-ins. */
#pragma once

#include "schedule/program.h"

/* Sets `program->sharing`, if the program has so many tensors that it pays. */
void sharing_begin(Program *program, int tensor_count);
void sharing_end(Program *program);
void share_body(Program *program, Statement *kernel);
