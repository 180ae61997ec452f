/* onnxcc info: what a model takes, gives and costs. */
#pragma once

#include "schedule/program.h"

void print_info(const Program *program);
/* Such as "batch=2, length=19", safe on a terminal. */
const char *dimensions_text(const Graph *graph, const int64_t *dimensions);
