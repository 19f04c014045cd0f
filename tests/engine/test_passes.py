"""What a streamed table's passes gather on the way must equal what is worked out in memory."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import farout
from farout.engine import brackets, quantiles
from farout.methods.columns import iqr
from farout.report.boxes import boxes
from farout.tables.columnar.part import ColumnarPart

ROWS, PARTS = 48_000, 12


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    holed = rng.normal(size=ROWS)
    holed[rng.random(ROWS) < 0.2] = np.nan
    holed[[5, -5]] = np.inf, -np.inf
    even = rng.uniform(size=ROWS)
    even[::1000] = 1e15
    floored = np.maximum(rng.normal(size=ROWS), -0.5)
    columns = {"skewed": rng.lognormal(size=ROWS), "holed": holed, "even": even, "floored": floored}
    return pl.DataFrame(columns)


@pytest.fixture
def parts(table, tmp_path, monkeypatch):
    monkeypatch.setenv("FAROUT_MEMORY", "2.5")
    monkeypatch.setattr(brackets, "LEAST_KEPT", 100)
    monkeypatch.setattr(quantiles, "SORTED_ROWS", 0)
    (folder := tmp_path / "parts").mkdir()
    for at, part in enumerate(table.iter_slices(ROWS // PARTS)):
        part.write_parquet(folder / f"{at:02}.parquet")
    return folder


@pytest.fixture
def rows_read(monkeypatch):
    counts, read = [], ColumnarPart.read

    def counted(part, columns=None):
        counts.append(part.rows)
        return read(part, columns)

    monkeypatch.setattr(ColumnarPart, "read", counted)
    return counts


@pytest.mark.parametrize(("reach", "passes"), [(0.88, 1), (1.5, 3)], ids=["kept", "missed"])
def test_fences_findings_and_boxes_come_from_one_pass_or_else_from_more(
    table, parts, rows_read, monkeypatch, reach, passes
):
    monkeypatch.setattr(iqr, "GUESSED_REACH", reach)
    streamed, held = farout.scan(parts, "iqr"), farout.scan(table, "iqr")
    assert not streamed.data.held
    assert_frame_equal(streamed.findings.drop("file"), held.findings)
    assert_frame_equal(*(boxes(each, ["even", "holed", "floored"]) for each in (streamed, held)))
    assert sum(rows_read) // ROWS == passes


@pytest.mark.parametrize("treat", ["clip", "drop", "blank"])
@pytest.mark.parametrize("margin", [4.0, 0.01], ids=["bracketed", "missed"])
def test_counts_and_statistics_come_from_the_pass_that_writes(
    table, parts, rows_read, monkeypatch, treat, margin
):
    cleaned = farout.scan(parts, "iqr").clean(treat)
    monkeypatch.setattr(brackets, "MARGIN", margin)
    rows_read.clear()
    cleaned.write(out := parts.with_name("out.parquet"))
    assert cleaned.counts == farout.scan(table, "iqr").clean(treat).counts
    for when, frame in (("before", table), ("after", pl.read_parquet(out))):
        finite = [each.filter(each.is_finite()).to_numpy() for each in frame]
        expected = [[len(v), v.mean(), np.median(v), v.std(ddof=1)] for v in finite]
        found = cleaned.statistics.select(f"^.*_{when}$")
        np.testing.assert_allclose(found, expected, rtol=1e-10)
    assert (sum(rows_read) // ROWS == 1) == (margin > 1)
