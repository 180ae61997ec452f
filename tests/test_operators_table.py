"""docs/operators.md lists what the compiler takes, and that is every version of every standard operator."""

import re

import onnx

from tests.support import ROOT, make_model, node, onnxcc, refusal

PAGE = (ROOT / "docs/operators.md").read_text()
NEWEST_OPSET = int(re.search(r"up to opset (\d+)", PAGE)[1])
STANDARD = PAGE.partition("### ai.onnx\n")[2].partition("###")[0]
ROWS = re.findall(r"^\| (\w+) \| (\d+) to (\d+) \| (.+) \|$", STANDARD, re.MULTILINE)
SCHEMAS = [schema for schema in onnx.defs.get_all_schemas_with_history() if not schema.domain]
GROUPS = {
    "floats": "float16|bfloat16|float|double",
    "integers": "u?int(8|16|32|64)",
    "small floats": r"float[468]e\w+",
    "small integers": "u?int[24]",
    "any tensor": r"\w+",
    "any value": ".+",
}


def row_for(name, opset):
    return next((row for row in ROWS if row[0] == name and int(row[1]) <= opset <= int(row[2])), None)


def test_the_page_is_current():
    assert PAGE.endswith("\n\n" + onnxcc("--operators").stdout), "run make operators"


def test_every_version_of_every_standard_operator_has_a_row():
    assert onnx.defs.onnx_opset_version() == NEWEST_OPSET
    missing = {
        schema.name
        for schema in SCHEMAS
        for opset in range(schema.since_version, NEWEST_OPSET + 1)
        if not row_for(schema.name, opset) and not onnx.defs.get_schema(schema.name, opset).deprecated
    }
    assert missing == {"ImageDecoder"}


def test_a_row_takes_every_type_that_the_standard_lists_for_its_first_input():
    missing = []
    for schema in SCHEMAS:
        row = row_for(schema.name, schema.since_version)
        if row and schema.inputs:
            taken = "|".join(GROUPS.get(group, group) for group in row[3].split(", "))
            listed = {re.sub(r"^tensor\((\w+)\)$", r"\1", kind) for kind in schema.inputs[0].types}
            refused = {kind for kind in listed if not re.fullmatch(taken, kind) and "complex" not in kind}
            missing += [(schema.name, schema.since_version, sorted(refused))] if refused else []
    assert missing == [("Col2Im", 18, ["string"])]


def test_an_operator_is_refused_outside_its_opsets():
    names = sorted({row[0] for row in ROWS})
    for opset in 1, 9, 13, NEWEST_OPSET - 1:
        model = make_model([node(name, "x", name) for name in names], {"x": [1]}, names, opset=opset)
        refused = set(re.findall(r"^  (\w+) \(opset", refusal(model), re.MULTILINE))
        assert refused == {name for name in names if not row_for(name, opset)}


def test_an_opset_past_the_documented_one_is_refused():
    message = refusal(make_model([node("Relu", "x", "y")], {"x": [1]}, ["y"], opset=NEWEST_OPSET + 1))
    assert f"opset {NEWEST_OPSET + 1} is newer than {NEWEST_OPSET}" in message
