"""Small files that ask for too much are refused under a cap on memory, and long chains do not overflow the stack."""

import os
import resource
import subprocess

import numpy as np
import pytest
from onnx import AttributeProto, GraphProto, ModelProto, TensorProto, helper

from tests import samples
from tests.support import (
    ONNXCC,
    QUICK,
    assert_agrees,
    compile_model,
    make_graph,
    make_model,
    node,
    onnxcc,
    random,
    refusal,
    run,
    save_model,
)

PORTABLE = "--target=portable"


def capped(megabytes=1024, stack=8):
    """The limit on processor time only turns a hang into a failure."""

    def apply():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_STACK, (int(stack * 2**20),) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    return {"preexec_fn": apply}


def chain(count, link, first="x"):
    """`link` makes the nodes from one name to the next. The last name is y."""
    names = [first, *(f"t{i}" for i in range(1, count)), "y"]
    return [part for i in range(count) for part in link(names[i], names[i + 1])]


def with_functions(depth, calls, leaf):
    """Each function calls the next so many times."""
    imports = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    bodies = [chain(calls, lambda a, b, i=i: [node(f"F{i + 1}", a, b, domain="own")]) for i in range(depth)] + [leaf]
    functions = [helper.make_function("own", f"F{i}", ["x"], ["y"], body, imports) for i, body in enumerate(bodies)]
    graph = make_graph([node("F0", "x", "y", domain="own")], {"x": [2]}, ["y"])
    return helper.make_model(graph, opset_imports=imports, functions=functions)


def default_graphs():
    """Each default of a function holds the next one in both branches."""

    def choice(level):
        made = node("If", "x", "y")
        for name in "then_branch", "else_branch":
            made.attribute.append(AttributeProto(name=name, ref_attr_name=f"g{level}", type=AttributeProto.GRAPH))
        return [made]

    model = with_functions(0, 0, choice(0))
    for level in range(40):
        body = make_graph(choice(level + 1) + [node("Neg", "x", f"t{i}") for i in range(20)], {}, ["y"])
        model.functions[0].attribute_proto.append(helper.make_attribute(f"g{level}", body))
    return model


def many_nodes():
    graph = GraphProto.FromString(b"\x0a\0" * (2**20 + 1))
    graph.output.add(name="y")
    return ModelProto(graph=graph)


def growing_loops():
    """Each loop learns from a first build that its value grows."""
    nodes = []
    for _ in range(24):
        inner = [*nodes, node("Concat", ["v", "y" if nodes else "x"], "next", axis=0)]
        body = make_graph(inner, {"i": (np.int64, []), "c": (np.bool_, []), "v": None}, ["c", "next"])
        nodes = [node("Loop", ["n", "", "x"], "y", body=body)]
    return make_model(nodes, {"x": [2], "n": (np.int64, [])}, ["y"])


def sparse_constant():
    values, places = (helper.make_tensor("", kind, [1], [1]) for kind in (TensorProto.FLOAT, TensorProto.INT64))
    return make_model(
        [node("Constant", "", "y", sparse_value=helper.make_sparse_tensor(values, places, [2**30]))], {}, ["y"]
    )


def on_huge_constant(*nodes, extents=(2**20, 2**20)):
    constants = {"shape": np.int64(extents), "k": np.int64([2])}
    return make_model([node("ConstantOfShape", "shape", "x"), *nodes], {}, ["y"], constants)


def doubling(a, b):
    return [node("Concat", [a, a], b, axis=0)]


def negation(a, b):
    return [node("Neg", a, b)]


def heavy_leaf():
    return [node("Constant", "", "w", value_floats=random(100_000).tolist()), node("Max", "x w", "y")]


def reversals(count, doubles=False):
    """Each extent is a formula that holds the one before several times."""

    def link(a, b):
        rest = node("Concat", [f"{b}.", a], b, axis=1) if doubles else node("Identity", f"{b}.", b)
        return [node("Slice", f"{a} back zero one step", f"{b}."), rest]

    constants = {"back": np.int64([-2]), "zero": np.int64([0]), "one": np.int64([1]), "step": np.int64([-1])}
    first = node("NonZero" if doubles else "Identity", "x", "first")
    return make_model([first, *chain(count, link, "first")], {"x": ["n"] if doubles else [1, "n"]}, ["y"], constants)


def with_ballast(model):
    model.graph.initializer.append(helper.make_tensor("ballast", TensorProto.UINT8, [2**24], bytes(2**24), raw=True))
    return model


def separate(count):
    return {f"x{i}": [1] for i in range(count)}


def nested_maps(depth, items, links=1):
    """Each body maps over the same list of pieces again."""
    nodes = chain(links, lambda a, b: [node("Sin", a, b)], "v")
    for level in range(depth):
        body = make_graph(nodes, {"v": None}, ["y"])
        nodes = [
            node("SequenceMap", "list", f"s{level}", body=body),
            node("ConcatFromSequence", f"s{level}", "y", axis=0),
        ]
    lengths = np.arange(items) % 2 + 1
    nodes = [node("SplitToSequence", "x lengths", "list"), *nodes]
    return make_model(nodes, {"x": [int(lengths.sum())]}, ["y"], {"lengths": lengths})


def products(count):
    """Each alone is well within the limit."""
    nodes = [node("Expand", "row shape", "x"), *chain(count, lambda a, b: [node("MatMul", [a, "x"], b)])]
    return make_model(nodes, {}, ["y"], {"row": random(64), "shape": np.int64([64, 64])})


def large_determinant():
    nodes = [*chain(14, doubling), node("Reshape", "y shape", "square"), node("Det", "square", "z")]
    return make_model(nodes, {}, ["z"], {"x": random(64), "shape": np.int64([1024, 1024])})


def many_opsets():
    model = samples.linear()
    model.opset_import.extend([helper.make_opsetid("", 17)] * 1024)
    return model


EXCESSES = {
    "opsets": (many_opsets, "more than 1024 times"),
    "mapped bodies": (lambda: nested_maps(3, 128), "more than 1048576 nodes"),
    "folded products": (lambda: products(600), "steps"),
    "nodes": (many_nodes, "more than 1048576 nodes"),
    "calls": (lambda: with_functions(40, 2, negation("x", "y")), "more than 1048576 nodes"),
    "copied constants": (lambda: with_functions(16, 2, heavy_leaf()), "expand to more than"),
    "default graphs": (default_graphs, "more than 1048576 nodes"),
    "nested calls": (lambda: with_functions(1000, 1, negation("x", "y")), "nested more than 64 deep"),
    "rebuilt bodies": (growing_loops, "built so often"),
    "rank": (lambda: samples.unary("Relu", [1] * 17), "at most 16 axes"),
    "elements": (lambda: samples.unary("Relu", [2**21, 2**20]), "limit of 2^40 elements"),
    "overflow": (lambda: samples.unary("Relu", [2**31 - 1] * 3), "does not fit in 64 bits"),
    "inputs": (lambda: make_model([], separate(2**14 + 1), ["x0"]), "more than 16384 inputs"),
    "outputs": (lambda: make_model([], {"x": [1]}, ["x"] * (2**14 + 1)), "more than 16384 outputs"),
    "dimensions": (lambda: make_model([], dict.fromkeys(separate(1025), [None] * 16), ["x0"]), "open dimensions"),
    "formula": (lambda: reversals(3000), "nested more than 4096"),
    "shared formulas": (lambda: with_ballast(reversals(40, doubles=True)), "too involved"),
    "folded sum": (lambda: on_huge_constant(node("ReduceMax", "x", "y")), "steps"),
    "doubled constant": (lambda: make_model(chain(25, doubling), {}, ["y"], {"x": random(100)}), "steps"),
    "determinant": (large_determinant, "steps"),
    "sparse constant": (sparse_constant, "steps"),
}


@pytest.mark.parametrize("excess", EXCESSES)
def test_past_a_limit(tmp_path, excess):
    make, cause = EXCESSES[excess]
    (line,) = onnxcc(save_model(make(), tmp_path), "-o", "-", status=1, **capped()).stderr.splitlines()
    assert cause in line


def test_a_message_in_pieces(tmp_path):
    """protobuf merges them, which protobuf-c does by copying all that came before."""
    model, path = make_model(chain(16, negation), {"x": [2]}, ["y"]), tmp_path / "model.onnx"
    pieces = [ModelProto(graph=GraphProto(node=[model.graph.node.pop()])).SerializeToString() for _ in range(15)]
    path.write_bytes(model.SerializeToString() + b"".join(pieces))
    assert_agrees(path, [{"x": random(2)}], *QUICK)
    path.write_bytes(path.read_bytes() + pieces[0] * 100_000)
    assert '"graph" of one ModelProto is given more than 16 times' in refusal(path)


def test_names_that_differ_after_a_nul(tmp_path):
    inner = make_graph([node("Neg", "x", ["x\0"]), node("Abs", "x", "z")], {}, ["z"])
    sequence = helper.make_sequence_type_proto(helper.make_tensor_type_proto(TensorProto.FLOAT, ["x\0n"]))
    for model in (
        make_model([node("Add", "a b", "y")], {"a": ["x\0n"], "b": ["x\0m"]}, ["y"]),
        make_model([node("If", "c", "y", then_branch=inner, else_branch=inner)], {"c": np.True_, "x": [1]}, ["y"]),
        make_model([node("SequenceLength", "a", "y")], {"a": sequence}, ["y"]),
    ):
        assert 'a name holds a NUL, after "x"' in refusal(model)
    model = samples.linear()
    model.doc_string = "a\0b"
    model.metadata_props.add(key="labels", value="a\0b")
    compile_model(model, tmp_path, PORTABLE)


def test_a_map_over_many_listed_items(tmp_path):
    compile_model(nested_maps(1, 1024, links=12), tmp_path, PORTABLE, **capped())


@pytest.mark.parametrize("position", ["", "first"])
def test_a_long_chain_of_insertions(tmp_path, position):
    nodes = chain(20_000, lambda a, b: [node("SequenceInsert", [a, "x", position], b)], "none")
    nodes += [node("SequenceEmpty", "", "none"), node("SequenceAt", "y first", "z")]
    compile_model(make_model(nodes, {"x": [1]}, ["z"], {"first": np.int64(0)}), tmp_path, PORTABLE, **capped())


def test_sequences_that_share_their_list():
    """Each changes any earlier one, and all are read at the end."""
    chance, lengths, nodes = np.random.default_rng(0), [0], [node("SequenceEmpty", "", "s0")]
    constants = {f"at{i}": np.int64(i) for i in range(61)} | {f"c{i}": np.float32([i]) for i in range(1, 61)}
    for i in range(1, 61):
        old = max(i - chance.geometric(0.6), 0)
        adds = lengths[old] < 2 or chance.random() < 0.7
        last = lengths[old] - (not adds)
        at = f"at{chance.choice([0, last, last // 2])}"
        nodes += [node("SequenceInsert" if adds else "SequenceErase", [f"s{old}", *[f"c{i}"] * adds, at], f"s{i}")]
        lengths.append(last + adds)
    nodes += [node("ConcatFromSequence", f"s{i}", f"t{i}", axis=0) for i in range(1, 61)]
    nodes += [node("Concat", [*(f"t{i}" for i in range(1, 61)), "x"], "y", axis=0)]
    assert_agrees(make_model(nodes, {"x": [1]}, ["y"], constants), [{"x": random(1)}], *QUICK, sanitized=True)


NESTS = {
    "pads": lambda a, b: [node("Pad", [a, "margins"], b)],
    "concats": lambda a, b: [node("Concat", [a, "x"], b, axis=1)],
    "both": lambda a, b: [node("Pad", [a, "margins"], f"{b}."), node("Concat", [f"{b}.", "x"], b, axis=1)],
}


def nest(kind, count):
    """Its first column is read on its own, and the whole is quantized."""
    nodes = [node("Gather", "y first", "z", axis=1), node("QuantizeLinear", "y scale", "q")]
    constants = {"margins": np.int64([0, 0, 0, 1]), "first": np.int64(0), "scale": np.float32(0.01)}
    return make_model([*chain(count, NESTS[kind]), *nodes], {"x": [2, 2]}, ["y", "z", "q"], constants)


@pytest.mark.parametrize("kind", NESTS)
def test_a_deep_nest_of_pieces(tmp_path, kind):
    assert_agrees(nest(kind, 140), [{"x": random(2, 2)}], *QUICK, "--cc=tcc")
    compile_model(nest(kind, 1500), tmp_path, PORTABLE, **capped(stack=2))


def test_a_routine_is_not_run_through_a_long_empty_constant(tmp_path):
    model = on_huge_constant(node("TopK", "x none", "y places"), extents=[2**30, 2**30, 0])
    model.graph.initializer.append(helper.make_tensor("none", TensorProto.INT64, [1], [0]))
    compile_model(model, tmp_path, PORTABLE, **capped())


def test_many_gathers_in_one_formula_make_little_code(tmp_path):
    nodes = [
        node("Resize", ["x", "", "scales"], "large", mode="linear"),
        node("Resize", ["large", "", "twice"], "larger", mode="cubic", coordinate_transformation_mode="asymmetric"),
        node("GridSample", "larger grid", "y", mode="cubic"),
    ]
    constants = {"twice": np.float32([1, 1, 2, 2]), "grid": random(1, 2, 4, 2)}
    model = make_model(nodes, {"x": ["m", "m", 2, 2], "scales": [4]}, ["y"], constants, opset=20)
    assert compile_model(model, tmp_path, "--target=cortex-m55").stat().st_size < 1 << 20


def test_a_long_chain_of_constants_folds(tmp_path):
    model = make_model(chain(3000, lambda a, b: [node("Sin", a, b)]), {}, ["y"], {"x": random(100)})
    assert "sinf" not in compile_model(model, tmp_path, PORTABLE, **capped(stack=1)).read_text()


def test_the_end_of_the_stack_is_a_refusal(tmp_path):
    message = onnxcc(save_model(nest("pads", 120), tmp_path), "-o", "-", status=1, **capped(stack=0.125)).stderr
    assert "ulimit -s" in message


@pytest.mark.parametrize("extents", [[2**14, 2**15], [2**10, 2**30]])
def test_the_end_of_memory_is_a_refusal(tmp_path, extents):
    """The reference of the self-test takes its memory from GLib, which would abort."""
    model = make_model([node("Expand", "x shape", "y")], {"x": [1]}, ["y"], {"shape": np.int64(extents)})
    assert "out of memory" in onnxcc(save_model(model, tmp_path), "-o", "-", "--self-test", status=1, **capped()).stderr


def test_a_fixed_size_that_32_bits_cannot_hold(tmp_path):
    model = samples.unary("Relu", [2**15, 2**15])
    for target in "cortex-m4", "wasm":
        assert "4294967296 bytes" in refusal(model, "--target", target)
    source = compile_model(model, tmp_path, PORTABLE)
    run("cc", "-fsyntax-only", source)
    assert "64-bit addresses" in run("arm-none-eabi-gcc", "-fsyntax-only", source, status=1).stderr


def external(folder, *locations):
    """The sum of one float from each file."""
    model = make_model([node("Sum", [f"w{i}" for i in range(len(locations))], "y")], {}, ["y"])
    for i, location in enumerate(locations):
        tensor = model.graph.initializer.add(name=f"w{i}", data_type=TensorProto.FLOAT, data_location=1)
        tensor.external_data.add(key="location", value=location)
    return save_model(model, folder)


def test_external_data_must_be_a_regular_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "device").symlink_to("/dev/zero")
    (tmp_path / "folder").mkdir()
    assert "not a regular file" in refusal(tmp_path / "pipe")
    for location, cause in ("pipe", "not a regular file"), ("device", "outside"), ("folder", "it is a folder"):
        assert cause in refusal(external(tmp_path, location))


def test_a_file_with_many_names_is_mapped_once(tmp_path):
    (tmp_path / "data").write_bytes(bytes(4 << 20))
    compile_model(external(tmp_path, *("./" * i + "data" for i in range(400))), tmp_path, **capped())


@pytest.mark.parametrize("name", ["data; false", "data!=false", "data|more", "data\\"])
def test_a_depfile_holds_no_command(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(4))
    assert "a depfile cannot name" in refusal(external(tmp_path, name), "--depfile", tmp_path / "model.d")
    assert not (tmp_path / "model.d").exists()


def test_listed_files_hold_no_control_character(tmp_path):
    (tmp_path / "a\n\x1b[2J").write_bytes(bytes(4))
    result = onnxcc(external(tmp_path, "a\n\x1b[2J"), "--list-files", status=1)
    assert "a<U+000A><U+001B>[2J holds a character that cannot be printed" in result.stderr


@pytest.mark.parametrize(("operator", "lines"), [("Add", 1), ("Odd\nerror: forged", 2)])
def test_a_name_cannot_start_a_line_of_a_refusal(operator, lines):
    model = make_model([node(operator, "x", "y", name="a\nerror: forged")], {"x": [1]}, ["y"])
    assert len(refusal(model).splitlines()) == lines


def test_sigkill_leaves_earlier_output_whole(tmp_path):
    large = save_model(make_model([node("Add", "x w", "y")], {"x": [1]}, ["y"], {"w": random(8_000_000)}), tmp_path)
    output = tmp_path / "output"
    output.mkdir()
    compile_model(samples.linear(), output)
    before = {path: path.read_bytes() for path in output.iterdir()}
    with subprocess.Popen([ONNXCC, large, "-o", output / "model.c"]) as process:
        while len(list(output.iterdir())) == len(before) and process.poll() is None:
            pass
        process.kill()
    assert process.returncode < 0
    assert before == {path: path.read_bytes() for path in before}


def test_paths_with_spaces_and_accents(tmp_path):
    folder = tmp_path / "mes modèles (été)"
    folder.mkdir()
    (folder / "poids à part").write_bytes(bytes(4))
    model, settings = external(folder, "poids à part"), {"TMPDIR": str(folder), "LC_ALL": "C"}
    onnxcc(model, "-o", folder / "réseau 1.c", "--weights=file", "--depfile", folder / "é.d", PORTABLE, env=settings)
    run("cc", "-c", "réseau 1.c", cwd=folder)
    onnxcc(model, "-o", folder / "réseau 2.o", PORTABLE, env=settings)
    onnxcc("verify", model, PORTABLE, "--reference=builtin", env=settings)


@pytest.mark.parametrize("stem", ["onnxcc", "OnnxCC", "onnxcc-sweep"])
def test_a_prefix_keeps_clear_of_the_runtime(tmp_path, stem):
    source = compile_model(samples.irregular(), tmp_path, PORTABLE, name=stem)
    run("cc", "-fsyntax-only", "-Werror", source)
    assert f"model_{stem.replace('-', '_')}_run(" in source.read_text()
    assert "such as model_onnxcc" in refusal(samples.linear(), "--name=onnxcc", status=2)


def test_a_capacity_keeps_clear_of_the_statuses(tmp_path):
    model = make_model([node("NonZero", "x", "error")], {"x": [7]}, ["error"])
    run("cc", "-fsyntax-only", "-Werror", compile_model(model, tmp_path, PORTABLE))


@pytest.mark.parametrize("operator", ["CumSum", "CumProd"])
def test_an_axis_of_a_scalar_that_comes_at_run_time(operator):
    model = make_model([node(operator, "x axis", "y")], {"x": [], "axis": (np.int64, [])}, ["y"], opset=26)
    assert "a scalar has no axis" in refusal(model)
