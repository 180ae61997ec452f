"""Built libraries, each under the hash of all that went into it. Any number of processes may share the folder."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

UNUSED_SECONDS = 30 * 24 * 3600


def _folder() -> Path | None:
    """None where nothing can be written, as in many serverless functions."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "onnxcc")
    try:
        folder = Path(os.environ.get("ONNXCC_CACHE") or default).expanduser().resolve()
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError(
            f"code is loaded from {folder}, so it must belong to you and nobody else may write to it; "
            "change that, or name another folder in ONNXCC_CACHE"
        )
    return folder if os.access(folder, os.W_OK) else None


def _remove_unused(folder: Path) -> None:
    for path in folder.glob("[0-9a-f]" * 64 + ".onnxcc*"):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < time.time() - UNUSED_SECONDS:
                (shutil.rmtree if path.is_dir() else Path.unlink)(path)


@contextlib.contextmanager
def cached(ingredients: Iterable[bytes], build: Callable[[Path], Path]) -> Iterator[Path]:
    """The path of the library, for loading it at once. `build` makes it in an empty folder, if nobody has yet."""
    key = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in ingredients)).hexdigest()
    with contextlib.ExitStack() as stack:
        folder = _folder() or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="onnxcc-")))
        path = folder / f"{key}.onnxcc.so"
        lock = stack.enter_context(path.with_suffix(".lock").open("w"))
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Closing alone would leave it locked if another thread has forked meanwhile.
        stack.callback(fcntl.flock, lock, fcntl.LOCK_UN)
        if path.exists():
            os.utime(path)
        else:
            with tempfile.TemporaryDirectory(prefix=f"{path.stem}.", dir=folder) as name:
                built = build(Path(name))
                built.chmod(0o700)
                with built.open("rb") as file:
                    os.fsync(file.fileno())
                built.replace(path)
            _remove_unused(folder)
        yield path
