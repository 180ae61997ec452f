/* onnxcc bench on an emulated board. */
#pragma once

#include "cli/harness.h"

/* The program is the one with probes. */
void report_counts(const Program *program, TrialList trials, const VerifyOptions *options, bool as_json);
