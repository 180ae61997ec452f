"""Options, exit statuses, the files that onnxcc writes, and onnxcc info."""

import re
import resource
import shutil
import signal
import subprocess

import numpy as np
import onnx
import pytest

from tests import samples
from tests.support import ONNXCC, ROOT, compile_model, make_model, node, onnxcc, random, refusal, run, save_model


@pytest.fixture
def model(tmp_path):
    return save_model(samples.linear(), tmp_path, "linear.onnx")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_help_and_manual_list_the_same_options():
    in_help = set(re.findall(r"^  (-[-a-z]+)", onnxcc("--help").stdout, re.MULTILINE))
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("command-line.md", "verify.md"))
    in_manual = set(re.findall(r"^\| `(-[-a-z]+)", manual, re.MULTILINE))
    assert {"-o", "--dim", "--data"} <= in_help
    assert in_help == in_manual


def test_version():
    assert re.fullmatch(r"onnxcc \d+\.\d+\.\d+\n", onnxcc("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "no model"),
        ("verify", "no model"),
        ("linear.onnx", "-o model.c"),
        ("linear.onnx other.onnx -o m.c", "other.onnx"),
        ("linear.onnx -o", "-o needs a value"),
        ("linear.onnx -o m.obj", "must end in .c"),
        ("linear.onnx -o m.c --fast", "--fast"),
        ("linear.onnx -o m.c --force=yes", "takes no value"),
        ("linear.onnx -o m.c --name 3d", "identifier"),
        ("linear.onnx -o m.c --name=", "identifier"),
        ("linear.onnx -o m.c --target z80", "portable"),
        ("linear.onnx -o m.c --optimize fast", "speed or size"),
        ("linear.onnx -o m.c --dim batch", "NAME=N"),
        ("linear.onnx -o m.c --dim batch=-1", "'-1'"),
        ("linear.onnx -o m.c --dim batch=8..2", "'2'"),
        ("linear.onnx -o m.c --dim batch=99999999999999999999", "whole number"),
        ("linear.onnx -o m.c --dim rows=2", "batch"),
        ("linear.onnx -o m.c --shape x=nx10", "commas"),
        ("linear.onnx -o m.c --shape x=1,,10", "commas"),
        ("linear.onnx -o m.c --shape image=1x10", "x"),
        ("linear.onnx -o m.c --capacity 0", "'0'"),
        ("linear.onnx -o m.c --strip-rows many", "'many'"),
        ("linear.onnx -o m.c --dump-after lunch", "lunch"),
        ("linear.onnx -o m.c --json", "verify, bench and info"),
        ("linear.onnx -o m.c --bind x", "INPUT=VALUE"),
        ("linear.onnx -o m.c --bind image=1", '"x"'),
        ("linear.onnx -o m.c --output z", '"y"'),
        ("linear.onnx -o m.c --state x=z", '"y"'),
        ("linear.onnx -o m.c --text-capacity lots", "--text-capacity"),
        ("linear.onnx -o - --weights file", "--weights file"),
        ("linear.onnx -o m.c --seed 1", "option of onnxcc verify"),
        ("linear.onnx -o m.c --depfile m.h", "twice"),
        ("linear.onnx -o - --depfile m.d", "--depfile"),
        ("info linear.onnx -o -", "standard output"),
        ("verify linear.onnx --rtol -1", "--rtol"),
        ("verify linear.onnx --cflags 'unclosed", "--cflags"),
        ("verify linear.onnx --reference oracle", "builtin"),
        ("verify linear.onnx --variant z80", "avx2"),
    ],
)
def test_wrong_usage(model, arguments, cause):
    result = onnxcc(*arguments.split(), status=2, cwd=model.parent, sanitized=True)
    assert cause in result.stderr
    assert not result.stdout
    assert list(contents(model.parent)) == [model.name]


def test_a_missing_model_is_refused(tmp_path):
    assert "absent.onnx" in refusal(tmp_path / "absent.onnx")


@pytest.mark.parametrize(
    ("output", "options", "prefix"),
    [
        ("net.c", [], "net"),
        ("my-net.v2.c", [], "my_net_v2"),
        ("3d.c", [], "model_3d"),
        ("int.c", [], "int"),
        ("net.c", ["--name", "Wake_word"], "Wake_word"),
    ],
)
def test_prefix_of_public_symbols(model, output, options, prefix):
    onnxcc(model, "-o", output, "--target=portable", *options, cwd=model.parent)
    run("cc", "-c", output, "-o", "built.o", cwd=model.parent)
    symbols = run("nm", "--defined-only", "--extern-only", "--format=just-symbols", model.parent / "built.o").stdout
    assert f"{prefix}_run" in symbols.split()
    assert all(symbol.startswith(f"{prefix}_") for symbol in symbols.split())


def test_standard_output_gets_the_source_alone(model):
    printed = onnxcc(model, "-o", "-", cwd=model.parent).stdout
    assert list(contents(model.parent)) == [model.name]
    assert printed == compile_model(model, model.parent).read_text()


def test_a_full_standard_output_is_an_error(model):
    assert "standard output" in run("sh", "-c", '"$0" "$1" -o - >/dev/full', ONNXCC, model, status=1).stderr


def test_both_spellings_of_an_option_give_the_same_bytes(model):
    apart = onnxcc(model, "-o", "-", "--dim", "batch=2", "--target", "avx2").stdout
    assert onnxcc("--dim=batch=2", "--target=avx2", "-o-", "--", model).stdout == apart
    assert onnxcc(model, "-o", "-", "--dim", "batch=3", "--target", "avx2").stdout != apart


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ([], "[n=rows, 4]"),
        (["--dim", "n=rows=7"], "[7, 4]"),
        (["--shape", "a=b=2x9"], "[2, 9]"),
        (["--shape", "a=b=3,width"], "[3, width]"),
        (["--shape", "a=b=length,"], "[length]"),
        (["--shape", "a=b="], "[]"),
    ],
)
def test_names_split_at_the_last_equals_sign(tmp_path, options, shape):
    path = save_model(make_model([node("Relu", "a=b", "y")], {"a=b": ["n=rows", 4]}, ["y"]), tmp_path)
    assert f"y: float {shape}" in onnxcc("info", path, *options).stdout


def test_dump_goes_to_standard_error_and_changes_nothing(model):
    result = onnxcc(model, "-o", "-", "--dump-after", "all")
    assert "layer" in result.stderr
    assert result.stdout == onnxcc(model, "-o", "-").stdout


def test_only_our_own_header_is_overwritten(model):
    header = model.parent / "model.h"
    header.write_text("/* Mine. */\n")
    before = contents(model.parent)
    assert "--force" in onnxcc(model, "-o", model.parent / "model.c", status=1).stderr
    assert contents(model.parent) == before
    compile_model(model, model.parent, "--force")
    compile_model(model, model.parent, "--name", "again")
    assert "again_run" in header.read_text()


@pytest.mark.parametrize("name", ["model.c", "model.h", "model.d"])
def test_the_model_is_never_overwritten(tmp_path, name):
    save_model(samples.linear(), tmp_path, name)
    before = contents(tmp_path)
    result = onnxcc(tmp_path / name, "-o", "model.c", "--depfile", "model.d", "--force", status=1, cwd=tmp_path)
    assert "the model is read from it" in result.stderr
    assert contents(tmp_path) == before


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))


@pytest.mark.parametrize(
    ("options", "keywords", "cause"),
    [
        (["--shape", "x=1x11"], {}, "layer"),
        (["--depfile", "absent/model.d"], {}, "absent/model.d"),
        (["--depfile", "."], {}, "not a regular file"),
        ([], {"preexec_fn": limit_file_size}, "File too large"),
    ],
)
def test_a_failed_run_leaves_the_folder_as_it_was(model, options, keywords, cause):
    compile_model(model, model.parent, "--name", "earlier")
    before = contents(model.parent)
    result = onnxcc(model, "-o", "model.c", *options, status=1, cwd=model.parent, sanitized=True, **keywords)
    assert cause in result.stderr
    assert contents(model.parent) == before


def test_a_signal_while_writing_leaves_the_folder_as_it_was(tmp_path):
    large = make_model([node("Add", "x bias", "y")], {"x": [1]}, ["y"], {"bias": random(8_000_000)})
    output = tmp_path / "output"
    output.mkdir()
    compile_model(save_model(samples.linear(), tmp_path), output)
    before = contents(output)
    with subprocess.Popen([ONNXCC, save_model(large, tmp_path), "-o", output / "model.c"]) as process:
        while len(list(output.iterdir())) == len(before) and process.poll() is None:
            pass
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert contents(output) == before


def test_outputs_follow_links_and_the_umask(model):
    real = model.parent / "real.c"
    real.write_text("")
    (model.parent / "model.c").symlink_to(real)
    assert compile_model(model, model.parent, umask=0o027).is_symlink()
    assert "model_run" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o640


def test_make_understands_the_depfile(tmp_path):
    name, data = "my $model #1.onnx", tmp_path / "the weights"
    onnx.save(samples.linear(), tmp_path / name, save_as_external_data=True, location=data.name, size_threshold=0)
    onnxcc(name, "-o", "model.c", "--depfile", "model.d", cwd=tmp_path)
    (tmp_path / "Makefile").write_text("model.c:\n\ttrue\ninclude model.d\n")
    for changed, status in (None, 0), (name, 1), (data.name, 1):
        if changed:
            run("touch", "--date=tomorrow", tmp_path / changed)
        run("make", "--question", status=status, cwd=tmp_path, env={"MAKEFLAGS": ""})
        run("touch", "--date=yesterday", tmp_path / name, data)


def test_the_installed_binary_needs_nothing_from_the_checkout(model, tmp_path):
    run("cmake", "--install", ONNXCC.parent, "--prefix", tmp_path / "prefix")
    installed = shutil.move(tmp_path / "prefix/bin/onnxcc", tmp_path)
    shutil.rmtree(tmp_path / "prefix")
    # Only debugging information and the file names in assertions may know where the checkout is.
    run("strip", installed)
    mentions = re.findall(re.escape(bytes(ROOT)) + rb"(?:/[^\0]*)?\0", (tmp_path / "onnxcc").read_bytes())
    assert all(re.search(rb"/(compiler|generated)/.*\.[ch]\0", mention) for mention in mentions)
    assert "portable: agrees" in run(installed, "verify", model.name, "--target", "portable", cwd=tmp_path).stdout


def amount(report, title):
    return int(re.search(rf"^{title}: (\d+) (operations|bytes)$", report, re.MULTILINE)[1])


def test_info_of_a_fixed_model(model):
    options = ["--dim", "batch=3", "--target", "portable"]
    report = onnxcc("info", model, *options, sanitized=True).stdout
    for line in "  x: float [3, 10]", "  y: float [3, 5]", "open dimensions: none", "  Gemm: 1":
        assert line in report.splitlines()
    assert amount(report, "work") == 2 * 3 * 10 * 5
    assert amount(report, "weights") == (10 * 5 + 5) * np.float32().nbytes
    header = compile_model(model, model.parent, *options).with_suffix(".h").read_text()
    assert re.search(rf"#define MODEL_WORKSPACE_SIZE\D*{amount(report, 'workspace')}\D", header)


def test_info_of_open_dimensions(model):
    report = onnxcc("info", model, "--dim", "batch=1..8").stdout
    assert "  batch: 1 to 8\n" in report
    assert re.search(r"^work: depends on the dimensions.*; 800 operations at batch=8$", report, re.MULTILINE)


def test_info_counts_operators_and_shows_capacities(tmp_path):
    report = onnxcc("info", save_model(samples.everything(), tmp_path), "--capacity", "12", sanitized=True).stdout
    assert "  Conv: 4\n" in report
    assert "  history: float [at most 12, 3]\n" in report


def test_info_shows_names_as_inert_text(tmp_path):
    name = "x\x1b[2J\nwork: 1\u202e"
    path = save_model(make_model([node("Relu", [name], "y")], {name: [name]}, ["y"]), tmp_path)
    report = onnxcc("info", path).stdout
    assert "x<U+001B>[2J<U+000A>work: 1<U+202E>" in report
    assert report.replace("\n", "").isprintable()
    assert "\nwork: 1" not in report
