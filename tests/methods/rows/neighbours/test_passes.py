import numpy as np
import pytest
from neighbouring import data_of, flagged, with_holes

import farout
from farout.methods.rows.neighbours import passes, reference


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setattr(reference, "SAMPLE_ROWS", 1500)
    monkeypatch.setattr(passes, "ROUND_CELLS", 900)


@pytest.fixture
def table():
    rows = np.random.default_rng(0).normal(size=(6000, 3))
    rows[[10, 4000]] = [[20, 0, 0], [0, -20, 5]]
    return rows


@pytest.mark.parametrize("parts", [1, 7])
@pytest.mark.parametrize(("p", "d"), [(0.999, 0.5), (0.99, 1.0), (0.7, 2.5)])
def test_streamed_distance_outliers_are_exact(table, parts, p, d):
    method = farout.Distance(p, d)
    for rows in (table, with_holes(table)):
        expected = flagged(method, rows)
        assert len(expected) > 10
        assert flagged(method, rows, parts=parts, held=False) == expected


def test_streamed_dbscan_keeps_all_noise_and_adds_only_border_rows(table):
    method = farout.DBSCAN(0.4, 5)
    held = method.fit(data_of(table))
    core = set(held.reference.positions[held.core])
    streamed = set(flagged(method, table, parts=4, held=False))
    assert set(flagged(method, table)) <= streamed
    assert not streamed & core


@pytest.mark.parametrize("name", ["KNN", "LOF", "Distance", "DBSCAN"])
def test_a_sampled_fit_says_so_and_judges_every_row(table, name):
    method = getattr(farout, name)()
    assert "does not fit in memory" in method.fit(data_of(table, 3, held=False)).notes[-1]
    assert flagged(method, table, parts=3, held=False) == [10, 4000]


@pytest.mark.parametrize("name", ["KNN", "LOF", "Distance", "DBSCAN"])
def test_a_small_streamed_table_gives_the_answer_in_memory(table, name):
    method, held = getattr(farout, name)(), data_of(table[:1000])
    streamed, batch = method.fit(data_of(table[:1000], 3, held=False)), held.draw(1000)
    assert np.array_equal(streamed.score(batch), method.fit(held).score(batch))
    assert streamed.notes == method.fit(held).notes
