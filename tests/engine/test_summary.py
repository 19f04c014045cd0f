import numpy as np
import pytest

import farout
from farout import kernels
from farout.engine import brackets, bundles, quantiles
from farout.engine.data import Data, Loaded
from farout.engine.summary import Summary
from farout.tables.batch import Batch
from farout.tables.layout import Column, Layout

SHARES = [0, 0.01, 0.25, 0.5, 0.9, 1]


def awkward_columns(rng, rows):
    holed = rng.lognormal(size=rows)
    holed[rng.random(rows) < 0.3] = np.nan
    holed[:3] = [np.inf, -np.inf, -np.inf]
    return [
        rng.normal(size=rows),
        np.sort(rng.normal(size=rows)) + 1e12,
        rng.integers(0, 4, rows).astype(float),
        np.where(rng.random(rows) < 0.9, 0, rng.exponential(size=rows)),
        np.full(rows, 0.1),
        holed,
    ]


def split(columns, codes, pieces, held):
    layout = Layout(tuple(Column(str(at), "measure") for at in range(len(columns))))
    batch = Batch(layout, columns, 0, codes)
    parts = [Loaded(batch.take(rows)) for rows in np.array_split(np.arange(len(batch)), pieces)]
    labels = None if codes is None else [str(g) for g in range(codes.max() + 1)]
    return Data(layout, parts, held, labels)


def by_definition(statistic, columns, codes):
    codes = np.zeros(len(columns[0]), int) if codes is None else codes
    groups = [codes == g for g in range(codes.max() + 1)]
    return np.array([[statistic(c[g & np.isfinite(c)]) for g in groups] for c in columns])


@pytest.mark.parametrize(("groups", "least_cells"), [(None, 0), (None, 10**9), (7, 0)])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"SORTED_ROWS": 0},
        {"SORTED_ROWS": 0, "MARGIN": 0.2},
        {"SORTED_ROWS": 0, "KEPT_VALUES": 3000},
        {"SORTED_ROWS": 0, "KEPT_VALUES": 3000, "MARGIN": 1.0},
        {"SORTED_ROWS": 0, "MOST_BRACKETED_GROUPS": 3},
    ],
    ids=["sorted", "bracketed", "missed", "thinned", "thinned-and-missed", "bundled"],
)
def test_quantiles_are_exact_however_the_search_goes(monkeypatch, settings, groups, least_cells):
    monkeypatch.setattr(kernels, "least_cells", least_cells)
    for name, value in settings.items():
        monkeypatch.setattr(brackets if hasattr(brackets, name) else quantiles, name, value)
    monkeypatch.setattr(bundles, "BUNDLE_CELLS", 15_000)
    for seed in range(3):
        rng = np.random.default_rng(seed)
        rows = int(rng.integers(8_000, 20_000))
        columns = awkward_columns(rng, rows)
        codes = groups and np.minimum(rng.geometric(0.5, rows) - 1, groups - 1)
        summary = Summary(split(columns, codes, 1 + 2 * seed, held=False))
        expected = by_definition(lambda v: np.quantile(v, SHARES), columns, codes)
        np.testing.assert_allclose(summary.quantiles(SHARES), expected, rtol=1e-14)
        np.testing.assert_array_equal(summary.count, by_definition(len, columns, codes))


@pytest.mark.parametrize("rows", [40_001, 40_064, 600_013])
def test_the_kernels_give_numpys_fences_and_findings(monkeypatch, rows):
    monkeypatch.setattr(kernels, "least_cells", 0)
    columns = awkward_columns(np.random.default_rng(rows), rows)
    columns[0][-1] = 50
    result = farout.scan(np.column_stack(columns), "iqr", quartiles="inclusive")
    quartiles = by_definition(lambda v: np.quantile(v, [0.25, 0.75]), columns, None)[:, 0]
    np.testing.assert_allclose(result.limits["q1", "q3"], quartiles, rtol=1e-14)
    for at, (low, high) in enumerate(result.limits["low", "high"].rows()):
        found = np.sort(result.findings.filter(column=str(at))["row"])
        np.testing.assert_array_equal(
            found, np.flatnonzero((columns[at] < low) | (columns[at] > high))
        )


@pytest.mark.parametrize("groups", [None, 5])
@pytest.mark.parametrize("pieces", [1, 6])
@pytest.mark.parametrize("least_cells", [0, 10**9], ids=["kernel", "numpy"])
def test_moments_merge_stably(monkeypatch, groups, pieces, least_cells):
    monkeypatch.setattr(kernels, "least_cells", least_cells)
    rng = np.random.default_rng(0)
    columns = awkward_columns(rng, 5_000)
    codes = groups and rng.integers(0, groups, 5_000)
    summary = Summary(split(columns, codes, pieces, held=True))
    std = by_definition(lambda v: np.std(v - v[0], ddof=1), columns, codes)
    np.testing.assert_allclose(summary.std, std, rtol=1e-4)
    np.testing.assert_allclose(np.delete(summary.std, 1, 0), np.delete(std, 1, 0), rtol=1e-12)
    np.testing.assert_allclose(summary.mean, by_definition(np.mean, columns, codes), rtol=1e-12)
    np.testing.assert_array_equal(summary.maximum, by_definition(np.max, columns, codes))
    np.testing.assert_array_equal(summary.minimum, by_definition(np.min, columns, codes))


@pytest.mark.parametrize("least_cells", [0, 10**9], ids=["kernel", "numpy"])
def test_a_huge_value_does_not_overflow_the_spread(monkeypatch, least_cells):
    monkeypatch.setattr(kernels, "least_cells", least_cells)
    summary = Summary(split([np.array([0.0, 0.0, 0.0, 1e300])], None, 2, held=True))
    assert summary.std[0, 0] == pytest.approx(5e299)
