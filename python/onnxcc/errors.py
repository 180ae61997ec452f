"""What can go wrong, besides the ValueError and TypeError of a wrong argument."""


class CompileError(RuntimeError):
    """onnxcc refused the model, the C compiler failed, or the library cannot be used here."""


class RunError(RuntimeError):
    """The generated code returned a status."""


class CapacityError(RunError):
    """A size that only the data decides has outgrown its room."""


class GpuError(RunError):
    """There is no GPU, or its driver failed."""
