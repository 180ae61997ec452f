"""Run ONNX models through the onnxcc command and a C compiler. `onnxcc.backend` is the entry point."""
