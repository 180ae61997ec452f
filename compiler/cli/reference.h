/* What verify trusts for the answers: ONNX Runtime, or the compiler's evaluator on a graph that no pass has touched. */
#pragma once

#include "cli/command.h"
#include "cli/onnxruntime.h"
#include "cli/trial.h"

struct Reference {
    const Graph *compiled;
    ReferenceChoice choice; /* settled when the first answer is needed */
    const char *name;       /* NULL until then */
    const char *excuse;     /* why it is not ONNX Runtime, unless the user said so */
    bool wants_one_trial;   /* for --self-test */
    OnnxRuntime runtime;
    Graph *plain; /* for the evaluator; beside ONNX Runtime, it gives the inputs that --bind made constant */
    TrialList reconsidered;
};

/* Fills in the expected outputs that are not known yet. Returns NULL, or why the reference rejects the inputs. */
const char *reference_answer(Reference *reference, Trial *trial);
/* As written, ONNX Runtime sums floats between quantizers, and their rounding errors move a few values by a step. Where
   our outputs differ from that answer but agree with its integer kernels', this makes those the expected ones. */
void reference_reconsider(Reference *reference, Trial *trial, const Array *ours, Tolerance tolerance);
