"""Random trees for ai.onnx.ml's ensembles."""

import numpy as np

MODES = "BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"
THRESHOLDS = np.float32([-np.inf, -2.5, -1e-45, -0.0, 0.1, 1, 3, 7.25, np.inf, np.nan])
COLUMNS = [
    "treeids",
    "nodeids",
    "featureids",
    "modes",
    "values",
    "truenodeids",
    "falsenodeids",
    "missing_value_tracks_true",
]
FEATURES = 24


def grown(trees, leaves, targets=1, modes=MODES, votes="target", thresholds=THRESHOLDS, each_for_one=False, seed=()):
    """Attributes for random trees. Weights are small whole numbers, so sums are exact and a wrong leaf shows."""
    draw, rows, weights = np.random.default_rng([trees, leaves, *seed]), [], []
    for tree in range(trees):
        tips = [0]
        for child in range(1, 2 * leaves - 1, 2):
            split = draw.integers(FEATURES if leaves > 100 else 3), draw.choice(modes), float(draw.choice(thresholds))
            rows.append((tree, tips.pop(draw.integers(len(tips))), *split, child, child + 1, draw.integers(2)))
            tips += [child, child + 1]
        for tip in tips:
            rows.append((tree, tip, 0, "LEAF", 0.0, 0, 0, 0))
            chosen = [tree % targets] if each_for_one else draw.permutation(targets)[: 1 + draw.integers(targets)]
            weights += [(tree, tip, target, float(draw.integers(-9, 10))) for target in chosen]
    attributes = {
        f"nodes_{name}": list(column) for name, column in zip(COLUMNS, zip(*sorted(rows), strict=True), strict=True)
    }
    names = "treeids", "nodeids", "ids", "weights"
    return attributes | {
        f"{votes}_{name}": list(column) for name, column in zip(names, zip(*weights, strict=True), strict=True)
    }
