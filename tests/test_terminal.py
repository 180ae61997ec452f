"""What a person at a terminal gets: progress, the man page and completion."""

import os
import pty
import re
import select
import shlex
import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests import samples
from tests.support import ONNXCC, ONNXCC_SANITIZED, onnxcc, run, save_model

PATIENCE = 60
PROGRESS = r"\r\x1b\[K\x1b\[\?7lonnxcc: \d+ s: [^\r\n]*\x1b\[\?7h\r"


@contextmanager
def on_terminal(*command, term="xterm", **keywords):
    """The terminal of a running program, which is hung up at the end."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(["setsid", "--ctty", "env", f"TERM={term}", *command], **streams, **keywords):
        os.close(theirs)
        with os.fdopen(ours, "r+b", buffering=0) as terminal:
            yield terminal


def read_screen(terminal, until=None):
    """What is shown until the pattern appears, or else until the program ends."""
    shown = ""
    with suppress(OSError):
        while not (until and re.search(until, shown)):
            assert select.select([terminal], [], [], PATIENCE)[0], shown
            shown += terminal.read(4096).decode(errors="replace")
    assert not until or re.search(until, shown), shown
    return shown


@pytest.mark.parametrize(("ending", "message"), [('exec clang "$@"', ""), ("exit 1", r"onnxcc: could not .*")])
def test_progress_shows_only_on_a_terminal_and_is_erased(tmp_path, ending, message):
    """The C compiler waits for a file, so the runs last as long as the test needs."""
    compiler = shlex.join(["sh", "-c", f"until [ -e '{tmp_path}/open' ]; do sleep 0.1; done; {ending}", "sh"])
    model = save_model(samples.linear(), tmp_path)

    def command(name):
        return ONNXCC_SANITIZED, model, "-o", f"{name}.o", "--target=portable", "--cflags=-O0", "--cc", compiler

    with (
        subprocess.Popen(command("piped"), cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as piped,
        on_terminal(*command("dumb"), term="dumb", cwd=tmp_path) as dumb,
        on_terminal(*command("shown"), cwd=tmp_path) as terminal,
    ):
        try:
            shown = read_screen(terminal, until=r"onnxcc: ([2-9]|\d\d+) s: [a-z]")
        finally:
            (tmp_path / "open").touch()
        assert re.fullmatch(rf"(({PROGRESS})+\x1b\[K)+{message}", shown + read_screen(terminal), re.DOTALL)
        for quiet in read_screen(dumb), piped.stdout.read().decode():
            assert re.fullmatch(message, quiet, re.DOTALL)
    assert (tmp_path / "shown.o").exists() == (not message)


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", ONNXCC.parent, "--prefix", prefix, "--component", "manual")
    return prefix / "share"


def options_in_help():
    return set(re.findall(r"^  (-[-a-z]+)", onnxcc("--help").stdout, re.MULTILINE))


def test_the_man_page_says_all_that_help_does(share):
    page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n", share / "man/man1/onnxcc.1")
    assert not page.stderr
    rows = re.findall(r"^  (-.*(?:\n {28}.*)?)", onnxcc("--help").stdout, re.MULTILINE)
    assert len(rows) > 30
    for row in rows:
        assert " ".join(row.split()) in " ".join(page.stdout.split())


COMPLETIONS = {
    "ver": "verify",
    "info net": "info network.onnx",
    "net": "network.onnx",
    "--assume": "--assume-newest-opset",
    "--force net": "--force network.onnx",
    "--target port": "--target portable",
    "--target=port": "--target=portable",
    "--weights f": "--weights file",
    "--dump-after wino": "--dump-after winograd",
    "verify --reference b": "verify --reference builtin",
    "verify --data sa": "verify --data samples",
    "network.onnx -o sam.": "network.onnx -o sam.c",
    "my": "my model.onnx",
}


@pytest.fixture
def folder(tmp_path):
    for name in "network.onnx", "my model.onnx", "sam.c":
        (tmp_path / name).touch()
    (tmp_path / "samples").mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", ". {}/bash-completion/completions/onnxcc"),
        ("zsh -f", "fpath+=({}/zsh/site-functions); autoload compinit; compinit -uD"),
    ],
    ids=["bash", "zsh"],
)
def test_tab_completes(share, folder, shell, setup):
    with on_terminal(f"HOME={folder}", *shell.split(), cwd=folder) as terminal:
        terminal.write(f'{setup.format(share)}; onnxcc() {{ echo "got<$*>"; }}; onnxcc ready\n'.encode())
        read_screen(terminal, until="got<ready>")
        for typed, expected in COMPLETIONS.items():
            terminal.write(f"onnxcc {typed}\t\n".encode())
            assert re.search(r"got<(.*?)/?>", read_screen(terminal, until="got<.*>"))[1] == expected


def test_fish_completes(share, folder):
    def offered(typed):
        script = f"source {share}/fish/vendor_completions.d/onnxcc.fish; complete -C 'onnxcc {typed}'"
        result = run("fish", "--no-config", "-c", script, cwd=folder, env={"HOME": str(folder)})
        assert not result.stderr
        return {line.partition("\t")[0].rstrip("/") for line in result.stdout.splitlines()}

    assert offered("-") == options_in_help()
    for typed, expected in COMPLETIONS.items():
        assert expected.removeprefix(typed.rpartition(" ")[0]).strip() in offered(typed)


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_scripts_hold_every_option(shell):
    assert options_in_help() <= set(re.findall(r"-[-a-z]+", onnxcc("--completion", shell, sanitized=True).stdout))


def test_an_unknown_shell_is_refused():
    assert "bash, zsh or fish" in onnxcc("--completion", "csh", status=2).stderr
