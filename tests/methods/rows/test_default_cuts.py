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


@pytest.mark.parametrize("seed", range(3))
def test_the_long_tail_of_one_column_does_not_hide_a_far_cell_in_another(method, seed):
    rng = np.random.default_rng(seed)
    table = np.column_stack([rng.normal(size=(3000, 2)), rng.lognormal(size=(3000, 2))])
    table[7, 0] = 22
    found = flagged(method, table)
    assert 7 in found
    assert len(found) < 0.01 * len(table)


def test_a_far_cell_is_found_in_a_column_that_many_rows_lack(method):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(300, 5))
    table[:100, 0] = np.nan
    table[200, 0] = 36
    assert list(flagged(method, table)) == [200]
