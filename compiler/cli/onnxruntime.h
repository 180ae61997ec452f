/* ONNX Runtime as a reference. It runs in a child, since some inputs crash it. */
#pragma once

#include "cli/child.h"
#include "cli/parcel.h"
#include "import/file.h"

typedef struct OnnxRuntime {
    const Graph *graph;
    bool has_integer_kernels; /* it may rewrite the graph, which is how it comes to sum integers between quantizers */
    const char *name;         /* with its version */
    Child child;              /* all zeros while none runs */
} OnnxRuntime;

/* These two return NULL, or what went wrong. */
const char *onnxruntime_open(OnnxRuntime *runtime);
/* `outputs` come with their names, and receive their contents. */
const char *onnxruntime_run(OnnxRuntime *runtime, ParcelList inputs, ParcelList outputs);
/* Frees its memory. The next run opens it again. */
void onnxruntime_close(OnnxRuntime *runtime);

/* The model's file with the outputs and the input shapes that the options ask for. */
Bytes edited_model(const Graph *graph);
