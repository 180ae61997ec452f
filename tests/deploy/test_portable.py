"""make portable."""

import re

from tests.support import ONNXCC, ROOT, run


def test_it_needs_only_the_c_library():
    run("make", "-C", ROOT, "portable", f"BUILD={ONNXCC.parent}", env={"MAKEFLAGS": ""})
    portable = ONNXCC.parent / "portable/onnxcc"
    needed = set(re.findall(r"Shared library: \[(\w+)", run("readelf", "--dynamic", portable).stdout))
    assert {"libc"} <= needed <= {"libc", "libm", "libdl", "libpthread", "ld"}
    arguments = ROOT / "models/digits.onnx", "-o", "-"
    assert run(portable, *arguments).stdout == run(ONNXCC, *arguments).stdout
