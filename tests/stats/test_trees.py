from dataclasses import replace

import numpy as np
import pytest
from fitting import with_gaps
from sklearn.ensemble import ExtraTreesRegressor

from farout.stats.trees import Forest, Nodes


def exported(model, shares=False):
    trees = []
    for tree in (each.tree_ for each in model.estimators_):
        left, right, sizes = tree.children_left, tree.children_right, tree.n_node_samples
        missing = sizes[right] / sizes if shares else 1 - tree.missing_go_to_left
        trees.append(Nodes(left, right, tree.feature, tree.threshold, tree.value[:, 0, 0], missing))
    return trees


def grown(depth, shares=False):
    random = np.random.default_rng(0)
    cells = random.normal(size=(1500, 4))
    target = cells[:, 0] * cells[:, 1] + random.normal(size=1500)
    model = ExtraTreesRegressor(7, max_depth=depth, random_state=0)
    model.fit(with_gaps(random, cells, 0.05), target)
    return model, Forest.of(exported(model, shares), np.zeros(4), np.ones(4))


def expected_leaf(tree, row, node=0):
    if tree.left[node] < 0:
        return tree.value[node]
    value = np.float32(row[tree.feature[node]])
    share = tree.missing_right[node] if np.isnan(value) else float(value > tree.threshold[node])
    sides = [(1 - share, tree.left[node]), (share, tree.right[node])]
    return sum(part * expected_leaf(tree, row, child) for part, child in sides if part)


@pytest.mark.parametrize("depth", [1, 5, None])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_totals_are_scikit_learns_predictions_alone_and_in_a_batch(depth, missing):
    model, forest = grown(depth)
    forest.check(4)
    random = np.random.default_rng(1)
    rows = with_gaps(random, random.normal(size=(1100, 4)), missing)
    totals = forest.total(rows)
    np.testing.assert_allclose(totals / 7, model.predict(rows), atol=1e-12)
    assert [forest.total(row[None])[0] for row in rows[:100]] == list(totals[:100])


def test_a_missing_value_goes_both_ways_and_credits_add_up():
    model, forest = grown(5, shares=True)
    random = np.random.default_rng(2)
    rows = with_gaps(random, random.normal(size=(300, 4)), 0.3)
    rows[0] = np.nan
    trees = exported(model, shares=True)
    slow = np.array([sum(expected_leaf(tree, row) for tree in trees) for row in rows])
    np.testing.assert_allclose(forest.expected(rows), slow, atol=1e-5)
    credits = forest.credits(rows)
    assert not credits[np.isnan(rows)].any()
    whole = ~np.isnan(rows).any(axis=1)
    np.testing.assert_allclose(credits[whole].sum(axis=1), slow[whole] - slow[0], atol=1e-5)


def test_a_threshold_between_two_single_precision_values_parts_them():
    low = np.float32(0.1)
    high = np.nextafter(low, np.float32(1))
    threshold = float(low) + 0.9 * float(high - low)
    stump = Nodes(*map(np.array, [[1, -1, -1], [2, -1, -1], [0] * 3, [threshold] * 3]), None, None)
    stump = stump._replace(value=np.array([0.0, 1, 2]), missing_right=np.zeros(3))
    leaf = Nodes(*map(np.array, [[-1], [-1], [0], [0.0], [10.0], [0]]))
    forest = Forest.of([leaf, stump, leaf], np.zeros(1), np.ones(1))
    forest.check(1)
    assert forest.total(np.array([[low], [high]], float)).tolist() == [21, 22]


@pytest.mark.parametrize(
    ("name", "at", "value"),
    [
        ("feature", 0, 4),
        ("feature", 0, -1),
        ("children", (1, 0), 0),
        ("children", (0, 1), 40),
        ("children", (0, 1), -10_000),
        ("roots", 1, 0),
        ("roots", 1, -1),
        ("starts", 1, 10_000),
        ("missing", 0, 2),
        ("scale", 0, 0),
        ("value", 0, np.nan),
    ],
)
def test_check_refuses_a_forest_that_would_lead_a_kernel_astray(name, at, value):
    forest = grown(5)[1]
    damaged = getattr(forest, name).copy()
    damaged[at] = value
    with pytest.raises(ValueError):
        replace(forest, **{name: damaged}).check(4)
