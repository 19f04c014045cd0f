"""Bagged and boosted extremely randomised trees, grown by scikit-learn and kept as arrays."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from farout.arrays import Bools, Floats, Singles
from farout.engine.data import SEED
from farout.stats.trees import Forest, Nodes

# More trees rank a little better, and every one is walked for every row scored.
BAGGED_TREES, BOOSTED_TREES = 64, 150
# A bagged tree sees this many other rows for each anomaly. Few enough that an anomaly hidden
# among unknown rows rarely gets in; enough to show what is normal.
OTHERS_AN_ANOMALY = 6
# The most anomalies that a bagged tree sees, which bounds its depth and the file's size.
MOST_ANOMALIES = 2000
DEPTH, LEARNING_RATE = 6, 0.15


def bagged(rows: Singles, abnormal: Bools) -> Forest:
    """Trees on balanced samples. Their total is the share that vote abnormal."""
    rng = np.random.default_rng(SEED)
    anomalies, others = np.flatnonzero(abnormal), np.flatnonzero(~abnormal)
    count = min(len(anomalies), MOST_ANOMALIES)
    grower = _grower(max_features=_tried(rows))

    def grown() -> Nodes:
        drawn = rng.choice(others, min(OTHERS_AN_ANOMALY * count, len(others)), replace=False)
        drawn = np.concatenate([drawn, rng.choice(anomalies, count, replace=False)])
        tree = grower.fit(rows[drawn], abnormal[drawn].astype(float), check_input=False).tree_
        return _nodes(tree, tree.value[:, 0, 0] / BAGGED_TREES)

    return _forest([grown() for _ in range(BAGGED_TREES)], rows)


def boosted(rows: Singles, abnormal: Bools) -> Forest:
    """Newton boosting of the logistic loss. The total is the log odds over the base rate."""
    return _forest(list(_boosting_rounds(rows, abnormal)), rows)


def _boosting_rounds(rows: Singles, abnormal: Bools) -> Iterator[Nodes]:
    rng = np.random.default_rng(SEED)
    grower = _grower(max_features=min(2 * _tried(rows), rows.shape[1]), max_depth=DEPTH)
    odds = np.full(len(rows), math.log(abnormal.sum() / (~abnormal).sum()))
    for _ in range(BOOSTED_TREES):
        chance = 0.5 + 0.5 * np.tanh(odds / 2)
        slope, curve = abnormal - chance, chance * (1 - chance) + 1e-6
        # Rows that are already right teach little, so few of them help to choose the splits.
        error = np.abs(slope)
        kept = np.minimum(0.5 * error / error.mean() + 0.05, 1.0)
        drawn = rng.random(len(rows)) < kept
        drawn[error.argmax()] = True
        steps, weights = (slope / curve).clip(-4, 4)[drawn], (curve / kept)[drawn]
        tree = grower.fit(rows[drawn], steps, weights, check_input=False).tree_
        leaves = tree.apply(rows)
        gradient, hessian = (np.bincount(leaves, each, tree.node_count) for each in (slope, curve))
        values = LEARNING_RATE * gradient / (hessian + 1)
        odds += values[leaves]
        yield _nodes(tree, values)


def _tried(rows: Singles) -> int:
    """Features tried at a split: half of a few, a small part of many."""
    width = rows.shape[1]
    return min(max((width + 1) // 2, 2), int(3 * math.sqrt(width)), width)


def _grower(**options: int) -> Any:
    from sklearn.tree import ExtraTreeRegressor

    return ExtraTreeRegressor(random_state=np.random.RandomState(SEED), **options)


def _nodes(tree: Any, values: Floats) -> Nodes:
    left = tree.children_left
    return Nodes(left, tree.children_right, tree.feature, tree.threshold, values, 0 * left)


def _forest(trees: list[Nodes], rows: Singles) -> Forest:
    return Forest.of(trees, np.zeros(rows.shape[1]), np.ones(rows.shape[1]))
