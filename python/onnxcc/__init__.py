"""Run ONNX models as compiled C. `import onnxcc as ort` takes the place of ONNX Runtime's import."""

from onnxcc.errors import CapacityError, CompileError, GpuError, RunError
from onnxcc.metadata import ModelMetadata, NodeArg
from onnxcc.options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from onnxcc.session import InferenceSession, get_all_providers, get_available_providers, get_device

__version__ = "0.1.0"
__all__ = [
    "CapacityError",
    "CompileError",
    "ExecutionMode",
    "ExecutionOrder",
    "GpuError",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "RunError",
    "RunOptions",
    "SessionOptions",
    "disable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]
