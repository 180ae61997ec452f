/* What the reports of onnxcc bench share, whether they give times or instructions. */
#pragma once

#include "cli/harness.h"
#include "cli/json.h"

/* Reads statuses up to the first trial that the model accepted, whose measurements follow. */
const Trial *read_measured_trial(FILE *file, TrialList trials);
/* The line that says which inputs were measured. */
void print_inputs(const Trial *trial, const Graph *graph);
json_t *json_dimensions(const int64_t *dimensions, const Graph *graph);

/* Whether the kernel's steps are multiply-accumulates. */
bool kernel_multiplies(const Tensor *tensor);
const char *kernel_kind(const Tensor *tensor);
/* The last columns of the table, with the end of the line. */
void print_kernel_heading(void);
void print_kernel(const Tensor *tensor);
json_t *json_kernel(const Tensor *tensor, double steps, double share);
