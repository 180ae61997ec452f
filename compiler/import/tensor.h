/* Tensors stored in a file. */
#pragma once

#include "import/file.h"
#include "ir/evaluate.h"

#include "onnx.pb-c.h"

/* Refuses a tensor whose data does not fill its shape exactly. `what` names it. */
Array read_array(Files *files, const Onnx__TensorProto *stored, const char *what);
Tensor *read_constant(Graph *graph, Files *files, const Onnx__TensorProto *stored, const char *what);

const char *text_from(ProtobufCBinaryData stored);
/* An absent string is an empty one. */
static inline const char *text_of(const char *field) { return field ? field : ""; }
