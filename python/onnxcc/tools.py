"""Runs onnxcc and the C compiler. The environment names them: ONNXCC and ONNXCC_FLAGS, and CC and CFLAGS."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from onnxcc.errors import CompileError
from onnxcc.machine import processor

# Through these, the same commands find other headers, libraries or NVRTC.
_SEARCH_PATHS = "CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "LD_LIBRARY_PATH", "CUDA_HOME"


def _words(variable: str, default: str = "") -> list[str]:
    return shlex.split(os.environ.get(variable, default))


def _find(name: str, advice: str) -> str:
    path = shutil.which(name)
    if not path:
        raise CompileError(f"{name} was not found; {advice}")
    return path


def _run(*command: str | Path) -> bytes:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if result.returncode:
        complaint = result.stderr.decode(errors="replace").strip()
        raise CompileError(complaint or f"{command[0]} ended with status {result.returncode}")
    return result.stdout


class Tools:
    def __init__(self, defaults: Sequence[str], options: Sequence[str]) -> None:
        """ONNXCC_FLAGS override the defaults, and the options override those."""
        packaged = Path(__file__).with_name("onnxcc")
        name = os.environ.get("ONNXCC", str(packaged) if packaged.exists() else "onnxcc")
        self._onnxcc = _find(name, "put it on the path, or name it in ONNXCC")
        self._options = ["--target=native", *defaults, *_words("ONNXCC_FLAGS"), *options, "--name=model", "--describe"]
        name, *words = _words("CC") or ["cc"]
        advice = "install a C compiler or name one in CC, or open a library made with onnxcc MODEL.onnx -o model.so"
        self._compiler = [_find(name, advice), *words]
        self._flags = [*_words("CFLAGS", "-O2"), "-lm", "-ldl"]
        for option, flag in ("--threads", "-fopenmp"), ("--blas", "-lopenblas"):
            self._flags += [flag] if any(word.startswith(option) for word in self._options) else []

    def identity(self) -> list[bytes]:
        """All but the model that decides what is built."""
        status = Path(self._compiler[0]).stat()
        compiler = self._compiler, self._flags, status.st_size, status.st_mtime_ns
        # A wrapper stays the same when the compiler behind it changes.
        version = subprocess.run([*self._compiler, "-v"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
        settings = self._options, compiler, processor(), [os.environ.get(name) for name in _SEARCH_PATHS]
        bound = [Path(word.rpartition("=")[2]) for word in self._options if word.endswith(".npy")]
        files = [path.read_bytes() for path in (Path(self._onnxcc), *bound) if path.is_file()]
        return [repr(settings).encode(), version.stdout, version.stderr, *files]

    def list_files(self, model: Path) -> list[str]:
        return os.fsdecode(_run(self._onnxcc, model, "--list-files", *self._options)).split("\n")[:-1]

    def build(self, model: Path, folder: Path) -> Path:
        source, library = folder / "model.c", folder / "model.so"
        _run(self._onnxcc, model, "-o", source, *self._options)
        _run(*self._compiler, "-shared", "-fPIC", "-I", folder, source, "-o", library, *self._flags)
        return library
