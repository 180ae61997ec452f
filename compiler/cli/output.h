/* Writes what -o and --depfile ask for: all of it, or nothing. */
#pragma once

#include "cli/command.h"
#include "schedule/program.h"

void write_outputs(const Command *command, const Program *program);
