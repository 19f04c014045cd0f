"""A table means the same in every form, and so does any slice of a model's fitted rows."""

import io
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import farout
from farout.engine.table import Table
from farout.models.stream import Stream
from farout.tables.pipe import arriving

ZONES = ["Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe", "Asia/Kolkata"]
ROWS = 120


def in_polars(frame):
    return frame if isinstance(frame, pl.DataFrame) else pl.from_pandas(frame)


def pick(rng, *options):
    return options[rng.integers(len(options))]


def typed_table(rng):
    """Hourly rows across a change of the clocks, with a repeat and some gross values."""
    start = pick(rng, "2023-10-27", "2023-11-03", "2023-03-30")
    at = pd.date_range(start, periods=ROWS, freq="h", tz=pick(rng, *ZONES)).as_unit("us")
    order = np.arange(ROWS)
    order[rng.integers(60, ROWS)] = rng.integers(60)
    load = rng.normal(50, 2, ROWS).round(2)
    load[rng.choice(ROWS, 3, replace=False)] = 5000, -999, np.nan
    return pl.DataFrame(
        {
            "at": at[order],
            "done": (at + pd.to_timedelta(rng.integers(-9, 200, ROWS), "min"))[order],
            "day": [date(2024, 1, 1) + timedelta(int(n)) for n in rng.integers(0, 90, ROWS)],
            "zip": rng.choice(["02134", "10001", "94110"], ROWS),
            "country": rng.choice(["NA", "ZA", "BW"], ROWS),
            "start": [f"{hour}:30" for hour in rng.integers(7, 17, ROWS)],
            "balance": [f"{abs(x):.2f} {'CD'[int(x < 0)]}R" for x in rng.normal(20, 30, ROWS)],
            "conc": [
                pick(rng, "<0.05", ">5000", *[f"{x:.2f}"] * 20) for x in rng.gamma(9, 1, ROWS)
            ],
            "load": pl.Series(load, nan_to_null=True),
        }
    )


RULES = {
    "unique": ["at"],
    "checks": [
        {"holds": "done >= at"},
        {"holds": "extract(hour from at) <> 0", "where": "country = 'NA'"},
        {"holds": "at < '2023-10-31' AND at <= now()", "where": "zip LIKE '0%'"},
        {"holds": "start >= '8:00' OR day > '2024-02-01'"},
        {"holds": "conc IS NOT NULL AND conc < 100 AND balance > -30"},
    ],
}


@pytest.mark.parametrize("seed", range(4))
def test_findings_keys_and_checks_are_the_same_in_every_form(tmp_path, seed):
    table = typed_table(np.random.default_rng(seed))
    table.write_parquet(tmp_path / "t.parquet")
    table.to_pandas().to_csv(tmp_path / "t.csv", index=False)
    strings = pl.read_csv(tmp_path / "t.csv", infer_schema=False)
    forms = [tmp_path / "t.csv", tmp_path / "t.parquet", table.to_pandas(), strings]

    def findings(form):
        found = in_polars(farout.scan(form, rules=RULES).findings)
        # A file counts lines, and a frame positions.
        reason = pl.col("reason").str.replace(r"(line|position) \d+", "")
        return found.select("row", "key", "column", "value", "cause", "assessment", reason)

    expected = findings(table)
    assert {"check", "duplicate"} < set(expected["cause"])
    for form in forms:
        assert_frame_equal(findings(form), expected, check_dtypes=False)


def written_table(rng):
    """Text in which most slices cannot show how it is to be read."""
    day = pick(rng, "%m/%d/%Y", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%m/%d/%y")
    marks = str.maketrans(*pick(rng, (",.", ",."), (",.", ".,")))
    money = pick(rng, "{:,.2f}", "${:,.2f}", "{:,.2f} kg")
    seconds = rng.normal(3000, 500, ROWS).astype(int)
    amounts = rng.normal(1500, 300, ROWS) * np.where(np.arange(ROWS) % 17, 1, 100)
    table = pl.DataFrame(
        {
            "day": [f"{date(2024, 1, 1) + timedelta(n):{day}}" for n in range(ROWS)],
            "zip": rng.choice(["02134", "10001", "94110"], ROWS),
            "country": rng.choice(["NA", "ZA", "BW"], ROWS),
            "count": [f"{n:,}".translate(marks) for n in rng.integers(900, 1200, ROWS)],
            "amount": [money.format(x).translate(marks) for x in amounts],
            "card": [f"{abs(x):.2f}{' CR' * int(x < 0)}" for x in rng.normal(10, 30, ROWS)],
            "finish": [
                f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}".removeprefix("0:") for s in seconds
            ],
            "views": [
                f"{n / 1000:g}K" if n > 999 else str(n) for n in rng.integers(9, 40, ROWS) * 50
            ],
        }
    )
    table[7, "amount"], table[8, "amount"], table[9, "count"] = "5 lb", "<5", "closed"
    return table.with_columns(
        pl.col("card", "views").str.replace(".", ".".translate(marks), literal=True)
    )


@pytest.mark.parametrize("seed", range(4))
def test_any_slice_of_the_fitted_rows_gets_their_verdicts(tmp_path, seed):
    rng = np.random.default_rng(seed)
    table, path = written_table(rng), tmp_path / "t.csv"
    table.write_csv(path, separator=";")
    method, by = [("auto", None), ("iqr", "zip")][seed % 2]
    checks = [{"holds": "day < '2024-04-01' AND country IS NOT NULL AND amount > 9"}]
    farout.fit(path, method, by=by, rules={"checks": checks}).save(tmp_path / "model")
    model = farout.load(tmp_path / "model")
    expected = model.verdicts(path).drop("row")
    assert 0 < expected["flagged"].sum() < ROWS / 2

    def piped(text):
        stream, (reading, _) = Stream(model), model.reading({})
        sources = arriving(io.BytesIO(text.encode()), reading, reading.wanted)
        return pl.concat(v for s in sources for v in model.verdicts_of(stream.scan(Table(s))))

    for start, rows in [(0, 12), (7, 1), (8, 2), (int(rng.integers(ROWS)), 1), (0, ROWS)]:
        some = table.slice(start, rows)
        some.write_csv(path, separator=";")
        for verdicts in (model.verdicts(path), model.verdicts(some), piped(path.read_text())):
            assert_frame_equal(verdicts.drop("row"), expected.slice(start, rows))


@pytest.mark.parametrize("cells", [["20.1", ">5000", "<0.05"], [">5000"]])
def test_a_model_holds_bounds_to_its_limits_though_the_fitted_rows_had_none(cells):
    fitted = pl.DataFrame({"conc": np.linspace(15, 25, 40)})
    model = farout.fit(fitted, "iqr", rules={"columns": {"conc": {"max": 100}}})
    new = pl.DataFrame({"conc": cells})
    assert model.scan(new).findings["row"].to_list() == [cells.index(">5000")]
    assert model.score(new)[cells.index(">5000")] > 1000


@pytest.mark.parametrize(
    ("fitted", "new", "shifts"), [("kg", "KG", 0), ("kWh", "kwh", 0), ("mW", "MW", 1)]
)
def test_a_unit_in_other_capitals_is_the_same_but_for_milli_and_mega(fitted, new, shifts):
    tables = [
        pl.DataFrame({"x": [f"{value:.1f} {unit}" for value in np.linspace(60, 80, 40)]})
        for unit in (fitted, new)
    ]
    assert farout.fit(tables[0], "iqr").scan(tables[1]).shifts.height == shifts


@pytest.mark.parametrize("last", ["12/25/2024", "1/2/2024 9:30", ""])
@pytest.mark.parametrize("rows_a_day", [10, 85])
def test_a_long_column_of_unpadded_dates_reads_as_its_csv(last, rows_a_day, tmp_path):
    days = [f"3/{1 + at // rows_a_day % 28}/2024" for at in range(1100)]
    frame = pl.DataFrame({"day": [*days, last], "x": np.linspace(0, 1, 1101)})
    frame.write_csv(tmp_path / "a.csv")
    ours, theirs = (farout.scan(each, "iqr").table for each in (frame, tmp_path / "a.csv"))
    assert ours.take([0, 1100]).equals(theirs.take([0, 1100]))


@pytest.mark.parametrize(("last", "rows"), [(1007, 10), (99999, 11)])
def test_a_nameless_last_row_near_the_sum_of_one_column_is_its_total(last, rows, tmp_path):
    sales = [95, 105, 98, 102, 99, 101, 93, 107, 100, 100]
    records = "".join(f"{shop},{each}\n" for shop, each in zip("abcdefghij", sales, strict=True))
    (tmp_path / "a.csv").write_text(f"shop,sales\n{records},{last}\n")
    assert farout.scan(tmp_path / "a.csv", "iqr").rows == rows


def test_a_model_leaves_subtotals_unread_in_a_dask_table_too(tmp_path):
    import dask.dataframe as dd

    frame = pl.DataFrame({"item": ["a", "b", "c", "Subtotal"] * 6, "v": [10, 11, 12, 33] * 6})
    frame[5, "v"], frame[7, "v"] = 13, 35
    frame.write_csv(tmp_path / "a.csv")
    model = farout.fit(tmp_path / "a.csv", "iqr")
    scores = model.score(dd.from_pandas(frame.to_pandas(), npartitions=2))
    np.testing.assert_array_equal(scores, model.score(tmp_path / "a.csv"))
    assert not scores[3::4].any()
