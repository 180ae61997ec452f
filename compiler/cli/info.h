/* onnxcc info: what a model takes, gives and costs. */
#pragma once

#include "schedule/program.h"

void print_info(const Program *program);
/* The part of the JSON report that --describe embeds. */
const char *description_of(const Program *program);
