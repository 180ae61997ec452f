"""If, Loop and Scan: scopes, sizes that differ between branches or steps, and the statuses of what cannot run."""

import numpy as np
import pytest

from tests.support import (
    QUICK,
    SANITIZER_FLAGS,
    assert_agrees,
    make_graph,
    make_model,
    node,
    onnxcc,
    random,
    refusal,
    save_model,
    write_data_sets,
)

BOOL, COUNT = (np.bool_, []), (np.int64, [])


def branch(*nodes, constants=None):
    """A branch that gives its last node's outputs."""
    return make_graph(nodes, {}, list(nodes[-1].output), constants)


def if_node(condition, output, then_nodes, else_nodes):
    return node("If", condition, output, then_branch=branch(*then_nodes), else_branch=branch(*else_nodes))


def loop_node(inputs, outputs, nodes, carried, results):
    """`nodes` see the step as `i`. Unless one of them makes `go_on`, the loop runs for its whole count."""
    if not any("go_on" in each.output for each in nodes):
        nodes = [*nodes, node("Identity", "running", "go_on")]
    body = make_graph(nodes, {"i": COUNT, "running": BOOL} | carried, ["go_on", *results.split()])
    return node("Loop", inputs, outputs, body=body)


def either_way(**feeds):
    return [feeds | {"flag": np.array(flag)} for flag in (True, False)]


def status_text(model, feeds, folder, *options):
    """What verify says of inputs for which the model has no answer. It must stop before it touches foreign memory."""
    data = write_data_sets(folder / "data", model, [feeds], [[random(1)] * len(model.graph.output)])
    options = (*options, "--target", "portable", "--cflags", " ".join(SANITIZER_FLAGS))
    return onnxcc("verify", save_model(model, folder), "--data", data, *options, status=1).stdout


def test_branches_reuse_names_and_read_outer_tensors(sanitized):
    inner = if_node("again", "t", [node("Mul", "x doubled", "u")], [node("Sub", "k doubled", "u")])
    then_branch = branch(node("Not", "flag", "again"), inner, node("Add", "t k", "r"), constants={"k": random(3)})
    else_branch = branch(node("Neg", "doubled", "t"), node("Div", "t k", "r"), constants={"k": random(3, seed=1)})
    nodes = [node("Add", "x x", "doubled"), node("If", "flag", "y", then_branch=then_branch, else_branch=else_branch)]
    model = make_model(nodes, {"x": [2, 3], "flag": BOOL}, ["y"])
    assert_agrees(model, either_way(x=random(2, 3)), sanitized=sanitized)


def test_branches_differ_in_shape(sanitized):
    choice = if_node("flag", "chosen", [node("Concat", "x x", "r", axis=0)], [node("Transpose", "x", "r")])
    nodes = [choice, node("Softmax", "chosen", "y"), node("Shape", "chosen", "shape")]
    model = make_model(nodes, {"x": ["n", 3], "flag": BOOL}, ["y", "shape"])
    assert_agrees(model, either_way(x=random(2, 3)) + either_way(x=random(5, 3)), sanitized=sanitized)


def test_branches_of_different_ranks_are_refused():
    choice = if_node("flag", "y", [node("Flatten", "x", "r")], [node("Relu", "x", "r")])
    message = refusal(make_model([choice], {"x": [3], "flag": BOOL}, ["y"]))
    assert 'If "y"' in message
    assert "ranks must be known" in message


def test_ranks_may_differ_after_an_if_where_the_outputs_agree_again():
    """As PyTorch exports x.squeeze(0) for an open batch."""
    nodes = [node("Shape", "x", "batch", end=1), node("Equal", "batch one", "is_one")]
    nodes += [if_node("is_one", "squeezed", [node("Squeeze", "x zero", "r")], [node("Identity", "x", "r")])]
    nodes += [node("Softmax", "squeezed", "soft", axis=0), node("Flatten", "soft", "y"), node("Neg", "x", "z")]
    model = make_model(nodes, {"x": ["n", 3, 2]}, ["y", "z"], {"zero": [0], "one": [1]})
    assert_agrees(model, [{"x": random(n, 3, 2)} for n in (1, 4)], *QUICK)


def running_sum(state, first, second):
    nodes = [node("Mul", "a b", "product"), node("Add", "s product", "next"), node("Mul", "next outer", "seen")]
    nodes += [node("Sub", "a s", "other")]
    return make_graph(nodes, {"s": state, "a": first, "b": second}, ["next", "seen", "other"])


def test_scan_along_any_axis_in_both_directions(sanitized):
    courses = {"scan_input_axes": [1, -1], "scan_input_directions": [1, 0]}
    courses |= {"scan_output_axes": [-1, 1], "scan_output_directions": [0, 1]}
    scan = node("Scan", "start x w", "last p q", body=running_sum([2, 3], [2, 3], [3]), num_scan_inputs=2, **courses)
    model = make_model([scan], {"start": [2, 3], "x": [2, "n", 3], "w": [3, "n"], "outer": [3]}, ["last", "p", "q"])
    feeds = [{"start": random(2, 3), "x": random(2, n, 3), "w": random(3, n), "outer": random(3)} for n in (1, 5)]
    assert_agrees(model, feeds, "--target=portable", sanitized=sanitized)


def test_scan_of_opset_8_has_a_batch_and_lengths():
    body = running_sum([2], [2], [2])
    scan = node("Scan", "lengths start x w", "last p q", body=body, num_scan_inputs=2, directions=[1, 0])
    feeds = {"lengths": np.int64([4, 1, 3]), "start": random(3, 2), "x": random(3, 4, 2), "w": random(3, 4, 2, seed=1)}
    model = make_model([scan], feeds, ["last", "p", "q"], {"outer": random(2)}, opset=8)
    assert_agrees(model, [feeds], *QUICK)


def model_with_unfit_branch(flag_is_input):
    choice = if_node("flag", "y", [node("Relu", "x", "r")], [node("MatMul", "x w", "r")])
    inputs, constants = {"x": ["rows", "columns"]}, {"w": random(4, 3)}
    if flag_is_input:
        return make_model([choice], inputs | {"flag": BOOL}, ["y"], constants)
    return make_model([choice], inputs, ["y"], constants | {"flag": np.array(True)})


def test_a_branch_that_does_not_fit_compiles_and_gives_a_status(tmp_path):
    model = model_with_unfit_branch(flag_is_input=True)
    taken, unfit = either_way(x=random(2, 3))
    assert_agrees(model, [taken], "--shape", "x=2x3", sanitized=True)
    assert "returned a status" in status_text(model, unfit, tmp_path, "--shape", "x=2x3")


def test_a_constant_condition_never_looks_at_the_other_branch():
    assert_agrees(model_with_unfit_branch(flag_is_input=False), [{"x": random(2, 3)}], "--shape", "x=2x3")


def test_a_loop_reads_outer_tensors_and_collects(sanitized):
    nodes = [node("MatMul", "state w", "mixed"), node("Add", "mixed outer", "sum"), node("Tanh", "sum", "next")]
    nodes += [node("Identity", "i", "step"), node("Neg", "next", "seen")]
    loop = loop_node(["count", "", "x"], "last steps all", nodes, {"state": [2, 3]}, "next step seen")
    model = make_model(
        [node("Abs", "x", "outer"), loop], {"x": [2, 3], "count": COUNT}, ["last", "steps", "all"], {"w": random(3, 3)}
    )
    assert_agrees(model, [{"x": random(2, 3), "count": np.array(count)} for count in (1, 5)], sanitized=sanitized)


@pytest.mark.parametrize("count", ["", "most"])
def test_a_while_loop_may_run_no_step(count):
    nodes = [node("Add", "value value", "next"), node("Less", "next limit", "go_on")]
    loop = loop_node([count, "start", "x"], "y", nodes, {"value": []}, "next")
    constants = {"limit": np.float32(100), "most": np.int64(2**63 - 1)}
    model = make_model([node("Less", "x limit", "start"), loop], {"x": []}, ["y"], constants)
    assert_agrees(model, [{"x": np.array(x, np.float32)} for x in (0.001, 60, 200)])


def nonzero_loop():
    """Each step finds the elements above its own number, adds them to a sum and appends their positions to a list."""
    nodes = [
        node("Cast", "i", "level", to=1),
        node("Greater", "x level", "above"),
        node("NonZero", "above", "found"),
        node("Squeeze", "found zero", "positions"),
        node("Gather", "x positions", "picked"),
        node("ReduceSum", "picked", "part", keepdims=0),
        node("Add", "sum part", "next_sum"),
        node("Concat", "list positions", "next_list", axis=0),
        node("Size", "positions", "size"),
    ]
    carried = {"sum": [], "list": (np.int64, [None])}
    loop = loop_node(["count", "", "nothing", "empty"], "total all sizes", nodes, carried, "next_sum next_list size")
    constants = {"zero": [0], "nothing": np.float32(0), "empty": np.int64([])}
    return make_model([loop], {"x": ["n"], "count": COUNT}, ["total", "all", "sizes"], constants)


def test_nonzero_in_a_loop_whose_length_comes_at_run_time(sanitized):
    feeds = [{"x": 3 * random(n), "count": np.array(count)} for n, count in ((9, 0), (9, 1), (40, 12), (0, 2))]
    assert_agrees(nonzero_loop(), feeds, sanitized=sanitized)


def test_a_carried_value_that_outgrows_its_capacity_gives_a_status(tmp_path):
    feeds = {"x": np.full(4, 100, np.float32), "count": np.array(5)}
    assert_agrees(nonzero_loop(), [feeds], "--capacity", "all=20")
    assert "capacity" in status_text(nonzero_loop(), feeds, tmp_path, "--capacity", "all=19")


def test_nested_loops_with_a_branch(sanitized):
    grow = if_node("is_early", "grown", [node("Add", "inner x", "r")], [node("Mul", "inner x", "r")])
    body = make_graph(
        [node("Less", "j two", "is_early"), grow, node("Identity", "again", "still")],
        {"j": COUNT, "again": BOOL, "inner": [3]},
        ["still", "grown"],
    )
    outer = loop_node(
        ["count", "", "x"], "y", [node("Loop", ["i", "", "value"], "next", body=body)], {"value": [3]}, "next"
    )
    model = make_model([outer], {"x": [3], "count": COUNT}, ["y"], {"two": np.int64(2)})
    assert_agrees(model, [{"x": random(3), "count": np.array(count)} for count in (0, 2, 5)], sanitized=sanitized)


def test_a_batch_that_cannot_change(tmp_path):
    model = make_model([node("Reshape", "x shape", "y", name="view")], {"x": ["n", 256]}, ["y"], {"shape": [1, 256]})
    message = refusal(model, "--dim", "n=2")
    assert 'Reshape "view"' in message
    assert "[2, 256] cannot be reshaped to [1, 256]" in message
    assert_agrees(model, [{"x": random(1, 256)}])
    assert "returned a status" in status_text(model, {"x": random(2, 256)}, tmp_path)


@pytest.mark.parametrize(
    ("nodes", "numbers", "cause"),
    [
        ([node("Reshape", "x numbers", "y")], [24, 24], "do not fit"),
        ([node("Reshape", "x numbers", "y")], [-1, -1], "do not fit"),
        ([node("Split", "x numbers", "first y")], [4, 4], "do not fit"),
        ([node("Expand", "x numbers", "y")], [8, 8], "do not fit"),
        ([node("Pad", "x numbers", "y", mode="edge")], [-4, 0, 3, 0], "do not fit"),
        ([node("Pad", "x numbers", "y")], [0, 2**62, 0, 0], "capacity"),
        (
            [node("NonZero", "numbers", "found"), node("Cast", "found", "row", to=1), node("Mul", "x row", "y")],
            [1, 1],
            "do not fit",
        ),
        ([node("Gather", "x numbers", "y")], [0, -5], "index"),
        ([node("GatherND", "x numbers", "y")], [3, 2**32], "index"),
        ([node("ScatterND", "x numbers one", "y")], [4, 0], "index"),
    ],
)
def test_data_that_does_not_fit_gives_a_status(tmp_path, nodes, numbers, cause):
    feeds = {"x": random(4, 6), "numbers": np.int64(numbers)}
    model = make_model(nodes, feeds, ["y"], {"one": np.float32(1)})
    assert cause in status_text(model, feeds, tmp_path, "--capacity", "8").partition("returned a status")[2]
