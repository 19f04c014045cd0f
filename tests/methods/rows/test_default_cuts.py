"""What the default cut of every row method promises."""

import numpy as np
import pytest
from fitting import flagged

import farout

pytestmark = pytest.mark.parametrize(
    "method",
    [
        getattr(farout, name)()
        for name in "KNN LOF Distance DBSCAN KMeans IsolationForest Mahalanobis".split()
    ],
    ids=lambda method: method.name,
)


@pytest.mark.parametrize("rows", [400, 5000])
def test_far_rows_are_flagged_though_nearer_ones_lead_up_to_them(method, rows):
    table = np.random.default_rng(0).normal(size=(rows, 3))
    table[:8, 1] = [60, 42, 20, 13, 9, 7, 5.5, 4.5]
    found = flagged(method, table)
    assert {0, 1} <= set(found) <= set(range(8))


def test_a_very_long_tail_is_not_flooded(method):
    table = np.random.default_rng(1).lognormal(sigma=2, size=(5000, 3))
    assert len(flagged(method, table)) < 0.005 * len(table)
