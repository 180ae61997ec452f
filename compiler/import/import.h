/* From an ONNX file to the tensor graph. */
#pragma once

#include "ir/evaluate.h"
#include "ir/graph.h"

/* Reads options->model_path, or refuses it. */
Graph *import_model(const Options *options);
/* Reads a file that holds one TensorProto, or refuses it. */
Array import_tensor_file(const char *path);
