"""Fuzz the compiler with libFuzzer, minimise the corpus, and compile its C. It resumes from that corpus."""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.hostile.compiler.corpus import COMMAND_LINES, COMPILERS, LARGEST, is_accepted, seeds
from tests.support import run

SECONDS_PER_FILE = 20
# Parsing these is most of a C compiler's work here.
LONG_HEADERS = {"avx2": "immintrin.h", "avx512": "immintrin.h", "neon": "arm_neon.h", "cortex-m55": "arm_mve.h"}


def run_fuzzer(folder, *arguments):
    limits = [f"-timeout={SECONDS_PER_FILE}", f"-max_len={2 * LARGEST}"]
    with tempfile.TemporaryDirectory() as temporary:
        settings = {"FUZZ_OPTIONS": "\n".join(COMMAND_LINES), "TMPDIR": temporary, "TERM": "dumb"}
        # The compiler frees nothing by design, and it searches long texts, which the sanitizer would measure each time.
        settings["ASAN_OPTIONS"] = "detect_leaks=0:malloc_context_size=0:intercept_strstr=0:quarantine_size_mb=16"
        command = [folder / "tests/hostile/compiler/fuzzer", *limits, "-close_fd_mask=3", "-print_funcs=0"]
        command += [f"-artifact_prefix={folder}/finds/", *arguments]
        return subprocess.run(command, env=os.environ | settings).returncode


def fuzz(folder, seconds, jobs):
    """Each job is a short process, so a find ends only that job."""
    persistence = [f"-fork={jobs}", "-ignore_crashes=1", "-ignore_timeouts=1", "-ignore_ooms=1"]
    # With so many features, the entropic schedule's own bookkeeping takes longer than the compiler.
    return run_fuzzer(folder, f"-max_total_time={seconds}", "-entropic=0", *persistence, folder / "corpus")


def minimise(folder):
    """Keeps the files that reach something which no smaller one does."""
    with tempfile.TemporaryDirectory() as kept:
        status = run_fuzzer(folder, "-merge=1", kept, folder / "corpus")
        for path in (folder / "corpus").iterdir():
            if not status and not Path(kept, path.name).exists():
                path.unlink()
    return status


def precompile(folder):
    """Returns the flags with which each target's compiler reads its long header in that form."""
    flags = {}
    for target, name in LONG_HEADERS.items():
        header = folder / f"{target}.h"
        header.write_text(f"#include <{name}>\n")
        run(*(word for word in COMPILERS[target] if word != "-fsyntax-only"), header, "-o", f"{header}.gch")
        flags[target] = ["-include", header]
    return flags


def compile_corpus(folder, seconds, jobs):
    """The newest files first, until the time is up. Returns the failures."""
    paths = sorted((folder / "corpus").iterdir(), key=lambda path: -path.stat().st_mtime)
    flags, deadline, failures = precompile(folder), time.monotonic() + seconds, []

    def check(path):
        try:
            return is_accepted(path, flags) if time.monotonic() < deadline else None
        except (AssertionError, subprocess.TimeoutExpired) as error:
            failures.append(f"{path}: {error}")

    with ThreadPoolExecutor(jobs) as pool:
        outcomes = list(pool.map(check, paths))
    print(f"Of {len(paths)} files, {outcomes.count(True)} were compiled and {outcomes.count(False)} refused.")
    return failures


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.hostile.compiler", description=__doc__)
    parser.add_argument("--seconds", type=int, default=3600)
    parser.add_argument("--compile-seconds", type=int, default=300, help="for the corpus's C")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("folder", type=Path, help="of the fuzzer's build; the corpus and the finds are kept there")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    (folder / "corpus").mkdir(exist_ok=True)
    if not (folder / "finds").exists():  # The first run.
        for seed in seeds():
            (folder / "corpus" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
        (folder / "finds").mkdir()
    status = fuzz(folder, arguments.seconds, arguments.jobs)
    failures = compile_corpus(folder, arguments.compile_seconds, arguments.jobs)
    finds = sorted((folder / "finds").iterdir())
    failures += [f"the fuzzer found {path}" for path in finds if not path.name.startswith("slow")]
    print(*failures, f"{len(failures)} failures", sep="\n", flush=True)
    return int(bool(failures or status or minimise(folder)))


if __name__ == "__main__":
    sys.exit(main())
