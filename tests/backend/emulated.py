"""The stock runner's cases on AArch64. Python cannot load that code, so `onnxcc verify` runs it and compares."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

from onnx.backend.test import BackendTest

from onnxcc import backend
from tests.support import onnxcc, save_model, write_data_sets

# A shared C library links in half the time.
TOOLS = ["--cc=aarch64-linux-gnu-gcc", "--cflags=-O2 -pipe"]
TOOLS += ["--runner=qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu"]


class EmulatedTest(BackendTest):
    """Its backend answers with the question, which is put once the expected outputs are known."""

    def __init__(self, _backend, parent):
        def prepare(model, _device, **_keywords):
            return SimpleNamespace(run=lambda inputs: [model, inputs])

        super().__init__(SimpleNamespace(prepare=prepare, supports_device=lambda device: device == "CPU"), parent)

    @classmethod
    def assert_similar_outputs(cls, ref_outputs, outputs, rtol, atol, **_keywords):
        model, inputs = outputs
        constants = {tensor.name for tensor in model.graph.initializer}
        feeds = dict(zip((each.name for each in model.graph.input if each.name not in constants), inputs, strict=True))
        assert len(ref_outputs) == len(model.graph.output)
        # As the stock runner has it.
        if all(str(getattr(output, "dtype", "")) == "bfloat16" for output in ref_outputs):
            rtol = max(rtol, 2**-6)
        with tempfile.TemporaryDirectory() as folder:
            data = write_data_sets(Path(folder) / "data", model, [feeds], [ref_outputs])
            options = ["--target=neon", "--reference=builtin", f"--rtol={rtol}", f"--atol={atol}"]
            result = onnxcc("verify", save_model(model, folder), "--data", data, *options, *TOOLS, status=None)
        if result.returncode:
            kind = AssertionError if ": differs" in result.stdout else backend.CompileError
            raise (kind if result.returncode == 1 else RuntimeError)(result.stderr + result.stdout)
