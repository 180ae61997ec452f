"""What firmware asks for: a self-test, one runtime for several models, and weights in a section of their own."""

import re

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

from tests import samples
from tests.irregular import STRICT, model_of, texts
from tests.object_files import UNHARDENED, deepest_stack, foreign_symbols, writable_sections
from tests.support import (
    ONNXCC,
    QUICK,
    SANITIZER_FLAGS,
    assert_agrees,
    compile_model,
    make_model,
    node,
    onnxcc,
    random,
    run,
)

WRONG_ANSWER = 10


def self_testing(folder, *names):
    """A program whose exit status is that of the first self-test that fails. The workspace is exact and misaligned."""
    lines = ["#include <stdlib.h>", *(f'#include "{name}.h"' for name in names), "int main(void) {", "int status = 0;"]
    for name in names:
        size = f"{name.upper()}_SELF_TEST_SIZE"
        lines += [
            f"{{ char *room = malloc({size} + 1);",
            f"if ({name}_self_test(room, {size} - 1) != {name.upper()}_ERROR_WORKSPACE) abort();",
            f"if ({name}_self_test(NULL, {size}) != {name.upper()}_ERROR_NULL) abort();",
            f"if (!status) status = {name}_self_test(room + 1, {size});",
            "free(room); }",
        ]
    (folder / "main.c").write_text("\n".join([*lines, "return status; }\n"]))
    return folder / "main.c"


def run_built(folder, *arguments, status=0, compiler="cc"):
    run(compiler, *STRICT, f"-I{folder}", *arguments, "-lm", "-o", folder / "main")
    run(folder / "main", status=status)


def quantized():
    nodes = [
        node("DequantizeLinear", "x step", "real"),
        node("DequantizeLinear", "codes scale", "weights"),
        node("MatMul", "real weights", "sum"),
        node("QuantizeLinear", "sum wide zero", "y"),
    ]
    constants = {"step": np.float32(0.02), "scale": np.float32(0.01), "wide": np.float32(0.3), "zero": np.int8(3)}
    constants["codes"] = (random(100, 20) * 30).astype(np.int8)
    return make_model(nodes, {"x": (np.int8, [2, 100])}, ["y"], constants)


def wording():
    nodes = [node("StringConcat", "x ending", "joined"), node("StringSplit", "joined", "words counts")]
    return model_of(nodes, {"x": (np.object_, [70])}, {"ending": texts(" and so on")})


def ranking():
    return model_of([node("TopK", "x k", "best places")], {"x": [3, 40]}, {"k": [7]})


def odd_types():
    nodes = [
        node("Cast", "nibbles", "real", to=TensorProto.FLOAT),
        node("Cast", "half", "small", to=TensorProto.FLOAT8E4M3FN),
        node("Cast", "real", "again", to=TensorProto.UINT4),
        node("Cast", "bytes", "narrower", to=TensorProto.INT4),
        node("Div", "real zero", "endless"),
        node("RandomUniformLike", "real", "noise"),
    ]
    inputs = {"nibbles": (np.dtype(ml_dtypes.int4), [3, 501]), "half": (np.float16, [99]), "bytes": (np.int8, [5])}
    return model_of(nodes, inputs, {"zero": np.float32(0)}, opset=21)


def test_self_tests_pass(tmp_path):
    models = {
        "everything": [samples.everything()],
        "stateful": [samples.stateful(), "--state=*_in=*_out", "--dim=past=2..9"],
        "containers": [samples.containers()],
        "quantized": [quantized()],
        "wording": [wording()],
        "odd": [odd_types()],
    }
    sources = [
        compile_model(model, tmp_path, "--self-test", "--target=portable", *options, name=name)
        for name, (model, *options) in models.items()
    ]
    run_built(tmp_path, self_testing(tmp_path, *models), *sources, *SANITIZER_FLAGS, "-O0")


@pytest.mark.parametrize("model", [samples.network(), quantized()], ids=["float", "int8"])
def test_a_self_test_finds_a_corrupted_weight(tmp_path, model):
    source = compile_model(model, tmp_path, "--self-test", "--weights=file", "--target=native")
    main = self_testing(tmp_path, "model")
    run_built(tmp_path, main, source)
    (path,) = tmp_path.glob("*.weights")
    weights, program = path.read_bytes(), bytearray((tmp_path / "main").read_bytes())
    program[program.index(weights) + 3] ^= 0x40
    (tmp_path / "main").write_bytes(program)
    run(tmp_path / "main", status=WRONG_ANSWER)


def test_a_self_test_finds_a_wrong_text(tmp_path):
    source = compile_model(wording(), tmp_path, "--self-test", "--target=portable")
    before, _, after = source.read_text().partition(" and so on")
    source.write_text(f"{before} and so an{after}")
    run_built(tmp_path, self_testing(tmp_path, "model"), source, status=WRONG_ANSWER)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_self_test_keeps_the_promises_and_stays_small(tmp_path, compiler):
    source = compile_model(samples.unary("Exp", [300, 400]), tmp_path, "--self-test", "--target=portable")
    run(compiler, *STRICT, *UNHARDENED, "-O2", "-fstack-usage", "-S", source, cwd=tmp_path)
    run(compiler, "-c", "model.s", cwd=tmp_path)
    assert not foreign_symbols(tmp_path / "model.o")
    assert not writable_sections(tmp_path / "model.o")
    assert deepest_stack((tmp_path / "model.s").read_text(), (tmp_path / "model.su").read_text()) < 1024
    assert int(run("size", tmp_path / "model.o").stdout.splitlines()[1].split()[0]) < 8192


def test_a_self_test_needs_an_input_that_the_model_accepts(tmp_path):
    nodes = [node("Add", "index far", "place"), node("Gather", "x place", "y")]
    model = make_model(nodes, {"x": [3], "index": (np.int64, [])}, ["y"], {"far": 1000})
    with pytest.raises(AssertionError, match=r"--self-test.*index is out of range.*--bind"):
        compile_model(model, tmp_path, "--self-test")


def test_models_share_a_linked_runtime(tmp_path):
    models = {"wording": wording(), "ranking": ranking()}
    sources = [
        compile_model(model, tmp_path, "--runtime=link", "--self-test", name=name) for name, model in models.items()
    ]
    assert "onnxcc_sift" in compile_model(ranking(), tmp_path).read_text()
    assert "onnxcc_sift" not in sources[1].read_text()
    run("cmake", "--install", ONNXCC.parent, "--prefix", tmp_path)
    library = onnxcc("--print-runtime").stdout
    (tmp_path / "runtime.c").write_text(library)
    run("cc", *STRICT, *UNHARDENED, "-c", "runtime.c", *sources, self_testing(tmp_path, *models), cwd=tmp_path)
    assert not writable_sections(tmp_path / "runtime.o")
    objects = [tmp_path / f"{name}.o" for name in ("main", *models)]
    run_built(tmp_path, *objects, *tmp_path.glob("lib*/**/libonnxcc_rt.a"))

    (tmp_path / "other.c").write_text(re.sub(r"onnxcc_rt_\d+_", "onnxcc_rt_999_", library))
    failure = run("cc", *objects, tmp_path / "other.c", "-lm", "-o", tmp_path / "main", status=1).stderr
    assert re.search(r"undefined.*onnxcc_rt_\w+_least_items", failure)


def test_verify_links_the_runtime():
    assert_agrees(ranking(), [{"x": random(3, 40)}], "--runtime=link", *QUICK)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("weights", ["inline", "file"])
def test_weights_go_to_the_named_section(tmp_path, compiler, weights):
    constants = {"weight": random(100, 64), "bias": random(64), "words": texts("a", "b")}
    nodes = [node("Gemm", "x weight bias", "y"), node("Gather", "words index", "word")]
    model = model_of(nodes, {"x": [1, 100], "index": (np.int64, [])}, constants)
    source = compile_model(model, tmp_path, "--self-test", "--target=portable", "--weights", weights)
    placed = '-DONNXCC_WEIGHTS_SECTION=".external_flash"'
    run_built(tmp_path, placed, "-fPIC", self_testing(tmp_path, "model"), source, compiler=compiler)
    sizes = dict(re.findall(r"^(\.\w+) +(\d+)", run("size", "-A", tmp_path / "main").stdout, re.MULTILINE))
    assert int(sizes[".external_flash"]) >= 101 * 64 * 4
    assert int(sizes[".rodata"]) < 2048
