"""The compiler's files include each other in the order that docs/architecture.md gives, and it names real files."""

import graphlib
import re

from tests.support import ROOT

COMPILER = ROOT / "compiler"
PAGE = (ROOT / "docs/architecture.md").read_text()
FOLDERS = re.findall(r"^\| `compiler/(\w+)` \|", PAGE, re.MULTILINE)
FRONT, BACK = {"text", "ops", "import"}, {"target", "passes", "schedule", "emit"}
INCLUDES = {
    str(path.relative_to(COMPILER)): re.findall(r'^#include "(?!runtime/)(\w+/.*)"', path.read_text(), re.MULTILINE)
    for path in COMPILER.glob("*/*.[ch]")
}


def may_include(user, used):
    crosses = {user, used} & FRONT and {user, used} & BACK
    return FOLDERS.index(used) <= FOLDERS.index(user) and not crosses


def test_a_folder_includes_only_earlier_ones():
    assert sorted(FOLDERS) == sorted(path.name for path in COMPILER.iterdir())
    pairs = [(file, header) for file, headers in INCLUDES.items() for header in headers]
    assert pairs
    assert [pair for pair in pairs if not may_include(*(path.split("/")[0] for path in pair))] == []


def test_headers_form_no_cycle():
    assert set(graphlib.TopologicalSorter(INCLUDES).static_order()) == set(INCLUDES)


def test_the_page_names_real_files():
    named = re.findall(r"`(\w+/[a-z0-9_/]+\.(?:c|h|c\.in|py))`", PAGE)
    assert named
    assert [name for name in named if not (COMPILER / name).exists() and not (ROOT / name).exists()] == []
