/* Builds the generated C into a small program that runs the trials, and reads back what it gave. */
#pragma once

#include "cli/command.h"
#include "cli/trial.h"
#include "schedule/program.h"

#include <stdio.h>

typedef struct Board Board;

typedef struct Harness {
    const Program *program;
    const VerifyOptions *options;
    TrialList trials;
    const Board *board; /* NULL for this machine */
    const char *folder, *model_source, *main_source, *executable, *trials_path, *results_path;
} Harness;

typedef struct Outcome {
    Status status;
    Array *outputs; /* only with STATUS_OK */
} Outcome;

/* Writes the sources and the inputs into a temporary folder. */
Harness harness_prepare(const Program *program, TrialList trials, const VerifyOptions *options);
/* Builds and runs it, and opens its results. Without a variant to force, the generated code chooses. */
FILE *harness_execute(const Harness *harness, const Variant *forced);
/* Refuses if more was read than the results hold. */
void harness_close(FILE *results);
/* Executes it, and reads the results as one outcome for each trial. */
Outcome *harness_run(const Harness *harness, const Variant *forced);
