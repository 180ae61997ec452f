"""The options that change a model's interface, as a C program meets them."""

import json

import numpy as np
import pytest

from tests import samples
from tests.support import SANITIZER_FLAGS, compile_model, make_model, node, onnxcc, random, refusal, run, save_model

STATES = ["--state=*_in=*_out", "--dim=past=0..3", "--dim=rows=1..4"]


def run_main(folder, model, options, body, compiler="cc", flags=SANITIZER_FLAGS):
    """Builds and runs a main function, in which RUN(...) calls the model with a workspace."""
    source = compile_model(model, folder, "--target=portable", *options)
    (folder / "main.c").write_text(f"""#include "model.h"
        #include <assert.h>
        #include <string.h>
        static unsigned char workspace[MODEL_WORKSPACE_SIZE];
        #define RUN(...) model_run(workspace, sizeof workspace, __VA_ARGS__)
        int main(void) {{ {body} }}""")
    run(compiler, "-Werror", *flags, "-I", folder, folder / "main.c", source, "-o", folder / "main", "-lm")
    run(folder / "main")


def test_states_last_across_calls_and_survive_failed_ones(tmp_path):
    body = """
        float x[] = {1, 2, 3, 4}, total[MODEL_TOTAL_IN_COUNT] = {0}, cache[MODEL_CACHE_IN_COUNT] = {0}, y[2];
        int64_t first = 0, far = 9;
        assert(MODEL_CACHE_IN_DIM1 == 3);
        assert(RUN(2, 0, x, &first, total, cache, y) == MODEL_OK && y[0] == 5 && y[1] == 8);
        assert(RUN(1, 2, x, &far, total, cache, y) == MODEL_ERROR_INDEX);
        assert(RUN(2, 2, x, &first, total, cache, y) == MODEL_ERROR_CAPACITY);
        assert(RUN(1, 2, x + 2, &first, total, cache, y) == MODEL_OK && y[0] == 8 && y[1] == 12);
        assert(!memcmp(total, (float[]){7, 10}, sizeof total));
        assert(!memcmp(cache, (float[]){1, 3, 3, 2, 4, 4}, sizeof cache));"""
    run_main(tmp_path, samples.stateful(), STATES, body)


def test_a_growing_state_needs_a_bound():
    assert "--dim" in refusal(samples.stateful(), "--state=cache_in=cache_out", status=2)


def test_bound_inputs_and_chosen_outputs(tmp_path):
    nodes = [node("Mul", "x gain", "scaled"), node("Add", "scaled bias", "inner"), node("Lunch", "inner", "y")]
    model = make_model(nodes, {"gain": [2], "x": [2], "bias": [2]}, ["y"])
    np.save(tmp_path / "bias.npy", np.float32([10, 20]))
    options = ["--bind=gain=3", f"--bind=bias={tmp_path}/bias.npy", "--output=inner", "--output=scaled"]
    body = """
        float inner[2], scaled[2];
        assert(RUN((float[]){1, 2}, inner, scaled) == MODEL_OK && inner[1] == 26 && scaled[0] == 3);"""
    run_main(tmp_path, model, options, body)


def test_capacities_are_per_call(tmp_path):
    model = samples.doubling_loop()
    words = make_model([node("StringConcat", "word word", "twice_over")], {"word": (object, [])}, ["twice_over"])
    for field in "node", "input", "output":
        getattr(model.graph, field).extend(getattr(words.graph, field))
    model.opset_import[0].version = 20
    body = """
        float x[3] = {1}, last[3], history[MODEL_HISTORY_CAPACITY];
        const char *word = "seven..", *text = "a text that is too long to double", *null = 0, *twice;
        size_t rows;
        assert(MODEL_HISTORY_CAPACITY == 5 * 3);
        assert(RUN(&(int64_t){6}, x, &word, last, history, &twice, &rows) == MODEL_ERROR_CAPACITY);
        assert(RUN(&(int64_t){1}, x, &text, last, history, &twice, &rows) == MODEL_ERROR_CAPACITY);
        assert(RUN(&(int64_t){1}, x, &null, last, history, &twice, &rows) == MODEL_ERROR_TEXT);
        for (int call = 0; call < 9; call++)
            assert(RUN(&(int64_t){5}, x, &word, last, history, &twice, &rows) == MODEL_OK);
        assert(rows == 5 && last[0] == 32 && !strcmp(twice, "seven..seven.."));"""
    run_main(tmp_path, model, ["--capacity=history=5", "--text-capacity=32"], body)


def shifted_by(bias):
    return make_model([node("Add", "x bias", "y")], {"x": [1]}, ["y"], {"bias": bias})


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_weights_file_is_pulled_in_by_the_c_compiler(tmp_path, compiler):
    body = "static float y[50000]; assert(RUN(&(float){1}, y) == MODEL_OK && y[0] == 1 && y[49999] == 50000);"
    model = shifted_by(np.arange(50000, dtype=np.float32))
    run_main(tmp_path, model, ["--weights=file"], body, compiler, ["-O2"])
    assert (tmp_path / "model.c").stat().st_size < 50000
    (weights,) = (path for path in tmp_path.glob("model*") if path.suffix not in (".c", ".h", ".onnx"))
    weights.unlink()
    run(tmp_path / "main")

    # Other weights have another name, so the old source cannot be built with them.
    old_source = (tmp_path / "model.c").rename(tmp_path / "old.c")
    compile_model(shifted_by(random(50000)), tmp_path, "--weights=file")
    assert weights.name in run(compiler, "-c", "-I", tmp_path, old_source, status=1, cwd=tmp_path).stderr


def test_a_newer_opset_is_read_only_on_request(tmp_path):
    model = samples.linear()
    model.opset_import[0].version = 999
    assert "--assume-newest-opset" in refusal(model)
    assert "--assume-newest-opset" in compile_model(model, tmp_path, "--assume-newest-opset").read_text()


def test_info_describes_the_arguments_as_json(tmp_path):
    report = json.loads(onnxcc("info", save_model(samples.stateful(), tmp_path), "--json", *STATES).stdout)
    roles = " ".join(argument["role"] for argument in report["arguments"])
    assert roles == "dimension dimension input input state state output"
    cache = {"name": "cache_in", "type": "float", "shape": [2, "past"], "layout": [2, 3], "count": 6}
    assert cache.items() <= report["arguments"][5].items()
    assert report["operators"]["Add"] == 2
