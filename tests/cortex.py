"""What the tests on emulated Cortex-M boards share."""

import re
from collections import namedtuple

import numpy as np
import pytest

from tests.irregular import STRICT
from tests.kernels import answer
from tests.support import assert_agrees, compile_model, run, run_reference

CORES = "cortex-m4", "cortex-m55"
each_core = pytest.mark.parametrize("core", CORES)

Assembly = namedtuple("Assembly", "own linked")
DOUBLE_CALLS = r"__aeabi_(?:c?d\w+|\w+2d)\b"
FLOAT_CALLS = r"__aeabi_(?:c?f\w+|\w+2f)\b"


def assert_equals_host(model, feeds_list, folder, *cores):
    """The one output has the same bits as from `portable` on this machine."""
    source = compile_model(model, folder, "--target=portable", name="host")
    (like,) = run_reference(model, feeds_list[0])
    expected = [[answer(source, feeds, like)] for feeds in feeds_list]
    assert len(np.unique(expected, axis=0)) > 1
    for core in cores:
        assert_agrees(model, feeds_list, f"--target={core}", "--rtol=0", "--atol=0", expected_list=expected)


def linked_assembly(model, folder, core, *options):
    """The model, which must build without a warning: alone, and with all that it takes from the libraries."""
    source = compile_model(model, folder, f"--target={core}", *options)
    compiler = "arm-none-eabi-gcc", f"-mcpu={core}", "-mthumb", "-mfloat-abi=hard", "-O2"
    assert not run(*compiler, *STRICT, "-c", source, cwd=folder).stderr
    run(
        *compiler,
        "-nostartfiles",
        "--specs=nano.specs",
        "-Wl,--gc-sections,--entry=model_run",
        "model.o",
        "-lm",
        cwd=folder,
    )
    texts = [
        run("arm-none-eabi-objdump", "-d", "--no-show-raw-insn", folder / name).stdout for name in ("model.o", "a.out")
    ]
    assert all("<model_run>:" in text for text in texts)
    return Assembly(*texts)


def double_arithmetic(assembly):
    """Compilers use moves for any eight bytes. The M55 has doubles, and its libm uses them for expf and the like."""
    return {*re.findall(DOUBLE_CALLS, assembly.linked), *re.findall(r"\tv(?!mov)[\w.]*\.f64\S*", assembly.own)}


def floating_point(assembly, core):
    """On the M4 every instruction that starts with v needs the floating-point unit. Helium shares its registers."""
    instructions = r"\tv\S+" if core == "cortex-m4" else r"\tv(?!mov)[\w.]*\.f\d\d\S*"
    return set(re.findall(f"{DOUBLE_CALLS}|{FLOAT_CALLS}|{instructions}", assembly.linked))
