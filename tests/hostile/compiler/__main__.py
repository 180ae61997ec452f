"""Fuzz the compiler with libFuzzer, then compile the C of the corpus. It goes on from the corpus that it finds."""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.hostile.compiler.corpus import COMMAND_LINES, LARGEST, is_accepted, seeds

SECONDS_PER_FILE = 20


def fuzz(fuzzer, corpus, finds, seconds, jobs):
    """Each job is a short process, so a find ends only that job."""
    limits = [f"-max_total_time={seconds}", f"-timeout={SECONDS_PER_FILE}", f"-max_len={2 * LARGEST}"]
    persistence = [f"-fork={jobs}", "-ignore_crashes=1", "-ignore_timeouts=1", "-ignore_ooms=1"]
    with tempfile.TemporaryDirectory() as folder:
        settings = {"FUZZ_OPTIONS": "\n".join(COMMAND_LINES), "TMPDIR": folder, "TERM": "dumb"}
        # The compiler frees nothing by design, and it searches long texts, which the sanitizer would measure each time.
        settings["ASAN_OPTIONS"] = "detect_leaks=0:malloc_context_size=0:intercept_strstr=0:quarantine_size_mb=16"
        command = [fuzzer, *limits, *persistence, "-close_fd_mask=3", f"-artifact_prefix={finds}/", corpus]
        return subprocess.run(command, env=os.environ | settings).returncode


def failure_of(path):
    try:
        is_accepted(path)
    except (AssertionError, subprocess.TimeoutExpired) as error:
        return f"{path}: {error}"
    return None


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.hostile.compiler", description=__doc__)
    parser.add_argument("--seconds", type=int, default=3600)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("folder", type=Path, help="of the fuzzer's build; the corpus and the finds are kept there")
    arguments = parser.parse_args()
    corpus, finds = (arguments.folder.resolve() / name for name in ("corpus", "finds"))
    corpus.mkdir(exist_ok=True)
    finds.mkdir(exist_ok=True)
    for seed in seeds():
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    status = fuzz(
        corpus.with_name("tests") / "hostile/compiler/fuzzer", corpus, finds, arguments.seconds, arguments.jobs
    )
    with ThreadPoolExecutor(arguments.jobs) as pool:
        failures = [failure for failure in pool.map(failure_of, sorted(corpus.iterdir())) if failure]
    failures += [f"the fuzzer found {path}" for path in sorted(finds.iterdir()) if not path.name.startswith("slow")]
    print(*failures, f"{len(failures)} failures", sep="\n")
    return int(bool(failures or status))


if __name__ == "__main__":
    sys.exit(main())
