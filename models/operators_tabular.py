"""Operators on text, and those of classical machine learning."""

from functools import partial

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from models.growing import forest
from models.inputs import WORDS
from models.operators_builder import Attributes, Fed, Models, Shape, microsoft, model, weights

INT64, STRING = TensorProto.INT64, TensorProto.STRING
classical = partial(model, domain="ai.onnx.ml", version=3)


def text(shape: Shape) -> Models:
    _, channels, height, width = shape
    count, known = channels * height, WORDS[::2]
    texts, words = Fed((count,), STRING, "text"), Fed((count,), STRING, "one")
    yield model("RegexFullMatch", texts, pattern=r"(\w+ )*\w*[aeiou]")
    yield model("StringConcat", texts, texts)
    yield model("StringNormalizer", words, case_change_action="UPPER", stopwords=WORDS[:100])
    yield model("StringSplit", texts, results=2)
    yield model("Equal_string", words, words)
    yield model("Cast_string", Fed((count,), INT64, "whole"), to=STRING)
    yield model("Cast_string_floats", Fed((count,)), steps=f"t = Cast<to = {STRING}>(x0) y0 = Cast<to = 1>(t)")
    yield microsoft("Tokenizer", texts, mark=0, mincharnum=1, pad_value="#", tokenexp="[a-z]+")
    yield microsoft("MurmurHash3", texts)
    yield microsoft("MurmurHash3_integers", Fed(shape, TensorProto.INT32, "whole"))
    grams: Attributes = {
        "min_gram_length": 1,
        "max_gram_length": 2,
        "max_skip_count": 0,
        "ngram_counts": [0, len(known)],
    }
    pool: Attributes = {"pool_strings": known * 2, "ngram_indexes": range(len(known) * 3 // 2)}
    yield model("TfIdfVectorizer", Fed((height, width), STRING, "one"), mode="TF", **grams, **pool)
    yield classical("CategoryMapper", words, cats_strings=known, cats_int64s=range(len(known)))
    yield classical("LabelEncoder_string", words, keys_strings=known, values_int64s=range(len(known)))


def features(shape: Shape) -> Models:
    batch, channels, height, width = shape
    rows, each = (batch * channels * height, width), weights(width).tolist()
    x = Fed(rows)
    yield classical("ArrayFeatureExtractor", x, Fed((height,), INT64, "index"))
    yield classical("Binarizer", x)
    yield classical("FeatureVectorizer", x, x, inputdimensions=[width, width])
    yield classical("Imputer", x, imputed_value_floats=each, replaced_value_float=np.nan)
    yield classical("LabelEncoder", Fed(rows, INT64, "whole"), keys_int64s=range(0, 3 * width, 3), values_floats=each)
    yield classical("Normalizer", x, norm="L2")
    yield classical("OneHotEncoder", Fed(rows[:1], INT64, "whole"), cats_int64s=range(0, 3 * width, 3))
    yield classical("Scaler", x, offset=each, scale=each)
    zipped = classical("ZipMap", Fed((channels * height, 5)), classlabels_int64s=range(5))
    yield onnx.shape_inference.infer_shapes(zipped)
    yield microsoft("CDist", Fed((channels * height, width)), Fed((height, width)))


def predictors(shape: Shape) -> Models:
    _, channels, height, width = shape
    x = Fed((channels * height, width))
    labels: Attributes = {"results": 2, "classlabels_ints": range(3)}
    linear: Attributes = {"coefficients": weights(3 * width).tolist(), "intercepts": weights(3).tolist()}
    yield classical("LinearClassifier", x, **linear, **labels, post_transform="SOFTMAX")
    yield classical("LinearRegressor", x, **linear, targets=3)
    kernel: Attributes = {
        "kernel_type": "RBF",
        "kernel_params": [0.1, 0, 0],
        "support_vectors": weights(3 * height * width).tolist(),
    }
    factors = weights(6 * height).tolist()
    yield classical(
        "SVMClassifier", x, **kernel, **labels, coefficients=factors, rho=[0.0] * 3, vectors_per_class=[height] * 3
    )
    yield classical("SVMRegressor", x, **kernel, coefficients=factors[::2], rho=[0.0], n_supports=3 * height)

    x, (node,) = Fed((channels * height, 50)), forest(height).graph.node
    trees = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    yield classical("TreeEnsembleRegressor", x, **trees)
    votes = {name.replace("target_", "class_"): value for name, value in trees.items() if name != "n_targets"}
    votes["class_ids"] = [tree % 3 for tree in votes["class_treeids"]]
    yield classical("TreeEnsembleClassifier", x, **votes, results=2, classlabels_int64s=range(3))
    # Full trees of 31 branches and 32 leaves.
    tree, branch = np.divmod(np.arange(31 * height), 31)
    is_last = branch >= 15
    first = np.where(is_last, 32 * tree + 2 * branch - 30, 31 * tree + 2 * branch + 1)
    lists = {"nodes_truenodeids": first, "nodes_falsenodeids": first + 1, "nodes_featureids": first % 50}
    lists |= {"nodes_trueleafs": 1 * is_last, "nodes_falseleafs": 1 * is_last, "tree_roots": 31 * tree[::31]}
    tensors = {
        "nodes_splits": weights(31 * height),
        "leaf_weights": weights(32 * height),
        "nodes_modes": np.uint8(0 * tree),
    }
    trees = {name: each.tolist() for name, each in lists.items()}
    trees |= {name: numpy_helper.from_array(each) for name, each in tensors.items()}
    yield classical("TreeEnsemble", x, **trees, leaf_targetids=[0] * 32 * height, n_targets=1, version=5)


FAMILIES = text, features, predictors
