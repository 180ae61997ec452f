"""The forms that Clang builds: .o, .a, .so, .ll and .wasm."""

import re
import shutil

import numpy as np
import pytest

from tests import samples
from tests.irregular import model_of
from tests.kernels import call
from tests.object_files import foreign_symbols
from tests.support import ROOT, make_model, node, onnxcc, random, run, run_reference, save_model

DIGITS, DEMO = ROOT / "models/digits.onnx", ROOT / "examples/demo/main.c"
FORMS = ["o", "a", "so", "ll", "wasm"]
PLAIN = "--target=portable"


def symbols(path, *flags):
    return set(run("llvm-nm", "--just-symbol-name", *flags, path).stdout.split())


def sorting(folder):
    return save_model(make_model([node("TopK", "x k", "top places")], {"x": [500]}, ["top"], {"k": [100]}), folder)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_stands_alone_and_is_the_same_wherever_it_is_built(tmp_path, form):
    for name in "first", "the second":
        scratch = tmp_path / name / "scratch"
        scratch.mkdir(parents=True)
        options = "-o", f"digits.{form}", "--depfile=digits.d", PLAIN
        onnxcc(DIGITS, *options, cwd=scratch.parent, env={"TMPDIR": str(scratch)}, sanitized=True)
        scratch.rmdir()
        assert {path.name for path in scratch.parent.iterdir()} == {f"digits.{form}", "digits.h", "digits.d"}
    built = tmp_path / f"first/digits.{form}"
    assert built.read_bytes() == (tmp_path / f"the second/digits.{form}").read_bytes()
    assert built.with_suffix(".d").read_text().startswith(f"digits.{form}: ")
    if form != "wasm":
        run("clang" if form == "ll" else "gcc", "-I", built.parent, DEMO, built, "-lm", "-o", tmp_path / "demo")
        assert "prediction: 7" in run(tmp_path / "demo").stdout


def test_a_library_agrees_and_exports_only_the_public_names(tmp_path):
    model, feeds = samples.network(batch=2), {"image": random(2, 3, 14, 14)}
    onnxcc(save_model(model, tmp_path), "-o", tmp_path / "net.so")
    (expected,) = run_reference(model, feeds)
    np.testing.assert_allclose(call(tmp_path / "net.so", feeds, expected), expected, rtol=1e-4, atol=1e-6)
    declared = set(re.findall(r"\b(net_\w+)\(", (tmp_path / "net.h").read_text()))
    assert symbols(tmp_path / "net.so", "--dynamic", "--defined-only") == declared | {"onnxcc_described_model"}


def test_weights_are_a_constant_of_the_llvm_ir(tmp_path):
    weights = np.arange(256, dtype=np.uint8)
    model = make_model([node("Add", "x w", "y")], {"x": weights}, ["y"], {"w": weights})
    onnxcc("verify", save_model(model, tmp_path), "-o", tmp_path / "model.ll", PLAIN)
    text = (tmp_path / "model.ll").read_text()
    assert "internal constant [256 x i8]" in text and "module asm" not in text
    run("clang", "-shared", "-fPIC", "model.ll", "-o", "model.so", cwd=tmp_path)
    assert np.array_equal(call(tmp_path / "model.so", {"x": np.zeros_like(weights)}, weights), weights)


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ("--triple=aarch64-linux-android24", "elf64-littleaarch64"),
        ("--triple=armv7a-linux-androideabi24", "elf32-littlearm"),
        ("--triple=arm64-apple-ios14", "mach-o arm64"),
        ("--triple=x86_64-apple-macos11 --target=avx2", "mach-o 64-bit x86-64"),
        ("--triple=x86_64-pc-windows-msvc --target=avx2", "coff-x86-64"),
        ("--triple=x86_64-w64-mingw32", "coff-x86-64"),
        ("--triple=riscv64-linux-gnu", "elf64-littleriscv"),
        ("--target=wasm", "wasm"),
    ],
)
def test_archives_for_other_machines_need_none_of_their_headers(tmp_path, options, kind):
    built = tmp_path / "model.a"
    assert not onnxcc(save_model(samples.linear(), tmp_path), "-o", built, *options.split()).stderr
    assert f"file format {kind}\n" in run("llvm-objdump", "--section-headers", built).stdout
    assert re.search(r"^_?model_run in ", run("llvm-nm", "--print-armap", built).stdout, re.MULTILINE)
    assert not [name for name in symbols(built, "--undefined-only") if "onnxcc" in name]


def test_every_function_of_libm_is_declared_and_may_name_a_tensor(tmp_path):
    names = (
        "Abs Sqrt Floor Ceil Round Exp Elu Log Softplus Tanh Erf Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh"
    )
    nodes = [node(name, x, name + x) for name in names.split() for x in "xy"]
    nodes += [node("Pow", "x x", "pow"), node("Mod", "y y", "rest", fmod=1)]
    path = save_model(model_of(nodes, {"x": [3], "y": (np.float64, [3])}, opset=22), tmp_path)
    onnxcc(path, "-o", tmp_path / "model.o", PLAIN, "--self-test", "--cflags=-O0 -Werror")
    assert not foreign_symbols(tmp_path / "model.o")


@pytest.mark.parametrize("form", ["o", "so"])
def test_aarch64_runs_it(tmp_path, form):
    built = tmp_path / f"digits.{form}"
    onnxcc(DIGITS, "-o", built, "--triple=aarch64-linux-gnu", "--optimize=size")
    run("aarch64-linux-gnu-gcc", "-I", tmp_path, DEMO, built, "-lm", "-o", tmp_path / "demo")
    assert "prediction: 7" in run("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", tmp_path / "demo").stdout


@pytest.mark.parametrize(("core", "machine", "memory"), [("m4", "an386", 0x21000000), ("m55", "an547", 0x60000000)])
def test_a_microcontroller_runs_it(tmp_path, core, machine, memory):
    onnxcc(DIGITS, "-o", tmp_path / "digits.o", f"--target=cortex-{core}")
    shutil.copy(ROOT / "templates/board_start.c.in", tmp_path / "start.c")
    compiler = "arm-none-eabi-gcc", f"-mcpu=cortex-{core}", "-mthumb", "-mfloat-abi=hard", "--specs=rdimon.specs"
    layout = f"-Wl,--gc-sections,--defsym=board_memory={memory},--defsym=board_memory_size={1 << 22}"
    linking = "-nostartfiles", layout, "-T", ROOT / "templates/board.ld", "-lm"
    assert "enums" not in run(*compiler, "-I.", DEMO, "start.c", "digits.o", *linking, cwd=tmp_path).stderr
    board = f"mps{2 if core == 'm4' else 3}-{machine}"
    emulator = "qemu-system-arm", "-M", board, "-nodefaults", "-display", "none", "-nic", "none", "-semihosting"
    assert "prediction: 7" in run(*emulator, "-kernel", "a.out", cwd=tmp_path, timeout=60).stdout


def test_a_library_links_the_threads_that_it_uses(tmp_path):
    feeds = {"x": random(200, 300)}
    model = make_model([node("MatMul", "x w", "y")], feeds, ["y"], {"w": random(300, 400)})
    onnxcc(save_model(model, tmp_path), "-o", tmp_path / "model.so", "--threads=2", PLAIN)
    assert "__kmpc_fork_call" in run("nm", "--dynamic", tmp_path / "model.so").stdout
    (expected,) = run_reference(model, feeds)
    np.testing.assert_allclose(call(tmp_path / "model.so", feeds, expected), expected, atol=1e-3)


def test_archives_share_the_linked_routines_and_a_library_holds_its_own(tmp_path):
    for name in "one.a", "two.a", "three.so":
        onnxcc(sorting(tmp_path), "-o", tmp_path / name, "--runtime=link", PLAIN, "--cflags=-O0")
    assert any(name.startswith("onnxcc_rt_") for name in symbols(tmp_path / "one.a", "--undefined-only"))
    run(
        "gcc",
        "-shared",
        "-Wl,--no-undefined,-u,one_run,-u,two_run",
        "one.a",
        "two.a",
        "-lm",
        "-o",
        "one.so",
        cwd=tmp_path,
    )
    x = random(500)
    for name in "one.so", "three.so":
        assert np.array_equal(call(tmp_path / name, {"x": x}, x[:100]), np.sort(x)[:-101:-1])


def test_a_failed_build_leaves_the_earlier_files(tmp_path):
    onnxcc(DIGITS, "-o", tmp_path / "model.o", PLAIN)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = onnxcc(DIGITS, "-o", tmp_path / "model.o", "--name=other", "--triple=no-such-machine", status=1)
    assert "see --triple" in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def clang_without(tool, folder):
    """Answers as a Clang does that cannot find the tool."""
    path = folder / "lone-clang"
    path.write_text(f'#!/bin/sh\ncase "$*" in *-print-*={tool}) echo no-{tool};; *) exec clang "$@";; esac\n')
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("output", "tool", "advice"),
    [
        ("m.a", "llvm-ar", "install llvm"),
        ("m.wasm", "wasm-ld", "install lld"),
        ("m.wasm", "libc.a", "install wasi-libc"),
    ],
)
def test_a_missing_tool_is_named_with_its_package(tmp_path, output, tool, advice):
    assert advice in onnxcc(DIGITS, "-o", tmp_path / output, "--cc", clang_without(tool, tmp_path), status=1).stderr


def test_a_missing_or_wrong_compiler_is_named(tmp_path):
    assert "install clang" in onnxcc(DIGITS, "-o", tmp_path / "m.so", env={"PATH": str(tmp_path)}, status=1).stderr
    assert "must be a Clang" in onnxcc(DIGITS, "-o", tmp_path / "m.so", "--cc=gcc", status=1).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-o m.c --triple aarch64-linux-gnu", "--triple needs an output"),
        ("-o m.c --cflags -O3", "--cflags needs an output"),
        ("-o m.wasm --triple aarch64-linux-gnu", "starts with wasm32"),
        ("-o m.wasm --threads 2", "--threads does not go with WebAssembly"),
        ("-o m.so --target wasm", "does not go with WebAssembly"),
    ],
)
def test_wrong_usage(tmp_path, words, cause):
    assert cause in onnxcc(DIGITS, *words.split(), cwd=tmp_path, status=2).stderr
