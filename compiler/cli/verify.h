/* onnxcc verify: builds the generated C, runs it and compares its outputs with a reference. */
#pragma once

#include "cli/command.h"
#include "schedule/program.h"

/* Reports on standard output, and returns only if everything agrees. */
void verify_program(const Program *program, const VerifyOptions *options, bool as_json);
