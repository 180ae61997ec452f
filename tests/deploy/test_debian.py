"""The Debian package, really installed and removed again. This needs root or sudo."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.support import ONNXCC, ROOT, run

AS_ROOT = () if os.geteuid() == 0 else ("sudo",)
# Nothing of the checkout or of /usr/local is in reach.
PLAIN = "env", "-i", "PATH=/usr/bin:/bin"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", ONNXCC.parent / "CPackConfig.cmake", cwd=folder)
    (found,) = folder.glob("onnxcc_*.deb")
    return found


def test_it_depends_on_the_libraries_that_it_loads(package):
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    for library in "libc6", "libglib2.0-0", "libjansson4", "libprotobuf-c1":
        assert re.search(rf"{re.escape(library)}\w* \(>= ", depends)


def test_it_installs_works_and_goes_away(package, tmp_path):
    if Path("/usr/bin/onnxcc").exists():
        pytest.skip("onnxcc is installed already, and this test would remove it")
    for path in "models/digits.onnx", "examples/demo/main.c":
        shutil.copy(ROOT / path, tmp_path)
    (tmp_path / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.20)
        project(user C)
        find_package(onnxcc REQUIRED)
        add_executable(app main.c)
        onnxcc_add_model(app MODEL digits.onnx)""")

    def shell(commands):
        return run(*PLAIN, "sh", "-ec", commands, cwd=tmp_path).stdout

    try:
        run(*AS_ROOT, "dpkg", "--install", package)
        by_hand = "onnxcc digits.onnx -o digits.c --runtime link; cc main.c digits.c $(pkg-config --libs onnxcc)"
        assert "prediction: 7" in shell(f"{by_hand}; ./a.out; rm digits.[ch]")
        assert "prediction: 7" in shell("cmake -B build; cmake --build build; build/app")
        assert shell("zsh -fc 'autoload compinit; compinit -uD; echo $_comps[onnxcc]'") == "_onnxcc\n"
        assert "--target" in shell(f"HOME='{tmp_path}' fish -c 'complete -C \"onnxcc --ta\"'")
        listed = shell("dpkg --listfiles onnxcc").splitlines()
        assert "/usr/share/man/man1/onnxcc.1.gz" in listed
    finally:
        run(*AS_ROOT, "dpkg", "--purge", "onnxcc")
    assert not [path for path in listed if "onnxcc" in path and Path(path).exists()]
