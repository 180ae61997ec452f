"""Projects that use the installed CMake package and pkg-config file."""

import os
import re
import shutil

import numpy as np
import onnx
import pytest

from tests import samples
from tests.support import ONNXCC, ROOT, compile_model, make_model, node, random, run, run_reference, save_model
from tests.test_firmware import ranking, self_testing, wording

# The tests may themselves run under make.
ALONE = {"MAKEFLAGS": ""}

PRINT_ANSWER = """
#include <stdio.h>
#include "layer.h"
int main(void) {
    static unsigned char workspace[LAYER_WORKSPACE_SIZE];
    float x[LAYER_X_COUNT], y[LAYER_Y_COUNT];
    for (int i = 0; i < LAYER_X_COUNT; i++) x[i] = (float)(i % 7) / 8;
    if (layer_run(workspace, sizeof workspace, x, y) != LAYER_OK) return 1;
    for (int i = 0; i < LAYER_Y_COUNT; i++) printf("%.9g\\n", y[i]);
}
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place, and moved to another."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", ONNXCC.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved tree")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "my project").mkdir()
    return tmp_path / "my project"


def configure(project, prefix, text, *options, languages="C", generator="Ninja", **keywords):
    head = f"cmake_minimum_required(VERSION 3.10)\nproject(user {languages})\nfind_package(onnxcc 0.1 REQUIRED)\n"
    (project / "CMakeLists.txt").write_text(head + text)
    found = f"-Donnxcc_DIR={prefix}/share/cmake/onnxcc"
    return run(
        "cmake", "-S", project, "-B", project / "out put", "-G", generator, found, *options, env=ALONE, **keywords
    )


def build(project, **keywords):
    return run("cmake", "--build", project / "out put", "--verbose", env=ALONE, **keywords).stdout


def assert_prints_the_answer(project, model, rows, columns, *runner, **feeds):
    x = (np.arange(rows * columns) % 7 / 8).astype(np.float32).reshape(rows, columns)
    (expected,) = run_reference(model, {"x": x, **feeds})
    printed = np.array(run(*runner, project / "out put/app").stdout.split(), float)
    np.testing.assert_allclose(printed, expected.ravel(), rtol=0, atol=1e-4 * abs(expected).max())


def test_the_example(prefix, tmp_path):
    for folder in "examples/cmake", "examples/demo":
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("build*"))
    (tmp_path / "models").symlink_to(ROOT / "models")
    here, crossed = re.findall(r"```sh\n(.*?)```", (ROOT / "examples/cmake/README.md").read_text(), re.DOTALL)
    settings = ALONE | {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "CFLAGS": "-O0"}
    for commands in here, crossed:
        assert "prediction: 7" in run("sh", "-ec", commands, cwd=tmp_path / "examples/cmake", env=settings).stdout


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_change_to_any_input_rebuilds(prefix, project, generator):
    def write_layer(operator, seed):
        nodes = [node("Gemm", "x weight bias", "sum"), node(operator, "sum", "y")]
        inputs = {"x": ["batch", 10], "bias": [20]}
        model = make_model(nodes, inputs, ["y"], {"weight": random(10, 20, seed=seed)})
        (project / "the weights").unlink(missing_ok=True)
        stored = onnx.ModelProto.FromString(model.SerializeToString())
        onnx.save(
            stored, project / "the net.onnx", save_as_external_data=True, location="the weights", size_threshold=0
        )
        return model

    def configure_for(rows):
        options = f'--target portable --dim batch={rows} --weights file --bind "bias=the bias.npy"'
        text = f"""onnxcc_add_model(net MODEL "the net.onnx" NAME layer OPTIONS {options})
            add_executable(app main.c)
            target_link_libraries(app net)"""
        configure(project, prefix, text, "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON", generator=generator)

    def assert_rebuilds(model, rows=1):
        assert "--depfile" in build(project)
        assert_prints_the_answer(project, model, rows, 10, bias=np.load(project / "the bias.npy"))
        assert "--depfile" not in build(project)

    (project / "main.c").write_text(PRINT_ANSWER)
    np.save(project / "the bias.npy", random(20))
    model = write_layer("Tanh", seed=0)
    configure_for(rows=1)
    assert_rebuilds(model)

    np.save(project / "the bias.npy", random(20, seed=1))
    assert_rebuilds(model)

    before = (project / "the net.onnx").stat()
    model = write_layer("Tanh", seed=1)
    os.utime(project / "the net.onnx", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_rebuilds(model)
    assert len(list(project.rglob("*.weights"))) == 1

    before = (project / "the weights").stat()
    model = write_layer("Sin", seed=1)
    os.utime(project / "the weights", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_rebuilds(model)

    configure_for(rows=2)
    assert_rebuilds(model, rows=2)


@pytest.mark.parametrize(("option", "symbol"), [("--threads 2", "GOMP_parallel"), ("--blas", "cblas_sgemm")])
def test_options_bring_their_libraries(prefix, project, option, symbol):
    """The target is in another directory, and uses the older signature of target_link_libraries."""
    model = make_model([node("MatMul", "x weight", "y")], {"x": [256, 256]}, ["y"], {"weight": random(256, 256)})
    (project / "models").mkdir()
    save_model(model, project / "models", "layer.onnx")
    (project / "models/CMakeLists.txt").write_text(
        f"onnxcc_add_model(app MODEL layer.onnx OPTIONS --target portable {option} COMPILE_OPTIONS -DOURS)"
    )
    (project / "main.c").write_text(PRINT_ANSWER)
    configure(project, prefix, "add_executable(app main.c)\ntarget_link_libraries(app c)\nadd_subdirectory(models)")
    commands = build(project)
    assert re.search(r" -O2 .*-DOURS .*layer\.c", commands)
    assert not re.search(r"(-O2|-DOURS|-fopenmp) .*main\.c", commands)
    assert symbol in run("nm", "--undefined-only", project / "out put/app").stdout
    assert_prints_the_answer(project, model, 256, 256)


def test_firmware_shares_a_runtime_that_its_own_flags_build(prefix, project):
    """The floating-point ABI is chosen on the targets only, and objects of two ABIs do not link."""
    for name, model in ("wording", wording()), ("ranking", ranking()):
        save_model(model, project, f"{name}.onnx")
    self_testing(project, "wording", "ranking")
    (project / "board.cmake").write_text("""
        set(CMAKE_SYSTEM_NAME Generic)
        set(CMAKE_C_COMPILER arm-none-eabi-gcc)
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
        set(CMAKE_FIND_ROOT_PATH /usr/lib/arm-none-eabi)
        set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)""")
    shutil.copy(ROOT / "templates/board_start.c.in", project / "start.c")
    text = f"""set(core -mcpu=cortex-m4 -mthumb -mfloat-abi=hard)
        set(options --target cortex-m4 --runtime=link --self-test)
        onnxcc_add_model(words MODEL wording.onnx OPTIONS ${{options}})
        target_compile_options(words PUBLIC ${{core}})
        add_executable(app main.c start.c)
        onnxcc_add_model(app MODEL ranking.onnx OPTIONS ${{options}})
        target_link_libraries(app PRIVATE words)
        target_link_options(app PRIVATE ${{core}} -nostartfiles --specs=rdimon.specs -Wl,--gc-sections
            -Wl,--defsym=board_memory=0x21000000,--defsym=board_memory_size=8M "-T{ROOT}/templates/board.ld")"""
    configure(project, prefix, text, "-DCMAKE_TOOLCHAIN_FILE=board.cmake", "-DCMAKE_C_FLAGS=-O0")
    assert "-O2" not in build(project)
    program = project / "out put/app"
    assert re.search(r" T onnxcc_rt_\w+_least_items", run("arm-none-eabi-nm", program).stdout)
    board = "-M", "mps2-an386", "-nodefaults", "-display", "none", "-nic", "none", "-semihosting"
    run("qemu-system-arm", *board, "-kernel", program, timeout=120)


@pytest.mark.parametrize(
    ("text", "languages", "cause"),
    [
        ("onnxcc_add_model(net layer.onnx)", "NONE", "MODEL FILE"),
        ("onnxcc_add_model(net MODEL layer.onnx)", "NONE", "add C to the LANGUAGES"),
        ("onnxcc_add_model(net MODEL a/layer.onnx)\nonnxcc_add_model(net MODEL b/layer.onnx)", "C", "another NAME"),
        ("find_package(onnxcc 99 REQUIRED)", "NONE", "compatible"),
    ],
)
def test_mistakes_are_named(prefix, project, text, languages, cause):
    assert cause in " ".join(configure(project, prefix, text, languages=languages, status=1).stderr.split())


def test_a_refusal_fails_the_build(prefix, project):
    save_model(samples.linear(), project)
    configure(project, prefix, "onnxcc_add_model(net MODEL model.onnx OPTIONS --dim rows=1)")
    assert re.search(r"onnxcc: .*rows.*batch", build(project, status=None))
    assert not list(project.rglob("libnet.a"))


def test_pkg_config_finds_the_runtime(prefix, tmp_path):
    compile_model(ranking(), tmp_path, "--target=portable", "--runtime=link", "--self-test")
    self_testing(tmp_path, "model")
    (tmp_path / "Makefile").write_text("app:\n\tcc main.c model.c $(shell pkg-config --libs onnxcc) -o app")
    (description,) = prefix.rglob("onnxcc.pc")
    run("make", cwd=tmp_path, env=ALONE | {"PKG_CONFIG_PATH": str(description.parent)})
    run(tmp_path / "app")
