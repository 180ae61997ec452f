"""Networks from Hugging Face, Keras and torchvision, with their dimensions left open, agree with ONNX Runtime."""

import ctypes
import json

import numpy as np
import onnx
import pytest

from models.catalogue import SCRIPTED
from models.inputs import draw_inputs
from tests.quantized import cut_at_dynamic_quantizers
from tests.support import assert_agrees, compile_model, run

TOKENS = ("input_ids", "attention_mask", "token_type_ids")
RANGES = {"input_ids": (0, 30000), "attention_mask": (1, 1), "image": (0, 1)}
SIZES = {
    "minilm": [dict.fromkeys(TOKENS, shape) for shape in ((1, 9), (3, 40))],
    "whisper_encoder": [{"features": (batch, 80, 3000)} for batch in (1, 2)],
    "whisper_decoder": [{"input_ids": (1, 1), "audio": (1, 1500, 384)}, {"input_ids": (2, 9), "audio": (2, 77, 384)}],
    "vit": [{"image": (batch, 3, 224, 224)} for batch in (1, 2)],
    "detr": [{"image": shape} for shape in ((1, 3, 200, 260), (2, 3, 129, 97))],
    "detector": [{"image": shape} for shape in ((3, 240, 320), (3, 301, 199))],
    "keras_convolutional": [{"x": shape} for shape in ((1, 32, 32, 3), (3, 45, 19, 3))],
    "keras_recurrent": [{"x": shape} for shape in ((1, 1), (4, 23))],
}


def path_of(name):
    return SCRIPTED / name / "model.onnx"


@pytest.mark.parametrize("name", SIZES)
def test_agrees(name):
    graph = onnx.load(path_of(name)).graph
    ranges = RANGES | ({"x": (0, 99)} if name == "keras_recurrent" else {})
    feeds = [draw_inputs(graph, shapes, ranges, seed) for seed, shapes in enumerate(SIZES[name])]
    assert_agrees(path_of(name), feeds, "--target=native")


def test_quantized_minilm_agrees_on_a_short_sentence():
    ids = np.array([[101, 7592, 2088, 999, 102]])
    feed = dict(zip(TOKENS, (ids, np.ones_like(ids), np.zeros_like(ids)), strict=True))
    assert_agrees(path_of("minilm_quantized"), [feed], "--target=native")


def test_quantized_minilm_agrees_from_each_quantizer_to_the_next():
    model = onnx.load(path_of("minilm_quantized"))
    feeds = [draw_inputs(model.graph, shapes, RANGES, seed) for seed, shapes in enumerate(SIZES["minilm"])]
    expected = cut_at_dynamic_quantizers(model, feeds)
    assert len(expected[0]) == 1 + 24
    assert_agrees(model, feeds, "--target=native", expected_list=expected)


def test_piper_speaks_alike_without_noise():
    draw = np.random.default_rng(0)
    feeds = [
        {
            "input": draw.integers(1, 100, (1, length)),
            "input_lengths": np.array([length]),
            "scales": np.float32([0, 1, 0]),
        }
        for length in (7, 30)
    ]
    assert_agrees(path_of("piper"), feeds, "--target=native")


def test_distilgpt2_picks_the_tokens_that_pytorch_does(tmp_path):
    layers, heads, room, head_size, vocabulary = 6, 12, 32, 64, 50257
    options = ["--state=past.*=present.*", f"--dim=past=0..{room}", "--weights=file", "--target=native"]
    source = compile_model(path_of("distilgpt2"), tmp_path, *options)
    run("cc", "-O2", "-shared", "-fPIC", "-I", tmp_path, source, "-o", tmp_path / "model.so", "-lm")
    model = ctypes.CDLL(str(tmp_path / "model.so"))
    model.model_workspace_size.restype = ctypes.c_size_t

    expected = json.loads(path_of("distilgpt2").with_name("tokens.json").read_text())
    cache = [np.full((1, heads, room, head_size), np.nan, np.float32) for _ in range(2 * layers)]
    tokens, past = list(expected["prompt"]), 0
    while len(tokens) < len(expected["all"]):
        new = np.array(tokens[past:], np.int64)
        dimensions = ctypes.c_size_t(new.size), ctypes.c_size_t(past)
        size = model.model_workspace_size(*dimensions)
        workspace, logits = np.empty(size, np.uint8), np.empty((new.size, vocabulary), np.float32)
        buffers = (array.ctypes for array in (new, *cache, logits))
        assert model.model_run(workspace.ctypes, ctypes.c_size_t(size), *dimensions, *buffers) == 0
        past = len(tokens)
        tokens.append(int(logits[-1].argmax()))
    assert tokens == expected["all"] and len(tokens) == len(expected["prompt"]) + 20
