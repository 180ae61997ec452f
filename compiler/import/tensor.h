/* Tensors stored in a file. */
#pragma once

#include "import/file.h"
#include "ir/evaluate.h"

#include "onnx.pb-c.h"

/* Refuses a tensor whose data does not fill its shape exactly. `what` names it. */
Array read_array(Files *files, const Onnx__TensorProto *stored, const char *what);
Array read_sparse_array(Files *files, const Onnx__SparseTensorProto *stored, const char *what);
Tensor *constant_from(Graph *graph, Array array);

const char *text_from(ProtobufCBinaryData stored);
/* An absent string is an empty one. */
static inline const char *text_of(const char *field) { return field ? field : ""; }
