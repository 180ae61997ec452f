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
    OnnxRuntime runtime;
    Graph *plain; /* for the evaluator; beside ONNX Runtime, it gives the inputs that --bind made constant */
};

/* Fills in the expected outputs that are not known yet. Returns NULL, or why the reference rejects the inputs. */
const char *reference_answer(Reference *reference, Trial *trial);
