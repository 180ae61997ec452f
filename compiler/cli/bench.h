#pragma once

#include "cli/command.h"
#include "schedule/program.h"

/* Builds and times the program, which was compiled with `profiled_seconds` set, and prints the report. */
void bench_program(const Program *program, const VerifyOptions *options, bool as_json);
