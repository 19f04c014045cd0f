"""Tables whose columns are periods."""

import calendar

import numpy as np
import polars as pl
import pytest

import farout
from farout.methods.structure.periods import periods_among

MONTHS = calendar.month_abbr[1:]
YEARS = [str(year) for year in range(2001, 2021)]


@pytest.mark.parametrize(
    "names",
    [
        YEARS,
        [f"pop_{year}" for year in YEARS],
        [f"{year}.0" for year in YEARS],
        [f"{year} [YR{year}]" for year in YEARS],
        [f"1/{day}/21" for day in range(5, 20)],
        [f"X1.{day}.21" for day in range(5, 20)],
        [f"{year}Q{quarter}" for year in (2020, 2021) for quarter in "1234"],
        [f"wk{week}" for week in range(1, 13)],
        [f"cases_202003{day}" for day in range(10, 25)],
        MONTHS,
    ],
)
def test_periods_are_put_in_order(names):
    assert [each.names for each in periods_among(["lat", *reversed(names)])] == [names]


@pytest.mark.parametrize(
    "names",
    [
        MONTHS[3:] + MONTHS[:3],
        [f"Dec {day}" for day in range(25, 32)] + ["Jan 1", "Jan 2"],
        [f"12/{day}" for day in range(25, 32)] + ["1/1", "1/2"],
    ],
)
def test_periods_without_a_year_may_run_into_the_next(names):
    assert periods_among(names)[0].names == names


@pytest.mark.parametrize(
    "names", [YEARS[:5], [str(at) for at in range(30)], [f"nm{at}" for at in range(1500, 2400, 20)]]
)
def test_other_numbered_columns_are_not_periods(names):
    assert not periods_among(names)


def wide(cells, names):
    table = pl.DataFrame(cells.round(), names, orient="row")
    return table.insert_column(0, pl.Series("land", [f"L{at}" for at in range(len(table))]))


def populations():
    rng = np.random.default_rng(0)
    growth = rng.normal(0.02, 0.03, (60, 1)) + rng.normal(0, 0.01, (60, 20))
    return wide(np.exp(rng.uniform(7, 18, (60, 1)) + growth.cumsum(axis=1)), YEARS)


def test_a_slip_in_a_row_is_found_and_treated_in_its_own_cell(tmp_path):
    table = populations()
    row = table["2010"].arg_min()
    table[row, "2010"] *= 1000
    table.write_csv(tmp_path / "t.csv")
    result = farout.scan(tmp_path / "t.csv")
    assert result.findings.select("line", "column").rows() == [(row + 2, "2010")]
    result.clean("expected").write(tmp_path / "out.csv")
    mended = pl.read_csv(tmp_path / "out.csv").drop("land").to_numpy()
    assert mended == pytest.approx(populations().drop("land").to_numpy(), rel=0.05)
    result.report(tmp_path / "r.html")
    assert len(result.scores) == 60


def test_rules_apply_to_the_periods():
    table = populations()
    table[3, "2010"], table[4, "2011"] = -99, 1
    rules = {"columns": {"2010": {"missing": [-99]}, "2011": {"fine": [1, 1]}}}
    found = farout.scan(table, rules=rules).findings
    assert found.select("row", "column", "cause").rows() == [(3, "2010", "missing-code")]


def shops():
    rng = np.random.default_rng(1)
    return rng.lognormal(6, 1.2, (80, 1)) * rng.lognormal(0, 0.05, (80, 12)) * ([1] * 11 + [3])


def test_a_month_that_is_high_in_every_row_is_usual_and_one_that_is_not_stands_out():
    cells = shops()
    cells[5, 3] *= 3
    assert farout.scan(wide(cells, MONTHS)).findings.select("row", "column").rows() == [(5, "Apr")]


def test_a_total_column_is_checked_against_the_periods():
    table = wide(shops(), MONTHS).with_columns(year_sum=pl.sum_horizontal(MONTHS))
    true = table[9, "year_sum"]
    table[9, "year_sum"] += 900
    found = farout.scan(table).findings.filter(pl.col("assessment") != "extreme")
    assert found.select("row", "column", "suggestion").rows() == [(9, "year_sum", true)]


def test_a_typo_in_a_running_total_is_offered_its_true_value_in_a_table_of_periods_alone():
    cells = np.random.default_rng(2).poisson(2, (40, 20)).cumsum(axis=1) + 10
    true = cells[7, 9]
    cells[7, 9] += 50
    result = farout.scan(pl.DataFrame(cells, YEARS, orient="row"))
    (found,) = result.findings.iter_rows(named=True)
    assert (found["row"], found["column"]) == (7, "2010")
    assert true in [found["suggestion"], *(found["alternatives"] or [])]
    assert not any("=" in note for note in result.notes)


def test_columns_that_mark_the_month_of_a_row_are_not_periods():
    table = wide(np.eye(12)[np.arange(80) % 12], MONTHS).with_columns(sales=shops()[:, 0])
    assert not any("series" in note for note in farout.scan(table).notes)


def test_rough_rows_do_not_hide_a_slip_in_a_row_that_grows_steadily():
    rng = np.random.default_rng(7)
    growth = 1.04 ** np.arange(len(YEARS)) * (1 + rng.normal(0, 2e-4, (100, len(YEARS))))
    totals = (rng.uniform(1e5, 1e7, (100, 1)) * growth).round()
    rates = np.cumsum(rng.normal(0, 0.1, totals.shape), axis=1)
    rates[np.arange(30), rng.integers(2, 18, 30)] += 1.5
    totals[5, 3] /= 10
    found = farout.scan(pl.DataFrame(np.vstack([totals, rates]), YEARS, orient="row")).findings
    assert found.filter(pl.col("row") < 100).select("row", "column").rows() == [(5, YEARS[3])]
    assert len(found) <= 10  # Few of the thirty spikes in the rough rows.
