/* What verify found, and its two spellings. Text is printed part by part, since builds take long; JSON at the end. */
#pragma once

#include "cli/compare.h"
#include "cli/parting.h"
#include "cli/reference.h"

typedef struct OutputFinding {
    const char *name;
    const Trial *trial; /* the worst */
    Comparison comparison;
} OutputFinding;

typedef struct StatusFinding {
    const Trial *trial;
    Status status;
    bool is_excused; /* a seeded input that the reference has room for, and the generated code has not */
} StatusFinding;

typedef struct VariantFinding {
    const char *name;
    const char *skipped; /* the reason, or NULL if it ran */
    bool agrees;
    LIST(OutputFinding *) outputs;
    LIST(StatusFinding *) statuses;
} VariantFinding;

typedef struct Findings {
    const VerifyOptions *options;
    const Reference *reference;
    TrialList trials;
    TextList unvarying; /* outputs */
    LIST(VariantFinding *) variants;
    Parting parting; /* all NULL unless an output differs */
} Findings;

void print_trials(const Findings *findings);
void print_variant(const VariantFinding *variant);
void print_conclusion(const Findings *findings);
void print_findings_as_json(const Findings *findings);
