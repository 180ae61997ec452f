"""Fourier transforms and their tables. ONNX's evaluator judges long transforms, where ONNX Runtime loses digits."""

import itertools

import numpy as np
from onnx.reference import ReferenceEvaluator

from tests.support import QUICK, compile_model, random, run
from tests.test_operators import Bundle


def check_by_onnx(bundle, feeds_list, shapes, **keywords):
    evaluator = ReferenceEvaluator(bundle.model(feeds_list[0] | shapes))
    expected = [evaluator.run(None, feeds) for feeds in feeds_list]
    bundle.check(*feeds_list, shapes=shapes, expected_list=expected, **keywords)


def add_every_kind(bundle, length, axis):
    for inverse, onesided in itertools.product([0, 1], repeat=2):
        signal = "real" if onesided and not inverse else "complex"
        bundle.add("DFT", signal, length, axis, inverse=inverse, onesided=onesided)


def signals(*shape):
    return {"real": random(*shape, 1), "complex": random(*shape, 2)}


def test_fixed_lengths_with_one_two_and_three_factors_and_a_large_prime():
    bundle = Bundle(20)
    for length in 1, 15, 400, 2310, 74:
        add_every_kind(bundle, length, 0)
    check_by_onnx(bundle, [signals(300, 2)], {}, options=QUICK)


def test_lengths_and_axes_that_come_at_run_time():
    bundle = Bundle(20)
    add_every_kind(bundle, "", 1)
    bundle.add("DFT", "complex", "length", "axis")
    feeds = [
        signals(*shape) | {"length": np.array(length), "axis": np.array(axis)}
        for shape, length, axis in [((3, 2), 1, 0), ((2, 64), 5, -3), ((1, 1009), 1025, -2), ((0, 7), 3, 1)]
    ]
    shapes = {"real": ["a", "b", 1], "complex": ["a", "b", 2]}
    check_by_onnx(bundle, feeds, shapes, options=["--target", "portable"], sanitized=True)


def test_a_mel_spectrogram_of_a_signal_of_any_length():
    bundle = Bundle()
    bins = bundle.add("STFT", "x", 160, bundle.add("HannWindow", 400), 400)
    power = bundle.add("ReduceSumSquare", bins, axes=[3], keepdims=0)
    bundle.add("MatMul", power, bundle.add("MelWeightMatrix", 40, 400, 16000, np.float32(20), np.float32(8000)))
    bundle.add("STFT", "x", "step", "", "size", onesided=0)
    for window in "BlackmanWindow", "HammingWindow":
        bundle.add(window, "size", periodic=0, output_datatype=11)
    feeds = [
        {"x": random(batch, length, 1), "step": np.array(step), "size": np.array(size)}
        for batch, length, step, size in [(1, 400, 1000, 16), (2, 879, 70, 37)]
    ]
    check_by_onnx(bundle, feeds, {"x": ["batch", "length", 1]}, options=QUICK)


def test_the_routines_compile_without_a_warning(tmp_path):
    bundle = Bundle(20)
    bundle.add("DFT", "x")
    bundle.add("Det", "x")
    source = compile_model(bundle.model({"x": ["batch", "n", 2]}), tmp_path, "--target", "portable")
    warnings = "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Wdouble-promotion", "-Werror"
    run("cc", "-O1", *warnings, "-c", source, "-o", tmp_path / "model.o")
