"""Attention with open dimensions, in ONNX's form and in ONNX Runtime's."""

import numpy as np
import pytest

from tests.microsoft import Nodes, integers
from tests.support import random, refusal

# Batch, new tokens and past tokens.
SIZES = [(2, 5, 3), (1, 1, 18), (3, 4, 0)]


def padding_mask(batch, length):
    return (np.arange(length) < length - np.arange(batch)[:, None]).astype(np.int32)


def rotary_tables(pairs):
    angles = random(32, pairs)
    return np.cos(angles), np.sin(angles)


def test_standard_attention():
    past = ["b", 2, "p", 4]
    nodes = Nodes(23, q=["b", "s", 16], k=["b", "s", 8], past=past, mask=(np.bool_, ["b", 1, "s", "t"]))
    heads = {"q_num_heads": 4, "kv_num_heads": 2, "domain": ""}
    nodes.add("Attention", "q", "k", "k", "mask", "past", "past", results=range(3), **heads)
    nodes.add("Attention", "q", "k", "k", is_causal=1, softcap=2.0, **heads)
    nodes.check(
        [
            {
                "q": random(b, s, 16),
                "k": random(b, s, 8),
                "past": random(b, 2, p, 4),
                "mask": random(b, 1, s, p + s) < 2,
            }
            for b, s, p in SIZES
        ]
    )


def test_attention_with_projection():
    nodes = Nodes(
        x=["b", "s", 6],
        bytes=(np.uint8, ["b", "s", 6]),
        past=[2, "b", 2, "p", 4],
        ends=(np.int32, ["b"]),
        spans=(np.int32, ["twice"]),
        keys=(np.int32, ["b", "t"]),
        pairs=(np.int32, ["b", "s", "s"]),
        bias=[1, 2, "s", "s"],
    )
    layer = "x", random(6, 24), random(24)
    nodes.add("Attention", *layer, "ends", None, "bias", num_heads=2)
    nodes.add("Attention", *layer, "spans", num_heads=2, qkv_hidden_sizes=[6, 6, 12], scale=0.3)
    nodes.add("Attention", *layer, "pairs", num_heads=4, mask_filter_value=-3.0)
    nodes.add("Attention", *layer, "keys", "past", results=(0, 1), num_heads=2, unidirectional=1)
    layer = "bytes", integers(np.int8, 6, 24), random(24), 0.01
    nodes.add("QAttention", *layer, 0.01, "ends", np.uint8(120), np.int8(3), num_heads=2)
    scales = abs(random(24)) / 100
    nodes.add("QAttention", *layer, scales, "keys", None, None, "past", results=(0, 1), num_heads=2, unidirectional=1)

    def feeds(b, s, p):
        ends = padding_mask(b, s).sum(1, dtype=np.int32)
        return {
            "x": random(b, s, 6),
            "bytes": integers(np.uint8, b, s, 6),
            "past": random(2, b, 2, p, 4),
            "ends": ends,
            "spans": np.concatenate([ends, ends // 2]),
            "keys": padding_mask(b, p + s),
            "pairs": (random(b, s, s) > 0).astype(np.int32),
            "bias": random(1, 2, s, s),
        }

    nodes.check([feeds(*sizes) for sizes in SIZES])


def test_multi_head_attention():
    nodes = Nodes(
        q=["b", "s", 8],
        k=["b", "s", 8],
        far=["b", "t", 8],
        wide=["b", "t", 12],
        split=["b", 2, "t", 4],
        past=["b", 2, "p", 4],
        keys=(np.int32, ["b", "t"]),
        bias=["b", 1, "s", "t"],
    )
    nodes.add("MultiHeadAttention", "q", "far", "wide", random(28), "keys", "bias", num_heads=2)
    nodes.add("MultiHeadAttention", "q", "far", "far", num_heads=2, unidirectional=1, scale=0.2)
    nodes.add("MultiHeadAttention", "q", "split", "split", random(24), num_heads=2)
    cached = "q", "k", "q", random(24), "keys", None, "past", "past"
    nodes.add("MultiHeadAttention", *cached, results=range(3), num_heads=2, unidirectional=1)
    nodes.check(
        [
            {
                "q": random(b, s, 8),
                "k": random(b, s, 8, seed=1),
                "far": random(b, p + s, 8, seed=2),
                "wide": random(b, p + s, 12),
                "split": random(b, 2, p + s, 4),
                "past": random(b, 2, p, 4),
                "keys": padding_mask(b, p + s),
                "bias": random(b, 1, s, p + s),
            }
            for b, s, p in SIZES
        ]
    )


def test_packed_multi_head_attention():
    three, two, query = random(2, 5, 2, 3, 4), random(2, 7, 2, 2, 4), random(2, 5, 8)
    packed, plain = Nodes(three=three, two=two, query=query), Nodes(three=three, two=two, query=query)
    packed.add("MultiHeadAttention", "three", None, None, random(24), num_heads=2)
    packed.add("MultiHeadAttention", "query", "two", num_heads=2)
    plain.add("MultiHeadAttention", *(three[:, :, :, i].reshape(2, 5, 8) for i in range(3)), random(24), num_heads=2)
    plain.add("MultiHeadAttention", "query", *(two[:, :, :, i].reshape(2, 7, 8) for i in range(2)), num_heads=2)
    packed.check([packed.inputs], like=plain)


def grouped_nodes():
    return Nodes(
        q=["b", "s", 64],
        k=["b", "s", 32],
        packed=["b", "s", 128],
        past=["b", 2, "p", 16],
        last=(np.int32, ["b"]),
        total=(np.int32, []),
        positions=(np.int64, ["b", "s"]),
        bias=["b", 1, "s", "t"],
    )


def grouped_feeds(tokens, room, lengths):
    batch, total = len(lengths), max(lengths)
    return {
        "q": random(batch, tokens, 64),
        "k": random(batch, tokens, 32),
        "packed": random(batch, tokens, 128),
        "past": random(batch, 2, room, 16),
        "last": np.int32(lengths) - 1,
        "total": np.array(total, np.int32),
        "positions": np.arange(batch * tokens).reshape(batch, tokens) * 2 + 1,
        "bias": random(batch, 1, tokens, total),
    }


def test_grouped_query_attention():
    nodes = grouped_nodes()
    cache, common = ("past", "past", "last", "total"), {"num_heads": 4, "kv_num_heads": 2, "results": range(3)}
    plain = "GroupQueryAttention", "q", "k", "k", *cache
    nodes.add(*plain, local_window_size=3, smooth_softmax=1, **common)
    nodes.add(*plain, *rotary_tables(8), "positions", "bias", random(4), do_rotary=1, softcap=2.0, **common)
    nodes.add(*plain, causal=0, scale=0.1, **common)
    packed = "GroupQueryAttention", "packed", None, None, *cache
    nodes.add(*packed, *rotary_tables(8), do_rotary=1, rotary_interleaved=1, **common)
    # A prompt, a padded one, a further one, a step of uneven items, and a step in a cache of fixed size.
    steps = [(5, 0, [5]), (5, 0, [5, 3]), (3, 4, [7]), (1, 6, [7, 4, 2]), (1, 12, [5, 6])]
    nodes.check([grouped_feeds(*step) for step in steps], "--target", "portable", sanitized=True)


def test_a_layer_without_keys_reads_the_cache_of_another():
    nodes = grouped_nodes()
    nodes.inputs["k"] = ["b", 0, 32]
    inputs = "GroupQueryAttention", "q", "k", "k", "past", "past", "last", "total"
    nodes.add(*inputs, *rotary_tables(8), do_rotary=1, num_heads=4, kv_num_heads=2, results=range(3))
    nodes.add(*inputs, local_window_size=3, num_heads=4, kv_num_heads=2, results=range(3))
    steps = [grouped_feeds(*step) for step in [(5, 5, [5]), (3, 7, [7]), (1, 6, [6, 4]), (1, 9, [5])]]
    nodes.check([feeds | {"k": feeds["k"][:, :0]} for feeds in steps])


def test_lengths_beyond_the_cache_give_a_status():
    nodes = grouped_nodes()
    nodes.add("GroupQueryAttention", "q", "k", "k", "past", "past", "last", "total", num_heads=4, kv_num_heads=2)
    feeds = grouped_feeds(1, 6, [7]) | {"last": np.int32([1000])}
    with pytest.raises(AssertionError, match="index"):
        nodes.check([feeds], expected_list=[[feeds["q"]]])


def test_rotary_embedding():
    nodes = Nodes(x=["b", "s", 16], split=["b", 2, "s", 8], positions=(np.int64, ["b", "s"]), start=(np.int64, [1]))
    nodes.add("RotaryEmbedding", "x", "positions", *rotary_tables(4))
    nodes.add("RotaryEmbedding", "x", "start", *rotary_tables(2), num_heads=2, rotary_embedding_dim=4, interleaved=1)
    nodes.add("RotaryEmbedding", "split", "start", *rotary_tables(4))
    nodes.check(
        [
            {
                "x": random(b, s, 16),
                "split": random(b, 2, s, 8),
                "positions": np.arange(b * s).reshape(b, s)[:, ::-1],
                "start": np.int64([p]),
            }
            for b, s, p in SIZES
        ]
    )


@pytest.mark.parametrize("attribute", ["sliding_window_cache", "qk_output"])
def test_other_forms_of_grouped_attention_are_refused(attribute):
    nodes = grouped_nodes()
    inputs = "q", "k", "k", "past", "past", "last", "total"
    nodes.add("GroupQueryAttention", *inputs, num_heads=4, kv_num_heads=2, **{attribute: 1})
    assert f"{attribute} must be 0" in refusal(nodes.model())
