/* onnxcc info: what a model takes, gives and costs. */
#pragma once

#include "schedule/program.h"

void print_info(const Program *program);
/* Also says all that a program needs to call the generated code without reading its header. */
void print_info_as_json(const Program *program);
/* That part of the report, which --describe embeds. */
const char *description_of(const Program *program);
