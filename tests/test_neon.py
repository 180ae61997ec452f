"""On AArch64: what the products' loops are made of, and that each processor runs the variant that suits it."""

import re

import numpy as np
import pytest

from tests.assembly import innermost_loops, multiplications, spills
from tests.irregular import STRICT
from tests.kernels import ON_ARM
from tests.object_files import UNHARDENED, foreign_symbols, writable_sections
from tests.support import assert_agrees, compile_model, make_model, node, random, run

COMPILERS = {"gcc": ["aarch64-linux-gnu-gcc"], "clang": ["clang", "--target=aarch64-linux-gnu"]}
each_compiler = pytest.mark.parametrize("compiler", COMPILERS)


def drawn(dtype, *shape):
    if dtype == np.float32:
        return random(*shape)
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def side_by_side(layers, data, weights):
    """Each layer is an operator, the shapes of its operands, whether the second is an input, and attributes."""
    nodes, feeds, constants = [], {}, {}
    for number, (operator, x, w, is_fed, attributes) in enumerate(layers):
        suffix = "" if data == np.float32 else "Integer"
        nodes.append(node(operator + suffix, f"x{number} w{number}", f"y{number}", **attributes))
        feeds[f"x{number}"] = drawn(data, *x)
        (feeds if is_fed else constants)[f"w{number}"] = drawn(weights, *w)
    return make_model(nodes, feeds, [each.output[0] for each in nodes], constants), feeds


@each_compiler
@pytest.mark.parametrize(("data", "weights"), [(np.float32, np.float32), (np.uint8, np.int8)], ids=["float", "int8"])
def test_a_products_inner_loop_is_three_quarters_multiplications_and_never_spills(tmp_path, compiler, data, weights):
    layers = [
        ("MatMul", (100, 256), (256, 128), False, {}),
        ("MatMul", (16, 384), (384, 1024), False, {}),
        ("MatMul", (2, 60, 128), (2, 128, 64), True, {}),
    ]
    source = compile_model(side_by_side(layers, data, weights)[0], tmp_path, "--weights=file")
    assembly = run(*COMPILERS[compiler], "-O2", "-I", tmp_path, "-S", source, "-o", "-").stdout
    kernels = [list(innermost_loops(text)) for text in re.split(r"\n\t\.size", assembly)]
    busiest = [max(loops, key=multiplications) for loops in kernels if any(map(multiplications, loops))]
    assert len(busiest) == len(layers)
    for loop in busiest:
        assert multiplications(loop) >= 0.75 * len(loop), loop
        assert not spills(loop)


# Depths that are no multiple of a vector or of a word, columns that end within a vector, one row, and planes.
ODD_LAYERS = [
    ("MatMul", (7, 44), (44, 21), False, {}),
    ("MatMul", (1, 39), (39, 16), False, {}),
    ("MatMul", (2, 6, 28), (2, 28, 18), True, {}),
    ("Conv", (1, 3, 9, 12), (16, 3, 5, 5), False, {"strides": [2, 2]}),
]


def test_lanes_and_the_steps_after_them_in_floats():
    model, feeds = side_by_side(ODD_LAYERS, np.float32, np.float32)
    model.graph.input[2].type.tensor_type.shape.dim[2].dim_param = "depth"
    model.graph.input[3].type.tensor_type.shape.dim[1].dim_param = "depth"
    others = [feeds | {"x2": random(2, 6, depth), "w2": random(2, depth, 18)} for depth in (1, 7)]
    assert_agrees(model, [feeds, *others], *ON_ARM)


@pytest.fixture(scope="module")
def integers():
    model, feeds = side_by_side(ODD_LAYERS, np.uint8, np.int8)
    extremes = [
        {name: np.full_like(array, getattr(np.iinfo(array.dtype), end)) for name, array in feeds.items()}
        for end in ("min", "max")
    ]
    return model, [feeds, *extremes]


@pytest.mark.parametrize(
    ("compiler", "processor", "variant"),
    [("gcc", "cortex-a53", 1), ("gcc", "neoverse-n1", 0), ("clang", "cortex-a72", 1), ("clang", "max", 0)],
)
def test_a_plain_build_takes_dot_products_where_the_processor_has_them(
    tmp_path, integers, compiler, processor, variant
):
    trace = tmp_path / "trace"
    tools = ["--cc", " ".join(COMPILERS[compiler]), "--cflags", "-O2 -static"]
    runner = f"qemu-aarch64 -cpu {processor} -d in_asm -D {trace}"
    assert_agrees(*integers, "--target=neon", *tools, "--runner", runner, "--rtol=0", "--atol=0")
    assert set(re.findall(r"IN: onnxcc_variant_(\d)", trace.read_text())) == {str(variant)}


@each_compiler
@pytest.mark.parametrize(
    ("flags", "asks", "has_dots"),
    [("-O0", True, True), ("-mcpu=neoverse-n1", False, True), ("-DONNXCC_FORCE_NEON", False, False)],
)
def test_flags_spare_the_question(tmp_path, compiler, flags, asks, has_dots):
    source = compile_model(side_by_side(ODD_LAYERS[1:2], np.uint8, np.int8)[0], tmp_path)
    built = tmp_path / "model.o"
    run(*COMPILERS[compiler], *STRICT, *UNHARDENED, "-O2", flags, "-c", source, "-o", built)
    assert foreign_symbols(built) == ({"getauxval"} if asks else set())
    assert (" w getauxval" in run("aarch64-linux-gnu-nm", built).stdout) == asks
    assert not writable_sections(built)
    assert ("sdot" in run("aarch64-linux-gnu-objdump", "-d", built).stdout) == has_dots
