"""docs/operators.md lists exactly the operators that the compiler takes."""

import re

import onnx
import pytest

from tests.support import ROOT, make_model, node, refusal

PAGE = (ROOT / "docs/operators.md").read_text()
FIRST_OPSET = {name: int(opset) for name, opset in re.findall(r"^\| (\w+) \| (\d+) \|", PAGE, re.MULTILINE)}
NEWEST_OPSET = int(re.search(r"up to opset (\d+)", PAGE)[1])


@pytest.mark.parametrize("opset", range(1, NEWEST_OPSET + 1))
def test_the_table_matches_the_compiler(opset):
    names = sorted({schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain} | set(FIRST_OPSET))
    model = make_model([node(name, "x", name) for name in names], {"x": [1]}, names, opset=opset)
    refused = set(re.findall(r"^  (\w+) \(opset", refusal(model), re.MULTILINE))
    assert set(names) - refused == {name for name, first in FIRST_OPSET.items() if first <= opset}


def test_an_opset_past_the_documented_one_is_refused():
    message = refusal(make_model([node("Relu", "x", "y")], {"x": [1]}, ["y"], opset=NEWEST_OPSET + 1))
    assert f"opset {NEWEST_OPSET + 1} is newer than {NEWEST_OPSET}" in message
