import numpy as np
import pytest

from farout.stats.cutoffs import default_cut, default_cuts

CLEAN = {
    "half normal": lambda rng, rows: np.abs(rng.normal(size=rows)),
    "uniform": lambda rng, rows: rng.random(rows),
    "log-normal": lambda rng, rows: rng.lognormal(size=rows),
    "power law": lambda rng, rows: 1 + rng.pareto(2, rows),
    "counts": lambda rng, rows: rng.poisson(2, rows).astype(float),
    "mostly zero": lambda rng, rows: rng.exponential(size=rows) * (rng.random(rows) < 0.1),
}


@pytest.mark.parametrize("kind", CLEAN)
@pytest.mark.parametrize(("rows", "tables"), [(20, 100), (1000, 100), (1_000_000, 2)])
def test_clean_scores_are_seldom_cut(kind, rows, tables):
    rng = np.random.default_rng(0)
    drawn = (CLEAN[kind](rng, rows) for _ in range(tables))
    assert np.mean([(scores > default_cut(scores, rows)).sum() for scores in drawn]) <= 0.5


@pytest.mark.parametrize("outliers", [1, 10, 150])
def test_outliers_do_not_hide_one_another(outliers):
    rng = np.random.default_rng(1)
    scores = np.sqrt(rng.chisquare(5, 1000))
    scores[:outliers] = 10 * rng.lognormal(size=outliers) + 10
    assert np.array_equal(scores > default_cut(scores, 1000), np.arange(1000) < outliers)


def test_a_cut_from_a_sample_allows_for_the_rows_it_did_not_see():
    scores = np.random.default_rng(2).lognormal(size=1_000_000)
    assert (scores > default_cut(scores[:2000], len(scores))).sum() <= 1
    assert default_cut(scores[:2000], 2000) < default_cut(scores[:2000], len(scores))


@pytest.mark.parametrize("scores", [[], [0.0], [2.0], [0.0] * 50, [3.0] * 50, [np.nan, 1.0]])
def test_equal_or_absent_scores_are_below_the_cut(scores):
    assert default_cut(np.array(scores), 50) > np.nanmax([0.0, *scores])


def test_the_cut_comes_below_a_known_outlier_unless_that_would_flood_the_table():
    scores = np.sort(np.random.default_rng(3).lognormal(size=10_000))[::-1]
    usual = default_cut(scores, len(scores))
    assert scores[50] <= default_cut(scores, len(scores), far=scores[[9]]) < scores[9] < usual
    assert default_cut(scores, len(scores), far=scores[[500]]) == usual


def test_many_lines_of_scores_are_each_cut_as_if_alone():
    rng = np.random.default_rng(4)
    lines = np.array([draw(rng, 800) for draw in CLEAN.values()])
    lines[0, :40] = rng.uniform(5, 80, 40)
    ranked, steps = np.sort(lines)[:, ::-1], np.array([0, 0, 0, 0, 1.0, 0])
    alone = [default_cut(a, 5000, unit=1, step=b) for a, b in zip(lines, steps, strict=True)]
    assert default_cuts(ranked, 5000, 1, steps) == pytest.approx(alone)
