"""Random uses of ONNX-ML's operators."""

from collections import defaultdict
from typing import Any

import numpy as np
from onnx import numpy_helper

from graph import ML, Graph, Value, recipe

FEATURES = 4
TESTS = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


def numbers(g: Graph, count: int, low: float = -1, high: float = 1) -> list[float]:
    return g.rng.uniform(low, high, count).tolist()


@recipe("ArrayFeatureExtractor Binarizer Scaler Normalizer Imputer FeatureVectorizer OneHotEncoder LabelEncoder", domain=ML)
def features(g: Graph, op: str) -> None:
    name, x = op.rpartition(".")[2], g.floats(3, FEATURES)
    if name == "ArrayFeatureExtractor":
        g.add(op, g.pick(x, g.floats(FEATURES)), g.integers([2], 0, 3))
    elif name == "FeatureVectorizer":
        g.add(op, x, g.floats(3, 2), inputdimensions=[g.between(3, 5), 2])
    elif name == "Imputer":
        holes = g.input(np.where(x.data > 0, np.nan, x.data))
        g.add(op, holes, replaced_value_float=np.nan, imputed_value_floats=numbers(g, g.pick(1, FEATURES)))
    elif name == "OneHotEncoder":
        g.add(op, g.integers([3, 2], 0, 4), cats_int64s=[3, 0, 1])
    elif name == "LabelEncoder":
        values = g.pick({"values_floats": numbers(g, 3)}, {"values_int64s": [7, 8, 9], "default_int64": 5})
        g.add(op, g.integers([5], 0, 4), keys_int64s=[3, 0, 1], **values)
    else:
        attributes = {
            "Binarizer": {"threshold": 0.3},
            "Scaler": {"offset": numbers(g, FEATURES), "scale": numbers(g, FEATURES)},
            "Normalizer": {"norm": g.pick("MAX", "L1", "L2")},
        }
        g.add(op, x, **attributes[name])


def transform(g: Graph) -> str:
    return g.pick("NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO")


@recipe("LinearRegressor LinearClassifier", domain=ML)
def linear(g: Graph, op: str) -> None:
    count = g.between(1, 3)
    attributes = {"targets": count} if op.endswith("Regressor") else {"classlabels_ints": [5, 7, 9][: max(count, 2)]}
    attributes |= {"coefficients": numbers(g, count * FEATURES), "intercepts": numbers(g, count), "post_transform": transform(g)}
    g.many(op, 1 if op.endswith("Regressor") else 2, g.floats(3, FEATURES), **attributes)


@recipe("SVMRegressor SVMClassifier", domain=ML)
def support_vectors(g: Graph, op: str) -> None:
    counts = g.several(g.between(2, 4), 1, 3)
    classes, total = len(counts), sum(counts)
    pairs = classes * (classes - 1) // 2
    attributes: dict[str, Any] = {"kernel_type": g.pick("LINEAR", "POLY", "RBF", "SIGMOID"), "kernel_params": [0.3, 0.5, 3.0]}
    attributes["support_vectors"] = numbers(g, total * FEATURES)
    if op.endswith("Regressor"):
        g.add(op, g.floats(3, FEATURES), n_supports=total, coefficients=numbers(g, total), rho=[0.2], one_class=g.flip(), **attributes)
        return
    if g.flip():
        attributes |= {"prob_a": numbers(g, pairs, -2, -0.5), "prob_b": numbers(g, pairs)}
    attributes |= {"coefficients": numbers(g, total * (classes - 1)), "rho": numbers(g, pairs), "post_transform": g.pick("NONE", transform(g))}
    g.many(op, 2, g.floats(3, FEATURES), vectors_per_class=counts, classlabels_ints=[5, 7, 9, 11][:classes], **attributes)


def rows(g: Graph) -> Value:
    """Returns features that often equal a threshold, or are missing."""
    x = g.rng.choice([*np.arange(-4, 5) / 2, np.nan, 0.3, -0.0], [g.between(1, 9), FEATURES])
    x[:, 0] = x[:, 0].round()  # ONNX Runtime tests only whole numbers for membership
    return g.input(x, np.float32)


def grow(g: Graph) -> list[tuple[int, int] | None]:
    """Returns the children of each node, or None for a leaf. Some trees have more leaves than a mask has bits."""
    nodes: list[tuple[int, int] | None] = [None]
    for _ in range(g.pick(1, 4, 10, 60)):
        leaves = [i for i, node in enumerate(nodes) if node is None]
        nodes[g.pick(leaves[-1], g.pick(*leaves))] = (len(nodes), len(nodes) + 1)
        nodes += [None, None]
    return nodes


@recipe("TreeEnsembleRegressor TreeEnsembleClassifier", domain=ML)
def trees(g: Graph, op: str) -> None:
    prefix, targets = ("target" if op.endswith("Regressor") else "class"), g.pick(1, 3)
    boosted, low = g.flip(), g.pick(-1, 0)
    lists: dict[str, list] = defaultdict(list)
    for tree in range(g.between(3, 4)):
        for node, children in enumerate(grow(g)):
            yes, no = children or (0, 0)
            entry = {"treeids": tree, "nodeids": node, "truenodeids": yes, "falsenodeids": no, "featureids": g.between(0, FEATURES - 1)}
            entry |= {"modes": g.pick(*TESTS) if children else "LEAF", "values": g.between(-4, 4) / 2, "missing_value_tracks_true": g.flip()}
            for key, value in entry.items():
                lists["nodes_" + key].append(value)
            for target in [] if children else [tree % targets] if boosted else range(targets):
                for key, value in {"treeids": tree, "nodeids": node, "ids": target, "weights": g.real(low, 1) / 3}.items():
                    lists[f"{prefix}_{key}"].append(value)
    base = g.maybe(numbers(g, targets, 0, 0.1))
    if prefix == "target":
        function = g.pick("SUM", "AVERAGE", "MIN", "MAX")
        g.add(op, rows(g), n_targets=targets, aggregate_function=function, base_values=base, post_transform=transform(g), **lists)
    else:
        # With one score, no negative weight and a transform, ONNX Runtime's label contradicts its probabilities.
        kind = "NONE" if targets == 1 and min(lists["class_weights"]) >= 0 else transform(g)
        g.many(op, 2, rows(g), classlabels_int64s=[5, 7, 9][: max(targets, 2)], base_values=base, post_transform=kind, **lists)


@recipe("TreeEnsemble", first=21, domain=ML)
def newer_trees(g: Graph, op: str) -> None:
    if g.opsets.setdefault(ML, 5) != 5:
        return
    lists: dict[str, list] = defaultdict(list)
    for _ in range(g.between(1, 3)):
        nodes, first = grow(g), len(lists["nodes_modes"])
        places = {node: first + i for i, node in enumerate(i for i, children in enumerate(nodes) if children)}
        lists["tree_roots"].append(first)
        for node in places:
            mode = g.between(0, 6)
            entry = {"modes": mode, "splits": g.between(-4, 4) / 2, "missing_value_tracks_true": g.flip()}
            entry["featureids"] = 0 if mode == 6 else g.between(0, FEATURES - 1)
            for side, child in zip(("true", "false"), nodes[node]):
                entry |= {side + "leafs": int(child not in places), side + "nodeids": places.get(child, len(lists["leaf_weights"]))}
                if child not in places:
                    lists["leaf_weights"].append(g.real(-1, 1))
                    lists["leaf_targetids"].append(g.flip())
            for key, value in entry.items():
                lists["nodes_" + key].append(value)
            if mode == 6:
                lists["membership_values"] += [*g.rng.permutation(5)[: g.between(1, 3)] - 2, np.nan]
    types = {"nodes_modes": np.uint8, "nodes_splits": np.float32, "leaf_weights": np.float32, "membership_values": np.float32}
    attributes = {key: numpy_helper.from_array(np.array(values, types[key])) if key in types else values for key, values in lists.items()}
    # ONNX Runtime mixes up the transforms 1 and 2.
    g.add(op, rows(g), n_targets=2, aggregate_function=g.between(0, 3), post_transform=g.pick(0, 3), **attributes)
